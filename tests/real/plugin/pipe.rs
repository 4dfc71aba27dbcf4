//! The plugin's side of its connection. The daemon is behind a tap that records what it hears and can speak for it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::thread::spawn;

use parking_lot::Mutex;

use super::*;
use crate::night::*;

#[derive(Default)]
struct Tap {
    heard: Mutex<Vec<Value>>,
    plugin: Mutex<Option<UnixStream>>,
}

impl Tap {
    fn carry(self: Arc<Self>, plugin: UnixStream, mut daemon: UnixStream) {
        *self.plugin.lock() = plugin.try_clone().ok();
        let (tap, from_daemon) = (self.clone(), BufReader::new(daemon.try_clone().unwrap()));
        spawn(move || from_daemon.lines().map_while(Result::ok).for_each(|line| tap.order(line)));
        for line in BufReader::new(plugin).lines().map_while(Result::ok) {
            self.heard.lock().extend(serde_json::from_str::<Value>(&line));
            let _ = writeln!(daemon, "{line}");
        }
    }

    fn order(&self, message: impl std::fmt::Display) {
        let _ = self.plugin.lock().as_ref().unwrap().write_all(format!("{message}\n").as_bytes());
    }

    fn heard(&self, kind: &str) -> Vec<Value> {
        self.heard.lock().iter().filter(|message| message["type"] == kind).cloned().collect()
    }
}

fn tapped(steps: impl IntoIterator<Item = Step>) -> (Night, Arc<Tap>) {
    let (night, tap) = (Night::with(steps), Arc::<Tap>::default());
    let [socket, command] = ["tap", "launcher"].map(|name| night.operator.home().join(name));
    let mut place: Value = serde_json::from_str(&night.operator.run(&["daemon", "start"]).stdout).unwrap();
    place["socket"] = json!(socket);
    fs::write(&command, format!("#!/bin/sh\necho '{place}'\n")).unwrap();
    fs::set_permissions(&command, fs::Permissions::from_mode(0o700)).unwrap();
    let (listener, daemon, shared) = (UnixListener::bind(socket).unwrap(), night.operator.daemon(), tap.clone());
    spawn(move || {
        for plugin in listener.incoming().flatten() {
            shared.clone().carry(plugin, UnixStream::connect(daemon.socket()).ok()?);
        }
        Some(())
    });
    let name = concat!(env!("CARGO_MANIFEST_DIR"), "/plugin/index.js");
    let row = json!({"id": "dsh-watch", "name": name, "config": {"command": command}});
    fs::write(night.dsh.home().join("cordis.patch.yml"), json!([{"insert": [row]}]).to_string()).unwrap();
    night.daemon_pid();
    (night, tap)
}

#[test]
fn a_finished_run_is_forgotten_unless_it_waits_and_its_past_is_sent_again() {
    let (night, tap) = tapped([question(), say("One"), say("Two")]);
    let (browser, finished) = (night.dsh.client(), json!({"type": "finished", "root": night.session}));
    night.start();
    let card = browser.wait_request();
    tap.order(&finished);
    choose(&browser, &card, "Half up");
    night.endings(1);
    linger();
    assert!(tap.heard("forget").is_empty());

    tap.order(finished);
    assert_eq!(until("the reply", || tap.heard("forget").pop())["root"], night.session);
    night.start();
    assert_eq!(night.endings(2)[1], "completed");
    let unguarded: Vec<_> = tap.heard("ready").iter().map(|ready| ready["unguarded"] == true).collect();
    assert_eq!(unguarded, [true, false]);
    assert!(tap.heard("past").iter().any(|past| past["event"]["type"] == "turn/end"));
}

#[test]
fn each_hold_has_its_own_card_whose_release_names_it() {
    let (night, tap) = tapped([say("One")]);
    night.start();
    night.endings(1);
    let browser = night.dsh.client();
    let [_, second] = [7, 8].map(|hold| {
        tap.order(json!({"type": "hold", "root": night.session, "text": "The same words", "hold": hold, "releases": [{"label": "Release"}]}));
        browser.wait_request()
    });
    choose(&browser, &second, "Release");
    assert_eq!(until("the release", || tap.heard("release").pop())["hold"], 8);
}

#[test]
fn a_warning_is_printed_once_in_a_row_an_injection_is_answered_and_an_unload_says_bye() {
    let (night, tap) = tapped([]);
    for text in ["first\u{2028}warning", "first\u{2028}warning", "second warning"] {
        tap.order(json!({"type": "warn", "text": text}));
    }
    tap.order(json!({"type": "inject", "agent": "nobody", "id": "7", "text": "Words"}));
    let answer = until("the answer", || tap.heard("injected").pop());
    assert_eq!(answer, json!({"type": "injected", "id": "7", "agent": "nobody", "allowed": false}));
    let output = night.dsh.output();
    assert!(output.matches("first\u{2028}warning").count() == 1 && output.contains("second warning"), "{output}");

    let farewells = tap.heard("bye").len();
    fs::remove_file(night.dsh.home().join("cordis.patch.yml")).unwrap();
    until("its last word", || tap.heard("bye").len() > farewells);
}
