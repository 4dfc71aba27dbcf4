//! A key in a command, in its reason or in an error stays on the machine.

use super::*;

#[test]
fn no_key_reaches_the_phone_the_guards_lines_a_report_or_an_error() {
    let body = "Fake0Fake1Fake2Fake3Fake4Fake5Fake6x";
    let command = format!("echo ran >> tally; GITHUB_TOKEN=ghp_{body} printf done");
    let steps = [
        escalated_bash(&command, &format!("It needs postgres://app:{body}@db/shop")),
        refuse(401, &format!("Incorrect API key provided: sk-{body}")),
    ];
    let ntfy = Ntfy::start();
    let night = with_phone(Night::with(steps), &ntfy, "", "");
    let guard = night.guard(&[]);
    night.start();
    let approval = ntfy.wait_for("echo ran >> tally; GITHUB_TOKEN=[masked] printf");
    ntfy.tap(&approval, "Allow");
    ntfy.wait_for("Incorrect API key provided: [masked]");
    assert_eq!(night.ran(), 1);
    until("the guard to tell of the error", || guard.output().contains("Incorrect API key"));
    until("the log to have the error", || night.operator.run(&["report"]).stdout.contains("Incorrect"));

    let reports =
        [&["report"][..], &["report", "--markdown"], &["report", "--json"]].map(|args| night.operator.run(args).stdout);
    let key = format!("sk-{body}");
    let errors = [&["report", "--since", &key][..], &["status", &key]].map(|args| night.operator.run(args).stderr);
    let others = [json!(ntfy.events(true)).to_string(), guard.output(), night.ask(&["status", "--json"]).stdout];
    for text in reports.into_iter().chain(errors).chain(others) {
        assert!(text.contains("[masked]") && !text.contains("Fake"), "{text}");
    }
}

#[test]
fn a_command_that_a_phone_would_not_show_whole_has_no_allow() {
    let ntfy = Ntfy::start();
    let commands =
        [format!("echo padded{}rm -r notes", "\n".repeat(40)), format!("echo long{}", " && true".repeat(100))];
    let steps = commands.map(|command| escalated_bash(&command, "Tidy up"));
    let night = with_phone(Night::with(steps), &ntfy, "", "");
    night.start();
    for words in [r"echo padded\nrm -r notes", "This is cut short"] {
        let message = ntfy.wait_for(words);
        assert_eq!(Ntfy::labels(&message), ["Deny"]);
        ntfy.tap(&message, "Deny");
    }
}
