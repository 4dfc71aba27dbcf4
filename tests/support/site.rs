//! A harness's throwaway home, and the command that starts it there.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::caches::Caches;
use super::process::Process;
use super::{Model, Release, install, spare};

/// Stands in for bubblewrap: runs the command as it is, with the options that would confine it in `SANDBOX_OPTIONS`.
///
/// Without bubblewrap the wheel refuses every shell call, and its full-access mode refuses every approval.
/// With this runner both work on any machine, but **a script's commands are not confined**.
const PLAIN_RUNNER: &str =
    r#"while [ "$1" != -- ]; do all="$all $1"; shift; done; shift; export SANDBOX_OPTIONS="$all"; exec "$@""#;

const SWEEPER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/sweeper.mjs");

/// What outlives a restart.
pub struct Site {
    pub release: Release,
    root: TempDir,
    pub home: PathBuf,
    pub cwd: PathBuf,
    pub rows: Vec<Value>,
    env: Vec<(OsString, OsString)>,
    is_pooled: bool,
    caches: Caches,
}

impl Site {
    pub fn new(env: Vec<(OsString, OsString)>, is_pooled: bool) -> Self {
        let root = TempDir::with_prefix("dsh-watch-harness-").expect("create a temporary folder");
        let [home, cwd] = ["home", "work"].map(|name| root.path().canonicalize().unwrap().join(name));
        fs::create_dir(&home).unwrap();
        fs::create_dir(&cwd).unwrap();
        Self {
            release: Release::chosen(),
            root,
            home,
            cwd,
            rows: Vec::new(),
            env,
            is_pooled,
            caches: Caches::default(),
        }
    }

    /// Under a new name, so that a command that is left over can't write into it.
    pub fn renew_cwd(&mut self) {
        let _ = fs::remove_dir_all(&self.cwd);
        self.cwd.set_file_name(format!("work-{:08x}", fastrand::u32(..)));
        fs::create_dir(&self.cwd).unwrap();
    }

    pub fn receipt(&self) -> PathBuf {
        self.root.path().join("swept")
    }

    pub fn log(&self) -> PathBuf {
        self.root.path().join("output.log")
    }

    pub fn boot(&self, model: &Model, port: u16) -> (Process, String) {
        let mut command = self.profile(model, "web");
        // The sessions' folder may be replaced under it.
        command.current_dir(self.root.path());
        Process::boot(command.args(["--no-open", "--port", &port.to_string()]), &self.log())
    }

    pub fn profile(&self, model: &Model, profile: &str) -> Command {
        let patch = self.root.path().join("runner.yml");
        let config = json!({
            "runnerCommand": ["/bin/sh", "-c", PLAIN_RUNNER, "plain-runner"],
            "runnerFailureSignatures": ["plain-runner: "],
        });
        let mut rows = vec![json!({"id": "sandbox", "config": config})];
        rows.extend(self.rows.clone());
        if self.release == Release::V0_1_5 {
            rows.extend(self.mend_wheel(profile));
        }
        if self.is_pooled && profile == "web" {
            rows.push(json!({"insert": [{"id": "sweeper", "name": SWEEPER, "config": {"receipt": self.receipt()}}]}));
            rows.extend(
                spare::parts(self.release, self.command(model)).iter().map(|id| json!({"id": id, "disabled": true})),
            );
        }
        fs::write(&patch, json!(rows).to_string()).unwrap();

        let mut command = self.command(model);
        command.args(["--profile", profile, "--patch"]).arg(patch);
        command
    }

    /// The wheel of 0.1.5 lacks the title package, and can't list the presets that are packed inside it.
    fn mend_wheel(&self, profile: &str) -> Vec<Value> {
        let tool = |id: &str, package: &str, config| json!({"id": id, "name": format!("@deepseek-ai/dsh-tool-{package}"), "config": config});
        let child = |name, provider, mode| {
            tool(name, "subagent", json!({"provider": provider, "toolName": name, "backgroundMode": mode}))
        };
        let group = |service: &str, members: &[(&str, Value)]| {
            let row = |(id, config): &(&str, Value)| json!({"id": id, "name": format!("@deepseek-ai/dsh-{id}"), "config": config});
            let rows: Vec<_> = members.iter().map(row).collect();
            json!({"id": service, "name": "cordis:group", "group": true, "isolate": {service: true}, "config": rows})
        };
        let mut tools = ["bash", "fs", "jobs", "goal", "ask-user"].map(|name| tool(name, name, json!({}))).to_vec();
        tools.extend([
            tool("todo", "todo", json!({"allowParallelInProgress": true})),
            child("subagent", "spawn", "continuable"),
            child("subagent_fork", "fork", "continuable"),
            child("subagent_once", "fork", "one-shot"),
            group("planMode", &[("plan-mode", json!({"section": "Plan first."}))]),
            group("compaction", &[("compaction-basic", json!({})), ("command-compact", json!({}))]),
        ]);
        let preset = self.home.join(".agent-presets/tests");
        fs::create_dir_all(&preset).unwrap();
        fs::write(preset.join("agent.cordis.yml"), json!(tools).to_string()).unwrap();
        let presets = json!({"id": "agent-presets", "config": {"default": "tests", "includeShippedRoot": false}});
        [json!({"id": "session-title-llm", "disabled": true})]
            .into_iter()
            .chain((profile == "web").then_some(presets))
            .collect()
    }

    pub fn command(&self, model: &Model) -> Command {
        let outbound = ["DEEPSEEK_BASE_URL", "DEEPSEEK_SEARCH_BASE_URL", "DSH_TELEMETRY_OTLP_URL"];
        let mut command = install::harness(self.release);
        command
            .current_dir(&self.cwd)
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .env("HOME", self.root.path())
            // A killed harness leaves its temporary files behind.
            .env("TMPDIR", self.root.path())
            .envs(self.caches.env(self.release))
            .env("DSH_HOME", &self.home)
            .env("DSH_TELEMETRY_MODE", "DISABLED")
            .env("DEEPSEEK_API_KEY", "not-a-key")
            .envs(outbound.map(|name| (name, model.url())))
            .envs(self.env.iter().cloned());
        command
    }
}
