//! The rig itself: the other tests prove nothing unless it does what it says.

use std::collections::BTreeSet;
use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Command;
use std::time::Duration;

use dsh_watch::sim::{self, Call, Sim};
use rustix::process::{Pid, test_kill_process};
use serde_json::{Value, json};

use crate::night::Night;
use crate::support::{
    Client, Lease, Operator, Proxy, Release, Screen, Signal, Stream, Tokens, Wire, bash, call, escalated_bash, say,
    until,
};

#[test]
fn a_scripted_call_runs_and_the_harness_counts_what_the_model_billed() {
    let harness = Lease::take();
    let first = bash("echo ran > proof").thinking("A file will do.").saying("Writing it.").usage(700, 9_000);
    harness.model.script("work", [first, say("Done.").usage(300, 10_000)]);
    let session = harness.create();
    harness.prompt(&session, "[[work]] go");

    assert_eq!(harness.wait_turn_ends(&session, 1)[0]["data"]["reason"]["kind"], "completed");
    assert_eq!(fs::read_to_string(harness.cwd().join("proof")).unwrap(), "ran\n");
    let reply = &harness.events_of(&session, "assistant/message")[0]["data"]["message"]["content"];
    assert_eq!(reply[0], json!({"type": "reasoning", "text": "A file will do."}));
    assert_eq!(harness.model.requests("work").len(), 2);
    assert_eq!(harness.model.billed_total(), Tokens { uncached: 1_000, cached: 19_000, output: 100 });
    assert_eq!(
        harness.list()[0]["projections"]["values"]["tokenUsage"],
        json!({"uncachedInputTokens": 1_000, "cacheReadTokens": 19_000, "outputTokens": 100, "cacheWriteTokens": 0})
    );
}

#[test]
fn an_escalation_waits_for_its_approval() {
    let harness = Lease::take();
    harness.model.script("ask", [escalated_bash("touch approved", "It needs the network.")]);
    let (session, client) = (harness.create(), harness.client());
    harness.prompt(&session, "[[ask]] go");

    let card = client.wait_request();
    assert_eq!(card["event"], "approval/request");
    assert!(!harness.cwd().join("approved").exists());
    client.settle(card["eventId"].as_str().unwrap(), json!({"kind": "result", "value": "allowed-once"}));
    harness.wait_turn_ends(&session, 1);
    assert!(harness.cwd().join("approved").exists());
}

#[test]
fn a_reply_that_is_cancelled_midway_is_not_billed() {
    let harness = Lease::take();
    harness
        .model
        .script("slow", [say("word ".repeat(400)).drip(Duration::from_millis(100)), say("Again.").usage(7, 0)]);
    let session = harness.create();
    harness.prompt(&session, "[[slow]] go");
    until("the request", || harness.model.requests("slow").len() == 1);
    harness.rpc("session/cancel", json!({"request": {"sessionId": session}}));
    harness.wait_turn_ends(&session, 1);
    harness.steer(&session, "once more");

    harness.wait_turn_ends(&session, 2);
    assert_eq!(harness.model.billed("slow").uncached, 7);
}

#[test]
fn logs_of_parent_and_child_are_read_cold_after_a_restart() {
    let mut harness = Lease::take();
    // The outline of a turn quotes the start of its prompt, and cuts it inside one of these.
    let prompt = format!("[[parent]]{}", "😀".repeat(30));
    harness.model.script("parent", [call("subagent", json!({"description": "Help", "prompt": "[[child]] go"}))]);
    harness.model.script("child", [say("The child's reply.").delay(Duration::from_secs(1))]);
    let session = harness.create();
    harness.prompt(&session, &prompt);
    until("the child's end to reach its parent", || {
        harness.model.requests("parent").iter().any(|request| request.to_string().contains("The child's reply."))
    });
    assert!(harness.list().iter().any(|row| row.to_string().contains('\u{fffd}')), "a lone surrogate is mended");
    let (port, url) = (harness.port(), harness.url());

    harness.restart();

    assert_eq!(harness.port(), port);
    assert_ne!(harness.url(), url);
    assert_eq!(harness.events_of(&session, "subagent/catalog").len(), 1);
    assert_eq!(harness.events_of(&harness.children(&session)[0], "assistant/message").len(), 1);
    assert_eq!(harness.model.requests("child").len(), 1);
    assert!(harness.list().iter().all(|row| row["agentAvailable"] == false));
}

