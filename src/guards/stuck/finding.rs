//! What the stuck gate finds, and its words for that.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::Millis;
use crate::domain::text::span;
use crate::domain::words::tr;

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
                tr!(
                    "{count} of the last {of} calls were made before, with the same result. The last: {call}",
                    count,
                    of,
                    call
                )
            }
            Self::SameError { count, error } => tr!("the same error in {count} steps: {error}", count, error),
            Self::SameAnswer { count, answer } => {
                tr!("the same answer came {count} times, whatever was changed between: {answer}", count, answer)
            }
            Self::BackAndForth { count, call } => {
                tr!("{count} edits in a row only brought back what was there before. The last: {call}", count, call)
            }
            Self::SameAfterCompactions { count } => {
                tr!("it did the same work again before each of the last {count} compactions", count)
            }
            Self::Handovers { count, call } => {
                tr!(
                    "agents handed words or a task to each other {count} times, with no work between. The last: {call}",
                    count,
                    call
                )
            }
            Self::IdleRounds { rounds } => tr!("{rounds} rounds of the goal in a row made no call", rounds),
            Self::LoopingReply { bytes, passage } => {
                tr!("the reply repeated itself for {size} KB: \"{passage}\"", size = bytes / 1024, passage)
            }
            Self::LongWait { millis, call } => {
                tr!("it has waited for {span} with unchanged results: {call}", span = span(*millis), call)
            }
        })
    }
}
