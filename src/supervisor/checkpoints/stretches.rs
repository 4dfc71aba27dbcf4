//! When a run's stretch of work begins, needs another checkpoint, and ends.

use serde_json::Value;

use super::Stretch;
use super::queue::Waiter;
use crate::checkpoint::jobs::{Job, Take};
use crate::domain::changes::is_shared;
use crate::domain::event::Call;
use crate::domain::secret::masked;
use crate::domain::text::one_line;
use crate::domain::{Millis, SECOND, SessionId};
use crate::engine::{DueCheck, Engine};
use crate::follow::run::History;
use crate::protocol::Role;
use crate::protocol::plugin::Incoming;
use crate::session::writing::{could_write, looks_destructive};
use crate::supervisor::Supervisor;
use crate::supervisor::harness::UPGRADE_GAP;

/// How often it is stored that a run is still at work. The next daemon knows by that how late it comes.
const SAVE_EVERY: Millis = 2 * SECOND;
const MOST_NEIGHBOURS: usize = 20;
/// Each pause between two looks at a run at work is longer by this much.
const PEEK_PAUSE: Millis = 5 * SECOND;

/// A call that the gates have nothing against.
pub(in crate::supervisor) struct AskedCall {
    pub ask: Value,
    agent: SessionId,
    id: String,
    tool: String,
}

impl AskedCall {
    pub fn of(message: &Incoming) -> Option<Self> {
        let Incoming { kind: "ask", hook: "call" | "approved", id, agent, call_id, tool, .. } = message else {
            return None;
        };
        Some(Self { ask: id.clone(), agent: agent.clone(), id: call_id.clone(), tool: tool.clone() })
    }
}

fn call_name(tool: &str, subject: &str) -> String {
    format!("{} {}", one_line(tool, 40), one_line(&masked(subject), 300))
}

impl Supervisor {
    /// Returns whether the call must wait for a checkpoint. Its verdict then follows when that is done.
    pub(in crate::supervisor) fn waits_for_checkpoint(&mut self, root: &SessionId, asked: &AskedCall) -> bool {
        let Some((supervised, harness, _)) = self.run_in_memory(root) else { return false };
        let (engine, Some(plugin)) = (&supervised.run.engine, harness.connection()) else { return false };
        let logged = engine.session().agent(&asked.agent).and_then(|agent| agent.open_call(&asked.id));
        let unlogged = Call { tool: asked.tool.clone(), ..Call::default() };
        let call = logged.map(|open| &open.call).filter(|call| call.tool == asked.tool).unwrap_or(&unlogged);
        if !engine.policy_of(&asked.agent).settings.checkpoints.enabled || !could_write(call) {
            return false;
        }
        let (is_destructive, name) = (looks_destructive(call), call_name(&call.tool, &call.subject));
        self.cover_call(root, &asked.agent, is_destructive, Take { call: name, ..Take::default() });
        self.wait_for_last_job(root, Waiter::Call(plugin, asked.ask.clone()))
    }

    /// Returns whether the operator's check must wait for a checkpoint, since its writes are the run's too. That
    /// checkpoint also tells whether any file has changed.
    pub(in crate::supervisor) fn check_waits_for_checkpoint(
        &mut self,
        root: &SessionId,
        ask: &Value,
        due: &DueCheck,
    ) -> bool {
        let Some((supervised, harness, _)) = self.run_in_memory(root) else { return false };
        let is_enabled = supervised.run.engine.policy().settings.checkpoints.enabled;
        let Some(plugin) = (if is_enabled { harness.connection() } else { None }) else { return false };
        let take =
            Take { call: call_name("check", &due.command), compares_from: due.if_changed_from, ..Take::default() };
        self.cover_call(root, root, true, take);
        self.wait_for_last_job(root, Waiter::Check(plugin, ask.clone(), due.clone()))
    }

    fn wait_for_last_job(&mut self, root: &SessionId, waiter: Waiter) -> bool {
        let waits = self.queue_of(root).jobs.back_mut().map(|last| last.waiting.push(waiter)).is_some();
        self.work_on_queue(root);
        waits
    }

    /// Has a checkpoint taken if the agent's next call needs one. `about` names that call.
    fn cover_call(&mut self, root: &SessionId, agent: &SessionId, is_destructive: bool, about: Take) {
        let turn = self.runs.get(root).map_or(0, |supervised| supervised.run.engine.session().root.turn);
        let folders = self.folders_of(root, agent);
        let tracked = self.checkpoints.tracked.entry(root.clone()).or_default();
        let continues = tracked.stretch.is_some();
        let stretch = tracked.stretch.get_or_insert_with(|| Stretch { turn, ..Stretch::default() });
        let new_folders = Vec::from_iter(folders.into_iter().filter(|folder| !stretch.folders.contains(folder)));
        // The checkpoint after a destructive call tells what that one did from what follows it.
        let is_covered = std::mem::replace(&mut stretch.is_covered, !is_destructive);
        if !is_covered || is_destructive || !new_folders.is_empty() {
            stretch.folders.extend(new_folders);
            tracked.earlier_brief = tracked.brief.take().or(tracked.earlier_brief.take());
            (tracked.seen_at, tracked.is_summed) = (self.now, false);
            self.queue_of(root).looked_at = self.now;
            let Take { call, compares_from, .. } = about;
            self.enqueue(root, Job::Take(Take { continues, call, compares_from, ..self.take_of(root) }), Vec::new());
            self.save_tracked(root);
            self.save_records();
            self.look_at_disks();
        }
    }

