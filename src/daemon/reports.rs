//! The thread that makes the report of each run which has come to rest, so that the morning's `report` reads no log.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Instant;

use jiff::tz::TimeZone;

use super::homes::stored_run;
use super::writer::Writer;
use crate::domain::record::Row;
use crate::report::{Kept, Report};
use crate::store::logs::{Found, Progress};
use crate::supervisor::messages::RestedRun;
use crate::words::speaking;

/// Past this many waiting runs, one is left for `report` itself to read.
const BACKLOG: usize = 1_024;
/// A long run may rest after each of its turns, so the thread pauses this many times as long as it has worked.
const PAUSE_FACTOR: u32 = 9;

pub struct Reports(SyncSender<RestedRun>);

impl Reports {
    pub fn start(state_dir: PathBuf, writer: Writer) -> Self {
        let (runs, queue) = sync_channel::<RestedRun>(BACKLOG);
        std::thread::spawn(move || {
            for run in queue {
                let began = Instant::now();
                if let Some(rows) = speaking(run.language, || report_unless_kept(&run, &state_dir)) {
                    writer.save(rows);
                }
                std::thread::sleep(began.elapsed() * PAUSE_FACTOR);
            }
        });
        Self(runs)
    }

    pub fn prepare(&self, run: RestedRun) {
        let _ = self.0.try_send(run);
    }
}

fn report_unless_kept(RestedRun { home, sessions, rules, .. }: &RestedRun, state_dir: &Path) -> Option<Vec<Row>> {
    let found = Found { runs: vec![stored_run(home, sessions)?], problems: Vec::new() };
    let zone = TimeZone::system();
    let mut kept = Kept::open(state_dir, rules, &zone);
    Report::read(found, rules, zone, None, &Progress::hidden(), &mut kept);
    Some(kept.fresh)
}
