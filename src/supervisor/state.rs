//! What is shown of a run, worked out from its engine.

use crate::domain::changes::RunFacts;
use crate::domain::result::RunResult;
use crate::domain::text::one_line;
use crate::domain::{Listing, Millis, SessionId};
use crate::engine::Engine;
use crate::follow::run::{History, Run};
use crate::guards::entry::{Action, Settled};
use crate::protocol::view::{Condition, Doing, HoldView, Incident, RunState, SubAgent};
use crate::session::Session;
use crate::session::agent::{Agent, OpenCall};
use crate::words::tr;

/// A list shows a few of a run's sub-agents, and a search goes by the names of this many.
const SUB_AGENTS_NAMED: usize = 50;
const INCIDENTS_KEPT: usize = 100;

/// `is_listed_running`: the harness says that an agent works, which it may do a moment before the log.
pub fn condition_of(engine: &Engine, is_listed_running: bool, now: Millis) -> Condition {
    if engine.hold().is_some() {
        Condition::Held
    } else if !engine.waiting().is_empty() {
        Condition::Waiting
    } else if engine.stalled_for(now).is_some() {
        Condition::Stalled
    } else if is_listed_running || engine.session().is_running() {
        Condition::Running
    } else if engine.planned_resume(now).is_some() {
        Condition::Resuming
    } else {
        engine.result_kind(now).map_or(Condition::Idle, Condition::of_result)
    }
}

pub(super) fn title_of(session: &Session, listing: &Listing) -> String {
    [&session.title, &listing.title]
        .into_iter()
        .find(|title| !title.is_empty())
        .cloned()
        .unwrap_or_else(|| session.name())
}

pub fn state_of(run: &Run, listing: &Listing, now: Millis) -> RunState {
    let (engine, session) = (&run.engine, run.engine.session());
    // The harness closes the open turns of a run that it has not loaded, so one that is open does run.
    let result = engine.result(listing.loaded || session.is_running(), now).filter(|_| !listing.running);
    let reason = match condition_of(engine, listing.running, now) {
        Condition::Held => engine.hold().map(|hold| hold.finding.words()),
        Condition::Waiting => engine.waiting().first().map(|waiting| waiting.subject()),
        Condition::Stalled => engine.stall_words(now),
        Condition::Resuming => engine.planned_resume(now).map(|plan| plan.cause_words().into()),
        Condition::Running => {
            let retry = session.agents().find_map(|agent| Some(agent.retry.as_ref()?.to_string()));
            let check = engine.running_check().map(|command| tr!("check-runs", command = one_line(command, 200)));
            check.or(retry).or_else(|| Some(session.compaction_trouble()?.1))
        }
        _ => result.as_ref().map(RunResult::gist),
    };
    let (meter, resume, todos) = (&session.meter, engine.planned_resume(now), &session.tasks.current.todos);
    let mut state = RunState {
        title: title_of(session, listing),
        is_whole: run.history == History::Whole,
        is_current: run.is_settled() && !matches!(run.history, History::Loading { .. }),
        latest: session.latest(),
        first_began: session.work.first_began,
        alive_at: session.work.alive_at,
        reason: reason.unwrap_or_default(),
        countdown: engine.soonest_deadline(now).or(resume.map(|plan| plan.due)),
        result,
        resume: resume.cloned(),
        stall: engine.stall_words(now),
        is_disarmed: engine.is_disarmed(),
        hold: engine.hold().map(|hold| HoldView { since: hold.since, finding: hold.finding.clone() }),
        waiting: engine.waiting().iter().map(|waiting| (waiting.clone(), engine.deadline(waiting, now))).collect(),
        releasable: engine.releasable(),
        resumable: engine.resumable(now),
        target: engine.target(),
        is_running: session.is_running(),
        has_work: session.is_running() || !engine.jobs_left().is_empty(),
        turn: session.root.turn,
        turns_ended: session.root.turn.saturating_sub(session.root.running.into()),
        total: meter.total,
        steps: meter.steps,
        tool_calls: meter.tool_calls,
        by_route: meter.by_route.iter().map(|(route, spend)| (route.clone(), *spend)).collect(),
        currency: engine.policy().prices.currency,
        burn_rate: engine.burn_rate(now),
        caveats: run.cost_caveats(),
        routes_without_usage: meter.routes_without_usage().cloned().collect(),
        signals: run.signals,
        sub_agents: sub_agents(session),
        sub_agent_count: session.children.len(),
        todos: (todos.iter().filter(|todo| !todo.is_open()).count(), todos.len()),
        doing: doing(session),
        model: one_line(&session.root.route.model, 80),
        sandbox: session.sandbox.clone(),
        facts: session.work.first_began.map(|began| RunFacts {
            root: session.id.clone(),
            folder: session.root.workspace.clone().unwrap_or_else(|| listing.cwd.clone()),
            began,
            may_have_written: session.work.may_have_written,
            writes: session.work.writes,
        }),
        ..RunState::default()
    };
    add_incidents(&mut state, run);
    state
}

