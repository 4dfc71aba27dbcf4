//! The port: login, unary calls, and the upgrade to the stream socket.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use xxhash_rust::xxh3::xxh3_128;

use super::{Shared, methods, mux};

const LARGEST_BODY: usize = 64 << 20;

type Request = hyper::Request<Incoming>;
type Response = hyper::Response<Full<Bytes>>;

pub async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of file descriptors, most likely; asking again at once would spin.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        let context = Arc::clone(&shared);
        let service = service_fn(move |request| respond(request, Arc::clone(&context)));
        shared.spawn(async move {
            let _ = http1::Builder::new().serve_connection(TokioIo::new(socket), service).with_upgrades().await;
        });
    }
}

async fn respond(request: Request, shared: Arc<Shared>) -> Result<Response, Infallible> {
    let path = request.uri().path().to_owned();
    let response = match path.strip_prefix("/api/") {
        None if path == "/" => log_in(&request, &shared),
        None => not_found(),
        Some(_) if !is_logged_in(&request, &shared) => unauthorized(),
        Some("remote.mux") => upgrade(request, &shared),
        Some("dsh-watch/judge") => {
            shared.world().plugin.as_ref().map_or_else(not_found, |plugin| plain(StatusCode::OK, plugin.state.clone()))
        }
        Some(method) => call(method, request, &shared).await,
    };
    // Clients learn the harness's clock from this header. `httpdate` panics outside its range of years.
    let now = Duration::from_millis(shared.now().clamp(0, 253_402_300_799_000).unsigned_abs());
    Ok(with(response, header::DATE, &httpdate::fmt_http_date(UNIX_EPOCH + now)))
}

/// As in the harness, a cookie is good only for the `Host` that it was made for.
fn cookie_for(request: &Request, shared: &Shared) -> String {
    let host = request.headers().get(header::HOST).map_or(&[][..], HeaderValue::as_bytes);
    format!("dsh-auth-simulated={:x}", xxh3_128(&[shared.secret.as_bytes(), host].concat()))
}

fn is_logged_in(request: &Request, shared: &Shared) -> bool {
    let expected = cookie_for(request, shared);
    let lines = request.headers().get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(';')).any(|cookie| cookie.trim() == expected)
}

fn log_in(request: &Request, shared: &Shared) -> Response {
    let token = request.uri().query().unwrap_or_default().split('&').find_map(|pair| pair.strip_prefix("token="));
    let redirect = with(plain(StatusCode::SEE_OTHER, ""), header::LOCATION, "./");
    match token {
        Some(token) if token == shared.token => {
            let cookie = format!("{}; Max-Age=2592000; Path=/; HttpOnly; SameSite=Strict", cookie_for(request, shared));
            with(redirect, header::SET_COOKIE, &cookie)
        }
        _ if !is_logged_in(request, shared) => unauthorized(),
        Some(_) => redirect,
        None => plain(StatusCode::OK, "A simulated harness has no web page.\n"),
    }
}

async fn call(name: &str, request: Request, shared: &Shared) -> Response {
    let (Some(method), &Method::POST) = (methods::unary(name), request.method()) else { return not_found() };
    let body = Limited::new(request.into_body(), LARGEST_BODY).collect().await.ok();
    let envelope = body.and_then(|body| serde_json::from_slice::<Value>(&body.to_bytes()).ok()).unwrap_or_default();
    if envelope["type"] != "client-request" || envelope["method"] != name || !envelope["rpcId"].is_string() {
        return plain(StatusCode::BAD_REQUEST, "not a client-request for this method\n");
    }
    let result = match shared.change(|world, now| method(world, &envelope["payload"]["args"], now)) {
        Ok(Some(value)) => format!(r#"{{"ok":true,"value":{value}}}"#),
        Ok(None) => r#"{"ok":true}"#.to_owned(),
        Err(fault) => format!(r#"{{"ok":false,"error":{}}}"#, fault.to_json()),
    };
    let body = format!(r#"{{"type":"server-response","rpcId":{},"result":{result}}}"#, envelope["rpcId"]);
    with(plain(StatusCode::OK, body), header::CONTENT_TYPE, "application/json")
}

fn upgrade(request: Request, shared: &Arc<Shared>) -> Response {
    let Some(key) = request.headers().get(header::SEC_WEBSOCKET_KEY) else {
        return plain(StatusCode::BAD_REQUEST, "expected a WebSocket handshake\n");
    };
    let accept = derive_accept_key(key.as_bytes());
    let context = Arc::clone(shared);
    shared.spawn(async move {
        if let Ok(upgraded) = hyper::upgrade::on(request).await {
            let socket = WebSocketStream::from_raw_socket(TokioIo::new(upgraded), Role::Server, None).await;
            mux::serve(socket, &context).await;
        }
    });
    let mut response = Response::default();
    *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    let response = with(with(response, header::CONNECTION, "Upgrade"), header::UPGRADE, "websocket");
    with(response, header::SEC_WEBSOCKET_ACCEPT, &accept)
}

fn not_found() -> Response {
    plain(StatusCode::NOT_FOUND, "not found\n")
}

fn unauthorized() -> Response {
    plain(StatusCode::UNAUTHORIZED, "authentication required\n")
}

fn plain(status: StatusCode, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    with(response, header::CONTENT_TYPE, "text/plain; charset=utf-8")
}

fn with(mut response: Response, name: HeaderName, value: &str) -> Response {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
    response
}
