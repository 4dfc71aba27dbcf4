//! Notifications that can be settled: whether each still stands, and the order behind a tapped button.
//!
//! Both go by a run's view. So they also work for a run on another machine, whose views a client relays.

use super::Supervisor;
use super::harness::{Harness, Link};
use super::messages::{ConnectionId, HarnessId, Output};
use super::orders::{Issuer, Ticket};
use super::post::Cause;
use super::wakeups::{Origin, Troubles};
use crate::board::{self, Board};
use crate::delivery::Pulse;
use crate::delivery::letter::Letter;
use crate::delivery::ntfy::Heard;
use crate::domain::request::{Answer, Settlement};
use crate::domain::secret::masked;
use crate::domain::wakeup::{Deed, Mark, Matter, Urgency, What, hashed};
use crate::domain::{DAY, Millis, SECOND, SessionId};
use crate::guards::entry::Target;
use crate::protocol::order::{Order, Outcome};
use crate::protocol::view::{Plugin, RunView};
use crate::protocol::{Files, Reply, Role};
use crate::words::{speaking, tr};

/// By then a new link has repeated every request that still waits.
const REQUESTS_REPEATED: Millis = SECOND;

/// What a client has relayed of another machine's harness.
#[derive(Debug, Default)]
pub(super) struct Relay {
    pub role: Role,
    pub board: Board,
    troubles: Troubles,
}

impl Relay {
    pub fn is_certain(&self) -> bool {
        self.board.view.outage.is_none() && self.board.view.is_read
    }
}

/// Who can carry out an order on a run.
#[derive(Clone, Copy)]
pub(super) enum Via {
    Harness(HarnessId),
    Relay(ConnectionId),
}

impl Supervisor {
    pub(super) fn on_relayed(
        &mut self,
        client: ConnectionId,
        files: &Files,
        role: Role,
        name: Option<String>,
        reply: Reply,
    ) {
        let Some(relay) = self.clients.get_mut(&client).map(|client| client.relay.get_or_insert_default()) else {
            return;
        };
        (relay.role, relay.board.name) = (role, name);
        match reply {
            Reply::Views { .. } | Reply::Rules(..) => {
                relay.board.handle(board::Input::Reply(reply), self.now);
                relay.board.address.clone_from(&relay.board.view.address);
            }
            Reply::Wakeup(mut announcement) => {
                Origin::new(&relay.board.view.address, relay.board.name.as_ref(), &announcement.wakeup.machine.clone())
                    .mark(&mut announcement.wakeup);
                // The relayed views tell of that harness's troubles, and of the way there too.
                if announcement.wakeup.session.is_some() {
                    self.post_to_channels(files, &announcement);
                }
            }
            Reply::Outcome(id, outcome) => self.on_outcome_for_phone(id, &outcome),
            _ => {}
        }
    }

    pub(super) fn wake_for_relayed_troubles(&mut self) {
        let mut due = Vec::new();
        for client in self.clients.values_mut() {
            let Some((relay, files)) = client.relay.as_mut().zip(client.files.as_ref()) else { continue };
            let language = self.settings.get(files).map(|setup| setup.notify.language).unwrap_or_default();
            let origin = Origin::new(&relay.board.view.address, relay.board.name.as_ref(), &self.machine.name);
            for mut announcement in
                speaking(language, || relay.troubles.due(&relay.board.view, self.now + relay.board.clock_ahead))
            {
                origin.mark(&mut announcement.wakeup);
                due.push((files.clone(), announcement));
            }
        }
        due.iter().for_each(|(files, announcement)| self.post_to_channels(files, announcement));
    }

    /// A console that closes leaves the far plugin at work, which is no reason for an alarm. So only a guard keeps one.
    pub(super) fn relayed_pulses(&self) -> Vec<(Files, Pulse)> {
        let pulse = |relay: &Relay| Pulse {
            harness: relay.board.view.address.clone(),
            machine: Origin::new(&relay.board.view.address, relay.board.name.as_ref(), &self.machine.name).machine,
            is_busy: relay.board.view.is_busy,
            is_seen: relay.board.view.outage.is_none(),
        };
        let guards = self.clients.values().filter(|client| client.role() == Role::Guard);
        guards.filter_map(|client| Some((client.files.clone()?, pulse(client.relay.as_ref()?)))).collect()
    }

