//! The calls to an ntfy server. Replacing, clearing and withdrawing a message need its release 2.16 or later.

use serde::Deserialize;
use serde_json::{Value, json};

use super::heartbeat::Alarm;
use super::letter::{Button, Letter, cut_short};
use super::parcel::{Call, Message, Success};
use super::push::arrives_whole;
use crate::domain::SECOND;
use crate::domain::notify::{Ntfy, Topic};
use crate::domain::secret::Secret;
use crate::domain::text::span;
use crate::domain::wakeup::{Matter, Urgency, hashed};
use crate::words::tr;

const HEADING_BYTES: usize = 250;
const LOUDEST: u8 = 5;

/// A message on the replies topic.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Reply {
    pub id: String,
    /// A button's code, or anything else that somebody has posted.
    pub message: String,
}

pub(super) fn publish(server: &Ntfy, Message { heading, text, urgency }: &Message, letters: &[&Letter]) -> Call {
    let priority = match urgency {
        Urgency::Quiet => 2,
        Urgency::Trouble => 4,
        Urgency::Urgent => LOUDEST,
    };
    // A reminder takes the place of the first notification, and so does a try whose answer was lost.
    let (matter, buttons) =
        if let [only] = letters { (only.matter.as_ref(), &only.buttons[..]) } else { (None, &[][..]) };
    let id = matter.map_or_else(|| letters[0].id().clone(), sequence_id);
    let title = &heading[..heading.floor_char_boundary(HEADING_BYTES)];
    let message = |text: &str, can_agree: bool| {
        let topic = &server.topic.name.0;
        let mut message =
            json!({"topic": topic, "title": title, "message": text, "priority": priority, "sequence_id": id});
        let buttons: Vec<_> = buttons.iter().filter(|button| can_agree || !button.deed.needs_text()).collect();
        if let Some(replies) = server.replies.as_ref().filter(|_| !buttons.is_empty()) {
            // The phone is not to clear it by itself: it goes when the tap has really acted.
            let action = |button: &Button| json!({"action": "http", "label": button.label, "url": replies.url(), "method": "POST", "body": button.code});
            message["actions"] = buttons.into_iter().map(action).collect();
        }
        message
    };
    let whole = message(text, true);
    if arrives_whole(&whole) {
        return posting(server, whole);
    }
    // We cut it before the server does, so that it says so, and can't be agreed to.
    let cut = |bytes: usize| message(&cut_short(text, bytes), false);
    let too_many = Vec::from_iter(0..text.len()).partition_point(|bytes| arrives_whole(&cut(*bytes)));
    posting(server, cut(too_many.saturating_sub(1)))
}

pub(super) fn clear(server: &Ntfy, matter: &Matter) -> Call {
    calling(server, "PUT", format!("{}/{}/clear", server.topic.url(), sequence_id(matter)))
}

pub(super) fn schedule(server: &Ntfy, Alarm { id, delay }: &Alarm, machine: &str) -> Call {
    let text = tr!("no-sign-of-life-for-up", span = span(*delay));
    let (title, delay) =
        (tr!("dsh-watch-on-machine-is-silent", machine), format!("{}s", (delay + SECOND - 1) / SECOND));
    let topic = &server.topic.name.0;
    posting(
        server,
        json!({"topic": topic, "title": title, "message": text, "priority": LOUDEST, "sequence_id": id, "delay": delay}),
    )
}

pub(super) fn withdraw(server: &Ntfy, alarm: &Alarm) -> Call {
    calling(server, "DELETE", format!("{}/{}", server.topic.url(), alarm.id))
}

/// The server checks the right to publish before it finds that there is no such priority.
pub(super) fn probe(server: &Ntfy) -> Call {
    Call { success: Success::Status400, ..calling(server, "POST", format!("{}?priority=none", server.topic.url())) }
}

/// The same without the token, as a phone posts.
pub(super) fn probe_replies(replies: &Topic) -> Call {
    probe(&Ntfy { topic: replies.clone(), token: None, replies: None })
}

/// A stream of JSON lines. Without `after` it begins with all that the server has kept, so no tap is missed.
pub fn subscription(server: &Ntfy, after: Option<&str>) -> Option<Call> {
    let replies = server.replies.as_ref()?;
    let since: String = url::form_urlencoded::byte_serialize(after.unwrap_or("all").as_bytes()).collect();
    let url = format!("{}/json?since={since}", replies.url());
    Some(if replies.server == server.topic.server { calling(server, "GET", url) } else { Call::new("GET", url) })
}

fn sequence_id(matter: &Matter) -> String {
    hashed(&json!(matter).to_string())
}

fn posting(server: &Ntfy, message: Value) -> Call {
    Call { json: Some(message.to_string()), ..calling(server, "POST", format!("{}/", server.topic.server)) }
}

fn calling(server: &Ntfy, method: &'static str, url: String) -> Call {
    let bearer = |token: &Secret| ("authorization".to_owned(), Secret(format!("Bearer {}", token.0)));
    Call { headers: server.token.iter().map(bearer).collect(), ..Call::new(method, url) }
}
