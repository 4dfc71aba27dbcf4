//! Decides everything about one harness: which runs are followed, who enforces each, whether it is protected, and
//! who is woken. It has no socket, file, screen or clock, so a simulated night can reach all of it.
//!
//! A host passes each [`Input`] to [`Supervisor::handle`], carries out what [`Supervisor::poll_output`] gives, and
//! sends [`Input::Tick`] after each batch and at [`Supervisor::deadline`]. Inside the harness, [`judge::Judge`] has
//! the same part and works the same way.

pub mod board;
mod day;
mod deferred;
mod entries;
mod feeds;
pub mod fleet;
pub mod judge;
mod judge_line;
pub mod messages;
pub mod orders;
mod outages;
mod peers;
mod phone;
pub mod post;
pub mod protection;
pub mod ranking;
mod rebuild;
pub mod run;
mod sessions;
pub mod streaming;
mod summary;
mod wakeups;

use std::collections::VecDeque;

use self::board::{Board, Plugin};
use self::messages::{Input, Note, Output, Setup};
use self::orders::{InFlight, Order};
use self::peers::Looks;
use self::protection::Enforcer;
use self::run::History;
use self::wakeups::Wakeups;
use crate::domain::link::{Greeting, LinkEvent};
use crate::domain::{Millis, SessionId};
use crate::engine::{Effects, Resumer};
use crate::guards::daily::ledger::Ledger;
use crate::protocol::{PluginState, Role};

#[derive(Debug, Default)]
pub struct Supervisor {
    /// All that screens and commands read.
    pub board: Board,
    setup: Setup,
    /// Every run that the harness has loaded is followed, new ones too.
    follows_all: bool,
    looks: Looks,
    in_flight: InFlight,
    wakeups: Wakeups,
    ledger: Ledger,
    /// How many sessions the harness had when the ledger was last summed.
    listings_counted: usize,
    /// Inputs that wait until the host has answered our questions about the other processes.
    inputs: VecDeque<Input>,
    outputs: VecDeque<Output>,
    /// The time of the input that is being handled.
    now: Millis,
    engines_due: Option<Millis>,
    /// Until then this process starts no work, as it has just been frozen.
    drowsy_until: Millis,
    serial: u64,
    /// Differs between processes.
    stagger_pct: u8,
}

/// What a host finds when it first connects.
#[derive(Debug, Default)]
pub struct Connected {
    pub address: String,
    pub greeting: Greeting,
    pub plugin: Option<PluginState>,
}

impl Supervisor {
    pub fn new(role: Role, setup: Setup, Connected { address, greeting, plugin }: Connected, now: Millis) -> Self {
        let board = Board {
            role,
            address,
            peer: greeting.peer,
            lacks: plugin.iter().flat_map(|state| state.lacks.clone()).collect(),
            // Until our connection to the judge opens, we can't see its holds or its settings.
            plugin: match Plugin::of(plugin, now) {
                Plugin::Judging => Plugin::Unreached { since: now },
                other => other,
            },
            rules: setup.rules.clone(),
            listings: greeting.listings.into_iter().map(|listing| (listing.id.clone(), listing)).collect(),
            ..Board::default()
        };
        let stagger_pct = (xxhash_rust::xxh3::xxh3_64_with_seed(&now.to_le_bytes(), setup.pid.into()) % 101) as u8;
        Self { board, setup, stagger_pct, looks: Looks::starting(now), now, ..Self::default() }
    }

    /// It only shows this board, as for a stored log, and is given no input.
    pub fn showing(board: Board) -> Self {
        Self { board, ..Self::default() }
    }

