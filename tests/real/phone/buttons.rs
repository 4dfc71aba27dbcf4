//! Each button acts once, and only on what it was made for.

use super::*;

pub fn a_question_and_a_plan_gate_are_settled_by_taps() {
    let ntfy = Ntfy::start();
    let steps = [asking("Take a backup first?"), asking("Drop the table?"), bash("echo ran >> tally"), say("All over")];
    let night = with_phone(Night::with(steps), &ntfy, "planEnabled = true", "");
    night.start();
    let first = ntfy.wait_for("Take a backup first?");
    assert!(Ntfy::labels(&first) == ["Yes", "No"] && first["priority"] == 5, "{first}");
    ["Yes", "1", "continue", &"f".repeat(32)].into_iter().for_each(|text| ntfy.reply(text));

    // The codes outlive the process that made them.
    night.signal_daemon(Signal::KILL);
    ntfy.tap(&first, "No");
    let second = ntfy.wait_for("Drop the table?");
    assert!(night.model_read().contains(r#"\"selected\":[\"No\"]"#));
    until("the first to be cleared", || ntfy.is_cleared(&first));
    ntfy.tap(&first, "Yes");
    ntfy.wait_for("that button is out of date");
    assert_eq!(night.row(&night.session)["waiting"][0]["text"], "Drop the table?");

    ntfy.tap(&second, "No");
    let approval = ntfy.wait_for("$ echo ran >> tally");
    assert_eq!(night.ran(), 0);
    ntfy.tap(&approval, "Allow");
    assert_eq!((ntfy.wait_for("Done, not checked: All over")["priority"].as_u64(), night.ran()), (Some(2), 1));
    assert_eq!(ntfy.messages("out of date").len(), 1);
}

#[test]
fn a_hold_made_while_ntfy_is_down_arrives_once_and_its_release_allows_only_the_stated_amount() {
    let mut ntfy = Ntfy::start();
    let steps = (1..=40).map(|step| bash(format!("echo {step} >> tally")).usage(900_000, 0));
    let night = with_phone(Night::with(steps), &ntfy, "", "");
    ntfy.kill();
    night.start();
    night.wait_held(1);
    until("the status to tell", || night.ask(&["status"]).stdout.contains("WAKE-UPS FAILING"));
    let doctor = night.ask(&["doctor"]);
    assert!(
        doctor.code == 1 && doctor.stdout.contains("refused") && !doctor.stdout.contains(&ntfy.topic),
        "{doctor:?}"
    );

    ntfy.restart();
    let hold = ntfy.wait_for("Release allows 500K more");
    assert_eq!(Ntfy::labels(&hold), ["Release", "Stop"]);
    until("the status to be well", || !night.ask(&["status"]).stdout.contains("FAILING"));
    assert_eq!(ntfy.messages("Cost fuse").len(), 1);

    ntfy.tap(&hold, "Release");
    let next = until("the next hold", || ntfy.messages("Cost fuse").into_iter().nth(1));
    let ran = night.ran();
    ntfy.tap(&hold, "Release");
    ntfy.wait_for("out of date");
    assert_eq!((ran, night.ran(), night.journal("lifted").len()), (3, 3, 1));
    ntfy.tap(&next, "Stop");
    assert_eq!(night.endings(1), ["aborted"]);
}

#[test]
fn nothing_late_answers_the_request_that_replaced_a_timed_out_one() {
    let ntfy = Ntfy::start();
    let steps = [asking("Take a backup first?"), wait_for_go(), asking("Drop the table?")];
    let night = with_phone(Night::with(steps), &ntfy, "timeoutMs = 3000", "minIntervalMs = 0\nreminderMs = 0");
    night.start();
    let first = ntfy.wait_for("Question waits");
    ntfy.wait_for("Question timed out");
    until("it to be cleared", || ntfy.is_cleared(&first));
    night.operator.write_config(&format!("[notify]\nminIntervalMs = 0\n{}", ntfy.table()));
    linger();
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    ntfy.wait_for("Drop the table?");

    ntfy.tap(&first, "Yes");
    ntfy.wait_for("out of date");
    let late = night.ask(&["answer", "1"]);
    assert!(
        late.code == 2 && late.stderr.contains("Take a backup") && late.stderr.contains("Drop the table?"),
        "{late:?}"
    );
    let id = night.row(&night.session)["waiting"][0]["id"].clone();
    assert_eq!(night.ask(&["answer", "2", "--request", id.as_str().unwrap()]).code, 0);
}

#[test]
fn a_guard_sends_with_a_secret_token_and_a_failed_run_is_resumed_by_a_tap() {
    let (ntfy, night) = (Ntfy::with_login(), Night::with([refuse(402, "Insufficient Balance"), say("Paid up")]));
    night.operator.write_config(&ntfy.table());
    let guard = night.guard(&[]);
    night.start();
    until("the problem", || guard.lines("problem").iter().any(|line| line["text"].to_string().contains("403")));

    let secrets = night.operator.config_path().with_file_name("secrets.toml");
    std::fs::write(secrets, format!("[notify.ntfy]\ntoken = \"{}\"\n", Ntfy::TOKEN)).unwrap();
    let failure = ntfy.wait_for("Insufficient Balance");
    ntfy.tap(&failure, "Resume");
    assert_eq!(night.endings(2), ["error", "completed"]);
    let shown = [
        json!(ntfy.events(true)).to_string(),
        guard.output(),
        night.ask(&["config"]).stdout,
        night.ask(&["doctor"]).stdout,
    ];
    assert!(
        shown.iter().all(|text| !text.contains(Ntfy::TOKEN)) && shown[3].contains("reached by the daemon"),
        "{shown:?}"
    );
}

#[test]
fn in_chinese_the_phone_the_list_and_the_report_have_no_english_of_ours() {
    let ntfy = Ntfy::start();
    let steps = (1..=2).map(|step| bash(format!("echo {step}")).usage(360_000, 0)).chain([say("完成了")]);
    let night = with_phone(Night::with(steps), &ntfy, "[ui]\nlanguage = 'zh'", "");
    let assert_chinese = |text: &str| {
        let words = text.split(|c: char| !c.is_ascii_alphabetic()).map(str::to_lowercase);
        let english =
            Vec::from_iter(words.filter(|word| ["the", "run", "held", "of", "cost", "done"].contains(&&**word)));
        assert!(english.is_empty() && !text.is_ascii(), "{english:?} in {text}");
    };
    night.start();
    let hold = ntfy.wait_for("放行后可再花");
    assert_eq!(Ntfy::labels(&hold), ["放行", "停止"]);
    assert_chinese(hold["message"].as_str().unwrap());
    // A title is the model's own.
    let title = night.row(&night.session)["title"].as_str().unwrap().to_owned();
    assert_chinese(&night.ask(&["list"]).stdout.replace(&title, ""));
    assert!(night.row(&night.session)["hold"]["text"].as_str().unwrap().is_ascii());

    ntfy.tap(&hold, "放行");
    assert_chinese(ntfy.wait_for("完成了")["message"].as_str().unwrap());
    linger();
    assert_chinese(&night.operator.run(&["report"]).stdout.replace(&title, ""));
    assert!(night.operator.run(&["report", "--json"]).stdout.contains("it ended with an answer"));
}
