//! Measures each target of `docs/performance.md`. It reads `/proc`, so it needs Linux, and `jq` as a baseline.

#[path = "../../tests/support/mod.rs"]
mod support;

mod baseline;
mod busy;
mod checkpoints;
mod diff;
mod figures;
mod finished;
mod idle;
mod logs;
mod machines;
mod night;
mod phone;
mod plugged;
mod plugin;
mod process;
mod report;
mod simulated;
mod soak;
mod start;
mod totals;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Args {
    /// Without any, all of them
    parts: Vec<Part>,
    /// A build of rbelem/dsh-tui, another client of dsh 0.1.0, to compare the start with
    #[arg(long, value_name = "BINARY")]
    other_client: Option<PathBuf>,
    /// A build of the last release. Without it, one is made from the repository's history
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
    Night,
    Totals,
    Report,
    Idle,
    Checkpoints,
    Diff,
    Plugin,
    Finished,
    Soak,
    Keys,
    Ssh,
    Phone,
    Machines,
}

fn main() {
    let Args { parts, other_client, baseline, .. } = Args::parse();
    let baseline = || baseline.clone().unwrap_or_else(baseline::build);
    println!("| Work | Measured | {} | Target | |\n|---|---|---|---|---|", baseline::COMMIT);
    for part in Part::value_variants().iter().filter(|part| parts.is_empty() || parts.contains(part)) {
        match part {
            Part::Start => start::measure(&baseline(), other_client.as_deref()),
            Part::Night => night::measure(&baseline()),
            Part::Totals => totals::measure(&baseline()),
            Part::Report => report::measure(&baseline()),
            Part::Idle => idle::measure(&baseline()),
            Part::Checkpoints => checkpoints::measure(),
            Part::Diff => diff::measure(),
            Part::Plugin => plugin::measure(&baseline()),
            Part::Finished => finished::measure(&baseline()),
            Part::Soak => soak::measure(&baseline()),
            Part::Keys => busy::measure_keys(),
            Part::Ssh => busy::measure_output(),
            Part::Phone => phone::measure(),
            Part::Machines => machines::measure(),
        }
    }
}
