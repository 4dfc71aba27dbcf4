//! Which release it is: a known one, one that changes overnight, and ones from the future.

use serde_json::Value;

use crate::bad_input::assert_refused;
use crate::night::*;
use crate::support::*;

pub fn it_is_named() {
    let night = Night::with([]);
    let name = match night.dsh.release() {
        Release::V0_1_0 => "dsh 0.1.0",
        Release::V0_1_5 => "dsh 0.1.5",
        Release::V0_2 => "dsh 0.2",
    };
    let doctor = night.ask(&["doctor"]);
    assert!(doctor.code == 0 && doctor.stdout.contains(&format!("ok    release  {name}\n")), "{doctor:?}");
    let status: Value = serde_json::from_str(&night.ask(&["status", "--json"]).stdout).unwrap();
    assert_eq!((&status["release"], &status["sessions"][0]["loaded"]), (&name.into(), &true.into()));
}

pub fn the_newest_release_opens_a_log_with_notices() {
    let mut night = Night::plugged("", vec![bash("true"); 2]);
    night.start();
    assert_eq!(night.endings(1), ["completed"]);
    assert_eq!(night.operator.run(&["plugin", "uninstall"]).code, 0);
    linger();
    let titles = night.titles();
    night.dsh.upgrade(Release::V0_2);

    let screen = night.attach(&[]);
    screen.press("z");
    screen.wait_for("notice [dsh-watch] Loop breaker warning");
    night.assert_totals(&screen, night.dsh.model.billed_total() + titles);
}

#[test]
fn a_guard_goes_on_through_two_upgrades_of_the_harness() {
    Release::V0_1_0.choose();
    let mut night = Night::plugged("", []);
    let guard = night.guard(&[]);
    for (life, release, name) in [(2, Release::V0_1_5, "dsh 0.1.5"), (3, Release::V0_2, "dsh 0.2")] {
        night.dsh.upgrade(release);
        assert_eq!(guard.wait_for("connected", life)["release"], name);
        night.session = night.dsh.create();
        night.dsh.model.script("main", vec![tally(); 20]);
        night.start();
        assert_eq!(guard.wait_for("held", life - 1)["session"], night.session);
    }
}

#[test]
fn a_console_takes_up_what_the_upgraded_harness_can_do() {
    Release::V0_1_0.choose();
    let mut night = Night::with([question()]);
    let screen = night.operator.console(&["--url", &night.dsh.url(), "--set", "timeoutMs=1500"]);
    screen.wait_for("All 1 loaded");
    night.dsh.upgrade(Release::V0_2);
    screen.wait_for("dsh-watch login");
    assert_eq!(night.operator.run_with_input(&["login"], &night.dsh.url()).code, 0);
    screen.wait_for("● live");
    night.session = night.dsh.create();
    night.start();
    night.endings(1);
    assert_eq!(night.results()[0]["error"]["code"], "ASK_TIMEOUT");
}

#[test]
fn a_newer_release_is_tried_as_the_newest_known_with_a_notice() {
    let mut night = Night::with([]);
    for (from, to) in [(r#""version":4"#, r#""version":5"#), ("/api/session/projections", "/api/session/projectionZ")] {
        let newer = Proxy::start(night.dsh.port());
        newer.rewrite(from, to);
        night.session = night.dsh.create();
        night.dsh.model.script("main", vec![tally(); 20]);
        let screen = night.attach_at(&newer.url_for(&night.dsh.url()), &[]);
        screen.wait_for("This harness is newer than dsh-watch knows, and is tried as dsh 0.2");
        night.start();
        screen.wait_for("Loop breaker: run stopped");
    }
}

#[test]
fn an_unknown_wire_is_refused_by_name() {
    let night = Night::with([]);
    let other = Proxy::start(night.dsh.port());
    other.rewrite("/api/session/", "/api/sessioZ/");
    other.rewrite("/api/remote.", "/api/remotZ.");
    let outcome = night.operator.run(&["guard", "--url", &other.url_for(&night.dsh.url())]);
    assert_refused(outcome, 1, &["none of the known methods", "upgrade dsh-watch"]);
}

#[test]
fn without_a_catalogue_the_picker_lists_the_routes_seen() {
    let night = Night::with([say("One")]);
    let poorer = Proxy::start(night.dsh.port());
    poorer.rewrite("/api/session/modelCatalog", "/api/session/modelCataloZ");
    let screen = night.attach_at(&poorer.url_for(&night.dsh.url()), &[]);
    night.start();
    screen.wait_for("Turn 1 completed");
    screen.press("M");
    let text = screen.wait_for_all(&["no catalogue to give", "deepseek-flash (deepseek-official)"]);
    assert!(!text.contains("deepseek-v4-pro"), "{text}");
}

/// This release answers the look for the plugin with its web page, of 14 kB.
#[test]
fn an_idle_console_downloads_next_to_nothing() {
    Release::V0_1_0.choose();
    let night = Night::on(Harness::start(), []);
    let proxy = Proxy::start(night.dsh.port());
    let screen = night.attach_at(&proxy.url_for(&night.dsh.url()), &[]);
    screen.wait_for("Nothing has happened");
    proxy.cut_after(8_000);
    std::thread::sleep(std::time::Duration::from_secs(4));
    let left = proxy.bytes_until_cut();
    assert!(matches!(left, Some(1..8_000)), "{left:?}");
}