#[test]
fn a_harness_from_the_pool_has_nothing_of_the_test_before() {
    for release in Release::ALL {
        release.choose();
        let mut night = Night::plugged("", [bash("echo $$ > shell; exec sleep 60")]);
        night.start();
        let read_pid = || Pid::from_raw(fs::read_to_string(night.dsh.cwd().join("shell")).ok()?.trim().parse().ok()?);
        let shell = until("the call", read_pid);

        assert_eq!(night.dsh.make_as_new(), Ok(()), "{release:?}");

        assert!(night.dsh.list().is_empty() && fs::read_dir(night.dsh.cwd()).unwrap().next().is_none());
        assert_eq!(night.dsh.model.billed_total(), Tokens::default());
        assert!(night.plugin_status().contains("loaded: no"));
        until("its command to end", || test_kill_process(shell).is_err());
    }
}

#[test]
fn a_harness_whose_settings_were_changed_is_not_lent_again() {
    let mut harness = Lease::take();
    fs::write(harness.home().join("AGENTS.md"), "Be brief.").unwrap();
    assert!(harness.make_as_new().unwrap_err().contains("AGENTS.md"));
    fs::remove_file(harness.home().join("AGENTS.md")).unwrap();
    assert_eq!(harness.make_as_new(), Ok(()));
}

#[test]
fn the_proxy_holds_back_cuts_and_refuses() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let proxy = Proxy::start(listener.local_addr().unwrap().port());
    let connect = || TcpStream::connect((Ipv4Addr::LOCALHOST, proxy.port())).unwrap();
    let rest = |mut socket: TcpStream| {
        let mut text = String::new();
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        socket.read_to_string(&mut text).unwrap();
        text
    };
    let (mut client, (mut server, _)) = (connect(), listener.accept().unwrap());

    proxy.silence(true);
    server.write_all(b"hello").unwrap();
    client.set_read_timeout(Some(Duration::from_millis(200))).unwrap();
    assert_eq!(client.read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    proxy.cut_after(4);
    proxy.silence(false);
    assert_eq!(rest(client), "hell");

    let (client, _server) = (connect(), listener.accept().unwrap());
    proxy.cut();
    assert_eq!(rest(client), "");

    proxy.refuse(true);
    assert_eq!(rest(connect()), "");
}

#[test]
fn the_screen_shows_output_takes_keys_and_reports_the_exit() {
    let script = r#"trap 'exit 3' TERM; printf '\033[?1049hname? '; read -r name; echo "hello $name"; read -r _"#;
    let screen = Screen::open(Command::new("/bin/sh").args(["-c", script]), 40, 5);
    screen.wait_for("name?");
    assert!(screen.in_alternate_screen());
    screen.press("you");
    screen.enter();
    screen.wait_for("hello you");
    screen.signal(Signal::TERM);
    assert_eq!(screen.wait_exit(), 3);
}

#[test]
fn the_screen_shows_no_half_of_a_frame() {
    let script = r"printf 'before \033[?2026hone half'; read -r _; printf 'the other\033[?2026l'; read -r _";
    let screen = Screen::open(Command::new("/bin/sh").args(["-c", script]), 40, 5);
    until("the first half", || screen.raw().ends_with(b"one half"));
    assert_eq!(screen.text().trim(), "before");
    screen.enter();
    screen.wait_for_all(&["one half", "the other"]);
}

#[test]
fn a_program_that_is_slow_to_read_still_gets_one_key_at_a_time() {
    // Each `dd` makes one read, which takes all that is there.
    let script =
        r"stty raw -echo; printf ready; for key in 1 2 3; do sleep 0.3; dd count=1 2>/dev/null; printf '|'; done";
    let mut shell = Command::new("/bin/sh");
    let screen = Screen::open(shell.args(["-c", script]).env("PATH", std::env::var_os("PATH").unwrap()), 40, 5);
    screen.wait_for("ready");
    screen.press("a\x1b[B中");
    assert_eq!(screen.wait_exit(), 0);
    assert_eq!(String::from_utf8_lossy(&screen.raw()), "readya|\x1b[B|中|");
}

