//! Over SSH, a client prints what the far daemon has worked out.

use super::*;

#[test]
fn the_prices_the_day_and_the_headless_runs_are_the_far_daemons() {
    let night = Night::plugged(&daily_budget(20), dollars(4).chain([wait_for_go()]));
    let server = Sshd::start(night.dsh.home());
    let laptop = Sshd::laptop(&[server.alias("box", server.port, "")]);
    laptop.write_config("[guards]\ncostDailyBudget = 1\n");
    let mut headless = night.dsh.start_headless("[[main]] go");
    night.wait_steps(5);

    let status = json_of(laptop.run(&["--ssh", "box", "status", "--json"]));
    let row = status["sessions"].as_array().unwrap().iter().find(|row| row["headless"] == true);
    assert_eq!(row.map(|row| &row["state"]), Some(&json!("running")), "{status}");
    assert_eq!((spent_today(&status), &status["daily"]["budget"]), (4.0, &night.status()["daily"]["budget"]));
    assert!(!laptop.run(&["--ssh", "box", "report", "--json"]).stdout.contains(r#""kind":"crashed""#));
    go(&night);
    assert!(headless.wait().unwrap().success());
}

#[test]
fn a_slow_login_is_waited_for_by_all_but_status() {
    let night = Night::plugged("", [question()]);
    let server = Sshd::start(night.dsh.home());
    let laptop = Sshd::laptop(&[server.alias("box", server.port, "")]);
    let wrapper = laptop.home().join("bin/ssh");
    fs::write(&wrapper, fs::read_to_string(&wrapper).unwrap().replace("exec ", "sleep 7\nexec ")).unwrap();
    night.start();
    night.dsh.client().wait_request();

    let (list, status) = std::thread::scope(|scope| {
        let status = scope.spawn(|| laptop.run(&["--ssh", "box", "status"]));
        (laptop.run(&["--ssh", "box", "list"]), status.join().unwrap())
    });
    assert!(list.code == 0 && list.stdout.contains("waiting"), "{list:?}");
    assert_eq!((status.code, status.stdout.as_str()), (1, "dsh: disconnected\n"));
}

#[test]
fn a_daemon_is_not_run_here_in_place_of_the_far_one() {
    let operator = Operator::new();
    assert_eq!(operator.run(&["--ssh", "box", "daemon", "run"]).code, 2);
    assert_eq!(operator.run(&["daemon", "status"]).code, 1);
}
