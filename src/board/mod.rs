//! What a client knows of one harness: the views that its daemon has sent, and on a console the runs that are mirrored.
//!
//! Like the supervisor, a board has no socket or clock. It takes [`Input`]s, and leaves [`Output`]s for its host.

pub mod fleet;
mod line;
mod mirror;
mod rows;
mod status_line;
mod summary;
mod table;
pub mod typed;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::line::LineState;
use self::mirror::Mirror;
pub use self::rows::Rows;
pub use self::summary::Totals;
use crate::domain::link::LinkEvent;
use crate::domain::{Millis, SessionId};
use crate::follow::run::Run;
use crate::follow::{Read, ReadRequest};
use crate::guards::rules::Rules;
use crate::protocol::order::{Order, Outcome};
use crate::protocol::view::{HarnessView, Outage, RunView};
use crate::protocol::{Ask, Reply, Watch};
use crate::transcript::Transcript;

#[derive(Debug, Default)]
pub struct Board {
    /// That of the harness's table in the config.
    pub name: Option<String>,
    /// How the operator knows the harness, which may be `ssh://box` where its daemon says `127.0.0.1`.
    pub address: String,
    /// How far the harness's clock is ahead of the one that this board is shown by.
    pub clock_ahead: Millis,
    pub view: HarnessView,
    /// Those in force for the harness as a whole.
    pub rules: Arc<Rules>,
    /// The settings in force come from other files than this client's.
    pub has_other_files: bool,
    pub rows: Rows,
    /// The few runs whose logs a console reads itself, to show their transcripts and their cards.
    pub runs: BTreeMap<SessionId, Run>,
    /// Why this machine's channels fail, where they wake people for another machine's daemon.
    pub local_problems: Vec<String>,
    pub local_undelivered: usize,
    pub outputs: Vec<Output>,
    line: LineState,
    mirror: Mirror,
}

#[derive(Debug)]
pub enum Input {
    /// A line to the daemon is open, and knows nothing of earlier ones. `is_far`: that is not this machine's daemon.
    Connected {
        is_far: bool,
    },
    /// Also after each failed try, with the reason.
    Lost(String),
    Reply(Reply),
    /// A line to this machine's daemon is open, to relay another machine's views and wake-ups.
    RelayConnected,
    ReplyToRelay(Reply),
    /// From a console's own link to the harness.
    Link(LinkEvent),
    Read(SessionId, Read),
}

#[derive(Debug)]
pub enum Output {
    Ask(Ask),
    /// For this machine's daemon, where the harness has another.
    Relay(Ask),
    Read(SessionId, ReadRequest),
    Note(Note),
}

/// What a console or a guard may want to tell of.
#[derive(Debug)]
pub enum Note {
    Outcome(SessionId, Order, Outcome),
    /// A mirrored run's log has the message with this request id.
    Logged(SessionId, String),
    /// A mirrored run's whole history has replaced this transcript.
    Replaced(SessionId, Box<Transcript>),
    /// An entry, a wake-up or a problem, as the daemon has told it.
    Told(Reply),
    /// This client's own files were reloaded, or have a new problem.
    SettingsChanged,
}

impl Board {
    pub fn new(name: Option<String>, address: String, watch: Watch) -> Self {
        Self { name, address, line: LineState::new(watch), ..Self::default() }
    }

    /// One that has no line, and shows these views.
    pub fn showing(
        name: Option<String>,
        view: HarnessView,
        rules: Arc<Rules>,
        rows: impl Iterator<Item = RunView>,
        clock_ahead: Millis,
    ) -> Self {
        Self { name, address: view.address.clone(), view, rules, rows: rows.collect(), clock_ahead, ..Self::default() }
    }

    /// For a harness that has not answered.
    pub fn unreached(name: Option<String>, address: String, why: String, now: Millis) -> Self {
        let mut board = Self { name, address, ..Self::default() };
        board.on_lost(why, now);
        board
    }

    /// `now` is on the clock that this board is shown by.
    pub fn handle(&mut self, input: Input, now: Millis) {
        match input {
            Input::Connected { is_far } => self.on_connected(is_far),
            Input::Lost(why) => self.on_lost(why, now + self.clock_ahead),
            Input::Reply(reply) => self.on_reply(reply, now),
            Input::RelayConnected => self.relay_all(now + self.clock_ahead),
            Input::ReplyToRelay(reply) => self.on_reply_to_relay(reply),
            Input::Link(event) => self.on_link(event, now + self.clock_ahead),
            Input::Read(root, read) => self.on_read(&root, read, now + self.clock_ahead),
        }
    }

    /// Why what is shown may be out of date: the daemon's link, the line to the daemon, or a console's own link is down.
    pub fn outage(&self) -> Option<&Outage> {
        self.line.lost.as_ref().or(self.view.outage.as_ref()).or(self.mirror.outage.as_ref())
    }

    fn ask(&mut self, ask: Ask) {
        self.outputs.push(Output::Ask(ask));
    }

    fn note(&mut self, note: Note) {
        self.outputs.push(Output::Note(note));
    }
}
