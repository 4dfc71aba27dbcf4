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
        self.wire.call("$events/result", json!({"clientId": self.id, "eventId": event_id, "outcome": outcome}));
    }
}

/// One stream on a socket of its own. A thread reads it, since the harness drops a peer that ignores pings.
pub struct Stream {
    socket: TcpStream,
    items: Arc<Mutex<Vec<Value>>>,
}

impl Stream {
    pub fn open(wire: &Wire, endpoint: &str, args: Value) -> Self {
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, wire.port)).expect("reach the harness");
        let address = format!("ws://127.0.0.1:{}/api/remote.mux", wire.port).parse().unwrap();
        let request = ClientRequestBuilder::new(address).with_header("cookie", &wire.cookie);
        let (mut mux, _) = tungstenite::client(request, socket.try_clone().unwrap()).expect("open the stream socket");
        let open = json!({"type": "open", "streamId": "only", "endpoint": endpoint, "payload": {"args": args}});
        mux.send(Message::text(open.to_string())).expect("open a stream");

        let stream = Self { socket, items: Arc::default() };
        let items = Arc::clone(&stream.items);
        thread::spawn(move || {
            while let Ok(message) = mux.read() {
                let Message::Text(text) = message else { continue };
                let mut frame = json::parse(&text);
                assert_eq!(frame["type"], "item", "the stream ended: {frame}");
                items.lock().unwrap().push(frame["value"].take());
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
