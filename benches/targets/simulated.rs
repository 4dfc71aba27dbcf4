//! The simulated harness, for loads that the real one can't make.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use dsh_watch::sim::{self, Call, Script, Seen, Sim, Step};
use tokio::runtime::Runtime;

/// A step's start, reply, call, result and end.
pub const EVENTS_A_STEP: u64 = 5;

pub struct Simulated {
    pub sim: Sim,
    _runtime: Runtime,
}

impl Simulated {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let sim = runtime.block_on(async { Sim::start(sim::Options::default()) }).unwrap();
        Self { sim, _runtime: runtime }
    }
}

/// No gate objects to any number of these: they are cached, cheap, and each is another.
pub fn ordinary(number: u64) -> Step {
    let output = format!("running {} tests\ntest case_{number} ... ok\n\ntest result: ok", number % 17 + 1);
    let call = Call::bash(&format!("cargo test case_{number}"), "Run a test", &output, 0);
    Step::call(call).saying(format!("Case {number} is next, so I will run its test.")).usage(1, 100)
}

pub fn history(steps: u64) -> sim::History {
    let turn = |history: sim::History, first: u64| history.turn("Go on", (first..steps.min(first + 40)).map(ordinary));
    (0..steps).step_by(40).fold(sim::History::default(), turn)
}

/// How many steps a script has begun, and at which it says that it is done.
#[derive(Clone)]
pub struct Progress(Arc<[AtomicU64; 2]>);

impl Progress {
    pub const LAST_WORDS: &str = "All cases are done.";

    pub fn steps(&self) -> u64 {
        self.0[0].load(Ordering::Relaxed)
    }

    pub fn finish(&self) {
        self.0[1].store(0, Ordering::Relaxed);
    }
}

/// Plays `step` of 0, 1, 2 and so on, `per_second` of them a second, `count` at most.
pub fn paced(per_second: u32, count: u64, step: impl Fn(u64) -> Step + Send + 'static) -> (impl Script, Progress) {
    let progress = Progress(Arc::new([0.into(), count.into()]));
    let (shared, mut began) = (progress.clone(), None);
    let script = move |_: Seen| {
        let number = shared.0[0].fetch_add(1, Ordering::Relaxed);
        if number >= shared.0[1].load(Ordering::Relaxed) {
            return Step::say(Progress::LAST_WORDS).usage(1, 100);
        }
        let due = *began.get_or_insert_with(Instant::now) + Duration::from_secs(number) / per_second;
        step(number).delay(due.saturating_duration_since(Instant::now()))
    };
    (script, progress)
}
