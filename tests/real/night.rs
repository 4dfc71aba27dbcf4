//! The set-up that most tests share: a harness, one session on it, and an operator.

use rustix::process::{Pid, kill_process};
use serde_json::{Value, json};

use crate::support::*;

/// The harness goes first, so that its plugin starts no daemon after the operator's has ended.
pub struct Night {
    pub dsh: Lease,
    pub session: String,
    pub operator: Operator,
}

impl Night {
    /// On a harness from the pool. The script is named `main`.
    pub fn with(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::on(Lease::take(), steps)
    }

    pub fn on(dsh: impl Into<Lease>, steps: impl IntoIterator<Item = Step>) -> Self {
        let dsh = dsh.into();
        dsh.model.script("main", steps);
        Self { session: dsh.create(), operator: Operator::new().env("DSH_HOME", dsh.home()), dsh }
    }

    /// With the plugin installed into the running harness, and `guards` in the config.
    pub fn plugged(guards: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        Self::with(steps).with_plugin(guards)
    }

    pub fn with_plugin(self, guards: &str) -> Self {
        self.operator.write_config(&format!("[guards]\n{guards}\n"));
        assert_eq!(self.operator.run(&["plugin", "install"]).code, 0);
        self.daemon_pid();
        self
    }

    pub fn plugin_status(&self) -> String {
        self.ask(&["plugin", "status"]).stdout
    }

    /// Waits until the plugin is connected to a daemon.
    pub fn daemon_pid(&self) -> Pid {
        until("a daemon", || {
            let status = Some(self.ask(&["plugin", "status", "--check"])).filter(|status| status.code == 0)?;
            // In each language, the process id is the last number on the second line.
            let mut words = status.stdout.lines().nth(1)?.rsplit(|character: char| !character.is_ascii_digit());
            Pid::from_raw(words.find_map(|word| word.parse().ok())?)
        })
    }

    pub fn signal_daemon(&self, signal: Signal) {
        kill_process(self.daemon_pid(), signal).unwrap();
    }

    /// The entries of the run's journal with this action.
    pub fn journal(&self, action: &str) -> Vec<Value> {
        let path = self.operator.state_dir().join(format!("journal/{}.jsonl", self.session));
        let text = std::fs::read_to_string(path).unwrap_or_default();
        text.lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|entry| entry["action"] == action)
            .collect()
    }

    pub fn wait_held(&self, times: usize) {
        until("a hold", || self.journal("held").len() >= times);
    }

    pub fn billed(&self) -> u64 {
        self.dsh.model.billed("main").uncached
    }

    /// Returns once the history is counted.
    pub fn attach(&self, more_args: &[&str]) -> Screen {
        self.attach_at(&self.dsh.url(), more_args)
    }

    pub fn attach_at(&self, url: &str, more_args: &[&str]) -> Screen {
        let screen = self.operator.console(&[&["--url", url, "--session", &self.session], more_args].concat());
        wait_loaded(&screen);
        screen
    }

    /// Returns once it watches the session.
    pub fn guard(&self, more_args: &[&str]) -> Guard {
        let guard = Guard::start(&self.operator, &[&["--url", &self.dsh.url()], more_args].concat());
        guard.wait_for("watching", 1);
        guard
    }

    /// A command of one action, with a URL.
    pub fn ask(&self, args: &[&str]) -> Outcome {
        self.operator.run(&[&["--url", &self.dsh.url()], args].concat())
    }

    /// Writes `guards` and a notify command into the config. What that command gets is in [`Self::woken`].
    pub fn notifying(self, guards: &str) -> Self {
        self.operator.write_config(&format!("[guards]\n{guards}\n{}", self.notify_table()));
        self
    }

    pub fn notify_table(&self) -> String {
        let file = self.operator.home().join("woken");
        format!("[notify]\nminIntervalMs = 0\ncommand = [\"sh\", \"-c\", \"cat >> {}\"]\n", file.display())
    }

    pub fn woken(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.operator.home().join("woken")).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn status(&self) -> Value {
        let outcome = self.ask(&["status", "--json"]);
        serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"))
    }

    /// The session's row in `status --json`.
    pub fn row(&self, session: &str) -> Value {
        serde_json::from_str::<Value>(&self.ask(&["status", "--json", "-s", session]).stdout).unwrap()["sessions"][0]
            .take()
    }

    /// Starts another session, on a script of its own.
    pub fn start_other(&self, script: &str, steps: impl IntoIterator<Item = Step>) -> String {
        self.dsh.model.script(script, steps);
        let session = self.dsh.create();
        self.dsh.prompt(&session, &format!("[[{script}]] go"));
        session
    }

    pub fn start(&self) {
        self.dsh.prompt(&self.session, "[[main]] go");
    }

    /// Each step gets the whole patience, so that a long run passes on a slow machine.
    #[track_caller]
    pub fn wait_steps(&self, count: usize) {
        for step in 1..=count {
            until(&format!("step {step}"), || self.dsh.model.request_count("main") >= step);
        }
    }

    /// How each turn ended, once `count` have.
    pub fn endings(&self, count: usize) -> Vec<String> {
        let ends = self.dsh.wait_turn_ends(&self.session, count);
        ends.iter().map(|end| end["data"]["reason"]["kind"].as_str().unwrap().to_owned()).collect()
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.dsh.events_of(&self.session, kind)
    }

    /// Each tool result, flat as dsh 0.2 logs it.
    pub fn results(&self) -> Vec<Value> {
        let flat = |mut result: Value| {
            let mut data = result["data"].take();
            if data["message"]["content"][0]["type"] == "tool-result" {
                data["message"] = data["message"]["content"][0].take();
            }
            data
        };
        self.events("tool/result").into_iter().map(flat).collect()
    }

    pub fn wait_at_rest(&self) {
        until("the run to rest", || self.dsh.list().iter().all(|row| row["running"] == false));
    }

    /// All that the model was told in its last request.
    pub fn model_read(&self) -> String {
        until("a request", || self.dsh.model.requests("main").pop())["messages"].to_string()
    }

    /// How many times a command from [`tally`] ran.
    pub fn ran(&self) -> usize {
        std::fs::read_to_string(self.dsh.cwd().join("tally")).map_or(0, |text| text.lines().count())
    }

    /// The usage that the log gives for events of this kind.
    pub fn logged(&self, kind: &str) -> Tokens {
        let tokens = |event: &Value| {
            let count = |key: &str| event["data"]["usage"][key].as_u64().unwrap_or(0);
            Tokens { uncached: count("inputTokens"), cached: count("cacheReadTokens"), output: count("outputTokens") }
        };
        self.events(kind).iter().map(tokens).fold(Tokens::default(), |sum, more| sum + more)
    }

    /// What the scripted model has reported for the session's titles, which no script is billed for.
    pub fn titles(&self) -> Tokens {
        let count = self.events("session/title-llm-request").len() as u64;
        Tokens { uncached: 10 * count, cached: 0, output: 50 * count }
    }

    /// Holds the console's totals against what the model reported.
    #[track_caller]
    pub fn assert_totals(&self, screen: &Screen, Tokens { uncached, cached, output }: Tokens) {
        screen.press(",");
        screen.wait_for(&format!("Tokens: {uncached} uncached, {cached} cached, {output} output"));
        screen.escape();
    }
}

