//! A log for diagnosing dsh-watch itself, in the file that `DSH_WATCH_LOG` names. Without that it is off.
//!
//! It holds no token or cookie, and no text of a prompt, a reply or an answer.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Mutex;

use tracing::{Level, debug, info, warn};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::domain::link::{FeedEvent, LinkEvent};
use crate::domain::secret::masked;
use crate::protocol::{FromJudge, JudgeEvent};
use crate::supervisor::messages::{Input, Note, Output};

/// An error in the log may quote a server. Each write is one whole line.
struct MaskedFile(File);

impl Write for MaskedFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.write_all(masked(&String::from_utf8_lossy(line)).as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Several processes can append to one file.
pub fn start() -> io::Result<()> {
    let Some(path) = std::env::var_os("DSH_WATCH_LOG").filter(|path| !path.is_empty()) else { return Ok(()) };
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&path).map_err(|error| {
        io::Error::other(format!(
            "can't write the log {} ({error}).\nSet DSH_WATCH_LOG to another file, or unset it.",
            path.display()
        ))
    })?;
    let subscriber = tracing_subscriber::fmt()
        .with_writer(Mutex::new(MaskedFile(file)))
        .log_internal_errors(false)
        .with_max_level(Level::DEBUG);
    // The HTTP libraries trace their requests, whose URLs and headers hold secrets.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    tracing::subscriber::set_global_default(subscriber.finish().with(own)).map_err(io::Error::other)?;
    info!(pid = std::process::id(), version = env!("CARGO_PKG_VERSION"), "started");
    Ok(())
}

pub(super) fn input(input: &Input) {
    match input {
        Input::Link(LinkEvent::Up(greeting)) => info!(release = greeting.peer.name, "link up"),
        Input::Link(LinkEvent::Down(why)) => warn!(why = why.brief(), "link down"),
        Input::Judge(JudgeEvent::Said(FromJudge::State(state))) => info!(?state, "plugin"),
        Input::Judge(event @ (JudgeEvent::Absent | JudgeEvent::Lost)) => info!(?event, "plugin"),
        Input::Feed { agent, event: FeedEvent::Unreadable(why), .. } => {
            warn!(?agent, why = why.brief(), "log unreadable")
        }
        Input::Feed { agent, event: FeedEvent::Rewound(_), .. } => warn!(?agent, "log rewound"),
        Input::Rebuilt { root, outcome, .. } => debug!(?root, failed = outcome.is_err(), "history read"),
        Input::Executed { root, command, outcome } => {
            debug!(?root, command = command.name(), error = outcome.as_ref().err().map(|why| why.brief()), "executed");
        }
        Input::Settings(_) => info!("settings changed"),
        _ => {}
    }
}

pub(super) fn output(output: &Output) {
    match output {
        Output::TakeLease(root, _) => info!(?root, "taking the lease"),
        Output::DropLease(root) => debug!(?root, "dropping the lease"),
        Output::Forget(root) => debug!(?root, "forgetting"),
        Output::Reconnect => warn!("reconnecting after a sleep"),
        Output::Wake(announcement) if announcement.is_for_terminal => info!(mark = ?announcement.mark, "wake-up due"),
        Output::Note(Note::Refused(root, refusal)) => warn!(?root, ?refusal, "decision refused"),
        Output::Note(Note::Entry { root, entry, is_ours }) => {
            info!(?root, action = serde_json::json!(entry)["action"].as_str(), is_ours, "entry");
        }
        _ => {}
    }
}
