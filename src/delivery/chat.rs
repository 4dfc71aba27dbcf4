//! The chat services' webhooks. Each gets plain text, in which nothing can mention a person.

use serde_json::{Value, json};

use super::parcel::{Message, Success};
use crate::domain::notify::{Format, web_url};
use crate::domain::secret::Secret;
use crate::domain::wakeup::Urgency;

/// A zero-width space after it keeps a name from being looked up.
const AT: (char, &str) = ('@', "@\u{200b}");
/// Feishu mentions by `<at …>` and WeCom by `<@…>`, and neither has an escape.
const TAG: (char, &str) = ('<', "＜");
const SLACK_ESCAPES: [(char, &str); 4] = [AT, ('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;")];
/// Discord has no plain text, so it gets a code block, which three backticks would end.
const BACKTICK: (char, &str) = ('`', "`\u{200b}");
const DISCORD_NO_EMBEDS: u32 = 1 << 2;
const DISCORD_SILENT: u32 = 1 << 12;

/// Each limit is in bytes, and under the service's own.
pub(super) fn body(format: Format, message: &Message, url: &Secret) -> (String, Success) {
    let (text, is_quiet) = (|limit, escapes: &[_]| fitted(message, limit, escapes), message.urgency == Urgency::Quiet);
    let (body, success): (Value, _) = match format {
        Format::Slack | Format::Json => (
            json!({"text": text(3_900, &SLACK_ESCAPES), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false}),
            Success::Status2xx,
        ),
        Format::Discord => {
            let content = format!("```\n{}\n```", text(1_950, &[AT, BACKTICK]));
            let flags = DISCORD_NO_EMBEDS | if is_quiet { DISCORD_SILENT } else { 0 };
            (json!({"content": content, "allowed_mentions": {"parse": []}, "flags": flags}), Success::Status2xx)
        }
        Format::Telegram => {
            let mut body = json!({
                "text": text(4_000, &[AT]),
                "disable_notification": is_quiet,
                "link_preview_options": {"is_disabled": true},
            });
            chat_id(url).into_iter().for_each(|id| body["chat_id"] = id.into());
            (body, Success::Member("ok"))
        }
        Format::Feishu => {
            (json!({"msg_type": "text", "content": {"text": text(4_000, &[AT, TAG])}}), Success::Member("code"))
        }
        Format::Dingtalk => {
            (json!({"msgtype": "text", "text": {"content": text(4_000, &[AT])}}), Success::Member("errcode"))
        }
        Format::Wecom => {
            (json!({"msgtype": "text", "text": {"content": text(2_000, &[AT, TAG])}}), Success::Member("errcode"))
        }
    };
    (body.to_string(), success)
}

fn chat_id(url: &Secret) -> Option<String> {
    web_url(&url.0)?.query_pairs().find(|(key, _)| key == "chat_id").map(|(_, id)| id.into_owned())
}

/// It begins with our name, which serves as the keyword that a DingTalk or Feishu bot can ask for.
fn fitted(message: &Message, limit: usize, escapes: &[(char, &str)]) -> String {
    let (mut fitted, [text, ..]) = (String::new(), message.versions());
    for c in format!("[dsh-watch] {}\n{text}", message.heading).chars() {
        if fitted.len() >= limit {
            return fitted + "…";
        }
        match escapes.iter().find(|(special, _)| *special == c) {
            Some((_, escape)) => fitted.push_str(escape),
            None => fitted.push(c),
        }
    }
    fitted
}
