//! What an operator wants done to a run, and what became of that.

use serde::{Deserialize, Serialize};

use crate::domain::command::{Command, slash_line};
use crate::domain::message::Lane;
use crate::domain::money::Money;
use crate::domain::request::Settlement;
use crate::domain::{Millis, SessionId};
use crate::guards::entry::Target;
use crate::words::tr;

/// An order acts on the hold, the request or the turn that it names, or on nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Say(Outgoing),
    /// A command that no gate has a say in.
    Send(Command),
    Settle {
        request: String,
        with: Settlement,
    },
    /// Says no to an approval or a plan, and tells the model why. `id` names that message.
    Deny {
        request: String,
        reason: String,
        id: String,
    },
    TimeOut {
        request: String,
    },
    Typing {
        request: String,
        is_typing: bool,
    },
    /// With an amount, it allows that much more money.
    Release(Target, Option<Money>),
    /// Takes up the run as this turn of its root left it.
    Resume(u32),
    /// Calls off the resume that is planned after this turn.
    DeclineResume(u32),
    /// Ends what the run has been waiting for since this sign of life.
    Interrupt(Millis),
    Disarm(Target),
    Arm,
    /// It withdraws a task that has not begun.
    Stop,
    /// Starts a task now, whatever it waits for.
    Start,
    /// Marks the run reviewed as this turn has left it, or without one takes the mark off.
    Review(Option<u32>),
}

impl Order {
    /// A message for the run's root, unless its text is one of the harness's commands, such as `/compact`.
    pub fn of_words(root: &SessionId, outgoing: Outgoing) -> Self {
        match slash_line(&outgoing.text) {
            Some(line) => Self::Send(Command::Slash { root: root.clone(), line }),
            None => Self::Say(Outgoing { text: outgoing.text.trim().into(), ..outgoing }),
        }
    }
}

/// The operator's message to a run's root.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outgoing {
    pub request_id: String,
    /// `None` injects it as context, which starts no turn.
    pub lane: Option<Lane>,
    pub text: String,
}

/// An order has one or more of these, in this order. The last is `Confirmed` or a failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// The harness takes no steer there now. The daemon sends the message when the turn ends.
    Deferred,
    /// The harness or the journal has it, so it is no longer lost if the client ends.
    Taken,
    /// The run shows its effect. The text tells what was done.
    Confirmed(String),
    /// What it names is gone, so nothing was done.
    Stale,
    /// It doesn't fit what is in force, and has to be given differently.
    Unfit(String),
    /// `what` is in our own words. The `cause` may quote the harness, and has its fix on a second line.
    Failed { what: String, cause: Option<String> },
}

impl Outcome {
    pub fn failed(what: &str) -> Self {
        Self::Failed { what: what.into(), cause: None }
    }

    /// One line that says why the order did nothing, or may not have.
    pub fn failure(&self) -> Option<String> {
        match self {
            Self::Deferred | Self::Taken | Self::Confirmed(_) => None,
            Self::Stale => Some(tr("nothing-was-done").into()),
            Self::Unfit(why) => why.lines().next().map(String::from),
            Self::Failed { what, cause: None } => Some(what.clone()),
            Self::Failed { what, cause: Some(cause) } => {
                Some(format!("{what}: {}", cause.lines().next().unwrap_or_default().trim_end_matches(['.', '。'])))
            }
        }
    }
}
