//! HTTP to one harness: its login, its clock, and the upgrade to a socket.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use reqwest::header::{CONNECTION, CONTENT_TYPE, COOKIE, DATE, SET_COOKIE, UPGRADE, WWW_AUTHENTICATE};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Upgraded};
use serde_json::Value;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;

use super::endpoint::Endpoint;
use super::release::Release;
use super::tunnel::Tunnel;
use crate::domain::link_error::{MESSAGE_LIMIT, Oddity, RpcError};
use crate::domain::secret::Secret;
use crate::domain::text::one_line;
use crate::domain::{Millis, SECOND, SessionId};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// Loading a long cold session takes the harness seconds.
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_WORK: Duration = Duration::from_secs(30 * 60);
/// The harness closes an idle connection after 5 s; one that is reused at that moment would lose its call.
const KEEP_ALIVE: Duration = Duration::from_secs(3);
const MOST_COOKIES: usize = 50;

#[derive(Debug)]
pub struct Http {
    client: reqwest::Client,
    endpoint: Mutex<Endpoint>,
    /// The harness's and a proxy's cookies, as the value of the `Cookie` header.
    cookie: Mutex<Option<Secret>>,
    tunnel: Option<Arc<Tunnel>>,
    /// The release that the bridge has detected, which spares the next connection its own probes.
    pub(super) told_release: Mutex<Option<Release>>,
    /// How far the harness's clock is ahead of ours.
    skew: AtomicI64,
}

impl Http {
    pub fn new(endpoint: Endpoint, cookie: Option<Secret>) -> Result<Self, RpcError> {
        Self::build(endpoint, cookie, None, READ_TIMEOUT)
    }

    /// It is of no use before [`Self::open_tunnel`].
    pub fn through(tunnel: Arc<Tunnel>) -> Result<Self, RpcError> {
        let endpoint = Endpoint::parse(Endpoint::DEFAULT).map_err(|_| tunnel.mismatch())?;
        Self::build(endpoint.shown_as(tunnel.host.address()), None, Some(tunnel), READ_TIMEOUT)
    }

    /// A copy with a long timeout, for a call that the harness answers only when long work is done.
    pub(super) fn patient(&self) -> Result<Self, RpcError> {
        Self::build(self.endpoint(), self.cookie(), self.tunnel.clone(), LONGEST_WORK)
    }

    fn build(
        endpoint: Endpoint,
        cookie: Option<Secret>,
        tunnel: Option<Arc<Tunnel>>,
        patience: Duration,
    ) -> Result<Self, RpcError> {
        let mut builder = client_builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(patience);
        if endpoint.is_loopback() {
            builder = builder.no_proxy();
        }
        if let Some(tunnel) = &tunnel {
            builder = builder.unix_socket(tunnel.socket.as_path());
        }
        if !endpoint.is_tls() {
            // Reading the system's certificates would be most of the start-up time.
            builder = builder.tls_certs_only([]);
        }
        let client =
            builder.build().map_err(|error| RpcError::Tls { at: endpoint.to_string(), cause: root_cause(&error) })?;
        Ok(Self {
            client,
            endpoint: Mutex::new(endpoint),
            cookie: Mutex::new(cookie),
            tunnel,
            told_release: Mutex::new(None),
            skew: AtomicI64::new(0),
        })
    }

    pub fn tunnel(&self) -> Option<&Arc<Tunnel>> {
        self.tunnel.as_ref()
    }

    /// Over SSH, learns where the harness is now, and gets a login to it.
    pub async fn open_tunnel(&self) -> Result<(), RpcError> {
        let Some(tunnel) = &self.tunnel else { return Ok(()) };
        let login = tunnel.login().await?;
        self.move_to(Endpoint::parse(&login.address).map_err(|_| tunnel.mismatch())?.shown_as(tunnel.host.address()));
        self.set_cookie(Secret(login.cookie));
        *self.told_release.lock() = login.release;
        Ok(())
    }

    pub fn cookie(&self) -> Option<Secret> {
        self.cookie.lock().clone()
    }

    pub fn endpoint(&self) -> Endpoint {
        self.endpoint.lock().clone()
    }

    /// The next connection goes to the same harness on another port of this machine.
    pub fn move_to(&self, endpoint: Endpoint) {
        *self.endpoint.lock() = endpoint;
    }

