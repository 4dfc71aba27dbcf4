//! Installing, upgrading and removing the plugin.

use std::fs;

use super::*;
use crate::night::*;

const USERS_PATCH: &str =
    "# My own rows\r\n- id: tools # keep me\r\n  config:\r\n    mode: !!js process.env.DSH_TOOLS_MODE";

#[test]
fn install_and_uninstall_act_on_a_running_harness_and_keep_the_users_bytes() {
    let dsh =
        Harness::builder().before_start(|home| fs::write(home.join("cordis.patch.yml"), USERS_PATCH).unwrap()).start();
    let mut night = Night::on(dsh, vec![count(); 5]);
    let patch = night.dsh.home().join("cordis.patch.yml");
    let status = night.plugin_status();
    assert!(status.contains("installed: no") && status.contains("loaded: no"), "{status}");

    night = night.with_plugin("");
    let installed = fs::read_to_string(&patch).unwrap();
    assert!(night.operator.run(&["plugin", "install"]).stdout.contains("up to date"));
    assert!(installed.ends_with(USERS_PATCH) && fs::read_to_string(&patch).unwrap() == installed);
    night.start();
    assert_eq!((night.endings(1).len(), night.ran()), (1, 3));

    assert_eq!(night.operator.run(&["plugin", "uninstall"]).code, 0);
    assert_eq!(fs::read_to_string(&patch).unwrap(), USERS_PATCH);
    until("the plugin to unload", || night.plugin_status().contains("loaded: no"));
    assert!(!night.dsh.home().join("dsh-watch").exists());

    // The log holds our notices and denials, and must load and go on without us.
    night.dsh.restart();
    night.dsh.model.script("main", vec![count(); 5]);
    night.start();
    assert_eq!((night.endings(2)[1].as_str(), night.ran()), ("completed", 8));
}

#[test]
fn an_upgrade_replaces_the_running_judge_and_status_tells_installed_from_loaded() {
    let mut night = Night::judged("", vec![count(); 5]);
    let (old_judge, newer) = (night.judge_pid(), night.operator.home().join("newer-dsh-watch"));
    assert!(
        std::process::Command::new("cp").arg(env!("CARGO_BIN_EXE_dsh-watch")).arg(&newer).status().unwrap().success()
    );
    let same_user = night.operator.command(&[]);
    let envs = same_user.get_envs().map(|(key, value)| (key, value.unwrap()));
    assert!(
        std::process::Command::new(&newer).args(["plugin", "install"]).envs(envs).output().unwrap().status.success()
    );
    until("a new judge", || night.judge_pid() != old_judge);
    night.start();
    assert_eq!((night.endings(1).len(), night.ran(), night.journal("denied").len()), (1, 3, 2));

    night.dsh.kill();
    let status = night.plugin_status();
    assert!(status.contains("installed: yes") && status.contains("loaded: unknown: no harness answers"), "{status}");
}

#[test]
fn the_folder_is_a_bundle_that_the_harness_can_add() {
    let dsh = Harness::builder().env("DSH_WATCH_BIN", env!("CARGO_BIN_EXE_dsh-watch")).start();
    let night = Night::on(dsh, vec![count(); 5]);
    let added = night.dsh.plugin(&["add", concat!(env!("CARGO_MANIFEST_DIR"), "/plugin")]);
    assert!(added.status.success(), "{added:?}");
    night.judge_pid();
    night.start();
    assert_eq!((night.endings(1).len(), night.ran()), (1, 3));
}
