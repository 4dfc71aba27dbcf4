//! Measures each target of `docs/performance.md`. It reads `/proc`, so it needs Linux, and `jq` and `curl` as baselines.

#[path = "../../tests/support/mod.rs"]
mod support;

mod attach;
mod baseline;
mod busy;
mod checkpoints;
mod diff;
mod figures;
mod finished;
mod frames;
mod idle;
mod logs;
mod machines;
mod memory;
mod phone;
mod plugin;
mod process;
mod report;
mod simulated;
mod soak;
mod start;
mod verdict;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Args {
    /// Without any, all of them
    parts: Vec<Part>,
    /// A build of rbelem/dsh-tui, another client of dsh 0.1.0, to compare with
    #[arg(long, value_name = "BINARY")]
    other_client: Option<PathBuf>,
    /// A build of the first release. Without it, one is made from the repository's history
    #[arg(long, value_name = "BINARY")]
    baseline: Option<PathBuf>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

/// Those that time a launch come first: a process that has grown is slow to fork.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Start,
    LongStart,
    Idle,
    Checkpoints,
    Diff,
    Report,
    Attach,
    Verdict,
    Frames,
    Keys,
    Ssh,
    Memory,
    Finished,
    Soak,
    Plugin,
    Phone,
    Machines,
}

fn main() {
    let Args { parts, other_client, baseline, .. } = Args::parse();
    let baseline = || baseline.clone().unwrap_or_else(baseline::build);
    println!("| Work | Measured | Target | |\n|---|---|---|---|");
    for part in Part::value_variants().iter().filter(|part| parts.is_empty() || parts.contains(part)) {
        match part {
            Part::Start => start::measure(&baseline(), other_client.as_deref()),
            Part::LongStart => start::measure_long(),
            Part::Idle => idle::measure(&baseline()),
            Part::Checkpoints => checkpoints::measure(),
            Part::Diff => diff::measure(),
            Part::Report => report::measure(),
            Part::Attach => attach::measure(),
            Part::Verdict => verdict::measure(),
            Part::Frames => frames::measure(),
            Part::Keys => busy::measure_keys(),
            Part::Ssh => busy::measure_output(),
            Part::Memory => memory::measure(),
            Part::Finished => finished::measure(),
            Part::Soak => soak::measure(),
            Part::Machines => machines::measure(),
            Part::Phone => phone::measure(),
            Part::Plugin => plugin::measure(),
        }
    }
}
