//! An event's envelope. Its body is decoded on the way, since a second pass over `data` would cost as much again.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::body::{BodyOf, Decoded};
use crate::domain::event::{Body, Event};
use crate::domain::text::clipped;
use crate::domain::{Millis, Seq};

/// Whether an event keeps its JSON. Only the inspector has a use for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    WithJson,
    Lean,
}

/// Fails only where `json` is no event at all. Its surrogates must be mended already.
pub fn event(json: &str, detail: Detail) -> serde_json::Result<Event> {
    stored_event(json, None, detail).map(|(event, _)| event)
}

/// A line of a stored log, which takes `next_seq` if it has no number; and how many events it stands for.
pub fn stored_event(json: &str, next_seq: Option<Seq>, detail: Detail) -> serde_json::Result<(Event, u64)> {
    let shortened = without_stream(json).filter(|_| detail == Detail::Lean);
    let is_billed_reply =
        |(event, _): &(Event, u64)| matches!(&event.body, Body::Reply(reply) if reply.usage.is_some());
    match shortened.and_then(|json| whole_event(&json, next_seq, detail).ok()).filter(is_billed_reply) {
        Some(reply) => Ok(reply),
        None => whole_event(json, next_seq, detail),
    }
}

/// A reply's `stream` is a second copy of it, chunk by chunk, and the larger part of a log. Where it stands last, as the
/// harness writes it, a search cuts it off ten times as fast as a parser passes over it.
fn without_stream(json: &str) -> Option<String> {
    static STREAM: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#","stream":["#));
    static ANOTHER_EVENT: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""seq":"#));
    let is_reply = json.starts_with(r#"{"type":"assistant/message","#);
    let json = is_reply.then(|| json.strip_suffix(r#"]},"surfaceOp":"append"}"#))??;
    let (kept, stream) = json.split_at(STREAM.find(json.as_bytes())?);
    // A line that was torn there, and then written on, must still show as damaged.
    ANOTHER_EVENT.find(stream.as_bytes()).is_none().then(|| [kept, "}}"].concat())
}

fn whole_event(json: &str, next_seq: Option<Seq>, detail: Detail) -> serde_json::Result<(Event, u64)> {
    let envelope = Envelope::as_the_harness_writes(json).map_or_else(|| Envelope::in_any_form(json), Ok)?;
    let kind = envelope.kind.ok_or_else(|| Error::missing_field("type"))?;
    let seq = envelope.seq.or(next_seq).ok_or_else(|| Error::missing_field("seq"))?;
    let Decoded { mut body, place, stands_for } = envelope.decoded.unwrap_or_else(|| {
        // A body in a shape that we don't know is still an event.
        let mut data = serde_json::Deserializer::from_str(envelope.deferred.map_or("{}", RawValue::get));
        BodyOf { kind: &kind, seq }.deserialize(&mut data).unwrap_or_else(|_| Body::Unknown(kind.to_string()).into())
    });
    // A pruned result or a checkpoint changes what the model sees; nothing new happened.
    if envelope.replaces && matches!(&*kind, "tool/result" | "user/message") {
        body = Body::Bookkeeping;
    }
    let raw = if detail == Detail::Lean { String::new() } else { clipped(json) };
    // Far from the integer's ends, so that sums and differences of times can't overflow.
    let time = envelope.time.clamp(0.0, 1e15) as Millis;
    Ok((Event { seq, time, turn: place.turn, step: place.step, body, raw }, stands_for))
}

#[derive(Default)]
struct Envelope<'a> {
    kind: Option<Cow<'a, str>>,
    seq: Option<Seq>,
    time: f64,
    decoded: Option<Decoded>,
    /// The data, where it is not decoded yet.
    deferred: Option<&'a RawValue>,
    replaces: bool,
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Field {
    Type,
    /// Format 0 calls it `seq0` on a row of packed chunks.
    #[serde(alias = "seq0")]
    Seq,
    Time,
    Data,
    SurfaceOp,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Kind<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Envelope<'a> {
    /// Nearly every line begins with the same four members in the same order. Matching them as text and decoding the
    /// data in the same pass is a third faster. `None` for any other line, and for data in a shape that we don't know.
    fn as_the_harness_writes(json: &'a str) -> Option<Self> {
        let rest = json.strip_prefix(r#"{"type":""#)?;
        let (kind, rest) = rest.split_at(memchr::memchr2(b'"', b'\\', rest.as_bytes())?);
        let (seq, rest) = leading_number(rest.strip_prefix(r#"","seq":"#)?)?;
        let (time, rest) = leading_number(rest.strip_prefix(r#","time":"#)?)?;
        let rest = rest.strip_prefix(r#","data":"#)?;
        let mut data = serde_json::Deserializer::from_str(rest);
        let decoded = BodyOf { kind, seq }.deserialize(&mut data).ok()?;
        let mut end = &rest[data.into_iter::<IgnoredAny>().byte_offset()..];
        if let Some(sources) = end.strip_prefix(r#","sourceEventSeqs":["#) {
            end = sources.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',').strip_prefix(']')?;
        }
        matches!(end, "}" | r#","surfaceOp":"append"}"#).then(|| Self {
            kind: Some(kind.into()),
            seq: Some(seq),
            time: time as f64,
            decoded: Some(decoded),
            ..Self::default()
        })
    }

    fn in_any_form(json: &'a str) -> serde_json::Result<Self> {
        let (mut envelope, mut input) = (Self::default(), serde_json::Deserializer::from_str(json));
        input.deserialize_map(&mut envelope)?;
        input.end().map(|()| envelope)
    }
}

fn leading_number(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) = text.split_at(text.bytes().position(|byte| !byte.is_ascii_digit())?);
    Some((digits.parse().ok()?, rest))
}

impl<'a> Visitor<'a> for &mut Envelope<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<Fields: MapAccess<'a>>(self, mut fields: Fields) -> Result<(), Fields::Error> {
        while let Some(field) = fields.next_key()? {
            match field {
                Field::Type => self.kind = Some(fields.next_value::<Kind>()?.0),
                Field::Seq => self.seq = fields.next_value()?,
                Field::Time => self.time = fields.next_value()?,
                Field::Data => self.deferred = fields.next_value()?,
                Field::SurfaceOp => self.replaces = fields.next_value::<&RawValue>()?.get().starts_with('{'),
                Field::Other => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_order_of_members_gives_the_same_event_as_any_other() {
        let result = r#"{"message":{"toolCallId":"c","content":[{"type":"text","text":"hi"}]}}"#;
        for (kind, data, more) in [
            ("step/start", r#"{"turn":2,"step":3}"#, ""),
            ("tool/result", result, r#","sourceEventSeqs":[4,5],"surfaceOp":"append""#),
            ("tool/result", result, r#","surfaceOp":{"op":"replace"}"#),
            ("tool/result", r#"{"message":7}"#, ""),
            (r"step\/end", "{}", ""),
            ("new/type", "[1]", r#","new":1"#),
        ] {
            let usual = format!(r#"{{"type":"{kind}","seq":8,"time":1700,"data":{data}{more}}}"#);
            let other = format!(r#"{{"data":{data},"time":1700,"seq":8,"type":"{kind}"{more}}}"#);
            assert_eq!(event(&usual, Detail::Lean).unwrap(), event(&other, Detail::Lean).unwrap(), "{usual}");
            assert!(event(&format!("{usual}}}"), Detail::Lean).is_err(), "{usual}");
        }
    }

    #[test]
    fn a_reply_is_the_same_with_its_stream_cut_off_or_parsed() {
        let line = |data: &str| {
            format!(r#"{{"type":"assistant/message","seq":3,"time":9,"data":{{{data}}},"surfaceOp":"append"}}"#)
        };
        let message = r#""message":{"content":[{"type":"text","text":"a ,\"stream\":[ b"}]}"#;
        let (usage, stream) = (r#""usage":{"inputTokens":7}"#, r#""stream":[{"type":"chunk","dt":[1,2]}]"#);
        for data in [
            format!("{message},{usage},{stream}"),
            format!(r#"{message},{usage},{stream},"interrupted":true"#),
            format!(r#"{message},{stream},{usage},"more":[]"#),
            format!(r#"{usage},"before":{{"a":1,"stream":[]}},{message},{stream}"#),
            format!("{message},{stream}"),
        ] {
            let json = line(&data);
            assert_eq!(
                event(&json, Detail::Lean).unwrap(),
                whole_event(&json, None, Detail::Lean).unwrap().0,
                "{data}"
            );
        }
        let whole = line(&format!("{message},{usage},{stream}"));
        assert!(without_stream(&whole).is_some());
        for torn_at in 1..whole.len() {
            assert!(event(&[&whole[..torn_at], &whole].concat(), Detail::Lean).is_err(), "{torn_at}");
            assert!(event(&whole[..torn_at], Detail::Lean).is_err(), "{torn_at}");
        }
    }
}
