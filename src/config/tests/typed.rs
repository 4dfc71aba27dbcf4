//! What a person types by hand is read as meant, or refused with its cause and without a secret.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn refusal(file: &str, text: &str) -> String {
    load(&[(file, text)], &[]).unwrap_err().summary()
}

#[test]
fn an_ambiguous_number_is_refused_in_every_source() {
    for (key, value, advice) in [
        ("costTurnBudget", "750.000", "write 750000 or 750"),
        ("costTurnBudget", "750,000", "write 750000 or 750"),
        ("costTurnBudget", "1.500K", "write 1500 or 1.5"),
        ("timeoutMs", "600.000", "write 600000 or 600"),
        ("timeoutMs", "1,800s", "write 1800 or 1.8"),
        ("costDailyBudget", "1.000", "write 1000 or 1"),
        ("costUnattendedBudget", "¥2.500", "write 2500 or 2.5"),
        ("costTurnBudget", "1.000.000", "group digits only with _"),
        ("costTurnBudget", "750 000", "group digits only with _"),
        ("costDailyBudget", "2,50", "begin a fraction with a point"),
    ] {
        for summary in [
            refusal(TOML, &format!("[guards]\n{key} = {value}")),
            refusal(TOML, &format!("[guards]\n{key} = '{value}'")),
            refusal(YAML, &format!("discipline-guard:\n  {key}: {value}")),
            load(&[], &[&format!("{key}={value}")]).unwrap_err().summary(),
        ] {
            assert!(summary.contains(key) && summary.contains(advice), "{summary}");
        }
    }
}

#[test]
fn a_fraction_that_can_only_be_one_is_read() {
    let toml = "[guards]\ncostTurnBudget = '1.5M'\ncostDailyBudget = '$1.1250'\ncostUnattendedBudget = 0.125\n\
        [prices]\ncnyPerUsd = 7.125\n[prices.models.new]\ncacheHit = 1.125\ncacheMiss = '$3.125'\noutput = 9.375";
    let config = load(&[(TOML, toml)], &[]).unwrap();
    let read = ["costTurnBudget", "costDailyBudget", "costUnattendedBudget"].map(|key| setting(&config, key));
    assert_eq!(read, [json!(1_500_000), json!(1.125), json!(0.125)]);
    assert_eq!(["1.000", "1.00"].map(|typed| config.prices.amount(typed).map(f64::from)), [None, Some(1.0)]);
}

#[test]
fn a_character_that_only_looks_like_punctuation_is_named() {
    for (line, cause) in [
        ("costDailyBudget = “$20”", "curly quotes"),
        ("timeoutMs = ‘8h’", "curly quotes"),
        ("timeoutMs = \"8h”", "curly quotes"),
        ("timeoutMs = „8h“ # 夜里", "curly quotes"),
        ("preset = '“wild”'", "curly quotes"),
        ("planTools = [\"bash\", “write”]", "curly quotes"),
        ("planTools = [\"bash\"，\"write\"]", "has ， (U+FF0C); type the ASCII , instead"),
        ("loopBlockAt ＝ 6", "has ＝"),
        ("loopBlockAt = ６", "type the ASCII 6"),
        ("loopBlockAt\u{a0}= 6", "special space (U+00A0)"),
        ("loopBlockAt = 6\rloopWarnAt = 3", "CR alone"),
        ("preset = 'ｗｉｌｄ'", "type the ASCII w"),
        ("```toml", "code fence"),
        ("preset = wild # it’s a trial", "is not valid TOML"),
    ] {
        let summary = refusal(TOML, &format!("[guards]\n{line}\nenabled = true\n"));
        assert!(summary.starts_with("config.toml, line 2") && summary.contains(cause), "{line}: {summary}");
    }
    for line in ["preset: “wild”", "timeoutMs: ‘8h’", "planTools: [“bash”]", "planTools: “bash”, “edit”"]
    {
        assert!(refusal(YAML, &format!("discipline-guard:\n  {line}")).contains("curly quotes"), "{line}");
    }
    for flag in ["preset=“wild”", "planTools=[“bash”]", "loopExclude=‘job_*’"] {
        assert!(load(&[], &[flag]).unwrap_err().summary().contains("curly quotes"), "{flag}");
    }
    assert!(load(&[(TOML, "[notify]\ncommand = ['say', '“完成”，了'] # it’s fine")], &[]).is_ok());
}

#[test]
fn a_slip_in_the_harnesses_settings_is_named() {
    for (text, cause) in [
        ("```yaml\ndiscipline-guard: {}", "line 1: is a Markdown code fence"),
        ("theme:\u{a0}dark\ndiscipline-guard: {}", "line 1: has a special space"),
        ("discipline-guard：\n  preset: wild", "line 1: has ："),
        ("discipline-guard:\n\tpreset: wild", "not a tab"),
    ] {
        let summary = refusal(YAML, text);
        assert!(summary.contains(cause), "{summary}");
    }
    for (keys, warnings) in
        [("preset: wild", 1), ("  enabled: true\n\u{a0}\u{a0}preset: wild", 1), ("  enabled: true\npreset: x", 0)]
    {
        let config = load(&[(YAML, &format!("discipline-guard:\n{keys}"))], &[]).unwrap();
        assert_eq!(
            config.warnings.iter().filter(|line| line.contains("preset: is outside")).count(),
            warnings,
            "{keys}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(22), ..ProptestConfig::default() })]
    #[test]
    fn no_slip_around_a_secret_shows_it(
        secret in "[a-f0-9]{24}|0[0-9]{15}",
        file in select(vec![TOML, "secrets.toml"]),
        table in select(vec!["", "[notify]", "[notify.ntfy]", "[notify.webhook.headers]", "[guards]"]),
        slip in select(vec![
            "token: \"SECRET==\"",
            "token = SECRET",
            "token = “SECRET”",
            "token = \"SECRET",
            "token SECRET=",
            "SECRET=",
            "SECRET==",
            "Authorization: Basic SECRET=",
            "\"Authorization: Basic SECRET\" = \"\"",
            "https://example.org/SECRET?a=b",
            "command = [\"sh\",\n  \"send --token SECRET --title=\"dsh\"\"]",
        ]),
    ) {
        let summary = refusal(file, &format!("{table}\n{}\n", slip.replace("SECRET", &secret)));
        prop_assert!(summary.contains(", line ") && !summary.contains(&secret), "{summary}");
    }
}
