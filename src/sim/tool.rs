//! One tool call, from `tool/call` to `tool/result`, with the question or approval that it may wait on.

use serde::Deserialize;
use serde_json::{Value, json};

use super::script::{Call, ToolResult};
use super::session::Session;
use super::wire::{CWD, Millis, millis, new_id, text_content};

/// A client's answer to a waiting request.
#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Outcome {
    Result {
        value: Value,
    },
    Rejected {
        error: Rejection,
    },
    /// An agent is given this only when every client has passed.
    Next,
}

#[derive(Debug, Deserialize)]
pub struct Rejection {
    pub code: Option<String>,
    pub message: String,
}

pub struct Tool {
    call_id: String,
    call_seq: i64,
    call: Call,
    state: State,
}

enum State {
    /// It waits for the plugin's verdict.
    Gated,
    Asking {
        request: Value,
    },
    AwaitingApproval {
        request: Value,
        approval_id: String,
    },
    Running {
        job: Option<Value>,
        until: Millis,
    },
}

impl Tool {
    /// Logs the call, which then waits to be admitted.
    pub fn start(call_id: String, mut call: Call, session: &mut Session) -> Self {
        let data = json!({"callId": call_id, "name": call.name, "arguments": call.arguments.to_string()});
        let call_seq = session.record_in_step("tool/call", data, None);
        call.result.text = call.result.text.replace(CWD, &session.cwd);
        call.meta = call.meta.and_then(|meta| meta.to_string().replace(CWD, &session.cwd).parse().ok());
        Self { call_id, call_seq, call, state: State::Gated }
    }

    /// The plugin's question to the daemon about this call, while the call waits for the verdict.
    pub fn question(&self) -> Option<Value> {
        matches!(self.state, State::Gated)
            .then(|| json!({"hook": "call", "callId": self.call_id, "tool": self.call.name}))
    }

    pub fn admit(&mut self, denial: Option<&str>, session: &mut Session) {
        let Self { call_id, call, .. } = self;
        self.state = match (denial, call.arguments["justification"].as_str()) {
            (Some(reason), _) => return self.end_now(failure(reason, Some("DENIED")), session),
            _ if call.name == "ask_user_question" => {
                State::Asking { request: raise("user-questions/request", &call.arguments, session) }
            }
            (None, Some(justification)) => await_approval(call_id, &call.name, justification, session),
            (None, None) => run(call_id, call, session),
        };
    }

    /// When it will finish by itself; None while it waits for a person.
    pub fn due(&self) -> Option<Millis> {
        match self.state {
            State::Running { until, .. } => Some(until),
            _ => None,
        }
    }

    /// The `waterfall` frame that it waits on.
    pub fn request(&self) -> Option<&Value> {
        match &self.state {
            State::Asking { request } | State::AwaitingApproval { request, .. } => Some(request),
            State::Gated | State::Running { .. } => None,
        }
    }

    pub fn settle(&mut self, outcome: Outcome, session: &mut Session) {
        match &self.state {
            State::Asking { .. } => self.end_now(answered(outcome), session),
            State::AwaitingApproval { approval_id, .. } => {
                let decision = match &outcome {
                    Outcome::Result { value } => value.as_str(),
                    _ => None,
                };
                let known = decision.filter(|word| matches!(*word, "allowed-once" | "rejected" | "cancelled"));
                let decision = known.unwrap_or("unavailable");
                session.record("approval/decided", json!({"id": approval_id, "outcome": decision}));
                match decision {
                    "allowed-once" => self.state = run(&self.call_id, &self.call, session),
                    refusal => self.end_now(refused(refusal), session),
                }
            }
            State::Gated | State::Running { .. } => {}
        }
    }

    pub fn abort(mut self, session: &mut Session) -> ToolResult {
        if let Some(request) = self.request() {
            session.announcements.push(json!({"type": "cancel", "eventId": request["eventId"]}));
        }
        match &mut self.state {
            State::Gated => self.end_now(failure("tool call aborted", Some("ABORTED")), session),
            State::Asking { .. } => {
                let result = failure("ask_user_question was aborted before the user answered", Some("ASK_ABORTED"));
                self.end_now(result, session);
            }
            State::AwaitingApproval { .. } => self.settle(Outcome::Result { value: "cancelled".into() }, session),
            State::Running { job, .. } => {
                settle_job(job.take(), ["killed", "kill", "signal: SIGTERM; tool call aborted"], session);
                self.end_now(failure("tool call aborted", Some("ABORTED")), session);
            }
        }
        self.finish(session)
    }

