//! The tasks that carry out read requests.

use std::collections::HashMap;
use std::path::PathBuf;

use super::history::read_history;
use crate::domain::SessionId;
use crate::follow::{Read, ReadRequest};
use crate::rpc::Link;
use crate::system::task::Task;

#[derive(Default)]
pub struct Reader(HashMap<SessionId, RunTasks>);

#[derive(Default)]
struct RunTasks {
    feeds: Vec<Task>,
    history: Option<Task>,
}

impl Reader {
    /// A long history may come from the files in `dsh_home`.
    pub fn start(
        &mut self,
        link: &Link,
        dsh_home: Option<PathBuf>,
        root: SessionId,
        request: ReadRequest,
        sink: impl Fn(SessionId, Read) + Send + Sync + 'static,
    ) {
        let tasks = self.0.entry(root.clone()).or_default();
        match request {
            ReadRequest::Feed { serial, listing, start } => {
                let agent = listing.id.clone();
                let sink = move |event| sink(root.clone(), Read::Feed { serial, agent: agent.clone(), event });
                tasks.feeds.push(Task::spawn(link.feed(&listing, start, sink)));
            }
            ReadRequest::History { serial, logs, replay } => {
                let link = link.clone();
                tasks.history = Some(Task::spawn(async move {
                    let progress = |pct| sink(root.clone(), Read::Progress { serial, pct });
                    let outcome = read_history(&link, dsh_home.as_deref(), logs, replay, progress).await;
                    sink(root.clone(), Read::History { serial, outcome });
                }));
            }
            ReadRequest::Stop => _ = self.0.remove(&root),
        }
    }
}
