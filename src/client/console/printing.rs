//! Follows what the open run's commands print while they run.

use std::collections::HashMap;

use tokio::sync::mpsc::UnboundedSender;

use super::Message;
use super::fetch::Fetched;
use crate::app::App;
use crate::rpc::Link;
use crate::system::task::Task;

/// More than fit on a screen with their lines.
const MOST_FOLLOWED: usize = 8;
const BYTES_KEPT: usize = 4_096;

/// By the id of its call, each command that is followed.
#[derive(Default)]
pub(super) struct Printing(HashMap<String, Task>);

impl Printing {
    pub fn keep_up(&mut self, app: &mut App, link: Option<&Link>, messages: &UnboundedSender<Message>) {
        let session = app.run().filter(|_| app.board().outage().is_none()).map(|run| run.engine.session());
        let jobs = session.into_iter().flat_map(|session| {
            let jobs = session.work.jobs.iter();
            jobs.filter(|(_, job)| {
                session.agent(&job.owner).is_some_and(|owner| owner.open_call(&job.call_id).is_some())
            })
        });
        let jobs = Vec::from_iter(jobs.take(MOST_FOLLOWED));
        self.0.retain(|call, _| jobs.iter().any(|(_, job)| job.call_id == *call));
        for (id, job) in jobs {
            if !self.0.contains_key(&job.call_id)
                && let Some(mut stream) = link.and_then(|link| link.follow_job(&job.owner, id))
            {
                let (call, messages, mut printed) = (job.call_id.clone(), messages.clone(), String::new());
                let following = async move {
                    while let Ok(more) = stream.next().await {
                        printed += &more;
                        printed.drain(..printed.floor_char_boundary(printed.len().saturating_sub(BYTES_KEPT)));
                        _ = messages.send(Message::Fetched(Fetched::Printed(call.clone(), as_on_terminal(&printed))));
                    }
                };
                self.0.insert(job.call_id.clone(), Task::spawn(following));
            }
        }
        app.stream.printed.retain(|call, _| self.0.contains_key(call));
    }
}

/// Without colours, and with only the newest state of a line that rewrites itself.
fn as_on_terminal(printed: &str) -> String {
    let newest = |line: &str| {
        line.rsplit('\r').find(|part| !part.is_empty()).map(|part| anstream::adapter::strip_str(part).to_string())
    };
    Vec::from_iter(printed.lines().filter_map(newest)).join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn colours_go_and_a_progress_bar_is_one_line() {
        assert_eq!(super::as_on_terminal("\x1b[32mok\x1b[0m\r\n10%\r20%\r"), "ok\n20%");
    }
}
