//! The `[notify]` table. `secrets.toml` may give any of its keys, and wins over `config.toml`.

use super::error::Problem;
use super::layout::{check_version, unknown};
use super::tree::{Node, Value};
use super::{names, toml_tree};
use crate::domain::notify::{Detail, Format, NotifySettings, Ntfy, Topic, Webhook, web_url};
use crate::domain::quantity::Unit;
use crate::domain::secret::Secret;
use crate::domain::wakeup::Kind;
use crate::domain::{HOUR, Millis};

const KEYS: [&str; 13] = [
    "kinds",
    "bell",
    "title",
    "osc9",
    "command",
    "minIntervalMs",
    "reminderMs",
    "holdReminderMs",
    "heartbeatMs",
    "heartbeatUrl",
    "detail",
    "ntfy",
    "webhook",
];
const NTFY_KEYS: [&str; 4] = ["url", "token", "replies", "text"];
const WEBHOOK_KEYS: [&str; 3] = ["url", "headers", "format"];

/// The keys read so far. A channel's may be spread over both files.
#[derive(Clone, Default)]
pub struct NotifyTable {
    settings: NotifySettings,
    topic: Option<Topic>,
    token: Option<Secret>,
    replies: Option<Topic>,
    takes_text: bool,
    hook: Option<Secret>,
    headers: Vec<(String, Secret)>,
    format: Option<Format>,
}

impl NotifyTable {
    pub fn read(&mut self, table: &Node) -> Result<(), Problem> {
        for entry in table.entries(names::fold)? {
            let settings = &mut self.settings;
            match names::find(&entry.key, KEYS) {
                Some("kinds") => {
                    let items = entry.items(r#"a list, like ["waiting", "gate"]"#)?;
                    settings.kinds = items.iter().map(|item| named(item, Kind::NAMED)).collect::<Result<_, _>>()?
                }
                Some("bell") => settings.bell = entry.switch()?,
                Some("title") => settings.title = entry.switch()?,
                Some("osc9") => settings.osc9 = entry.switch()?,
                Some("command") => settings.command = command(entry)?,
                Some("minIntervalMs") => settings.min_interval_ms = span(entry)?,
                Some("reminderMs") => settings.reminder_ms = span(entry)?,
                Some("holdReminderMs") => settings.hold_reminder_ms = span(entry)?,
                Some("heartbeatMs") => settings.heartbeat_ms = span(entry)?,
                Some("heartbeatUrl") => settings.heartbeat_url = Some(url(entry)?),
                Some("detail") => settings.detail = named(entry, Detail::NAMED)?,
                Some("ntfy") => self.read_ntfy(entry)?,
                Some("webhook") => self.read_webhook(entry)?,
                _ => return Err(unknown(entry, &KEYS)),
            }
        }
        Ok(())
    }

    pub fn read_secrets(mut self, text: &str) -> Result<Self, Problem> {
        for entry in toml_tree::document(text)?.entries(names::fold)? {
            match names::find(&entry.key, ["version", "notify"]) {
                Some("version") => check_version(entry)?,
                Some(_) => self.read(entry)?,
                None => return Err(entry.stray("has no place here; this file takes only [notify] and its tables")),
            }
        }
        Ok(self)
    }

    pub fn finish(self) -> Result<NotifySettings, Problem> {
        let Self { settings, topic, token, replies, takes_text, hook, headers, format } = self;
        let has_chat_id =
            |url: &Secret| web_url(&url.0).is_some_and(|url| url.query_pairs().any(|(key, _)| key == "chat_id"));
        let lack = match (&topic, &hook) {
            (None, _) if token.is_some() || replies.is_some() || takes_text => {
                "[notify.ntfy] has no url; add the server and topic"
            }
            (Some(_), _) if topic == replies => {
                "[notify.ntfy] has one topic for both url and replies; give replies another"
            }
            (_, None) if format.is_some() || !headers.is_empty() => "[notify.webhook] has no url; add it",
            (_, Some(url)) if format == Some(Format::Telegram) && !has_chat_id(url) => {
                "[notify.webhook] names no chat; for Telegram its url must end in /sendMessage?chat_id=ID"
            }
            _ => {
                let webhook = hook.map(|url| Webhook { url, headers, format: format.unwrap_or(Format::Json) });
                return Ok(NotifySettings {
                    ntfy: topic.map(|topic| Ntfy { topic, token, replies, takes_text }),
                    webhook,
                    ..settings
                });
            }
        };
        Err(Problem::new(lack))
    }

    fn read_ntfy(&mut self, table: &Node) -> Result<(), Problem> {
        const TOPIC: &str = "a server and a topic, like \"https://ntfy.sh/my-topic\", with no login or query. \
            A topic has up to 64 letters, digits, - and _";
        let topic = |entry: &Node| entry.text().and_then(Topic::parse).ok_or_else(|| entry.must_be(TOPIC));
        for entry in table.entries(names::fold)? {
            match names::find(&entry.key, NTFY_KEYS) {
                Some("url") => self.topic = Some(topic(entry)?),
                Some("replies") => self.replies = Some(topic(entry)?),
                Some("text") => self.takes_text = entry.switch()?,
                Some("token") => self.token = Some(header_value(entry)?).filter(|token| !token.0.is_empty()),
                _ => return Err(unknown(entry, &NTFY_KEYS)),
            }
        }
        Ok(())
    }

    fn read_webhook(&mut self, table: &Node) -> Result<(), Problem> {
        for entry in table.entries(names::fold)? {
            match names::find(&entry.key, WEBHOOK_KEYS) {
                Some("url") => self.hook = Some(url(entry)?),
                Some("format") => self.format = Some(named(entry, Format::NAMED)?),
                Some("headers") => {
                    entry.entries(str::to_lowercase)?.iter().try_for_each(|header| self.read_header(header))?
                }
                _ => return Err(unknown(entry, &WEBHOOK_KEYS)),
            }
        }
        Ok(())
    }

    fn read_header(&mut self, header: &Node) -> Result<(), Problem> {
        let name = header.key.to_lowercase();
        if name.is_empty() || !name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c)) {
            return Err(Problem::new("a header's name has only letters, digits, - and _").on_line(header.line));
        }
        self.headers.retain(|(other, _)| *other != name);
        self.headers.push((name, header_value(header)?));
        Ok(())
    }
}

