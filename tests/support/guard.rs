//! A running `dsh-watch guard`, and the lines that it has printed.

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::Operator;
use super::wait::{PATIENCE, within};

/// Dropping it is a `kill -9`.
pub struct Guard {
    child: Child,
    output: NamedTempFile,
}

impl Guard {
    pub fn start(operator: &Operator, args: &[&str]) -> Self {
        let output = NamedTempFile::new().unwrap();
        let child = operator
            .command(&[&["guard"], args].concat())
            .stdin(Stdio::null())
            .stdout(output.reopen().unwrap())
            .spawn();
        Self { child: child.expect("start dsh-watch"), output }
    }

    pub fn output(&self) -> String {
        std::fs::read_to_string(&self.output).unwrap()
    }

    /// The lines with this action. Every whole line must be JSON.
    pub fn lines(&self, action: &str) -> Vec<Value> {
        let output = self.output();
        let whole = output.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole
            .map(|line| serde_json::from_str::<Value>(line).expect(line))
            .filter(|line| line["action"] == action)
            .collect()
    }

    /// Returns the `count`th such line.
    #[track_caller]
    pub fn wait_for(&self, action: &str, count: usize) -> Value {
        let line = within(PATIENCE, || self.lines(action).into_iter().nth(count - 1));
        line.unwrap_or_else(|| panic!("no line {count} with {action}:\n{}", self.output()))
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// Its exit code after SIGTERM.
    pub fn terminate(&mut self) -> Option<i32> {
        kill_process(self.pid(), Signal::TERM).unwrap();
        within(PATIENCE, || self.child.try_wait().unwrap())?.code()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
