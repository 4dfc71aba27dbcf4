//! `--ssh` and named harnesses.

use super::*;

#[test]
fn one_console_directs_two_releases_and_each_comes_back_by_itself() {
    let mut new = Night::plugged("", [question(), say("Rounded")]);
    Release::V0_1_5.choose();
    let old = Night::plugged("", runaway().take(2).chain([say("Let through")]));
    let servers = [&new, &old].map(|night| Sshd::start(night.dsh.home()));
    let link = Proxy::start(servers[1].port);
    let laptop =
        Sshd::laptop(&[servers[0].alias("one", servers[0].port, ""), servers[1].alias("two", link.port(), "")]);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let slow = silent.local_addr().unwrap();
    laptop.write_config(&format!(
        "[harnesses.new]\nssh = 'one'\n[harnesses.old]\nssh = 'two'\n[harnesses.slow]\nurl = 'http://{slow}'"
    ));

    let screen = laptop.console(&[]);
    screen.wait_for_all(&["3 machines", "unreachable slow", "All 2 loaded guarded (plugin)"]);
    new.start();
    old.start();
    screen.wait_for_text("both, the hold first", |text| {
        let rows = text
            .lines()
            .map(|line| line.trim_start_matches('>').split_whitespace().take(3).collect::<Vec<_>>().join(" "));
        let rows: Vec<_> = rows.filter(|row| row.starts_with("held ") || row.starts_with("waiting ")).collect();
        rows.len() == 2 && rows[0].starts_with("held old") && rows[1].ends_with(" new")
    });
    let status = json_of(laptop.run(&["status", "--json"]));
    let of =
        |list: &str, key: &str| Value::from_iter(status[list].as_array().unwrap().iter().map(|row| row[key].clone()));
    assert_eq!((of("sessions", "harness"), of("harnesses", "up")), (json!(["old", "new"]), json!([true, true, false])));
    assert_eq!(json_of(laptop.run(&["status", "--json", "--harness", "OLD"]))["release"], "dsh 0.1.5");

    link.refuse(true);
    link.cut();
    screen.wait_for("unreachable old");
    screen.press("w");
    screen.wait_for_all(&[" old: ", "disconnected"]);
    screen.press("w");
    screen.wait_for_all(&["new: Scripted run", "● live", "Unreachable: old, slow"]);
    read_card(&screen, "┌ Question");
    screen.press("a1\r");
    assert_eq!(new.endings(1), ["completed"]);

    link.refuse(false);
    new.dsh.kill();
    screen.press("w");
    screen.wait_for_all(&[" old: ", "ARMED (plugin)", "Unreachable: new, slow"]);
    read_card(&screen, "Cost fuse: run paused");
    screen.press("r");
    assert_eq!(old.endings(1), ["completed"]);
    new.dsh.restart_on_another_port();
    screen.wait_for("Unreachable: slow");

    screen.press(",");
    screen.wait_for("These are the settings of old");
    screen.escape();

    laptop.write_config("[harnesses.new]\nssh = 'one'\n[harnesses.old]\nssh = 'two'");
    assert_eq!(laptop.run(&["steer", "-s", &old.session[8..14], "more"]).code, 0);
    old.endings(2);
    let (all, own) = (json_of(laptop.run(&["report", "--json"])), json_of(new.operator.run(&["report", "--json"])));
    assert_eq!(all["total"]["by_harness"]["new"]["cost"], own["total"]["cost"]);
    let held = all["sessions"].as_array().unwrap().iter().find(|run| run["harness"] == "old").unwrap();
    assert!(held["gates"].to_string().contains("Cost fuse paused"), "{held}");
    let doctor = laptop.run(&["doctor"]);
    assert!(
        doctor.code == 0 && doctor.stdout.contains("[new]") && doctor.stdout.contains("answers at ssh://two"),
        "{doctor:?}"
    );
}

