//! The plugin's connection. It tells each run's past and then its events, and asks before each step and call.

mod auxiliary;
mod checks;
mod requests;
mod verdicts;

pub(super) use self::verdicts::Hooks;
use self::verdicts::standing;
use super::Supervisor;
use super::checkpoints::AskedCall;
use super::harness::{Harness, Link, Plugged};
use super::messages::{ConnectionId, HarnessId, Output};
use super::records::Headless;
use super::runs::Supervised;
use super::wakeups::CHANGES_PATIENCE;
use crate::decode::{self, mend_surrogates};
use crate::domain::command::Command;
use crate::domain::event::{Body, Event};
use crate::domain::link_error::RpcError;
use crate::domain::record::Table;
use crate::domain::text::one_line;
use crate::domain::{Listing, Millis, SECOND, SessionId};
use crate::engine::{Engine, Policies, Position, Resumer};
use crate::follow::ReadRequest;
use crate::follow::run::{Replay, Run};
use crate::guards::entry::Entry;
use crate::protocol::plugin::{Incoming, Outgoing, Verdict};
use crate::protocol::view::Plugin;
use crate::protocol::{Files, Location, PROTOCOL, Reply};

/// Large or frequent, and nothing to a gate: the plugin doesn't send them.
const IGNORED: [&str; 4] =
    ["system/message", "request/header", "session/title-llm-request", "session-log-deepseek/delivery-accepted"];
/// An event reaches the daemon in far less than this, so a greater difference is one between the clocks.
const IN_TRANSIT: Millis = 5 * SECOND;

/// A run whose past the plugin is sending.
#[derive(Debug)]
pub(super) struct Arriving {
    pub harness: HarnessId,
    /// `None` until its journal is read.
    replay: Option<Replay>,
    /// What the plugin has said of it meanwhile.
    lines: Vec<String>,
}

impl Arriving {
    pub fn add_entry(&mut self, entry: Entry) {
        self.replay.iter_mut().for_each(|replay| replay.entry(entry.clone()));
    }
}

impl Supervisor {
    pub(super) fn on_plugin_opened(
        &mut self,
        connection: ConnectionId,
        protocol: u32,
        (pid, started): (u32, Millis),
        location: Option<Location>,
        files: Files,
    ) {
        if protocol != PROTOCOL {
            let reason = format!(
                "the plugin speaks protocol {protocol} and its daemon {PROTOCOL}. Run `dsh-watch plugin install`"
            );
            return self.output(Output::ToPlugin(connection, Outgoing::Incompatible { reason }));
        }
        // In an upgrade, the new copy of the plugin can connect before the old one's end is noticed.
        let is_same_process = |harness: &&Harness| harness.plugged.as_ref().is_some_and(|plugged| plugged.pid == pid);
        let earlier = self.harnesses.values().filter(is_same_process).filter_map(Harness::connection);
        Vec::from_iter(earlier).into_iter().for_each(|earlier| self.on_plugin_closed(earlier));
        let known = match &location {
            Some(location) => self.harness_at(&location.address),
            None => self.harnesses.values().filter(is_same_process).find(|harness| harness.is_headless()),
        };
        let id = known.map(|harness| harness.id).unwrap_or_else(|| self.add_harness(location.clone(), files.clone()));
        self.harnesses.get(&id).and_then(Harness::connection).into_iter().for_each(|it| self.on_plugin_closed(it));
        location.into_iter().for_each(|location| self.set_location(id, location));
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        harness.plugged = Some(Plugged { connection: Some(connection), pid, started, ended_at: 0, said_bye: false });
        (harness.plugin, harness.files, harness.version) = (Plugin::Connected, files, None);
        // The plugin of a harness that has restarted is here before the link, whose time to connect begins only now.
        if let Link::Down { failing_since, has_successor, .. } = &mut harness.link {
            (*failing_since, *has_successor) = (self.now + harness.ahead, false);
        }
        if std::mem::replace(&mut harness.home, harness.files.home_id()) != harness.home {
            self.scan_home(id);
        }
        self.output(Output::Probe(id, false));
        self.apply_settings();
        self.succeed_lost_harnesses(id, started);
        self.update_discovery();
        self.tell_plugin(id, Outgoing::Hello { version: env!("CARGO_PKG_VERSION"), ignores: &IGNORED });
    }

