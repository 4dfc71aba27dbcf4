//! How the operator wants to be woken.

use url::Url;

use super::secret::{Secret, masked};
use super::text::one_line;
use super::wakeup::Kind;
use super::{MINUTE, Millis, SECOND};
use crate::words::{Language, tr};

#[derive(Clone, Debug, PartialEq)]
pub struct NotifySettings {
    pub kinds: Vec<Kind>,
    pub bell: bool,
    pub title: bool,
    pub osc9: bool,
    /// A program and its arguments; empty for none.
    pub command: Vec<String>,
    pub ntfy: Option<Ntfy>,
    pub webhook: Option<Webhook>,
    pub detail: Detail,
    pub language: Language,
    pub min_interval_ms: Millis,
    pub reminder_ms: Millis,
    pub hold_reminder_ms: Millis,
    pub heartbeat_ms: Millis,
    pub heartbeat_url: Option<Secret>,
}

impl Default for NotifySettings {
    fn default() -> Self {
        Self {
            kinds: Kind::NAMED.into_iter().map(|(_, kind)| kind).filter(|kind| *kind != Kind::Warning).collect(),
            bell: true,
            title: true,
            osc9: true,
            command: Vec::new(),
            ntfy: None,
            webhook: None,
            detail: Detail::Full,
            language: Language::English,
            min_interval_ms: 30 * SECOND,
            reminder_ms: MINUTE,
            hold_reminder_ms: 30 * MINUTE,
            heartbeat_ms: 30 * MINUTE,
            heartbeat_url: None,
        }
    }
}

impl NotifySettings {
    pub fn channels(&self) -> Vec<Channel> {
        let channels = [
            (!self.command.is_empty()).then(|| Channel::Command(self.command.clone())),
            self.ntfy.clone().map(Channel::Ntfy),
            self.webhook.clone().map(Channel::Webhook),
            self.heartbeat_url.clone().filter(|_| self.heartbeat_ms > 0).map(Channel::Monitor),
        ];
        channels.into_iter().flatten().collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Full,
    /// No command, and no text of an agent or a prompt, leaves the machine.
    Brief,
}

impl Detail {
    pub const NAMED: [(&str, Self); 2] = [("full", Self::Full), ("brief", Self::Brief)];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

/// A place that wake-ups go.
#[derive(Clone, Debug, PartialEq)]
pub enum Channel {
    Command(Vec<String>),
    Ntfy(Ntfy),
    Webhook(Webhook),
    /// It gets no wake-ups, only pings, and raises an alarm of its own when they stop.
    Monitor(Secret),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ntfy {
    pub topic: Topic,
    pub token: Option<Secret>,
    /// Where buttons post to.
    pub replies: Option<Topic>,
    /// What a person types into `topic` answers or steers a run.
    pub takes_text: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    /// Without a slash at its end.
    pub server: String,
    /// On a public server it is the password.
    pub name: Secret,
}

impl Topic {
    pub const PUBLIC_SERVER: &str = "https://ntfy.sh";

    /// `None` unless its path ends in a name that ntfy allows, and it has no login or query.
    pub fn parse(text: &str) -> Option<Self> {
        let url = web_url(text).filter(|url| url.query().is_none() && url.username().is_empty())?;
        let (folder, name) = url.path().trim_end_matches('/').rsplit_once('/')?;
        let is_name =
            (1..=64).contains(&name.len()) && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c));
        is_name.then(|| Self { server: url.origin().ascii_serialization() + folder, name: Secret(name.into()) })
    }

    pub fn url(&self) -> String {
        format!("{}/{}", self.server, self.name.0)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Webhook {
    pub url: Secret,
    pub headers: Vec<(String, Secret)>,
    pub format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Slack,
    Discord,
    Telegram,
    Feishu,
    Dingtalk,
    Wecom,
}

impl Format {
    pub const NAMED: [(&str, Self); 7] = [
        ("json", Self::Json),
        ("slack", Self::Slack),
        ("discord", Self::Discord),
        ("telegram", Self::Telegram),
        ("feishu", Self::Feishu),
        ("dingtalk", Self::Dingtalk),
        ("wecom", Self::Wecom),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

impl Channel {
    /// For people. It holds no secret.
    pub fn name(&self) -> String {
        let at = |url: &str| web_url(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        match self {
            Self::Command(words) => tr!("notify-command-program", program = one_line(&words[0], 80)),
            Self::Ntfy(ntfy) => tr!("ntfy-at-host", host = at(&ntfy.topic.server)),
            Self::Webhook(hook) => {
                tr!("service-webhook-at-host", service = hook.format.name(), host = at(&hook.url.0))
            }
            Self::Monitor(url) => tr!("heartbeat-monitor-at-host", host = at(&url.0)),
        }
    }

    /// The same for all processes that send to the same place. A new token doesn't change it, so nothing is lost.
    pub fn identity(&self) -> Secret {
        Secret(match self {
            Self::Command(words) => format!("{words:?}"),
            Self::Ntfy(ntfy) => format!("ntfy {}", ntfy.topic.url()),
            Self::Webhook(hook) => format!("{} {}", hook.format.name(), hook.url.0),
            Self::Monitor(url) => format!("monitor {}", url.0),
        })
    }

    /// A program reads it, so it gets every wake-up by itself, and never a summary.
    pub fn is_for_programs(&self) -> bool {
        matches!(self, Self::Command(_) | Self::Webhook(Webhook { format: Format::Json, .. }))
    }

    pub fn takes_wakeups(&self) -> bool {
        !matches!(self, Self::Monitor(_))
    }

    pub fn replies(&self) -> Option<&Topic> {
        if let Self::Ntfy(ntfy) = self { ntfy.replies.as_ref() } else { None }
    }

    pub fn takes_text(&self) -> bool {
        matches!(self, Self::Ntfy(ntfy) if ntfy.takes_text)
    }

    /// Takes this channel's secrets, and any others, out of what a server or a command has said, since both like to repeat them.
    pub fn redact(&self, text: &str) -> String {
        let parts_of = |url: &str| {
            let url = web_url(url)?;
            // Shorter parts of a path are words like `api` and `hooks`.
            let of_path = url.path().split('/').filter(|part| part.len() >= 8);
            let values = url.query().unwrap_or("").split('&').filter_map(|pair| pair.split('=').next_back());
            let others = values.chain(url.password()).filter(|part| part.len() >= 4);
            Some(Vec::from_iter(
                [url.path()].into_iter().filter(|path| path.len() > 4).chain(of_path).chain(others).map(String::from),
            ))
        };
        let secrets: Vec<String> = match self {
            Self::Command(words) => {
                words.iter().flat_map(|word| word.split([' ', '"', '\''])).filter_map(parts_of).flatten().collect()
            }
            Self::Ntfy(Ntfy { topic, token, replies, .. }) => {
                let names =
                    [topic].into_iter().chain(replies).map(|topic| &topic.name).filter(|name| name.0.len() >= 4);
                names.chain(token).map(|secret| secret.0.clone()).collect()
            }
            Self::Webhook(hook) => {
                let values = hook.headers.iter().filter_map(|(_, value)| value.0.split_whitespace().next_back());
                parts_of(&hook.url.0).into_iter().flatten().chain(values.map(String::from)).collect()
            }
            Self::Monitor(url) => parts_of(&url.0).unwrap_or_default(),
        };
        let secrets = secrets.iter().filter(|secret| !secret.is_empty());
        masked(&secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "…"))).into()
    }
}

pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}
