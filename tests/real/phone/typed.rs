//! Words that are typed into the app.

use super::*;

#[test]
fn a_question_with_five_options_is_answered_in_words_and_a_run_is_steered_once() {
    let ntfy = Ntfy::start();
    let options = ["Postgres", "MySQL", "SQLite", "DuckDB", "Redis"].map(|label| json!({"label": label}));
    let asked = json!({"questions": [{"id": "q", "question": "Which database?", "options": options}]});
    let steps = [bash("echo looked"), call("ask_user_question", asked), wait_for_go(), say("All over")];
    let night = Night::with(steps).with_plugin(&format!("[notify]\n{}text = true\n", ntfy.table()));
    night.start();
    let id = &night.session.trim_start_matches("session-")[..8];

    let question = ntfy.wait_for("Which database?");
    let (title, text) = (question["title"].as_str().unwrap(), question["message"].as_str().unwrap());
    assert!(Ntfy::labels(&question).is_empty() && text.lines().next().unwrap().ends_with("Which database?"), "{text}");
    assert!(title.contains(night.dsh.cwd().file_name().unwrap().to_str().unwrap()), "{title}");
    for words in ["5 Redis", "Its last call: bash echo looked", &format!("Run {id} has cost"), "To answer in words"] {
        assert!(text.contains(words), "{text}");
    }

    ntfy.reply("Redis");
    ntfy.type_in("Status");
    ntfy.wait_for("dsh: 1 waiting");
    ntfy.type_in("9");
    ntfy.wait_for("that number picks no option");
    ntfy.type_in("Sqlite");
    ntfy.wait_for("Answered [SQLite]");
    night.wait_steps(3);
    assert!(night.model_read().contains(r#"\"selected\":[\"SQLite\"]"#));

    ntfy.type_in("keep the old tables");
    ntfy.wait_for("no question was waiting");
    ntfy.type_in(&format!("{} mind the index", id[..4].to_uppercase()));
    ntfy.wait_for("Sent to the agent");
    // The next daemon hears each message again.
    night.signal_daemon(Signal::KILL);
    ntfy.type_in("status");
    ntfy.wait_for("dsh: 1 running");
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    ntfy.wait_for("All over");
    let read = night.model_read();
    assert_eq!(["mind the index", "old tables"].map(|words| read.matches(words).count()), [1, 0]);
    assert_eq!(["Sent to", "Answered", "Nothing was done"].map(|words| ntfy.messages(words).len()), [1, 1, 2]);
}

#[test]
fn typed_words_do_nothing_by_default_and_a_hold_gets_through_when_others_have_used_the_days_messages() {
    let ntfy = Ntfy::with_daily_limit(20);
    (0..15).for_each(|_| ntfy.reply("from a neighbour"));
    let night = with_phone(Night::with([asking("Take a backup first?"), say("All over")]), &ntfy, "", "");
    night.start();
    let question = ntfy.wait_for("Take a backup first?");
    ntfy.type_in("Yes");
    linger();
    assert_eq!(night.row(&night.session)["state"], "waiting");

    ntfy.tap(&question, "No");
    night.endings(1);
    until("the reserve to be told of", || night.status()["problems"].to_string().contains("only holds and requests"));
    night.dsh.model.script("next", [asking("Drop the table?")]);
    night.dsh.prompt(&night.session, "[[next]] go on");
    ntfy.wait_for("Drop the table?");
    assert!(ntfy.messages("All over").is_empty());
}
