//! A drill on its way: the scripts that the plugin gets, what it tells of them, and the report for the operator.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::domain::SessionId;
use crate::words::Language;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DrillOrder {
    pub language: Language,
    /// Whether a wake-up is tried too.
    pub wakes: bool,
    /// Settings that lie over those of the files.
    pub overrides: Map<String, Value>,
}

/// As `drill --json` prints it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DrillReport {
    /// The harness's, where it can be read.
    pub version: Option<String>,
    pub passed: bool,
    /// What follows from the drills, and what to do.
    pub text: String,
    pub drills: Vec<DrillLine>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DrillLine {
    pub name: String,
    /// `None` where it was skipped.
    pub passed: Option<bool>,
    pub text: String,
}

/// `plugin/drill-scene.js` explains each field.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Script {
    pub root: SessionId,
    pub stand_in: Option<String>,
    pub steps: Vec<Step>,
    pub child_steps: Option<Vec<Step>>,
    pub answer: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub tool: String,
    pub arguments: Value,
    /// The input that its reply reports as billed in full. With 0 it reports a little, well cached.
    pub uncached: u64,
}

/// What has really happened in a scene, counted by the plugin apart from all gates.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    /// The requests that have reached the scripted model.
    pub steps: u64,
    /// The sub-agent has made its steps, and is at a reply that never ends.
    pub is_child_lasting: bool,
    /// How often the stand-in tool has run.
    pub ran: u64,
    pub is_answered: bool,
    /// The harness doesn't offer the tool of the script's last step. Each step without its tool is left out.
    pub lacks_tool: bool,
    /// The root has worked, and rests.
    pub is_over: bool,
    pub child: Life,
    pub job: Life,
    /// Why the session could not be started.
    pub error: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Life {
    #[default]
    None,
    Running,
    Ended,
}
