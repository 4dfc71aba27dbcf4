//! Runs the operator's `[notify] command`. A slow or failing one delays nothing else.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;

use crate::domain::text::one_line;
use crate::domain::wakeup::Wakeup;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const AT_ONCE: usize = 16;

pub struct Notifier(Arc<Semaphore>);

impl Default for Notifier {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(AT_ONCE)))
    }
}

impl Notifier {
    pub fn run(&self, command: &[String], wakeup: &Wakeup, on_failure: impl FnOnce(String) + Send + 'static) {
        let Some((program, arguments)) = command.split_first() else { return };
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
        let (line, slot, program) =
            (super::json_line(wakeup), self.0.clone().try_acquire_owned(), one_line(program, 80));
        tokio::spawn(async move {
            let run = async {
                let _slot = slot.map_err(|_| format!("{AT_ONCE} of them are still running"))?;
                let mut child = command.spawn().map_err(|error| error.to_string())?;
                if let Some(mut input) = child.stdin.take() {
                    // A command need not read it.
                    let _ = input.write_all(line.as_bytes()).await;
                }
                let status = child.wait().await.map_err(|error| error.to_string())?;
                if status.success() { Ok(()) } else { Err(status.to_string()) }
            };
            let outcome = tokio::time::timeout(TIME_LIMIT, run).await;
            if let Err(why) = outcome.unwrap_or_else(|_| Err(format!("it was ended after {} s", TIME_LIMIT.as_secs())))
            {
                on_failure(format!("The notify command `{program}` failed: {why}"));
            }
        });
    }
}
