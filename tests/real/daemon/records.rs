//! A record that can't be read is a problem that shows, and never passes for "nothing held".

use super::*;

/// Does `damage` while no daemon runs. The harness is frozen meanwhile, so that its plugin starts none.
fn between_two_daemons(night: &Night, damage: impl FnOnce()) {
    linger();
    night.dsh.signal(Signal::STOP);
    night.operator.daemon().kill();
    damage();
    night.dsh.signal(Signal::CONT);
    until("a new daemon", || Some(night.daemon_pid()) == night.operator.daemon().pid());
}

#[track_caller]
fn assert_problem(night: &Night, words: &str) {
    until(words, || night.status()["problems"].to_string().contains(words));
    let doctor = night.ask(&["doctor"]);
    assert!(doctor.code == 1 && doctor.stdout.contains(words), "{doctor:?}");
}

#[test]
fn a_journal_that_can_not_be_read_fails_doctor_and_lets_no_held_run_go() {
    let night = Night::plugged("", runaway());
    night.start();
    night.wait_held(1);
    let journal = night.operator.state_dir().join(format!("journal/{}.jsonl", night.session));

    between_two_daemons(&night, || {
        // Even root can't read a folder as a file.
        fs::remove_file(&journal).unwrap();
        fs::create_dir(&journal).unwrap();
    });

    assert_problem(&night, "can't be read");
    linger();
    assert_eq!(night.billed(), 720_000);
}

#[test]
fn a_damaged_database_is_set_aside_and_the_day_is_rebuilt() {
    let night = Night::plugged(&daily_budget(3), dollars(2));
    night.start();
    night.endings(1);
    let other = night.start_other("other", dollars(5));
    until("the hold", || night.row(&other)["state"] == "held");
    let (state, damage) = (night.operator.state_dir(), "This is no database. ".repeat(500));

    between_two_daemons(&night, || {
        fs::write(state.join("state.db"), &damage).unwrap();
        ["state.db-wal", "state.db-shm"].iter().for_each(|name| drop(fs::remove_file(state.join(name))));
    });

    assert_problem(&night, "was damaged");
    let mut files = fs::read_dir(&state).unwrap().flatten();
    assert!(files.any(|file| fs::read_to_string(file.path()).is_ok_and(|text| text == damage)));
    until("the sum", || spent_today(&night.status()) == 3.0);
    linger();
    assert_eq!((&night.row(&other)["state"], night.dsh.model.request_count("other")), (&json!("held"), 1));
}

#[test]
fn without_a_database_that_it_can_write_the_gates_act_and_people_are_woken() {
    let night = Night::with(runaway());
    fs::create_dir_all(night.operator.state_dir().join("state.db")).unwrap();
    let table = night.notify_table();
    let night = night.with_plugin(&table);
    night.start();
    until("the wake-up", || woken_for(&night, "gate").len() == 1);
    assert_problem(&night, "can't be written");
    assert_eq!(night.billed(), 720_000);
}
