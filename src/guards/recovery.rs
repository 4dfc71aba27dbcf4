//! Runs that stumble: when one has stalled, when and how often one is taken up again, and the reasons for each.

use serde::{Deserialize, Serialize};

use super::Finding;
use super::settings::table;
use crate::domain::event::Retry;
use crate::domain::text::span;
use crate::domain::{DAY, MINUTE, Millis, SECOND};
use crate::words::{phrase, tr};

table! {
    "resumeEnabled" resumes: bool = true, phrase("setting-resumeEnabled");
    "resumeAfterCrash" resumes_after_crash: bool = false, phrase("setting-resumeAfterCrash");
    "resumeDelayMs" delay_ms: Millis = 30 * SECOND, phrase("setting-resumeDelayMs");
    "resumeMaxTries" max_tries: u64 = 8, phrase("setting-resumeMaxTries");
    "stallMs" stall_ms: Millis = 5 * MINUTE, phrase("setting-stallMs");
    "stallInterruptMs" interrupt_ms: Millis = 0, phrase("setting-stallInterruptMs");
}

pub const LONGEST_DELAY: Millis = 15 * MINUTE;
/// How long a run waits for times that its provider names, from the first such fault since the last progress.
pub const LONGEST_NAMED_WAIT: Millis = DAY;
/// The most resumes, and the most interruptions, between two messages of a person.
pub const MOST_UNATTENDED: u32 = 24;

/// The daemon's intention to take up the run after the root's `turn` has died.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub turn: u32,
    pub due: Millis,
    /// Counted from the last progress.
    pub attempt: u32,
    /// In English, or as the provider wrote it.
    pub cause: String,
    /// Set where the words of `cause` are ours.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause_kind: Option<Cause>,
    /// The provider has named the time, so this uses up no try.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provider_named: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Crash,
    CallAsText,
}

impl Cause {
    pub fn words(self) -> &'static str {
        match self {
            Self::Crash => tr("interrupted-harness-died"),
            Self::CallAsText => tr("its-last-words-are-tool-call"),
        }
    }
}

impl Plan {
    pub fn cause_words(&self) -> &str {
        self.cause_kind.map_or(&self.cause, |kind| kind.words())
    }
}

/// Why a run is not resumed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Refusal {
    #[error("{}", tr!("giving-up-after-count-tries-without-progress", count = tries))]
    NoProgress { tries: u64 },
    #[error("{}", tr!("giving-up-after-count-resumes-since", count = resumes))]
    TooManyResumes { resumes: u32 },
    #[error("{}", tr!("provider-limit-lasts-span", span = span(*millis)))]
    LongLimit { millis: Millis },
    #[error("{}", tr("run-is-disarmed"))]
    SwitchedOff,
    #[error("{finding}")]
    Gate { finding: Finding },
}

/// What a run is waiting for, where that is no person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Awaited {
    Retry(Retry),
    Call { call: String },
    Reply,
    Harness,
    SubAgent { name: String, awaited: Box<Self> },
}

impl std::fmt::Display for Awaited {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&match self {
            Self::Retry(why) => tr!("model-request-keeps-failing-why", why),
            Self::Call { call } => tr!("call-text", call),
            Self::Reply => tr("model-reply").into(),
            Self::Harness => tr("the-harness").into(),
            Self::SubAgent { name, awaited } => tr!("what-in-sub-agent-name", what = awaited, name),
        })
    }
}

impl Settings {
    pub fn delay(&self, attempt: u32) -> Millis {
        let doubled = self.delay_ms.saturating_mul(1 << attempt.saturating_sub(1).min(30));
        doubled.min(LONGEST_DELAY.max(self.delay_ms))
    }
}