    /// Trades the token for the cookie that outlives a restart of the harness. One that has no login gives none.
    pub async fn log_in(&self, token: &Secret) -> Result<Option<Secret>, RpcError> {
        let query: String = url::form_urlencoded::byte_serialize(token.0.as_bytes()).collect();
        let response = self.send(self.client.get(self.endpoint().url(&format!("?token={query}")))).await?;
        match (response.headers().contains_key(SET_COOKIE), response.status()) {
            (true, status) if status.is_redirection() => Ok(self.cookie()),
            (_, StatusCode::OK) => Ok(None),
            (_, StatusCode::UNAUTHORIZED) => Err(RpcError::WrongToken { at: self.endpoint().to_string() }),
            (_, status) => Err(self.unexpected(status)),
        }
    }

    /// Without `is_logged_in` the call is sent without the cookie.
    pub(super) async fn status_of(&self, path: &str, body: &Value, is_logged_in: bool) -> Result<StatusCode, RpcError> {
        let request = self.posting(path, body);
        let response = self.send(if is_logged_in { self.with_cookie(request) } else { request }).await?;
        let status = response.status();
        // Read to its end, so that the connection can serve the next call.
        let _ = response.bytes().await;
        Ok(status)
    }

    fn posting(&self, path: &str, body: &Value) -> RequestBuilder {
        self.client.post(self.endpoint().url(path)).header(CONTENT_TYPE, "application/json").body(body.to_string())
    }

    pub(super) fn has_cookie(&self) -> bool {
        self.cookie.lock().as_ref().is_some_and(|cookie| !cookie.0.is_empty())
    }

    pub fn set_cookie(&self, cookie: Secret) {
        *self.cookie.lock() = Some(cookie);
    }

    /// The time on the harness's clock, which is the one that dates its events.
    pub fn now(&self) -> Millis {
        millis(SystemTime::now()) + self.skew()
    }

    pub fn skew(&self) -> Millis {
        self.skew.load(Ordering::Relaxed)
    }

    pub(super) async fn post(&self, path: &str, body: &Value) -> Result<String, RpcError> {
        let response = self.send(self.with_cookie(self.posting(path, body))).await?;
        match response.status() {
            StatusCode::NOT_FOUND => Err(RpcError::NoSuchMethod { method: path.trim_start_matches("api/").into() }),
            _ => self.text(response).await,
        }
    }

    /// `None` where the harness serves no JSON at that path.
    pub(super) async fn get(&self, path: &str) -> Result<Option<String>, RpcError> {
        let ask = |method| self.send(self.with_cookie(self.client.request(method, self.endpoint().url(path))));
        // A harness may answer any unknown path with its whole web page, and this is asked every second.
        if serves_no_json(&ask(Method::HEAD).await?) {
            return Ok(None);
        }
        let response = ask(Method::GET).await?;
        if serves_no_json(&response) { Ok(None) } else { self.text(response).await.map(Some) }
    }

