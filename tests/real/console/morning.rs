//! A night from its tasks to their review.

use std::fs;

use serde_json::json;

use super::wait_selected;
use crate::night::*;
use crate::support::*;

#[test]
fn with_keys_alone_two_tasks_are_queued_answered_read_rewound_and_reviewed() {
    let night = Night::plugged("", [question(), bash("sed -i s/19/21/ rates.txt"), say("Raised.")]);
    night.dsh.model.script("other", [bash("echo unwanted > notes.txt"), say("Noted.")]);
    let [billing, docs] = ["billing", "docs"].map(|name| night.dsh.cwd().join(name));
    [&billing, &docs].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
    fs::write(billing.join("rates.txt"), "rate 19\n").unwrap();
    let screen = night.operator.console_sized(&[], 80, 24);
    screen.wait_for("o new task");
    for (task, folder, check) in [("[[other]] go", &docs, ""), ("[[main]] go", &billing, "grep 21 rates.txt")] {
        screen.press("o");
        screen.paste(task);
        screen.press("\t\x15");
        screen.paste(folder.to_str().unwrap());
        screen.press("\t\t\t\t");
        screen.paste(check);
        screen.enter();
        screen.wait_for(&format!("Queued \"{task}\""));
    }
    read_card(&screen, "┌ Question");
    screen.press("a1\r");
    screen.wait_for("2 to review");
    wait_selected(&screen, &["done ✓", "billing"]);

    screen.press("V");
    read_card(&screen, "+rate 21");
    screen.wait_for_all(&["-rate 19", "grep 21 rates.txt passed"]);
    screen.press("e");
    screen.wait_for("+unwanted");
    screen.press("U");
    read_card(&screen, "delete     notes.txt");
    screen.press("y");
    read_card(&screen, "The files are put back");
    screen.press("e");
    screen.wait_for_without("2 reviewed", "to review  ");
    screen.press("z");
    screen.wait_for("rewound");
    assert!(!docs.join("notes.txt").exists());
    assert_eq!(fs::read_to_string(billing.join("rates.txt")).unwrap(), "rate 21\n");
}

#[test]
fn a_reviewed_run_needs_nobody_until_it_works_again_and_the_mark_outlives_the_daemon() {
    let todos = call("todo_write", json!({"todos": [{"content": "Test", "status": "pending"}]}));
    let night = Night::plugged("", [wait_for_go(), todos, say("I give up."), say("Still not.")]);
    let (review, is_reviewed) = (["review", "-s", &night.session], || night.row(&night.session)["reviewed"] == true);
    let needs_person = || night.operator.run(&["report"]).stdout.contains("1 needs a person");
    night.start();
    night.wait_steps(1);
    assert_eq!(night.ask(&review).code, 1);
    fs::write(night.dsh.cwd().join("go"), "").unwrap();
    until("its end", needs_person);

    assert_eq!(night.ask(&review).code, 0);
    night.signal_daemon(Signal::KILL);
    night.daemon_pid();
    until("the mark", is_reviewed);
    assert!(!needs_person() && !night.ask(&["status"]).stdout.contains("unfinished"));
    assert_eq!(night.ask(&[&review[..], &["--undo"]].concat()).code, 0);
    assert!(!is_reviewed() && needs_person());

    assert_eq!(night.ask(&review).code, 0);
    night.dsh.prompt(&night.session, "Try again");
    night.endings(2);
    until("the mark to go", || !is_reviewed());
}

#[test]
fn the_report_of_ten_runs_fits_one_screen() {
    let night = Night::plugged("", []);
    for run in 0..10 {
        let (folder, script) = (night.dsh.cwd().join(format!("p{run}")), format!("s{run}"));
        fs::create_dir(&folder).unwrap();
        night.dsh.model.script(&script, [bash("seq 12 > file"), say("Counted.")]);
        let (task, check) = (format!("[[{script}]] go"), if run < 3 { "false" } else { "true" });
        assert_eq!(night.ask(&["run", &task, "--cwd", folder.to_str().unwrap(), "--check", check]).code, 0);
    }
    let is_whole = |report: &String| report.matches("+12 -0").count() == 10 && report.matches("done ✓").count() == 7;
    let report = until("every result", || Some(night.operator.run(&["report"]).stdout).filter(is_whole));
    assert!(report.contains("3 need a person") && report.contains("deepseek-flash $"), "{report}");
    assert!(report.lines().count() <= 22, "{report}");
}
