//! The simulated harness from outside, on a current-thread runtime.

use std::time::{Duration, SystemTime};

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::{ClientRequestBuilder, Message};
use tokio_tungstenite::{WebSocketStream, client_async};

use crate::sim::{Call, Options, Sim, Step, steps};

/// The whole response, as text.
async fn exchange(sim: &Sim, line: &str, cookie: &str, body: &str) -> String {
    let mut socket = TcpStream::connect(sim.address).await.unwrap();
    let headers = format!("host: {}\r\ncookie: {cookie}\r\ncontent-length: {}", sim.address, body.len());
    socket
        .write_all(format!("{line} HTTP/1.1\r\n{headers}\r\nconnection: close\r\n\r\n{body}").as_bytes())
        .await
        .unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).await.unwrap();
    response
}

fn header<'a>(response: &'a str, name: &str) -> &'a str {
    response.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap()
}

async fn log_in(sim: &Sim) -> String {
    let response = exchange(sim, &format!("GET /?token={}", sim.shared.token), "", "").await;
    header(&response, "set-cookie").split(';').next().unwrap().to_owned()
}

async fn call(sim: &Sim, method: &str, args: Value) -> Value {
    let body = json!({"type": "client-request", "rpcId": "1", "method": method, "payload": {"args": args}});
    let response = exchange(sim, &format!("POST /api/{method}"), &log_in(sim).await, &body.to_string()).await;
    serde_json::from_str::<Value>(response.split_once("\r\n\r\n").unwrap().1).unwrap()["result"].take()
}

struct Mux(WebSocketStream<TcpStream>);

impl Mux {
    async fn open(sim: &Sim, endpoint: &str, args: Value) -> Self {
        let address = format!("ws://{}/api/remote.mux", sim.address).parse().unwrap();
        let request = ClientRequestBuilder::new(address).with_header("cookie", log_in(sim).await);
        let (mut socket, _) = client_async(request, TcpStream::connect(sim.address).await.unwrap()).await.unwrap();
        let open = json!({"type": "open", "streamId": "s", "endpoint": endpoint, "payload": {"args": args}});
        socket.send(Message::text(open.to_string())).await.unwrap();
        Self(socket)
    }

    async fn message(&mut self) -> Option<Message> {
        tokio::time::timeout(Duration::from_secs(30), self.0.next()).await.expect("a frame in time")?.ok()
    }

    /// The next item. A ping instead means that none is coming.
    async fn item(&mut self) -> Value {
        let text = self.message().await.unwrap().into_text().unwrap();
        serde_json::from_str::<Value>(&text).expect("an item before the first ping")["value"].take()
    }
}

#[tokio::test]
async fn only_the_token_buys_a_cookie_and_replies_carry_the_offset_clock() {
    let sim = Sim::start(Options { clock_offset_ms: 3_600_000 }).unwrap();
    assert!(exchange(&sim, "GET /?token=wrong", "", "").await.starts_with("HTTP/1.1 401"));
    let refusal = exchange(&sim, "POST /api/session/list", "dsh-auth-simulated=0", "").await;
    assert!(refusal.starts_with("HTTP/1.1 401"));
    let ahead = httpdate::parse_http_date(header(&refusal, "date")).unwrap().duration_since(SystemTime::now());
    assert!((3_570..=3_600).contains(&ahead.unwrap().as_secs()));

    let session = sim.add_session("Idle", steps([]));
    assert_eq!(call(&sim, "session/list", json!({"_request": {}})).await["value"]["items"][0]["sessionId"], session);
    assert_eq!(call(&sim, "session/list", json!({})).await["error"]["code"], "gateway/arguments-invalid");
}

#[tokio::test]
async fn a_waiting_question_reaches_late_clients_and_only_the_loser_gets_a_cancel() {
    let sim = Sim::start(Options::default()).unwrap();
    let session = sim.add_session("Asking", steps([Step::call(Call::ask(json!([{"id": "q", "question": "Well?"}])))]));
    sim.prompt(&session, "go");
    let mut winner = Mux::open(&sim, "$events", json!({})).await;
    let mut loser = Mux::open(&sim, "$events", json!({})).await;
    let (ready, request) = (winner.item().await, winner.item().await);
    assert_eq!(loser.item().await["type"], "ready");
    assert_eq!(loser.item().await, request);

    let outcome = json!({"kind": "result", "value": {"answers": [{"id": "q", "selected": []}]}});
    let args = json!({"clientId": ready["clientId"], "eventId": request["eventId"], "outcome": outcome});
    assert_eq!(call(&sim, "$events/result", args).await, json!({"ok": true}));
    assert_eq!(loser.item().await, json!({"type": "cancel", "eventId": request["eventId"]}));
    assert_eq!(winner.item().await, json!({"type": "emit", "event": "api-session/status", "args": [session, false]}));
}

#[tokio::test]
async fn a_follower_that_joins_mid_reply_gets_the_words_so_far_and_then_live_events() {
    let sim = Sim::start(Options::default()).unwrap();
    let session = sim.add_session("Talking", steps([Step::say("one two").drip(Duration::from_secs(600))]));
    sim.prompt(&session, "go");
    let request = json!({"address": {"kind": "session", "sessionId": session}, "assistantStream": true});
    let mut follower = Mux::open(&sim, "session/follow", json!({"request": request})).await;
    let snapshot = follower.item().await;
    assert_eq!(snapshot["assistantStream"]["activeAttempt"]["stream"][1]["texts"], json!(["one "]));

    call(&sim, "session/cancel", json!({"request": {"sessionId": session}})).await;
    let seq = snapshot["cursor"].as_i64().unwrap() + 1;
    assert_eq!(follower.item().await["event"]["seq"], seq);
    let outcome = json!({"kind": "committed", "eventType": "assistant/message", "seq": seq});
    assert_eq!(follower.item().await["frame"]["outcome"], outcome);
}

#[tokio::test]
async fn a_socket_is_pinged_and_closes_with_the_sim() {
    let sim = Sim::start(Options::default()).unwrap();
    let mut mux = Mux::open(&sim, "$events", json!({})).await;
    assert_eq!(mux.item().await["type"], "ready");
    assert!(mux.message().await.unwrap().is_ping());
    drop(sim);
    assert_eq!(mux.message().await, None);
}
