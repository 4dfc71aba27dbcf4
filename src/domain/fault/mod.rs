//! Whether a provider's error passes by itself.
//!
//! The harness gives each error a code. Its DeepSeek adapter takes that from the HTTP status, but the adapter for all
//! other providers guesses it from the text. Both say `QUOTA` for an empty balance and for a limit per minute alike.
//! So the code alone decides only where the text says nothing more.

mod named_time;

use self::named_time::named_time;
use super::Millis;

/// Codes of faults in the server, the network or the reply. The request itself is sound.
const PASSING_CODES: &[&str] = &[
    "RATE_LIMIT",
    "SERVER",
    "TIMEOUT",
    "TRANSPORT",
    "STREAM_CLOSED",
    "EMPTY_RESPONSE",
    "MALFORMED_RESPONSE",
    "INVALID_RESPONSE",
];
/// Codes for an error that the harness could not place.
const VAGUE_CODES: &[&str] = &["PI_AI_ERROR", "UNKNOWN"];

/// Some providers send these with the status of a rate limit.
#[rustfmt::skip]
const NEEDS_MONEY_OR_KEY: &[&str] = &[
    "insufficient balance", "insufficient credit", "insufficient fund", "credit balance", "balance exhausted",
    "balance depleted", "balance is insufficient", "credits exhausted", "credits depleted", "credits are depleted",
    "out of credit", "available credits", "more credits", "no credits",
    "payment required", "arrearage", "余额不足", "欠费", "请充值",
    "invalid api key", "incorrect api key", "api key not valid", "api key expired", "authentication error",
];
const LIMIT: &[&str] = &["limit", "quota", "限额", "上限", "额度"];
#[rustfmt::skip]
const SHORT_LIMIT: &[&str] = &[
    "per min", "perminute", "/min", "per second", "persecond", "per hour", "perhour", "rpm", "tpm", "qps", "rate limit",
    "concurren", "每分钟", "每秒", "频率", "并发",
];
#[rustfmt::skip]
const SERVER_TROUBLE: &[&str] = &[
    "overload", "api error", "server error", "server had an error", "internal error", "internalserver", "unavailable",
    "capacity", "high demand", "busy", "throttl", "too many requests", "resource exhausted", "system resource",
    "try again", "you can retry", "provider returned error", "upstream", "bad gateway", "network error", "websocket",
    "finish reason: error", "繁忙", "过载", "稍后", "网络错误", "内部错误",
];
#[rustfmt::skip]
const BROKEN_REPLY: &[&str] = &[
    "could not parse", "in json", "valid json", "json input", "json segment", "json parse", "unexpected token",
    "malformed", "streaming event", "stream error", "modelstreamerror", "ended pending", "no body", "no response body",
];

/// The error that ended a turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fault {
    pub code: String,
    pub message: String,
    /// Only the DeepSeek adapter logs the HTTP status and the `Retry-After` header.
    pub status: Option<u64>,
    pub retry_after: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// Somebody has to pay, log in or change the request.
    Lasts,
    /// The same request may well succeed later.
    Passes,
    /// The provider has said when to come back.
    PassesAt(Millis),
}

impl Fault {
    /// `time` is when the fault happened.
    pub fn outlook(&self, time: Millis) -> Outlook {
        let text = self.message.to_lowercase();
        let words = text.replace('_', " ");
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        let status = self.status.or_else(|| status_in(&text)).or_else(|| self.code.strip_prefix("HTTP_")?.parse().ok());
        if matches!(status, Some(401..=403)) || says(NEEDS_MONEY_OR_KEY) {
            return Outlook::Lasts;
        }
        let of_header = self.retry_after.map(|wait| time.saturating_add(wait));
        let named = of_header.max(named_time(&self.message, time));
        let is_short_limit = says(SHORT_LIMIT) && !says(&["perday", "per day"]);
        let passes = match (self.code.as_str(), status) {
            ("QUOTA", _) => named.is_some() || is_short_limit,
            (_, Some(408 | 409 | 425 | 429 | 498..=599)) => true,
            ("AUTH" | "CONTEXT_WINDOW_EXCEEDED", _) => false,
            (code, _) if PASSING_CODES.contains(&code) && status.is_none_or(|status| status < 400) => true,
            _ if says(LIMIT) && named.is_some() => true,
            (code, None) if VAGUE_CODES.contains(&code) => {
                named.is_some() || is_short_limit || says(SERVER_TROUBLE) || says(BROKEN_REPLY)
            }
            (code, _) => code == "RATE_LIMIT",
        };
        match named {
            _ if !passes => Outlook::Lasts,
            Some(named) if named > time => Outlook::PassesAt(named),
            _ => Outlook::Passes,
        }
    }
}

/// The HTTP status with which a provider's library begins its message, or that stands as `code` in its JSON.
fn status_in(text: &str) -> Option<u64> {
    let status_at = |text: &str| {
        let text = text.trim_start_matches(['"', '\\', ':', ' ']);
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        text[..digits].parse().ok().filter(|status| (400..600).contains(status))
    };
    status_at(text).or_else(|| text.split("\"code").skip(1).find_map(status_at))
}
