//! A harness that is known by its URL alone.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

use super::*;

/// A proxy that wants `me:p@ss`, sets a cookie of its own before the harness's, and wants that back.
fn strict_proxy(port: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = listener.local_addr().unwrap().port();
    let serve = move |mut near: TcpStream| -> std::io::Result<()> {
        let head_of = |socket: &mut TcpStream| {
            let (mut head, mut byte) = (Vec::new(), [0]);
            while !head.ends_with(b"\r\n\r\n") {
                socket.read_exact(&mut byte)?;
                head.push(byte[0]);
            }
            std::io::Result::Ok(String::from_utf8(head).unwrap())
        };
        let request = head_of(&mut near)?;
        if !request.contains("Basic bWU6cEBzcw==") || !(request.contains("route=a") || request.contains("token=")) {
            return near.write_all(b"HTTP/1.1 401 No\r\nwww-authenticate: Basic\r\nconnection: close\r\n\r\n");
        }
        let (mut far, close) = (
            TcpStream::connect(("127.0.0.1", port))?,
            if request.contains("upgrade:") { "" } else { "connection: close\r\n" },
        );
        far.write_all(request.replacen("\r\n", &format!("\r\n{close}"), 1).as_bytes())?;
        let (mut from, mut to) = (near.try_clone()?, far.try_clone()?);
        std::thread::spawn(move || std::io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Both)));
        near.write_all(head_of(&mut far)?.replacen("\r\n", "\r\nset-cookie: route=a; Path=/\r\n", 1).as_bytes())?;
        std::io::copy(&mut far, &mut near).and_then(|_| near.shutdown(Shutdown::Both))
    };
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|near| drop(std::thread::spawn(move || serve(near))))
    });
    own
}

#[test]
fn behind_a_proxy_with_a_password_and_a_cookie_the_report_is_read_from_the_wire() {
    let night = Night::plugged("", [tally(), tally(), tally(), tally(), say("Over")]);
    night.start();
    night.endings(1);
    let (laptop, front) = (Operator::new(), format!("127.0.0.1:{}", strict_proxy(night.dsh.port())));
    let url =
        |login: &str| night.dsh.url().replace(&format!("127.0.0.1:{}", night.dsh.port()), &format!("{login}{front}"));
    let refused = laptop.run(&["status", "--url", &url("me:wrong-word@")]);
    assert!(refused.stderr.contains("asks for a password") && !refused.stderr.contains("wrong-word"), "{refused:?}");

    assert_eq!(laptop.run_with_input(&["login"], &url("me:p%40ss@")).code, 0);
    let status = json_of(laptop.run(&["status", "--json"]));
    assert_eq!(
        (&status["plugin"], &status["sessions"][0]["harness"]),
        (&json!(true), &json!(format!("http://{front}")))
    );
    let (far, mut near) =
        (json_of(laptop.run(&["report", "--json"])), json_of(night.operator.run(&["report", "--json"])));
    // Checkpoints can be read only on their own machine.
    assert!(near["sessions"][0]["result"].as_object_mut().unwrap().remove("changes").is_some());
    for key in ["cost", "result", "gates", "tool_calls"] {
        assert_eq!(far["sessions"][0][key], near["sessions"][0][key], "{key}");
    }
    let replay = laptop.console(&["replay"]);
    replay.wait_for("replay");
    replay.press("e");
    replay.wait_for("Over");
    let second = laptop.run_with_input(&["login"], &night.dsh.url());
    assert!(second.stdout.contains(&format!("no longer goes to http://{front}")), "{second:?}");
}

#[test]
fn discovery_names_the_address_that_the_harness_listens_on() {
    let mut night = Night::on(Harness::start(), []).with_plugin("");
    let (_harness, url) = night.dsh.replace_by_one_on("127.0.0.2");
    let file = night.dsh.home().join("dsh-watch/discovery.json");
    let origin = url.split("/?").next().unwrap();
    until("the address", || std::fs::read_to_string(&file).is_ok_and(|text| text.contains(origin)));
    assert_eq!(json_of(night.operator.run(&["status", "--json"]))["harness"], origin);
}
