//! The scenes of a drill, and the names by which its sessions are known.

use serde::{Deserialize, Serialize};

use super::SessionId;
use super::usage::Route;
use crate::words::tr;

const PREFIX: &str = "dsh-watch-drill-";

/// One short runaway, in a session of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scene {
    Loop,
    Cost,
    Question,
    Stop,
    Plan,
}

impl Scene {
    pub const ALL: [Self; 5] = [Self::Loop, Self::Cost, Self::Question, Self::Stop, Self::Plan];

    /// The same in each language.
    pub fn name(self) -> &'static str {
        match self {
            Self::Loop => "loop",
            Self::Cost => "cost",
            Self::Question => "question",
            Self::Stop => "stop",
            Self::Plan => "plan",
        }
    }

    /// What it puts to the test.
    pub fn subject(self) -> &'static str {
        match self {
            Self::Loop => tr("loop-breaker"),
            Self::Cost => tr("cost-fuse"),
            Self::Question => tr("drill-of-questions"),
            Self::Stop => tr("drill-of-stop"),
            Self::Plan => tr("plan-gate"),
        }
    }

    pub fn session(self, provider: &str) -> SessionId {
        format!("{provider}-{}", self.name()).as_str().into()
    }
}

/// The name of a drill's scripted model. Nobody can guess the `code`.
pub fn provider(code: &str) -> String {
    format!("{PREFIX}{code}")
}

/// Whether a stored run is what a crash of the harness has left of a drill. One request to a real model makes it a
/// real run, and no gate ever asks this.
pub fn is_leftover<'a>(root: &SessionId, billed: impl IntoIterator<Item = &'a Route>) -> bool {
    let is_scripted = |route: &Route| Scene::ALL.iter().any(|scene| scene.session(&route.provider) == *root);
    root.as_str().starts_with(PREFIX) && billed.into_iter().all(is_scripted)
}
