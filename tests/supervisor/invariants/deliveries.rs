//! Invariant 6: what reaches the ntfy server, and what the phone shows.

use dsh_watch::delivery::letter::Letter;
use dsh_watch::delivery::outbox::{Item, Job};
use dsh_watch::delivery::parcel::{Call, Parcel};
use dsh_watch::domain::record::{Row, Table};
use dsh_watch::domain::wakeup::{Matter, What};
use dsh_watch::domain::{Millis, SECOND};
use dsh_watch::guards::GateId;

use super::Occasion;
use crate::home::Home;
use crate::ledger::{CATCH_UP, Hold, Ledger};
use crate::phone::{Phone, SECRET};

/// Where much has been sent, news waits for this long.
const PACE: Millis = 15 * SECOND;

pub struct Posted {
    letter: Letter,
    posted_at: Millis,
    has_failed: bool,
    is_delivered: bool,
    /// When the daemon learned that.
    answered_at: Option<Millis>,
    /// A daemon has died before it could record what became of it.
    is_in_doubt: bool,
}

impl Ledger {
    pub fn on_row(&mut self, row: &Row, home: &Home) {
        let Some(value) = row.value.as_ref().filter(|_| row.table == Table::Letters) else { return };
        let Item { letter, .. } = serde_json::from_str(value).unwrap();
        let id = letter.id().clone();
        match self.letters.get_mut(&id) {
            // One that was lost with its daemon is posted again, with other codes on its buttons.
            Some(posted) => posted.letter = letter,
            None => {
                self.on_letter(&letter, home);
                let (has_failed, is_delivered, answered_at, is_in_doubt) = Default::default();
                self.letters.insert(
                    id,
                    Posted { letter, posted_at: self.now, has_failed, is_delivered, answered_at, is_in_doubt },
                );
            }
        }
    }

    /// `phone` is `None` while the server is down.
    pub fn on_call(&mut self, job: &Job, parcel: &Parcel, mut phone: Option<&mut Phone>) {
        self.tell(format!("calls ntfy (up: {}): {job:?}", phone.is_some()));
        if let Parcel::Call(Call { json: Some(json), .. }) = parcel
            && json.contains(&SECRET[..5])
        {
            self.fail(6, format!("a secret reached the server: {json}"));
        }
        match (job, phone.as_deref_mut()) {
            (Job::Send(ids), _) => ids.iter().for_each(|id| self.on_send(id, ids.len() == 1, phone.as_deref_mut())),
            (Job::Clear(matter), Some(phone)) => _ = phone.shown.remove(matter),
            (Job::Beat(harness, alarm), Some(phone)) => self.on_beat(harness, &alarm.id, alarm.delay, phone),
            (Job::Withdraw(_, alarm), Some(phone)) => self.on_withdrawal(&alarm.id, phone),
            (Job::Count, _) | (_, None) => {}
        }
    }

    fn on_send(&mut self, id: &str, is_alone: bool, phone: Option<&mut Phone>) {
        let Some(posted) = self.letters.get_mut(id) else {
            return self.fail(6, format!("{id} is sent before it is saved"));
        };
        let Some(phone) = phone else { return posted.has_failed = true };
        let is_doubled = std::mem::replace(&mut posted.is_delivered, true) && !std::mem::take(&mut posted.is_in_doubt);
        posted.answered_at = None;
        if let Some(matter) = posted.letter.matter.as_ref().filter(|_| is_alone) {
            phone
                .buttons
                .extend(posted.letter.buttons.iter().map(|button| (matter.clone(), button.deed, button.code.clone())));
            phone.shown.insert(matter.clone());
        }
        if posted.has_failed {
            self.count(Occasion::DeliveredAfterFailure);
        }
        if is_doubled {
            self.fail(6, format!("{id} reached the phone twice"));
        }
    }

