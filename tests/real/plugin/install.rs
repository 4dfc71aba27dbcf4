//! Installing, upgrading and removing the plugin.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use super::*;
use crate::night::*;

const PLUGIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/plugin");
const USERS_PATCH: &str =
    "# My own rows\r\n- id: tools # keep me\r\n  config:\r\n    mode: !!js process.env.DSH_TOOLS_MODE";

fn with_users_patch() -> Harness {
    Harness::builder().before_start(|home| fs::write(home.join("cordis.patch.yml"), USERS_PATCH).unwrap()).start()
}

#[test]
fn install_and_uninstall_act_on_a_running_harness_and_keep_the_users_bytes() {
    let mut night = Night::on(with_users_patch(), vec![count(); 5]);
    let patch = night.dsh.home().join("cordis.patch.yml");
    let status = night.plugin_status();
    assert!(status.contains("installed: no") && status.contains("loaded: no"), "{status}");

    let check = |night: &Night| night.ask(&["plugin", "status", "--check"]).code;
    assert_eq!((check(&night), night.ask(&["plugin", "status"]).code), (1, 0));

    night = night.with_plugin("");
    assert_eq!(check(&night), 0);
    let installed = fs::read_to_string(&patch).unwrap();
    assert!(night.operator.run(&["plugin", "install"]).stdout.contains("up to date"));
    assert!(installed.ends_with(USERS_PATCH) && fs::read_to_string(&patch).unwrap() == installed);
    night.start();
    assert_eq!((night.endings(1).len(), night.ran()), (1, 3));

    assert_eq!(night.operator.run(&["plugin", "uninstall"]).code, 0);
    assert_eq!(fs::read_to_string(&patch).unwrap(), USERS_PATCH);
    until("the plugin to unload", || night.plugin_status().contains("loaded: no"));
    assert!(!night.dsh.home().join("dsh-watch").exists() && check(&night) == 1);

    // The log holds our notices and denials, and must load and go on without us.
    night.dsh.restart();
    night.dsh.model.script("main", vec![count(); 5]);
    night.start();
    assert_eq!((night.endings(2)[1].as_str(), night.ran()), ("completed", 8));
}

#[test]
fn the_plugin_finds_a_binary_that_has_moved_and_else_says_what_to_run() {
    let (old, new) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let others = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    let others = others.into_iter().filter(|folder| !folder.join("dsh-watch").exists());
    let path = std::env::join_paths([new.path().to_owned()].into_iter().chain(others)).unwrap();
    let night = Night::on(Harness::builder().env("PATH", path).start(), vec![count(); 5]);
    let [old, new] = [&old, &new].map(|folder| folder.path().join("dsh-watch"));
    assert!(Command::new("cp").arg(night.operator.command(&[]).get_program()).arg(&old).status().unwrap().success());
    assert!(night.operator.program(&old, &["plugin", "install"]).output().unwrap().status.success());
    night.daemon_pid();

    let parked = old.with_extension("parked");
    fs::rename(&old, &parked).unwrap();
    assert!(night.plugin_status().contains("which is gone. Run `dsh-watch plugin install`"));
    night.signal_daemon(Signal::KILL);
    until("the advice", || night.plugin_status().contains("`dsh-watch plugin install` mends that"));
    assert_eq!(night.ask(&["plugin", "status", "--check"]).code, 1);

    fs::rename(parked, new).unwrap();
    until("a daemon", || night.ask(&["plugin", "status", "--check"]).code == 0);
    night.start();
    assert_eq!((night.endings(1).len(), night.ran()), (1, 3));
}

/// Installs with a copy of the binary, which counts as another build. Returns how long that took.
fn upgrade(night: &Night, name: &str) -> Duration {
    let newer = night.operator.newer_build(name);
    let start = Instant::now();
    let done = night.operator.program(&newer, &["plugin", "install"]).output().unwrap();
    assert!(String::from_utf8_lossy(&done.stdout).contains("A running harness loads it"), "{done:?}");
    let patch = fs::read_to_string(night.dsh.home().join("cordis.patch.yml")).unwrap();
    assert!(patch.matches("index.js").count() == 1 && patch.ends_with(USERS_PATCH), "{patch}");
    start.elapsed()
}