    /// Whether all that waits in the harness is known.
    pub(super) fn is_certain(&self, harness: &Harness) -> bool {
        matches!(harness.link, Link::Up { since } if self.now + harness.ahead - since >= REQUESTS_REPEATED)
            && !matches!(harness.plugin, Plugin::Unknown | Plugin::Unreached { .. } | Plugin::Away(_))
    }

    /// The run as it is now, where that is known for certain.
    fn certain_view(&self, root: &SessionId) -> Option<(RunView, Via)> {
        let is_certain = |harness: &&Harness| {
            self.is_certain(harness) && harness.sessions.has(root) && harness.knows_ending_of(root)
        };
        let owner = self.run_in_memory(root).map(|(_, harness, _)| harness);
        let own = owner.or_else(|| self.harnesses.values().find(is_certain)).filter(is_certain);
        let own = own.and_then(|harness| Some((self.run_view(harness, root, true)?, Via::Harness(harness.id))));
        own.or_else(|| {
            let mut relays = self.clients.iter().filter_map(|(id, client)| Some((id, client.relay.as_ref()?)));
            relays.find_map(|(id, relay)| {
                let view = relay.board.rows.get(root)?;
                relay.is_certain().then(|| (view.clone(), Via::Relay(*id)))
            })
        })
    }

    pub(super) fn close_settled_matters(&mut self, is_meant: impl Fn(&SessionId) -> bool) {
        let open = self.post.outboxes.iter().flat_map(|(channel, outbox)| {
            let open = outbox.items.iter().filter(|item| item.is_open());
            open.filter_map(move |item| Some((channel, item.letter.matter.as_ref()?)))
        });
        let is_settled = |Matter { root, what }: &Matter| {
            is_meant(root) && self.certain_view(root).is_some_and(|(view, _)| stands(&view, what) == Some(false))
        };
        let settled =
            Vec::from_iter(open.filter(|(_, it)| is_settled(it)).map(|(channel, it)| (channel.clone(), it.clone())));
        for (channel, matter) in settled {
            self.post.close(&channel, &matter);
        }
    }

    pub(super) fn judge_taps(&mut self) {
        for (channel, tap) in std::mem::take(&mut self.post.taps) {
            if !self.judge_tap(&channel, &tap) {
                self.post.taps.push((channel, tap));
            }
        }
    }

    /// False while it can't be told whether the button's matter stands.
    fn judge_tap(&mut self, channel: &str, tap: &Heard) -> bool {
        let Some((item, button)) = self.post.outboxes.get(channel).and_then(|it| it.button(&tap.message)) else {
            return true;
        };
        let (letter, deed) = (item.letter.clone(), button.deed);
        match &item.tap {
            // A new subscription gets each tap again.
            Some(taken) if *taken == tap.id => return true,
            None if !item.is_closed => {}
            _ => {
                self.tell_stale(channel, &letter, &tap.message);
                return true;
            }
        }
        let mut order = None;
        if let Some(matter) = &letter.matter {
            let Some((view, via)) = self.certain_view(&matter.root) else { return false };
            if let (Via::Harness(id), None) = (via, &view.state) {
                self.attach(id, &matter.root);
            }
            if stands(&view, &matter.what) != Some(true) {
                return false;
            }
            order = order_of(&view, &matter.what, deed).map(|order| (order, view, via));
            // A run that is stopped already stays held, but its operator wants no reminders.
            if deed == Deed::Stop {
                self.post.close(channel, matter);
            }
        }
        self.post.outboxes.entry(channel.into()).or_default().use_buttons(letter.id(), &tap.id);
        if let Some((order, view, via)) = order {
            self.order_from_phone(channel, Cause::Tap(letter.into()), &view, via, order);
        }
        true
    }

    pub(super) fn order_from_phone(&mut self, channel: &str, cause: Cause, run: &RunView, via: Via, order: Order) {
        let (id, root) = (self.serials.take(), run.id().clone());
        self.post.ordered.insert(id, (channel.into(), cause));
        let seen = run.state.as_ref().map_or(0, |state| state.latest);
        match via {
            Via::Harness(harness) => self.take_order(Ticket { issuer: Issuer::Phone, id }, harness, root, order, seen),
            Via::Relay(client) => self.output(Output::ToClient(client, Reply::Order { id, root, order })),
        }
    }

