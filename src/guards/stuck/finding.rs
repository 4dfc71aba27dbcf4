//! What the stuck gate finds, and its words for that.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::Millis;
use crate::domain::text::span;
use crate::words::tr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Finding {
    NothingNew { count: u64, of: u64, call: String },
    SameError { count: u64, error: String },
    SameAnswer { count: u64, answer: String },
    BackAndForth { count: u64, call: String },
    SameAfterCompactions { count: u64 },
    IdleRounds { rounds: u64 },
    Handovers { count: u64, call: String },
    LoopingReply { bytes: u64, passage: String },
    LongWait { millis: Millis, call: String },
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::NothingNew { count, of, call } => {
                tr!("count-of-last-calls-were-made-before", count, of, call)
            }
            Self::SameError { count, error } => tr!("same-error-in-count-steps", count, error),
            Self::SameAnswer { count, answer } => {
                tr!("same-answer-came-count-times", count, answer)
            }
            Self::BackAndForth { count, call } => {
                tr!("count-edits-in-row-only-brought", count, call)
            }
            Self::SameAfterCompactions { count } => {
                tr!("it-did-same-work-again-before", count)
            }
            Self::Handovers { count, call } => {
                tr!("agents-handed-words-or-task", count, call)
            }
            Self::IdleRounds { rounds } => tr!("rounds-of-goal-in-row-made", rounds),
            Self::LoopingReply { bytes, passage } => {
                tr!("reply-repeated-itself-for-size-kb", size = bytes / 1024, passage)
            }
            Self::LongWait { millis, call } => {
                tr!("it-has-waited-for-span", span = span(*millis), call)
            }
        })
    }
}
