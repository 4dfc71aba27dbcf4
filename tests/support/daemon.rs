//! The daemon of one operator, reached by its socket without any client of the product.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::wait::{PATIENCE, within};

pub struct Daemon {
    pub folder: PathBuf,
}

impl Daemon {
    pub fn of(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("daemon") }
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.join("socket")
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.join("log")).unwrap_or_default()
    }

    /// The process that listens at the socket. The kernel names it, so a frozen one is found too.
    pub fn pid(&self) -> Option<Pid> {
        let stream = UnixStream::connect(self.socket()).ok()?;
        stream.set_nonblocking(true).ok()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().ok()?;
        let _inside = runtime.enter();
        Pid::from_raw(tokio::net::UnixStream::from_std(stream).ok()?.peer_cred().ok()?.pid()?)
    }

    /// Returns once that process no longer listens, if there was one.
    pub fn kill(&self) {
        if let Some(pid) = self.pid() {
            let _ = kill_process(pid, Signal::KILL);
            within(PATIENCE, || self.pid() != Some(pid));
        }
    }

    /// A connection on which the daemon has greeted, and `opening` is sent.
    pub fn open(&self, opening: &Value) -> DaemonLine {
        let stream = UnixStream::connect(self.socket()).expect("reach the daemon");
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut line = DaemonLine(BufReader::new(stream));
        line.receive().expect("a greeting");
        line.send(opening).unwrap();
        line
    }
}

pub struct DaemonLine(pub BufReader<UnixStream>);

impl DaemonLine {
    pub fn send(&self, message: &Value) -> io::Result<()> {
        self.0.get_ref().write_all(format!("{message}\n").as_bytes())
    }

    /// `None` once the connection has ended.
    pub fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.0.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }
}
