//! Starting, asking and ending the daemon, and what it shares with nobody.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::Pid;

use super::*;

fn status(operator: &Operator) -> Outcome {
    operator.run(&["daemon", "status", "--json"])
}

#[test]
fn status_starts_none_the_first_clients_start_one_and_stop_ends_it() {
    let night = Night::with([]);
    let (operator, daemon) = (&night.operator, night.operator.daemon());
    assert_eq!((status(operator).code, operator.run(&["daemon", "status"]).code, daemon.pid()), (1, 1, None));

    let mut guards = [(); 3].map(|()| Guard::start(operator, &["--url", &night.dsh.url()]));
    guards.iter().for_each(|guard| drop(guard.wait_for("watching", 1)));
    let told = json_of(status(operator));
    assert_eq!(told["pid"], daemon.pid().unwrap().as_raw_nonzero().get());
    assert_eq!(told["version"], env!("CARGO_PKG_VERSION"));
    let count = |list: &str| told[list].as_array().unwrap().len();
    assert!(count("harnesses") == 1 && count("clients") >= 3 && !told.to_string().contains("token"), "{told}");

    guards.iter_mut().for_each(|guard| assert_eq!(guard.terminate(), Some(0)));
    assert_eq!(operator.run(&["daemon", "stop"]).code, 0);
    assert_eq!((status(operator).code, daemon.pid()), (1, None));
}

#[test]
fn run_takes_over_in_the_foreground_and_ends_on_a_signal_or_without_its_socket() {
    let operator = Operator::new();
    let daemon = operator.daemon();
    assert_eq!(operator.run(&["daemon", "start"]).code, 0);
    for is_signalled in [true, false] {
        let mut service = operator.command(&["daemon", "run"]).stdin(Stdio::null()).spawn().unwrap();
        let pid = Pid::from_child(&service);
        until("it to listen", || daemon.pid() == Some(pid) && status(&operator).code == 0);
        match is_signalled {
            true => kill_process(pid, Signal::TERM).unwrap(),
            false => fs::remove_file(daemon.socket()).unwrap(),
        }
        until("its end", || service.try_wait().unwrap());
        assert!(service.wait().unwrap().success());
    }
}

#[test]
fn a_newer_build_replaces_it_and_an_older_one_never_does() {
    let operator = Operator::new();
    let start = |mut command: std::process::Command| {
        assert!(command.output().unwrap().status.success());
        operator.daemon().pid().unwrap()
    };
    let first = start(operator.command(&["daemon", "start"]));
    let second = start(operator.program(operator.newer_build("newer"), &["daemon", "start"]));
    assert_ne!(first, second);
    assert_eq!(start(operator.command(&["daemon", "start"])), second);
}

#[test]
fn its_log_is_bounded_and_only_its_user_can_reach_its_files() {
    let night = Night::with(runaway());
    let (daemon, state) = (night.operator.daemon(), night.operator.state_dir());
    let night = night.with_plugin("");
    fs::write(daemon.folder.join("log"), "An old line\n".repeat(100_000)).unwrap();
    night.start();
    night.wait_held(1);
    until("a new log", || (1..10_000).contains(&daemon.log().len()));

    assert!(state.join("state.db").exists());
    for file in walkdir::WalkDir::new(state).into_iter().flatten() {
        let mode = fs::metadata(file.path()).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{} has mode {mode:o}", file.path().display());
    }
}

#[test]
fn it_has_only_the_stated_variables_and_doctor_shows_those_that_differ() {
    let dsh = Harness::builder().env("TZ", "Pacific/Chatham").env("SOME_SECRET", "x").start();
    let night = Night::on(dsh, [say("Done")]);
    let file = night.operator.home().join("environment");
    let command = json!(["sh", "-c", format!("env > {0}.draft && mv {0}.draft {0}", file.display())]);
    let night = night.with_plugin(&format!("[notify]\ncommand = {command}"));
    // The next one is started from the harness, whose environment has the provider's key.
    let first = night.daemon_pid();
    night.operator.daemon().kill();
    until("the plugin's daemon", || night.daemon_pid() != first);
    night.start();

    let environment = until("the command", || fs::read_to_string(&file).ok());
    assert!(environment.contains("TZ=Pacific/Chatham"), "{environment}");
    assert!(!environment.contains("DEEPSEEK") && !environment.contains("SOME_SECRET"), "{environment}");
    let doctor = night.ask(&["doctor"]).stdout;
    assert!(doctor.contains("TZ"), "{doctor}");
}

#[test]
fn clients_that_flood_or_never_read_delay_no_verdict() {
    let night = Night::plugged("", healthy(30));
    let (daemon, pid) = (night.operator.daemon(), night.daemon_pid());
    let place = json_of(night.operator.run(&["daemon", "start"]));
    let opening = json!({"open": "machine", "files": place["files"]});
    let _silent = std::os::unix::net::UnixStream::connect(daemon.socket()).unwrap();
    let is_over = std::sync::atomic::AtomicBool::new(false);
    let browser = night.dsh.client();

    std::thread::scope(|scope| {
        // It reads no reply, so the daemon drops it again and again.
        scope.spawn(|| {
            let (began, mut line) = (Instant::now(), daemon.open(&opening));
            while !is_over.load(std::sync::atomic::Ordering::Relaxed) && began.elapsed() < Duration::from_secs(60) {
                if line.send(&json!("status")).is_err() {
                    line = daemon.open(&opening);
                }
            }
        });
        night.start();
        night.wait_steps(31);
        is_over.store(true, std::sync::atomic::Ordering::Relaxed);
    });

    // The plugin would have said so, had it waited for three seconds.
    assert!(!night.dsh.output().contains("dsh-watch: the daemon") && night.daemon_pid() == pid);
    assert!(browser.frames().iter().all(|frame| frame["type"] != "waterfall"));
}