    pub fn finish(self, session: &mut Session) -> ToolResult {
        let Call { name, arguments, result, meta, .. } = self.call;
        if let State::Running { job, .. } = self.state {
            let code = result.text.rsplit_once("[exit code: ").and_then(|(_, rest)| rest.strip_suffix(']'));
            settle_job(job, ["completed", "producer", &format!("exit code: {}", code.unwrap_or("0"))], session);
        }
        if !result.is_error
            && let Some(stage) = &session.stage
        {
            stage.apply(&session.cwd, &name, &arguments);
        }
        if name == "todo_write" && !result.is_error {
            session.todos = arguments["todos"].clone();
            session.record("todo/write", arguments);
        }
        let mut data = json!({"message": {
            "role": "tool", "source": {"kind": "tool", "callId": self.call_id}, "toolCallId": self.call_id,
            "content": text_content(&result.text), "isError": result.is_error, "id": new_id(),
        }});
        if let Some(code) = &result.code {
            let class = match (name.as_str(), code.as_str()) {
                ("ask_user_question", _) => "UserQuestionError",
                (_, "ABORTED") => "AbortError",
                (_, "DENIED") => "DshWatchDenied",
                _ => "Error",
            };
            data["error"] = json!({"name": class, "code": code});
        }
        if !result.is_error
            && let Some(meta) = meta
        {
            data["meta"] = meta;
        }
        session.record_in_step("tool/result", data, Some(self.call_seq));
        result
    }

    fn end_now(&mut self, result: ToolResult, session: &Session) {
        self.call.result = result;
        self.state = State::Running { job: None, until: session.now };
    }
}

fn raise(event: &str, request: &Value, session: &mut Session) -> Value {
    let frame =
        json!({"type": "waterfall", "event": event, "eventId": new_id(), "agentId": session.id, "request": request});
    session.announcements.push(frame.clone());
    frame
}

fn await_approval(call_id: &str, tool: &str, justification: &str, session: &mut Session) -> State {
    let (approval_id, reason) = (new_id(), format!("escalate sandbox to danger-full-access: {justification}"));
    session.record("approval/asked", json!({"id": approval_id, "toolName": tool, "callId": call_id, "reason": reason}));
    let request = json!({"toolName": tool, "callId": call_id, "reason": reason, "displayReason": {
        "en": format!("Allow this operation with danger-full-access permissions: {justification}"),
        "zh": format!("允许本次操作使用 danger-full-access 权限：{justification}"),
    }});
    State::AwaitingApproval { request: raise("approval/request", &request, session), approval_id }
}

fn run(call_id: &str, call: &Call, session: &mut Session) -> State {
    let job = (call.name == "bash").then(|| {
        let job = json!({
            "jobId": format!("bash-{call_id}"), "owner": session.id, "kind": "bash", "label": call.arguments["command"],
            "startedAt": session.now, "toolCall": {"callId": call_id, "rootCallId": call_id},
        });
        session.record("job/registered", job.clone());
        job
    });
    State::Running { job, until: session.now.saturating_add(millis(call.takes)) }
}

fn settle_job(job: Option<Value>, [status, cause, detail]: [&str; 3], session: &mut Session) {
    let Some(mut job) = job else { return };
    job["finishedAt"] = session.now.into();
    job["status"] = status.into();
    job["cause"] = cause.into();
    job["producerReported"] = true.into();
    job["detail"] = detail.into();
    session.record("job/settled", job);
}

fn answered(outcome: Outcome) -> ToolResult {
    // The harness checks no more than this, and a malformed answer uses up the question.
    let is_usable = |answer: &Value| answer["selected"].is_array() && answer.get("custom").is_none_or(Value::is_string);
    match outcome {
        Outcome::Result { value } if value["answers"].as_array().is_some_and(|all| all.iter().all(is_usable)) => {
            ToolResult { text: value.to_string(), ..ToolResult::default() }
        }
        Outcome::Result { .. } => failure("the answer is malformed", None),
        Outcome::Rejected { error } => failure(&error.message, error.code.as_deref()),
        Outcome::Next => failure("no client took the question", Some("NO_PROVIDER")),
    }
}

fn refused(decision: &str) -> ToolResult {
    let message = match decision {
        "rejected" => r#"the user rejected escalating this command to "danger-full-access"; it stays denied"#,
        "cancelled" => r#"approval for escalating to "danger-full-access" was cancelled"#,
        _ => r#"sandbox escalation to "danger-full-access" requires approval, but no approval channel is available"#,
    };
    failure(message, None)
}

fn failure(message: &str, code: Option<&str>) -> ToolResult {
    ToolResult { text: format!("Error: {message}"), is_error: true, code: code.map(str::to_owned) }
}
