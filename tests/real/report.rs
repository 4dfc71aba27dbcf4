//! Reports and replays of logs that the real harness wrote.

use dsh_watch::domain::record::Table;
use dsh_watch::store::database::Database;
use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

fn report(night: &Night, args: &[&str]) -> Value {
    let outcome = night.operator.run(&[&["report", "--json"], args].concat());
    assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""), "{outcome:?}");
    serde_json::from_str(&outcome.stdout).unwrap()
}

/// The log is written in batches.
fn wait_stored(night: &Night) {
    night.wait_at_rest();
    linger();
}

pub fn totals_equal_the_models_from_the_home_a_folder_and_an_export() {
    let fork = call("subagent_fork", json!({"description": "fork", "prompt": "[[fork]] work"}));
    let write = call("write", json!({"file_path": "a.txt", "content": "x"}));
    let night = Night::with([write, question(), say("One"), subagent("kid"), fork, bash("sleep 2")]);
    night.dsh.model.script("kid", healthy(3).map(|step| step.usage(7_000, 11_000)));
    night.dsh.model.script("fork", healthy(2).map(|step| step.usage(13_000, 17_000)));
    let guard = night.guard(&["--set", "timeoutMs=2000"]);
    for turn in 1..=2 {
        night.start();
        night.endings(turn);
    }
    night.wait_at_rest();
    let export = night.operator.home().join("export.zip");
    std::fs::write(&export, night.dsh.export(&night.session)).unwrap();
    drop(guard);
    wait_stored(&night);

    let project = std::fs::read_dir(night.dsh.home().join("sessions")).unwrap().next().unwrap().unwrap().path();
    let (folder, Tokens { uncached, cached, output }) = (project.join(&night.session), night.dsh.model.billed_total());
    let (folder, export) = (folder.to_str().unwrap(), export.to_str().unwrap());
    for args in [&[][..], &["--since", "1h"], &["--session", &night.session], &[folder], &[export], &[folder, export]] {
        let report = report(&night, args);
        assert_eq!(
            report["total"]["usage"],
            json!({"uncached": uncached, "cache_read": cached, "cache_write": 0, "output": output}),
            "{args:?}"
        );
        let run = &report["sessions"][0];
        assert_eq!((run["subagents"].as_array().unwrap().len(), &run["interruptions"]), (2, &json!(0)));
        assert_eq!((&run["unanswered"], &run["files_changed"]), (&json!(["Which rounding rule?"]), &json!(["a.txt"])));
        assert!(run["waiting_ms"].as_u64().unwrap() >= 2_000 && run["gates"][0]["how"] == "expired", "{run}");
    }
    assert_eq!(report(&night, &["--since", "2999-01-01"])["sessions"], json!([]));
    let text = night.operator.run(&["report"]).stdout;
    assert!(text.lines().count() <= 24 && text.contains("Question timed out"), "{text}");
}

#[test]
fn the_what_if_gives_the_verdicts_that_the_live_gates_gave() {
    let mut night = Night::plugged("", vec![bash("true"); 8].into_iter().chain(runaway().take(4)));
    night.start();
    for hold in 1..=2 {
        night.wait_held(hold);
        night.dsh.steer(&night.session, "continue");
    }
    night.endings(1);
    wait_stored(&night);
    night.dsh.kill();

    let run = report(&night, &[])["sessions"][0].take();
    let verdicts = |entries: &Value| {
        let judged = entries.as_array().unwrap().iter().filter(|entry| entry["finding"].is_object());
        judged.map(|entry| (entry["action"].clone(), entry["finding"].clone())).collect::<Vec<_>>()
    };
    assert_eq!(verdicts(&run["what_if"]), verdicts(&run["gates"]));
    assert_eq!(run["interruptions"], 7);
}

