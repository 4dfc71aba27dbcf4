//! Logs for diagnosing dsh-watch itself: the daemon's own, and a fuller one in the file that `DSH_WATCH_LOG` names.
//!
//! They hold no token or cookie, and no text of a prompt, a reply or an answer.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tracing::Level;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::domain::secret::masked;

/// Past it the daemon's log becomes `log.1`, in place of the one before.
const DAEMON_LOG_LIMIT: u64 = 512 * 1024;

/// An error in a log may quote a server. Each write is one whole line.
struct MaskedFile {
    file: File,
    /// Its path, where its size is bounded.
    bounded: Option<PathBuf>,
}

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

impl Write for MaskedFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if let Some(path) = &self.bounded
            && self.file.metadata()?.len() > DAEMON_LOG_LIMIT
        {
            std::fs::rename(path, path.with_extension("1"))?;
            self.file = open(path)?;
        }
        self.file.write_all(masked(&String::from_utf8_lossy(line)).as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Several processes can append to the file that `DSH_WATCH_LOG` names. The error is that it can't be opened.
pub fn start(daemon_log: Option<PathBuf>) -> io::Result<()> {
    let named = std::env::var_os("DSH_WATCH_LOG").filter(|path| !path.is_empty()).map(PathBuf::from);
    let opened = named.map(|path| {
        open(&path).map_err(|error| {
            let advice = "Set DSH_WATCH_LOG to another file, or unset it.";
            io::Error::other(format!("can't write the log {} ({error}).\n{advice}", path.display()))
        })
    });
    let (full, outcome) = match opened.transpose() {
        Ok(file) => (file.map(|file| MaskedFile { file, bounded: None }), Ok(())),
        Err(error) => (None, Err(error)),
    };
    let own = daemon_log.and_then(|path| Some(MaskedFile { file: open(&path).ok()?, bounded: Some(path) }));
    let layers = Vec::from_iter([(full, Level::DEBUG), (own, Level::INFO)].into_iter().filter_map(|(file, level)| {
        let layer = tracing_subscriber::fmt::layer().with_writer(Mutex::new(file?)).log_internal_errors(false);
        // The HTTP libraries trace their requests, whose URLs and headers hold secrets.
        Some(layer.with_filter(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level)))
    }));
    if !layers.is_empty() {
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layers));
        tracing::info!(pid = std::process::id(), version = env!("CARGO_PKG_VERSION"), "started");
    }
    outcome
}
