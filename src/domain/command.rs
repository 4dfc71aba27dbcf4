//! What we ask of the harness.

use serde::{Deserialize, Serialize};

use super::SessionId;
use super::message::Lane;
use super::request::Settlement;
use super::usage::Route;

/// An agent, with what the harness needs to reach it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub id: SessionId,
    /// Set for a sub-agent, which is reached only through its parent.
    pub parent: Option<SessionId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    Prompt {
        to: Address,
        request_id: String,
        lane: Lane,
        text: String,
    },
    /// Context for the next step, which starts no turn. It needs the plugin.
    Inject {
        to: SessionId,
        request_id: String,
        text: String,
    },
    /// Takes an undelivered message out of the inbox.
    Withdraw {
        from: SessionId,
        message_id: String,
    },
    /// Ends the turn that it names. It is never retried: the engine asks again while that is still right.
    Cancel {
        agent: Address,
        turn: u32,
    },
    /// Ends a command or a workflow that runs in the background.
    KillJob {
        owner: SessionId,
        job: String,
    },
    Settle {
        request: String,
        with: Settlement,
    },
    /// Gives a waiting message new words.
    Rewrite {
        root: SessionId,
        message_id: String,
        text: String,
    },
    /// Makes a queued message a steer.
    Promote {
        root: SessionId,
        message_id: String,
    },
    /// One of the harness's own commands, like `/compact`.
    Slash {
        root: SessionId,
        line: String,
    },
    /// This also changes the harness's default model.
    SelectModel {
        root: SessionId,
        route: Route,
    },
    /// This also ends the goal's running turn.
    PauseGoal {
        root: SessionId,
        id: String,
        revision: u64,
    },
    ResumeGoal {
        root: SessionId,
        id: String,
        revision: u64,
    },
    /// Raises the limit of a goal that is out of rounds. Its revision goes up by one.
    ExtendGoal {
        root: SessionId,
        id: String,
        revision: u64,
        max_rounds: u64,
    },
}

/// The line for the harness, if `text` has the form of a command. A path has a further slash or a dot in its first word,
/// and a space in front makes any text a message.
pub fn slash_line(text: &str) -> Option<String> {
    let line = text.strip_prefix('/')?.trim_end();
    let (name, rest) = line.split_at(line.find(char::is_whitespace).unwrap_or(line.len()));
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c));
    is_name.then(|| format!("/{}{rest}", name.to_lowercase()))
}

impl Command {
    /// For the log, which must not hold the command's text.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Prompt { .. } => "prompt",
            Self::Inject { .. } => "inject",
            Self::Withdraw { .. } => "withdraw",
            Self::Cancel { .. } => "cancel",
            Self::KillJob { .. } => "kill-job",
            Self::Settle { .. } => "settle",
            Self::Rewrite { .. } => "rewrite",
            Self::Promote { .. } => "promote",
            Self::Slash { .. } => "slash-command",
            Self::SelectModel { .. } => "select-model",
            Self::PauseGoal { .. } => "pause-goal",
            Self::ResumeGoal { .. } => "resume-goal",
            Self::ExtendGoal { .. } => "extend-goal",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_told_from_a_path_and_from_text() {
        for (text, line) in [
            ("/compact", Some("/compact")),
            ("/Goal Move it\nall ", Some("/goal Move it\nall")),
            ("/nonsense", Some("/nonsense")),
            (" /compact", None),
            ("/etc/hosts has it", None),
            ("/notes.md", None),
            ("// a comment", None),
            ("/", None),
        ] {
            assert_eq!(slash_line(text).as_deref(), line, "{text}");
        }
    }
}
