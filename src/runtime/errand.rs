//! A short visit to the harness, for one look or one action. It never enforces.

use std::time::Duration;

use color_eyre::eyre::{Result, bail, eyre};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, timeout, timeout_at};

use super::connect::Access;
use super::rules::LiveSettings;
use super::supervisor::{Input, Note, Role, Supervisor};
use crate::app::board::{Board, Plugin};
use crate::app::watched::{History, Watched};
use crate::domain::SessionId;

/// The harness repeats what waits right after its greeting, and marks no end to that.
const QUIET: Duration = Duration::from_millis(50);
const LONGEST_GREETING: Duration = Duration::from_millis(300);
/// Enough to read a history of millions of events.
const READING: Duration = Duration::from_secs(300);
const CONFIRMATION: Duration = Duration::from_secs(15);

pub struct Errand {
    pub supervisor: Supervisor,
    pub board: Board,
    /// All so far.
    pub notes: Vec<Note>,
    inputs: UnboundedReceiver<Input>,
}

impl Errand {
    /// Returns with the sessions and the waiting requests on the board.
    pub async fn start(access: Access, settings: LiveSettings) -> Result<Self> {
        let (mut supervisor, mut board, mut inputs) = Supervisor::start(access, settings, Role::Errand).await?;
        let end = Instant::now() + LONGEST_GREETING;
        while let Ok(Some(input)) = timeout_at(end.min(Instant::now() + QUIET), inputs.recv()).await {
            supervisor.handle(&mut board, vec![input]);
        }
        Ok(Self { supervisor, board, notes: Vec::new(), inputs })
    }

    /// Returns when these runs are known whole, with their holds.
    pub async fn read(&mut self, roots: &[SessionId]) -> Result<()> {
        roots.iter().for_each(|root| self.supervisor.attach(&mut self.board, root, false));
        let is_read = |errand: &Self, root| {
            let Some(watched) = errand.board.runs.get(root) else { return true };
            let awaits_judge = match &errand.board.plugin {
                Plugin::Judging => !errand.supervisor.has_judges_entries(root),
                plugin => *plugin == Plugin::Away(String::new()),
            };
            matches!(watched.history, History::Incomplete(_)) || (errand.supervisor.is_settled(root) && !awaits_judge)
        };
        self.wait(READING, "reading the history took too long", |errand| {
            Ok(roots.iter().all(|root| is_read(errand, root)))
        })
        .await
    }

    pub fn run(&self, root: &SessionId) -> Result<&Watched> {
        self.board.runs.get(root).ok_or_else(|| eyre!("session {} is gone", root.short()))
    }

    /// Waits until `is_done`. A command that fails meanwhile is the error.
    pub async fn confirm(&mut self, is_done: impl Fn(&Self) -> Result<bool>) -> Result<()> {
        let unconfirmed = "the harness has not confirmed it.\nLook with `dsh-watch status` before you try again.";
        self.wait(CONFIRMATION, unconfirmed, |errand| {
            for note in &errand.notes {
                if let Note::Executed(_, command, Err(error)) = note
                    && super::supervisor::failure_words(command, error).is_some()
                {
                    bail!(error.clone());
                }
            }
            is_done(errand)
        })
        .await
    }

    async fn wait(
        &mut self,
        limit: Duration,
        too_late: &'static str,
        is_done: impl Fn(&Self) -> Result<bool>,
    ) -> Result<()> {
        let end = Instant::now() + limit;
        loop {
            self.supervisor.poll(&mut self.board);
            self.notes.extend(self.supervisor.take_notes());
            if is_done(self)? {
                return Ok(());
            }
            if let Some(outage) = &self.board.outage {
                bail!(
                    "the link to the harness was lost ({}).\nLook with `dsh-watch status` before you try again.",
                    outage.why
                );
            }
            if Instant::now() >= end {
                bail!(too_late);
            }
            let input = timeout(Duration::from_millis(200), self.inputs.recv()).await;
            self.supervisor.handle(&mut self.board, input.into_iter().flatten().collect());
        }
    }
}
