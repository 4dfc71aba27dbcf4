//! A run in the daemon's memory: whether it is guarded, and acting on what its engine knows.

use std::sync::Arc;

use super::Supervisor;
use super::day::Counted;
use super::harness::Harness;
use super::hooks::Hooks;
use super::messages::{HarnessId, Output};
use super::records::Watched;
use super::wakeups::Told;
use crate::domain::command::Command;
use crate::domain::link::FeedEvent;
use crate::domain::result::ResultKind;
use crate::domain::{Millis, SessionId};
use crate::engine::{Engine, Policies, Resumer};
use crate::follow::Read;
use crate::follow::run::{History, Run};
use crate::guards::GateId;
use crate::guards::entry::{Action, Entry, Lift, Settled};
use crate::guards::rules::Rules;
use crate::protocol::Reply;
use crate::protocol::plugin::Outgoing;
use crate::protocol::view::{Deferred, Plugin};

/// Each rebuild holds a page of its log in memory. A run that a client has asked for doesn't wait for its turn.
const REBUILDS_AT_ONCE: usize = 3;

#[derive(Debug)]
pub(super) struct Supervised {
    pub run: Run,
    pub harness: HarnessId,
    /// Set while the plugin tells the run's events and asks before its steps. Otherwise it is followed over the wire.
    pub hooks: Option<Hooks>,
    pub has_journal: bool,
    pub rules: Arc<Rules>,
    /// What happened from this time on is news. It is `None` while nobody is woken for the run.
    pub news_since: Option<Millis>,
    /// It may have passed budgets while nothing guarded it. Those count again from the gates' first look.
    pub owes_look: bool,
    pub told: Told,
    pub counted: Counted,
    /// In the order in which they were written.
    pub deferred: Vec<Deferred>,
    /// On this machine's clock: when its engine has something to do, when its reading began, and since when it has
    /// been read and at rest.
    pub due: Option<Millis>,
    pub read_from: Millis,
    pub rests_since: Option<Millis>,
    /// Its summary, if it has one, was made from this engine and not from an earlier reading.
    pub is_summed_up: bool,
}

impl Supervised {
    pub fn new(run: Run, harness: HarnessId, rules: Arc<Rules>, now: Millis) -> Self {
        Self {
            run,
            harness,
            hooks: None,
            has_journal: false,
            rules,
            news_since: None,
            owes_look: false,
            told: Told::default(),
            counted: Counted::default(),
            deferred: Vec::new(),
            due: None,
            read_from: now,
            rests_since: None,
            is_summed_up: false,
        }
    }

    /// Whether its journal and its logs are known, as far as they can be read.
    pub fn is_read(&self) -> bool {
        let is_whole = self.run.history == History::Whole && self.run.is_settled();
        self.has_journal && (is_whole || self.run.history == History::Incomplete)
    }

    /// Only the history tells whether the last hold in the journal still stands.
    pub fn may_have_unseen_hold(&self) -> bool {
        let last =
            self.run.entries.iter().rfind(|entry| matches!(entry.action, Action::Held { .. } | Action::Lifted { .. }));
        let was_held = last.is_some_and(|entry| matches!(entry.action, Action::Held { .. }));
        let is_loading = matches!(self.run.history, History::Loading { .. });
        !self.has_journal || (was_held && is_loading && self.run.engine.hold().is_none())
    }

    /// Whether a message or a wake-up of it is still to be sent.
    pub fn has_errands(&self) -> bool {
        !self.deferred.is_empty() || self.told.has_waiting()
    }
}

/// Whether the run works, or waits for a person or for its resume.
pub(super) fn is_open(engine: &Engine, now: Millis) -> bool {
    let waits = |hold| engine.still_waits(hold) || !hold.paused;
    engine.session().is_running()
        || !engine.waiting().is_empty()
        || engine.planned_resume(now).is_some()
        || engine.hold().is_some_and(|hold| hold.finding.gate() != GateId::Operator && waits(hold))
}