    /// Whether the harness has died, or the plugin is being removed or replaced, shows only over the wire.
    pub(super) fn on_plugin_closed(&mut self, connection: ConnectionId) {
        let Some(harness) = self.harnesses.values_mut().find(|harness| harness.connection() == Some(connection)) else {
            return;
        };
        harness.plugged.iter_mut().for_each(|plugged| (plugged.connection, plugged.ended_at) = (None, self.now));
        harness.plugin = Plugin::Unreached { since: self.now + harness.ahead };
        let (id, is_headless) = (harness.id, harness.is_headless());
        self.note_last_sight(id);
        let hooked = self.runs_of(id).filter(|(_, supervised)| supervised.hooks.is_some());
        let hooked = Vec::from_iter(hooked.map(|(root, _)| root.clone()));
        self.arriving.retain(|_, arriving| arriving.harness != id);
        for root in hooked.iter().filter(|_| !is_headless) {
            // A summary shows a finished run as well, and spares reading it again.
            match self.summary(&self.harnesses[&id], root).is_some() && !self.is_wanted_by_client(root) {
                true => self.forget_run(root),
                false => self.follow_over_wire(root, id),
            }
        }
        let injections = self.pending.iter().flat_map(|pending| &pending.commands);
        let injections = injections.filter(|it| matches!(it, Command::Inject { to, .. } if hooked.contains(to)));
        for command in Vec::from_iter(injections.cloned()) {
            let Command::Inject { to, .. } = command.clone() else { continue };
            self.on_executed(&to, command, Err(RpcError::PluginChanged));
        }
        self.output(Output::Probe(id, true));
        self.sweep_at = self.now;
        self.outdate_all_views();
    }

    pub(super) fn on_plugin_line(&mut self, connection: ConnectionId, line: &str) {
        if let Some(harness) = self.harnesses.values().find(|harness| harness.connection() == Some(connection)) {
            self.on_line(harness.id, line);
        }
    }

    fn on_line(&mut self, id: HarnessId, line: &str) {
        let mended = mend_surrogates(line);
        let message: Option<Incoming> = decode::parsed("a line of the plugin", serde_json::from_str(&mended));
        let message = message.filter(|message| !self.pass_line_to_drill(id, message, line));
        let Some((message, harness)) = message.zip(self.harnesses.get_mut(&id)) else { return };
        // All records of a run share the listing's copy of its id.
        let root = harness.sessions.get(&message.root).map_or(&message.root, |listing| &listing.id);
        let root = self.arriving.get_key_value(root).map_or(root, |(known, _)| known).clone();
        match message.kind {
            "ping" => return self.tell_plugin(id, Outgoing::Pong),
            "bye" => return harness.plugged.iter_mut().for_each(|plugged| plugged.said_bye = true),
            "hooks" => {
                let hooked = self.runs.values_mut().filter(|it| it.harness == id && it.hooks.is_some());
                hooked.for_each(|supervised| supervised.run.engine.set_lacking(&message.lacks));
                harness.hooks_lacking = message.lacks;
                return self.outdate_all_views();
            }
            "version" => {
                harness.version = Some(one_line(&message.text, 40));
                return self.outdate_all_views();
            }
            "injected" => return self.on_injected(&message),
            "past" | "ready" => self.begin_arrival(id, &root),
            _ => {}
        }
        match self.arriving.get_mut(&root).map(|arriving| (&mut arriving.replay, &mut arriving.lines)) {
            Some((None, lines)) => lines.push(line.into()),
            Some((Some(replay), _)) if message.kind == "past" => {
                message.parent.iter().for_each(|parent| replay.engine().introduce(&message.agent, parent));
                message.decoded_event().iter().for_each(|event| replay.event(&message.agent, event));
            }
            Some(_) if message.kind == "ready" => self.on_past_told(id, &root, &message),
            Some(_) => {}
            None if self.runs.get(&root).is_none_or(|it| it.harness != id || it.hooks.is_none()) => {}
            None if message.kind == "forget" => self.forget_run(&root),
            None => self.on_live_message(id, &root, message),
        }
    }

    fn begin_arrival(&mut self, id: HarnessId, root: &SessionId) {
        if self.arriving.contains_key(root) {
            return;
        }
        self.arriving.insert(root.clone(), Arriving { harness: id, replay: None, lines: Vec::new() });
        match self.runs.get(root) {
            Some(supervised) if supervised.has_journal => {
                self.on_journal_of_arriving(root, supervised.run.entries.clone())
            }
            Some(_) => {}
            None => self.output(Output::ReadJournal(root.clone())),
        }
    }

