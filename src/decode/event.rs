//! An event's envelope. Its body is decoded on the way, since a second pass over `data` would cost as much again.

use std::borrow::Cow;
use std::fmt;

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
    let read = |defers_data| {
        let mut input = serde_json::Deserializer::from_str(json);
        let envelope = input.deserialize_map(Envelope { defers_data, ..Envelope::default() })?;
        input.end().map(|()| envelope)
    };
    // A body in a shape that we don't know is still an event.
    let envelope = read(false).or_else(|_| read(true))?;
    let kind = envelope.kind.ok_or_else(|| Error::missing_field("type"))?;
    let seq = envelope.seq.or(next_seq).ok_or_else(|| Error::missing_field("seq"))?;
    let Decoded { mut body, place, stands_for } = envelope.decoded.unwrap_or_else(|| {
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
    defers_data: bool,
    kind: Option<Cow<'a, str>>,
    seq: Option<Seq>,
    time: f64,
    decoded: Option<Decoded>,
    /// The data, where it came before the type or the number.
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

impl<'a> Visitor<'a> for Envelope<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<Fields: MapAccess<'a>>(mut self, mut fields: Fields) -> Result<Self, Fields::Error> {
        while let Some(field) = fields.next_key()? {
            match field {
                Field::Type => self.kind = Some(fields.next_value::<Kind>()?.0),
                Field::Seq => self.seq = fields.next_value()?,
                Field::Time => self.time = fields.next_value()?,
                Field::Data => match self.kind.as_deref().zip(self.seq).filter(|_| !self.defers_data) {
                    Some((kind, seq)) => self.decoded = Some(fields.next_value_seed(BodyOf { kind, seq })?),
                    None => self.deferred = fields.next_value()?,
                },
                Field::SurfaceOp => self.replaces = fields.next_value::<&RawValue>()?.get().starts_with('{'),
                Field::Other => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(self)
    }
}
