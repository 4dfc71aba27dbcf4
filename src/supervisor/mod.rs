//! Decides everything on this machine: which runs are guarded and how, what each client is shown, and who is woken.
//! It has no socket, file or clock, so a simulated night can reach all of it.
//!
//! The daemon passes each [`Input`] to [`Supervisor::handle`], carries out what [`Supervisor::poll_output`] gives, and
//! sends [`Input::Tick`] after each batch and at [`Supervisor::deadline`].

mod alarms;
mod checkpoints;
mod clients;
mod day;
mod deferred;
pub mod drill;
mod harness;
mod hooks;
mod link;
pub mod messages;
mod orders;
mod packed;
mod post;
mod protection;
mod publishing;
mod queue;
mod reading;
mod receipts;
mod records;
mod reviews;
mod runs;
pub mod state;
mod summaries;
mod taps;
mod typed;
mod views;
mod wakeups;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;

use self::checkpoints::Checkpointing;
use self::clients::Client;
use self::drill::Drill;
use self::harness::Harness;
pub use self::harness::LINGER;
use self::hooks::Arriving;
use self::messages::{ConnectionId, HarnessId, Input, Output, Setup};
use self::orders::Pending;
use self::post::Post;
use self::queue::Queue;
use self::records::Records;
pub use self::records::files_named_in;
use self::runs::Supervised;
use crate::delivery::ntfy::Inbox;
use crate::domain::secret::Secret;
use crate::domain::{Millis, SECOND, SessionId};
use crate::follow::Serials;
use crate::protocol::{Files, Reply};

/// Every open run is looked at this often, whether or not it has news.
const SWEEP_EVERY: Millis = SECOND / 2;

/// What the supervisor needs to know of its machine.
pub struct Machine {
    pub name: String,
    /// Gives a button's code, which nobody can guess.
    pub new_code: Box<dyn FnMut() -> String + Send>,
    /// From 0 to 100. The daemons of two machines that guard one run over the wire wait for different times before they
    /// resume it, so that the later one sees the other's message.
    pub stagger_pct: u8,
}

pub struct Supervisor {
    machine: Machine,
    settings: BTreeMap<Files, Setup>,
    harnesses: BTreeMap<HarnessId, Harness>,
    clients: BTreeMap<ConnectionId, Client>,
    /// The runs in memory. Each belongs to one harness, however many list it. They are boxed, as each takes kilobytes.
    runs: BTreeMap<SessionId, Box<Supervised>>,
    /// The runs whose past the plugin is still sending.
    arriving: BTreeMap<SessionId, Arriving>,
    pending: Vec<Pending>,
    drills: BTreeMap<HarnessId, Drill>,
    checkpoints: Checkpointing,
    queue: Queue,
    records: Records,
    post: Post,
    /// By home, what its discovery file says.
    discovered: BTreeMap<PathBuf, (Secret, u32)>,
    unparsed: u64,
    /// The runs that have news, which the next tick acts on.
    touched: BTreeSet<SessionId>,
    outputs: VecDeque<Output>,
    serials: Serials,
    /// The time of the input that is being handled, on this machine's clock.
    now: Millis,
    sweep_at: Millis,
    /// Until then no run is resumed over the wire, since the daemon has just been frozen.
    drowsy_until: Millis,
    is_stopping: bool,
}

impl Supervisor {
    pub fn new(machine: Machine, now: Millis) -> Self {
        Self {
            machine,
            settings: BTreeMap::new(),
            harnesses: BTreeMap::new(),
            clients: BTreeMap::new(),
            runs: BTreeMap::new(),
            arriving: BTreeMap::new(),
            pending: Vec::new(),
            drills: BTreeMap::new(),
            checkpoints: Checkpointing::default(),
            queue: Queue::default(),
            records: Records::default(),
            post: Post::default(),
            discovered: BTreeMap::new(),
            unparsed: 0,
            touched: BTreeSet::new(),
            outputs: VecDeque::new(),
            serials: Serials::default(),
            now,
            sweep_at: now,
            drowsy_until: 0,
            is_stopping: false,
        }
    }

