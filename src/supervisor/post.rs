//! Joins a supervisor to a channel: its wake-ups become letters, settled matters are closed, and taps become orders.

use std::collections::BTreeMap;

use super::Supervisor;
use super::messages::Note;
use super::orders::{Refusal, failure_words};
use crate::delivery::Pulse;
use crate::delivery::letter::{Button, Letter};
use crate::delivery::ntfy::Reply;
use crate::delivery::outbox::{Item, Rank, Record};
use crate::delivery::station::{Shelf, Station};
use crate::domain::notify::Detail;
use crate::domain::secret::masked;
use crate::domain::ui::Language;
use crate::domain::wakeup::{Announcement, Deed, Mark, Matter, Urgency, hashed};
use crate::domain::words::{speaking, tr};
use crate::domain::{DAY, Millis, SECOND};
use crate::protocol::Role;

/// A matter that we never saw is taken for settled only after this long. A link can be dead for 7 s and look open.
const DOUBT: Millis = 10 * SECOND;
/// An order that has not failed by then has worked.
const OUTCOME_WITHIN: Millis = 35 * SECOND;

pub struct Post<S> {
    pub station: Station<S>,
    pub language: Language,
    /// Of each open matter: from when on it counts as settled, if it doesn't stand then.
    settled_from: BTreeMap<Matter, Millis>,
    /// Taps that can't be judged yet, with the ids of their letters.
    taps: Vec<(String, Reply)>,
    /// The letters whose tap has become an order, and when.
    ordered: Vec<(Letter, Millis)>,
}

impl<S: Shelf> Post<S> {
    pub fn new(station: Station<S>) -> Self {
        Self {
            station,
            language: Language::default(),
            settled_from: BTreeMap::new(),
            taps: Vec::new(),
            ordered: Vec::new(),
        }
    }

    /// Returns whether this process was the one to post it.
    pub fn announce(&mut self, announcement: &Announcement, detail: Detail, now: Millis) -> bool {
        // Even where another process has posted it, we have seen it stand.
        self.settled_from.extend(announcement.sheet.matter.clone().map(|matter| (matter, 0)));
        let is_ours = self.station.channel.takes_wakeups() && self.station.shelf.change(&announcement.mark);
        if is_ours {
            self.station.post(speaking(self.language, || Letter::new(announcement, detail, now)));
        }
        is_ours
    }

    /// Anything but one of our codes is passed over.
    pub fn on_reply(&mut self, reply: Reply) {
        self.station.catch_up();
        let item = self.station.outbox.items.iter().find(|item| button(item, &reply).is_some());
        let is_new =
            |item: &&Item| self.taps.iter().all(|(_, waiting)| waiting.message != reply.message || item.tap.is_some());
        self.taps.extend(item.filter(is_new).map(|item| (item.letter.id().clone(), reply.clone())));
    }

    /// Without a supervisor, only a test's button can act.
    pub fn follow(&mut self, mut supervisor: Option<&mut Supervisor>, now: Millis) {
        self.station.catch_up();
        supervisor.iter().for_each(|supervisor| self.close_settled(supervisor, now));
        for (letter, reply) in std::mem::take(&mut self.taps) {
            if !self.judge_tap(supervisor.as_deref_mut(), &letter, &reply, now) {
                self.taps.push((letter, reply));
            }
        }
        self.ordered.retain(|(_, time)| now - time < OUTCOME_WITHIN);
    }

    /// Where a tap's order has failed, the phone is told, and gets fresh buttons if they could still act.
    pub fn on_note(&mut self, note: &Note, now: Millis) {
        let (root, why) = match note {
            Note::Refused(root, Refusal::Stale) => (root, None),
            Note::Refused(root, refusal) => (root, Some(speaking(self.language, || refusal.words()))),
            Note::Executed(root, command, Err(error)) => {
                match speaking(self.language, || failure_words(command, error)) {
                    Some(words) => (root, words.split([':', '：']).next().map(String::from)),
                    None => return,
                }
            }
            _ => return,
        };
        let is_of_run = |(letter, _): &mut (Letter, _)| letter.wakeup.session.as_ref() == Some(root);
        for (mut letter, _) in self.ordered.extract_if(.., is_of_run).collect::<Vec<_>>() {
            let Some(why) = &why else { return self.tell_stale(&letter, letter.id(), now) };
            letter.wakeup.id = hashed(&format!("{} again", letter.id()));
            let preface = format!("{}.\n\n", masked(why));
            for text in [&mut letter.text, &mut letter.brief].into_iter().filter(|text| !text.starts_with(&preface)) {
                text.insert_str(0, &preface);
            }
            self.station.post(Letter { urgency: Urgency::Urgent, expires: now + DAY, ..letter });
        }
    }