    pub fn on_answer_of_server(&mut self, job: &Job) {
        let Job::Send(ids) = job else { return };
        for id in ids {
            self.letters.get_mut(id).into_iter().for_each(|posted| posted.answered_at = Some(self.now));
        }
    }

    /// The daemon has ended, maybe in a call or right after its answer.
    pub fn doubt_last_deliveries(&mut self) {
        let is_open = |posted: &Posted| posted.answered_at.is_none_or(|at| at == self.now && self.is_daemon_dead);
        let in_doubt = Vec::from_iter(self.letters.values().map(|posted| posted.is_delivered && is_open(posted)));
        self.letters.values_mut().zip(in_doubt).for_each(|(posted, is_in_doubt)| posted.is_in_doubt |= is_in_doubt);
    }

    /// The daemon has ended with records that the disk refused, so a letter may be lost or come again.
    pub fn forgive_letters(&mut self) {
        self.letters.values_mut().for_each(|posted| (posted.is_in_doubt, posted.is_delivered) = (true, true));
        self.harnesses.values_mut().for_each(|facts| facts.is_told_lost = false);
    }

    pub(super) fn check_phone(&mut self, home: &Home, phone: &Phone) {
        let sends_since = |since: Option<Millis>| since.map(|since| since.max(self.server_troubled_until) + CATCH_UP);
        // Where the clock went back while news waited, a new daemon can only count that wait from its start.
        let anew = if self.is_clock_set_back { PACE } else { 0 };
        let news_since = sends_since(self.daemon_well_since.map(|since| since + anew));
        let is_late = |posted: &&Posted| self.is_overdue(news_since, posted.posted_at + PACE);
        let mut undelivered =
            self.letters.values().filter(|posted| !posted.is_delivered && posted.letter.matter.is_none());
        let mut breach =
            undelivered.find(is_late).map(|posted| format!("{} never reached the phone", posted.letter.id()));

        let is_shown =
            |hold: &Hold| phone.shown.contains(&Matter { root: hold.root.clone(), what: What::Hold(hold.since) });
        // One notification stands for all runs that the daily budget holds, and passes on when its own run is stopped.
        let daily = || self.holds.iter().filter(|hold| hold.gate == GateId::Daily && !hold.is_headless);
        let is_day_shown = daily().any(|hold| !hold.has_ended && is_shown(hold));
        let last_hold = self.holds.last().map_or(0, |hold| hold.made_at);
        let are_all_well = self.harnesses.values().map(|facts| facts.well_since).collect::<Option<Vec<_>>>();
        for hold in self.holds.iter().filter(|hold| !hold.may_end && hold.gate != GateId::Operator && !hold.is_headless)
        {
            let (is_there, since) = match hold.gate {
                GateId::Daily => {
                    (is_day_shown, are_all_well.iter().flatten().copied().max().map(|all| all.max(last_hold)))
                }
                _ => (is_shown(hold), Some(hold.made_at)),
            };
            if !is_there
                && since.is_some_and(|since| {
                    self.is_overdue(sends_since(self.steady_since(&hold.root, home)), since + CATCH_UP)
                })
            {
                breach = Some(format!("{} is held by {:?}, and the phone has no notification", hold.root, hold.gate));
            }
        }
        for waiting in home.waiting.iter().filter(|waiting| !self.decided_requests.contains(&waiting.request.id)) {
            let agent = home.agent(&waiting.request.agent);
            let matter = Matter { root: agent.root.clone(), what: What::Request(waiting.request.id.clone()) };
            let able_since = sends_since(self.steady_since(&agent.root, home)).map(|since| since + self.min_interval);
            let takes_orders = !home.harnesses[agent.harness].is_headless();
            if takes_orders
                && !phone.shown.contains(&matter)
                && self.is_overdue(able_since, waiting.since + self.min_interval + CATCH_UP)
            {
                breach = Some(format!("{matter:?} waits, and the phone has no notification"));
            }
        }
        breach.into_iter().for_each(|breach| self.fail(6, breach));
    }
}