    pub fn handle(&mut self, input: Input, now: Millis) {
        // Before the time is taken, so that a jump ahead isn't mistaken for a sleep.
        if let Input::ClockSet(by) = input {
            self.on_machine_clock_set(by, now);
        }
        self.notice_sleep(now);
        self.now = now;
        match input {
            Input::Tick => self.on_tick(),
            Input::ClockSet(_) => {}
            Input::Stored(stored) => self.on_stored(stored),
            Input::Settings(files, setup) => self.on_settings(files, *setup),
            Input::Opened(connection, opening) => self.on_opened(connection, opening),
            Input::PluginSaid(connection, line) => self.on_plugin_line(connection, &line),
            Input::Asked(connection, ask) => self.on_ask(connection, ask),
            Input::Closed(connection) => self.on_closed(connection),
            Input::Link(harness, event) => self.on_link(harness, event),
            Input::Skew(harness, ahead) => self.on_skew(harness, ahead),
            Input::Probed(harness, state) => self.on_probed(harness, state),
            Input::Read(root, read) => self.on_read(&root, read),
            Input::Executed(root, command, outcome) => self.on_executed_for_drill_or_run(root, command, outcome),
            Input::MethodsChecked(harness, lacking) => self.on_methods_checked(harness, lacking),
            Input::Offered(client, offer) => self.on_offer(client, offer),
            Input::Launched(root, outcome) => self.on_launched(&root, outcome),
            Input::Journal(root, entries, trouble) => self.on_journal(&root, entries, trouble),
            Input::HomeScanned(harness, logs) => self.on_home_scanned(harness, logs),
            Input::StoredRunRead(harness, root, replay) => self.on_stored_run_read(harness, &root, replay),
            Input::Checkpoint(done) => self.on_checkpoint_job_done(done),
            Input::StoreProblems(problems) => self.records.write_problems = problems,
            Input::Called(channel, job, outcome) => self.post.on_called(&channel, &job, outcome, now),
            Input::Heard(channel, Inbox::Taps, tap, _) => self.post.on_tap(&channel, tap),
            Input::Heard(channel, Inbox::Text, heard, time) => self.on_typed(channel, heard, time),
            Input::Listening(channel, inbox, trouble) => self.post.on_listening(&channel, inbox, trouble),
            Input::Unparsed(count) => self.unparsed = count,
            Input::Stopping => (self.is_stopping, self.sweep_at) = (true, now),
        }
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// When the next [`Input::Tick`] is due, if nothing arrives before.
    pub fn deadline(&self) -> Millis {
        let of_runs = self.runs.values().filter_map(|supervised| supervised.due);
        let of_clients = self.clients.values().filter_map(Client::publication_due);
        let at_once = (!self.touched.is_empty() || self.queue.has_news).then_some(self.now);
        let of_drills = (!self.drills.is_empty()).then_some(self.now + drill::LOOK_EVERY);
        of_runs.chain(of_clients).chain(of_drills).chain(at_once).fold(self.sweep_at, Millis::min)
    }

    /// Whether anything would be lost, or left unguarded, if the daemon left now.
    pub fn is_needed(&self) -> bool {
        !self.clients.is_empty()
            || self.harnesses.values().any(|harness| self.is_harness_needed(harness))
            || self.post.undelivered(self.now) > 0
            || self.has_calls_under_way()
            || self.checkpoints.has_work()
    }

    pub fn has_calls_under_way(&self) -> bool {
        self.post.has_calls_under_way()
    }

    fn on_tick(&mut self) {
        let now = self.now;
        let is_sweep = !(now + 1..=now + SWEEP_EVERY).contains(&self.sweep_at);
        if is_sweep {
            self.sweep_at = now + SWEEP_EVERY;
            self.sweep_harnesses();
            self.sweep_runs();
            self.sweep_checkpoints();
            self.prune_records();
            self.reassure_plugins();
        }
        self.admit_unread(is_sweep);
        let due = self.runs.iter().filter(|(_, supervised)| supervised.due.is_some_and(|due| due <= now));
        self.touched.extend(due.map(|(root, _)| root.clone()));
        let touched = std::mem::take(&mut self.touched);
        touched.iter().for_each(|root| self.settle(root));
        // After all have settled, since one release of the daily budget ends the holds of many.
        touched.iter().for_each(|root| self.wake_for(root));
        self.confirm_orders();
        self.work_on_tasks(is_sweep);
        self.work_on_drills(is_sweep);
        self.work_on_post(is_sweep, &touched);
        self.publish(is_sweep, &touched);
    }

    fn on_settings(&mut self, files: Files, setup: Setup) {
        let earlier = self.settings.insert(files.clone(), setup.clone());
        if earlier.as_ref() == Some(&setup) {
            return;
        }
        if earlier.is_some() && setup.problem.is_none() {
            let is_meant = |harness: &Harness| harness.files == files;
            self.tell_clients(|_, harness| is_meant(harness), || Reply::SettingsReloaded);
        }
        self.on_checkpoint_settings();
        self.apply_settings();
    }

    /// Call it when the files, or what a client lays over them, have changed.
    fn apply_settings(&mut self) {
        // Where several sets of files name one channel, the last counts. That should be a guarded harness's, for its language.
        let attended = self.harnesses.values().filter(|harness| self.is_attended(harness));
        let of_harnesses = Vec::from_iter(attended.filter_map(|harness| self.settings.get(&harness.files)));
        self.post.configure(
            self.settings.values().chain(of_harnesses).map(|setup| &setup.notify),
            &mut self.outputs,
            &self.machine.name,
            self.now,
        );
        self.records.ledger.outdate();
        Vec::from_iter(self.runs.keys().cloned()).iter().for_each(|root| self.apply_rules(root));
        Vec::from_iter(self.harnesses.keys().copied()).into_iter().for_each(|id| self.on_harness_settings(id));
        self.outdate_all_views();
    }

    fn output(&mut self, output: Output) {
        self.outputs.push_back(output);
    }
}
