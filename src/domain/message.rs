//! Messages to the model, and who stands behind them.

use serde::{Deserialize, Serialize};

use super::Millis;
use super::grant::Grant;
use super::money::Currency;

/// Opens everything that our gates tell a model or put on a card.
pub const SIGNATURE: &str = "[dsh-watch]";

// What the gates and the plugin tell a model is in its log. These words of theirs are read back from there.
pub const RUN_HAD_ENDED: &str = "The run had ended";
pub const APPROVAL_TIMED_OUT: &str = "The approval was refused because nobody answered";
pub const QUESTION_TIMED_OUT: &str = "ASK_TIMEOUT: nobody answered";
pub const NOBODY_COULD_APPROVE: &str = "Plan gate: nobody could approve";

/// What one of our own messages is for. It is spelled in the request id, which the harness logs unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Notice,
    /// A notice that takes up a run which had ended.
    Resume,
    Say,
    Release,
    Inject,
    /// Why the operator denied a call. It gives the model a reason, and the run no new directions.
    Reason,
}

impl Purpose {
    fn prefix(self) -> &'static str {
        match self {
            Self::Notice => "dsh-watch:notice:",
            Self::Resume => "dsh-watch:notice:resume:",
            Self::Say => "dsh-watch:say:",
            Self::Release => "dsh-watch:release:",
            Self::Inject => "dsh-watch:inject:",
            Self::Reason => "dsh-watch:reason:",
        }
    }

    pub fn request_id(self, unique: impl std::fmt::Display) -> String {
        format!("{}{unique}", self.prefix())
    }

    /// A release's request id is the same for each press and each console, so that the harness drops a repeat.
    pub fn release_id(hold: Millis, grant: Option<Grant>) -> String {
        Self::Release.request_id(grant.map_or_else(|| hold.to_string(), |grant| format!("{hold}:{}", grant.to_id())))
    }

    /// A resume's request id is the same for every process and for the operator, so that the harness drops a repeat.
    /// `earlier_task` is the first turn of the task that is meant, unless that is the run's last.
    pub fn resume_id(turn: u32, ended: Millis, earlier_task: Option<u32>) -> String {
        let task = earlier_task.map(|first_turn| format!(":{first_turn}")).unwrap_or_default();
        Self::Resume.request_id(format!("{turn}-{ended}{task}"))
    }

    pub fn of(request_id: &str) -> Option<Self> {
        [Self::Resume, Self::Notice, Self::Say, Self::Release, Self::Inject, Self::Reason]
            .into_iter()
            .find(|purpose| request_id.starts_with(purpose.prefix()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Author {
    Person,
    /// A person pressed the release key.
    Release,
    /// A prompt that came through no client: a parent's task for its child, a root's command line, or a plugin's.
    /// A run's inbox tells the last from the others, and makes it [`Self::Injected`].
    Task,
    /// One of our gates.
    Notice,
    /// The operator added it as context, or as the reason for a denial. It resets and releases nothing.
    Context,
    /// A goal's next round.
    Goal,
    /// Context that the harness or a plugin added, by its kind.
    Injected(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub id: String,
    pub request_id: Option<String>,
    pub author: Author,
    pub text: String,
}

/// When a message reaches the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lane {
    /// At the next step: a steer.
    NextStep,
    /// In a turn of its own: a queued prompt.
    NextTurn,
}

const RELEASE_WORDS: [&str; 5] = ["continue", "继续", "放行", "别停", "照常"];

impl Message {
    pub fn is_human(&self, in_root: bool) -> bool {
        matches!(self.author, Author::Person | Author::Release) || (in_root && self.author == Author::Task)
    }

    pub fn is_scheduled(&self) -> bool {
        matches!(&self.author, Author::Injected(kind) if kind == "schedule")
    }

    /// The plugin's messages have no request id, so only the words tell.
    pub fn is_resumption(&self) -> bool {
        let words = self.text.strip_prefix(SIGNATURE).unwrap_or_default();
        self.author == Author::Notice && words.trim_start().starts_with(RUN_HAD_ENDED)
    }

    /// The first turn of the earlier task that this resume takes up.
    pub fn resumed_task(&self) -> Option<u32> {
        self.request_id.as_ref()?.strip_prefix(Purpose::Resume.prefix())?.split_once(':')?.1.parse().ok()
    }

    /// When the hold began for which the release key sent this message.
    pub fn released_hold(&self) -> Option<Millis> {
        self.release_name()?.split(':').next()?.parse().ok()
    }

    /// How much more that release allows, if it is about a budget. `currency` is the one in force.
    pub fn released_grant(&self, currency: Currency) -> Option<Grant> {
        Grant::from_id(self.release_name()?.split_once(':')?.1, currency)
    }

    fn release_name(&self) -> Option<&str> {
        self.request_id.as_ref()?.strip_prefix(Purpose::Release.prefix())
    }

    /// Whether this is the release key, or nothing but a release word.
    pub fn asks_release(&self) -> bool {
        self.author == Author::Release || RELEASE_WORDS.iter().any(|word| self.letters().eq(word.chars()))
    }

    pub fn begins_with_release_word(&self) -> bool {
        RELEASE_WORDS.iter().any(|word| self.letters().take(word.chars().count()).eq(word.chars()))
    }

    fn letters(&self) -> impl Iterator<Item = char> {
        self.text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_release_word_releases() {
        let asks = |text: &str| {
            Message { id: String::new(), request_id: None, author: Author::Person, text: text.into() }.asks_release()
        };
        for text in ["continue", " Continue!\n", "CONTINUE.", "继续。", "放行", "别停！", "「照常」"] {
            assert!(asks(text), "{text}");
        }
        for text in ["don't continue", "不要继续", "continue with the tests", "discontinue", "", "!"] {
            assert!(!asks(text), "{text}");
        }
    }
}
