//! Consoles beside the daemon.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::night::*;

pub fn a_console_on_another_machine_shows_the_daemons_hold_and_releases_it() {
    let night = Night::plugged("costTurnBudget = 600000", vec![count(); 5].into_iter().chain(quick_runaway(2)));
    night.start();
    night.wait_held(1);
    let tunnel = Proxy::start(night.dsh.port());
    let screen = Operator::new().console(&["--url", &tunnel.url_for(&night.dsh.url()), "--session", &night.session]);
    let text =
        screen.wait_for_all(&["Cost fuse: run paused", "ARMED (plugin)", "720K/600K", "Loop breaker denied a call"]);
    assert!(!text.contains("┌ Question"), "{text}");
    linger();
    assert!(night.events("turn/end").is_empty());
    screen.press("r");
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 5));
    night.assert_totals(&screen, night.dsh.model.billed_total() + night.titles());
}

#[test]
fn disarming_stopping_and_a_consoles_settings_act_on_the_daemon() {
    let (night, laptop) = (Night::plugged("", vec![count(); 6]), Operator::new());
    let screen = laptop.console(&["--url", &night.dsh.url(), "--session", &night.session, "--set", "loopBlockAt=3"]);
    wait_loaded(&screen);
    let counted_in_turn = |turn| {
        night.dsh.model.script("main", vec![count(); 6]);
        let before = night.ran();
        night.start();
        night.endings(turn);
        night.ran() - before
    };
    screen.press(",");
    screen.wait_for_all(&["3 (a console)", "A value from a console ends with that console"]);
    assert_eq!(counted_in_turn(1), 2);
    night.operator.write_config("[guards]\nloopHoldAfter = 77\n");
    screen.wait_for("77 (config.toml)");
    laptop.write_config("[guards]\nloopExclude = [\"bash\"]\n");
    screen.wait_for("bash (a console)");
    assert_eq!(counted_in_turn(2), 6);
    laptop.write_config("");
    screen.wait_gone("bash (a console)");
    screen.escape();

    screen.press("!");
    screen.wait_for("DISARMED");
    assert_eq!(counted_in_turn(3), 6);
    screen.press("!");
    screen.wait_for("ARMED (plugin)");

    night.dsh.model.script("main", [bash("sleep 60"), say("Resumed")]);
    night.start();
    screen.wait_for("sleep 60");
    screen.press("xy");
    assert_eq!(night.endings(4)[3], "aborted");
    screen.wait_for("Operator: run stopped");
    screen.press("r");
    screen.wait_for("Resumed");
}

#[test]
fn when_the_plugin_goes_a_held_turn_is_settled_and_the_console_falls_back_to_the_wire() {
    let night = Night::plugged("", runaway());
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for("Cost fuse: run paused");
    night.operator.run(&["plugin", "uninstall"]);
    screen.wait_for_all(&["The plugin is gone", "ARMED (wire)"]);
    assert_eq!(night.endings(1), ["aborted"]);
    screen.wait_for("Cost fuse: run stopped");
}

pub fn injected_context_starts_no_turn_and_reaches_the_next_step() {
    let night = Night::plugged("", []);
    let screen = night.attach(&[]);
    screen.wait_for("ARMED (plugin)");
    screen.press("s");
    screen.paste("The staging database is down");
    screen.press("\x0f");
    screen.wait_for("pending");
    linger();
    assert!(night.events("turn/start").is_empty());
    night.start();
    night.endings(1);
    assert!(night.model_read().contains("The staging database is down"));
    screen.wait("its row", || {
        screen.text().lines().any(|line| line.contains("inject The staging") && line.contains("delivered"))
    });
}

#[test]
fn discovery_needs_no_url_is_private_and_can_be_turned_off() {
    let night = Night::plugged("", []);
    let file = night.dsh.home().join("dsh-watch/discovery.json");
    until("the file", || file.exists());
    assert_eq!(std::fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    Operator::new()
        .env("DSH_HOME", night.dsh.home())
        .console(&["--session", &night.session])
        .wait_for("ARMED (plugin)");
    night.operator.write_config("[plugin]\ndiscovery = false\n");
    until("the file to go", || !file.exists());
}

pub fn the_route_admits_no_stranger() -> &'static str {
    let night = Night::plugged("", []);
    let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let own = format!("http://127.0.0.1:{}", night.dsh.port());
    let statuses = |header: &str, value: &str| {
        let request = || client.get(format!("{own}/dsh-watch/judge")).header(header, value);
        let upgrade = request()
            .header("connection", "Upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA==");
        [request(), upgrade].map(|request| request.send().unwrap().status().as_u16())
    };
    let strangers = [
        ("origin", "http://example.com"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("host", "example.com"),
        ("host", "127.0.0.1.example.com"),
        ("sec-fetch-site", "cross-site"),
    ];
    for (header, value) in strangers {
        assert_eq!(statuses(header, value), [403, 403], "{header}: {value}");
    }
    match statuses("origin", &own) {
        [401, 401] => "by the harness's login",
        [200, 101] => "by `Host` and `Origin`",
        other => panic!("{other:?}"),
    }
}
