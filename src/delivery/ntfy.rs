//! The calls to an ntfy server. Replacing a message needs its release 2.16 or later.
//!
//! Nothing is ever cleared or deleted, since the iOS app rings for such an event, with no text. A message of the lowest
//! priority takes the old one's place instead, which neither app makes a sound for.

use serde::Deserialize;
use serde_json::{Value, json};

use super::heartbeat::Alarm;
use super::letter::{Button, Letter, cut_short};
use super::parcel::{Call, Message, Success};
use super::push::arrives_whole;
use crate::domain::notify::{Ntfy, Topic};
use crate::domain::secret::Secret;
use crate::domain::text::span;
use crate::domain::wakeup::{Urgency, hashed};
use crate::domain::{MINUTE, Millis, SECOND};
use crate::words::tr;

const LOUDEST: u8 = 5;
const SILENT: u8 = 1;
/// What a person has typed acts only within this time.
pub const TYPED_FRESH_FOR: Millis = 10 * MINUTE;

/// A topic that is listened to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Inbox {
    /// The replies topic, to which buttons post.
    Taps,
    /// The topic of the wake-ups, into which a person types.
    Text,
}

/// A line of a subscription.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Heard {
    pub id: String,
    pub event: String,
    /// In seconds, on the server's clock.
    pub time: i64,
    /// A button's code, or anything else that somebody has posted.
    pub message: String,
    pub title: String,
    pub sequence_id: String,
    pub attachment: Option<Value>,
}

impl Heard {
    /// Each message of ours has a title and a sequence id, and those of other programs mostly have a title. The text of
    /// one with a file is the server's.
    pub fn is_typed(&self) -> bool {
        let has_own_sequence = !self.sequence_id.is_empty() && self.sequence_id != self.id;
        self.event == "message" && self.title.is_empty() && !has_own_sequence && self.attachment.is_none()
    }
}

pub(super) fn publish(server: &Ntfy, sent: &Message, letters: &[&Letter]) -> Call {
    let priority = match sent.urgency {
        Urgency::Quiet => 2,
        Urgency::Trouble => 4,
        Urgency::Urgent => LOUDEST,
    };
    let (id, buttons) =
        if let [only] = letters { (sequence_id(only), &only.buttons[..]) } else { (letters[0].id().clone(), &[][..]) };
    let message = |text: &str, can_agree: bool| {
        let mut message = message(server, &id, &sent.heading, text, priority);
        let buttons: Vec<_> = buttons.iter().filter(|button| can_agree || !button.deed.needs_text()).collect();
        if !buttons.is_empty()
            && let Some(replies) = &server.replies
        {
            // The phone is not to clear it by itself: it goes when the tap has really acted.
            let action = |button: &Button| json!({"action": "http", "label": button.label, "url": replies.url(), "method": "POST", "body": button.code});
            message["actions"] = buttons.into_iter().map(action).collect();
        }
        message
    };
    if let Some(whole) = sent.versions().iter().map(|text| message(text, true)).find(arrives_whole) {
        return posting(server, whole);
    }
    // We cut it before the server does, so that it says so, and can't be agreed to.
    let cut = |bytes: usize| message(format!("{}\n{}", cut_short(&sent.text, bytes), sent.footing).trim_end(), false);
    let too_many = Vec::from_iter(0..sent.text.len()).partition_point(|bytes| arrives_whole(&cut(*bytes)));
    posting(server, cut(too_many.saturating_sub(1)))
}

/// Takes the place of the letter's notification, and so takes its buttons away.
pub(super) fn settle(server: &Ntfy, letter: &Letter) -> Call {
    posting(server, message(server, &sequence_id(letter), &letter.heading(), tr("this-is-settled"), SILENT))
}

pub(super) fn schedule(server: &Ntfy, Alarm { id, delay }: &Alarm, machine: &str) -> Call {
    let (title, text) =
        (tr!("dsh-watch-on-machine-is-silent", machine), tr!("no-sign-of-life-for-up", span = span(*delay)));
    let mut alarm = message(server, id, &title, &text, LOUDEST);
    alarm["delay"] = format!("{}s", (delay + SECOND - 1) / SECOND).into();
    posting(server, alarm)
}

/// With `lacks_messages`, work may go on, and the alarm goes because it could not be put off much longer.
pub(super) fn withdraw(server: &Ntfy, alarm: &Alarm, machine: &str, lacks_messages: bool) -> Call {
    let text = if lacks_messages { tr("alarm-is-off-for-lack-of-messages") } else { tr("alarm-is-off") };
    posting(server, message(server, &alarm.id, &tr!("dsh-watch-on-machine", machine), text, SILENT))
}

/// Its answer tells how many messages the server still takes today from this address or account.
pub(super) fn account(server: &Ntfy) -> Call {
    calling(server, "GET", format!("{}/v1/account", server.topic.server))
}

/// The server checks the right to publish before it finds that there is no such priority.
pub(super) fn probe(server: &Ntfy) -> Call {
    Call { success: Success::Status400, ..calling(server, "POST", format!("{}?priority=none", server.topic.url())) }
}

/// The same without the token, as a phone posts.
pub(super) fn probe_replies(replies: &Topic) -> Call {
    probe(&Ntfy { topic: replies.clone(), token: None, replies: None, takes_text: false })
}

/// A stream of JSON lines. Without `after` it begins with all that the server has kept and that can still act.
pub fn subscription(server: &Ntfy, inbox: Inbox, after: Option<&str>) -> Option<Call> {
    let (topic, start) = match inbox {
        Inbox::Taps => (server.replies.as_ref()?, "all".to_owned()),
        Inbox::Text => (server.takes_text.then_some(&server.topic)?, format!("{}s", TYPED_FRESH_FOR / SECOND)),
    };
    let since: String = url::form_urlencoded::byte_serialize(after.unwrap_or(&start).as_bytes()).collect();
    let url = format!("{}/json?since={since}", topic.url());
    Some(if topic.server == server.topic.server { calling(server, "GET", url) } else { Call::new("GET", url) })
}

/// A message replaces an earlier one with its sequence id, so a retry never shows twice. A reminder gets an id of its
/// own, since Android doesn't ring for a replacement.
pub(super) fn sequence_id(letter: &Letter) -> String {
    match &letter.matter {
        Some(matter) if !letter.wakeup.reminder => hashed(&json!(matter).to_string()),
        _ => letter.id().clone(),
    }
}

fn message(server: &Ntfy, id: &str, title: &str, text: &str, priority: u8) -> Value {
    json!({"topic": server.topic.name.0, "title": title, "message": text, "priority": priority, "sequence_id": id})
}

fn posting(server: &Ntfy, message: Value) -> Call {
    Call { json: Some(message.to_string()), ..calling(server, "POST", format!("{}/", server.topic.server)) }
}

fn calling(server: &Ntfy, method: &'static str, url: String) -> Call {
    let bearer = |token: &Secret| ("authorization".to_owned(), Secret(format!("Bearer {}", token.0)));
    Call { headers: server.token.iter().map(bearer).collect(), ..Call::new(method, url) }
}