    pub(super) fn on_journal_of_arriving(&mut self, root: &SessionId, entries: Vec<Entry>) {
        let Some(id) = self.arriving.get(root).filter(|it| it.replay.is_none()).map(|it| it.harness) else { return };
        let Some(harness) = self.harnesses.get(&id) else { return };
        let folder = harness.sessions.get(root).map_or("", |listing| &listing.cwd);
        let run = Run::new(root.clone(), Policies::new(&self.rules_for(harness, Some(root)), folder), false);
        let Some(arriving) = self.arriving.get_mut(root) else { return };
        arriving.replay = Some(Replay::new(run, entries));
        std::mem::take(&mut arriving.lines).iter().for_each(|line| self.on_line(id, line));
    }

    /// From now on the plugin tells the run's events, in place of the wire.
    fn on_past_told(&mut self, id: HarnessId, root: &SessionId, ready: &Incoming) {
        let Some(mut run) = self.arriving.remove(root).and_then(|arriving| arriving.replay).map(Replay::finish) else {
            return;
        };
        self.request_read(root, ReadRequest::Stop);
        self.close_requests_left_behind(root, id);
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        let now = self.now + harness.ahead;
        let listing = harness.sessions.get(root).cloned().unwrap_or_else(|| {
            let (cwd, prompted_at) = (ready.cwd.clone(), run.engine.session().work.first_began.unwrap_or(now));
            Listing { id: root.clone(), cwd, prompted_at, ..Listing::default() }
        });
        harness.sessions.insert(Listing { loaded: true, ..listing });
        // A headless harness has nobody who could release a pause, and it ends with its turn.
        let is_headless = harness.is_headless();
        run.engine.set_enforcing(true);
        run.engine.set_position(Position::Pipeline { can_pause: !is_headless });
        run.engine.set_resumer(if is_headless { Resumer::None } else { Resumer::Enforcer { stagger_pct: 0 } });
        run.engine.set_lacking(&harness.hooks_lacking);
        if is_headless && let Some(home) = harness.home {
            let headless = Headless { home, began: self.now };
            self.records.save(Table::Headless, root, &headless);
            self.records.headless.insert(root.clone(), headless);
        }
        let (earlier, entries) = (self.runs.remove(root), run.entries.clone());
        let had_journal = earlier.as_ref().is_some_and(|earlier| earlier.has_journal);
        let supervised = match earlier {
            Some(mut earlier) => {
                run.engine.inherit(&mut earlier.run.engine);
                Supervised { run, harness: id, ..*earlier }
            }
            None => Supervised::new(run, id, Default::default(), self.now),
        };
        let was_guarded = !ready.unguarded || self.records.watched.contains_key(root);
        let hooks = Some(Hooks::default());
        self.runs
            .insert(root.clone(), Box::new(Supervised { hooks, has_journal: true, owes_look: false, ..supervised }));
        if !had_journal {
            self.send_to_followers(root, || Reply::Entries(root.clone(), entries.clone()));
        }
        self.forget_summary(root);
        self.apply_rules(root);
        self.restore_present(root);
        if !was_guarded && let Some(Supervised { run, .. }) = self.runs.get_mut(root).map(Box::as_mut) {
            let effects = run.engine.look(now);
            run.absorb(effects);
        }
        self.note_urgent_news(root);
        self.settle(root);
    }

    fn on_live_message(&mut self, id: HarnessId, root: &SessionId, message: Incoming) {
        let event = message.decoded_event();
        event.iter().for_each(|event| self.follow_clock_of_event(id, event));
        self.count_run(root);
        self.forget_summary(root);
        let (now, mut answers) = (self.now + self.harnesses.get(&id).map_or(0, |harness| harness.ahead), Vec::new());
        let call = AskedCall::of(&message);
        if (message.kind, message.hook) == ("ask", "check") {
            answers = self.on_check_ask(root, message);
        } else if let Some(Supervised { run, hooks: Some(hooks), .. }) = self.runs.get_mut(root).map(Box::as_mut) {
            hooks.handle(run, message, event, now, &mut answers);
        }
        if let (Some(call), [Outgoing::Verdict { verdict: Verdict { kind: "go", .. }, .. }]) = (call, &answers[..])
            && self.waits_for_checkpoint(root, &call)
        {
            answers = vec![Outgoing::Paused { id: call.ask, queued: true }];
        }
        self.settle_hooked(root, answers);
        self.touched.insert(root.clone());
    }

