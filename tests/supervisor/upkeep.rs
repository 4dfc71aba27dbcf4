//! What the supervisor does by the clock for the store of checkpoints: it watches the disks, and has the store pruned.

use dsh_watch::checkpoint::jobs::{Disk, Done, Job};
use dsh_watch::delivery::parcel::Parcel;
use dsh_watch::domain::notify::NotifySettings;
use dsh_watch::domain::record::{Row, Table};
use dsh_watch::domain::{DAY, HOUR, Millis, SECOND};
use dsh_watch::protocol::{Opening, PROTOCOL};
use dsh_watch::supervisor::messages::{Input, Output, Setup, Stored};
use dsh_watch::supervisor::{Machine, Supervisor};
use serde_json::json;

use crate::clock::START;
use crate::settings::files;

const GIB: u64 = 1 << 30;

/// A daemon with one run at work in `/work`.
struct Watching {
    supervisor: Supervisor,
    now: Millis,
    rows: Vec<Row>,
    prunings: Vec<(Millis, u64)>,
}

impl Watching {
    fn start(rows: Vec<Row>) -> Self {
        let machine = Machine { name: "box".into(), new_code: Box::new(String::new), stagger_pct: 0 };
        let mut supervisor = Supervisor::new(machine, START);
        let notify = NotifySettings { command: vec!["wake".into()], ..NotifySettings::default() };
        let event = json!({"type": "turn/start", "seq": 0, "time": START, "data": {"turn": 1}});
        let said = |line: serde_json::Value| Input::PluginSaid(1, line.to_string());
        for input in [
            Input::Settings(files(), Setup { notify, ..Setup::default() }.into()),
            Input::Stored(Stored { rows, ..Stored::default() }),
            Input::Opened(
                1,
                Opening::Plugin { protocol: PROTOCOL, pid: 1, started: START, location: None, files: files() },
            ),
            said(json!({"type": "past", "root": "run", "agent": "run", "event": event})),
            said(json!({"type": "ready", "root": "run", "cwd": "/work"})),
            Input::Journal("run".into(), Vec::new(), None),
        ] {
            supervisor.handle(input, START);
        }
        Self { supervisor, now: START, rows: Vec::new(), prunings: Vec::new() }
    }

    /// Returns the texts of the wake-ups about the disk, which has `free` bytes left for this long.
    fn pass(&mut self, span: Millis, free: u64) -> Vec<String> {
        let (end, mut texts) = (self.now + span, Vec::new());
        while self.now < end {
            self.now += SECOND;
            self.supervisor.handle(Input::Tick, self.now);
            while let Some(output) = self.supervisor.poll_output() {
                let answer = match output {
                    Output::Checkpoint(Job::Disks { harness, folders }) => {
                        let disk = |folder| Disk { device: 7, folder, free, size: 100 * GIB };
                        Input::Checkpoint(Done::Disks(harness, folders.into_iter().map(disk).collect()))
                    }
                    Output::Checkpoint(Job::Prune { max_age, max_bytes }) => {
                        self.prunings.push((max_age, max_bytes));
                        Input::Checkpoint(Done::Pruned(0))
                    }
                    Output::Call(channel, job, Parcel::Run(_, line)) => {
                        let wakeup: serde_json::Value = serde_json::from_str(&line).unwrap();
                        texts.extend((wakeup["kind"] == "disk").then(|| wakeup["text"].as_str().unwrap().to_owned()));
                        Input::Called(channel, job, Ok(String::new()))
                    }
                    Output::Save(rows) => {
                        self.rows.extend(rows.into_iter().filter(|row| row.table == Table::Announced));
                        continue;
                    }
                    _ => continue,
                };
                self.supervisor.handle(answer, self.now);
            }
        }
        texts
    }
}

#[test]
fn a_disk_that_is_nearly_full_wakes_once_also_near_the_limit_and_under_the_next_daemon() {
    let mut first = Watching::start(Vec::new());
    assert_eq!(first.pass(20 * SECOND, 50 * GIB), [""; 0]);
    assert_eq!(first.pass(20 * SECOND, GIB), ["The disk of /work is nearly full: 1 GiB are left (The harness on box)"]);
    assert_eq!([3 * GIB, GIB].map(|free| first.pass(20 * SECOND, free).len()), [0, 0]);

    let mut second = Watching::start(first.rows);
    assert_eq!(second.pass(20 * SECOND, GIB), [""; 0]);
    assert_eq!(second.pass(20 * SECOND, 9 * GIB), ["The disk of /work has room again: 9 GiB (The harness on box)"]);
}

#[test]
fn the_store_is_pruned_unasked_soon_after_the_start_and_then_each_hour() {
    let mut watching = Watching::start(Vec::new());
    watching.pass(HOUR + 30 * SECOND, 50 * GIB);
    assert_eq!(watching.prunings, [(14 * DAY, 20 * GIB); 2]);
}