/// Holds three runs: by cost, by a sub-agent's cost, and by a change of route. Returns their sessions.
fn hold_three_runs(night: &mut Night) -> [String; 3] {
    night.dsh.model.script("main", quick_runaway(4));
    night.dsh.model.script("parent", [subagent("kid"), say("Delegated")]);
    night.dsh.model.script("kid", [bash("sleep 1").usage(0, 0)].into_iter().chain(quick_runaway(4)));
    night.dsh.model.script("route", [say("One").usage(1_000, 200_000), say("Two")]);
    ["main", "parent", "route"].map(|script| {
        night.session = night.dsh.create();
        night.dsh.prompt(&night.session, &format!("[[{script}]] go"));
        if script == "route" {
            night.endings(1);
            let request =
                json!({"sessionId": night.session, "provider": "deepseek-official", "model": "deepseek-v4-pro"});
            night.dsh.rpc("session/selectModel", json!({"request": request}));
            night.dsh.prompt(&night.session, "again");
        }
        night.wait_held(1);
        night.session.clone()
    })
}

#[test]
fn an_upgrade_lets_no_held_request_through_and_status_tells_installed_from_loaded() {
    let mut night = Night::on(with_users_patch(), []).with_plugin("routeHold = true");
    let sessions = hold_three_runs(&mut night);
    let requests = |night: &Night| ["main", "kid", "route"].map(|script| night.dsh.model.requests(script).len());
    let upgrade_and_count = |name| {
        let old_daemon = night.daemon_pid();
        upgrade(&night, name);
        until("a new daemon", || night.daemon_pid() != old_daemon);
        linger();
        requests(&night)
    };
    assert_eq!(upgrade_and_count("second"), [2, 3, 1]);

    // The next copy stands for a plugin that lets go of what it holds, and hands nothing over.
    let folder = night.operator.home().join("lets-go");
    assert!(Command::new("cp").args(["-R", PLUGIN]).arg(&folder).status().unwrap().success());
    let handover = fs::read_to_string(folder.join("handover.js")).unwrap();
    let lets_go = r#"return handover.asks.forEach((ask) => ask.settle({ kind: "go" }));"#;
    let changed = handover.replace("Reflect.set(globalThis, LEFT, handover);", lets_go);
    assert_ne!(changed, handover);
    fs::write(folder.join("handover.js"), changed).unwrap();
    let patch = night.dsh.home().join("cordis.patch.yml");
    let text = fs::read_to_string(&patch).unwrap();
    let row = &text[text.find('{').unwrap()..=text.rfind('}').unwrap()];
    let mut entry = serde_json::from_str::<Value>(row).unwrap()["insert"][0].take();
    (entry["id"], entry["name"]) = (json!("lets-go"), json!(folder.join("index.js")));
    entry["config"]["presence"] = json!(folder.join("running"));
    fs::write(&patch, text.replace(row, &json!({"insert": [entry]}).to_string())).unwrap();
    until("that copy to load", || folder.join("running").exists());
    assert_eq!(upgrade_and_count("third"), [2, 3, 1]);

    sessions.iter().for_each(|session| night.dsh.prompt(session, "continue"));
    until("the runs to go on", || requests(&night) == [5, 6, 2]);
    night.wait_at_rest();
    for (session, turns) in [(&sessions[0], 1), (&sessions[2], 2)] {
        let ends = night.dsh.events_of(session, "turn/end");
        assert!(ends.len() == turns && ends.iter().all(|end| end["data"]["reason"]["kind"] == "completed"), "{ends:?}");
    }

    night.dsh.kill();
    assert!(upgrade(&night, "fourth") < Duration::from_secs(10), "it waited for a harness that is gone");
    let status = night.plugin_status();
    assert!(status.contains("installed: yes") && status.contains("loaded: unknown: no harness answers"), "{status}");
}

#[test]
fn the_folder_is_a_bundle_that_the_harness_can_add() {
    let dsh = Harness::builder().env("DSH_WATCH_BIN", env!("CARGO_BIN_EXE_dsh-watch")).start();
    let night = Night::on(dsh, vec![count(); 5]);
    let added = night.dsh.plugin(&["add", PLUGIN]);
    assert!(added.status.success(), "{added:?}");
    night.daemon_pid();
    night.start();
    assert_eq!((night.endings(1).len(), night.ran()), (1, 3));
}

#[test]
fn the_patch_file_is_touched_again_for_a_harness_that_has_missed_it() {
    let home = tempfile::tempdir().unwrap();
    let (operator, patch) = (Operator::new().env("DSH_HOME", home.path()), home.path().join("cordis.patch.yml"));
    assert_eq!(operator.run(&["plugin", "install"]).code, 0);
    let written_at = || fs::metadata(&patch).unwrap().modified().unwrap();
    let (text, first) = (fs::read(&patch).unwrap(), written_at());
    until("the touch", || written_at() > first);
    assert_eq!(fs::read(&patch).unwrap(), text);
}