    pub fn handle(&mut self, input: Input, now: Millis) {
        if let Input::ClockSet(by) = input {
            self.on_clock_set(by, now);
        }
        self.notice_sleep(now);
        self.now = now;
        match input {
            Input::Looked(sights) => self.on_looked(sights),
            other => {
                // Another process may have put a newer hold into the journal since the last look.
                if matches!(other, Input::Order(_, Order::Release(..) | Order::Disarm(_))) {
                    self.looks.outdate();
                }
                self.inputs.push_back(other);
            }
        }
        // Another process may have taken our runs while we were frozen, so nothing is judged on an old look.
        while self.has_fresh_look()
            && let Some(input) = self.inputs.pop_front()
        {
            self.take(input);
        }
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// The time of the last input.
    pub fn now(&self) -> Millis {
        self.now
    }

    /// When the next [`Input::Tick`] is due, if nothing arrives before.
    pub fn deadline(&self) -> Millis {
        self.engines_due.map_or(self.next_look(), |due| due.min(self.next_look()))
    }

    fn take(&mut self, input: Input) {
        match input {
            Input::Tick => self.on_tick(),
            Input::ClockSet(_) => {}
            Input::Link(LinkEvent::Up(greeting)) => self.on_up(greeting),
            Input::Link(LinkEvent::Down(why)) => self.on_down(&why),
            Input::Link(LinkEvent::Host(event)) => self.on_host(event),
            Input::Moved(address) => self.board.address = address,
            Input::Judge(event) => self.on_judge(event),
            Input::Feed { serial, agent, event } => self.on_feed(serial, &agent, event),
            Input::Progress { serial, root, pct } => self.on_progress(serial, &root, pct),
            Input::Rebuilt { serial, root, outcome } => self.on_rebuilt(serial, &root, outcome),
            Input::Executed { root, command, outcome } => self.on_executed(root, command, outcome),
            Input::Looked(sights) => self.on_looked(sights),
            Input::Appended { root, entry, outcome } => self.on_appended(&root, entry, outcome),
            Input::Settings(setup) => self.on_settings(*setup),
            Input::Spent(records) => records.into_iter().for_each(|record| self.ledger.merge(record)),
            Input::Unparsed(count) => self.board.unparsed = count,
            Input::ChannelProblems(problems) => self.board.channel_problems = problems,
            Input::Headless(runs) => {
                self.board.set_headless(runs);
                self.note(Note::HeadlessChanged);
            }
            Input::Watched(turns) => self.follow_watched(turns),
            Input::Follow(root) => self.attach(&root),
            Input::FollowAll { may_be_held } => self.follow_all(&may_be_held),
            Input::Show(root) => self.show(&root),
            Input::Order(root, order) => self.on_order(&root, order),
        }
    }

    /// Lets each run's engine act on what it knows now, and sends the wake-ups that are due.
    fn on_tick(&mut self) {
        self.engines_due = None;
        self.follow_all_for_the_budget();
        self.count_day();
        for root in self.board.followed() {
            self.adopt_due_entries(&root, None);
            self.rebuild_if_due(&root);
            self.publish_claim(&root);
            // An engine that is behind could cancel a turn that a person began meanwhile.
            let Some(run) = self.board.runs.get_mut(&root).filter(|run| run.is_current()) else { continue };
            run.engine.set_resumer(match (&run.enforcer, self.board.role) {
                // Only the whole history tells whether a budget is spent.
                _ if run.history != History::Whole || !run.is_settled() => Resumer::None,
                _ if self.now < self.drowsy_until => Resumer::None,
                (Enforcer::ThisProcess, _) => Resumer::Enforcer { stagger_pct: self.stagger_pct },
                (Enforcer::Judge(Some(_)), Role::Courier) if run.has_judges_entries() => Resumer::Backup,
                _ => Resumer::None,
            });
            let keeps_stopping = run.following.keeps_stopping && run.engine.hold().is_some();
            let effects = if keeps_stopping { run.engine.stop(self.now) } else { run.engine.poll(self.now) };
            self.engines_due = self.engines_due.into_iter().chain(effects.wake_at).min();
            let has_acted = !effects.entries.is_empty();
            self.carry_out(&root, effects);
            if has_acted {
                // The next run is then held under the same passing of the daily budget.
                self.count_day();
            }
            self.close_gap(&root);
            self.send_deferred(&root);
        }
        if self.board.role != Role::OneShot {
            let due = self.wakeups.due(&self.board, &self.setup, self.now);
            self.outputs.extend(due.into_iter().map(|announcement| Output::Wake(announcement.into())));
        }
    }

    fn on_settings(&mut self, setup: Setup) {
        self.board.rules = setup.rules.clone();
        self.setup = setup;
        self.ledger.outdate();
        self.board.followed().iter().for_each(|root| self.apply_rules(root));
        self.watch_all_at_judge();
        self.attach_loaded();
    }

    fn carry_out(&mut self, root: &SessionId, effects: Effects) {
        self.execute(root, effects.commands);
        for entry in effects.entries {
            self.share(root, &entry);
            self.keep(root, entry, true);
        }
    }

    fn output(&mut self, output: Output) {
        self.outputs.push_back(output);
    }

    fn note(&mut self, note: Note) {
        self.output(Output::Note(note));
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}
