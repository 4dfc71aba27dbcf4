//! When checkpoints are taken, and so what counts as the run's.

use super::*;

fn write(name: &str) -> Step {
    call("write", json!({"file_path": name, "content": "text\n"}))
}

#[test]
fn a_turn_that_only_reads_stores_nothing_and_is_blamed_for_nothing() {
    let night = plugged("", [call("read", json!({"file_path": "a"})), bash("ls; cat a | wc -l"), say("Read")]);
    person(&night, "git init -q; echo 1 > a");
    night.start();
    until("the wake-up", || night.woken().pop());
    person(&night, "echo 2 > a");
    assert_eq!((reported(&night)["files_changed"].take(), succeeds(&night, &["diff"])), (json!([]), String::new()));
    assert!(!night.operator.state_dir().join("checkpoints").exists());
}

#[test]
fn each_turn_has_its_own_changes_a_sub_agents_among_them() {
    let steps = [write("one"), say("First"), bash("echo work > two"), bash("rm two"), subagent("kid"), say("Second")];
    let night = plugged("", steps);
    night.dsh.model.script("kid", [write("three"), say("Written")]);
    play_turn(&night, 1);
    person(&night, "echo mine > between");
    night.start();
    until("the sub-agent's file", || night.dsh.cwd().join("three").exists());
    night.wait_at_rest();
    assert!(succeeds(&night, &["diff", "--stat", "--turn", "1"]).starts_with("+1 -0  added one\nChanged: 1 file"));
    assert_eq!(reported(&night)["files_changed"], json!(["one", "three"]));
    assert_eq!([&["diff", "--turn", "9"][..], &["diff", "between"]].map(|args| about(&night, args).code), [2, 1]);

    let list = succeeds(&night, &["rewind", "--list"]);
    let number = list.lines().find(|line| line.ends_with("before bash rm two")).unwrap().split_whitespace().next();
    until("its rest", || about(&night, &["rewind", "--yes", "--checkpoint", number.unwrap()]).code == 0);
    assert_eq!(person(&night, "ls | xargs"), "between one two\n");
    succeeds(&night, &["rewind", "--yes", "--turn", "2"]);
    assert_eq!(person(&night, "ls | xargs"), "between one\n");
}

#[test]
fn a_run_at_work_is_not_rewound_and_its_neighbour_is_named() {
    let night = plugged("", [write("own"), wait_for_go(), say("Done")]);
    night.start();
    night.wait_steps(2);
    let other = night.start_other("other", [write("theirs"), say("Done")]);
    night.dsh.wait_turn_ends(&other, 1);
    let stat = succeeds(&night, &["diff", "--stat"]);
    assert!(stat.contains("added own") && stat.contains("the rest of turn 1"), "{stat}");
    let refused = night.ask(&["rewind", "--yes", "--force", "-s", &other]);
    assert!(
        refused.code == 1 && refused.stderr.contains(&format!("{} is at work", &night.session[8..16])),
        "{refused:?}"
    );
    person(&night, "touch go");
    night.endings(1);
    assert!(succeeds(&night, &["report"]).contains(&format!("shared with {}", &other[8..16])));
    assert!(night.ask(&["diff", "-s", &other]).stderr.contains(&format!("shared with {}", &night.session[8..16])));
}

#[test]
fn a_background_job_keeps_its_folder_from_being_rewound_until_it_is_stopped() {
    let job = json!({"command": "touch made; sleep 300", "description": "Serve", "run_in_background": true});
    let night = plugged("", [write("own"), call("bash", job), say("Serving")]);
    play_turn(&night, 1);
    let refused = about(&night, &["rewind", "--yes", "--force"]);
    assert!(refused.code == 1 && refused.stderr.contains("background job"), "{refused:?}");
    succeeds(&night, &["stop"]);
    until("the rewind", || about(&night, &["rewind", "--yes"]).code == 0);
    assert!(!night.dsh.cwd().join("own").exists());
}

#[test]
fn a_held_run_can_be_rewound_and_what_a_person_does_meanwhile_is_not_its_own() {
    let night = plugged("", runaway().take(2).chain([write("after"), say("Done")]));
    night.start();
    night.wait_held(1);
    until("the rewind", || about(&night, &["rewind", "--yes"]).code == 0);
    person(&night, "test ! -e tally; echo mine > meanwhile");
    succeeds(&night, &["release"]);
    night.endings(1);
    assert_eq!(reported(&night)["files_changed"], json!(["after", "tally"]));
    assert_eq!(night.model_read().matches("The operator rewound").count(), 1);
}

#[test]
fn the_checkpoint_of_a_call_that_the_plan_gate_asks_about_comes_after_the_answer() {
    let night = plugged("planEnabled = true", [write("planned"), say("Done")]);
    night.start();
    until("the card", || night.row(&night.session)["state"] == "waiting");
    person(&night, "echo mine > meanwhile");
    succeeds(&night, &["approve"]);
    night.endings(1);
    let changes = reported(&night)["changes"].take();
    assert_eq!((changes["files"].as_array().unwrap().len(), &changes["complete"]), (1, &json!(true)), "{changes}");
}

#[test]
fn the_folder_to_which_an_agent_moves_is_covered() {
    let dsh = Harness::builder().env("DSH_PERMISSION_MODE", "danger-full-access").start();
    let commit = bash(format!("touch two && git add two && {GIT} commit -qm 'Add two'"));
    let steps = [bash("git worktree add -q ../side"), call("working_directory", json!({"cd": "../side"})), commit];
    let night = Night::on(dsh, steps.into_iter().chain([say("Done")])).with_plugin("");
    person(&night, &format!("git init -q; {GIT} commit -q --allow-empty -m Start"));
    assert_eq!(play_turn(&night, 1)["changes"]["commits"], 1);
    succeeds(&night, &["rewind", "--yes"]);
    person(&night, "test ! -e ../side/two; rm -r ../side");
    assert!(reported(&night)["git"]["problem"].as_str().unwrap().starts_with("its folder is gone"));
}

#[test]
fn a_headless_run_is_announced_with_its_changes() {
    let night = plugged("", [write("one"), say("Done")]);
    night.dsh.headless("[[main]] go");
    assert_eq!(until("the wake-up", || night.woken().pop())["result"]["changes"]["files"], 1);
}
