//! The calls and commands by which a channel is reached.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Response};
use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::{Sink, proxy};
use crate::delivery::error::CallError;
use crate::delivery::ntfy::{self, Heard, Inbox};
use crate::delivery::parcel::{Call, Parcel};
use crate::domain::SECOND;
use crate::domain::notify::Ntfy;
use crate::rpc::{client_builder, root_cause};
use crate::supervisor::messages::Input;
use crate::system::clock::{duration, now};

/// Of an answer, of a command's standard error, and of one line of a subscription.
const READ_LIMIT: usize = 16 * 1024;
/// ntfy sends a line every 45 s by default.
const SILENT_SUBSCRIPTION: Duration = Duration::from_secs(100);
/// A subscription that is back sooner was no problem.
const DEAF_FOR: Duration = Duration::from_secs(5);

/// One for each proxy. Each is built when it is first needed, since reading the system's certificates takes long.
#[derive(Clone, Default)]
pub(super) struct Client(Arc<Mutex<BTreeMap<proxy::Variables, reqwest::Client>>>);

impl Client {
    /// A harness's proxy can end with the shell that named it. The daemon's own way out is then better than none.
    async fn send(&self, call: &Call) -> Result<Response, CallError> {
        let adopted = proxy::adopted();
        match self.send_through(&adopted, call).await? {
            Err(error) if error.is_connect() && !adopted.is_empty() => {
                self.send_through(&Default::default(), call).await?
            }
            outcome => outcome,
        }
        .map_err(words)
    }

    async fn built_for(&self, variables: &proxy::Variables) -> Result<reqwest::Client, CallError> {
        let mut clients = self.0.lock().await;
        if !clients.contains_key(variables) {
            let builder = client_builder().user_agent(concat!("dsh-watch/", env!("CARGO_PKG_VERSION")));
            let builder = proxy::through(variables, builder);
            let built = tokio::task::spawn_blocking(move || builder.build()).await.map_err(CallError::other)?;
            clients.retain(|other, _| other.is_empty() || variables.is_empty());
            clients.insert(variables.clone(), built.map_err(words)?);
        }
        Ok(clients[variables].clone())
    }

    async fn send_through(
        &self,
        variables: &proxy::Variables,
        call: &Call,
    ) -> Result<reqwest::Result<Response>, CallError> {
        let method = Method::from_bytes(call.method.as_bytes()).map_err(CallError::other)?;
        let mut request = self.built_for(variables).await?.request(method, &call.url.0);
        for (name, value) in &call.headers {
            request = request.header(name, &value.0);
        }
        if let Some(json) = &call.json {
            let has_type = call.headers.iter().any(|(name, _)| CONTENT_TYPE == name.as_str());
            request =
                if has_type { request } else { request.header(CONTENT_TYPE, "application/json") }.body(json.clone());
        }
        Ok(request.send().await)
    }
}

fn words(error: reqwest::Error) -> CallError {
    CallError::Other(root_cause(&error.without_url()))
}

/// Returns the body of the answer.
pub(super) async fn deliver(client: &Client, parcel: Parcel) -> Result<String, CallError> {
    let limit = duration(parcel.time_limit());
    let make = async |call: Call| judged(&call, client.send(&call).await?).await;
    let calling = async |call, tap: Option<Call>| {
        let answer = make(call).await?;
        let Some(tap) = tap else { return Ok(answer) };
        make(tap).await.map_err(|why| CallError::TapsRefused { why: why.into() })
    };
    let outcome = match parcel {
        Parcel::Run(words, line) => {
            return run(&words, &line, limit).await.map_err(CallError::other)?.map(|()| String::new());
        }
        Parcel::Find(program) => {
            return which::which(program).map(|_| String::new()).map_err(|_| CallError::NoProgram);
        }
        Parcel::Call(call) => timeout(limit, calling(call, None)).await,
        Parcel::CallAndTap(call, tap) => timeout(limit, calling(call, Some(tap))).await,
    };
    outcome.unwrap_or(Err(CallError::NoAnswer { seconds: limit.as_secs() }))
}

async fn judged(call: &Call, mut response: Response) -> Result<String, CallError> {
    let mut body = Vec::new();
    while body.len() < READ_LIMIT
        && let Some(chunk) = response.chunk().await.map_err(words)?
    {
        body.extend_from_slice(&chunk);
    }
    let body = String::from_utf8_lossy(&body).into_owned();
    call.judge(response.status().as_u16(), &body).map(|()| body)
}

