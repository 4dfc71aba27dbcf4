//! A real harness in a throwaway home, and what tests ask of it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Output, Stdio};
use std::{fs, thread};

use serde_json::{Value, json};
use uuid::Uuid;

use super::process::Process;
use super::site::Site;
use super::wait::sparingly;
use super::{Client, Model, Release, Signal, Wire, install};

type Rows = Box<dyn FnOnce(&str) -> Vec<Value>>;
type Preparation = Box<dyn FnOnce(&Path)>;

#[derive(Default)]
pub struct HarnessBuilder {
    env: Vec<(OsString, OsString)>,
    preparations: Vec<Preparation>,
    rows: Option<Rows>,
    is_pooled: bool,
}

impl HarnessBuilder {
    pub fn env(mut self, key: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((key.into(), value.into()));
        self
    }

    /// Runs on the empty `DSH_HOME`, before the first start only.
    pub fn before_start(mut self, prepare: impl FnOnce(&Path) + 'static) -> Self {
        self.preparations.push(Box::new(prepare));
        self
    }

    /// Rows of the harness's own configuration, made from the scripted model's URL.
    pub fn rows(self, rows: impl FnOnce(&str) -> Vec<Value> + 'static) -> Self {
        Self { rows: Some(Box::new(rows)), ..self }
    }

    /// Routes through the pi-ai adapter, each a provider, a model and what else the route needs. The first is the default.
    pub fn providers(self, routes: Vec<(&'static str, &'static str, Value)>) -> Self {
        self.rows(move |url| {
            let mut providers = json!({});
            for (provider, _, profile) in &routes {
                providers[provider] = profile.clone();
                providers[provider]["apiKeyEnv"] = "DEEPSEEK_API_KEY".into();
                providers[provider]["baseURL"] = url.into();
            }
            vec![
                json!({"id": "llm-pi-ai", "config": {"providers": providers}}),
                json!({"id": "agent-default-model", "config": {"provider": routes[0].0, "model": routes[0].1}}),
            ]
        })
    }

    pub(super) fn pooled(self) -> Self {
        Self { is_pooled: true, ..self }
    }

    pub fn start(self) -> Harness {
        let model = Model::start();
        let mut site = Site::new(self.env, self.is_pooled);
        site.rows = self.rows.map(|rows| rows(&model.url())).unwrap_or_default();
        self.preparations.into_iter().for_each(|prepare| prepare(&site.home));
        let (process, url) = site.boot(&model, 0);
        Harness { process: Some(process), wire: Wire::log_in(&url), url, model, site }
    }
}

pub struct Harness {
    // First, so that it is dead before its folder is removed.
    process: Option<Process>,
    wire: Wire,
    url: String,
    pub model: Model,
    site: Site,
}

impl Harness {
    /// A harness of its own, which costs seconds to boot. Most tests take a [`Lease`](super::Lease).
    pub fn start() -> Self {
        Self::builder().start()
    }

    pub fn builder() -> HarnessBuilder {
        HarnessBuilder::default()
    }

