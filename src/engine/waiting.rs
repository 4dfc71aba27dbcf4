//! Requests that wait for a person, and their countdowns.

use serde::{Deserialize, Serialize};

use super::{Effects, Engine};
use crate::domain::command::Command;
use crate::domain::event::Call;
use crate::domain::request::{Ask, AskKind, Question, Request, Settlement};
use crate::domain::text::one_line;
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::entry::{Action, Settled};
use crate::guards::notices;
use crate::guards::timer::Timer;
use crate::session::Session;

/// A request and the log that dates it travel apart, and so do a new link and the requests that it repeats.
const CATCH_UP: Millis = SECOND;
const RETRY_AFTER: Millis = 2 * SECOND;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub request: Request,
    /// The call that raised it, once the log shows it.
    pub call: Option<Call>,
    pub timer: Timer,
    /// Our decision is on its way to the harness.
    pub settling: Option<Settled>,
    /// When the present link told of it.
    pub opened: Millis,
    /// No timer ends it before this.
    not_before: Millis,
    /// A new link has not repeated it yet; it is dropped at this time.
    unconfirmed_until: Option<Millis>,
    explained: bool,
}

impl Waiting {
    /// False while a new link has not repeated it, so that it may be settled by now.
    pub fn is_confirmed(&self) -> bool {
        self.unconfirmed_until.is_none()
    }

    /// One line that tells it from other requests.
    pub fn subject(&self) -> String {
        let text = match (&self.request.ask, &self.call) {
            (Ask::Approval { .. }, Some(call)) => return call.name(),
            (Ask::Approval { tool: name, .. }, None) | (Ask::Package { name, .. }, _) => name.clone(),
            (ask, _) => ask.questions().first().map(|question| question.text.clone()).unwrap_or_default(),
        };
        one_line(&text, 160)
    }

    /// All that a person needs in order to decide it.
    pub fn in_full(&self) -> String {
        let text = match &self.request.ask {
            Ask::Approval { reason, .. } => {
                format!("{reason}\n{}", self.call.as_ref().map_or_else(|| self.subject(), Call::in_full))
            }
            Ask::PlanReview { question, .. } => question.detail.clone(),
            Ask::Package { .. } => self.subject(),
            Ask::Questions(questions) => questions.iter().map(Question::in_full).collect::<Vec<_>>().join("\n"),
        };
        text.trim().to_owned()
    }

    pub(super) fn follow_clock(&mut self, by: Millis) {
        self.timer.follow_clock(by);
        [&mut self.opened, &mut self.not_before]
            .into_iter()
            .chain(&mut self.unconfirmed_until)
            .for_each(|time| *time += by);
    }

    /// The request has no time of its own: the clock starts when its call was logged.
    fn date(&mut self, session: &Session) {
        let open = match &self.request.call_id {
            // The plan gate raises a sub-agent's card on the root.
            Some(id) => session.open_call(id),
            None if self.request.ask.questions().is_empty() => None,
            None => session
                .agent(&self.request.agent)
                .and_then(|agent| agent.open_calls.iter().find(|open| open.call.asks_person())),
        };
        let Some(open) = open else { return };
        // The plan gate's card is in no log; it follows its call at once.
        let asks_at_once = open.call.asks_person() || self.request.is_plan_gate();
        if let Some(asked) = if asks_at_once { Some(open.since) } else { open.approval_since } {
            // A call that seems newer than its request was logged before the clock was set back.
            self.timer.asked = asked.min(self.timer.asked);
        }
        if self.call.as_ref().is_none_or(|call| call.id != open.call.id) {
            self.call = Some(open.call.clone());
        }
    }
}

impl Engine {
    /// The requests that wait for a person, in the order in which they came.
    pub fn waiting(&self) -> &[Waiting] {
        &self.present.waiting
    }

    /// How long a request of `agent` waits for a person. 0 is no limit.
    pub fn timeout(&self, agent: &SessionId, kind: AskKind) -> Millis {
        let settings = &self.policy_of(agent).settings;
        match kind {
            _ if !self.is_armed_for(agent) => 0,
            AskKind::Approval => settings.timers.approval_timeout_ms,
            AskKind::Question | AskKind::PlanReview => settings.timers.timeout_ms,
        }
    }

    pub fn deadline(&self, waiting: &Waiting, now: Millis) -> Option<Millis> {
        waiting
            .timer
            .deadline(self.timeout(&waiting.request.agent, waiting.request.ask.kind()), now)
            .filter(|_| !waiting.request.is_untimed())
    }

    pub fn soonest_deadline(&self, now: Millis) -> Option<Millis> {
        self.waiting().iter().filter_map(|waiting| self.deadline(waiting, now)).min()
    }

    /// `attended`: a person may be looking, and gets the chance to answer even if it is overdue.
    pub fn request_opened(&mut self, request: Request, now: Millis, attended: bool) {
        let id = request.id.clone();
        if self.find_waiting(&id).is_none() {
            self.present.waiting.push(Waiting {
                request,
                call: None,
                timer: Timer::new(now),
                settling: None,
                opened: now,
                not_before: now,
                unconfirmed_until: None,
                explained: false,
            });
        }
        if let Some(waiting) = self.find_waiting(&id) {
            waiting.opened = now;
            waiting.not_before = now + CATCH_UP;
            waiting.unconfirmed_until = None;
            if attended {
                waiting.timer.show(now);
            }
        }
    }