#[test]
fn an_unguarded_runaway_shows_what_a_hold_would_have_saved_and_replays() {
    let steps = (1..=16).map(|step| bash(format!("echo step-{step}-done")).usage(360_000, 0));
    let night = Night::with(healthy(2).chain([bash("exit 3")]).chain(steps).chain([say("All over").usage(0, 0)]));
    night.start();
    night.endings(1);
    wait_stored(&night);
    let holds = |args| {
        report(&night, args)["sessions"][0]["what_if"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["action"] == "held")
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(holds(&[])[0]["spent_after"]["usage"]["uncached"], 14 * 360_000);
    assert!(holds(&["--set", "preset=wild"]).is_empty());

    let screen = night.operator.console(&["replay", "--session", &night.session]);
    screen.wait_for("WHAT IF");
    screen.press("e");
    screen.wait_for_all(&["replay: the end", "would have held the run"]);
    screen.press("r");
    screen.wait_for("A replay can act on nothing");
    screen.press("?");
    assert!(!screen.wait_for("Down a row").contains("Release the turn"));
    screen.escape();
    screen.press("/exit 3\r\r");
    screen.wait_for(r#""type":"tool/call""#);
    screen.escape();
    screen.press("q");
    assert_eq!(screen.wait_exit(), 0);
}

#[test]
fn a_replay_pauses_steps_and_jumps_to_a_signal() {
    let steps = ["sleep 9", "echo second", "exit 3", "exit 4", "exit 4", "echo last"];
    let night = Night::with(steps.map(bash));
    night.start();
    night.endings(1);
    wait_stored(&night);
    let screen = night.operator.console(&["replay", "--session", &night.session]);
    screen.wait_for("sleep 9");
    screen.press(" ");
    assert!(!screen.wait_for("replay: paused").contains("echo second"));
    screen.press(".");
    assert!(!screen.wait_for("echo second").contains("exit 3"));
    screen.press("]");
    screen.wait("the signal", || screen.text().lines().any(|line| line.starts_with('>') && line.contains("warned")));
    assert!(!screen.text().contains("echo last"));
    screen.press("+ ");
    screen.wait_for("replay: the end");
}

#[test]
fn under_a_limit_on_memory_a_report_finishes_or_says_that_it_lacks_memory() {
    let night = Night::with(healthy(3));
    night.start();
    night.endings(1);
    let events = String::from_iter(night.dsh.events(&night.session).iter().map(|event| format!("{event}\n")));
    let write = |name: &str, lines: &str| {
        let header = json!({"type": "session", "version": 4, "id": name});
        std::fs::write(night.operator.home().join(format!("{name}.jsonl")), format!("{header}\n{lines}")).unwrap();
    };
    let limited = |megabytes: u64| {
        let (script, program) =
            (format!("ulimit -v {}; exec \"$0\" report --json .", megabytes * 1024), night.operator.command(&[]));
        night.operator.program("sh", &["-c", &script]).arg(program.get_program()).output().unwrap()
    };
    (0..500).for_each(|number| write(&format!("short-{number}"), &events));
    // This one is long enough to be decoded on several threads.
    write("long", &events.repeat(4_000_000 / events.len()));
    let done = limited(256);
    assert_eq!(
        serde_json::from_slice::<Value>(&done.stdout).unwrap()["total"],
        report(&night, &["."])["total"],
        "{done:?}"
    );

    write("huge", &"x".repeat(120 << 20));
    let refused = limited(150);
    assert!(
        refused.status.code() == Some(1) && String::from_utf8_lossy(&refused.stderr).contains("not enough memory"),
        "{refused:?}"
    );
}

/// With its end spoiled and its size and date kept, the log can only give a whole report by not being read.
fn spoil_log(night: &Night) -> std::fs::File {
    let is_log = |file: &walkdir::DirEntry| file.file_name().to_string_lossy().contains(".jsonl");
    let log = walkdir::WalkDir::new(night.dsh.home().join("sessions")).into_iter().flatten().find(is_log).unwrap();
    let (mut bytes, written) = (std::fs::read(log.path()).unwrap(), log.metadata().unwrap().modified().unwrap());
    let half = bytes.len() / 2;
    bytes[half..].fill(0);
    std::fs::write(log.path(), bytes).unwrap();
    let file = std::fs::File::options().write(true).open(log.path()).unwrap();
    file.set_modified(written).unwrap();
    file
}

#[test]
fn the_first_report_of_a_watched_run_reads_no_log() {
    let mut night = Night::plugged("", healthy(20).chain([say("All over")]));
    night.start();
    night.endings(1);
    let kept = || Database::open_to_read(&night.operator.state_dir())?.rows(Table::Reports).ok()?.pop();
    until("the daemon's report of the run", kept);
    night.dsh.kill();
    spoil_log(&night);
    assert_eq!(report(&night, &[])["total"]["tool_calls"], 20);
}

#[test]
fn a_second_report_reads_no_log_that_is_unchanged() {
    let mut night = Night::with(healthy(20).chain([say("All over")]));
    night.start();
    night.endings(1);
    wait_stored(&night);
    night.dsh.kill();
    let first = report(&night, &[]);

    let log = spoil_log(&night);
    assert_eq!(report(&night, &[]), first);

    log.set_modified(std::time::SystemTime::now()).unwrap();
    assert_ne!(night.operator.run(&["report", "--json"]).stdout.parse::<Value>().ok(), Some(first));
}
