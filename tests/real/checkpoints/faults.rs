//! A store that fails or is slow, and a daemon or a harness that dies.

use std::process::Stdio;
use std::time::{Duration, Instant};

use super::*;

#[test]
fn a_checkpoint_that_fails_does_not_fail_the_call_and_is_said() {
    let night = plugged("", [tally(), say("Done")]);
    std::fs::write(night.operator.state_dir().join("checkpoints"), "in the way").unwrap();
    night.start();
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".into()], 1));
    night.attach(&[]).wait_for_all(&["no checkpoints", "No checkpoint covers the folder"]);
    assert_eq!((about(&night, &["diff"]).code, &reported(&night)["changes"]["source"]), (1, &json!("guess")));
}

#[test]
fn a_call_waits_for_its_checkpoint_and_another_runs_verdicts_do_not() {
    let night = plugged("", [bash("true > first"), say("Done"), tally(), say("Done")]);
    play_turn(&night, 1);
    // Pruning holds this lock while it deletes.
    let store = std::fs::File::open(night.operator.state_dir().join("checkpoints")).unwrap();
    store.lock().unwrap();
    night.start();
    night.wait_steps(3);
    let other = night.start_other("other", [bash("ls"), bash("ls -a"), say("Read")]);
    night.dsh.wait_turn_ends(&other, 1);
    // Longer than the plugin waits for a daemon that says nothing.
    std::thread::sleep(Duration::from_secs(7));
    assert_eq!(night.ran(), 0);
    drop(store);
    assert_eq!((night.endings(2).len(), night.ran()), (2, 1));
}

#[test]
fn a_turn_keeps_its_changes_through_a_kill_of_the_daemon_and_a_crash_of_the_harness() {
    let steps =
        [bash(format!("rm a; {}", wait_for_file("go"))), bash(format!("echo 1 > b; {}", wait_for_file("never")))];
    let mut night = plugged("", steps);
    person(&night, "echo 1 > a");
    night.start();
    until("the deletion", || !night.dsh.cwd().join("a").exists());
    night.signal_daemon(Signal::KILL);
    night.daemon_pid();
    person(&night, "touch go");
    until("the second call", || night.dsh.cwd().join("b").exists());
    night.dsh.kill();
    until("the rewind", || about(&night, &["rewind", "--yes"]).code == 0);
    assert_eq!(person(&night, "ls; touch never"), "a\n");
}

#[test]
fn a_rewind_whose_daemon_is_killed_can_be_finished_and_undone() {
    let night = plugged("", [bash("rm -r many"), say("Gone")]);
    let before = person(&night, "mkdir many; cd many; seq 6000 | xargs touch; ls -A | wc -l");
    play_turn(&night, 1);
    let (daemon, many) = (night.daemon_pid(), night.dsh.cwd().join("many"));
    let args = ["rewind", "--yes", "-s", &night.session, "--url", &night.dsh.url()];
    let rewinding = night.operator.command(&args).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while !many.join("1").exists() && Instant::now() < deadline {}
    rustix::process::kill_process(daemon, Signal::KILL).unwrap();
    let said = String::from_utf8(rewinding.wait_with_output().unwrap().stderr).unwrap();
    assert!(said.contains("stopped halfway") && !many.join("999").exists(), "{said}");

    succeeds(&night, &["rewind", "--yes"]);
    assert_eq!(person(&night, "ls -A many | wc -l"), before);
    succeeds(&night, &["rewind", "--yes", "--undo"]);
    assert!(!many.exists());
}