    /// Shows the daemon's requests and countdowns, in an engine that only mirrors the run.
    pub fn mirror_waiting(&mut self, mut waiting: Vec<Waiting>) {
        // The daemon sends a call without the changes that it asks for, which the mirror has from the log.
        for call in waiting.iter_mut().filter_map(|waiting| waiting.call.as_mut()) {
            if let Some(open) = self.session.open_call(&call.id) {
                call.changes.clone_from(&open.call.changes);
            }
        }
        self.present.waiting = waiting;
    }

    /// The request is settled, by whoever or whatever.
    pub fn request_closed(&mut self, id: &str) {
        self.present.waiting.retain(|waiting| waiting.request.id != id);
    }

    /// A new link repeats the requests that still wait; the others were settled meanwhile.
    pub fn relinked(&mut self, now: Millis) {
        self.present.waiting.iter_mut().for_each(|waiting| waiting.unconfirmed_until = Some(now + CATCH_UP));
    }

    /// The clock waits while an answer is being typed.
    pub fn typing(&mut self, id: &str, is_typing: bool, now: Millis) {
        if let Some(waiting) = self.find_waiting(id) {
            if is_typing { waiting.timer.on_key(now) } else { waiting.timer.stop_typing(now) }
        }
    }

    /// The operator answers, allows or denies.
    pub fn settle(&mut self, id: &str, with: Settlement) -> Effects {
        let how = match with {
            Settlement::Answers(_) => Settled::Answered,
            Settlement::TimeOut(_) | Settlement::Dismiss => Settled::TimedOut,
            Settlement::Allow => Settled::Allowed,
            Settlement::Refuse | Settlement::DeclinePackage => Settled::Refused,
        };
        self.send_settlement(id, with, how);
        self.take_effects()
    }

    /// The operator ends a countdown early.
    pub fn time_out(&mut self, id: &str, now: Millis) -> Effects {
        self.expire(id, Settled::TimedOut, now);
        self.take_effects()
    }

    /// The harness took our settlement, or it could not be sent.
    pub fn settlement_sent(&mut self, id: &str, was_taken: bool, now: Millis) -> Effects {
        if let Some(waiting) = self.find_waiting(id)
            && let Some(how) = waiting.settling.take()
        {
            waiting.not_before = now + RETRY_AFTER;
            let (agent, ask, waited) =
                (waiting.request.agent.clone(), waiting.request.ask.kind(), now - waiting.timer.asked);
            let action = Action::Settled { ask, subject: waiting.subject(), how, waited };
            // The plugin reports what became of the plan gate's card.
            let is_news = how == Settled::Expired || !waiting.request.is_plan_gate();
            if was_taken {
                self.request_closed(id);
            }
            if was_taken && is_news {
                self.record(&agent, now, action);
            }
        }
        self.take_effects()
    }

    /// A person may be looking from now on.
    pub fn show_waiting(&mut self, now: Millis) {
        self.present.waiting.iter_mut().for_each(|waiting| waiting.timer.show(now));
    }

    pub(super) fn poll_waiting(&mut self, now: Millis) {
        self.present.waiting.retain(|waiting| waiting.unconfirmed_until.is_none_or(|until| now < until));
        for at in 0..self.present.waiting.len() {
            self.present.waiting[at].date(&self.session);
            self.present.waiting[at].timer.keep_behind(now);
            let waiting = &self.present.waiting[at];
            let expiry = self.deadline(waiting, now).filter(|_| self.present.enforcing && waiting.settling.is_none());
            match waiting.unconfirmed_until.or(expiry.map(|deadline| deadline.max(waiting.not_before))) {
                Some(due) if due <= now => self.expire(&waiting.request.id.clone(), Settled::Expired, now),
                Some(due) => self.wake_at(due, now),
                None => {}
            }
        }
    }

    /// Ends a request that nobody has settled. Nothing is ever approved or answered this way.
    fn expire(&mut self, id: &str, how: Settled, now: Millis) {
        let can_time_out = self.present.can.time_out_questions;
        let Some(waiting) = self.find_waiting(id).filter(|waiting| waiting.settling.is_none()) else { return };
        let waited = now - waiting.timer.asked;
        let (with, reason) = match waiting.request.ask {
            Ask::Package { .. } => (Settlement::DeclinePackage, None),
            Ask::Approval { .. } => (Settlement::Refuse, Some(notices::approval_timeout(waited))),
            _ if can_time_out => (Settlement::TimeOut(notices::question_timeout(waited)), None),
            _ => (Settlement::Dismiss, Some(notices::question_dismissed(waited))),
        };
        // A refusal or a dismissal carries no words, so the reason goes ahead of it as a steer.
        if let Some(reason) = reason
            && !std::mem::replace(&mut waiting.explained, true)
        {
            let agent = waiting.request.agent.clone();
            self.steer_notice(&agent, reason, now);
        }
        self.send_settlement(id, with, how);
    }

    fn send_settlement(&mut self, id: &str, with: Settlement, how: Settled) {
        if let Some(waiting) = self.find_waiting(id).filter(|waiting| waiting.settling.is_none()) {
            waiting.settling = Some(how);
            self.effects.commands.push(Command::Settle { request: id.to_owned(), with });
        }
    }

    fn find_waiting(&mut self, id: &str) -> Option<&mut Waiting> {
        self.present.waiting.iter_mut().find(|waiting| waiting.request.id == id)
    }
}
