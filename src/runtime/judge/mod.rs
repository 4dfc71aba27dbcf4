//! `dsh-watch judge`: the engine inside the harness's pipeline, asked by the plugin over standard input and output.
//!
//! It has one thread and no runtime, as every call of every agent waits for its answer.

mod consoles;
mod pipe;
mod run;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use self::consoles::Consoles;
use self::pipe::{Incoming, Outgoing};
use self::run::{JudgedRun, standing};
use super::rules;
use crate::app::watched::{Replay, Watched};
use crate::config::{Config, Sources, Watcher};
use crate::decode::{self, Detail, mend_surrogates};
use crate::domain::judge::{Hook, PROTOCOL, Rules};
use crate::domain::{Millis, SessionId};
use crate::engine::Engine;
use crate::store::discovery;
use crate::store::journal::Journal;

const TICK: Duration = Duration::from_millis(500);
/// Large or frequent, and nothing to a gate: the plugin doesn't send them.
const IGNORED: [&str; 6] = [
    "system/message",
    "request/header",
    "job/registered",
    "job/settled",
    "session/title-llm-request",
    "session-log-deepseek/delivery-accepted",
];

struct Judge {
    state_dir: PathBuf,
    dsh_home: Option<PathBuf>,
    config: Config,
    settings_problem: Option<String>,
    journal_problem: Option<String>,
    lacks: Vec<Hook>,
    /// Runs whose past is still arriving, with their journals.
    loading: HashMap<SessionId, (Replay, Journal)>,
    runs: HashMap<SessionId, JudgedRun>,
    consoles: Consoles,
    out: Vec<Outgoing>,
}

/// Returns when the plugin closes the pipe.
pub fn run(sources: Sources, state_dir: PathBuf) -> io::Result<()> {
    let mut watcher = Watcher::new(sources.clone());
    // A bad file must not leave the harness unguarded: the defaults stand in, and consoles are told.
    let (config, settings_problem) =
        sources.load().map_or_else(|error| (Config::default(), Some(error.summary())), |config| (config, None));
    settings_problem.iter().for_each(|problem| warn(&format!("{problem} (the default settings are in force)")));
    let (loading, runs, consoles, out) = Default::default();
    let mut judge = Judge {
        state_dir,
        dsh_home: sources.dsh_home,
        config,
        settings_problem,
        journal_problem: None,
        lacks: Vec::new(),
        loading,
        runs,
        consoles,
        out,
    };

    // Past the buffer of `Stdin`, whose content `poll` can't see.
    let mut input = BufReader::with_capacity(64 * 1024, File::from(io::stdin().as_fd().try_clone_to_owned()?));
    let (mut line, mut last_tick) = (String::new(), Instant::now());
    let patience = Timespec::try_from(TICK).unwrap_or_default();
    loop {
        if !input.buffer().is_empty()
            || poll(&mut [PollFd::new(input.get_ref(), PollFlags::IN)], Some(&patience)).unwrap_or(0) > 0
        {
            line.clear();
            if input.read_line(&mut line)? == 0 {
                return Ok(());
            }
            if let Ok(message) = serde_json::from_str(&mend_surrogates(&line)) {
                judge.handle(message);
            }
        }
        if last_tick.elapsed() >= TICK {
            last_tick = Instant::now();
            judge.tick(&mut watcher);
        }
        for message in judge.out.drain(..) {
            io::stdout().write_all(format!("{}\n", serde_json::to_string(&message)?).as_bytes())?;
        }
    }
}

fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

/// It shows in the harness's output.
fn warn(text: &str) {
    let _ = writeln!(io::stderr(), "dsh-watch: {text}");
}

