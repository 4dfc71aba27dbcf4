//! Wake-ups on a real ntfy server, and taps that come back from it.

pub mod buttons;
mod delivery;
mod secrets;
mod setup;
mod typed;

use serde_json::json;

use crate::night::*;
use crate::support::*;

/// Only the plugin runs. `notify` are more keys of `[notify]`.
fn with_phone(night: Night, ntfy: &Ntfy, guards: &str, notify: &str) -> Night {
    night.with_plugin(&format!("{guards}\n[notify]\n{notify}\n{}", ntfy.table()))
}

fn asking(text: &str) -> Step {
    let options = json!([{"label": "Yes"}, {"label": "No"}]);
    call("ask_user_question", json!({"questions": [{"id": "q", "question": text, "options": options}]}))
}
