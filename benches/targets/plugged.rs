//! A real harness with the plugin of one build, and the operator who has installed it.

use std::fs;
use std::path::Path;

use crate::support::*;

pub struct Plugged {
    // First, so that it ends before the operator does. Its plugin would start another daemon.
    pub dsh: Harness,
    pub operator: Operator,
}

impl Plugged {
    /// The plugin is there from the harness's start.
    pub fn start(operator: Operator) -> Self {
        let mut install = operator.command(&["plugin", "install"]);
        let install = move |home: &Path| assert!(install.env("DSH_HOME", home).output().unwrap().status.success());
        let dsh = Harness::builder().before_start(install).start();
        let operator = operator.env("DSH_HOME", dsh.home());
        until("the plugin", || operator.run(&["plugin", "status", "--check"]).code == 0);
        Self { dsh, operator }
    }

    pub fn of_build(binary: &Path) -> Self {
        Self::start(Operator::new().using(binary))
    }
}

/// Makes the harness's folder a git repository of a small project.
pub fn add_project(dsh: &Harness) {
    for file in 0..200 {
        fs::write(dsh.cwd().join(format!("part_{file}.py")), format!("value = {file}\n").repeat(100)).unwrap();
    }
    let script = "git init -q && git add . && git -c user.name=bench -c user.email=bench commit -qm Start";
    assert!(std::process::Command::new("sh").args(["-c", script]).current_dir(dsh.cwd()).status().unwrap().success());
}
