//! A mirror of an agent's inbox, kept from its logged changes.

use std::collections::VecDeque;

use super::Folded;
use crate::domain::event::Splice;
use crate::domain::message::{Author, Lane, Message};

/// How many message ids are remembered, to tell a message that was moved or put back from a new one.
const REMEMBERED: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Inbox {
    next_step: Vec<Message>,
    next_turn: Vec<Message>,
    /// Taken by a step, and not yet logged as delivered.
    claimed: Vec<Message>,
    /// The id of the queued message that a turn last took.
    last_prompt: Option<String>,
    /// Ids, each with whether a plugin sent that message in a person's name.
    known: VecDeque<(String, bool)>,
    /// What people wrote that a step had claimed when the harness died. It is in no inbox any more.
    pub lost: Vec<String>,
}

impl Inbox {
    pub fn waiting(&self) -> impl Iterator<Item = (Lane, &Message)> {
        let steers = self.next_step.iter().map(|message| (Lane::NextStep, message));
        steers.chain(self.next_turn.iter().map(|message| (Lane::NextTurn, message)))
    }

    pub fn claimed(&self) -> impl Iterator<Item = &Message> {
        self.claimed.iter()
    }

    /// A person's queued message that the coming step has taken along with a resume. The harness starts every turn
    /// with the first queued message, whatever woke it.
    pub fn prompt_beside_resume(&self) -> Option<&Message> {
        if !self.claimed().any(Message::is_resumption) {
            return None;
        }
        self.claimed().find(|message| self.last_prompt.as_ref() == Some(&message.id) && message.is_human(true))
    }

    /// `is_automatic` is asked once about each message.
    pub(super) fn splice(
        &mut self,
        splice: &Splice,
        mut is_automatic: impl FnMut(&Message) -> bool,
        folded: &mut Folded,
    ) {
        let inserted =
            Vec::from_iter(splice.inserted.iter().map(|message| self.admit(message, &mut is_automatic, folded)));
        let lane = if splice.lane == Lane::NextStep { &mut self.next_step } else { &mut self.next_turn };
        // A window of the log can lack the earlier changes that these positions count from.
        let start = splice.start.min(lane.len());
        let end = start.saturating_add(splice.removed).min(lane.len());
        let removed: Vec<_> = lane.splice(start..end, inserted).collect();
        if !splice.withdrawn {
            if let (Lane::NextTurn, Some(prompt)) = (splice.lane, removed.last()) {
                self.last_prompt = Some(prompt.id.clone());
            }
            self.claimed.extend(removed.iter().cloned());
            folded.claimed = removed;
        }
        self.claimed.retain(|claimed| splice.inserted.iter().all(|message| message.id != claimed.id));
    }

    pub(super) fn deliver(
        &mut self,
        message: &Message,
        is_automatic: impl FnOnce(&Message) -> bool,
        folded: &mut Folded,
    ) {
        let message = self.admit(message, is_automatic, folded);
        self.lost.clear();
        match self.claimed.iter().position(|claimed| claimed.id == message.id) {
            Some(at) => drop(self.claimed.remove(at)),
            None => folded.claimed.push(message),
        }
    }

    pub(super) fn lose_claimed(&mut self) {
        let of_people = self.claimed.drain(..).filter(|message| message.is_human(true) && !message.asks_release());
        self.lost.extend(of_people.map(|message| message.text));
    }

    pub(super) fn drop_claimed(&mut self) {
        self.claimed.clear();
    }

    /// Returns the message with its true author, and notes its arrival if it is new.
    fn admit(
        &mut self,
        message: &Message,
        is_automatic: impl FnOnce(&Message) -> bool,
        folded: &mut Folded,
    ) -> Message {
        let attributed = |is_automatic| match is_automatic {
            true => Message { author: Author::Injected("plugin".into()), ..message.clone() },
            false => message.clone(),
        };
        if !message.id.is_empty() {
            if let Some(claimed) = self.claimed.iter().find(|claimed| claimed.id == message.id) {
                return Message { author: claimed.author.clone(), ..message.clone() };
            }
            if let Some((_, was_automatic)) = self.known.iter().find(|(id, _)| *id == message.id) {
                return attributed(*was_automatic);
            }
        }
        if self.known.len() == REMEMBERED {
            self.known.pop_front();
        }
        let is_automatic = is_automatic(message);
        self.known.push_back((message.id.clone(), is_automatic));
        folded.arrived.push(attributed(is_automatic));
        attributed(is_automatic)
    }
}
