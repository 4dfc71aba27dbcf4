//! A login to the harness, and unary calls on it.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, COOKIE, SET_COOKIE};
use serde_json::{Value, json};
use url::Url;
use uuid::Uuid;

use super::json;

#[derive(Clone)]
pub struct Wire {
    http: reqwest::blocking::Client,
    pub port: u16,
    /// Empty on the dotted wire, which has no login.
    pub cookie: String,
}

impl Wire {
    pub fn log_in(url: &str) -> Self {
        // reqwest wants a provider even for plain HTTP; another test may have installed it already.
        #[allow(deprecated, reason = "no TLS is spoken here")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::blocking::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(0)
            .timeout(Duration::from_secs(60))
            .build()
            .expect("build an HTTP client");
        let reply = http.get(url).send().expect("reach the harness");
        let cookie = reply.headers().get(SET_COOKIE).and_then(|cookie| cookie.to_str().ok()?.split(';').next());
        assert_eq!(cookie.is_some(), url.contains("token="), "login gave {}", reply.status());
        let cookie = cookie.unwrap_or_default().to_owned();
        Self { http, port: Url::parse(url).unwrap().port().expect("a port in the URL"), cookie }
    }

    pub fn is_dotted(&self) -> bool {
        self.cookie.is_empty()
    }

    /// The call's value (null if it has none), or the harness's `{code, message}`.
    /// A session's method is spelled as on the slash wire, and translated for the dotted one.
    pub fn try_call(&self, method: &str, args: Value) -> Result<Value, Value> {
        let (method, payload) = match method.strip_prefix("session/").filter(|_| self.is_dotted()) {
            Some(verb) => (format!("session.{verb}"), args.get("request").cloned().unwrap_or(json!({}))),
            None => (method.to_owned(), json!({"args": args})),
        };
        let id = Uuid::new_v4().to_string();
        let body = json!({"type": "client-request", "rpcId": id, "method": method, "payload": payload});
        let mut result = self.post(&method, &body)["result"].take();
        if result["ok"] == true { Ok(result["value"].take()) } else { Err(result["error"].take()) }
    }

    pub fn post(&self, method: &str, body: &Value) -> Value {
        json::parse(&self.post_for_text(method, body))
    }

    pub fn post_for_text(&self, method: &str, body: &Value) -> String {
        let reply = self
            .http
            .post(format!("http://127.0.0.1:{}/api/{method}", self.port))
            .header(CONTENT_TYPE, "application/json")
            .header(COOKIE, &self.cookie)
            .body(body.to_string())
            .send()
            .unwrap_or_else(|error| panic!("{method}: {error:?}"));
        let status = reply.status();
        let text = reply.text().unwrap_or_else(|error| panic!("{method}: {error:?}"));
        assert!(status.is_success(), "{method}: {status} {text}");
        text
    }

    pub fn download(&self, path: &str) -> Vec<u8> {
        let reply = self.http.get(format!("http://127.0.0.1:{}/{path}", self.port)).header(COOKIE, &self.cookie).send();
        reply
            .and_then(|reply| reply.error_for_status()?.bytes())
            .unwrap_or_else(|error| panic!("{path}: {error:?}"))
            .to_vec()
    }

    #[track_caller]
    pub fn call(&self, method: &str, args: Value) -> Value {
        match self.try_call(method, args) {
            Ok(value) => value,
            Err(error) => panic!("{method}: {error}"),
        }
    }
}