    pub(super) fn on_outcome_for_phone(&mut self, id: u64, outcome: &Outcome) {
        match self.post.ordered.remove(&id) {
            Some((channel, Cause::Tap(letter))) => self.on_outcome_of_tap(channel, *letter, outcome),
            Some((channel, Cause::Text(receipt))) => self.on_outcome_of_text(&channel, receipt, outcome),
            None => {}
        }
    }

    /// Where a tap's order has failed, the phone is told, and gets fresh buttons if they could still act.
    fn on_outcome_of_tap(&mut self, channel: String, mut letter: Letter, outcome: &Outcome) {
        let why = match outcome {
            Outcome::Stale => return self.tell_stale(&channel, &letter, letter.id()),
            Outcome::Failed { what: why, .. } | Outcome::Unfit(why) => why.lines().next().unwrap_or_default(),
            Outcome::Deferred | Outcome::Taken | Outcome::Confirmed(_) => return,
        };
        (letter.wakeup.id, letter.wakeup.reminder) = (hashed(&format!("{} again", letter.id())), true);
        let preface = format!("{}.\n\n", masked(why).trim_end_matches('.'));
        for text in [&mut letter.text, &mut letter.brief].into_iter().filter(|text| !text.starts_with(&preface)) {
            text.insert_str(0, &preface);
        }
        self.post_letter(&channel, Letter { urgency: Urgency::Urgent, expires: self.now + DAY, ..letter });
    }

    /// Tells the phone that a button is out of date. It does so once for each `code`, so that nobody can flood the
    /// phone by repeating one.
    fn tell_stale(&mut self, channel: &str, stale: &Letter, code: &str) {
        let (name, now) = (format!("stale {}", hashed(code)), self.now);
        if stale.matter.is_none() || !self.post.change_mark(channel, &Mark::Once(name.clone()), now) {
            return;
        }
        let text = speaking(self.post.language_of(channel), || tr("nothing-was-done-that-button"));
        let mut letter =
            Letter { text: text.into(), brief: text.into(), matter: None, buttons: Vec::new(), ..stale.clone() };
        (letter.background, letter.footing) = Default::default();
        (letter.wakeup.id, letter.urgency, letter.posted, letter.expires) =
            (hashed(&name), Urgency::Urgent, now, now + DAY);
        self.post_letter(channel, letter);
    }
}

/// Whether the request, hold or ending still waits for a person. `None` where the view can't tell yet.
fn stands(view: &RunView, what: &What) -> Option<bool> {
    let state = view.state.as_ref().filter(|state| state.is_current);
    match what {
        What::Request(id) => match view.waiting().find(|waiting| waiting.request.id == *id) {
            Some(waiting) => (waiting.is_confirmed() && waiting.settling.is_none()).then_some(true),
            None => (state.is_some() || !view.listing.running).then_some(false),
        },
        What::Hold(since) => Some(state?.hold.as_ref().is_some_and(|hold| hold.since == *since)),
        What::Ending(turn) => Some(state?.resumable == Some(*turn)),
    }
}

fn order_of(view: &RunView, what: &What, deed: Deed) -> Option<Order> {
    match (what, deed) {
        (What::Hold(since), Deed::Release(amount)) => Some(Order::Release(Target { hold: Some(*since) }, amount)),
        (What::Hold(_), Deed::Stop) => Some(Order::Stop),
        (What::Ending(turn), Deed::Resume) => Some(Order::Resume(*turn)),
        (What::Request(id), _) => {
            let ask = &view.waiting().find(|waiting| waiting.request.id == *id)?.request.ask;
            let with = match (deed, ask.questions()) {
                (Deed::Choose(at), [question]) => {
                    let selected = vec![question.options.get(at)?.label.clone()];
                    Settlement::Answers(vec![Answer { id: question.id.clone(), selected, custom: None }])
                }
                (Deed::Allow | Deed::Deny, _) => ask.decision(deed == Deed::Allow)?,
                _ => return None,
            };
            Some(Order::Settle { request: id.clone(), with })
        }
        _ => None,
    }
}