impl Supervisor {
    pub(super) fn runs_of(&self, harness: HarnessId) -> impl Iterator<Item = (&SessionId, &Supervised)> {
        self.runs.iter().map(|(root, boxed)| (root, &**boxed)).filter(move |(_, it)| it.harness == harness)
    }

    /// The run with its harness, and the time on that harness's clock.
    pub(super) fn run_in_memory(&self, root: &SessionId) -> Option<(&Supervised, &Harness, Millis)> {
        let supervised = self.runs.get(root)?;
        let harness = self.harnesses.get(&supervised.harness)?;
        Some((supervised, harness, self.now + harness.ahead))
    }

    /// Whether a run of the harness works or waits, as far as was last seen.
    pub(super) fn is_busy(&self, id: HarnessId) -> bool {
        let now = self.now + self.harnesses.get(&id).map_or(0, |harness| harness.ahead);
        self.runs_of(id).any(|(root, it)| is_open(&it.run.engine, now) && !self.was_ended_by_hold(root, &it.run.engine))
    }

    /// The hold of a headless run was its end, also where a web harness lists that run.
    pub(super) fn was_ended_by_hold(&self, root: &SessionId, engine: &Engine) -> bool {
        self.records.headless.contains_key(root) && engine.hold().is_some_and(|hold| !engine.still_waits(hold))
    }

    pub(super) fn apply_rules(&mut self, root: &SessionId) {
        let Some((_, harness, _)) = self.run_in_memory(root) else { return };
        let rules = self.rules_for(harness, Some(root));
        let mut policies = Policies::new(&rules, harness.sessions.get(root).map_or("", |listing| &listing.cwd));
        if let Some((_, other)) = self.runs.iter().find(|(other, _)| *other != root) {
            policies.share_if_equal(other.run.engine.policies());
        }
        let Some(supervised) = self.runs.get_mut(root) else { return };
        if rules.prices != supervised.rules.prices && supervised.hooks.is_none() {
            supervised.run.want_rebuild();
        }
        supervised.run.engine.set_policy(policies);
        supervised.rules = rules;
        self.touched.insert(root.clone());
    }

    pub(super) fn on_read(&mut self, root: &SessionId, read: Read) {
        let Some((supervised, _, now)) = self.run_in_memory(root).filter(|(run, ..)| run.hooks.is_none()) else {
            return;
        };
        let (id, is_guarded) = (supervised.harness, self.wire_guard(root).is_some());
        if let (Read::Feed { event: FeedEvent::NewerFormat, .. }, Some(harness)) = (&read, self.harnesses.get_mut(&id))
        {
            harness.peer.is_unknown = true;
        }
        self.count_run(root);
        if let Some(Supervised { run, .. }) = self.runs.get_mut(root).map(Box::as_mut) {
            run.engine.set_enforcing(is_guarded);
            run.on_read(read, now);
        }
        self.pass_on_effects(root, Vec::new());
        self.touched.insert(root.clone());
    }

    /// Lets the run's engine act on what it knows now.
    pub(super) fn settle(&mut self, root: &SessionId) {
        let Some((supervised, ..)) = self.run_in_memory(root).filter(|(run, ..)| run.has_journal) else { return };
        if supervised.hooks.is_some() {
            self.settle_hooked(root, Vec::new());
        } else {
            self.settle_over_wire(root);
            self.mind_checkpoints(root);
        }
        self.send_deferred(root);
        self.note_work(root);
    }

