//! Folds a run's events into what is open now and what it has cost.

pub mod agent;
pub mod answered;
pub mod answers;
mod authors;
mod call_text;
pub mod caveats;
pub mod checking;
mod checks;
mod consent;
pub mod estimate;
pub mod inbox;
pub mod meter;
pub mod order;
mod result;
mod shell;
pub mod task;
pub mod tasks;
pub mod work;
pub mod workflows;
pub mod writing;

use std::collections::BTreeMap;

use self::agent::{Agent, OpenCall};
use self::answered::Answered;
use self::meter::{Bill, Meter};
use self::order::Order;
use self::tasks::Tasks;
use self::work::{Job, Work};
use self::workflows::Workflows;
use crate::domain::command::Address;
use crate::domain::event::{Body, Event, Goal};
use crate::domain::message::Message;
use crate::domain::money::Money;
use crate::domain::prices::Prices;
use crate::domain::text::one_line;
use crate::domain::{Millis, SessionId};
use crate::words::tr;

/// A root session with all its sub-agents.
#[derive(Clone, Debug)]
pub struct Session {
    pub id: SessionId,
    pub root: Agent,
    pub children: BTreeMap<SessionId, Agent>,
    pub title: String,
    pub goal: Option<Goal>,
    /// The mode of the root's sandbox, where its log has named one.
    pub sandbox: Option<String>,
    /// How many slash commands have ended, and what the last one said.
    pub last_command: (u32, String),
    pub tasks: Tasks,
    pub work: Work,
    pub workflows: Workflows,
    pub meter: Meter,
    pub order: Order,
    /// When the newest event happened, by the clock as it stands now.
    pub heard_at: Millis,
    ended_at: Millis,
    /// That ending is from before the root's newest turn.
    is_ending_old: bool,
}

/// What one event means for the gates, beyond what its body says.
#[derive(Debug, Default)]
pub struct Folded {
    /// Where the event stands in the run's [order](Order).
    pub place: Millis,
    /// Messages that the run sees for the first time: a message dates from when it entered the inbox.
    pub arrived: Vec<Message>,
    /// Messages that the coming step takes to the model.
    pub claimed: Vec<Message>,
    pub bill: Option<Bill>,
    pub answered: Option<Answered>,
    /// It starts work that a schedule asked for, or a turn after a rest. Either is waiting, and no hurry.
    pub comes_after_rest: bool,
}

impl Session {
    pub fn new(id: SessionId) -> Self {
        Self {
            root: Agent::new(Address { id: id.clone(), parent: None }),
            id,
            children: BTreeMap::new(),
            title: String::new(),
            goal: None,
            sandbox: None,
            last_command: Default::default(),
            tasks: Tasks::default(),
            work: Work::default(),
            workflows: Workflows::default(),
            meter: Meter::default(),
            order: Order::default(),
            heard_at: 0,
            ended_at: 0,
            is_ending_old: false,
        }
    }

