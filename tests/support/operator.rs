//! The person at the keyboard: a throwaway account from which the built binary is run.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use tempfile::{NamedTempFile, TempDir};

use super::wait::{PATIENCE, within};
use super::{Daemon, Screen};

const STATE: &str = "state/dsh-watch";

#[derive(Debug)]
pub struct Outcome {
    /// -1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Each has a daemon of its own, which ends with it. A harness whose plugin would start another must end first.
pub(super) struct Home(TempDir);

impl Drop for Home {
    fn drop(&mut self) {
        let daemon = Daemon::of(&self.0.path().join(STATE));
        daemon.kill();
        if std::thread::panicking() && !daemon.log().is_empty() {
            eprintln!("The daemon logged:\n{}", daemon.log());
        }
    }
}

pub struct Operator {
    home: Arc<Home>,
    binary: PathBuf,
    env: Vec<(OsString, OsString)>,
}

impl Operator {
    pub fn new() -> Self {
        let home = Arc::new(Home(TempDir::with_prefix("dsh-watch-operator-").expect("create a temporary folder")));
        let path = home.0.path().to_owned();
        // An installed copy can stand in for the one that was just built.
        let binary = env::var_os("TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_dsh-watch").into()).into();
        Self { home, binary, env: Vec::new() }
            .env("HOME", &path)
            .env("XDG_CONFIG_HOME", path.join("config"))
            .env("XDG_STATE_HOME", path.join("state"))
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .env("TZ", "UTC")
            .env("LANG", "C.UTF-8")
            .env("TERM", "xterm-256color")
    }

    /// One who runs another build.
    pub fn using(self, binary: &Path) -> Self {
        Self { binary: binary.to_owned(), ..self }
    }

    pub fn env(mut self, key: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((key.into(), value.into()));
        self
    }

    pub fn home(&self) -> &Path {
        self.home.0.path()
    }

    pub fn config_path(&self) -> PathBuf {
        self.home().join("config/dsh-watch/config.toml")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.home().join(STATE)
    }

    pub fn daemon(&self) -> Daemon {
        Daemon::of(&self.state_dir())
    }

    /// A copy of the binary under this name. It counts as a newer build, since it was written later.
    pub fn newer_build(&self, name: &str) -> PathBuf {
        let copy = self.home().join(name);
        // A file that this process has open for writing can't be run by a child that another test forks meanwhile.
        assert!(Command::new("cp").arg(self.command(&[]).get_program()).arg(&copy).status().unwrap().success());
        copy
    }

    /// Replaces the file in one step, so that a running console never reads half of it.
    pub fn write_config(&self, text: &str) {
        let (path, draft) = (self.config_path(), self.home().join("config.draft"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, text).unwrap();
        fs::rename(draft, path).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.program(&self.binary, args)
    }

    pub fn program(&self, path: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(path);
        command.args(args).current_dir(self.home()).env_clear().envs(self.env.iter().cloned());
        command
    }

    /// Runs it to its end, without a terminal.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.run_with_input(args, "")
    }

    #[track_caller]
    pub fn run_with_input(&self, args: &[&str], input: &str) -> Outcome {
        // Files, unlike pipes, can't fill up while we wait.
        let [stdin, stdout, stderr] = [(); 3].map(|()| NamedTempFile::new_in(self.home()).unwrap());
        fs::write(&stdin, input).unwrap();
        let mut command = self.command(args);
        command.stdin(stdin.reopen().unwrap()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let mut child = command.spawn().expect("start dsh-watch");
        let status = within(PATIENCE, || child.try_wait().unwrap());
        let _ = child.kill();
        let _ = child.wait();

        let [stdout, stderr] = [stdout, stderr].map(|file| fs::read_to_string(file).expect("UTF-8 output"));
        let Some(status) = status else { panic!("dsh-watch did not exit:\n{stdout}\n{stderr}") };
        Outcome { code: status.code().unwrap_or(-1), stdout, stderr }
    }

    /// Runs it in a terminal of 100 columns and 30 rows.
    pub fn console(&self, args: &[&str]) -> Screen {
        self.console_sized(args, 100, 30)
    }

    pub fn console_sized(&self, args: &[&str], columns: u16, rows: u16) -> Screen {
        Screen::open(&self.command(args), columns, rows).keeping(Arc::clone(&self.home))
    }
}
