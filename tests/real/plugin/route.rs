//! The WebSocket on the plugin's route, which leads to the daemon.

use std::net::{Ipv4Addr, TcpStream};

use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, Message, WebSocket};

use super::*;
use crate::night::*;

fn http() -> reqwest::blocking::Client {
    reqwest::blocking::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

/// Empty where the harness has no login.
fn cookie(night: &Night) -> String {
    let login = http().get(night.dsh.url()).send().unwrap();
    login.headers().get("set-cookie").map_or("", |value| value.to_str().unwrap().split(';').next().unwrap()).to_owned()
}

fn websocket(night: &Night) -> WebSocket<TcpStream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, night.dsh.port())).unwrap();
    stream.set_read_timeout(Some(std::time::Duration::from_secs(30))).unwrap();
    let address = format!("ws://127.0.0.1:{}/dsh-watch/judge", night.dsh.port()).parse().unwrap();
    let request = ClientRequestBuilder::new(address).with_header("cookie", cookie(night));
    let mut socket = tungstenite::client(request, stream).unwrap().0;
    assert_eq!(reply(&mut socket)["pid"], night.daemon_pid().as_raw_nonzero().get());
    assert_eq!(reply(&mut socket), "opened");
    socket
}

fn reply(socket: &mut WebSocket<TcpStream>) -> Value {
    serde_json::from_str(socket.read().unwrap().to_text().unwrap()).unwrap()
}

fn closing_status(socket: &mut WebSocket<TcpStream>) -> u16 {
    let Message::Close(Some(frame)) = socket.read().unwrap() else { panic!("the line stayed open") };
    frame.code.into()
}

#[test]
fn a_client_on_the_route_can_neither_stop_the_daemon_nor_ask_about_its_machine() {
    let night = Night::plugged("", []);
    let (daemon, mut socket) = (night.daemon_pid(), websocket(&night));
    let machine = json!({"open": "machine", "files": {"locale": "en"}});
    for text in [r#"{"open": "stop"}"#, &format!("\n{machine}\n"), r#""status""#, r#"{"reports": []}"#, r#""leave""#] {
        socket.send(Message::text(text)).unwrap();
    }
    assert_eq!(reply(&mut socket), "left");
    assert_eq!(night.daemon_pid(), daemon);
}

#[test]
fn the_route_speaks_websocket_and_nothing_else() {
    let night = Night::plugged("", []);
    let mut socket = websocket(&night);
    // The reply repeats the id, so each form of a frame's length is used both ways.
    for length in [1, 200, 70_000] {
        let id = "语".repeat(length);
        let ask = json!({"journal": id}).to_string().into_bytes();
        let (first, rest) = ask.split_at(ask.iter().position(|byte| !byte.is_ascii()).unwrap() + 1);
        socket.send(Message::Frame(Frame::message(first.to_vec(), OpCode::Data(Data::Text), false))).unwrap();
        socket.send(Message::Ping("between".into())).unwrap();
        socket.send(Message::Frame(Frame::message(rest.to_vec(), OpCode::Data(Data::Continue), true))).unwrap();
        assert_eq!(socket.read().unwrap(), Message::Pong("between".into()));
        assert_eq!(reply(&mut socket)["entries"][0], id);
    }
    socket.close(None).unwrap();
    assert_eq!(closing_status(&mut socket), 1000);

    let too_large = [&[0x81, 0xff][..], &((16u64 << 20) + 1).to_be_bytes(), &[0; 4]].concat();
    for (bytes, status) in [
        (&[0x81, 0x00][..], 1002),
        (&[0x80, 0x80, 0, 0, 0, 0], 1002),
        (&[0x82, 0x80, 0, 0, 0, 0], 1003),
        (&[0x81, 0x81, 0, 0, 0, 0, 0xff], 1007),
        (&too_large, 1009),
    ] {
        let mut socket = websocket(&night);
        std::io::Write::write_all(socket.get_mut(), bytes).unwrap();
        assert_eq!(closing_status(&mut socket), status, "{bytes:x?}");
    }

    let route = http().get(format!("http://127.0.0.1:{}/dsh-watch/judge", night.dsh.port()));
    let plain = route.header("cookie", cookie(&night)).header("connection", "Upgrade").header("upgrade", "dsh-watch");
    assert_eq!(plain.send().unwrap().status(), 400);
}