    /// The harness's own export of a run: a ZIP of its logs.
    pub async fn export(&self, root: &SessionId, file: &mut impl std::io::Write) -> Result<(), RpcError> {
        let id: String = url::form_urlencoded::byte_serialize(root.as_str().as_bytes()).collect();
        let url = self.endpoint().url(&format!("api/session.export?sessionId={id}&includeDescendants=true"));
        let mut response = self.send(self.with_cookie(self.client.get(url))).await?;
        if response.status() != StatusCode::OK {
            return Err(self.unexpected(response.status()));
        }
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failed(error))? {
            file.write_all(&chunk).map_err(|error| RpcError::CopyNotWritten { error: error.to_string() })?;
        }
        Ok(())
    }

    async fn text(&self, mut response: Response) -> Result<String, RpcError> {
        if response.status() != StatusCode::OK {
            return Err(self.unexpected(response.status()));
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failed(error))? {
            if bytes.len() + chunk.len() > MESSAGE_LIMIT {
                return Err(RpcError::TooLarge);
            }
            bytes.extend_from_slice(&chunk);
        }
        String::from_utf8(bytes).map_err(|_| self.foreign(Oddity::NotText))
    }

    pub(super) async fn upgrade(&self, path: &str, protocol: &str) -> Result<Upgraded, RpcError> {
        let request = (self.client.get(self.endpoint().url(path)))
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, protocol)
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", generate_key());
        let response = self.send(self.with_cookie(request)).await?;
        match response.status() {
            StatusCode::SWITCHING_PROTOCOLS => response.upgrade().await.map_err(|error| self.failed(error)),
            status => Err(self.unexpected(status)),
        }
    }

    pub(super) fn foreign(&self, what: Oddity) -> RpcError {
        RpcError::Foreign { at: self.endpoint().to_string(), what }
    }

    fn with_cookie(&self, request: RequestBuilder) -> RequestBuilder {
        match &*self.cookie.lock() {
            Some(cookie) => request.header(COOKIE, &cookie.0),
            None => request,
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, RpcError> {
        let sent = millis(SystemTime::now());
        let response = request.send().await.map_err(|error| self.failed(error))?;
        if let Some(date) =
            response.headers().get(DATE).and_then(|date| httpdate::parse_http_date(date.to_str().ok()?).ok())
        {
            self.skew
                .store(corrected_skew(self.skew(), millis(date), sent, millis(SystemTime::now())), Ordering::Relaxed);
        }
        let given =
            response.headers().get_all(SET_COOKIE).iter().filter_map(|value| value.to_str().ok()?.split(';').next());
        for cookie in given {
            let mut kept = self.cookie.lock();
            *kept = Some(Secret(with_cookie(kept.as_ref().map_or("", |kept| &kept.0), cookie)));
        }
        let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
        if challenge.is_some_and(|scheme| scheme.to_lowercase().starts_with("basic")) && !response.status().is_success()
        {
            return Err(RpcError::ProxyLogin { at: self.endpoint().to_string() });
        }
        Ok(response)
    }

    fn failed(&self, error: reqwest::Error) -> RpcError {
        let cause = root_cause(&error.without_url());
        if self.endpoint().is_tls()
            && ["certificate", "corrupt message", "alert"].iter().any(|word| cause.contains(word))
        {
            return RpcError::Tls { at: self.endpoint().to_string(), cause };
        }
        RpcError::Unreachable { at: self.endpoint().to_string(), cause }
    }

    pub(super) fn unexpected(&self, status: StatusCode) -> RpcError {
        let at = self.endpoint().to_string();
        match status {
            StatusCode::UNAUTHORIZED => RpcError::NotLoggedIn { at },
            StatusCode::FORBIDDEN => RpcError::UntrustedHost { at },
            _ => self.foreign(Oddity::Status(status.to_string())),
        }
    }
}

/// It follows no redirect, which could carry a secret elsewhere.
pub fn client_builder() -> reqwest::ClientBuilder {
    // It fails only where a provider is installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).pool_idle_timeout(KEEP_ALIVE)
}

/// The innermost cause. The outer ones repeat the URL, which may hold a token.
pub fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    one_line(&error.to_string(), 160)
}

/// `cookie` takes the place of one with its name. Past the limit, the oldest goes.
fn with_cookie(header: &str, cookie: &str) -> String {
    let is_other = |other: &&str| !other.is_empty() && other.split('=').next() != cookie.trim().split('=').next();
    let cookies: Vec<_> = header.split("; ").filter(is_other).chain([cookie.trim()]).collect();
    cookies[cookies.len().saturating_sub(MOST_COOKIES)..].join("; ")
}

fn serves_no_json(response: &Response) -> bool {
    let is_json =
        response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    response.status() == StatusCode::NOT_FOUND || (response.status() == StatusCode::OK && !is_json)
}

fn millis(time: SystemTime) -> Millis {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

/// A `Date` header is whole seconds and may be cached for one more, so the skew moves only when it is ruled out.
fn corrected_skew(skew: Millis, date: Millis, sent: Millis, received: Millis) -> Millis {
    let possible = date - received..=date + 2 * SECOND - sent;
    if possible.contains(&skew) { skew } else { date + SECOND / 2 - sent.midpoint(received) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_joins_the_others_or_replaces_its_namesake() {
        let header =
            ["route=a", "dsh=1", " route=b"].iter().fold(String::new(), |header, cookie| with_cookie(&header, cookie));
        assert_eq!(header, "dsh=1; route=b");
    }

    #[test]
    fn the_skew_moves_only_on_evidence() {
        assert_eq!(corrected_skew(0, 10_000, 10_900, 10_950), 0);
        assert_eq!(corrected_skew(0, 310_000, 10_400, 10_600), 300_000);
        assert_eq!(corrected_skew(300_000, 10_000, 10_400, 10_600), 0);
    }
}
