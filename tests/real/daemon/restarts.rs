//! A daemon that is killed, frozen or replaced comes back, and neither loses nor repeats anything.

use super::*;

const BACK_WITHIN: Duration = Duration::from_secs(5);

/// Ends the daemon in each way, and waits until `is_served` by the next one.
fn end_in_each_way(night: &Night, is_served: impl Fn() -> bool) {
    let (daemon, newer) = (night.operator.daemon(), night.operator.newer_build("newer"));
    for signal in [Some(Signal::KILL), Some(Signal::STOP), None] {
        let (earlier, began) = (daemon.pid().unwrap(), Instant::now());
        match signal {
            Some(signal) => kill_process(earlier, signal).unwrap(),
            None => drop(night.operator.program(&newer, &["daemon", "start"]).output()),
        }
        until("another daemon", || daemon.pid().is_some_and(|pid| pid != earlier));
        assert!(began.elapsed() < BACK_WITHIN, "{:?} after {signal:?}", began.elapsed());
        until("it to serve", &is_served);
        linger();
    }
}

#[test]
fn the_plugin_gets_it_back_with_its_hold_its_countdown_and_each_wake_up_once() {
    let night = Night::with(runaway());
    let table = night.notify_table();
    let night = night.with_plugin(&table);
    night.start();
    let asking = night.start_other("asking", [question()]);
    until("both wake-ups", || night.woken().len() == 2);
    let deadline = || night.row(&asking)["waiting"][0]["deadline"].as_i64().unwrap();
    let first = deadline();

    end_in_each_way(&night, || Some(night.daemon_pid()) == night.operator.daemon().pid());

    assert_eq!((night.billed(), night.journal("held").len(), night.woken().len()), (720_000, 1, 2));
    assert!((deadline() - first).abs() < 1_000 && night.row(&night.session)["state"] == "held");
    assert_eq!(night.ask(&["release"]).code, 0);
    night.wait_held(2);
}

#[test]
fn a_guard_gets_it_back_and_the_gates_act_over_the_wire() {
    let night = Night::with([wait_for_go()].into_iter().chain(runaway()));
    let guard = night.guard(&[]);
    night.start();
    night.wait_steps(1);

    end_in_each_way(&night, || night.row(&night.session)["protection"]["by"] == "guard");

    go(&night);
    guard.wait_for("held", 1);
    assert_eq!((night.endings(1), night.billed()), (vec!["aborted".to_owned()], 721_000));
}

#[test]
fn a_question_that_waits_through_an_upgrade_of_the_plugin_still_times_out() {
    let night = Night::plugged("timeoutMs = 15000", [question(), say("I chose")]);
    night.start();
    night.dsh.client().wait_request();
    let newer = night.operator.newer_build("newer");
    assert!(night.operator.program(newer, &["plugin", "install"]).output().unwrap().status.success());

    assert_eq!(night.endings(1), ["completed"]);
    until("the entry", || night.journal("settled").len() == 1);
}

#[test]
fn a_wake_up_that_waits_for_its_turn_outlives_the_daemon_and_the_harness() {
    let night = Night::on(Harness::start(), [say("The first is done"), say("The second is done")]);
    let table = night.notify_table().replace("minIntervalMs = 0", "minIntervalMs = 12000");
    let mut night = night.with_plugin(&table);
    night.start();
    until("the first wake-up", || night.woken().len() == 1);
    night.start();
    night.endings(2);
    std::thread::sleep(Duration::from_secs(4));
    assert_eq!(night.woken().len(), 1);

    night.dsh.kill();
    night.operator.daemon().kill();
    night.dsh.restart();

    until("the second wake-up", || woken_for(&night, "ended").len() == 2);
    assert!(woken_for(&night, "ended")[1].to_string().contains("The second is done"));
}
