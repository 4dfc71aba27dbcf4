//! Why a call or a command of a channel has failed.

use serde::{Deserialize, Serialize};

use crate::words::tr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum CallError {
    #[error("{}", tr!("no-answer-within-seconds-s", seconds))]
    NoAnswer { seconds: u64 },
    /// `said` is the end of the command's standard error.
    #[error("{}{}{said}", tr!("it-was-ended-after-seconds-s", seconds), if said.is_empty() { "" } else { ": " })]
    Killed { seconds: u64, said: String },
    #[error("{}", tr("there-is-no-such-program"))]
    NoProgram,
    #[error("{}", tr("server-is-silent"))]
    ServerSilent,
    #[error("{}", tr("server-ends-subscription"))]
    SubscriptionEnded,
    #[error("{}", tr!("no-button-can-work", why))]
    TapsRefused { why: Box<Self> },
    /// In the words of the server, the command or the system. Earlier releases stored every failure so.
    #[error("{0}")]
    #[serde(untagged)]
    Other(String),
}

impl CallError {
    pub fn other(words: impl ToString) -> Self {
        Self::Other(words.to_string())
    }

    /// Passes each text that is not ours through `clean`, since it may hold a secret.
    pub fn cleaned(self, clean: &impl Fn(&str) -> String) -> Self {
        match self {
            Self::Killed { seconds, said } => Self::Killed { seconds, said: clean(&said) },
            Self::TapsRefused { why } => Self::TapsRefused { why: why.cleaned(clean).into() },
            Self::Other(words) => Self::Other(clean(&words)),
            ours => ours,
        }
    }
}
