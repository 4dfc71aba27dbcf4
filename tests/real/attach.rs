//! Login, history, cold sessions and reconnects.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::night::*;
use crate::support::*;

pub fn a_saved_login_and_a_prefix_are_enough_even_after_a_restart_and_a_cold_session_stays_cold() -> &'static str {
    let mut night = Night::with([say("Said before the restart"), say("Woken")]);
    let first_url = night.dsh.url();
    let login = night.operator.run_with_input(&["login"], &format!("a warning\r\ndsh web: {first_url}\r\n"));
    assert_eq!((login.code, login.stderr.as_str()), (0, ""));
    let saved = night.operator.state_dir().join("logins.json");
    assert_eq!(std::fs::metadata(&saved).unwrap().permissions().mode() & 0o777, 0o600);
    night.start();
    night.endings(1);
    linger();
    night.dsh.restart();
    let logged = night.dsh.events(&night.session).len();

    let screen = night.operator.console(&["--session", &night.session["session-".len()..][..6]]);
    screen.wait_for("Said before the restart");
    night.assert_totals(&screen, night.dsh.model.billed_total());
    assert!(night.operator.run(&["status", "--json"]).stdout.contains(r#""loaded":false"#));
    assert_eq!(night.dsh.events(&night.session).len(), logged);

    type_and_send(&screen, "wake up");
    screen.wait_for("Woken");
    night.assert_totals(&screen, night.dsh.model.billed_total());
    // The token is stale by now, and the saved login carries the call.
    night.attach_at(&first_url, &[]).wait_for("Woken");
    let Some((_, token)) = first_url.split_once("token=") else { return "yes; it has no login" };
    assert!(!String::from_utf8_lossy(&screen.raw()).contains(token) && !login.stdout.contains(token));
    "yes"
}

pub fn totals_cover_old_history_sub_agents_forks_and_compaction_once() {
    let fork = call("subagent_fork", json!({"description": "fork", "prompt": "[[fork]] work"}));
    let night = Night::with(healthy(45).chain([say("Long turn over"), subagent("kid"), fork, bash("sleep 2")]));
    night.dsh.model.script("kid", healthy(3).map(|step| step.usage(7_000, 11_000)));
    night.dsh.model.script("fork", healthy(2).map(|step| step.usage(13_000, 17_000)));
    let watching = night.attach(&[]);
    for turn in 1..=2 {
        night.start();
        night.wait_steps(45);
        night.endings(turn);
    }
    night.wait_at_rest();
    let is_seeded = |child: &String| !night.dsh.events_of(child, "session/end-seed").is_empty();
    assert!(night.dsh.children(&night.session).iter().any(is_seeded), "no child inherited events");
    let steps = night.dsh.model.billed_total();
    night.dsh.command(&night.session, "/compact");
    until("the compaction", || night.logged("compaction/summary").uncached > 0);

    let later = night.attach(&[]);
    for screen in [&watching, &later] {
        night.assert_totals(screen, steps + night.logged("compaction/summary"));
    }
    later.press("g");
    later.wait_for("step-1-done");
}

pub fn a_long_history_is_read_from_its_file_unless_that_is_damaged_or_another() {
    let wordy = |step: Step| step.saying("Many words. ".repeat(150));
    let mut night = Night::with(healthy(100).map(wordy).chain([say("The very end")]));
    night.start();
    night.wait_steps(100);
    night.endings(1);
    linger();
    let is_log = |file: &walkdir::DirEntry| file.file_name().to_string_lossy().contains(".jsonl");
    let file = walkdir::WalkDir::new(night.dsh.home().join("sessions")).into_iter().flatten().find(is_log).unwrap();
    let stored = String::from_utf8(zstd::decode_all(std::fs::File::open(file.path()).unwrap()).unwrap()).unwrap();
    let middle = stored.match_indices(r#"{"type":"assistant/message""#).nth(10).unwrap().0;
    let with_more_usage = stored.replace(r#""inputTokens":"#, r#""inputTokens":9"#);

    let mut bytes_from_the_wire = |log: Option<String>| {
        night.operator = Operator::new();
        let folder = night.operator.home().join(".dsh/sessions/--project--").join(&night.session);
        std::fs::create_dir_all(&folder).unwrap();
        log.into_iter().for_each(|log| std::fs::write(folder.join("session.jsonl"), log).unwrap());
        let proxy = Proxy::start(night.dsh.port());
        proxy.cut_after(usize::MAX);
        let screen = night.attach_at(&proxy.url_for(&night.dsh.url()), &[]);
        night.assert_totals(&screen, night.dsh.model.billed_total());
        let bytes = usize::MAX - proxy.bytes_until_cut().unwrap();
        screen.press("g");
        screen.wait_for("step-1-done");
        bytes
    };
    let (without_file, with_file) = (bytes_from_the_wire(None), bytes_from_the_wire(Some(stored.clone())));
    assert!(with_file < without_file * 2 / 3, "{with_file} of {without_file} bytes");
    bytes_from_the_wire(Some([&stored[..middle], "damaged", &stored[middle..]].concat()));
    bytes_from_the_wire(Some(with_more_usage[..middle].to_owned()));
    bytes_from_the_wire(Some(with_more_usage.replace(r#""time":1"#, r#""time":2"#)));
}

pub fn a_users_fork_is_not_billed_for_its_parent() {
    let mut night = Night::with([say("Parent").usage(9_000, 0), say("Forked").usage(1_234, 0)]);
    night.start();
    night.endings(1);
    let fork = night.dsh.rpc("session/fork", json!({"request": {"sessionId": night.session}}));
    night.session = fork["sessionId"].as_str().unwrap().to_owned();
    night.start();
    night.endings(2);
    let own = Tokens { uncached: 1_234, cached: 0, output: 50 };
    night.assert_totals(&night.attach(&[]), own);
    linger();
    night.dsh.restart();
    night.assert_totals(&night.attach(&[]), own);
}

pub fn a_gap_longer_than_a_snapshot_is_filled_and_nothing_is_counted_twice() {
    let night = Night::with(healthy(50).chain([question(), say("The very end")]));
    let proxy = Proxy::start(night.dsh.port());
    let screen = night.attach_at(&proxy.url_for(&night.dsh.url()), &[]);
    night.start();
    screen.wait_for("-done");
    proxy.refuse(true);
    proxy.cut();
    // A snapshot holds 20 messages, and each step makes at least one.
    assert!(night.dsh.model.request_count("main") < 30, "the gap is too short");
    screen.wait_for_all(&["disconnected", "UNGUARDED"]);
    night.wait_steps(50);
    night.dsh.client().wait_request();
    proxy.refuse(false);

    read_card(&screen, "times out in");
    screen.press("ahalf a dra");
    proxy.refuse(true);
    proxy.cut();
    screen.wait_for("disconnected");
    proxy.refuse(false);
    screen.wait_for("● live");
    linger();
    screen.press("ft\r");
    screen.wait_for("The very end");
    assert!(night.model_read().contains("half a draft"));
    night.assert_totals(&screen, night.dsh.model.billed_total());
}

pub fn without_a_session_a_list_shows_what_waits_first() {
    let night = Night::with([question()]);
    night.start();
    night.dsh.client().wait_request();
    let idle = night.dsh.create();
    let screen = night.operator.console(&["--url", &night.dsh.url()]);
    screen.wait_for_all(&[">waiting", "All 2 loaded", &idle["session-".len()..][..8]]);
    screen.enter();
    screen.wait_for("times out in");
    screen.escape();
    screen.wait_for("All 2 loaded");
    screen.press("q");
    screen.wait_for("Quit?");
    screen.press("n");
    assert_eq!((screen.wait_exit(), screen.in_alternate_screen()), (0, false));
}

#[test]
fn https_works_behind_a_proxy_whose_certificate_is_trusted() {
    let night = Night::with([say("Over TLS")]);
    let front = TlsFront::start(night.dsh.port());
    let url = format!("https://127.0.0.1:{}/?{}", front.port, night.dsh.url().split_once('?').unwrap().1);
    crate::bad_input::assert_refused(night.operator.run(&["--url", &url]), 1, &["secure connection", "SSL_CERT_FILE"]);

    let night = Night { operator: Operator::new().env("SSL_CERT_FILE", front.certificate.path()), ..night };
    let screen = night.attach_at(&url, &[]);
    type_and_send(&screen, "[[main]] hello");
    screen.wait_for("Over TLS");
}