    /// The URL that the harness printed. Its token changes with each restart.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn release(&self) -> Release {
        self.site.release
    }

    pub fn port(&self) -> u16 {
        self.wire.port
    }

    /// `DSH_HOME`.
    pub fn home(&self) -> &Path {
        &self.site.home
    }

    /// Where its sessions work.
    pub fn cwd(&self) -> &Path {
        &self.site.cwd
    }

    /// Runs one task in the headless profile of the same home, to its end.
    pub fn headless(&self, task: &str) -> Output {
        self.site.profile(&self.model, "headless").arg(task).output().expect("run the harness")
    }

    pub fn start_headless(&self, task: &str) -> Child {
        let mut command = self.site.profile(&self.model, "headless");
        command
            .arg(task)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .expect("run the harness")
    }

    /// Runs `dsh plugin` on the web profile.
    pub fn plugin(&self, args: &[&str]) -> Output {
        let mut command = self.site.command(&self.model);
        command
            .env("PATH", install::path_with_pnpm())
            .env("npm_config_update_notifier", "false")
            .env("npm_config_offline", "true");
        command.args(["plugin", "--profile", "web"]).args(args).output().expect("run the harness")
    }

    /// The ZIP that its web page offers, sub-agents included.
    pub fn export(&self, session: &str) -> Vec<u8> {
        self.wire.download(&format!("api/session.export?sessionId={session}&includeDescendants=true"))
    }

    /// All that it has printed.
    pub fn output(&self) -> String {
        fs::read_to_string(self.site.log()).unwrap_or_default()
    }

    /// SIGKILL: the last events may not have been stored.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Kills it, and starts one on the same home that listens on `host`. Returns that one and its URL.
    pub fn replace_by_one_on(&mut self, host: &str) -> (Process, String) {
        self.kill();
        let mut command = self.site.profile(&self.model, "web");
        Process::boot(command.args(["--no-open", "--port", "0", "--host", host]), &self.site.log())
    }

    /// Starts another `dsh web` on the same home. Returns that one and its URL.
    pub fn start_second(&self) -> (Process, String) {
        let mut command = self.site.profile(&self.model, "web");
        Process::boot(command.args(["--no-open", "--port", "0"]), &self.site.log().with_extension("second"))
    }

    /// To the harness alone, not to what it has started.
    pub fn signal(&self, signal: Signal) {
        self.process.as_ref().expect("a running harness").signal(signal);
    }

    /// Kills it if need be, and starts it on the same port and home.
    pub fn restart(&mut self) {
        self.restart_on(self.port());
    }

    pub fn restart_on_another_port(&mut self) {
        self.restart_on(0);
    }

    fn restart_on(&mut self, port: u16) {
        self.kill();
        let (process, url) = self.site.boot(&self.model, port);
        self.process = Some(process);
        self.wire = Wire::log_in(&url);
        self.url = url;
    }

    /// Starts another release on the same port and home.
    pub fn upgrade(&mut self, release: Release) {
        self.site.release = release;
        self.restart();
    }

    pub(super) fn is_alive(&mut self) -> bool {
        self.process.as_mut().is_some_and(Process::is_alive)
    }

    /// Returns the file that the sweeper writes when it is done.
    pub(super) fn signal_sweeper(&self) -> PathBuf {
        self.process.as_ref().expect("a running harness").signal(Signal::USR2);
        self.site.receipt()
    }

    pub(super) fn renew_cwd(&mut self) {
        self.site.renew_cwd();
    }

    #[track_caller]
    pub fn rpc(&self, method: &str, args: Value) -> Value {
        self.wire.call(method, args)
    }

    /// The error is the harness's `{code, message}`.
    pub fn try_rpc(&self, method: &str, args: Value) -> Result<Value, Value> {
        self.wire.try_call(method, args)
    }

    pub fn client(&self) -> Client {
        Client::connect(self.wire.clone())
    }

    /// A new session's id.
    pub fn create(&self) -> String {
        session_id(&self.rpc("session/create", json!({"request": {"cwd": self.cwd()}})))
    }

    /// Queues a message for a turn of its own.
    pub fn prompt(&self, session: &str, text: &str) {
        self.send(session, "queue", text);
    }

    pub fn steer(&self, session: &str, text: &str) {
        self.send(session, "steer", text);
    }

    fn send(&self, session: &str, mode: &str, text: &str) {
        let content = json!([{"type": "text", "text": text}]);
        let id = Uuid::new_v4().to_string();
        let request = json!({"requestId": id, "sessionId": session, "mode": mode, "content": content});
        self.rpc("session/prompt", json!({"request": request}));
    }

    /// Runs a slash command, such as `/compact`.
    pub fn command(&self, session: &str, line: &str) -> Value {
        let attachments = if self.release().is_dotted() { "images" } else { "submittedAttachments" };
        self.rpc("commands/execute", json!({"agentId": session, "line": line, attachments: []}))
    }

    pub fn list(&self) -> Vec<Value> {
        serde_json::from_value(self.rpc("session/list", json!({"_request": {}}))["items"].take()).unwrap()
    }

    /// False too where the listing fails.
    pub(super) fn lists_nothing(&self) -> bool {
        let list = || self.list().is_empty();
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(list)).unwrap_or(false)
    }

    /// The ids of the session's own sub-agents, finished ones included.
    pub fn children(&self, session: &str) -> Vec<String> {
        let is_child = |row: &&Value| row["origin"] == "subagent" && row["parentSessionId"] == session;
        self.list().iter().filter(is_child).map(session_id).collect()
    }

    /// The whole log of a session or a sub-agent. A cold session stays cold.
    pub fn events(&self, session: &str) -> Vec<Value> {
        let mut page = if self.release().is_dotted() {
            self.rpc("session/history", json!({"request": {"sessionId": session, "maxMessages": u32::MAX}}))["events"]
                .take()
        } else {
            let request = json!({"address": self.address(session), "throughSeq": self.last_seq(session), "maxMessages": u32::MAX});
            self.rpc("session/page", json!({"request": request}))["records"].take()
        };
        page.as_array_mut().unwrap().iter_mut().map(|record| record["event"].take()).collect()
    }

    fn last_seq(&self, session: &str) -> i64 {
        if self.release() == Release::V0_1_5 {
            let request = json!({"address": self.address(session), "throughSeq": u32::MAX});
            let refusal = self.try_rpc("session/page", json!({"request": request})).unwrap_err();
            let last = refusal["message"].as_str().and_then(|message| message.rsplit(' ').next()?.parse().ok());
            return last.unwrap_or_else(|| panic!("no log of {session}: {refusal}"));
        }
        let projections = self.rpc("session/projections", json!({"request": {"sessionId": session}}));
        projections["asOfSeq"].as_i64().unwrap_or_else(|| panic!("no log of {session}: {projections}"))
    }

    pub fn events_of(&self, session: &str, event_type: &str) -> Vec<Value> {
        self.events(session).into_iter().filter(|event| event["type"] == event_type).collect()
    }

    /// Waits until at least `count` turns have ended, and returns their `turn/end` events.
    #[track_caller]
    pub fn wait_turn_ends(&self, session: &str, count: usize) -> Vec<Value> {
        let ends = sparingly(|| Some(self.turn_ends(session)).filter(|ends| ends.len() >= count));
        let Some(ends) = ends else {
            let types: Vec<String> = self.events(session).iter().map(|event| event["type"].to_string()).collect();
            panic!(
                "turn {count} did not end; the log closes with {}",
                types[types.len().saturating_sub(20)..].join(" ")
            )
        };
        ends
    }

    /// Before 0.2, a turn that is cancelled while a request is out has no `turn/end`. One is made up for it.
    fn turn_ends(&self, session: &str) -> Vec<Value> {
        if self.release() == Release::V0_2 {
            return self.events_of(session, "turn/end");
        }
        let is_idle = || self.list().iter().any(|row| row["sessionId"] == session && row["running"] == false);
        // A turn is known to be over if it began before the session was seen idle. The first look only saves a read.
        let before = if is_idle() { self.events_of(session, "turn/start").len() } else { 0 };
        let is_idle = before > 0 && is_idle();
        let events = self.events(session);
        let turns = events.split(|event| event["type"] == "turn/start").skip(1).collect::<Vec<_>>();
        let end = |(at, turn): (usize, &&[Value])| {
            let is_over = at + 1 < turns.len() || (is_idle && at < before);
            let made_up = is_over.then(|| json!({"data": {"reason": {"kind": "aborted"}}}));
            turn.iter().find(|event| event["type"] == "turn/end").cloned().or(made_up)
        };
        turns.iter().enumerate().filter_map(end).collect()
    }

    fn address(&self, session: &str) -> Value {
        match self.list().iter().find(|row| row["sessionId"] == session && row["origin"] == "subagent") {
            Some(row) => json!({
                "kind": "subagent",
                "parentSessionId": row["parentSessionId"],
                "childSessionId": session,
                "mode": if self.release() == Release::V0_1_5 { "continuable" } else { "unknown" },
            }),
            None => json!({"kind": "session", "sessionId": session}),
        }
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        if thread::panicking() {
            let output = self.output();
            let lines: Vec<_> = output.lines().filter(|line| !line.trim_start().starts_with("at ")).collect();
            // A harness of the pool has printed for many tests, which would bury the failure's own message.
            eprintln!("The harness printed last:\n{}", lines[lines.len().saturating_sub(6)..].join("\n"));
        }
    }
}

fn session_id(row: &Value) -> String {
    row["sessionId"].as_str().expect("a session id").to_owned()
}
