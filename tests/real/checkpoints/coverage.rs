//! What checkpoints don't cover is said before it is needed.

use super::*;

#[test]
fn a_large_file_is_named_in_the_header_the_doctor_and_the_report() {
    let night = plugged("checkpointFileBytes = '1MB'", [bash("rm big"), say("Done")]);
    person(&night, "head -c 2000000 /dev/zero > big; mkdir deps; echo deps > .gitignore");
    let (said, screen) = ("files over checkpointFileBytes: big", night.attach(&[]));
    screen.wait_for_all(&["partial checkpoints", said]);
    let doctor = night.ask(&["doctor"]).stdout;
    assert!(doctor.contains(said) && doctor.contains("ignored folders: deps/"), "{doctor}");
    play_turn(&night, 1);
    screen.wait_for("deleted big (not kept)");
    assert!(succeeds(&night, &["report"]).contains(said));
    assert!(succeeds(&night, &["rewind", "--yes"]).contains("can't be put back: big"));
}

#[test]
fn the_home_folder_gets_none_and_its_run_goes_on() {
    let mut night = plugged("", [bash("echo 1 > written"), say("Done")]);
    let created = night.dsh.rpc("session/create", json!({"request": {"cwd": night.operator.home()}}));
    night.session = created["sessionId"].as_str().unwrap().into();
    night.attach(&[]).wait_for_all(&["no checkpoints", "it is the home"]);
    night.start();
    assert_eq!(night.endings(1), ["completed"]);
    assert!(night.operator.home().join("written").exists());
    for outcome in [night.ask(&["doctor"]), about(&night, &["report", "--json"]), about(&night, &["rewind", "--yes"])] {
        assert!(format!("{outcome:?}").contains("it is the home folder"), "{outcome:?}");
    }
}

#[test]
fn with_the_setting_off_nothing_is_stored_and_the_changes_are_called_a_guess() {
    let night = plugged("checkpointEnabled = false", [tally(), say("Done")]);
    person(&night, "git init -q");
    night.start();
    night.endings(1);
    night.attach(&[]).wait_for_all(&["no checkpoints", "1 file (a guess from git"]);
    assert!(night.ask(&["doctor"]).stdout.contains("checkpointEnabled is off"));
    assert!(reported(&night)["git"]["guess"] == true && !night.operator.state_dir().join("checkpoints").exists());
}