#[test]
fn the_operator_runs_the_built_binary() {
    let operator = Operator::new();
    assert_eq!(operator.run(&["--help"]).code, 0);
    assert_eq!(operator.console(&["--help"]).wait_exit(), 0);
}

#[test]
fn the_simulated_harness_sends_nothing_that_the_real_one_would_not() {
    let questions = json!([{"id": "q", "question": "Well?"}]);
    let harness = Lease::take();
    fs::write(harness.cwd().join("file"), "old\n").unwrap();
    let real_steps = [
        call("read", json!({"file_path": "file"})).thinking("Hm.").saying("Reading it, in more than one chunk."),
        call("edit", json!({"file_path": "file", "old_string": "old", "new_string": "new"})),
        call("todo_write", json!({"todos": [{"content": "Test", "status": "pending"}]})),
        escalated_bash("exit 3", "why"),
        call("ask_user_question", json!({"questions": questions})),
    ];
    harness.model.script("same", real_steps);
    let real = frames_of_one_turn(&harness.url(), &harness.create());

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let context = runtime.enter();
    let sim = Sim::start(sim::Options::default()).unwrap();
    let simulated_steps = [
        sim::Step::call(Call::read("file", "old", 1)).thinking("Hm.").saying("Reading it, in more than one chunk."),
        sim::Step::call(Call::edit("file", "old", "new")),
        sim::Step::call(Call::todos(&[("Test", "pending")])),
        sim::Step::call(Call::bash("exit 3", "Fail", "", 3).needing_approval("why")),
        sim::Step::call(Call::ask(questions)),
    ];
    let session = sim.add_session("Same", sim::steps(simulated_steps));
    let url = sim.url();
    // The blocking client must stay outside the runtime's context.
    drop(context);
    let simulated = frames_of_one_turn(&url, &session);

    let invented: Vec<String> = shapes(&simulated).difference(&shapes(&real)).cloned().collect();
    assert!(invented.is_empty(), "only the simulated harness sent {invented:#?}");
    let mut real_order = real.iter().filter_map(|frame| frame["event"]["type"].as_str());
    for kind in simulated.iter().filter_map(|frame| frame["event"]["type"].as_str()) {
        assert!(real_order.any(|real| real == kind), "{kind} is out of order");
    }
}

/// What a follower and an `$events` client get from a turn whose approval is granted and whose question is cancelled.
fn frames_of_one_turn(url: &str, session: &str) -> Vec<Value> {
    let wire = Wire::log_in(url);
    let client = Client::connect(wire.clone());
    let request = json!({"address": {"kind": "session", "sessionId": session}, "assistantStream": true});
    let follower = Stream::open(&wire, "session/follow", json!({"request": request}));
    until("the snapshot", || !follower.items().is_empty());

    let content = json!([{"type": "text", "text": "[[same]] go"}]);
    let request = json!({"requestId": "1", "sessionId": session, "mode": "queue", "content": content});
    wire.call("session/prompt", json!({"request": request}));
    client
        .settle(client.wait_request()["eventId"].as_str().unwrap(), json!({"kind": "result", "value": "allowed-once"}));
    client.wait_request();
    wire.call("session/cancel", json!({"request": {"sessionId": session}}));
    until("the turn's end", || follower.items().iter().any(|item| item["event"]["type"] == "turn/end"));
    until("the question's end", || client.frames().iter().any(|frame| frame["type"] == "cancel"));
    let list = wire.call("session/list", json!({"_request": {}}));
    [follower.items(), client.frames(), vec![list]].concat()
}

/// The path to every leaf and its JSON type, with each `type` tag on the way.
fn shapes(frames: &[Value]) -> BTreeSet<String> {
    fn walk(path: String, value: &Value) -> Vec<String> {
        match value {
            Value::Object(fields) => {
                let tag = value["type"].as_str().unwrap_or_default();
                fields.iter().flat_map(|(key, field)| walk(format!("{path}<{tag}>.{key}"), field)).collect()
            }
            Value::Array(items) => items.iter().flat_map(|item| walk(format!("{path}[]"), item)).collect(),
            Value::Null => Vec::new(),
            Value::Bool(_) => vec![format!("{path}: boolean")],
            Value::Number(_) => vec![format!("{path}: number")],
            Value::String(_) => vec![format!("{path}: string")],
        }
    }
    frames.iter().flat_map(|frame| walk(String::new(), frame)).collect()
}
