//! A tool call, and what came of it.

use serde::{Deserialize, Serialize};

use crate::domain::message::SIGNATURE;
use crate::domain::output;
use crate::domain::text::one_line;
use crate::words::tr;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// Equal for identical calls. It is taken from the complete arguments.
    pub fingerprint: u64,
    /// Equal for calls that differ only in their digits.
    pub shape: u64,
    /// The argument that says most: the command, the path, the pattern.
    pub subject: String,
    pub arguments: String,
    /// Made by code inside another call.
    pub nested: bool,
    /// What it asks to change. A client reads that from the log.
    #[serde(skip)]
    pub changes: Vec<Change>,
}

impl Call {
    /// Whether the call itself is a question to a person.
    pub fn asks_person(&self) -> bool {
        matches!(self.tool.as_str(), "ask_user_question" | "exit_plan_mode")
    }

    /// One line that tells it from other calls.
    pub fn name(&self) -> String {
        [one_line(&self.tool, 40), one_line(&self.subject, 120)].join(" ")
    }

    /// A shell call's command and where it runs; of any other call, all its arguments.
    pub fn in_full(&self) -> String {
        let arguments = serde_json::from_str::<serde_json::Value>(&self.arguments).unwrap_or_default();
        if self.is_shell() {
            let place = arguments["workdir"].as_str().map(|dir| tr!("in-dir", dir)).unwrap_or_default();
            return format!("$ {}{place}", self.subject);
        }
        let Some(fields) = arguments.as_object() else { return format!("{} {}", self.tool, self.arguments) };
        let field = |(name, value): (&String, &serde_json::Value)| match value.as_str() {
            Some(text) if text.contains('\n') => format!("\n{name}:\n{text}"),
            Some(text) => format!("\n{name}: {text}"),
            None => format!("\n{name}: {value:#}"),
        };
        // The short ones first, so that a file's name comes before its content.
        let mut fields: Vec<_> = fields.iter().map(field).collect();
        fields.sort_by_key(String::len);
        format!("{}{}", self.tool, fields.concat())
    }

    pub fn is_shell(&self) -> bool {
        is_shell(&self.tool)
    }
}

pub fn is_shell(tool: &str) -> bool {
    matches!(tool, "bash" | "pwsh")
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub call_id: String,
    pub text: String,
    /// Equal for equal results. It is taken from the complete text.
    pub digest: u64,
    /// Equal for results that differ only in what each run of a command changes, such as its duration.
    pub gist: u64,
    pub lines: usize,
    pub is_error: bool,
    pub code: Option<String>,
    pub exit: Option<i32>,
    /// What it changed, where the harness says so.
    pub changes: Vec<Change>,
}

/// A file, or a piece of one, before and after.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    pub path: String,
    pub old: String,
    pub new: String,
}

impl Outcome {
    /// The harness reports a non-zero exit as a success.
    pub fn failed(&self) -> bool {
        self.is_error || self.exit.is_some_and(|exit| exit != 0)
    }

    /// The line that says most.
    pub fn telling_line(&self) -> String {
        if self.failed() { output::line_of_failure(&self.text) } else { output::last_line(&self.text) }
    }

    /// The call ran to its end, so the result says something about it.
    pub fn is_the_calls_own(&self) -> bool {
        !self.was_aborted() && !self.was_denied()
    }

    /// One of our gates gave this result, and the call never ran.
    pub fn was_denied(&self) -> bool {
        self.is_error && self.text.trim_start_matches("Error: ").starts_with(SIGNATURE)
    }

    /// The call was cut short, so its result says nothing about the call.
    pub fn was_aborted(&self) -> bool {
        self.code.as_deref().is_some_and(|code| code.contains("ABORTED") || code == "TOOL_OUTCOME_UNKNOWN")
    }
}