impl RunState {
    /// For a run whose harness has died in the middle of its turn.
    pub(super) fn crashed(self) -> Self {
        let result = RunResult::crash();
        let (reason, result) = (result.gist(), Some(result));
        Self {
            reason,
            result,
            is_running: false,
            has_work: false,
            stall: None,
            doing: None,
            burn_rate: Default::default(),
            ..self
        }
    }
}

/// A sub-agent's own call says more than the root's call that waits for it.
fn doing(session: &Session) -> Option<Doing> {
    let working = || session.agents().filter(|agent| agent.running);
    match working().filter_map(|agent| agent.open_calls.back()).max_by_key(|open| open.since) {
        Some(OpenCall { call, since, .. }) => {
            Some(Doing { what: one_line(&call.tool, 40), subject: one_line(&call.subject, 160), since: *since })
        }
        None => working().next().map(|_| Doing {
            what: tr("thinking").into(),
            subject: String::new(),
            since: session.work.alive_at,
        }),
    }
}

fn sub_agents(session: &Session) -> Vec<SubAgent> {
    let children_of = |parent: &SessionId, depth: usize| {
        let of_parent = session.children.values().filter(|child| child.address.parent.as_ref() == Some(parent));
        let mut children: Vec<(&Agent, usize)> = of_parent.map(|child| (child, depth)).collect();
        children.sort_by_key(|(child, _)| (child.running, child.cost.total()));
        children
    };
    let (mut rows, mut stack) = (Vec::new(), children_of(&session.id, 0));
    while rows.len() < SUB_AGENTS_NAMED
        && let Some((child, depth)) = stack.pop()
    {
        let is_last = stack.last().is_none_or(|(_, next)| *next != depth);
        rows.push(SubAgent { name: child.name(), depth, is_last, is_running: child.running, cost: child.cost });
        stack.extend(children_of(&child.address.id, depth + 1));
    }
    rows
}

fn add_incidents(state: &mut RunState, run: &Run) {
    let incident = |action: &Action| match action {
        Action::Denied { .. } => Some(Incident::Denied),
        Action::Settled { how: Settled::Expired, .. } => Some(Incident::TimedOut),
        Action::Resumed { .. } => Some(Incident::Resumed),
        _ => None,
    };
    let mut newest = run.entries.iter().rev().filter_map(|entry| Some((entry.time, incident(&entry.action)?)));
    state.incidents = newest.by_ref().take(INCIDENTS_KEPT).collect();
    state.incidents.reverse();
    state.incidents_lack_until = newest.next().map(|(time, _)| time).or(run.forgotten_until);
    // A hold that still stands is the run's reason.
    let past_stop = run.entries.iter().rfind(|entry| match entry.action {
        Action::Held { .. } => run.engine.hold().is_none(),
        _ => matches!(entry.action, Action::Cut { .. } | Action::Interrupted { .. }),
    });
    state.past_stop = past_stop.map(|entry| (entry.time, entry.action.to_string()));
    let settled = run.entries.iter().rfind(|entry| matches!(entry.action, Action::Settled { .. }));
    state.timed_out = settled.and_then(|entry| match &entry.action {
        Action::Settled { how: Settled::Expired | Settled::TimedOut, ask, subject, .. } => {
            Some((entry.time, *ask, subject.clone()))
        }
        _ => None,
    });
}
