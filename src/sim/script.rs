//! What a simulated agent does, one step at a time.

use std::time::Duration;

use serde_json::{Value, json};

use super::wire::CWD;

/// Stands in for the model, and decides what its tools return. Any `FnMut(Seen) -> Step` is one.
pub trait Script: Send + 'static {
    fn next_step(&mut self, seen: Seen) -> Step;
}

impl<F: FnMut(Seen) -> Step + Send + 'static> Script for F {
    fn next_step(&mut self, seen: Seen) -> Step {
        self(seen)
    }
}

/// A script that plays these steps whatever happens, then says "Done."
pub fn steps(steps: impl IntoIterator<Item = Step, IntoIter: Send + 'static>) -> impl Script {
    let mut steps = steps.into_iter();
    move |_: Seen| steps.next().unwrap_or_else(|| Step::say("Done."))
}

/// What happened since the script was last asked.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub delivered: Vec<Delivered>,
    /// None if the last step made no call, or was cancelled before it could.
    pub result: Option<ToolResult>,
}

#[derive(Clone, Debug)]
pub struct Delivered {
    pub request_id: String,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
    /// Such as `ASK_TIMEOUT` or `ABORTED`. A refused approval has none.
    pub code: Option<String>,
}

/// One model reply. Without a call it ends the turn.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub(super) reasoning: String,
    pub(super) text: String,
    pub(super) call: Option<Call>,
    pub(super) uncached: u64,
    pub(super) cached: u64,
    pub(super) delay: Duration,
    pub(super) drip: Duration,
    /// The provider's error, by code and message, which ends the turn after this reply.
    pub(super) fault: Option<(String, String)>,
    /// What the task's check prints, if it fails after this reply.
    pub(super) failed_check: Option<String>,
}

impl Step {
    pub fn say(text: impl Into<String>) -> Self {
        Self { text: text.into(), uncached: 1_000, cached: 30_000, ..Self::default() }
    }

    pub fn call(call: Call) -> Self {
        Self { call: Some(call), ..Self::say("") }
    }

    pub fn then_failing(self, code: &str, message: &str) -> Self {
        Self { fault: Some((code.into(), message.into())), ..self }
    }

    pub fn then_failing_check(self, output: &str) -> Self {
        Self { failed_check: Some(output.into()), ..self }
    }

    pub fn saying(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    pub fn thinking(self, reasoning: impl Into<String>) -> Self {
        Self { reasoning: reasoning.into(), ..self }
    }

    pub fn usage(self, uncached: u64, cached: u64) -> Self {
        Self { uncached, cached, ..self }
    }

    /// The wait before the first chunk.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// The wait after each word of text or reasoning.
    pub fn drip(self, drip: Duration) -> Self {
        Self { drip, ..self }
    }
}

/// A tool call, with the result that it has if it is left to finish.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub(super) name: String,
    pub(super) arguments: Value,
    pub(super) result: ToolResult,
    pub(super) meta: Option<Value>,
    pub(super) takes: Duration,
}

impl Call {
    pub fn new(name: &str, arguments: Value, output: impl Into<String>) -> Self {
        let result = ToolResult { text: output.into(), ..ToolResult::default() };
        Self { name: name.to_owned(), arguments, result, ..Self::default() }
    }

    pub fn bash(command: &str, description: &str, output: &str, exit_code: i32) -> Self {
        let output = if exit_code == 0 { output.to_owned() } else { format!("{output}\n[exit code: {exit_code}]") };
        Self::new("bash", json!({"command": command, "description": description}), output).meta(json!({"cwd": CWD}))
    }

    /// A file of `total` lines that starts with `text`.
    pub fn read(file: &str, text: &str, total: usize) -> Self {
        let path = format!("{CWD}/{file}");
        let numbered = || (1..).zip(text.lines());
        let listing: String = numbered().map(|(number, line)| format!("{number}: {line}\n")).collect();
        let lines: Vec<Value> = numbered().map(|(number, line)| json!({"number": number, "text": line})).collect();
        let footer = match lines.len() {
            shown if shown < total => format!("Showing lines 1-{shown} of {total}"),
            _ => format!("End of file - total {total} lines"),
        };
        let output = format!("<path>{path}</path>\n<type>file</type>\n<content>\n{listing}\n({footer})\n</content>");
        let meta = json!({"path": path, "offset": 1, "lines": lines, "totalLines": total});
        Self::new("read", json!({"file_path": file}), output).meta(meta)
    }

    pub fn edit(file: &str, old: &str, new: &str) -> Self {
        let path = format!("{CWD}/{file}");
        let arguments = json!({"file_path": file, "old_string": old, "new_string": new});
        Self::new("edit", arguments, format!("The file {path} has been updated successfully."))
            .meta(json!({"path": path, "diffs": [{"path": path, "oldText": old, "newText": new}]}))
    }

    pub fn write(file: &str, content: &str) -> Self {
        let output = format!("<path>{CWD}/{file}</path>\n<type>file</type>\n<content>\nCreated file\n</content>");
        Self::new("write", json!({"file_path": file, "content": content}), output)
    }

    /// Each item is its text and one of `pending`, `in_progress` and `completed`.
    pub fn todos(items: &[(&str, &str)]) -> Self {
        let [pending, active, done] = ["pending", "in_progress", "completed"]
            .map(|wanted| items.iter().filter(|(_, status)| *status == wanted).count());
        let todos: Vec<Value> = items.iter().map(|(text, status)| json!({"content": text, "status": status})).collect();
        let output = format!("Updated todo list: {pending} pending, {active} in progress, {done} completed.");
        Self::new("todo_write", json!({"todos": todos}), output)
    }

    /// Waits for a client. `questions` is the array that goes on the wire; the result is the answer as JSON.
    pub fn ask(questions: Value) -> Self {
        Self::new("ask_user_question", json!({"questions": questions}), "")
    }

    /// Runs only if a client approves.
    pub fn needing_approval(mut self, justification: &str) -> Self {
        if let Some(arguments) = self.arguments.as_object_mut() {
            arguments.insert("sandbox_permissions".into(), "danger-full-access".into());
            arguments.insert("justification".into(), justification.into());
        }
        self
    }

    fn meta(self, meta: Value) -> Self {
        Self { meta: Some(meta), ..self }
    }

    pub fn takes(self, takes: Duration) -> Self {
        Self { takes, ..self }
    }
}
