//! Checkpoints, `diff` and `rewind` on the real harness.

mod coverage;
mod faults;
mod turns;

use std::process::Command;

use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

const GIT: &str = "git -c user.name=test -c user.email=test@example.com";
/// Each file with its mode and its checksum.
const PICTURE: &str = "find . -name .git -prune -o -printf '%p %m %l\\n' -type f -exec cksum {} \\; | sort";

/// What a person does in the run's folder.
#[track_caller]
fn person(night: &Night, script: &str) -> String {
    let done = Command::new("sh").args(["-ec", script]).current_dir(night.dsh.cwd()).output().unwrap();
    assert!(done.status.success(), "{script}: {done:?}");
    String::from_utf8(done.stdout).unwrap()
}

fn plugged(guards: &str, steps: impl IntoIterator<Item = Step>) -> Night {
    let night = Night::with(steps);
    let table = night.notify_table();
    night.with_plugin(&format!("{guards}\n{table}"))
}

/// A command about the run, with its harness named.
fn about(night: &Night, args: &[&str]) -> Outcome {
    night.ask(&[args, &["--session", &night.session]].concat())
}

#[track_caller]
fn succeeds(night: &Night, args: &[&str]) -> String {
    let outcome = about(night, args);
    assert_eq!(outcome.code, 0, "{outcome:?}");
    outcome.stdout
}

fn reported(night: &Night) -> Value {
    serde_json::from_str::<Value>(&succeeds(night, &["report", "--json"])).unwrap()["sessions"][0].take()
}

/// Plays the next turn, and returns its result once that has the changes.
fn play_turn(night: &Night, turn: usize) -> Value {
    night.start();
    night.endings(turn);
    until("its changes", || Some(night.row(&night.session)["result"].take()).filter(|it| it["changes"].is_object()))
}

pub fn wiped_work_is_rewound_byte_for_byte() {
    let wipe = format!(
        "git reset -q --hard && git clean -qfdx && git checkout -qb night && echo 2 >> app.py && {GIT} commit -qam Night"
    );
    let mut night = plugged("", [bash(wipe), say("Tidied up"), say("I see")]);
    person(&night, &format!(
        "git init -qb main; echo 1 | tee app.py notes other; echo .env > .gitignore; git add .; {GIT} commit -qm Start
         printf 'mine\\r\\n' >> notes; printf '\\0\\377' > draft; chmod +x draft; echo KEY=hunter2 > .env; chmod 600 .env"
    ));
    let before = person(&night, &format!("echo later > other; {PICTURE}; echo 1 > other"));
    let result = play_turn(&night, 1);
    person(&night, "echo later > other");
    assert_eq!(result["notes"], json!(["it discarded uncommitted work in .env, draft, notes"]), "{result}");
    let woken = until("the wake-up", || night.woken().pop());
    assert!(
        woken["text"].as_str().unwrap().contains("Changed 1 commit, 4 files (2 deleted), +1 -1, which needs a look"),
        "{woken}"
    );
    assert_eq!(reported(&night)["files_changed"], json!([".env", "app.py", "draft", "notes"]));
    let diff = about(&night, &["diff"]);
    assert!(diff.stdout.contains("-mine\r\n") && diff.stderr.contains("deleted .env (ignored)"), "{diff:?}");
    assert!(!format!("{diff:?}{}{woken}", reported(&night)).contains("hunter2"));

    let left = person(&night, PICTURE);
    assert_eq!(about(&night, &["rewind"]).code, 2);
    assert!(succeeds(&night, &["rewind", "--dry-run"]).contains("bring back .env") && person(&night, PICTURE) == left);
    let said = succeeds(&night, &["rewind", "--yes"]);
    assert_eq!((person(&night, PICTURE), person(&night, "git branch --show-current")), (before, "night\n".into()));
    person(&night, said.lines().find(|line| line.contains("git -C")).unwrap());
    assert_eq!(person(&night, "git status -sb"), "## main\n M notes\n M other\n?? draft\n");

    // The model is told, also by a later daemon.
    night.signal_daemon(Signal::KILL);
    play_turn(&night, 2);
    assert!(night.model_read().contains("The operator rewound changes of yours"));
    night.dsh.kill();
    succeeds(&night, &["rewind", "--undo", "--yes"]);
    assert_eq!(person(&night, PICTURE), left);
}

#[test]
fn over_ssh_with_no_harness_the_patch_is_exact_and_the_question_is_put_here() {
    let mut night = plugged("", [bash(r"printf 'a\t\033[2J\377\r\n' > odd; echo 2 > kept"), say("Written")]);
    person(&night, "echo 1 > kept");
    play_turn(&night, 1);
    let server = Sshd::start(night.dsh.home());
    night.dsh.kill();
    let laptop = Sshd::laptop(&[server.alias("box", server.port, "")]);
    let patch = |operator: &Operator, more: &[&str]| {
        operator.command(&[&["diff", "-s", &night.session[8..14]], more].concat()).output().unwrap().stdout
    };
    let far = patch(&laptop, &["--ssh", "box"]);
    assert!(far.ends_with(b"+a\t\x1b[2J\xff\r\n") && far == patch(&night.operator, &[]), "{far:?}");
    let on_screen = laptop.console(&["diff", "--ssh", "box", "-s", &night.session, "odd"]);
    on_screen.wait_for("+a    ^[[2J");

    for (answer, code, content) in [("n\r", 1, "2\n"), ("y\r", 0, "1\n")] {
        let screen = laptop.console(&["rewind", "--ssh", "box", "-s", &night.session, "kept"]);
        screen.wait_for_all(&["put back   kept", "Go on? [y/N]"]);
        screen.press(answer);
        assert_eq!((screen.wait_exit(), person(&night, "test -e odd; cat kept")), (code, content.into()));
    }
}

#[test]
fn a_rewind_names_what_stays_staged_and_the_report_what_is_put_back() {
    let night = plugged(
        "",
        [bash("git mv tax.py rates.py; echo 1 > other"), say("Renamed."), bash("rm tax.py"), say("Again.")],
    );
    person(&night, &format!("git init -q; echo 1 > tax.py; git add .; {GIT} commit -qm Start"));
    play_turn(&night, 1);
    let rewound = succeeds(&night, &["rewind", "--yes", night.dsh.cwd().join("tax.py").to_str().unwrap()]);
    assert!(rewound.contains("index as it is, and that has changes to tax.py."), "{rewound}");
    let report = succeeds(&night, &["report"]);
    assert!(report.contains("(1 rewound)") && report.contains("deleted tax.py (rewound)"), "{report}");
    play_turn(&night, 2);
    assert!(!succeeds(&night, &["report"]).contains("rewound)"));
}
