//! `dsh-watch judge`: the host that the plugin starts, and speaks with over standard input and output.
//!
//! Every call of every agent waits for its answer, so its loop has a thread to itself and no runtime. What may have to
//! wait runs on a second thread, which starts only when there is such work.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use color_eyre::Result;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::runtime::Runtime;

use super::courier::Courier;
use super::local::{Jumps, machine_name, now};
use super::notifier::Notifier;
use super::pulse::duration;
use super::settings::LiveSettings;
use crate::config::Sources;
use crate::delivery::Pulse;
use crate::delivery::outbox::Rank;
use crate::domain::{HOUR, MINUTE, Millis, SessionId};
use crate::guards::daily::ledger::Record;
use crate::protocol::{Rules, Wakes};
use crate::store::journal::Journal;
use crate::store::rosters::Rosters;
use crate::store::spending::Spending;
use crate::store::{self, discovery};
use crate::supervisor::judge::{Input, Judge, Output, Setup};

/// Longer than any resume is planned ahead and then stays due.
const INHERITED_FOR: Millis = HOUR;
/// A shorter headless run gets no heartbeat, since each costs two messages.
const ALARMED_AFTER: Millis = MINUTE;

struct Host {
    judge: Judge,
    jumps: Jumps,
    settings: LiveSettings,
    state_dir: PathBuf,
    spending: Spending,
    rosters: Rosters,
    /// The turns that earlier judges were watching. Only the judge of a web harness takes them.
    inherited: BTreeMap<SessionId, u32>,
    inherited_until: Millis,
    /// The harness's own, once the plugin has told it.
    url: Option<String>,
    courier: Option<Courier>,
    /// It sends for headless runs. Otherwise it only reads how the courier's channels fare, for consoles far away.
    notifier: Notifier,
    wakes: Wakes,
    runtime: Option<Runtime>,
}

/// Returns when the plugin closes the pipe.
pub fn run(sources: &Sources, state_dir: PathBuf) -> Result<()> {
    // A bad file must not leave the harness unguarded.
    let settings = LiveSettings::load_anyhow(sources, Some(state_dir.clone()))?;
    settings.remember();
    settings.problem().iter().for_each(|problem| warn(problem));
    let mut host = Host::new(settings, state_dir);
    host.read_spending()?;

    // Past the buffer of `Stdin`, whose content `poll` can't see.
    let mut input = BufReader::with_capacity(64 * 1024, File::from(io::stdin().as_fd().try_clone_to_owned()?));
    let mut line = String::new();
    loop {
        let patience = Timespec::try_from(duration(host.judge.time_to_tick(now()))).unwrap_or_default();
        if !input.buffer().is_empty()
            || poll(&mut [PollFd::new(input.get_ref(), PollFlags::IN)], Some(&patience)).unwrap_or(0) > 0
        {
            line.clear();
            // A harness that is killed leaves a broken pipe, not an ended one.
            if input.read_line(&mut line).unwrap_or(0) == 0 {
                return Ok(host.end()?);
            }
            host.handle(Input::Line(&line))?;
        }
        if host.judge.time_to_tick(now()) == 0 {
            host.tick()?;
        }
    }
}

impl Host {
    fn new(settings: LiveSettings, state_dir: PathBuf) -> Self {
        Self {
            judge: Judge::new(setup(&settings, &BTreeMap::new(), &Wakes::default())),
            jumps: Jumps::from(now()),
            notifier: Notifier::new(Some(&state_dir), &settings.config.notify, Arc::new(|| {})),
            wakes: Wakes::default(),
            spending: Spending::in_dir(&state_dir),
            rosters: Rosters::in_dir(&state_dir),
            settings,
            state_dir,
            inherited: BTreeMap::new(),
            inherited_until: now() + INHERITED_FOR,
            url: None,
            courier: None,
            runtime: None,
        }
    }

    fn tick(&mut self) -> io::Result<()> {
        if !self.inherited.is_empty() && self.judge.is_day_held() {
            self.inherited_until = now() + INHERITED_FOR;
        }
        let is_inheritance_over = !self.inherited.is_empty() && now() > self.inherited_until;
        if is_inheritance_over {
            self.inherited.clear();
        }
        if self.settings.poll() || is_inheritance_over || self.wakes() != self.wakes {
            self.apply_settings()?;
        }
        self.read_spending()?;
        self.handle(Input::Tick)?;
        self.notify(|_| {})
    }

    fn wakes(&self) -> Wakes {
        let (channels, problems) = (self.settings.config.notify.channels(), self.notifier.problems());
        let channels =
            channels.iter().filter(|channel| channel.takes_wakeups()).map(|channel| channel.name()).collect();
        Wakes { channels, undelivered: if problems.is_empty() { 0 } else { self.notifier.undelivered(None) }, problems }
    }

    /// Lets the notifier work, after `first`.
    fn notify(&mut self, first: impl FnOnce(&mut Notifier)) -> io::Result<()> {
        if self.notifier.lines.is_empty() {
            return Ok(());
        }
        let runtime = self.runtime()?;
        let _inside = runtime.enter();
        if let Some(at_work_for) = self.judge.headless_work() {
            self.notifier.take_part(Rank::Headless);
            let (harness, is_busy) = (format!("headless {}", std::process::id()), at_work_for >= ALARMED_AFTER);
            let pulse = Pulse { harness, machine: machine_name(), is_busy, is_seen: true, is_last: false };
            self.notifier.lines.iter_mut().for_each(|line| line.pulses = [(String::new(), pulse.clone())].into());
        }
        first(&mut self.notifier);
        self.notifier.work(None, None);
        Ok(())
    }

