//! The two kinds of line that the plugin's route speaks.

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
    tungstenite::client(ClientRequestBuilder::new(address).with_header("cookie", cookie(night)), stream).unwrap().0
}

/// The next message that is no heartbeat.
fn reply(socket: &mut WebSocket<TcpStream>) -> Message {
    let is_state = |message: &Message| message.to_text().is_ok_and(|text| text.starts_with(r#"{"type":"state""#));
    std::iter::repeat_with(|| socket.read().unwrap()).take(15).find(|message| !is_state(message)).expect("a reply")
}

fn closing_status(socket: &mut WebSocket<TcpStream>) -> u16 {
    let Message::Close(Some(frame)) = reply(socket) else { panic!("the line stayed open") };
    frame.code.into()
}

#[test]
fn the_route_speaks_websocket_and_plain_lines_and_a_console_can_use_either() {
    let night = Night::judged("", quick_runaway(2));
    let mut socket = websocket(&night);
    // The reply repeats the id, so each form of a frame's length is used both ways.
    for length in [1, 200, 70_000] {
        let id = "语".repeat(length);
        let inject = json!({"type": "inject", "agent": "nobody", "requestId": id, "text": ""}).to_string().into_bytes();
        let (first, rest) = inject.split_at(inject.iter().position(|byte| !byte.is_ascii()).unwrap() + 1);
        socket.send(Message::Frame(Frame::message(first.to_vec(), OpCode::Data(Data::Text), false))).unwrap();
        socket.send(Message::Ping("between".into())).unwrap();
        socket.send(Message::Frame(Frame::message(rest.to_vec(), OpCode::Data(Data::Continue), true))).unwrap();
        assert_eq!(reply(&mut socket), Message::Pong("between".into()));
        assert_eq!(serde_json::from_str::<Value>(reply(&mut socket).to_text().unwrap()).unwrap()["requestId"], id);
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

    night.start();
    night.wait_held(1);
    let only_websockets = Proxy::start(night.dsh.port());
    only_websockets.rewrite("upgrade: dsh-watch", "refused: dsh-watch");
    let through = |proxy: &Proxy| {
        let screen = Operator::new().console(&["--url", &proxy.url_for(&night.dsh.url()), "--session", &night.session]);
        screen.wait_for("Cost fuse: run paused");
        screen
    };
    drop(through(&only_websockets));

    let as_an_earlier_plugin = Proxy::start(night.dsh.port());
    as_an_earlier_plugin.rewrite(r#""websocket":true"#, r#""some_news":true"#);
    let screen = through(&as_an_earlier_plugin);
    screen.press("r");
    assert_eq!(night.endings(1), ["completed"]);
}
