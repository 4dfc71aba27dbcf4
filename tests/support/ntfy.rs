//! A real ntfy server on loopback, and the phone that reads its topic.

use std::process::Command;

use reqwest::blocking::RequestBuilder;
use serde_json::Value;
use tempfile::TempDir;

use super::process::{Process, free_port};
use super::web::client;
use super::{install, until};

pub struct Ntfy {
    pub port: u16,
    pub topic: String,
    process: Option<Process>,
    home: TempDir,
    flags: Vec<String>,
}

impl Ntfy {
    /// Only its user may use a topic, but anybody may post to `back`.
    pub const TOKEN: &str = "tk_nightnightnightnightnight1234";

    pub fn start() -> Self {
        Self::with(|_| Vec::new())
    }

    pub fn with_login() -> Self {
        Self::with(|home| {
            // The hash is of a password that nothing uses.
            let user = "operator:$2a$10$YLiO8U21sX1uhZamTLJXHuxgVC0Z/GKISibrKCLohPgtG7yIxSk4C:admin";
            let access = ["--auth-default-access=deny-all", "--auth-access=*:back:write-only"].map(String::from);
            let login = [format!("--auth-users={user}"), format!("--auth-tokens=operator:{}", Self::TOKEN)];
            [format!("--auth-file={}/users.db", home.path().display())].into_iter().chain(access).chain(login).collect()
        })
    }

    /// It takes this many messages a day, from whomever.
    pub fn with_daily_limit(limit: usize) -> Self {
        let flags = ["--visitor-request-limit-exempt-hosts=192.0.2.1", "--visitor-request-limit-burst=100000"];
        Self::with(|_| {
            flags.map(String::from).into_iter().chain([format!("--visitor-message-daily-limit={limit}")]).collect()
        })
    }

    fn with(flags: impl FnOnce(&TempDir) -> Vec<String>) -> Self {
        let home = TempDir::with_prefix("dsh-watch-ntfy-").unwrap();
        let mut ntfy =
            Self { port: free_port(), topic: "night-topic".into(), process: None, flags: flags(&home), home };
        ntfy.restart();
        ntfy
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn restart(&mut self) {
        let (home, mut command) = (self.home.path(), Command::new(install::conda_programs("ntfy=2.21").join("ntfy")));
        std::fs::write(home.join("server.yml"), "visitor-request-limit-exempt-hosts: 127.0.0.1").unwrap();
        command.env_clear().current_dir(home).args(["serve", "--config=server.yml", "--cache-file=cache.db"]);
        command.arg(format!("--listen-http=127.0.0.1:{}", self.port)).args(&self.flags);
        self.process = Some(Process::serve(&mut command, &home.join("log"), self.port));
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn table(&self) -> String {
        format!("[notify.ntfy]\nurl = \"{0}/{1}\"\nreplies = \"{0}/back\"\n", self.url(), self.topic)
    }

    /// All that the topic has had. With `scheduled`, also what is still to come.
    pub fn events(&self, scheduled: bool) -> Vec<Value> {
        let request = client().get(format!("{}/{}/json?poll=1&scheduled={scheduled}", self.url(), self.topic));
        let has_login = self.flags.iter().any(|flag| flag.starts_with("--auth"));
        let text = send(if has_login { request.bearer_auth(Self::TOKEN) } else { request });
        text.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    /// Those that have arrived with these words in their title or text, and don't only take the place of another.
    pub fn messages(&self, words: &str) -> Vec<Value> {
        let has_words = |event: &Value| format!("{} {}", event["title"], event["message"]).contains(words);
        self.events(false).into_iter().filter(|event| event["priority"] != 1 && has_words(event)).collect()
    }

    #[track_caller]
    pub fn wait_for(&self, words: &str) -> Value {
        until(words, || self.messages(words).pop())
    }

    pub fn is_cleared(&self, message: &Value) -> bool {
        self.events(false).iter().any(|event| {
            event["priority"] == 1 && event["actions"].is_null() && event["sequence_id"] == message["sequence_id"]
        })
    }

    pub fn labels(message: &Value) -> Vec<&str> {
        message["actions"].as_array().into_iter().flatten().map(|action| action["label"].as_str().unwrap()).collect()
    }

    /// Posts what the button holds, as the app does.
    #[track_caller]
    pub fn tap(&self, message: &Value, label: &str) {
        let at = Self::labels(message).iter().position(|other| *other == label).unwrap_or_else(|| panic!("{message}"));
        let action = &message["actions"][at];
        send(client().post(action["url"].as_str().unwrap()).body(action["body"].as_str().unwrap().to_owned()));
    }

    /// As a person does in the app.
    pub fn type_in(&self, text: &str) {
        send(client().post(format!("{}/{}", self.url(), self.topic)).body(text.to_owned()));
    }

    pub fn reply(&self, text: &str) {
        send(client().post(format!("{}/back", self.url())).body(text.to_owned()));
    }
}

fn send(request: RequestBuilder) -> String {
    request.send().and_then(|response| response.error_for_status()?.text()).expect("ntfy's answer")
}
