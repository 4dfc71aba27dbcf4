//! Keys that are known by their shape: the prefix that their issuer gives them, and random characters after it.

use std::ops::Range;

use super::{end_of_run, is_cut, looks_random, words};

/// Each issuer's prefixes, and what its keys may hold besides letters, digits, `-` and `_`.
const ISSUERS: &[(&[&str], &str)] = &[
    // DeepSeek, OpenAI, Anthropic, OpenRouter and most others that serve models.
    (&["sk-", "gsk_", "xai-", "pplx-", "nvapi-", "csk-", "fw_", "r8_", "hf_", "tvly-", "lsv2_", "pcsk_"], ""),
    // GitHub and GitLab.
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], ""),
    (&["glpat-", "glptt-", "glrt-", "gldt-"], "."),
    // Package registries.
    (&["npm_", "pypi-", "rubygems_", "dckr_pat_"], ""),
    // Google, DigitalOcean, Supabase, Netlify, Tailscale and Databricks.
    (&["AIza", "GOCSPX-", "dop_v1_", "doo_v1_", "sbp_", "sb_secret_", "nfp_", "tskey-", "dapi"], ""),
    // Google's access tokens, Vault, Doppler and SendGrid.
    (&["ya29.", "hvs.", "hvb.", "dp.pt.", "dp.st.", "SG."], "."),
    // Slack, Stripe and Shopify.
    (&["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxc-", "xoxe-", "xapp-"], ""),
    (&["sk_", "rk_live_", "rk_test_", "whsec_", "shpat_", "shpss_", "shpca_"], ""),
    // ntfy, Linear, Notion, Postman, Grafana, Atlassian, Sentry and age.
    (&["tk_", "lin_api_", "ntn_", "PMAK-", "glsa_", "ATATT", "sntryu_", "AGE-SECRET-KEY-"], ""),
    // Webhooks and topics, whose path is their password. The host stays, as it tells where a command sends to.
    (&["hooks.slack.com/services/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/"], "/"),
    (&["open.feishu.cn/open-apis/bot/v2/hook/", "hc-ping.com/", "ntfy.sh/"], ""),
];
/// AWS, Alibaba Cloud and Tencent Cloud. Their keys may have no digit, and no small letter.
const CLOUD_PREFIXES: [&str; 4] = ["AKIA", "ASIA", "LTAI", "AKID"];
/// Fewer characters of a key give nothing away.
const SHORTEST_PART: usize = 4;

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut read_to) = (Vec::new(), 0);
    for word in words(text) {
        // A dash before a key is a diff's, or a flag's.
        let start = end_of_run(text, word.start, |c| c == '-' || c == '_');
        if start < read_to || start == word.end {
            continue;
        }
        if let Some((key, is_key)) =
            [issued, of_cloud, web_token, of_telegram].iter().find_map(|read| read(text, start))
        {
            read_to = key.end;
            found.extend(is_key.then_some(key));
        }
    }
    found
}

/// What begins like a key, and whether it is one.
type Candidate = Option<(Range<usize>, bool)>;

/// The end of a key's characters, without the full stop of its sentence.
fn end_of_body(text: &str, start: usize, more: &str) -> usize {
    let end = end_of_run(text, start, |c| c.is_ascii_alphanumeric() || c == '-' || c == '_' || more.contains(c));
    start + text[start..end].trim_end_matches('.').len()
}

/// Whether `body` may be the first part of a key. The harness cuts a title short without a mark.
fn is_first_part(text: &str, body: Range<usize>) -> bool {
    let (rest, body) = (&text[body.end..], &text[body]);
    let is_no_word = body.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
    body.len() >= SHORTEST_PART && (is_cut(rest) || (rest.is_empty() && is_no_word))
}

fn issued(text: &str, start: usize) -> Candidate {
    let rest = &text.as_bytes()[start..];
    let (prefix, more) = ISSUERS.iter().find_map(|(prefixes, more)| {
        let is_here = |prefix: &&&str| prefix.as_bytes()[0] == rest[0] && rest.starts_with(prefix.as_bytes());
        Some((prefixes.iter().find(is_here)?, more))
    })?;
    let body = start + prefix.len()..end_of_body(text, start + prefix.len(), more);
    let is_key = looks_random(&text[body.clone()]) || is_first_part(text, body.clone());
    Some((if prefix.ends_with('/') { body } else { start..body.end }, is_key))
}

fn of_cloud(text: &str, start: usize) -> Candidate {
    let prefix = CLOUD_PREFIXES.iter().find(|prefix| text[start..].starts_with(**prefix))?;
    let body = start + prefix.len()..end_of_run(text, start, |c| c.is_ascii_alphanumeric());
    Some((start..body.end, body.len() >= 12 || is_first_part(text, body)))
}

/// A JSON web token has three parts. Base64 of any other JSON begins alike, and may be what a command decodes.
fn web_token(text: &str, start: usize) -> Candidate {
    let end = text[start..].starts_with("eyJ").then(|| end_of_body(text, start, "."))?;
    let is_token = end - start >= 20 && text[start..end].contains('.');
    Some((start..end, is_token || is_cut(&text[end..])))
}

/// A bot's number, a colon and its key. In a URL, `bot` stands before it.
fn of_telegram(text: &str, start: usize) -> Candidate {
    let start = start + if text[start..].starts_with("bot") { "bot".len() } else { 0 };
    let colon = end_of_run(text, start, |c| c.is_ascii_digit());
    let end = (colon - start >= 6 && text[colon..].starts_with(":AA")).then(|| end_of_body(text, colon + 1, ""))?;
    Some((start..end, end - colon > 30 || is_first_part(text, colon + 1..end)))
}
