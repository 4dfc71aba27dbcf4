//! What dsh 0.2.2 and 0.2.3 change. They can't be installed, so a plugin gives each change to the newest that can.

mod money;
mod plugin;
mod wire;

use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

const IMITATION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real/newer/imitation.mjs");

/// On a harness with one of the changes in `imitation.mjs`.
fn changed(change: &str, steps: impl IntoIterator<Item = Step>) -> Night {
    let row = json!({"insert": [{"id": "imitation", "name": IMITATION, "config": {"change": change}}]});
    // With its marks in the inherited events, 0.2.1rc2 would not load a fork that names no parent.
    let no_marks = json!({"id": "session-log-deepseek", "disabled": true});
    Night::on(Harness::builder().rows(move |_| vec![row, no_marks]).start(), steps)
}

fn reported(night: &Night) -> Value {
    let report = night.operator.run(&["report", "--json", "-s", &night.session]).stdout;
    serde_json::from_str::<Value>(&report).unwrap_or_default()["sessions"][0].take()
}
