//! Money on other providers, for a project and for the whole day.

mod daily;
mod limits;
mod meter;

use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

/// A harness whose default route is a server of that protocol, which the harness's own list doesn't know.
fn on_server(api: &str, provider: &'static str, model: &'static str) -> Harness {
    Harness::builder().providers(vec![(provider, model, server(api, model))]).start()
}

fn server(api: &str, model: &str) -> Value {
    json!({"api": api, "models": [{"id": model, "contextWindow": 1_000_000}]})
}
