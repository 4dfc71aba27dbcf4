//! A model on loopback that answers from scripts and keeps the bill.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::ops::Add;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::{Step, chat, json, responses, say};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    pub uncached: u64,
    pub cached: u64,
    pub output: u64,
}

impl Add for Tokens {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            uncached: self.uncached + other.uncached,
            cached: self.cached + other.cached,
            output: self.output + other.output,
        }
    }
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    requests: Vec<Value>,
    billed: Tokens,
}

type Scripts = Mutex<HashMap<String, Script>>;

/// A request gets the next step of the script named by the newest `[[name]]` in its user messages.
///
/// Markers in calls and their results don't count, so a parent keeps its script when it gives a child another.
/// Requests without tools or a marker (a title, for one) get a stock reply that no script is billed for.
pub struct Model {
    address: SocketAddr,
    scripts: Arc<Scripts>,
    calls: Arc<AtomicUsize>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("bind the model");
        let model = Self { address: listener.local_addr().unwrap(), scripts: Arc::default(), calls: Arc::default() };
        let (scripts, calls) = (Arc::downgrade(&model.scripts), model.calls.clone());
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let Some(scripts) = scripts.upgrade() else { break };
                calls.fetch_add(1, Ordering::Relaxed);
                // An error means that the harness hung up, as it does when a turn is cancelled.
                thread::spawn(move || serve(&socket, &scripts));
            }
        });
        model
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Sets the steps still to come; the script's requests and bill so far are kept.
    /// Past its last step, a script says "Script finished."
    pub fn script(&self, name: &str, steps: impl IntoIterator<Item = Step>) {
        self.scripts.lock().unwrap().entry(name.to_owned()).or_default().steps = steps.into_iter().collect();
    }

    /// Forgets every script, with its requests and its bill.
    pub(super) fn reset(&self) {
        self.scripts.lock().unwrap().clear();
    }

    /// The body of every request that the script received, answered or not.
    pub fn requests(&self, name: &str) -> Vec<Value> {
        self.scripts.lock().unwrap()[name].requests.clone()
    }

    pub fn request_count(&self, name: &str) -> usize {
        self.scripts.lock().unwrap()[name].requests.len()
    }

    /// Frees them, and returns how many there were. Each holds the whole conversation.
    pub fn forget_requests(&self, name: &str) -> usize {
        let requests = std::mem::take(&mut self.scripts.lock().unwrap().get_mut(name).unwrap().requests);
        requests.len()
    }

    /// The usage of the script's replies that were written out in full.
    pub fn billed(&self, name: &str) -> Tokens {
        self.scripts.lock().unwrap()[name].billed
    }

    /// Those for a title or a compaction too.
    pub fn refuse_all(&self) {
        self.script(EVERY_REQUEST, vec![super::refuse(413, "Payload too large"); 100]);
    }

    /// Of any kind, with a script or without.
    pub fn calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed)
    }

    pub fn billed_total(&self) -> Tokens {
        self.scripts.lock().unwrap().values().fold(Tokens::default(), |sum, script| sum + script.billed)
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // Wake the listener, which ends on finding the scripts gone.
        self.scripts = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut socket: &TcpStream, scripts: &Scripts) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let Some((protocol, request)) = read_request(socket)? else {
        return socket.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
    };
    let (name, step) = take_step(request, &mut scripts.lock().unwrap());

    thread::sleep(step.delay);
    if let Some((status, reason)) = &step.refusal {
        let body = json!({"type": "error", "error": {"type": "api_error", "message": reason}}).to_string();
        let head = format!("HTTP/1.1 {status} Refused\r\ncontent-type: application/json\r\nconnection: close");
        return socket.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }
    socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")?;
    for event in step.events() {
        socket.write_all(protocol.spell(&event, &step).as_bytes())?;
        if matches!(event["delta"]["type"].as_str(), Some("text_delta" | "thinking_delta" | "input_json_delta")) {
            thread::sleep(step.drip);
        }
    }
    if has_hung_up(socket)? {
        return Ok(());
    }
    // Locked across the last write, so that whoever has seen the reply also finds it on the bill.
    let mut scripts = scripts.lock().unwrap();
    socket.write_all(protocol.spell(&json!({"type": "message_stop"}), &step).as_bytes())?;
    if let Some(script) = name.and_then(|name| scripts.get_mut(&name)) {
        script.billed = script.billed + step.tokens;
    }
    Ok(())
}

/// The body of a model request, or `None` for anything else that the harness sends here.
fn read_request(socket: &TcpStream) -> io::Result<Option<(Protocol, Value)>> {
    let mut reader = BufReader::new(socket);
    let mut head = Vec::new();
    for line in reader.by_ref().lines() {
        match line? {
            line if line.is_empty() => break,
            line => head.push(line.to_ascii_lowercase()),
        }
    }
    let length = head.iter().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let protocol = match head.first().filter(|line| line.starts_with("post ")) {
        Some(line) if line.contains("/messages") => Protocol::Messages,
        Some(line) if line.contains("/chat/completions") => Protocol::Chat,
        Some(line) if line.contains("/responses") => Protocol::Responses,
        _ => return Ok(None),
    };
    Ok(Some((protocol, json::parse(&String::from_utf8_lossy(&body)))))
}

fn take_step(request: Value, scripts: &mut HashMap<String, Script>) -> (Option<String>, Step) {
    let has_tools = request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let name = markers(&request).filter(|name| has_tools && scripts.contains_key(*name)).last();
    let name = if scripts.contains_key(EVERY_REQUEST) { Some(EVERY_REQUEST) } else { name }.map(str::to_owned);
    let Some(script) = name.as_ref().and_then(|name| scripts.get_mut(name)) else {
        return (None, say("Scripted run").usage(10, 0));
    };
    script.requests.push(request);
    (name, script.steps.pop_front().unwrap_or_else(|| say("Script finished.")))
}

fn markers(request: &Value) -> impl Iterator<Item = &str> {
    let messages = request["messages"].as_array().or(request["input"].as_array()).into_iter().flatten();
    let texts = messages.filter(|message| message["role"] == "user").flat_map(|message| {
        let blocks = message["content"].as_array().into_iter().flatten();
        message["content"].as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str()))
    });
    texts.flat_map(|text| text.split("[[").skip(1)).filter_map(|rest| Some(rest.split_once("]]")?.0))
}

/// While a script of this name exists, it answers every request.
const EVERY_REQUEST: &str = "";

#[derive(Clone, Copy)]
enum Protocol {
    Messages,
    Chat,
    Responses,
}

impl Protocol {
    /// An event of the Messages protocol, as this one sends it.
    fn spell(self, event: &Value, step: &Step) -> String {
        match self {
            Self::Messages => format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()),
            Self::Chat if event["type"] == "message_stop" => "data: [DONE]\n\n".to_owned(),
            Self::Chat => chat::chunk(event, step).map(|chunk| format!("data: {chunk}\n\n")).unwrap_or_default(),
            Self::Responses if event["type"] == "message_stop" => responses::whole_reply(step),
            Self::Responses => String::new(),
        }
    }
}

/// A write to a closed socket can succeed, so ask the reading side.
fn has_hung_up(socket: &TcpStream) -> io::Result<bool> {
    socket.set_nonblocking(true)?;
    let still_open = matches!(socket.peek(&mut [0]), Err(error) if error.kind() == io::ErrorKind::WouldBlock);
    socket.set_nonblocking(false)?;
    Ok(!still_open)
}
