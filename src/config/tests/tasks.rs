use super::*;
use crate::config::tasks::{WrittenTask, read_file};

const NIGHT: &str = r#"[[task]]
name = "upload"
prompt = """
Fix the test.
Keep its name."""
check = "cargo test"
budget = 2.5

[[task]]
file = "plan.md"
goal = true
after = "upload"
set = { costTurnBudget = "800K" }
"#;

fn read(text: &str) -> Result<Vec<WrittenTask>, String> {
    read_file(&Home::with(&[("night.toml", text)]).path("night.toml")).map_err(|error| error.summary())
}

#[test]
fn a_file_as_people_save_or_type_it_has_the_same_tasks() {
    let clean = read(NIGHT).unwrap();
    assert_eq!(clean[0].prompt.as_deref(), Some("Fix the test.\nKeep its name."));
    assert_eq!((clean[1].line, clean[1].goal, clean[1].after.as_deref()), (9, Some(true), Some("upload")));
    let settings = |task: &WrittenTask| Json::from_iter(task.settings_in(&load(&[], &[]).unwrap().prices));
    assert_eq!(settings(&clean[0]), serde_json::json!({"checkCommand": "cargo test", "costUnattendedBudget": 2.5}));
    assert_eq!(settings(&clean[1]), serde_json::json!({"costTurnBudget": 800_000}));
    for variant in [
        format!("\u{feff}{}\r\n\r\n", NIGHT.replace('\n', "\r\n")),
        NIGHT.replace("[[task]]", "[[Task]]").replace("check =", "CHECK ="),
        NIGHT.replace(r#"{ costTurnBudget = "800K" }"#, r#"["costTurnBudget=800K"]"#),
    ] {
        assert_eq!(read(&variant).as_ref(), Ok(&clean), "{variant:?}");
    }
}

#[test]
fn a_mistake_is_named_with_its_line_and_its_fix() {
    for (right, wrong, words) in [
        ("check =", "chek =", "line 6, chek: is not a key of a task; did you mean check?"),
        ("file = \"plan.md\"", "title = \"Plan\"", "line 9"),
        ("goal = true", "prompt = \"Plan\"", "needs either a prompt or a file, and not both"),
        ("goal = true", "name = \"Upload\"", "is also that of the task on line 1"),
        ("after = \"upload\"", "after = \"uplod\"", "names no task of this file and no run's id; it has upload"),
        ("name = \"upload\"", "", "no run's id; give the earlier task a `name`"),
        ("budget = 2.5", "after = \"upload\"", "leads back to this task"),
        ("budget = 2.5", "budget = \"much\"", "line 7"),
        ("costTurnBudget", "costTurnBudgte", "did you mean costTurnBudget?"),
        (NIGHT, "", "has no task"),
        (NIGHT, "prompt = \"Fix it\"", "begin each with a line [[task]]"),
        (NIGHT, &"[[task]]\nprompt = \"Fix it\"\n".repeat(501), "has more than 500 tasks"),
    ] {
        let message = read(&NIGHT.replace(right, wrong)).unwrap_err();
        assert!(message.contains(words), "{words}: {message}");
    }
}

#[test]
fn a_project_has_its_own_check_and_no_queue_of_its_own() {
    let rules = load(&[(TOML, "[projects.'/srv']\ncheckCommand = 'make test'")], &[]).unwrap().rules();
    let checks = ["/srv/shop", "/opt"].map(|folder| rules.policy_in(folder).settings.tasks.check_command.clone());
    assert_eq!(checks, ["make test", ""]);
    let error = load(&[(TOML, "[projects.'/srv']\nqueueParallel = 1")], &[]).unwrap_err().summary();
    assert!(error.contains("queueParallel") && error.contains("[guards]"), "{error}");
}
