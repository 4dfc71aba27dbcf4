//! One call and its reply. The envelope is the same on both wires.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::blocking::without_blocking;
use super::http::Http;
use crate::decode::mend_surrogates;
use crate::domain::link_error::{Oddity, RpcError};

pub(super) struct Call<'a> {
    pub method: &'a str,
    /// The dotted wire logs it with a prompt; nothing else reads it.
    pub id: &'a str,
    pub payload: Value,
}

#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(borrow)]
    result: Outcome<'a>,
}

#[derive(Deserialize)]
struct Outcome<'a> {
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    error: Option<Value>,
}

impl<'a> Call<'a> {
    /// A method like `session/list` takes its arguments wrapped, also where it stands beside the dotted ones.
    pub fn new(method: &'a str, args: Value) -> Self {
        Self { method, id: "1", payload: if method.contains('/') { json!({"args": args}) } else { args } }
    }

    pub fn path(&self) -> String {
        format!("api/{}", self.method)
    }

    pub fn body(&self) -> Value {
        json!({"type": "client-request", "rpcId": self.id, "method": self.method, "payload": self.payload})
    }

    /// `read` gets the JSON of the reply's value.
    pub async fn send<T>(self, http: &Http, read: impl FnOnce(&str) -> serde_json::Result<T>) -> Result<T, RpcError> {
        let text = http.post(&self.path(), &self.body()).await?;
        without_blocking(text.len(), || {
            let text = mend_surrogates(&text);
            let unreadable = |_| http.foreign(Oddity::UnreadableReply { method: self.method.to_string() });
            let Reply { result } = serde_json::from_str(&text).map_err(unreadable)?;
            match result.error {
                Some(error) => Err(RpcError::refused(&error)),
                None => read(result.value.map_or("null", RawValue::get)).map_err(unreadable),
            }
        })
    }

    pub async fn value(self, http: &Http) -> Result<Value, RpcError> {
        self.send(http, |json| serde_json::from_str(json)).await
    }

    pub async fn perform(self, http: &Http) -> Result<(), RpcError> {
        self.send(http, |_| Ok(())).await
    }
}