    /// Children first, the order in which a stop takes them.
    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.children.values().chain([&self.root])
    }

    pub fn agent(&self, id: &SessionId) -> Option<&Agent> {
        if *id == self.id { Some(&self.root) } else { self.children.get(id) }
    }

    /// The open call with this id, of whichever agent.
    pub fn open_call(&self, id: &str) -> Option<&OpenCall> {
        self.agents().find_map(|agent| agent.open_call(id))
    }

    /// An agent that nobody introduced is taken for the root's child.
    pub fn agent_mut(&mut self, id: &SessionId) -> &mut Agent {
        if *id == self.id {
            return &mut self.root;
        }
        let address = || Address { id: id.clone(), parent: Some(self.id.clone()) };
        self.children.entry(id.clone()).or_insert_with(|| Agent::new(address()))
    }

    /// What the operator knows it by.
    pub fn name(&self) -> String {
        self.topic().map_or_else(|| self.id.short(), String::from)
    }

    /// A run that was begun by setting a goal gets no title from the harness.
    pub fn topic(&self) -> Option<&str> {
        [&self.title]
            .into_iter()
            .chain(self.goal.as_ref().map(|goal| &goal.objective))
            .find(|text| !text.is_empty())
            .map(|text| &**text)
    }

    pub fn is_running(&self) -> bool {
        self.agents().any(|agent| agent.running)
    }

    /// Compactions that keep failing: how many in a row, and the words for it.
    pub fn compaction_trouble(&self) -> Option<(u32, String)> {
        let at_work = self.agents().filter(|agent| agent.running || agent.is_root());
        let (count, why) = at_work.filter_map(|agent| agent.failed_compactions.as_ref()).max()?;
        let failures = tr!("n-compactions", count);
        Some((*count, tr!("failures-failed-so-context-keeps-growing", failures, why)))
    }

    /// The jobs that outlast the calls which started them, by id.
    pub fn background_jobs(&self) -> impl Iterator<Item = (&String, &Job)> {
        let is_awaited =
            |job: &Job| self.agent(&job.owner).is_some_and(|owner| owner.open_call(&job.call_id).is_some());
        self.work.jobs.iter().filter(move |(_, job)| !is_awaited(job))
    }

    /// A goal that an earlier task left behind doesn't count, though the harness may still call it active.
    pub fn has_active_goal(&self) -> bool {
        let drives_run = self.work.is_goal_armed || self.work.is_goal_owed;
        let is_in_play = drives_run || self.goal_of(&self.tasks.current).is_some();
        is_in_play && self.goal.as_ref().is_some_and(|goal| goal.phase == "active")
    }

    /// When the last of its agents ended a turn.
    pub fn ended_at(&self) -> Millis {
        self.ended_at
    }

    /// The highest place in the run's order. An entry names it to say which events it comes after.
    pub fn latest(&self) -> Millis {
        self.order.latest()
    }

    /// The place that this event would get next.
    pub fn place_of(&self, agent: &SessionId, event: &Event) -> Millis {
        { self.order }.place(event, self.agent(agent).map_or(0, |agent| agent.logged_at))
    }

    /// How far the clock was set back since this agent's last event, as far as its log shows: a negative span.
    pub fn set_back_before(&self, agent: &SessionId, event: &Event) -> Option<Millis> {
        let previous = self.agent(agent)?.logged_at;
        (1..previous).contains(&event.time).then(|| event.time - previous)
    }

    /// Moves each time from which a span is measured along with the clock.
    pub fn follow_clock(&mut self, by: Millis) {
        if by < 0 {
            self.order.set_back();
        }
        let mut times = vec![&mut self.heard_at, &mut self.work.alive_at];
        for agent in self.children.values_mut().chain([&mut self.root]) {
            times.push(&mut agent.logged_at);
            for open in &mut agent.open_calls {
                times.extend([&mut open.since].into_iter().chain(&mut open.approval_since));
            }
        }
        times.into_iter().filter(|time| **time > 0).for_each(|time| *time += by);
    }

    /// Puts all that the run has cost into another currency.
    pub fn convert(&mut self, convert: &dyn Fn(Money) -> Money) {
        self.meter.convert(convert);
        for agent in self.children.values_mut().chain([&mut self.root]) {
            (agent.cost, agent.last_step) = (agent.cost.converted(convert), agent.last_step.map(convert));
        }
    }

    /// Counts a request that no event reports.
    pub fn add_bill(&mut self, id: &SessionId, bill: &Bill) {
        self.meter.add(bill);
        // An agent whose log is not known must not come into being by its bill.
        if self.agent(id).is_some() {
            self.agent_mut(id).cost += bill.cost;
        }
    }

    pub fn fold(&mut self, id: &SessionId, event: &Event, prices: &Prices) -> Folded {
        self.heard_at = self.heard_at.max(event.time);
        let previous = self.agent(id).map_or(0, |agent| agent.logged_at);
        let place = self.order.place(event, previous);
        let is_root = *id == self.id;
        let agent = self.agent_mut(id);
        let (ended_before, folded) = (agent.ended_at, Folded { place, ..agent.fold(event, prices) });
        if agent.ended_at != ended_before {
            // Once the clock is set back, the later of two endings can have the lower time.
            let is_later = std::mem::take(&mut self.is_ending_old) || self.order.is_clock_behind();
            self.ended_at = if is_later { event.time } else { self.ended_at.max(event.time) };
        }
        self.is_ending_old |= is_root && event.body == Body::TurnStart;
        if is_root {
            self.fold_tasks(event, &folded);
        }
        self.tasks.current.fold(event, &folded, is_root);
        match &event.body {
            Body::Title(title) if is_root => self.title.clone_from(title),
            Body::Goal(goal) if is_root => self.goal = goal.as_deref().cloned(),
            Body::Sandbox(mode) if is_root => self.sandbox = Some(mode.clone()),
            Body::CommandDone { text, .. } if is_root => {
                self.last_command = (self.last_command.0 + 1, one_line(text, 400))
            }
            Body::Child { id: child, label } if *child != self.id => {
                let child = self.agent_mut(child);
                child.label.clone_from(label);
                child.address.parent = Some(id.clone());
            }
            Body::Workflow(news) => self.workflows.fold(id, news),
            Body::TurnEnd(ending) if ending.kind == "interrupted" => self.workflows.end_all(),
            Body::Call(call) if !call.nested => self.meter.tool_calls += 1,
            _ => {}
        }
        self.work.fold(id, event, &folded, is_root.then_some(&self.root));
        if let Some(bill) = &folded.bill {
            self.meter.add(bill);
        }
        folded
    }
}
