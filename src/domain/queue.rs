//! Tasks for the daemon's queue: what an operator asks for, and what it takes to start one in a harness.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::link_error::RpcError;
use super::text::one_line;
use super::usage::Route;
use super::when::When;
use super::{Millis, SessionId};
use crate::words::tr;

/// The most tasks that may wait on one machine.
pub const MOST_WAITING: usize = 500;
/// In bytes: one task's text, and those of all that are queued by one command.
pub const LONGEST_TEXT: usize = 1 << 20;
pub const LONGEST_TEXTS: usize = 2 << 20;
/// In bytes. The harness cuts a longer title.
pub const LONGEST_TITLE: usize = 80;

/// The permission, and the sandbox's mode, under which an agent may write anywhere.
pub const NO_SANDBOX: &str = "danger-full-access";

/// A task as the operator has given it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// That of its session. The client makes it up, so that a request which is sent twice queues one task.
    pub id: SessionId,
    pub text: String,
    /// On the harness's machine. It starts with `/` or `~`.
    pub cwd: String,
    pub model: Option<String>,
    pub permission: Option<String>,
    pub title: Option<String>,
    pub is_goal: bool,
    /// The run's own, by their keys in `[guards]`.
    pub settings: Map<String, Value>,
    /// A run's id, or the start of one.
    pub after: Option<String>,
    pub at: Option<When>,
}

impl Request {
    pub fn new_id() -> SessionId {
        format!("session-{}", uuid::Uuid::new_v4()).as_str().into()
    }
}

/// What a harness and its machine offer for a task.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub models: Vec<Route>,
    pub default_model: Route,
    pub permissions: Vec<String>,
    /// By how a task has spelled each: the folder, or the system's words on why there is none.
    pub folders: BTreeMap<String, Result<Folder, String>>,
}

#[derive(Clone, Debug, Default)]
pub struct Folder {
    /// With no link in it.
    pub path: String,
    /// The folder's `.git` lies outside it, where the sandbox lets no agent write.
    pub cannot_commit: bool,
}

/// All that the harness is told of a task. It is stored, so fields may only be added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub id: SessionId,
    pub text: String,
    pub cwd: String,
    pub model: Option<Route>,
    pub permission: Option<String>,
    pub title: Option<String>,
    pub is_goal: bool,
    /// The user's own choice of a default model, as the harness's settings have it. Selecting a model overwrites that.
    pub default_to_restore: Option<Value>,
}

/// How far one try to start a task has come. Any number of tries start it once.
#[derive(Clone, Debug, PartialEq)]
pub enum Launched {
    /// The harness has the task, from this try or an earlier one.
    Begun,
    /// Nothing is changed yet. Store this as [`Launch::default_to_restore`], and try again.
    KeepDefault(Value),
    /// The harness could not be asked, and may be next time.
    Interrupted(RpcError),
    Refused(Obstacle),
}

/// Why a task was not started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    FolderGone,
    /// The harness has `found` where it was given `wanted`. `what` is the flag's name.
    Differs {
        what: String,
        wanted: String,
        found: String,
    },
    /// In the harness's own words.
    Harness(String),
    NoTurn,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::FolderGone => tr("task-folder-is-gone").into(),
            Self::Differs { what, wanted, found } => {
                tr!("task-setting-differs", what, wanted = one_line(wanted, 100), found = one_line(found, 100))
            }
            Self::Harness(words) => one_line(words, 300),
            Self::NoTurn => tr("task-began-no-turn").into(),
        })
    }
}

/// A task that has not begun, as a report tells of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unstarted {
    pub id: SessionId,
    pub title: String,
    pub cwd: String,
    pub state: UnstartedState,
    pub reason: String,
    /// When it was queued, withdrawn or refused.
    pub since: Millis,
    /// Where it is queued, unless that is here.
    pub harness: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnstartedState {
    Queued,
    Withdrawn,
    Failed,
}
