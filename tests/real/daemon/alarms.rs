//! What the phone shows: a notification for each hold, and an alarm only for a harness that has died.

use super::*;

fn with_heartbeat(ntfy: &Ntfy) -> String {
    format!("[notify]\nheartbeatMs = \"10s\"\n{}", ntfy.table())
}

/// An alarm is a message that the server has yet to deliver.
fn alarms(ntfy: &Ntfy) -> Vec<Value> {
    let delivered = ntfy.events(false);
    ntfy.events(true).into_iter().filter(|event| event["event"] == "message" && !delivered.contains(event)).collect()
}

fn is_alarm_set(ntfy: &Ntfy) -> bool {
    !alarms(ntfy).is_empty()
}

#[test]
fn no_deliberate_end_leaves_an_alarm_to_ring() {
    let (ntfy, night) = (Ntfy::start(), Night::with([wait_for_go()]));
    night.operator.write_config(&with_heartbeat(&ntfy));
    night.start();
    let ends_alarm = |end: &mut dyn FnMut()| {
        until("the alarm to be set", || is_alarm_set(&ntfy));
        end();
        until("the alarm to be called off", || !is_alarm_set(&ntfy));
    };

    let mut guard = night.guard(&[]);
    ends_alarm(&mut || assert_eq!(guard.terminate(), Some(0)));
    let screen = night.attach(&[]);
    ends_alarm(&mut || {
        screen.press("q");
        screen.wait_for("Quit?");
        screen.press("n");
    });
    let screen = night.attach(&[]);
    ends_alarm(&mut || {
        screen.signal(Signal::KILL);
        assert_eq!(night.operator.run(&["daemon", "stop"]).code, 0);
    });

    assert_eq!(ntfy.messages("is silent"), Vec::<Value>::new());
}

#[test]
fn a_second_harness_neither_hides_the_first_nor_silences_its_alarm() {
    let ntfy = Ntfy::start();
    let mut night = Night::on(Harness::start(), [wait_for_go()]).with_plugin(&with_heartbeat(&ntfy));
    night.start();
    let (_second, url) = night.dsh.start_second();
    until("its plugin", || night.operator.run(&["plugin", "status", "--check", "--url", &url]).code == 0);
    until("the alarm to be set", || is_alarm_set(&ntfy));

    let found = json_of(night.operator.run(&["status", "--json"]));
    assert_eq!(found["harness"], format!("http://127.0.0.1:{}", night.dsh.port()));
    assert_eq!(found["sessions"][0]["state"], "running");

    night.dsh.kill();
    ntfy.wait_for("is silent");
}

#[test]
fn a_harness_that_comes_back_on_another_port_is_said_to_be_back_and_rings_no_alarm() {
    let ntfy = Ntfy::start();
    let config = format!("[notify]\nheartbeatMs = \"5m\"\n{}", ntfy.table());
    let mut night = Night::on(Harness::start(), [wait_for_go()]).with_plugin(&config);
    night.start();
    until("the alarm to be set", || is_alarm_set(&ntfy));
    night.dsh.kill();
    ntfy.wait_for("The link to the harness is lost");
    let of_dead_harness = alarms(&ntfy).remove(0)["sequence_id"].clone();
    assert!(of_dead_harness.is_string());

    night.dsh.restart_on_another_port();

    ntfy.wait_for("The link to the harness is back");
    // The new harness resumes the run, and so has an alarm of its own.
    until("its alarm to be called off", || alarms(&ntfy).iter().all(|alarm| alarm["sequence_id"] != of_dead_harness));
}

#[test]
fn while_the_daily_budget_holds_any_run_the_phone_has_a_notification() {
    let ntfy = Ntfy::start();
    let night = Night::plugged(&format!("{}\n{}", daily_budget(2), ntfy.table()), dollars(5));
    night.start();
    let first = ntfy.wait_for("The daily budget holds");
    let other = night.start_other("other", dollars(5));
    until("the other's hold", || night.row(&other)["state"] == "held");

    assert_eq!(night.ask(&["stop", "--session", &night.session]).code, 0);

    until("the first to be cleared", || ntfy.is_cleared(&first));
    let next = until("another", || ntfy.messages("The daily budget holds").into_iter().find(|it| !ntfy.is_cleared(it)));
    assert_eq!(Ntfy::labels(&next), ["Release"]);
}

#[test]
fn an_alarm_is_called_off_when_the_settings_no_longer_name_its_channel() {
    let (ntfy, night) = (Ntfy::start(), Night::with([wait_for_go()]));
    night.operator.write_config(&with_heartbeat(&ntfy));
    night.start();
    let _guard = night.guard(&[]);
    until("the alarm to be set", || is_alarm_set(&ntfy));

    night.operator.write_config("");

    until("the alarm to be called off", || !is_alarm_set(&ntfy));
    assert_eq!(ntfy.messages("is silent"), Vec::<Value>::new());
}