    fn settle_over_wire(&mut self, root: &SessionId) {
        self.rebuild_if_due(root);
        self.count_run(root);
        let Some((supervised, harness, now)) = self.run_in_memory(root) else { return };
        let (run, is_guarded) = (&supervised.run, self.wire_guard(root).is_some());
        // The plugin tells a run only once it moves. Until then, resuming it and ending a lapsed hold take the wire.
        let rests_under_plugin = harness.plugin == Plugin::Connected
            && !run.engine.session().is_running()
            && !self.arriving.contains_key(root)
            && harness.sessions.get(root).is_some_and(|listing| !listing.running);
        let must_wait = run.engine.hold().is_some_and(|hold| {
            // A cancel would end a turn that the plugin's next copy is about to take over, and keep paused.
            let agent = run.engine.session().agent(&hold.agent);
            let has_gone_on = agent.is_some_and(|agent| agent.logged_at > hold.since && agent.is_requesting());
            let may_stay_paused = run.engine.is_paused() && !has_gone_on && harness.may_be_in_upgrade(self.now);
            // Until its home is scanned and its history read, the day may lack what holds the run, which would lapse.
            let lacks_day = harness.stored.is_none() || (!supervised.is_read() && !run.engine.session().is_running());
            may_stay_paused || (hold.finding.gate().covers_all_runs() && lacks_day)
        });
        let is_enforcing = (is_guarded || rests_under_plugin) && !must_wait && harness.knows_ending_of(root);
        // Only the whole history tells whether a budget is spent.
        let is_whole = run.history == History::Whole && run.is_settled();
        let resumer = match is_enforcing && is_whole && self.now >= self.drowsy_until {
            true => Resumer::Enforcer { stagger_pct: if is_guarded { self.machine.stagger_pct } else { 0 } },
            false => Resumer::None,
        };
        let is_unattended = !is_guarded && !harness.plugin.guards() && harness.plugin != Plugin::Unknown;
        let void_hold = is_unattended.then(|| hold_passed_unguarded(&run.engine, harness, now)).flatten();
        let (abilities, ahead, keeps_stopping) = (harness.peer.can, harness.ahead, self.is_being_stopped(root));

        let Some(supervised) = self.runs.get_mut(root) else { return };
        let run = &mut supervised.run;
        supervised.owes_look |= is_unattended && run.engine.session().is_running();
        run.engine.set_enforcing(is_enforcing);
        run.engine.set_abilities(abilities);
        run.engine.set_resumer(resumer);
        supervised.due = None;
        // An engine that is behind could cancel a turn that a person began meanwhile.
        if run.is_current() {
            void_hold.into_iter().for_each(|lifted| run.record(lifted, now));
            if is_guarded && is_whole && std::mem::take(&mut supervised.owes_look) {
                let effects = run.engine.look(now);
                run.absorb(effects);
            }
            let is_stopping = keeps_stopping && run.engine.hold().is_some();
            let effects = if is_stopping { run.engine.stop(now) } else { run.engine.poll(now) };
            supervised.due = effects.wake_at.map(|due| due - ahead);
            run.absorb(effects);
        }
        if let Some(gap) = run.close_gap(now).filter(|_| is_guarded) {
            run.record(gap, now);
        }
        self.pass_on_effects(root, Vec::new());
    }

    fn rebuild_if_due(&mut self, root: &SessionId) {
        if !self.run_in_memory(root).is_some_and(|(supervised, _, now)| supervised.run.is_rebuild_due(now)) {
            return;
        }
        let under_way = self.runs.values().filter(|other| other.run.is_rebuilding()).count();
        if (under_way < REBUILDS_AT_ONCE || self.is_wanted_by_client(root))
            && let Some(supervised) = self.runs.get_mut(root)
        {
            let request = supervised.run.begin_rebuild(&mut self.serials);
            self.request_read(root, request);
        }
    }

