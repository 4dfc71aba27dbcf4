//! A console's or a guard's lasting tie to one harness. It carries out what the board asks for, and brings its inputs.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use color_eyre::Result;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;

use super::dialer::Dialer;
use super::redial::{keep_line, keep_relay};
use super::visit::Visit;
use crate::board::{Board, Input, Note, Output};
use crate::config::LiveSettings;
use crate::domain::SessionId;
use crate::domain::link::LinkEvent;
use crate::follow::Read;
use crate::harness::access::Access;
use crate::harness::kept_link::KeptLink;
use crate::harness::reader::Reader;
use crate::protocol::{Ask, Reply, Role, Watch};
use crate::rpc::Link;
use crate::system::clock::now;
use crate::system::task::Task;
use crate::words::Language;

/// The board is handled this often at least. A settings file must hold still for this long before it is loaded.
pub const TICK: Duration = Duration::from_millis(400);
/// Inputs taken in one go, so that a flood of events leaves room for keys and frames.
pub const BATCH: usize = 256;
const FAREWELL_PATIENCE: Duration = Duration::from_secs(2);

pub struct Attachment {
    pub settings: LiveSettings,
    pub access: Access,
    pub inputs: UnboundedReceiver<Input>,
    sink: UnboundedSender<Input>,
    line: (UnboundedSender<Ask>, Task),
    /// Only where another machine's daemon has the harness, and this machine has channels of its own.
    relay: Option<(UnboundedSender<Ask>, Task)>,
    /// Only a console reads logs.
    link: Option<KeptLink>,
    reader: Reader,
    polled_at: Instant,
}

/// What a client with these settings asks of the daemon.
pub fn watch_of(role: Role, session: Option<String>, settings: &LiveSettings) -> Watch {
    let language = if role == Role::Guard { Language::English } else { settings.config.language() };
    Watch { role, language, session, overrides: settings.overrides(), ..Watch::default() }
}

fn reads_into(sink: &UnboundedSender<Input>) -> impl Fn(SessionId, Read) + use<> {
    let sink = sink.clone();
    move |root, read| drop(sink.send(Input::Read(root, read)))
}

impl Attachment {
    /// Returns once the sessions are listed, and it is known which one the watch names.
    pub async fn open(dialer: Dialer, watch: Watch, settings: LiveSettings) -> Result<(Board, Self)> {
        let ((sink, mut inputs), (asks, asked)) = (unbounded_channel(), unbounded_channel());
        let (access, events, mut reader) = (dialer.access.clone(), sink.clone(), Reader::default());
        let open_link = || KeptLink::open(access.http.clone(), move |event| drop(events.send(Input::Link(event))));
        let link = (watch.role == Role::Console).then(open_link);
        // The link is made and the tail is fetched beside the line, since each takes round trips.
        let mut early = Board::new(None, String::new(), watch.clone());
        let fetching_tail = async {
            early.handle(inputs.recv().await?, now());
            for (root, request) in early.mirror_named_run() {
                reader.start(link.as_ref()?.get()?, None, root, request, reads_into(&sink));
            }
            None::<Infallible>
        };
        let Visit { mut board, line, .. } = tokio::select! {
            visit = Visit::open(&dialer, watch) => visit?,
            Some(never) = fetching_tail => match never {},
        };
        board.take_mirror_of(early);
        let line = (asks, Task::spawn(keep_line(dialer, line, board.view.clone(), asked, sink.clone())));
        let polled_at = Instant::now();
        Ok((board, Self { settings, access, inputs, sink, line, relay: None, link, reader, polled_at }))
    }

    pub fn link(&self) -> Option<&Link> {
        self.link.as_ref()?.get()
    }

    /// Gives the board its inputs, and any change of the settings.
    pub fn deliver(&mut self, board: &mut Board, inputs: Vec<Input>) {
        for input in inputs {
            if let Input::Link(LinkEvent::Down(why)) = &input {
                self.access.look_again(why);
            }
            board.handle(input, now());
        }
        if self.polled_at.elapsed() >= TICK {
            self.polled_at = Instant::now();
            board.address = self.access.http.endpoint().to_string();
            if self.settings.poll() {
                self.on_settings_changed(board);
            }
        }
        let own_file = self.settings.sources.config_file.as_ref();
        let has_other_files = board.is_far() || own_file.is_some_and(|file| !board.view.settings_files.contains(file));
        if std::mem::replace(&mut board.has_other_files, has_other_files) != has_other_files {
            self.renew_watch(board);
        }
    }

    fn renew_watch(&self, board: &mut Board) {
        let mut watch = watch_of(board.watch().role, board.watch().session.clone(), &self.settings);
        // An edit that lay over the daemon's own file would outlast its undoing, should this client be suspended.
        if !board.has_other_files {
            watch.overrides = self.settings.flag_overrides();
        }
        board.set_watch(watch);
    }

    pub fn on_settings_changed(&self, board: &mut Board) {
        self.renew_watch(board);
        board.outputs.push(Output::Note(Note::SettingsChanged));
    }

    /// Returns what is left for the host to tell.
    pub fn carry_out(&mut self, board: &mut Board) -> Vec<Note> {
        if !board.is_far() || self.settings.config.notify.channels().is_empty() {
            self.relay = None;
            board.local_problems.clear();
        } else if self.relay.is_none() {
            let (asks, asked) = unbounded_channel();
            self.relay = Some((asks, Task::spawn(keep_relay(self.settings.sources.files(), asked, self.sink.clone()))));
        }
        let mut notes = Vec::new();
        for output in board.outputs.drain(..) {
            match output {
                Output::Ask(ask) => _ = self.line.0.send(ask),
                Output::Relay(ask) => _ = self.relay.as_ref().map(|(asks, _)| asks.send(ask)),
                Output::Read(root, request) => {
                    let Some(link) = self.link.as_ref().and_then(KeptLink::get) else { continue };
                    let home = self.settings.sources.dsh_home.clone();
                    self.reader.start(link, home, root, request, reads_into(&self.sink));
                }
                Output::Note(note) => notes.push(note),
            }
        }
        notes
    }

    /// Tells the daemons that this client ends on purpose, so that they guard nothing more for it and ring no alarm.
    pub async fn leave(mut self, is_connected: bool) {
        let lines = is_connected.then_some(&self.line).into_iter().chain(&self.relay);
        let mut awaited = lines.filter(|(asks, _)| asks.send(Ask::Leave).is_ok()).count();
        let farewells = async {
            while awaited > 0
                && let Some(input) = self.inputs.recv().await
            {
                if matches!(input, Input::Reply(Reply::Left) | Input::ReplyToRelay(Reply::Left) | Input::Lost(_)) {
                    awaited -= 1;
                }
            }
        };
        let _ = timeout(FAREWELL_PATIENCE, farewells).await;
    }
}