/// Its standard error is a file and not a pipe, so that it can outlive this process.
async fn run(words: &[String], line: &str, limit: Duration) -> std::io::Result<Result<(), CallError>> {
    let errors = tempfile::tempfile().ok();
    let stderr = errors.as_ref().and_then(|file| file.try_clone().ok()).map_or_else(Stdio::null, Stdio::from);
    let mut command = tokio::process::Command::new(&words[0]);
    // Under a service manager the daemon itself may have more.
    command.env_clear().envs(super::launch::environment());
    let mut child = command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(stderr).spawn()?;
    let input = child.stdin.take();
    let running = async {
        if let Some(mut input) = input {
            // A command need not read it.
            let _ = input.write_all(line.as_bytes()).await;
        }
        child.wait().await
    };
    let status = match timeout(limit, running).await {
        Ok(status) => match status? {
            status if status.success() => return Ok(Ok(())),
            status => Some(status),
        },
        Err(_) => child.kill().await.map(|()| None)?,
    };
    let mut said = Vec::new();
    if let Some(mut file) = errors {
        file.seek(std::io::SeekFrom::Start(file.metadata()?.len().saturating_sub(READ_LIMIT as u64)))?;
        file.take(READ_LIMIT as u64).read_to_end(&mut said)?;
    }
    // The cause is mostly at the end, as in a traceback.
    let said = String::from_utf8_lossy(&said);
    let mut last_lines: Vec<_> = said.lines().filter(|line| !line.trim().is_empty()).rev().take(2).collect();
    last_lines.reverse();
    let said = last_lines.join(" ");
    Ok(Err(match status {
        None => CallError::Killed { seconds: limit.as_secs(), said },
        Some(status) if said.is_empty() => CallError::other(status),
        Some(status) => CallError::Other(format!("{status}: {said}")),
    }))
}

/// Passes on what is posted to the server's topics, for as long as its task lives.
pub(super) async fn listen(client: Client, channel: String, server: Ntfy, sink: Sink) {
    let to = |inbox| listen_to(&client, &server, (&channel, inbox, &sink));
    tokio::join!(to(Inbox::Taps), to(Inbox::Text));
}

async fn listen_to(client: &Client, server: &Ntfy, (channel, inbox, sink): (&String, Inbox, &Sink)) {
    let (mut last, mut heard_at) = (None, Instant::now());
    while let Some(call) = ntfy::subscription(server, inbox, last.as_deref()) {
        let why = subscribe(client, &call, (channel, inbox, sink), &mut last, &mut heard_at).await.err();
        if heard_at.elapsed() >= DEAF_FOR {
            sink.tell(Input::Listening(channel.clone(), inbox, why));
        }
        // Each try counts against the server's limit on requests.
        sleep((heard_at.elapsed() / 4).clamp(Duration::from_secs(1), Duration::from_secs(30))).await;
    }
}

async fn subscribe(
    client: &Client,
    call: &Call,
    (channel, inbox, sink): (&String, Inbox, &Sink),
    last: &mut Option<String>,
    heard_at: &mut Instant,
) -> Result<(), CallError> {
    let silent = |_| CallError::ServerSilent;
    let mut response = timeout(DEAF_FOR * 2, client.send(call)).await.map_err(silent)??;
    if !response.status().is_success() {
        return timeout(DEAF_FOR, judged(call, response)).await.map_err(silent)?.map(drop);
    }
    sink.tell(Input::Listening(channel.clone(), inbox, None));
    let (mut unread, opened, mut server_ahead) = (Vec::new(), Instant::now(), 0);
    let reading = async {
        while let Some(chunk) = timeout(SILENT_SUBSCRIPTION, response.chunk()).await.map_err(silent)?.map_err(words)? {
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                unread.extend(piece.iter().take(READ_LIMIT.saturating_sub(unread.len())));
                let line = piece.ends_with(b"\n").then(|| std::mem::take(&mut unread));
                let Some(heard) = line.and_then(|line| serde_json::from_slice::<Heard>(&line).ok()) else { continue };
                let time = heard.time.saturating_mul(SECOND);
                match &*heard.event {
                    "open" => server_ahead = time.saturating_sub(now()),
                    "message" => {
                        *last = Some(heard.id.clone());
                        sink.tell(Input::Heard(channel.clone(), inbox, heard, time.saturating_sub(server_ahead)));
                    }
                    _ => {}
                }
            }
        }
        Err(CallError::SubscriptionEnded)
    };
    let outcome = reading.await;
    if opened.elapsed() >= Duration::from_secs(1) {
        *heard_at = Instant::now();
    }
    outcome
}