fn named<T: Copy, const N: usize>(node: &Node, all: [(&str, T); N]) -> Result<T, Problem> {
    let chosen = node.choice(&all.map(|(name, _)| name))?;
    all.into_iter().find(|(name, _)| *name == chosen).map(|(_, value)| value).ok_or_else(|| node.must_be("a choice"))
}

fn url(entry: &Node) -> Result<Secret, Problem> {
    let url =
        entry.text().and_then(web_url).ok_or_else(|| entry.must_be("a URL in quotes, with http:// or https://"))?;
    Ok(Secret(url.into()))
}

fn header_value(entry: &Node) -> Result<Secret, Problem> {
    let text = entry.text().filter(|text| text.bytes().all(|c| c.is_ascii_graphic() || c == b' '));
    text.map(|text| Secret(text.into())).ok_or_else(|| entry.must_be("one line of ASCII text, in quotes"))
}

fn command(entry: &Node) -> Result<Vec<String>, Problem> {
    const EXPECTED: &str = r#"a list of a program and its arguments, like ["notify-send", "dsh"]; no shell runs it"#;
    let word = |item: &Node| {
        if let Value::Text(word) = &item.value { Ok(word.to_string()) } else { Err(item.must_be(EXPECTED)) }
    };
    entry.items(EXPECTED)?.iter().map(word).collect()
}

pub fn span(entry: &Node) -> Result<Millis, Problem> {
    let millis = entry.whole(Unit::Millis, r#"a time like "30s", or milliseconds; a day at most"#, |millis| {
        millis <= 24 * HOUR.unsigned_abs()
    })?;
    Ok(millis.cast_signed())
}
