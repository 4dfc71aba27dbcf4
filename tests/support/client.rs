//! Another client of the harness, as a browser would be: it sees questions and approvals and can settle them.

use std::collections::HashSet;
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, Message};

use super::wire::Wire;
use super::{json, until};

pub struct Client {
    wire: Wire,
    stream: Stream,
    id: Value,
    handed_out: Mutex<HashSet<String>>,
}

impl Client {
    pub fn connect(wire: Wire) -> Self {
        if wire.is_dotted() {
            let stream = Stream::listen(&wire, "events.mux", None, as_on_slash_wire);
            return Self { wire, stream, id: Value::Null, handed_out: Mutex::default() };
        }
        let stream = Stream::open(&wire, "$events", json!({}));
        let id = until("the `ready` frame", || stream.items().first().map(|ready| ready["clientId"].clone()));
        Self { wire, stream, id, handed_out: Mutex::default() }
    }

    /// Every frame of `$events` so far.
    pub fn frames(&self) -> Vec<Value> {
        self.stream.items()
    }

    /// The next `{event, eventId, agentId, request}` that this method has not yet returned.
    #[track_caller]
    pub fn wait_request(&self) -> Value {
        until("a question or an approval", || {
            let mut handed_out = self.handed_out.lock().unwrap();
            let mut requests = self.frames().into_iter().filter(|frame| frame["type"] == "waterfall");
            requests.find(|request| handed_out.insert(request["eventId"].to_string()))
        })
    }

    /// `outcome` is as on the wire, such as `{"kind": "result", "value": "allowed-once"}`.
    #[track_caller]
    pub fn settle(&self, event_id: &str, outcome: Value) {
        if !self.wire.is_dotted() {
            self.wire.call("$events/result", json!({"clientId": self.id, "eventId": event_id, "outcome": outcome}));
            return;
        }
        let card = self.frames().into_iter().find(|card| card["eventId"] == event_id).expect("such a request");
        let value = match card["request"].get("approvalId") {
            Some(id) => json!({"sessionId": card["agentId"], "approvalId": id, "outcome": outcome["value"]}),
            None => json!({"sessionId": card["agentId"], "answer": outcome["value"]}),
        };
        let response = json!({"type": "client-response", "rpcId": event_id, "result": {"ok": true, "value": value}});
        assert_eq!(self.wire.post("respond", &response), json!({"accepted": true}));
    }
}

/// The requests of the dotted wire, and their ends.
fn as_on_slash_wire(frame: Value) -> Option<Value> {
    let about = &frame["payload"];
    let event = match frame["method"].as_str()? {
        "question/requested" => "user-questions/request",
        "approval/requested" => "approval/request",
        "question/resolved" | "approval/resolved" => {
            return Some(json!({"type": "cancel", "eventId": about["questionRpcId"]}));
        }
        _ => return None,
    };
    Some(
        json!({"type": "waterfall", "event": event, "eventId": frame["rpcId"], "agentId": about["sessionId"], "request": about}),
    )
}

/// One stream on a socket of its own. A thread reads it, since the harness drops a peer that ignores pings.
pub struct Stream {
    socket: TcpStream,
    items: Arc<Mutex<Vec<Value>>>,
}

impl Stream {
    pub fn open(wire: &Wire, endpoint: &str, args: Value) -> Self {
        let open = json!({"type": "open", "streamId": "only", "endpoint": endpoint, "payload": {"args": args}});
        Self::listen(wire, "remote.mux", Some(open), |mut frame| {
            assert_eq!(frame["type"], "item", "the stream ended: {frame}");
            Some(frame["value"].take())
        })
    }

    fn listen(wire: &Wire, path: &str, first: Option<Value>, item: fn(Value) -> Option<Value>) -> Self {
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, wire.port)).expect("reach the harness");
        let address = format!("ws://127.0.0.1:{}/api/{path}", wire.port).parse().unwrap();
        let request = ClientRequestBuilder::new(address).with_header("cookie", &wire.cookie);
        let (mut mux, _) = tungstenite::client(request, socket.try_clone().unwrap()).expect("open the stream socket");
        first.iter().for_each(|first| mux.send(Message::text(first.to_string())).expect("open a stream"));

        let stream = Self { socket, items: Arc::default() };
        let items = Arc::clone(&stream.items);
        thread::spawn(move || {
            while let Ok(message) = mux.read() {
                let Message::Text(text) = message else { continue };
                items.lock().unwrap().extend(item(json::parse(&text)));
            }
        });
        stream
    }

    pub fn items(&self) -> Vec<Value> {
        self.items.lock().unwrap().clone()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}
