//! Looks at a harness through its daemon, and acts once. A console and a guard begin in the same way, and then stay.

use std::time::Duration;

use color_eyre::eyre::{OptionExt, Result, bail};
use tokio::time::{Instant, timeout_at};

use super::dialer::Dialer;
use super::line::{Line, silent_daemon};
use crate::board::{Board, Input, Note, Output};
use crate::domain::SessionId;
use crate::protocol::order::{Order, Outcome};
use crate::protocol::queue::{Accepted, QueueOrder, Refusal};
use crate::protocol::{Files, Opening, Reply, Watch};
use crate::rpc::Link;
use crate::system::clock::now;
use crate::words::tr;

/// A daemon that knew the harness before its restart has reconnected well within this time.
const RELINKING: Duration = Duration::from_secs(3);
const FIRST_VIEW: Duration = Duration::from_secs(30);
const CONFIRMATION: Duration = Duration::from_secs(20);
/// A daemon that is replaced or killed under a command is looked for again this often.
const REDIALS: usize = 3;

pub struct Visit {
    pub board: Board,
    pub(super) line: Line,
    /// `None` where only the headless runs of a home are looked at.
    dialer: Option<Dialer>,
    redials: usize,
}

impl Visit {
    /// Returns once the sessions are listed, and it is known which one the watch names.
    pub async fn open(dialer: &Dialer, watch: Watch) -> Result<Self> {
        let (line, access) = (dialer.dial().await?, &dialer.access);
        let is_named = watch.session.is_some();
        let board = Board::new(access.name.clone(), access.http.endpoint().to_string(), watch);
        let mut visit = Self::on(line, board, Some(dialer.clone()));
        let is_listed = |board: &Board| board.view.is_linked && (board.view.named.is_some() || !is_named);
        visit.wait(Instant::now() + FIRST_VIEW, |board| is_listed(board) || board.outage().is_some()).await?;
        if visit.board.outage().is_some() {
            // The same try from here gives the cause as a value, by which callers tell what waiting can mend.
            Link::greet_once(&access.http).await?;
            visit.wait(Instant::now() + RELINKING, is_listed).await?;
        }
        match visit.board.outage() {
            Some(outage) => bail!(tr!("daemon-cant-reach-harness", why = outage.why)),
            None if !is_listed(&visit.board) => Err(silent_daemon()),
            None => Ok(visit),
        }
    }

    pub async fn of_headless_runs(files: Files, watch: Watch) -> Result<Self> {
        let opening = Opening::Harness { location: None, files, only_plugged: false };
        let line = Line::start(&crate::store::state_dir()?, &opening).await?;
        Ok(Self::on(line, Board::new(None, String::new(), watch), None))
    }

    fn on(line: Line, mut board: Board, dialer: Option<Dialer>) -> Self {
        board.handle(Input::Connected { is_far: line.is_far }, now());
        Self { board, line, dialer, redials: 0 }
    }

    /// Waits until the daemon has read the runs that the watch is about. False if `end` comes first.
    pub async fn read(&mut self, end: Instant) -> Result<bool> {
        self.wait(end, |board| board.view.is_read || board.outage().is_some()).await?;
        match self.board.outage() {
            Some(outage) => bail!(tr!("link-to-harness-was-lost", why = outage.why, advice = look_first())),
            None => Ok(self.board.view.is_read),
        }
    }

    /// Returns the order's last outcome.
    pub async fn order(&mut self, root: &SessionId, order: Order) -> Result<Outcome> {
        let last_outcome = |board: &Board| {
            board.outputs.iter().find_map(|output| match output {
                Output::Note(Note::Outcome(_, _, outcome)) if *outcome != Outcome::Taken => Some(outcome.clone()),
                _ => None,
            })
        };
        self.board.outputs.clear();
        self.board.order(root.clone(), order);
        self.wait(Instant::now() + CONFIRMATION, |board| last_outcome(board).is_some()).await?;
        let Some(outcome) = last_outcome(&self.board) else {
            bail!(tr!("harness-has-not-confirmed-it-advice", advice = look_first()))
        };
        Ok(outcome)
    }

    /// An order that is sent again, as to a daemon that has restarted, queues its tasks once.
    pub async fn queue(&mut self, order: QueueOrder) -> Result<Result<Vec<Accepted>, Refusal>> {
        let answer = |board: &Board| {
            board.outputs.iter().find_map(|output| match output {
                Output::Note(Note::Told(Reply::Queued(answer))) => Some(answer.clone()),
                _ => None,
            })
        };
        let end = Instant::now() + CONFIRMATION;
        while answer(&self.board).is_none() && Instant::now() < end {
            self.board.queue(order.clone());
            self.wait(Instant::now() + RELINKING, |board| answer(board).is_some()).await?;
        }
        answer(&self.board).ok_or_eyre(tr("daemon-has-not-taken-tasks"))
    }

    /// Returns when `is_done`, or at `end`.
    pub async fn wait(&mut self, end: Instant, is_done: impl Fn(&Board) -> bool) -> Result<()> {
        while !is_done(&self.board) {
            for output in self.board.outputs.extract_if(.., |output| matches!(output, Output::Ask(_))) {
                if let Output::Ask(ask) = output {
                    self.line.send(&ask);
                }
            }
            let input = match (timeout_at(end, self.line.next()).await, &self.dialer) {
                (Err(_), _) => break,
                (Ok(Some(reply)), _) => Input::Reply(reply),
                (Ok(None), Some(dialer)) if self.redials < REDIALS => {
                    (self.line, self.redials) = (dialer.dial().await?, self.redials + 1);
                    Input::Connected { is_far: self.line.is_far }
                }
                (Ok(None), _) => return Err(silent_daemon()),
            };
            self.board.handle(input, now());
        }
        Ok(())
    }
}

fn look_first() -> &'static str {
    tr("look-with-status-before-you-try-again")
}
