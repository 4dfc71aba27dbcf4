//! How runs end, and bringing back the ones that stumbled.

mod changes;
mod hangs;
mod results;
pub mod resumes;
mod tasks;

use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

/// Its turn fails at the provider's first refusal.
fn without_retries() -> Harness {
    let config = json!({"apiKeyEnv": "DEEPSEEK_API_KEY", "retryPolicy": {"mode": "normal", "maxRetries": 0}});
    Harness::builder().rows(move |_| vec![json!({"id": "llm-deepseek", "config": config})]).start()
}

fn reported(night: &Night, session: &str) -> Value {
    let report = night.operator.run(&["report", "--json", "-s", session]).stdout;
    serde_json::from_str::<Value>(&report).unwrap_or_default()["sessions"][0].take()
}

fn todos(done: usize) -> Step {
    let todo = |n| json!({"content": format!("Part {n}"), "status": if n < done { "completed" } else { "pending" }});
    call("todo_write", json!({"todos": Vec::from_iter((0..5).map(todo))}))
}

/// It guards with the plugin alone, and wakes the operator through a command.
fn plugged(night: Night, guards: &str) -> Night {
    let table = night.notify_table();
    night.with_plugin(&format!("{guards}\n{table}"))
}
