//! One agent's turn, open calls and route.

use std::collections::VecDeque;

use super::Folded;
use super::answered::{Answered, WAITS_FROM};
use super::answers::Answers;
use super::authors::Authors;
use super::estimate::Conversation;
use super::inbox::Inbox;
use super::meter::{Bill, Billed};
use crate::domain::Millis;
use crate::domain::command::Address;
use crate::domain::event::{Body, Call, Ending, Event, Outcome, Retry};
use crate::domain::message::Message;
use crate::domain::money::{Cost, Money};
use crate::domain::prices::Prices;
use crate::domain::text::one_line;
use crate::domain::usage::{Route, Usage};

/// Far more than any step asks for at once. Past it the oldest call no longer finds its result.
const OPEN_CALL_LIMIT: usize = 256;

#[derive(Clone, Debug)]
pub struct OpenCall {
    pub since: Millis,
    pub call: Call,
    /// Since when it has waited for an approval.
    pub approval_since: Option<Millis>,
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub address: Address,
    pub label: String,
    /// A sub-agent that does its task and takes no message.
    pub is_one_shot: bool,
    pub turn: u32,
    /// 0 until the turn's first step starts.
    pub step: u32,
    pub running: bool,
    /// The last reply asked for calls, so another step is certain.
    pub continuing: bool,
    pub last_ending: Option<Ending>,
    pub ended_at: Millis,
    /// The time of the last event in its log that has one.
    pub logged_at: Millis,
    pub open_calls: VecDeque<OpenCall>,
    pub answers: Answers,
    pub inbox: Inbox,
    pub route: Route,
    pub window: Option<u64>,
    /// What the next request will carry, as far as the last one tells.
    pub context: u64,
    pub cost: Cost,
    /// What its last step cost.
    pub last_step: Option<Money>,
    /// Where it has moved to, from the folder in which its run began.
    pub folder: Option<String>,
    /// Where its files change, if that has moved too.
    pub workspace: Option<String>,
    /// The harness's last word on a request that it is retrying.
    pub retry: Option<Retry>,
    /// How many compactions in a row have failed, and why the last did.
    pub failed_compactions: Option<(u32, String)>,
    authors: Authors,
    conversation: Conversation,
    /// Usage that stood in a chunk of the open request. It is billed only if no reply repeats it.
    streamed_usage: Option<Usage>,
    /// The open step has no whole reply yet, or a call of it was cut short.
    is_step_cut: bool,
}

impl Agent {
    pub fn new(address: Address) -> Self {
        Self {
            address,
            label: String::new(),
            is_one_shot: false,
            turn: 0,
            step: 0,
            running: false,
            continuing: false,
            last_ending: None,
            ended_at: 0,
            logged_at: 0,
            open_calls: VecDeque::new(),
            answers: Answers::default(),
            inbox: Inbox::default(),
            route: Route::default(),
            window: None,
            context: 0,
            cost: Cost::default(),
            last_step: None,
            folder: None,
            workspace: None,
            retry: None,
            failed_compactions: None,
            authors: Authors::default(),
            conversation: Conversation::default(),
            streamed_usage: None,
            is_step_cut: false,
        }
    }

    pub fn is_root(&self) -> bool {
        self.address.parent.is_none()
    }

    /// What the operator knows it by.
    pub fn name(&self) -> String {
        if self.label.is_empty() { self.address.id.short() } else { self.label.clone() }
    }

    pub fn open_call(&self, id: &str) -> Option<&OpenCall> {
        self.open_calls.iter().find(|open| open.call.id == id)
    }

    /// A request to the model is out, or about to go.
    pub fn is_requesting(&self) -> bool {
        self.running && self.is_step_cut
    }

    pub fn waits_for_person(&self) -> bool {
        self.open_calls.iter().any(|open| open.call.asks_person() || open.approval_since.is_some())
    }

    /// A person's message is on its way into this turn; a cancel now would lose it.
    pub fn is_taking_human_message(&self) -> bool {
        let is_human = |message: &Message| message.is_human(self.is_root());
        self.inbox.claimed().any(is_human) || (self.step == 0 && self.inbox.waiting().any(|(_, m)| is_human(m)))
    }

    fn close_call(&mut self, outcome: &Outcome, time: Millis) -> Option<Answered> {
        let at = self.open_calls.iter().position(|open| open.call.id == outcome.call_id)?;
        let OpenCall { call, since, .. } = self.open_calls.remove(at)?;
        if call.asks_person() {
            // The questions of one step are put one at a time, so the next is asked only now.
            self.open_calls.iter_mut().filter(|open| open.call.asks_person()).for_each(|open| open.since = time);
        }
        if !call.nested {
            self.conversation.add(outcome.text.len());
        }
        if outcome.is_the_calls_own() {
            self.answers.add(&call, outcome);
        }
        Some(Answered::new(call, outcome, time - since))
    }

