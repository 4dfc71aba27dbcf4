//! Which errors of a provider pass by themselves, and when.

use dsh_watch::domain::fault::{Fault, Outlook};
use dsh_watch::domain::{HOUR, MINUTE, Millis, SECOND};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::story::START;

fn outlook(code: &str, status: Option<u64>, message: &str) -> Outlook {
    Fault { code: code.into(), message: message.into(), status, retry_after: None }.outlook(START)
}

#[test]
fn a_fault_is_known_by_its_kind_whichever_adapter_reports_it() {
    let passing = [
        ("SERVER", Some(529), "Overloaded"),
        ("HTTP_408", Some(408), "Request Timeout"),
        ("PI_AI_ERROR", None, r#"{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}"#),
        ("PI_AI_ERROR", None, "The server had an error while processing your request"),
        ("PI_AI_ERROR", None, "Unexpected token < in JSON at position 0"),
        ("PI_AI_ERROR", None, "Provider finish_reason: error"),
        ("MALFORMED_RESPONSE", None, "a frame is not JSON"),
        ("STREAM_CLOSED", None, "the stream ended early"),
        ("QUOTA", None, "Quota exceeded for requests per minute"),
        ("QUOTA", Some(429), "You are over your quota of 30000 TPM"),
        ("PI_AI_ERROR", None, "系统繁忙，请稍后再试"),
    ];
    for (code, status, message) in passing {
        assert_eq!(outlook(code, status, message), Outlook::Passes, "{message}");
    }
    let lasting = [
        ("QUOTA", Some(402), "Insufficient Balance"),
        ("QUOTA", Some(429), "You exceeded your current quota, please check your plan and billing details"),
        ("RATE_LIMIT", Some(429), "余额不足，请充值"),
        ("RATE_LIMIT", None, "429 Your credit balance is too low. Try again in 5s"),
        ("RATE_LIMIT", Some(429), "Your team has used all available credits"),
        ("AUTH", Some(401), "Unauthorized. Try again in 5s"),
        ("PI_AI_ERROR", None, "Incorrect API key provided"),
        ("PI_AI_ERROR", None, "400 The tool's arguments are not valid JSON"),
        ("INVALID_REQUEST", Some(400), "This model is unavailable in your plan"),
        ("CONTEXT_WINDOW_EXCEEDED", None, "The limit is 128000 tokens. Try again with less"),
        ("PI_AI_ERROR", None, "The content filter refused this"),
    ];
    for (code, status, message) in lasting {
        assert_eq!(outlook(code, status, message), Outlook::Lasts, "{message}");
    }
}

#[test]
fn the_time_that_a_provider_names_is_read_as_it_is_written() {
    let table: [(&str, Millis); 14] = [
        ("Please retry in 2s.", 2 * SECOND),
        ("Please try again in 1m30.5s", 90_500),
        ("try again in 250ms", 250),
        (r#"{"retryDelay": "41s"}"#, 41 * SECOND),
        (r#"{"resets_in_seconds":7200}"#, 2 * HOUR),
        (r#"{"resets_at":1798167600}"#, HOUR),
        ("The 5-hour limit is reached. It resets in 4 hours and 10 minutes", 250 * MINUTE),
        ("The 5-hour limit is reached. It resets at 2026-12-25T05:00:00Z.", 3 * HOUR),
        ("Your limit will reset at 2026-12-25 12:00:00 +08:00", 2 * HOUR),
        ("Your limit resets 3pm (UTC)", 13 * HOUR),
        ("Usage limit reached|1798167600", HOUR),
        ("Try again at 01:00 UTC", 23 * HOUR),
        ("已达到 5 小时的使用上限。您的限额将在 2026-12-25 11:30:00 重置。", 90 * MINUTE),
        ("请求过多，30秒后重试", 30 * SECOND),
    ];
    for (message, wait) in table {
        for code in ["RATE_LIMIT", "QUOTA"] {
            assert_eq!(outlook(code, Some(429), message), Outlook::PassesAt(START + wait), "{message}");
        }
    }
    for message in ["The limit is 60 requests in 1 minute", "Gave up the retry after 3 attempts"] {
        assert_eq!(outlook("RATE_LIMIT", Some(429), message), Outlook::Passes, "{message}");
    }
    let with_header = Fault { code: "RATE_LIMIT".into(), retry_after: Some(MINUTE), ..Fault::default() };
    assert_eq!(with_header.outlook(START), Outlook::PassesAt(START + MINUTE));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(23), ..ProptestConfig::default() })]
    #[test]
    fn whatever_it_says_a_named_time_lies_ahead_and_an_empty_balance_lasts(
        text in r"(retry |resets at |in |after |dec |[0-9]{1,21}|[:.+/tz-]| |pm|h|s|秒后|在|é){0,14}",
    ) {
        prop_assert!(!matches!(outlook("RATE_LIMIT", Some(429), &text), Outlook::PassesAt(time) if time <= START));
        prop_assert_eq!(outlook("QUOTA", None, &format!("Insufficient Balance. {text}")), Outlook::Lasts);
    }
}