impl Judge {
    fn handle(&mut self, message: Incoming) {
        match message.kind {
            "hello" => self.greet(message.protocol),
            "ping" => self.out.push(Outgoing::Pong),
            "hooks" => {
                self.runs.values_mut().for_each(|run| run.watched.engine.set_lacking(&message.lacks));
                self.lacks = message.lacks;
            }
            "past" => self.recall(&message),
            "ready" => self.begin(&message.root, message.unguarded),
            "console" => self.on_console(message.id.as_u64().unwrap_or(0), message.message),
            "console-closed" => self.on_console_closed(message.id.as_u64().unwrap_or(0)),
            _ => {
                let root = message.root.clone();
                if let Some(run) = self.runs.get_mut(&root) {
                    run.handle(message, now(), &mut self.out);
                    self.settle(&root);
                }
            }
        }
    }

    fn greet(&mut self, protocol: u32) {
        if protocol != PROTOCOL {
            let reason = format!(
                "the plugin speaks protocol {protocol} and its judge {PROTOCOL}. Run `dsh-watch plugin install`"
            );
            return self.out.push(Outgoing::Incompatible { reason });
        }
        self.announce_config();
        self.out.push(Outgoing::Hello { version: env!("CARGO_PKG_VERSION"), ignores: &IGNORED });
    }

    fn announce_config(&mut self) {
        let engine = Engine::new(SessionId::default(), rules::policy(&rules::rules(&self.config)).into());
        self.out.push(Outgoing::Standing { root: None, standing: standing(&engine) });
        let path = self.dsh_home.as_deref().filter(|_| self.config.discovery).map(discovery::path);
        self.out.push(Outgoing::Discovery { path: path.map(|path| path.to_string_lossy().into_owned()) });
    }

    fn rules_for(&self, root: &SessionId) -> Rules {
        let settings_problem =
            self.settings_problem.as_ref().map(|problem| format!("{problem} (the last good settings stay in force)"));
        let own = Rules { problem: settings_problem.or(self.journal_problem.clone()), ..rules::rules(&self.config) };
        self.consoles.overrides(root).fold(own, rules::overridden)
    }

    fn loading(&mut self, root: &SessionId) -> &mut Replay {
        if !self.loading.contains_key(root) {
            let mut journal = Journal::of(&self.state_dir, root);
            let watched = Watched::new(root.clone(), rules::policy(&self.rules_for(root)).into(), false);
            let replay = Replay::new(watched, journal.read_new().unwrap_or_default());
            self.loading.insert(root.clone(), (replay, journal));
        }
        &mut self.loading.get_mut(root).expect("it was just inserted").0
    }

    fn recall(&mut self, message: &Incoming) {
        if let Some(event) = message.event.and_then(|json| decode::event(json.get(), Detail::Lean).ok()) {
            let replay = self.loading(&message.root);
            message.parent.iter().for_each(|parent| replay.engine().introduce(&message.agent, parent));
            replay.event(&message.agent, &event);
        }
    }

    fn begin(&mut self, root: &SessionId, was_unguarded: bool) {
        self.loading(root);
        let Some((mut replay, journal)) = self.loading.remove(root) else { return };
        replay.engine().set_lacking(&self.lacks);
        self.runs.insert(root.clone(), JudgedRun::new(*replay.finish(), journal, was_unguarded, now()));
        self.settle(root);
    }

    /// Lets the run act on what it knows now, and passes its new entries on.
    fn settle(&mut self, root: &SessionId) {
        let Some(run) = self.runs.get_mut(root) else { return };
        // Before the verdicts that they belong to are written, so that a crash can't separate the two.
        for entry in run.settle(now(), &mut self.out) {
            self.publish(root, entry);
        }
    }

    fn tick(&mut self, watcher: &mut Watcher) {
        if let Some(loaded) = watcher.poll() {
            self.settings_problem = loaded.map(|config| self.config = config).err().map(|error| error.summary());
            self.announce_config();
            self.reapply_rules();
        }
        self.runs.keys().cloned().collect::<Vec<_>>().iter().for_each(|root| self.settle(root));
        if !self.loading.is_empty() {
            // The plugin's ping waits behind the past that it is sending.
            self.out.push(Outgoing::Pong);
        }
    }
}