    pub(super) fn fold(&mut self, event: &Event, prices: &Prices) -> Folded {
        // A window of the log can begin mid-turn, so any event of a turn shows that it runs.
        if let Some(turn) = event.turn {
            self.turn = turn;
            self.running = true;
        }
        self.step = event.step.unwrap_or(self.step);
        if event.time > 0 {
            self.logged_at = event.time;
        }
        let mut folded = Folded { bill: self.bill(event, prices), ..Folded::default() };
        self.fold_messages(&event.body, &mut folded);
        self.retry.take_if(|_| event.body.ends_request());
        match &event.body {
            Body::Moved { to, with_workspace } => {
                self.folder = Some(to.clone()).filter(|folder| !folder.is_empty());
                if *with_workspace {
                    self.workspace.clone_from(&self.folder);
                }
            }
            Body::Retry(retry) => {
                self.retry = Some(Retry { failure: retry.failure.as_ref().map(|why| one_line(why, 150)), ..*retry })
            }
            Body::CompactionFailed(why) => {
                let earlier = self.failed_compactions.as_ref().map_or(0, |(count, _)| *count);
                self.failed_compactions = Some((earlier + 1, one_line(why, 160)));
            }
            Body::Described { label, is_one_shot } => {
                self.is_one_shot = *is_one_shot;
                if self.label.is_empty() {
                    self.label.clone_from(label);
                }
            }
            Body::TurnStart => {
                (self.step, self.running) = (0, true);
                folded.comes_after_rest = self.last_ending.is_some() && event.time - self.ended_at >= WAITS_FROM;
            }
            Body::StepStart => (self.continuing, self.is_step_cut) = (false, true),
            // Before 0.2, a turn that is cancelled while a request is out gets no end in the log.
            Body::StepEnd if self.is_step_cut => {
                (self.running, self.continuing) = (false, false);
                self.last_ending = Some(Ending::new("aborted", "user"));
                self.ended_at = event.time;
            }
            Body::TurnEnd(ending) => {
                (self.running, self.continuing) = (false, false);
                self.last_ending = Some(ending.clone());
                self.ended_at = event.time;
                self.open_calls = VecDeque::new();
                if ending.is_crash() { self.inbox.lose_claimed() } else { self.inbox.drop_claimed() }
            }
            Body::Routed { route, window } => {
                self.take_route(route);
                self.window = *window;
            }
            Body::Reply(reply) => {
                (self.continuing, self.is_step_cut) = (reply.asks_for_calls, reply.interrupted);
                self.inbox.drop_claimed();
                self.context = reply.usage.map_or(self.context, |usage| usage.context());
            }
            Body::Compaction(compaction) => {
                self.failed_compactions = None;
                self.context = compaction.usage.map_or(0, |usage| usage.output);
            }
            Body::Call(call) => {
                self.continuing = true;
                if self.open_calls.len() == OPEN_CALL_LIMIT {
                    self.open_calls.pop_front();
                }
                self.open_calls.push_back(OpenCall {
                    since: event.time,
                    call: Call::clone(call),
                    approval_since: None,
                });
            }
            Body::Outcome(outcome) => {
                self.is_step_cut |= outcome.was_aborted();
                folded.answered = self.close_call(outcome, event.time);
            }
            Body::ApprovalAsked { call_id } => {
                if let Some(open) = self.open_calls.iter_mut().find(|open| open.call.id == *call_id) {
                    open.approval_since = Some(event.time);
                }
            }
            // It names no call; approvals of one agent are decided in the order they were asked.
            Body::ApprovalDecided => {
                self.open_calls.iter_mut().find_map(|open| open.approval_since.take());
            }
            _ => {}
        }
        folded.comes_after_rest |= folded.claimed.iter().any(Message::is_scheduled);
        self.cost += folded.bill.as_ref().map(|bill| bill.cost).unwrap_or_default();
        folded
    }

    fn take_route(&mut self, route: &Route) {
        if self.route != *route {
            self.route.clone_from(route);
            self.conversation.leave_cache();
        }
    }

    fn fold_messages(&mut self, body: &Body, folded: &mut Folded) {
        let (is_root, authors) = (self.address.parent.is_none(), &mut self.authors);
        let rest = if self.running { None } else { self.last_ending.as_ref() };
        match body {
            Body::SlashCommand(_) => authors.is_command_open = true,
            Body::TurnEnd(_) => authors.is_command_open = false,
            Body::Inbox(splice) => {
                self.inbox.splice(splice, |message| is_root && authors.is_automatic(message, rest), folded)
            }
            Body::Delivered(message) => {
                self.inbox.deliver(message, |message| is_root && authors.is_automatic(message, rest), folded);
                self.conversation.add(message.text.len());
            }
            _ => {}
        }
    }

    /// The model call that the event reports. One that brought something and no usage is estimated.
    fn bill(&mut self, event: &Event, prices: &Prices) -> Option<Bill> {
        let streamed = self.streamed_usage.take_if(|_| event.body.ends_request());
        let (kind, usage, size) = match &event.body {
            Body::UsageChunk(usage) => {
                self.streamed_usage = Some(*usage);
                return None;
            }
            Body::Reply(reply) => {
                if !reply.route.model.is_empty() {
                    self.take_route(&reply.route);
                }
                let is_step = reply.usage.is_some() || !(reply.interrupted || streamed.is_some());
                (if is_step { Billed::Step } else { Billed::Attempt }, reply.usage.or(streamed), reply.size)
            }
            // A request that failed or was cancelled before its first byte is seldom billed, and nothing tells when.
            Body::Attempt { usage: None, streamed: 0 } => return None,
            Body::Attempt { usage, streamed } => (Billed::Attempt, *usage, *streamed),
            Body::Compaction(compaction) => (Billed::Compaction, compaction.usage, compaction.summary.len()),
            _ => (Billed::Attempt, Some(streamed?), 0),
        };
        let route = if let Body::Compaction(compaction) = &event.body { &compaction.route } else { &self.route };
        let bill = match usage {
            Some(usage) => Bill::reported(kind, route, usage, event.time, prices),
            None => Bill::estimated(kind, route, self.conversation.estimate(size, self.window), event.time, prices),
        };
        if kind == Billed::Step {
            self.last_step = Some(bill.cost.total());
        }
        match (&event.body, usage) {
            (Body::Reply(_), Some(usage)) => self.conversation.reported(usage),
            (Body::Reply(_), None) => self.conversation.add(size),
            (Body::Compaction(_), _) => {
                self.conversation = Conversation::default();
                self.conversation.add(size);
            }
            _ => {}
        }
        Some(bill)
    }
}