    /// What this channel's heartbeat goes by. `own_home` names the harness for its judge, whatever its port.
    pub fn pulse(&self, supervisor: &Supervisor, own_home: Option<u64>) -> Pulse {
        let board = &supervisor.board;
        // A console that closes leaves the plugin at work, which is no reason for an alarm.
        let is_left_to_judge = board.plugin.guards()
            && board.role != Role::Courier
            && (board.role == Role::Console || self.station.shelf.is_attended(Rank::Judge));
        Pulse {
            harness: own_home.map_or_else(|| board.address.clone(), |home| format!("home {home}")),
            machine: board.machine(&supervisor.setup.machine),
            is_busy: supervisor.is_busy() && !is_left_to_judge,
            is_seen: board.outage.is_none() && !is_left_to_judge,
            is_last: false,
        }
    }

    fn close_settled(&mut self, supervisor: &Supervisor, now: Millis) {
        let open = self.station.outbox.items.iter().filter(|item| item.is_open());
        let open: Vec<_> = open.filter_map(|item| item.letter.matter.clone()).collect();
        let earlier = std::mem::take(&mut self.settled_from);
        for matter in open {
            let from = earlier.get(&matter).copied();
            match supervisor.stands(&matter) {
                // Another supervisor of this process may be the one to know.
                _ if !supervisor.board.listings.contains_key(&matter.root) => {
                    self.settled_from.extend(from.map(|from| (matter, from)))
                }
                Some(false) if from.is_some_and(|from| from <= now) => self.station.record(Record::Closed { matter }),
                Some(false) => drop(self.settled_from.insert(matter, from.unwrap_or(now + DOUBT))),
                Some(true) => drop(self.settled_from.insert(matter, 0)),
                None => self.settled_from.extend(from.filter(|from| *from == 0).map(|from| (matter, from))),
            }
        }
    }

    /// False while it can't be told whether the button's matter stands.
    fn judge_tap(&mut self, mut supervisor: Option<&mut Supervisor>, id: &str, reply: &Reply, now: Millis) -> bool {
        let Some(item) = self.station.outbox.item(id).cloned() else { return true };
        let Some(deed) = button(&item, reply).map(|button| button.deed) else { return true };
        match &item.tap {
            // Each process gets each reply, and gets it again when it subscribes anew.
            Some((taken, _)) if *taken == reply.id => return true,
            None if !item.is_closed => {}
            _ => {
                self.tell_stale(&item.letter, &reply.message, now);
                return true;
            }
        }
        if let Some(matter) = &item.letter.matter {
            supervisor.iter_mut().for_each(|supervisor| supervisor.follow_for_tap(matter));
            if supervisor.as_ref().and_then(|supervisor| supervisor.stands(matter)) != Some(true) {
                return false;
            }
        }
        let tap = (reply.id.clone(), self.station.me);
        self.station.record(Record::Tapped { letter: id.into(), reply: tap.0.clone(), by: tap.1 });
        if self.station.outbox.item(id).is_some_and(|item| item.tap.as_ref() != Some(&tap)) {
            return false;
        }
        if let Some((supervisor, matter)) = supervisor.zip(item.letter.matter.clone()) {
            supervisor.tap(&matter, deed);
            self.ordered.push((item.letter, now));
            // A run that is stopped already stays held, but its operator wants no reminders.
            if deed == Deed::Stop {
                self.station.record(Record::Closed { matter });
            }
        }
        true
    }

    /// Once for each `code`, so that nobody can flood the phone by repeating one.
    fn tell_stale(&mut self, stale: &Letter, code: &str, now: Millis) {
        let name = format!("stale {}", hashed(code));
        if stale.matter.is_some() && self.station.shelf.change(&Mark::Set(name.clone())) {
            let text = speaking(self.language, || {
                tr(
                    "Nothing was done: that button is out of date. What it was for is already settled, or has timed out.",
                )
            });
            let mut letter =
                Letter { text: text.into(), brief: text.into(), matter: None, buttons: Vec::new(), ..stale.clone() };
            (letter.wakeup.id, letter.urgency, letter.posted, letter.expires) =
                (hashed(&name), Urgency::Urgent, now, now + DAY);
            self.station.post(letter);
        }
    }
}

fn button<'a>(item: &'a Item, reply: &Reply) -> Option<&'a Button> {
    item.letter.buttons.iter().find(|button| button.code == reply.message.trim())
}
