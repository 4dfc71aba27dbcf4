//! One connection of a plugin or a client. Each has its own bounds, so a slow or flooding one delays no other.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter,
};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{Receiver, Sender, WeakSender, channel};

use super::launch::{environment, own_greeting};
use super::settings::SettingsFiles;
use super::writer::Writer;
use super::{Event, Sink};
use crate::domain::link_error::MESSAGE_LIMIT;
use crate::domain::record::{Row, Table};
use crate::protocol::plugin::Outgoing;
use crate::protocol::{Ask, Opening, Reply};
use crate::rpc::Endpoint;
use crate::supervisor::messages::{ConnectionId, Input};

/// Lines of one connection that wait for the loop. Past them it is not read.
const READ_AHEAD: usize = 64;
/// Messages that wait for a peer which doesn't read. Past them it is dropped, and starts afresh when it comes back.
const BACKLOG: usize = 16_384;
const CLIENT_LINE_LIMIT: usize = 16 << 20;
const OPENING_PATIENCE: Duration = Duration::from_secs(10);

#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Message {
    ToPlugin(Outgoing),
    ToClient(Reply),
}

#[derive(Clone)]
pub struct Services {
    pub sink: Sink,
    pub settings: SettingsFiles,
    pub writer: Writer,
}

/// The connection ends when the sender that this gives is dropped.
pub fn serve(
    id: ConnectionId,
    stream: impl AsyncRead + AsyncWrite + Send + 'static,
    services: Services,
) -> Sender<Message> {
    let ((input, output), (messages, queue)) = (tokio::io::split(stream), channel(BACKLOG));
    let replies = messages.downgrade();
    tokio::spawn(async move {
        let reading = read(id, BufReader::with_capacity(64 * 1024, input), &services, replies);
        let writing = async {
            // What a harness has sent before it went is still to be read.
            if write(output, queue, &services.writer).await.is_err() {
                tokio::time::sleep(OPENING_PATIENCE).await;
            }
        };
        tokio::select! { _ = reading => {}, () = writing => {} }
        services.sink.tell(Input::Closed(id));
    });
    messages
}

/// `None` at the end, and for a line past the limit.
async fn next_line(input: &mut (impl AsyncBufRead + Unpin), limit: usize) -> Option<String> {
    let mut line = String::new();
    input.take(limit as u64).read_line(&mut line).await.ok()?;
    line.ends_with('\n').then_some(line)
}

async fn read(
    id: ConnectionId,
    mut input: impl AsyncBufRead + Unpin,
    services: &Services,
    replies: WeakSender<Message>,
) -> Option<()> {
    let Services { sink, settings, writer } = services;
    let line = tokio::time::timeout(OPENING_PATIENCE, next_line(&mut input, CLIENT_LINE_LIMIT)).await.ok()??;
    let mut opening: Opening = serde_json::from_str(&line).ok()?;
    let (is_plugin, is_local) = (matches!(opening, Opening::Plugin { .. }), matches!(opening, Opening::Machine { .. }));
    if let Opening::Plugin { location: Some(location), .. } = &mut opening {
        location.address = Endpoint::parse(&location.url.0).ok()?.place();
    }
    let files = match &opening {
        Opening::Proxy { variables } => {
            super::proxy::adopt(variables.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect());
            return None;
        }
        Opening::Stop | Opening::Route { .. } => None,
        Opening::Plugin { files, .. } | Opening::Harness { files, .. } | Opening::Machine { files, .. } => {
            Some(files.clone())
        }
    };
    if matches!(opening, Opening::Stop) {
        sink.send(Event::Stop);
    }
    settings.load(files.clone()).await;
    if is_plugin {
        writer.import_earlier().await;
    }
    sink.tell(Input::Opened(id, opening));
    let room = Arc::new(Semaphore::new(READ_AHEAD));
    loop {
        let permit = room.clone().acquire_owned().await.ok()?;
        let line = next_line(&mut input, if is_plugin { MESSAGE_LIMIT } else { CLIENT_LINE_LIMIT }).await?;
        let reply = match (!is_plugin).then(|| serde_json::from_str(&line)) {
            None => Err(Input::PluginSaid(id, line)),
            // These are only the store's business.
            Some(Ok(Ask::Journal(root))) => Ok(Reply::Entries(root.clone(), writer.journal(root).await)),
            Some(Ok(Ask::KeepReport(key, report))) if is_local => {
                writer.save(vec![Row { table: Table::Reports, key, value: Some(report) }]);
                continue;
            }
            Some(Ok(Ask::RemindHarnesses { patch_file, presence })) if is_local => {
                crate::install::remind_harnesses(patch_file, presence);
                continue;
            }
            // A console may have saved a setting just now.
            Some(Ok(ask @ Ask::Watch(_))) => {
                settings.load(files.clone()).await;
                Err(Input::Asked(id, ask))
            }
            Some(Ok(ask)) => Err(Input::Asked(id, ask)),
            // A newer client may ask for more than this build knows.
            Some(Err(_)) => continue,
        };
        match reply {
            Ok(reply) => replies.upgrade()?.send(Message::ToClient(reply)).await.ok()?,
            Err(input) => sink.send(Event::Input(input.into(), Some(permit))),
        }
    }
}

async fn write(output: impl AsyncWrite + Unpin, mut queue: Receiver<Message>, writer: &Writer) -> std::io::Result<()> {
    let (mut output, mut json) = (BufWriter::new(output), serde_json::to_vec(own_greeting())?);
    loop {
        json.push(b'\n');
        output.write_all(&json).await?;
        if queue.is_empty() {
            output.flush().await?;
        }
        let Some(mut message) = queue.recv().await else { return Ok(()) };
        match &mut message {
            // A client is told that its order is taken only once a crash could not undo it.
            Message::ToClient(Reply::Outcome(..) | Reply::Left | Reply::Rewound(_) | Reply::Queued(_)) => {
                writer.flushed().await
            }
            Message::ToClient(Reply::Status(status)) => status.environment = environment(),
            _ => {}
        }
        json = serde_json::to_vec(&message)?;
    }
}
