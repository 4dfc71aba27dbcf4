//! The harness's own commands, such as `/compact`. It answers one that it doesn't know, or that fails, as a success.

use std::time::Duration;

use serde_json::{Value, json};

use super::call::Call;
use super::wire::Wire;
use crate::decode::text;
use crate::domain::SessionId;
use crate::domain::catalog::SlashCommand;
use crate::domain::link_error::RpcError;
use crate::domain::text::one_line;

/// A command that is refused is so at once. One that takes longer is at work, and its log tells how it ends.
const REFUSED_WITHIN: Duration = Duration::from_secs(3);

impl Wire {
    pub async fn slash_commands(&self, root: &SessionId) -> Result<Vec<SlashCommand>, RpcError> {
        let listed = Call::new("commands/list", json!({"agentId": root})).value(&self.http).await?;
        let command = |it: &Value| {
            let [name, hint, description] =
                [&it["name"], &it["input"]["hint"], &it["description"]].map(|value| one_line(&text(value), 200));
            SlashCommand { name, hint, description }
        };
        Ok(listed.as_array().into_iter().flatten().map(command).collect())
    }

    pub(super) fn slash_arguments(&self, root: &SessionId, line: &str) -> Value {
        json!({"agentId": root, "line": line, if self.is_dotted() { "images" } else { "submittedAttachments" }: []})
    }

    pub(super) async fn run_slash_command(&self, root: &SessionId, line: &str) -> Result<(), RpcError> {
        let (name, known) = (line[1..].split_whitespace().next().unwrap_or_default(), self.slash_commands(root).await?);
        if known.iter().all(|command| command.name != name) {
            let known = Vec::from_iter(known.iter().map(|command| &*command.name)).join(", ");
            return Err(RpcError::NoSuchSlashCommand { name: one_line(name, 40), known });
        }
        // The call stays open, since the harness may call a command off when its caller hangs up.
        let (http, call) = (self.http.patient()?, Call::new("commands/execute", self.slash_arguments(root, line)));
        let running = tokio::spawn(async move { call.value(&http).await });
        let Ok(answer) = tokio::time::timeout(REFUSED_WITHIN, running).await else { return Ok(()) };
        let result = answer.map_err(|_| RpcError::Down)??["result"].take();
        match result["kind"] == "error" {
            true => Err(RpcError::SlashCommandFailed(one_line(&text(&result["text"]), 300))),
            false => Ok(()),
        }
    }
}
