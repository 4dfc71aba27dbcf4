//! The size of an ntfy message as a push. The server takes what is too much off the end of Android's text, keeps the
//! buttons, and tells nobody.

use serde_json::{Value, json};

const PUSH_BYTES: usize = 4_000;
/// The names of all fields, and the values that the server adds, such as the message's id and time.
const FIELDS_BYTES: usize = 260;
/// The names of a button's fields, and the values that the server adds to it.
const ACTION_BYTES: usize = 48;
/// What stands around the two copies.
const ENVELOPE_BYTES: usize = 160;
/// iOS gets this much of the text once more, with the title.
const ALERT_CHARS: usize = 100;

/// Whether `message`, as it is published, reaches a phone uncut.
pub(super) fn arrives_whole(message: &Value) -> bool {
    let [title, text, topic, sequence_id] =
        ["title", "message", "topic", "sequence_id"].map(|name| message[name].as_str().unwrap_or_default());
    // The buttons travel as JSON inside a string, so they are escaped twice.
    let actions = message["actions"].as_array().into_iter().flatten();
    let actions: usize = actions.map(|action| packed(&escaped(action)) + ACTION_BYTES).sum();
    let copy = FIELDS_BYTES + [title, text, topic, sequence_id].map(packed).iter().sum::<usize>() + actions;
    let alert = packed(title) + packed(&String::from_iter(text.chars().take(ALERT_CHARS)));
    // There is one copy for Android, and one for iOS.
    ENVELOPE_BYTES + packed(topic) + alert + 2 * copy <= PUSH_BYTES
}

fn packed(text: &str) -> usize {
    escaped(&json!(text)).len()
}

/// As the server writes JSON: it also escapes what has a meaning in HTML.
fn escaped(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026")
}
