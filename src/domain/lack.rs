//! What a harness can lack that its guarding needs. Each lowers the protection that is shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::drill::Scene;
use crate::words::tr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Lack {
    /// This scene went wrong in the last drill.
    Drill(Scene, Flaw),
    /// The last drill tried no gate, for this reason.
    Unstaged(Flaw),
    /// Each drill that the daemon began by itself was cut short.
    Undrilled,
    Hook(Hook),
    Method(Method),
}

/// A place where the harness waits for the plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hook {
    Step,
    Request,
    Call,
    Stream,
    /// One that only a newer plugin knows.
    #[serde(other)]
    Other,
}

/// What the daemon needs a method of the harness's API for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Cancel,
    CancelChild,
    KillJob,
    Prompt,
    Settle,
}

/// Why a scene of a drill went wrong, where the settings are not the cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    Hook(Hook),
    Method(Method),
    NoLogin,
    /// With the link's last error.
    Unlinked(String),
    /// The harness would not start the session, with this error.
    Unstaged(String),
    /// An order failed with these words.
    OrderFailed(String),
    /// The turn ended, or stood still, after this many steps.
    EndedEarly(u64),
    Stalled(u64),
    /// The gates were not told of what the script did.
    Unseen,
    NotDenied,
    NotHeld,
    NotResumed,
    NotShown,
    NotAnswered,
    ChildRuns,
    JobRuns,
    NotAsked,
}

impl Lack {
    /// What has failed in the last drill.
    pub fn failed_subject(&self) -> Option<&'static str> {
        match self {
            Self::Drill(scene, _) => Some(scene.subject()),
            Self::Unstaged(_) => Some(tr("drill-of-no-gate")),
            _ => None,
        }
    }

    /// Whether this is a failed scene whose words already tell of `cause`.
    pub fn is_due_to(&self, cause: &Self) -> bool {
        match (self, cause) {
            (Self::Drill(_, Flaw::Hook(its)), Self::Hook(hook)) => its == hook,
            (Self::Drill(_, Flaw::Method(its)), Self::Method(method)) => its == method,
            _ => false,
        }
    }
}

impl Method {
    pub const ALL: [Self; 5] = [Self::Cancel, Self::CancelChild, Self::KillJob, Self::Prompt, Self::Settle];

    /// The harness needs one of them.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Cancel => &["session/cancel"],
            Self::CancelChild => &["subagents/interruptByParent", "subagents/interruptByUser"],
            Self::KillJob => &["job/kill"],
            Self::Prompt => &["session/prompt"],
            Self::Settle => &["$events/result"],
        }
    }
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Drill(scene, why) => {
                f.write_str(&tr!("subject-failed-its-drill-why", subject = scene.subject(), why))
            }
            Self::Unstaged(why) => f.write_str(&tr!("drill-tried-no-gate-why", why)),
            Self::Undrilled => f.write_str(tr("no-drill-came-to-its-end")),
            Self::Hook(hook) => hook.fmt(f),
            Self::Method(method) => method.fmt(f),
        }
    }
}

/// What it means that the harness doesn't call this one.
impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Step => tr("plugin-is-not-asked-before-steps"),
            Self::Request => tr("plugin-is-not-asked-before-requests"),
            Self::Call => tr("plugin-is-not-asked-before-calls"),
            Self::Stream => tr("plugin-is-not-shown-replies"),
            Self::Other => tr("plugin-lacks-hook"),
        })
    }
}

/// What it means that the harness doesn't have this one.
impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let loss = match self {
            Self::Cancel => tr("without-it-no-turn-is-stopped"),
            Self::CancelChild => tr("without-it-no-sub-agent-is-stopped"),
            Self::KillJob => tr("without-it-no-job-is-ended"),
            Self::Prompt => tr("without-it-no-run-is-steered"),
            Self::Settle => tr("without-it-nothing-is-answered"),
        };
        f.write_str(&tr!("harness-lacks-method-loss", names = self.names().join(tr("between-names-or")), loss))
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Hook(hook) => hook.to_string(),
            Self::Method(method) => method.to_string(),
            Self::NoLogin => tr("drill-found-no-login").into(),
            Self::Unlinked(why) => tr!("drill-found-no-link-why", why),
            Self::Unstaged(why) => tr!("drill-found-no-session-why", why),
            Self::OrderFailed(why) => why.clone(),
            Self::EndedEarly(steps) => tr!("drill-turn-ended-after-steps", steps),
            Self::Stalled(steps) => tr!("drill-stood-still-after-steps", steps),
            Self::Unseen => tr("drill-was-not-seen").into(),
            Self::NotDenied => tr("drill-denied-calls-ran").into(),
            Self::NotHeld => tr("drill-held-run-went-on").into(),
            Self::NotResumed => tr("drill-release-did-nothing").into(),
            Self::NotShown => tr("drill-question-was-not-shown").into(),
            Self::NotAnswered => tr("drill-answer-was-lost").into(),
            Self::ChildRuns => tr("drill-stop-left-agent").into(),
            Self::JobRuns => tr("drill-stop-left-job").into(),
            Self::NotAsked => tr("drill-change-was-not-asked-about").into(),
        })
    }
}
