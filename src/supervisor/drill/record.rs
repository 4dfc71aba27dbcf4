//! What is remembered of the drills on one version of a harness, and when the daemon runs one by itself.

use serde::{Deserialize, Serialize};

use super::play::Mark;
use crate::domain::drill::Scene;
use crate::domain::lack::{Flaw, Lack};

/// The versions of the harness on which the project's tests run, and which so need no drill.
pub const TESTED_VERSIONS: [&str; 3] = ["0.1.0-rc.8", "0.1.5-rc.1", "0.2.1-rc.2"];
/// A drill that takes the harness or the daemon down must not do so at each start.
const MOST_TRIES: u32 = 3;
const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drilled {
    /// The version of dsh-watch that ran the last one.
    by: String,
    /// The drills that the daemon has begun by itself since one came to its end.
    tries: u32,
    is_done: bool,
    failed: Vec<(Scene, Flaw)>,
}

impl Drilled {
    /// A new version of dsh-watch may have mended what failed.
    pub fn is_due(&self) -> bool {
        let may_be_mended = self.by != OWN_VERSION && (!self.failed.is_empty() || !self.is_done);
        may_be_mended || (!self.is_done && self.tries < MOST_TRIES)
    }

    pub fn begun(self) -> Self {
        let tries = if self.by == OWN_VERSION { self.tries + 1 } else { 1 };
        Self { by: OWN_VERSION.into(), tries, is_done: false, ..self }
    }

    /// A harness that has just started can be slow, so nobody is woken for the first drill that runs out of time.
    pub fn is_first_try(&self) -> bool {
        self.tries <= 1
    }

    /// Where the settings let a runaway through, the scene shows nothing about the harness.
    pub fn ended(self, marks: &[(Scene, Mark)]) -> Self {
        let flaw = |(scene, mark): &(Scene, Mark)| match mark {
            Mark::Broken(flaw) => Some((*scene, flaw.clone())),
            Mark::Loose(_) => self.failed.iter().find(|(failed, _)| failed == scene).cloned(),
            Mark::Passed(_) | Mark::Skipped(_) => None,
        };
        Self { by: OWN_VERSION.into(), tries: 0, is_done: true, failed: marks.iter().filter_map(flaw).collect() }
    }

    pub fn lacks(&self, is_drilling: bool) -> impl Iterator<Item = Lack> {
        let has_given_up = !self.is_done && self.tries >= MOST_TRIES && !is_drilling;
        let mut failed = Vec::from_iter(self.failed.iter().map(|(scene, flaw)| match flaw {
            Flaw::Unstaged(_) => Lack::Unstaged(flaw.clone()),
            _ => Lack::Drill(*scene, flaw.clone()),
        }));
        failed.dedup();
        failed.into_iter().chain(has_given_up.then_some(Lack::Undrilled))
    }

    pub fn found_no_fault(&self) -> bool {
        self.is_done && self.failed.is_empty()
    }
}