    /// Where the run's files change, and where this agent of it has moved to.
    pub(in crate::supervisor) fn folders_of(&self, root: &SessionId, agent: &SessionId) -> Vec<String> {
        let Some((supervised, harness, _)) = self.run_in_memory(root) else { return Vec::new() };
        let session = supervised.run.engine.session();
        let start = harness.sessions.get(root).map(|listing| &listing.cwd);
        let agent = session.agent(agent).unwrap_or(&session.root);
        let workspace = agent.workspace.as_ref().or(session.root.workspace.as_ref()).or(start);
        let mut folders = Vec::from_iter(
            workspace.into_iter().chain(agent.folder.as_ref().or(session.root.folder.as_ref())).cloned(),
        );
        folders.dedup();
        folders.retain(|folder| !folder.is_empty());
        folders
    }

    /// Ends the run's stretch if that is due, and sees to its jobs.
    pub(in crate::supervisor) fn mind_checkpoints(&mut self, root: &SessionId) {
        let Some(looked_at) = self.checkpoints.queues.get(root).map(|queue| queue.looked_at) else { return };
        let is_harness_dead =
            self.run_in_memory(root).is_some_and(|(_, harness, _)| harness.is_down() && !harness.is_seen());
        match (self.checkpoints.stretch(root), self.seen_engine(root)) {
            (None, _) => {}
            (Some(_), None) if is_harness_dead || self.now - looked_at >= UPGRADE_GAP => self.end_stretch(root),
            // Its plugin may be about to connect to this daemon.
            (Some(_), None) => return self.work_on_queue(root),
            (Some(stretch), Some(engine)) => {
                let (session, is_held) = (engine.session(), engine.hold().is_some());
                let (turn, is_new_hold) = (session.root.turn, is_held && !stretch.has_seen_hold);
                let is_at_boundary = turn != stretch.turn || is_held || !engine.waiting().is_empty();
                if !session.is_running() || (is_at_boundary && !session.is_writing()) {
                    self.end_stretch(root);
                } else {
                    let needs_checkpoint = turn != stretch.turn || is_new_hold;
                    self.continue_stretch(root, turn, is_held, needs_checkpoint);
                }
            }
        }
        for reader in std::mem::take(&mut self.queue_of(root).readers) {
            // Without a stretch it closes one of which no daemon knows, as after the database was lost.
            let take = Take { late_after: self.checkpoints.stretch(root).is_none().then_some(0), ..self.take_of(root) };
            self.enqueue(root, Job::Take(take), vec![Waiter::Reader(reader)]);
        }
        self.work_on_queue(root);
    }

    fn continue_stretch(&mut self, root: &SessionId, turn: u32, is_held: bool, needs_checkpoint: bool) {
        let needs_checkpoint = self.peek_if_due(root) || needs_checkpoint;
        let (now, Some(tracked)) = (self.now, self.checkpoints.tracked.get_mut(root)) else { return };
        tracked.stretch.iter_mut().for_each(|stretch| (stretch.turn, stretch.has_seen_hold) = (turn, is_held));
        tracked.seen_at = now;
        if needs_checkpoint {
            self.enqueue(root, Job::Take(self.take_of(root)), Vec::new());
        }
        let queue = self.queue_of(root);
        queue.looked_at = now;
        if now - queue.saved_at >= SAVE_EVERY {
            queue.saved_at = now;
            self.save_tracked(root);
        }
    }

    /// While a console is open, a run's changes so far are added up now and then. That takes a checkpoint, so the
    /// pauses grow, and a night gets about a hundred.
    fn peek_if_due(&mut self, root: &SessionId) -> bool {
        let Some((supervised, harness, _)) = self.run_in_memory(root) else { return false };
        let is_watched = self.watches_of(harness.id).any(|(_, watch)| watch.role == Role::Console);
        let (now, writes) = (self.now, supervised.run.engine.session().work.writes);
        let Some(stretch) = self.checkpoints.stretch_mut(root) else { return false };
        let (at, writes_then, count) = *stretch.last_peek.get_or_insert((now, 0, 1));
        let is_due =
            is_watched && writes != writes_then && !(0..PEEK_PAUSE * Millis::from(count)).contains(&(now - at));
        if is_due {
            stretch.last_peek = Some((now, writes, count + 1));
            self.queue_of(root).wants_peek = true;
        }
        is_due
    }

