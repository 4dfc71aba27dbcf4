//! `dsh-watch report` of a log that it has never seen, beside jq's sum of the same log.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::figures::*;
use crate::logs;
use crate::support::Operator;

const SUM: &str =
    r#"reduce (inputs | select(.type == "assistant/message") | .data.usage.inputTokens) as $n (0; . + $n)"#;
const ROUNDS: usize = 5;

pub fn measure(baseline: &Path) {
    let [own, old] = [Operator::new(), Operator::new().using(baseline)];
    let path = own.home().join("session.jsonl");
    logs::write(&path, 1_000_000);
    let log = path.to_str().unwrap();
    let jq = || own.program("jq", &["-n", SUM, log]);
    let printed = |mut command: Command| serde_json::from_slice::<Value>(&command.output().unwrap().stdout).unwrap();
    assert_eq!(printed(own.command(&["report", "--json", log]))["total"]["usage"]["uncached"], printed(jq()));

    let report = |operator: &Operator| millis_to_run(&mut operator.command(&["report", "--json", log]));
    let [now, before, jq] = medians(ROUNDS, [&|| report(&own), &|| report(&old), &|| millis_to_run(&mut jq())]);
    let figures = [now, before].map(|millis| format!("{:.2} s, {:.1}× as fast as jq", millis / 1e3, jq / millis));
    let work =
        format!("`report` of a log never seen, a million events ({} MB)", path.metadata().unwrap().len() / 1_000_000);
    compared(work, figures, "≥ 10×", jq >= 10.0 * now);
}
