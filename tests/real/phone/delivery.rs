//! Wake-ups that outlast a failing channel, and silence as an alarm.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use super::*;

#[test]
fn the_alarm_is_put_off_while_work_goes_on_and_rings_when_the_harness_and_its_daemon_are_killed() {
    let ntfy = Ntfy::start();
    let mut night = with_phone(Night::with([wait_for_go()]), &ntfy, "", "heartbeatMs = \"10s\"");
    assert_eq!(ntfy.events(true), Vec::<serde_json::Value>::new());
    night.start();
    let first = until("the alarm to be set", || ntfy.events(true).pop());
    let next = until("it to be put off", || ntfy.events(true).pop().filter(|event| event["id"] != first["id"]));
    assert!(ntfy.events(true).len() == 1 && next["time"].as_u64() > first["time"].as_u64());
    night.dsh.kill();
    night.operator.daemon().kill();
    assert_eq!(ntfy.wait_for("is silent")["priority"], 5);
}

#[test]
fn a_daemon_tells_of_its_harnesss_death_and_a_command_that_failed_is_run_again() {
    let mut night = Night::with([question()]);
    let home = night.operator.home().display().to_string();
    let script = format!("test -e {home}/up || {{ echo the gateway is down >&2; exit 3; }}; cat >> {home}/woken");
    night = night.with_plugin(&format!("[notify]\ncommand = {}", json!(["sh", "-c", script])));
    let (screen, guard) = (night.attach(&[]), night.guard(&[]));
    night.start();
    screen.wait_for("exit status: 3: the gateway is down");
    assert!(night.ask(&["status", "--json"]).stdout.contains("the gateway is down"));
    let test = night.operator.run(&["notify", "test"]);
    assert!(test.code == 1 && test.stdout.contains("tried by the daemon"), "{test:?}");

    std::fs::write(format!("{home}/up"), "").unwrap();
    let wakeup = until("the question", || night.woken().pop());
    screen.wait_gone("the gateway is down");
    assert_eq!(wakeup["request"], night.row(&night.session)["waiting"][0]["id"]);
    assert_eq!((&wakeup["options"], &wakeup["cwd"]), (&json!(["Half up", "Banker's"]), &json!(night.dsh.cwd())));
    assert!(wakeup["text"].as_str().unwrap().ends_with(&format!(" on {})", wakeup["machine"].as_str().unwrap())));

    drop((screen, guard));
    night.dsh.signal(Signal::KILL);
    until("the lost link", || night.woken().len() > 1);
    assert_eq!(Vec::from_iter(night.woken().iter().map(|wakeup| wakeup["kind"].clone())), ["waiting", "link"]);
}

const SOCKS_5: u8 = 5;

/// It takes no login, and a host by its name.
fn greet_as_socks(socket: &mut BufReader<TcpStream>) {
    for (head, tail, answer) in [(2, 0, &[SOCKS_5, 0][..]), (5, 2, &[SOCKS_5, 0, 0, 1, 0, 0, 0, 0, 0, 0])] {
        // The last byte of each head counts those that follow, but for the port.
        let mut bytes = vec![0; head];
        socket.read_exact(&mut bytes).unwrap();
        socket.read_exact(&mut vec![0; usize::from(bytes[head - 1]) + tail]).unwrap();
        socket.get_mut().write_all(answer).unwrap();
    }
}

/// It gives each request this answer with status 200, and passes on the request's head and body. It is a proxy too.
fn server(answer: &'static str) -> (u16, Receiver<String>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten().map(BufReader::new) {
            if socket.fill_buf().unwrap().first() == Some(&SOCKS_5) {
                greet_as_socks(&mut socket);
            }
            let mut request = String::new();
            while socket.read_line(&mut request).unwrap() > 2 {}
            let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            socket.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
            let _ = sender.send(request);
            write!(socket.get_mut(), "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{answer}").unwrap();
        }
    });
    (port, requests)
}

#[test]
fn a_daemon_that_a_shell_has_started_uses_the_harnesss_proxy_for_a_webhook_and_a_monitor() {
    let (port, requests) = server(r#"{"errcode": 93000, "errmsg": "no such key: secret-key-123"}"#);
    let dsh =
        Harness::builder().env("HTTP_PROXY", format!("http://127.0.0.1:{port}")).env("NO_PROXY", "127.0.0.1").start();
    let night = Night::on(dsh, []).with_plugin(
        "[notify]\nheartbeatUrl = \"http://monitor.invalid/ping\"\n[notify.webhook]\nformat = \"wecom\"\n\
         url = \"http://chat.invalid/send?key=secret-key-123\"\nheaders = { X-Team = \"night-shift\" }",
    );
    let test = night.operator.run(&["notify", "test"]);
    assert!(test.code == 1 && test.stdout.contains("HTTP 200 no such key: …"), "{test:?}");
    assert!(
        test.stdout.contains("ok    the heartbeat monitor at http://monitor.invalid: sent by the daemon"),
        "{test:?}"
    );
    let seen = requests.try_iter().collect::<String>();
    for part in
        ["GET http://monitor.invalid/ping", "POST http://chat.invalid/send", "x-team: night-shift", "This is a test"]
    {
        assert!(seen.contains(part), "{part} in {seen}");
    }
}

#[test]
fn a_monitor_that_does_not_know_the_url_is_a_failure_also_behind_a_socks_proxy() {
    let (port, requests) = server("OK (not found)");
    let operator = Operator::new().env("ALL_PROXY", format!("socks5h://127.0.0.1:{port}"));
    operator.write_config("[notify]\nheartbeatUrl = \"http://monitor.invalid/ping\"\ncommand = [\"true\"]\n");
    let test = operator.run(&["notify", "test"]);
    assert!(test.code == 1 && test.stdout.contains("FAIL  the heartbeat monitor"), "{test:?}");
    assert!(requests.try_iter().any(|request| request.starts_with("GET /ping")), "{test:?}");
}

#[test]
fn a_harnesss_proxy_that_is_gone_costs_no_wake_up() {
    let ((port, requests), operator) = (server("OK"), Operator::new());
    operator.write_config(&format!("[notify.webhook]\nurl = \"http://127.0.0.1:{port}/hook\"\n"));
    let (plain, proxied) = (
        operator.run(&["daemon", "start"]),
        operator.command(&["daemon", "start"]).env("HTTP_PROXY", "http://127.0.0.1:1").output(),
    );
    assert!(plain.code == 0 && proxied.unwrap().status.success());
    let test = operator.run(&["notify", "test"]);
    assert!(test.code == 0 && requests.try_iter().any(|request| request.starts_with("POST /hook")), "{test:?}");
}