    fn apply_settings(&mut self) -> io::Result<()> {
        let channels = self.settings.config.notify.channels();
        match (self.url.clone().filter(|_| !self.inherited.is_empty() || !channels.is_empty()), &self.courier) {
            (None, _) => self.courier = None,
            (Some(url), None) => {
                let (runtime, sources) = (self.runtime()?, self.settings.sources.clone());
                let _inside = runtime.enter();
                self.courier = Some(Courier::start(url, sources, self.state_dir.clone(), self.inherited.clone()));
            }
            _ => {}
        }
        let inside = self.runtime.as_ref().map(Runtime::enter);
        self.notifier.configure(&self.settings.config.notify);
        drop(inside);
        self.wakes = self.wakes();
        self.handle(Input::Settings(Box::new(setup(&self.settings, &self.inherited, &self.wakes))))
    }

    fn end(mut self) -> io::Result<()> {
        self.handle(Input::End)?;
        let Self { judge, rosters, courier, mut notifier, runtime, .. } = self;
        // The next judge takes over what this one was watching.
        drop(rosters);
        let Some(runtime) = runtime else { return Ok(()) };
        notifier.lines.iter_mut().flat_map(|line| line.pulses.values_mut()).for_each(|pulse| pulse.is_busy = false);
        runtime.block_on(async {
            notifier.finish().await;
            if let Some(courier) = courier {
                courier.finish(judge.has_work() && !notifier.lines.is_empty()).await;
            }
        });
        runtime.shutdown_background();
        Ok(())
    }

    fn read_spending(&mut self) -> io::Result<()> {
        let mut records = self.spending.read_new(now());
        self.settings.sources.dsh_home.iter().for_each(|home| claim_stored(&mut records, home));
        self.handle(Input::Spent(records))
    }

    fn handle(&mut self, input: Input) -> io::Result<()> {
        let time = now();
        self.jumps.check(time).into_iter().for_each(|by| self.judge.handle(Input::ClockSet(by), time));
        self.judge.handle(input, time);
        while let Some(output) = self.judge.poll_output() {
            match output {
                Output::Send(message) => {
                    // If the plugin has gone, the end of its input follows.
                    let _ = io::stdout().write_all(format!("{}\n", serde_json::to_string(&message)?).as_bytes());
                }
                Output::ReadJournal(root) => {
                    tracing::debug!(?root, "reading the journal");
                    let entries = Journal::of(&self.state_dir, &root).read_new().unwrap_or_default();
                    self.judge.handle(Input::Journal(entries), now());
                }
                Output::Append(root, entry) => {
                    let outcome = Journal::of(&self.state_dir, &root).append(&entry).map_err(|error| error.to_string());
                    self.judge.handle(Input::Appended(root, outcome), now());
                }
                Output::Spent(record) => self.spending.add(record, now()),
                Output::Warn(text) => warn(&text),
                // The journal's banner tells of a disk that takes nothing.
                Output::Roster(roster) => drop(self.rosters.write(roster)),
                Output::Wake(announcement) => self.notify(|notifier| {
                    notifier.take_part(Rank::Headless);
                    notifier.announce(&announcement);
                })?,
                Output::Address(url) => {
                    self.url = Some(url);
                    self.inherited.extend(self.rosters.inherit(home_id(&self.settings)));
                    self.apply_settings()?;
                }
            }
        }
        Ok(())
    }

    fn runtime(&mut self) -> io::Result<tokio::runtime::Handle> {
        let runtime = match &mut self.runtime {
            Some(runtime) => runtime,
            none => none.insert(tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?),
        };
        Ok(runtime.handle().clone())
    }
}

/// A console may have read runs of this harness that its judge never saw. Their logs show whose they are.
fn claim_stored(records: &mut [Record], home: &Path) {
    if records.iter().any(|record| record.home.is_none()) {
        let is_ours = store::sessions_in(home);
        for record in records.iter_mut().filter(|record| record.home.is_none()) {
            record.home = is_ours(&record.root).then(|| store::home_id(home));
        }
    }
}

fn home_id(settings: &LiveSettings) -> u64 {
    settings.sources.dsh_home.as_deref().map_or(0, store::home_id)
}

fn setup(settings: &LiveSettings, inherited: &BTreeMap<SessionId, u32>, wakes: &Wakes) -> Setup {
    let LiveSettings { config, sources, .. } = settings;
    let discovery = sources.dsh_home.as_deref().filter(|_| config.discovery).map(discovery::path);
    Setup {
        rules: Rules { problem: settings.problem(), wakes: wakes.clone(), ..config.rules() },
        discovery: discovery.map(|path| path.to_string_lossy().into_owned()),
        home: home_id(settings),
        notify: config.notify.clone(),
        machine: machine_name(),
        inherited: inherited.clone(),
    }
}

/// It shows in the harness's output.
fn warn(text: &str) {
    tracing::warn!(text);
    let _ = writeln!(io::stderr(), "dsh-watch: {}", crate::domain::text::safe(&crate::domain::secret::masked(text)));
}
