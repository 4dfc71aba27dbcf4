use super::*;

#[track_caller]
fn assert_refused(error: ConfigError, place: &str, cause: &str) {
    let summary = error.summary();
    assert!(summary.starts_with(&format!("{place}: ")) && summary.contains(cause), "{summary}");
}

#[test]
fn a_bad_setting_names_its_line_key_and_fix() {
    for (line, cause) in [
        ("loopBlokAt = 3", "did you mean loopBlockAt?"),
        ("zzz = 3", "docs/gates.md"),
        ("currency = 'CNY'", "move it under [prices]"),
        ("version = 1", "move it above the first table"),
        ("loopWarnAt = 1", "at least 2"),
        ("loopBlockAt = 1", "at least 2"),
        ("loopPollBlockAt = 1", "at least 2"),
        ("costTurnBudget = -1", "0 or more"),
        ("costTurnBudget = 1.5", "whole number"),
        ("costTurnBudget = inf", "whole number"),
        ("costTurnBudget = 1e30", "at most"),
        ("costTurnBudget = '5 apples'", "whole number"),
        ("costTurnBudget = 750K", r#"in quotes, "750K""#),
        ("timeoutMs = 8h # a night", r#"in quotes, "8h""#),
        ("timeoutMs = '31d'", "30 days"),
        ("costDailyBudget = $5", r#"in quotes, "$5""#),
        ("costDailyBudget = '€5'", "an amount"),
        ("costTurnBudget = 500,000", "write 500000 or 500"),
        ("costCacheFloorPct = 101", "0 to 100"),
        ("timeoutMs = 2592000001", "30 days"),
        ("approvalTimeoutMs = -1", "30 days"),
        ("costUnattendedBudget = nan", "an amount"),
        ("costUnattendedBudget = -0.5", "an amount"),
        ("enabled = 1", "true or false"),
        ("preset = 'mild'", "daily, wild or off"),
        ("preset = wild", "not valid TOML"),
        ("routeCacheMode = true", "auto, cached or nocache"),
        ("planTools = 'bash'", "a list of tool names"),
        ("planTools = ['bash', 3]", "a list of tool names"),
        ("route_hold = false", "already set as routeHold on line 2"),
        ("routeHold = false", "duplicate key"),
    ] {
        let error = load(&[(TOML, &format!("[guards]\r\nrouteHold = true\r\n\r\n{line}\r\n"))], &[]).unwrap_err();
        assert!(!error.is_flag());
        assert_refused(error, &format!("config.toml, line 4, {}", line.split(' ').next().unwrap()), cause);
    }
}

#[test]
fn a_bad_table_names_its_line_key_and_fix() {
    for (text, place, cause) in [
        ("future = 1\nversion = 2", "2, version", "upgrade dsh-watch"),
        ("version = 0", "1, version", "must be 1"),
        ("\n[gaurds]", "2, gaurds", "did you mean guards?"),
        ("[zzz]", "1, zzz", "use version, guards, projects, harnesses, prices, notify, plugin or ui"),
        ("[projects]\npreset = 'wild'", "2, preset", "under a project's folder"),
        ("[projects.billing]", "1, billing", "starts with / or ~/"),
        ("[projects.'/srv/../etc']", "1, /srv/../etc", "has no `..`"),
        ("[projects.'/srv']\n[projects.'/srv/']", "2, /srv/", "already set"),
        ("[projects.'/srv']\ncostDailyBudget = 5", "2, costDailyBudget", "a project can't set it"),
        ("[projects.'/srv']\nloopBlokAt = 5", "2, loopBlokAt", "did you mean loopBlockAt?"),
        ("[prices]\ncnyPerUsd = 0.14", "2, cnyPerUsd", "from 1 to 100"),
        ("[guards", "1", "not valid TOML"),
        ("[guards]\n[Guards]", "2, Guards", "already set"),
        ("[[guards]]", "1, guards", "must be a table"),
        ("loop_block_at = 3", "1, loop_block_at", "move it under [guards]"),
        ("loopBlokAt = 3", "1, loopBlokAt", "did you mean loopBlockAt, under [guards]?"),
        ("[prices]\npreset = 'off'", "2, preset", "move it under [guards]"),
        ("[prices]\ncurency = 'USD'", "2, curency", "did you mean currency?"),
        ("[prices]\ncurrency = 'EUR'", "2, currency", "USD or CNY"),
        ("[prices]\nholidays = [\n2027-02-05,\n'01/02/2027']", "4, holidays", "year-month-day"),
        ("[prices]\nholidays = ['2027-02-30']", "2, holidays", "year-month-day"),
        ("\n[prices.models.new]\ncacheHit = 1\ncacheMiss = 1", "2, new", "has no output"),
        ("[prices.models.new]\noutptu = 1", "2, outptu", "did you mean output?"),
        ("[prices.models.new]\noutput = -1", "2, output", "an amount"),
        ("[prices.models.new]\noffPeakPct = 150", "2, offPeakPct", "0 to 100"),
        ("[prices.models.gpt-4.1]\noutput = 1", "1, gpt-4", r#"[prices.models."gpt-4.1"]"#),
        ("[prices.models.new]\n[prices.models.NEW]", "2, NEW", "already set"),
    ] {
        assert_refused(load(&[(TOML, text)], &[]).unwrap_err(), &format!("config.toml, line {place}"), cause);
    }
}

#[test]
fn a_bad_harness_setting_is_named_without_quoting_the_file() {
    for (section, place, cause) in [
        ("\n  loopWarnAt: *key", "3, loopWarnAt", "at least 2"),
        ("\n  preset: *key", "3, preset", "daily, wild or off"),
        ("\n  timeoutMs: !!js 5", "3, timeoutMs", "plain value"),
        ("\n  enabled: true\n  Enabled: true", "4, Enabled", "already set"),
        ("\n  planTools: [[a]]", "3, planTools", "a list of tool names"),
        (" *key", "2, discipline-guard", "must be a table"),
        (" {}\ndiscipline_guard: {}", "3, discipline_guard", "already on line 2"),
        (" {}\npassword: *sk-secret", "3", "not valid YAML"),
    ] {
        let error = load(&[(YAML, &format!("apiKey: &key sk-secret\ndiscipline-guard:{section}"))], &[]).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("secret"), "{error}");
        assert_refused(error, &format!("settings.yaml, line {place}"), cause);
    }
}

#[test]
fn a_bad_flag_is_a_wrong_call_even_beside_a_bad_file() {
    for (flag, cause) in [
        ("wild", "KEY=VALUE"),
        ("curency=CNY", "did you mean currency?"),
        ("guards.preset=wild", "did you mean preset?"),
        ("currency=EUR", "USD or CNY"),
        ("loopBlockAt=", "at least 2"),
        ("costTurnBudget=500Q", "whole number"),
        ("costUnattendedBudget=NaN", "an amount"),
        ("planTools=[a,b]", "write a list as a,b"),
    ] {
        let error = load(&[(TOML, "[")], &[flag]).unwrap_err();
        assert!(error.is_flag());
        assert_refused(error, &format!("--set {flag}"), cause);
    }
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let home = Home::with(&[(TOML, &"#".repeat(1 << 20))]);
    assert_eq!(home.sources(&[]).load(), Ok(Config::default()));
    for (bytes, place, cause) in [
        (&b"[guards]\n# caf\xe9"[..], "config.toml, line 2", "save it as UTF-8"),
        (b"\xff\xfe[\0", "config.toml, line 1", "save it as UTF-8"),
        (&vec![b'#'; (1 << 20) + 1], "config.toml", "1 MiB"),
    ] {
        home.write(TOML, bytes);
        assert_refused(home.sources(&[]).load().unwrap_err(), place, cause);
    }
    fs::create_dir(home.path(YAML)).unwrap();
    assert_refused(home.sources(&[]).load().unwrap_err(), YAML, "not a regular file");
}

#[test]
fn an_error_is_two_safe_lines_with_the_full_path() {
    let home = Home::with(&[(TOML, r#""\u001b[2J\nx" = 1"#)]);
    let first = "config.toml, line 1, ^[[2J x: is not a known key or table; use version, guards, projects, harnesses, prices, notify, plugin or ui";
    assert_eq!(home.sources(&[]).load().unwrap_err().to_string(), format!("{first}\nin {}", home.path(TOML).display()));
}
