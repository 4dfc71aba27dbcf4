//! What a person types into the ntfy app. It answers a run's question, steers a run, or asks for the status line.

use super::Supervisor;
use super::post::{Cause, id_of};
use super::taps::Via;
use crate::board::Board;
use crate::board::fleet::Fleet;
use crate::board::typed::{Meaning, Refusal, meaning_of};
use crate::delivery::letter::{Letter, Purpose};
use crate::delivery::ntfy::{Heard, TYPED_FRESH_FOR};
use crate::domain::notify::NotifySettings;
use crate::domain::secret::masked;
use crate::domain::wakeup::{Announcement, Kind, Mark, Urgency, Wakeup};
use crate::domain::{Millis, SECOND, SessionId};
use crate::protocol::Files;
use crate::protocol::order::Outcome;
use crate::words::{speaking, tr};

/// More than a person types while a harness is being read. Further ones are dropped.
const MOST_WAITING: usize = 20;
/// A message waits this long for the runs to be known.
const PATIENCE: Millis = 20 * SECOND;

pub(super) struct Typed {
    channel: String,
    id: String,
    text: String,
    posted: Millis,
    heard: Millis,
}

pub(super) struct Receipt {
    /// The server's id of the message that it answers.
    of: String,
    /// The run and its title.
    run: Option<(SessionId, String)>,
    /// The full text, and the brief one, which has no text of the harness.
    texts: [String; 2],
    is_refusal: bool,
}

impl Supervisor {
    pub(super) fn on_typed(&mut self, channel: String, heard: Heard, posted: Millis) {
        if heard.is_typed() && self.post.typed.len() < MOST_WAITING {
            self.post.typed.push(Typed { channel, id: heard.id, text: heard.message, posted, heard: self.now });
            self.post.has_news = true;
        }
    }

    pub(super) fn judge_typed(&mut self) {
        for typed in std::mem::take(&mut self.post.typed) {
            let Some(line) = self.post.lines.get(&typed.channel).filter(|line| line.channel.takes_text()) else {
                continue;
            };
            let language = line.settings.language;
            let (boards, is_certain) = speaking(language, || self.boards_of(&typed.channel));
            if !is_certain && (0..PATIENCE).contains(&(self.now - typed.heard)) {
                self.post.typed.push(typed);
            // A new subscription gets each message again.
            } else if self.post.change_mark(&typed.channel, &Mark::Once(format!("typed-{}", typed.id)), self.now) {
                self.save_records();
                speaking(language, || self.act_on(typed, &boards, is_certain));
            }
        }
    }

    /// Each harness that wakes people on this channel, and whether all that waits in them is known.
    fn boards_of(&self, channel: &str) -> (Vec<(Board, Via)>, bool) {
        let has_channel = |files: &Files| {
            let channels = self.settings.get(files).map(|setup| setup.notify.channels()).unwrap_or_default();
            channels.iter().any(|it| id_of(it) == channel && it.takes_text())
        };
        let (mut boards, mut is_certain) = (Vec::new(), true);
        let own =
            self.harnesses.values().filter(|it| !it.is_headless() && self.is_attended(it) && has_channel(&it.files));
        for harness in own {
            let rows = self.shown_roots(harness).into_iter().filter_map(|root| self.run_view(harness, root, false));
            let (name, rules) =
                (harness.location.as_ref().and_then(|it| it.name.clone()), self.rules_for(harness, None));
            let board = Board::showing(name, self.harness_view(harness, None), rules, rows, harness.ahead);
            boards.push((board, Via::Harness(harness.id)));
            is_certain &= self.is_certain(harness) && self.has_read_runs(harness);
        }
        for (id, client) in self.clients.iter().filter(|(_, client)| client.files.as_ref().is_some_and(has_channel)) {
            let Some(relay) = &client.relay else { continue };
            let Board { name, view, rules, rows, clock_ahead, .. } = &relay.board;
            let board = Board::showing(name.clone(), view.clone(), rules.clone(), rows.all().cloned(), *clock_ahead);
            boards.push((board, Via::Relay(*id)));
            is_certain &= relay.is_certain();
        }
        let has_any = !boards.is_empty();
        (boards, is_certain && has_any)
    }

    fn act_on(&mut self, typed: Typed, boards: &[(Board, Via)], is_certain: bool) {
        let (Typed { channel, id, text, posted, .. }, fleet) =
            (typed, Fleet::of(boards.iter().map(|(board, _)| board)));
        let meaning = match () {
            () if self.now - posted > TYPED_FRESH_FOR => Err(Refusal::Late),
            () if boards.is_empty() => Err(Refusal::Unseen),
            () => meaning_of(&text, &id, posted, &fleet, is_certain),
        };
        let receipt = |run, texts, is_refusal| Receipt { of: id.clone(), run, texts, is_refusal };
        match meaning {
            Ok(Meaning::Status) => {
                let line = fleet.status_line(&fleet.ranked(self.now), None, self.now);
                self.post_receipt(&channel, receipt(None, [line.clone(), line], false));
            }
            Ok(Meaning::Order { run, order, texts, doubt }) => {
                let named = Some((run.id().clone(), run.listing.title.clone()));
                // Whoever sends it again has been told which question waits now.
                let mark = doubt.map(|request| Mark::Once(format!("doubted-{request}")));
                if mark.is_some_and(|mark| self.post.change_mark(&channel, &mark, self.now)) {
                    let texts = [tr!("typed-may-be-late-for", question = run.reason()), tr("typed-may-be-late").into()];
                    return self.post_receipt(&channel, receipt(named, texts, true));
                }
                let via = boards[fleet.place_of(run.id()).unwrap_or(0)].1;
                self.order_from_phone(&channel, Cause::Text(receipt(named, texts, false)), run, via, *order);
            }
            Err(refusal) => {
                self.post_receipt(&channel, receipt(None, [refusal.to_string(), refusal.to_string()], true))
            }
        }
    }

    pub(super) fn on_outcome_of_text(&mut self, channel: &str, mut receipt: Receipt, outcome: &Outcome) {
        let language = self.post.language_of(channel);
        if let Some(why) = speaking(language, || outcome.failure()) {
            let texts = speaking(language, || [tr!("typed-has-failed-why", why), tr("typed-has-failed").into()]);
            (receipt.texts, receipt.is_refusal) = (texts, true);
        }
        self.post_receipt(channel, receipt);
    }

    fn post_receipt(&mut self, channel: &str, Receipt { of, run, texts: [full, brief], is_refusal }: Receipt) {
        let Some(NotifySettings { detail, language, .. }) = self.post.lines.get(channel).map(|line| &line.settings)
        else {
            return;
        };
        let (root, title) = run.unzip();
        let (title, machine) = (masked(&title.unwrap_or_default()).into(), self.machine.name.clone());
        let wakeup = Wakeup { title, machine, ..Wakeup::new(Kind::Test, self.now, root, &full) };
        let mut announcement = Announcement::new(wakeup, Mark::Once(format!("receipt-{of}")), &brief);
        announcement.sheet.urgency = if is_refusal { Urgency::Trouble } else { Urgency::Quiet };
        let letter = speaking(*language, || Letter::new(&announcement, *detail, self.now));
        self.post_letter(channel, Letter { purpose: Purpose::Receipt, expires: self.now + TYPED_FRESH_FOR, ..letter });
    }
}
