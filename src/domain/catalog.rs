//! What a harness has, and what it can do.

use crate::words::tr;

/// The harness at the other end of a link.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Peer {
    /// For people. Code asks [`Self::can`].
    pub name: &'static str,
    /// It is newer than any that we know, and is tried as the newest of those.
    pub is_unknown: bool,
    pub can: Abilities,
}

/// What a client can have the harness do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    /// End a question as `ASK_TIMEOUT`, in words of its own.
    pub time_out_questions: bool,
    /// Reach a sub-agent in mid-turn.
    pub steer_children: bool,
    /// Learn of a background job from the log, and end it.
    pub end_jobs: bool,
}

impl Default for Abilities {
    fn default() -> Self {
        Self { time_out_questions: true, steer_children: true, end_jobs: true }
    }
}

impl Peer {
    pub fn notice(&self) -> Option<String> {
        self.is_unknown.then(|| tr!("this-harness-is-newer-than-dsh", name = self.name))
    }
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct PluginRow {
    #[serde(rename = "moduleName")]
    pub module: String,
    #[serde(default)]
    pub enabled: bool,
    /// None for one that could not be imported.
    #[serde(rename = "fiberPhase")]
    pub phase: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SlashCommand {
    pub name: String,
    /// What may follow the name.
    pub hint: String,
    pub description: String,
}