pub fn wait_loaded(screen: &Screen) {
    screen.wait("the history", || {
        let text = screen.text();
        text.contains("● live") && !text.contains("Loading history")
    });
}

/// Waits out the time in which a new card ignores keys. The words must be the card's own: its call's row comes first.
pub fn read_card(screen: &Screen, words: &str) -> String {
    let text = screen.wait_for(words);
    std::thread::sleep(std::time::Duration::from_millis(600));
    text
}

pub fn type_and_send(screen: &Screen, text: &str) {
    screen.press("s");
    screen.paste(text);
    screen.enter();
}

/// A command that leaves a line each time it runs. It takes as long as a short real one, which a cancel needs to land.
pub fn tally() -> Step {
    bash("echo ran >> tally; sleep 0.4")
}

/// Sixteen different calls, each on 360K of uncached input.
pub fn runaway() -> impl Iterator<Item = Step> {
    (1..=16).map(|step| bash(format!("echo {step} >> tally; sleep 0.4")).usage(360_000, 0))
}

pub fn healthy(steps: usize) -> impl Iterator<Item = Step> {
    (1..=steps).map(|step| bash(format!("echo step-{step}-done")))
}

pub fn question() -> Step {
    let options = json!([{"label": "Half up"}, {"label": "Banker's", "description": "to even"}]);
    call(
        "ask_user_question",
        json!({"questions": [{"id": "rule", "question": "Which rounding rule?", "options": options}]}),
    )
}

pub fn wait_for_go() -> Step {
    bash(wait_for_file("go"))
}

pub fn subagent(script: &str) -> Step {
    call("subagent", json!({"description": script, "prompt": format!("[[{script}]] work")}))
}

/// Watches for a while that something does not happen.
pub fn linger() {
    std::thread::sleep(std::time::Duration::from_millis(1500));
}

/// It also ends when its folder goes, so that a test that never lets it go on leaves no process behind.
pub fn wait_for_file(name: &str) -> String {
    format!("while [ ! -e {name} -a -d $PWD ]; do sleep 0.05; done")
}