#[test]
fn the_work_is_done_where_the_logs_and_the_workspace_are() {
    let commit = "git init -q . && touch made && git add made && git -c user.name=n -c user.email=n@example.invalid commit -qm 'Make it'";
    let night = Night::plugged("loopWarnAt = 3", [bash(commit), say("Committed")]);
    let server = Sshd::start(night.dsh.home());
    let laptop = Sshd::laptop(&[server.alias("box", server.port, "")]);
    let over_ssh = |args: &[&str]| laptop.run(&[&["--ssh", "box"], args].concat());
    night.start();
    night.endings(1);

    let screen = laptop.console(&["--ssh", "box", "-s", &night.session]);
    screen.wait_for_all(&["Committed", "ARMED (plugin)"]);
    screen.press("D");
    screen.wait_for("Make it");
    assert!(over_ssh(&["report", "--since", "1h"]).stdout.contains("Make it"));
    assert!(over_ssh(&["plugin", "status"]).stdout.contains("loaded: yes"));
    assert!(
        over_ssh(&["config"])
            .stdout
            .lines()
            .any(|line| line.starts_with("loopWarnAt") && line.ends_with("config.toml"))
    );
    let replay = laptop.console(&["--ssh", "box", "replay", "-s", &night.session]);
    replay.wait_for("replay");
    replay.press("e");
    replay.wait_for("Committed");
}

#[test]
fn each_way_in_which_ssh_fails_is_told_at_once() {
    let home = tempfile::tempdir().unwrap();
    let server = Sshd::start(home.path());
    let alias = |name, first| server.alias(name, server.port, first);
    let laptop = Sshd::laptop(&[
        alias("box", ""),
        alias("keyless", "PubkeyAuthentication no"),
        alias("stranger", "HostKeyAlias other"),
        server.alias("off", free_port(), ""),
    ]);
    let fails = |host: &str, words: &str| {
        let screen = laptop.console_sized(&["--ssh", host], 300, 20);
        let text = screen.wait_for(words);
        assert!(screen.wait_exit() == 1 && !text.contains("assword:") && !text.contains("yes/no"), "{text}");
    };
    fails("keyless", "can't type a password");
    fails("stranger", "host key of stranger is unknown");
    fails("off", "Connection refused");
    fails("box", "plugin is not installed on box");
    std::fs::create_dir(home.path().join("dsh-watch")).unwrap();
    fails("box", "too old for SSH");
    let there = Operator::new().env("DSH_HOME", home.path());
    assert_eq!(there.run(&["plugin", "install"]).code, 0);
    fails("box", "no harness is running");
    assert_eq!(laptop.run(&["status", "--ssh=-oProxyCommand=touch made"]).code, 2);
}

#[test]
fn an_alias_lends_nothing_runs_nothing_of_its_own_and_shares_no_login() {
    let night = Night::plugged("", []);
    let (server, desk) = (Sshd::start(night.dsh.home()), tempfile::tempdir().unwrap());
    let at = desk.path().display();
    let habits = format!(
        "SessionType none\nStdinNull yes\nForkAfterAuthentication yes\nForwardAgent yes\nForwardX11 yes\n\
         ControlMaster auto\nControlPath {at}/master\nPermitLocalCommand yes\nLocalCommand touch {at}/ran"
    );
    let laptop = Sshd::laptop(&[server.alias("box", server.port, &habits)]);
    // Before each login, ssh writes down the settings that it has arrived at.
    let wrapper = laptop.home().join("bin/ssh");
    let script = std::fs::read_to_string(&wrapper).unwrap();
    let noting =
        script.lines().last().unwrap().replace("exec ", "").replace("\"$@\"", &format!("-G \"$@\" >{at}/settings"));
    std::fs::write(&wrapper, script.replace("exec ", &format!("{noting}\nexec "))).unwrap();

    let screen = laptop.console(&["--ssh", "box", "-s", &night.session]);
    screen.wait_for("ARMED (plugin)");
    let settings = std::fs::read_to_string(desk.path().join("settings")).unwrap();
    assert!(settings.contains("forwardagent no") && settings.contains("forwardx11 no"), "{settings}");
    assert!(!desk.path().join("master").exists() && !desk.path().join("ran").exists());
}

#[test]
fn an_ssh_that_lacks_the_newer_options_is_run_without_them() {
    let night = Night::plugged("", []);
    let server = Sshd::start(night.dsh.home());
    let laptop = Sshd::laptop(&[server.alias("box", server.port, "")]);
    let wrapper = laptop.home().join("bin/ssh");
    let refusal = r#"case "$*" in *SessionType*) echo "command-line: line 0: Bad configuration option: sessiontype" >&2; exit 255; esac"#;
    let script = std::fs::read_to_string(&wrapper).unwrap().replace("exec ", &format!("{refusal}\nexec "));
    std::fs::write(&wrapper, script).unwrap();
    assert_eq!(json_of(laptop.run(&["status", "--json", "--ssh", "box"]))["harnesses"][0]["up"], true);
}
