//! A job as the call that a host makes, and what its answer means.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::error::CallError;
use super::letter::{Letter, Purpose};
use super::outbox::{Job, Outbox};
use super::{chat, ntfy};
use crate::domain::notify::{Channel, Detail, Format, Webhook, web_url};
use crate::domain::secret::Secret;
use crate::domain::text::{json_line, one_line, span};
use crate::domain::wakeup::{Urgency, Wakeup};
use crate::domain::{MINUTE, Millis, SECOND};
use crate::words::tr;

const LINES_IN_SUMMARY: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Parcel {
    /// Run this, with the line on its standard input.
    Run(Vec<String>, String),
    /// Only look for the program.
    Find(String),
    Call(Call),
    /// The second shows whether a phone could post a tap.
    CallAndTap(Call, Call),
}

impl Parcel {
    /// After this long its host gives up.
    pub fn time_limit(&self) -> Millis {
        if let Self::Run(..) = self { 30 * SECOND } else { 10 * SECOND }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub method: &'static str,
    pub url: Secret,
    pub headers: Vec<(String, Secret)>,
    pub json: Option<String>,
    pub success: Success,
}

/// Which answers mean that a call has worked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Success {
    Status2xx,
    /// The service tells of its errors with status 200 too, by a member of its JSON that is not 0 or true.
    Member(&'static str),
    /// The call is wrong on purpose, and must be refused for that and for nothing else.
    Status400,
    AnyAnswer,
    /// A monitor may answer with status 200 that it doesn't know the URL, as Healthchecks does.
    KnownPing,
}

impl Call {
    pub(super) fn new(method: &'static str, url: String) -> Self {
        Self { method, url: Secret(url), headers: Vec::new(), json: None, success: Success::Status2xx }
    }

    /// The error is what the service has said, whole, so that secrets can be taken out before it is cut.
    pub fn judge(&self, status: u16, body: &str) -> Result<(), CallError> {
        let answer = serde_json::from_str::<Value>(body).unwrap_or_default();
        let is_2xx = (200..300).contains(&status);
        let has_worked = match self.success {
            Success::Status2xx => is_2xx,
            Success::Member(name) => is_2xx && [Value::Null, json!(0), json!(true)].contains(&answer[name]),
            Success::Status400 => is_2xx || status == 400,
            Success::AnyAnswer => true,
            Success::KnownPing => is_2xx && !body.to_lowercase().contains("not found") && answer["ok"] != false,
        };
        let said = ["error", "errmsg", "description", "msg", "message"].iter().find_map(|name| answer[name].as_str());
        if has_worked { Ok(()) } else { Err(CallError::Other(format!("HTTP {status} {}", said.unwrap_or(body)))) }
    }
}

/// What a person is sent: one letter, or a summary of several.
pub(super) struct Message {
    pub heading: String,
    pub text: String,
    /// What follows the text, where there is room for it.
    pub background: String,
    pub footing: String,
    pub urgency: Urgency,
}

impl Message {
    fn of(letters: &[&Letter], now: Millis) -> Self {
        let (first, urgency) = (letters[0], letters.iter().map(|letter| letter.urgency).max().unwrap_or_default());
        if letters.len() == 1 {
            let late =
                (now - first.posted >= MINUTE).then(|| tr!("this-is-from-span-ago", span = span(now - first.posted)));
            let (text, background, footing) =
                (first.text.clone() + &late.unwrap_or_default(), first.background.clone(), first.footing.clone());
            return Self { heading: first.heading(), text, background, footing, urgency };
        }
        let mut counts = BTreeMap::<_, usize>::new();
        for Letter { wakeup, .. } in letters {
            let name = wakeup.result.as_ref().map_or_else(|| wakeup.kind.name(), |result| result.kind.name());
            *counts.entry(name).or_default() += 1;
        }
        let counts: Vec<_> = counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
        let mut gravest = letters.to_vec();
        gravest.sort_by_key(|letter| std::cmp::Reverse(letter.urgency));
        let line = |letter: &&Letter| {
            let line = format!("{}: {}", one_line(&letter.wakeup.title, 30), one_line(&letter.wakeup.text, 120));
            line[..line.floor_char_boundary(240)].to_owned()
        };
        let more = letters.len().saturating_sub(LINES_IN_SUMMARY);
        let more = (more > 0).then(|| tr!("and-more-list-shows-all", more));
        let lines = [counts.join(", ")].into_iter().chain(gravest.iter().take(LINES_IN_SUMMARY).map(line)).chain(more);
        let heading = tr!("count-wake-ups-on-machine", count = letters.len(), machine = first.wakeup.machine);
        let (background, footing) = Default::default();
        Self { heading, text: lines.collect::<Vec<_>>().join("\n"), background, footing, urgency }
    }

