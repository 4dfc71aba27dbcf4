//! Reads a run's changes, and rewinds them, on the machine where the run is.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use color_eyre::eyre::Result;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc::UnboundedSender;

use super::Message;
use super::fetch::Fetched;
use crate::app::App;
use crate::app::changes::{ChangesWanted, DiffWanted, Shown};
use crate::client::attachment::Attachment;
use crate::client::{bridge, changes};
use crate::domain::SessionId;
use crate::domain::changes::FileDiff;
use crate::rpc::Tunnel;
use crate::rpc::bridge::{Ask, PLAN_MARK, Ran};
use crate::store;
use crate::store::checkpoints::Checkpoints;
use crate::system::task::Task;
use crate::words::tr;

/// Nothing is read for a run that the selection only passes over.
const NEXT_KEY: Duration = Duration::from_millis(150);

/// Where a run's checkpoints are.
enum Place {
    Here,
    Over(Arc<Tunnel>),
    /// Behind a URL, where the same path here may be another checkout. It has the words for that.
    OutOfReach(&'static str),
}

impl Place {
    fn of(attachment: &Attachment, root: &SessionId) -> Self {
        let has_record = || store::state_dir().is_ok_and(|dir| Checkpoints::in_state_dir(&dir).has_record(root));
        let is_here = || attachment.access.local_home([root].into_iter()).is_some() || has_record();
        match attachment.access.http.tunnel() {
            Some(tunnel) => Self::Over(tunnel.clone()),
            None if is_here() => Self::Here,
            None => Self::OutOfReach(tr("changes-are-not-known-here")),
        }
    }

    async fn answer<T: DeserializeOwned>(self, ask: Ask, here: impl Future<Output = Result<T>>) -> Result<T, String> {
        match self {
            Self::Here => here.await.map_err(|error| error.to_string()),
            Self::Over(tunnel) => tunnel.call(&ask).await.map_err(|error| error.brief()),
            Self::OutOfReach(why) => Err(why.into()),
        }
    }
}

pub(super) struct WorkspaceReader {
    messages: UnboundedSender<Message>,
    changes: Option<Task>,
    diff: Option<Task>,
    rewind: Option<Task>,
}

impl WorkspaceReader {
    pub fn new(messages: UnboundedSender<Message>) -> Self {
        Self { messages, changes: None, diff: None, rewind: None }
    }

    fn spawn(&self, fetching: impl Future<Output = Fetched> + Send + 'static) -> Option<Task> {
        let messages = self.messages.clone();
        Some(Task::spawn(async move { _ = messages.send(Message::Fetched(fetching.await)) }))
    }

    /// Begins whatever read the screen lacks.
    pub fn keep_up(&mut self, app: &mut App, attachment: &Attachment) {
        if let Some(wanted) = app.changes_to_read() {
            let ChangesWanted { run, turn, is_fresh, .. } = wanted.clone();
            let (place, files) = (Place::of(attachment, &run.root), attachment.settings.sources.files());
            let pause = if app.review.is_some() { Duration::ZERO } else { NEXT_KEY };
            self.changes = self.spawn(async move {
                tokio::time::sleep(pause).await;
                let ask = Ask::Changes { run: run.clone(), turn, is_fresh };
                Fetched::Changes(wanted.into(), place.answer(ask, changes::of_run(run, turn, is_fresh, files)).await)
            });
        }
        if let Some(wanted) = app.diff_to_read() {
            let DiffWanted { root, turn, name, .. } = wanted.clone();
            let (place, ask) =
                (Place::of(attachment, &root), Ask::FileDiff { root: root.clone(), turn, name: name.clone() });
            self.diff = self.spawn(async move {
                let diff: Result<FileDiff, _> = place.answer(ask, changes::of_file(root, turn, name)).await;
                Fetched::Diff(wanted, diff.map(Shown::from))
            });
        }
    }

    pub fn rewind(&mut self, attachment: &Attachment, root: &SessionId, arguments: Vec<String>) {
        let (place, ask) = (Place::of(attachment, root), Ask::Run { arguments: arguments.clone() });
        self.rewind = self.spawn(async move {
            let ran = place.answer(ask, bridge::run_self(&arguments, Stdio::piped())).await;
            let Ran { code, stdout, stderr, .. } =
                ran.unwrap_or_else(|stderr| Ran { code: 1, stdout: String::new(), stderr, piped: 0 });
            let (shown, plan) = match stdout.rsplit_once(PLAN_MARK).filter(|_| code == 0) {
                Some((shown, plan)) => (shown, Some(plan.to_owned())),
                None => (&*stdout, None),
            };
            let text = format!("{}\n{shown}", stderr.trim_start_matches("dsh-watch: ")).trim().to_owned();
            Fetched::Rewind { text, plan, has_failed: code != 0 }
        });
    }
}
