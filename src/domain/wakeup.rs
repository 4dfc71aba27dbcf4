//! What is worth waking a person for, and what they can do about it from a phone.

use serde::{Deserialize, Serialize};

use super::money::Money;
use super::result::RunResult;
use super::secret::masked;
use super::text::one_line;
use super::{Millis, SessionId};
use crate::words::{phrase, tr};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Waiting,
    Timeout,
    Gate,
    Warning,
    Ended,
    Failed,
    Stalled,
    Link,
    Disk,
    /// The queue has no task left that could start by itself.
    Queue,
    /// A test of a channel, or the answer to a button. It is sent whatever the settings name.
    #[default]
    Test,
}

impl Kind {
    pub const NAMED: [(&str, Self); 10] = [
        (phrase("waiting"), Self::Waiting),
        (phrase("timeout"), Self::Timeout),
        (phrase("gate"), Self::Gate),
        (phrase("warning"), Self::Warning),
        (phrase("ended"), Self::Ended),
        (phrase("failed"), Self::Failed),
        (phrase("stalled"), Self::Stalled),
        (phrase("link"), Self::Link),
        (phrase("disk"), Self::Disk),
        (phrase("queue"), Self::Queue),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED.iter().find(|(_, kind)| *kind == self).map_or(tr("test"), |(name, _)| tr(name))
    }
}

/// What a program is told. Its texts are safe, single lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Wakeup {
    /// The same on every channel and in every try.
    pub id: String,
    pub kind: Kind,
    pub time: Millis,
    pub machine: String,
    pub harness: String,
    /// None for the link.
    pub session: Option<SessionId>,
    pub title: String,
    pub cwd: Option<String>,
    pub text: String,
    /// The id of the request that waits.
    pub request: Option<String>,
    /// Those of its question, where it has only one.
    pub options: Vec<String>,
    /// When the request's countdown ends.
    pub deadline: Option<Millis>,
    /// It repeats an earlier one.
    pub reminder: bool,
    /// How the run ended, on `ended` and `failed`.
    pub result: Option<RunResult>,
    /// The daemon will try to take the run up again.
    pub resuming: bool,
    /// When it will.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumes_at: Option<Millis>,
}

impl Wakeup {
    /// What names the run and the harness is filled in when it is sent.
    pub fn new(kind: Kind, time: Millis, session: Option<SessionId>, text: &str) -> Self {
        Self { kind, time, session, text: one_line(&masked(text), 300), ..Self::default() }
    }
}

/// What a person is shown of a wake-up, away from the console.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sheet {
    /// All that a decision needs. It may be long.
    pub full: String,
    /// One line in our own words, with no text of the harness.
    pub brief: String,
    pub matter: Option<Matter>,
    pub buttons: Vec<(String, Deed)>,
    pub urgency: Urgency,
    /// What the agent said and did last. It is left out where it would cost `full` its place.
    #[serde(default)]
    pub background: String,
    /// The run's id and its cost, in our own words.
    #[serde(default)]
    pub footing: String,
    #[serde(default)]
    pub is_question: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Urgency {
    /// It arrives without a sound.
    Quiet,
    #[default]
    Trouble,
    /// Work waits for the person. It is never put off, and never part of a summary.
    Urgent,
}

/// Something that a person can settle.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Matter {
    pub root: SessionId,
    pub what: What,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum What {
    Request(String),
    /// By the time at which it began.
    Hold(Millis),
    /// The run has left work undone after this turn.
    Ending(u32),
}

/// What a button does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deed {
    /// The option at this place.
    Choose(usize),
    Allow,
    Deny,
    Release(Option<Money>),
    Stop,
    Resume,
    /// It only shows that a tap arrives.
    Confirm,
}

impl Deed {
    /// Whether it would be blind without the request's whole text.
    pub fn needs_text(self) -> bool {
        matches!(self, Self::Choose(_) | Self::Allow)
    }
}

/// Names what a wake-up is about, so that a channel is told of it once, whatever happens to the daemon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mark {
    /// Something that happens once.
    Once(String),
    /// A trouble, which can come again after its end.
    Begin(String),
    /// The end of that trouble. Only a channel that was told of its beginning is told of it.
    End(String),
}

/// A wake-up, with what the channels and the terminals need to show it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Announcement {
    pub wakeup: Wakeup,
    pub sheet: Sheet,
    pub mark: Mark,
    /// False for the end of a trouble that only an earlier daemon can have announced.
    pub is_for_terminal: bool,
}

impl Announcement {
    pub fn new(mut wakeup: Wakeup, mark: Mark, brief: &str) -> Self {
        wakeup.id = match &mark {
            Mark::Once(name) => hashed(name),
            recurring => hashed(&format!("{recurring:?} {}", wakeup.time)),
        };
        let sheet = Sheet { full: wakeup.text.clone(), brief: brief.into(), ..Sheet::default() };
        Self { wakeup, sheet, mark, is_for_terminal: true }
    }
}

/// A short name that gives nothing of `text` away.
pub fn hashed(text: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes()))
}