    /// Answers what can be answered now. The run's new entries go out before the `answers`.
    pub(super) fn settle_hooked(&mut self, root: &SessionId, mut answers: Vec<Outgoing>) {
        self.count_run(root);
        let mut notices = self.owed_notices(root);
        let owes_notices = !notices.is_empty();
        let Some(Supervised { run, hooks: Some(hooks), harness, due, .. }) = self.runs.get_mut(root).map(Box::as_mut)
        else {
            return;
        };
        let Some(harness) = self.harnesses.get(harness).filter(|harness| harness.connection().is_some()) else {
            return;
        };
        let now = self.now + harness.ahead;
        hooks.time_requests(&mut run.engine, harness, now);
        *due = hooks.settle(run, now, &mut notices, &mut answers).map(|due| due - harness.ahead);
        self.pass_on_effects(root, answers);
        if owes_notices && notices.is_empty() {
            self.on_notices_told(root);
        }
        self.mind_checkpoints(root);
    }

    /// Keeps the harness on the clock that dates its events, whichever way that is set.
    fn follow_clock_of_event(&mut self, id: HarnessId, event: &Event) {
        // What closes a turn after a crash is dated by the last event before it.
        let may_be_backdated = match &event.body {
            Body::Outcome(outcome) => outcome.was_aborted(),
            body => matches!(body, Body::StepEnd | Body::TurnEnd(_)),
        };
        let by = event.time - self.now - self.harnesses.get(&id).map_or(0, |harness| harness.ahead);
        if by >= IN_TRANSIT || (by <= -IN_TRANSIT && event.time > 0 && !may_be_backdated) {
            self.on_harness_clock_set(id, by);
        }
    }

    /// A headless harness's runs end with it. One that is still in its turn may only be between two copies of the plugin.
    pub(super) fn end_headless_runs(&mut self, id: HarnessId) {
        let Some(harness) = self.harnesses.get(&id).filter(|it| it.is_headless() && it.connection().is_none()) else {
            return;
        };
        let may_return = harness.plugged.as_ref().is_some_and(|it| it.said_bye) && !harness.is_plugin_gone(self.now);
        let ended = self.runs_of(id).filter(|(_, it)| !may_return || !it.run.engine.session().is_running());
        for root in Vec::from_iter(ended.map(|(root, _)| root.clone())) {
            self.end_stretch(&root);
            if self.awaits_changes(&root, CHANGES_PATIENCE) {
                continue;
            }
            self.wake_for_headless_end(&root);
            if let Some((supervised, harness, _)) = self.run_in_memory(&root) {
                let listing = harness.sessions.get(&root).cloned().unwrap_or_default();
                let summary = self.summed_up(id, &supervised.run, listing, self.now);
                self.keep_summary(&root, summary);
            }
            self.records.unwatch(&root);
            self.forget_run(&root);
        }
    }

    /// What the plugin does for a run that it has not told of, while the daemon can't be asked.
    pub(super) fn send_standing_orders(&mut self, id: HarnessId) {
        if let Some(harness) = self.harnesses.get(&id).filter(|harness| harness.connection().is_some()) {
            let engine = Engine::new(SessionId::default(), Policies::new(&self.rules_for(harness, None), ""));
            let problem = self.setup(harness).problem.as_ref().map(ToString::to_string);
            self.tell_plugin(id, Outgoing::Standing { root: None, standing: standing(&engine) });
            problem.into_iter().for_each(|text| self.tell_plugin(id, Outgoing::Warn { text }));
        }
    }

    /// The plugin's ping waits behind a past that it is sending, so it is told unasked that the daemon lives.
    pub(super) fn reassure_plugins(&mut self) {
        let sending = std::collections::BTreeSet::from_iter(self.arriving.values().map(|arriving| arriving.harness));
        sending.into_iter().for_each(|id| self.tell_plugin(id, Outgoing::Pong));
    }

    pub(super) fn inject(&mut self, id: HarnessId, agent: SessionId, request_id: String, text: String) {
        self.tell_plugin(id, Outgoing::Inject { agent, id: request_id, text });
    }

    fn on_injected(&mut self, message: &Incoming) {
        let is_meant = |it: &&Command| matches!(it, Command::Inject { request_id, .. } if message.id == **request_id);
        if let Some(command) = self.pending.iter().flat_map(|pending| &pending.commands).find(is_meant).cloned() {
            let outcome = if message.allowed { Ok(()) } else { Err(RpcError::NotLoaded) };
            self.on_executed(&message.agent, command, outcome);
        }
    }

    pub(super) fn tell_plugin(&mut self, id: HarnessId, message: Outgoing) {
        if let Some(connection) = self.harnesses.get(&id).and_then(Harness::connection) {
            self.output(Output::ToPlugin(connection, message));
        }
    }
}