    /// Writes the run's new entries, tells the clients of them, and then sends its commands and the plugin's `answers`.
    pub(super) fn pass_on_effects(&mut self, root: &SessionId, answers: Vec<Outgoing>) {
        let Some(supervised) = self.runs.get_mut(root) else { return };
        let (entries, commands) =
            (std::mem::take(&mut supervised.run.new_entries), std::mem::take(&mut supervised.run.commands));
        let id = supervised.harness;
        let has_entries = !entries.is_empty();
        let has_hold = entries.iter().any(|entry| matches!(entry.action, Action::Held { .. }));
        entries.into_iter().for_each(|entry| self.on_new_entry(id, root, entry));
        self.count_run(root);
        // No later daemon could tell that a wake-up is owed for a denial, or for a headless run that its verdict has ended.
        let is_last_word = has_hold && self.harnesses.get(&id).is_some_and(Harness::is_headless);
        if is_last_word || (has_entries && self.runs.get(root).is_some_and(|it| it.told.has_waiting())) {
            self.wake_for(root);
            self.save_records();
        }
        self.execute(id, root, commands);
        answers.into_iter().for_each(|answer| self.tell_plugin(id, answer));
    }

    fn on_new_entry(&mut self, id: HarnessId, root: &SessionId, entry: Entry) {
        self.note_entry_for_wakeups(root, &entry);
        // Over the wire the request is gone by now, so nothing would bring the next daemon to announce its time-out.
        if matches!(entry.action, Action::Settled { how: Settled::Expired, .. }) {
            self.wake_for(root);
            self.save_records();
        }
        self.output(Output::Append(root.clone(), entry.clone()));
        self.arriving.get_mut(root).into_iter().for_each(|arriving| arriving.add_entry(entry.clone()));
        self.forget_summary(root);
        match &entry.action {
            // A headless harness itself only says that its turn was aborted.
            Action::Held { .. } if self.harnesses.get(&id).is_some_and(Harness::is_headless) => {
                self.tell_plugin(id, Outgoing::Warn { text: entry.action.to_string() });
            }
            Action::Lifted { gate, .. } if gate.covers_all_runs() => self.sweep_at = self.now,
            _ => {}
        }
        self.tell_clients(
            |supervisor, harness| supervisor.shows(harness, root),
            || Reply::Entry(root.clone(), entry.clone()),
        );
        self.note_urgent_news(root);
    }

    pub(super) fn execute(&mut self, harness: HarnessId, root: &SessionId, commands: Vec<Command>) {
        if !commands.is_empty() {
            self.output(Output::Execute(harness, root.clone(), commands));
        }
    }

    /// Remembers a guarded run that is at work, so that it stays guarded, and its end is news, whoever goes meanwhile.
    fn note_work(&mut self, root: &SessionId) {
        let Some((supervised, harness, now)) = self.run_in_memory(root) else { return };
        let engine = &supervised.run.engine;
        let has_crashed = engine.was_end_watched() && engine.result_kind(now) == Some(ResultKind::Crashed);
        let is_at_work = (is_open(engine, now) && !self.was_ended_by_hold(root, engine))
            || (has_crashed && self.records.watched.contains_key(root));
        let is_over_wire = self.wire_guard(root).is_some();
        if is_at_work && (is_over_wire || harness.plugin == Plugin::Connected) && supervised.run.is_current() {
            let watched = Watched::new(engine.session().root.turn, is_over_wire.then_some(harness), self.now);
            self.records.watch(root, watched);
        }
    }
}

/// Ends a pause that the run has gone past, because the plugin which made it was removed.
fn hold_passed_unguarded(engine: &Engine, harness: &Harness, now: Millis) -> Option<Entry> {
    let hold = engine.hold().filter(|hold| hold.paused)?;
    let unplugged_at = harness.plugged.as_ref().map_or(hold.since, |plugged| plugged.ended_at + harness.ahead);
    let agent = engine.session().agent(&hold.agent)?;
    let has_gone_on = agent.logged_at > unplugged_at && (agent.is_requesting() || !agent.open_calls.is_empty());
    let (root, lifted) = (engine.session().id.clone(), Action::lifted(hold.finding.gate(), Lift::GateOff, None));
    has_gone_on.then(|| Entry::new(now, engine.session().latest(), root, lifted))
}
