//! Resuming after a fault of the provider, and after a crash of the harness.

use super::*;

const SOON: &str = "resumeDelayMs = 1000";

fn outage() -> Vec<Step> {
    vec![refuse(503, "Service Unavailable"); 50]
}

fn rounds() -> impl Iterator<Item = Step> {
    (0..50).flat_map(|round| [bash(format!("echo {round} >> tally; sleep 0.2")), say("Moved")])
}

fn goal_outlives_an_outage(night: &Night) {
    let goal = call("create_goal", json!({"objective": "[[main]] Move every part"}));
    night.dsh.model.script("main", [goal, say("Set")].into_iter().chain(outage()));
    night.start();
    until("the plan", || night.journal("resume-planned").len() == 1);
    night.dsh.model.script("main", rounds());
    until("three more rounds", || night.ran() >= 4);
    assert_eq!(night.journal("resumed").len(), 1);
}

pub fn over_the_wire_a_goal_outlives_an_outage() {
    let night = Night::with([]).notifying("resumeDelayMs = 3000");
    let _guards = [night.guard(&[]), night.guard(&[])];
    goal_outlives_an_outage(&night);
    let failures = Vec::from_iter(night.woken().into_iter().filter(|wakeup| wakeup["kind"] == "failed"));
    assert!(failures.len() == 1 && failures[0]["resuming"] == true, "{failures:?}");
}

pub fn with_the_plugin_alone_a_goal_outlives_an_outage() {
    goal_outlives_an_outage(&Night::plugged(SOON, []));
}

#[test]
fn the_card_counts_down_its_keys_resume_now_or_never_and_giving_up_wakes_again() {
    let night = Night::on(without_retries(), outage()).notifying("resumeDelayMs = \"10m\"");
    let screen = night.attach(&[]);
    night.start();
    read_card(&screen, "r resumes it now");
    screen.press("r");
    night.endings(2);
    read_card(&screen, "r resumes it now");
    screen.press("d");
    screen.wait_for_all(&["called the resume off", "┌ Failed"]);

    let night = night.notifying("resumeDelayMs = 2500\nresumeMaxTries = 2");
    screen.wait_for("Settings reloaded");
    let earlier = night.woken().len();
    night.start();
    until("giving up", || night.woken().iter().any(|wakeup| wakeup["text"].to_string().contains("giving up after 2")));
    let resuming = Vec::from_iter(night.woken()[earlier..].iter().map(|wakeup| wakeup["resuming"] == true));
    assert_eq!((resuming, night.dsh.model.request_count("main")), (vec![true, false], 5));
}

#[test]
fn a_usage_window_is_waited_out_and_the_wake_up_says_until_when() {
    let steps = [refuse(429, "Your quota is used up. Try again in 5 seconds."), say("Back")];
    let night = plugged(Night::on(without_retries(), steps), "resumeDelayMs = 500");
    night.start();
    assert_eq!(night.endings(2), ["error", "completed"]);
    let (failed, resumed) = (&night.events("turn/end")[0]["time"], &night.events("turn/start")[1]["time"]);
    assert!(resumed.as_i64().unwrap() - failed.as_i64().unwrap() >= 5_000);
    let wakeup = &night.woken()[0];
    assert!(wakeup["resumes_at"].is_i64() && wakeup["text"].to_string().contains(" UTC"), "{wakeup}");
}

#[test]
fn a_new_daemon_carries_out_the_plan_of_one_that_was_killed() {
    let night =
        Night::on(without_retries(), [refuse(429, "Slow down"), say("Back")]).with_plugin("resumeDelayMs = 4000");
    night.start();
    until("the plan", || night.journal("resume-planned").len() == 1);
    linger();
    night.signal_daemon(Signal::KILL);
    assert_eq!(night.endings(2), ["error", "completed"]);
}

#[test]
fn a_turn_that_a_restart_cut_off_is_resumed_where_that_is_asked_for() {
    for has_plugin in [false, true] {
        let guards = format!("{SOON}\nresumeAfterCrash = true");
        let night = Night::on(Harness::start(), [bash(wait_for_file("never")), say("Back")]).notifying(&guards);
        let mut night = if has_plugin { night.with_plugin(&guards) } else { night };
        let _guard = (!has_plugin).then(|| night.guard(&[]));
        night.start();
        night.wait_steps(1);
        linger();
        night.dsh.restart();
        assert_eq!(night.endings(2), ["interrupted", "completed"]);
        assert!(night.model_read().contains("The run had ended (crashed"));
    }
}