    /// Its whole text, and then that with less and less of what follows it.
    pub fn versions(&self) -> [String; 3] {
        let with = |more: &[&String]| {
            let more = Vec::from_iter(more.iter().filter(|part| !part.is_empty()).map(|part| part.as_str()));
            if more.is_empty() { self.text.clone() } else { format!("{}\n\n{}", self.text, more.join("\n")) }
        };
        [with(&[&self.background, &self.footing]), with(&[&self.footing]), with(&[])]
    }
}

impl Outbox {
    /// `None` for a job that this kind of channel never gets.
    pub fn parcel(&self, channel: &Channel, job: &Job, detail: Detail, machine: &str, now: Millis) -> Option<Parcel> {
        let call = match (job, channel) {
            (Job::Send(ids), _) => {
                // The operator may have asked for less detail while these waited.
                let letter = |id: &String| Some(self.item(id)?.letter.clone().with_detail(detail));
                let letters = ids.iter().map(letter).collect::<Option<Vec<_>>>()?;
                return of_letters(channel, &Vec::from_iter(&letters), now);
            }
            (Job::Clear(matter), Channel::Ntfy(server)) => {
                ntfy::settle(server, &self.shown_of(matter)?.letter.clone().with_detail(detail))
            }
            (Job::Count, Channel::Ntfy(server)) => ntfy::account(server),
            (Job::Beat(_, alarm), Channel::Ntfy(server)) => ntfy::schedule(server, alarm, machine),
            (Job::Withdraw(_, alarm), Channel::Ntfy(server)) => {
                ntfy::withdraw(server, alarm, machine, self.allowance.is_down_to_reserve(channel, now))
            }
            (Job::Beat(..), Channel::Monitor(url)) => ping(url),
            _ => return None,
        };
        Some(Parcel::Call(call))
    }
}

fn ping(monitor: &Secret) -> Call {
    Call { success: Success::KnownPing, ..Call::new("GET", monitor.0.clone()) }
}

fn of_letters(channel: &Channel, letters: &[&Letter], now: Millis) -> Option<Parcel> {
    let first = letters.first()?;
    let line =
        || json_line(&Wakeup { text: format!("{} ({})", first.wakeup.text, first.heading()), ..first.wakeup.clone() });
    let call = match (channel, first.purpose) {
        (Channel::Command(words), Purpose::Probe) => return Some(Parcel::Find(words[0].clone())),
        (Channel::Command(words), _) => return Some(Parcel::Run(words.clone(), line())),
        (Channel::Ntfy(server), purpose) => {
            let call = match purpose {
                Purpose::Probe => ntfy::probe(server),
                _ => ntfy::publish(server, &Message::of(letters, now), letters),
            };
            if let (Purpose::Test | Purpose::Probe, Some(replies)) = (purpose, &server.replies) {
                return Some(Parcel::CallAndTap(call, ntfy::probe_replies(replies)));
            }
            call
        }
        // A call of the URL itself would count as a message or a ping.
        (Channel::Webhook(Webhook { url, .. }) | Channel::Monitor(url), Purpose::Probe) => {
            Call { success: Success::AnyAnswer, ..Call::new("HEAD", web_url(&url.0)?.origin().ascii_serialization()) }
        }
        (Channel::Monitor(url), _) => ping(url),
        (Channel::Webhook(Webhook { url, headers, format }), _) => {
            let (json, success) = match format {
                Format::Json => (line(), Success::Status2xx),
                service => chat::body(*service, &Message::of(letters, now), url),
            };
            // Without `wait=true`, Discord answers before it knows whether the message is kept.
            let url = match web_url(&url.0) {
                Some(mut parsed) if *format == Format::Discord && !url.0.contains("wait=") => {
                    Secret(parsed.query_pairs_mut().append_pair("wait", "true").finish().to_string())
                }
                _ => url.clone(),
            };
            Call { method: "POST", url, headers: headers.clone(), json: Some(json), success }
        }
    };
    Some(Parcel::Call(call))
}