    /// The database keeps the stretch until its last checkpoint is taken, so that the next daemon would take that.
    pub(in crate::supervisor) fn end_stretch(&mut self, root: &SessionId) {
        let Some(tracked) = self.checkpoints.tracked.get(root).filter(|it| it.stretch.is_some()) else { return };
        let in_memory = self.run_in_memory(root).map(|(it, harness, _)| (it.run.engine.session(), harness.ahead));
        let heard_at = in_memory.map_or(0, |(session, ahead)| session.work.alive_at.max(session.ended_at()) - ahead);
        let own_until = tracked.seen_at.max(heard_at) + SAVE_EVERY + SECOND;
        let has_jobs = self.seen_engine(root).is_some_and(|engine| engine.session().background_jobs().next().is_some());
        let take = Take {
            is_open: false,
            has_jobs,
            late_after: Some(own_until).filter(|it| *it < self.now),
            ..self.take_of(root)
        };
        self.checkpoints.tracked.get_mut(root).into_iter().for_each(|tracked| tracked.stretch = None);
        self.queue_of(root).looked_at = self.now;
        self.enqueue(root, Job::Take(take), Vec::new());
        self.work_on_queue(root);
    }

    /// A checkpoint within the run's stretch, or without one a checkpoint that closes.
    fn take_of(&self, root: &SessionId) -> Take {
        let stretch = self.checkpoints.stretch(root);
        let Stretch { turn, folders, shared_with, .. } = stretch.cloned().unwrap_or_default();
        Take {
            root: root.clone(),
            turn,
            is_open: stretch.is_some(),
            continues: true,
            folders,
            writes: self.writes_of(root),
            shared_with,
            limits: self.limits_of(root),
            ..Take::default()
        }
    }

    pub(super) fn writes_of(&self, root: &SessionId) -> Option<u64> {
        let run = &self.runs.get(root)?.run;
        (run.history == History::Whole).then_some(run.engine.session().work.writes)
    }

    /// The run's engine, if that knows what the run does now.
    pub(in crate::supervisor) fn seen_engine(&self, root: &SessionId) -> Option<&Engine> {
        let (supervised, harness, _) = self.run_in_memory(root)?;
        let is_seen = match supervised.hooks {
            Some(_) => harness.connection().is_some(),
            None => {
                let is_read = supervised.is_read() && supervised.run.is_current();
                harness.is_linked() && is_read && harness.knows_ending_of(root) && !self.arriving.contains_key(root)
            }
        };
        is_seen.then_some(&supervised.run.engine)
    }

    /// Notes in each of two runs that work in one folder that the other does too.
    pub(super) fn note_neighbours(&mut self, root: &SessionId, real_folders: Vec<String>) {
        let Some(own) = self.checkpoints.stretch(root) else { return };
        let is_near = |folder: &String| real_folders.iter().chain(&own.folders).any(|own| is_shared(own, folder));
        let is_writing_near = |other: &&SessionId| {
            *other != root && self.checkpoints.stretch(other).is_some_and(|it| it.real_folders.iter().any(is_near))
        };
        let neighbours = Vec::from_iter(self.checkpoints.queues.keys().filter(is_writing_near).cloned());
        for other in neighbours {
            self.add_neighbour(root, &other);
            self.add_neighbour(&other, root);
        }
        self.checkpoints.stretch_mut(root).into_iter().for_each(|own| own.real_folders.clone_from(&real_folders));
    }

    /// Notes as neighbours also the runs at work that take no checkpoints, of which it is not known whether they write.
    pub(super) fn note_unchecked_neighbours(&mut self) {
        if self.checkpoints.queues.is_empty() {
            return;
        }
        let takes_checkpoints = |root: &SessionId| {
            let run = self.runs.get(root);
            run.is_some_and(|it| it.hooks.is_some() && it.run.engine.policy().settings.checkpoints.enabled)
        };
        let mut unchecked = self.runs_at_work();
        unchecked.retain(|(other, _)| !takes_checkpoints(other) && !self.arriving.contains_key(other));
        if unchecked.is_empty() {
            return;
        }
        for root in Vec::from_iter(self.checkpoints.queues.keys().cloned()) {
            let folders = self.checkpoints.stretch(&root).map(|it| it.folders.clone()).unwrap_or_default();
            let near =
                unchecked.iter().filter(|(other, its)| *other != root && folders.iter().any(|own| is_shared(own, its)));
            near.for_each(|(other, _)| self.add_neighbour(&root, other));
        }
    }

    fn add_neighbour(&mut self, root: &SessionId, other: &SessionId) {
        if let Some(stretch) = self.checkpoints.stretch_mut(root).filter(|it| it.shared_with.len() < MOST_NEIGHBOURS) {
            stretch.shared_with.insert(other.short());
        }
    }
}
