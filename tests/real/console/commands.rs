//! The harness's own commands in the composer, and what a shell command prints while it runs.

use crate::night::*;
use crate::support::*;

pub fn a_command_is_completed_and_run_and_an_unknown_one_is_refused() {
    let night = Night::with([say("Ready."), say("A path.")]);
    night.start();
    night.endings(1);
    let screen = night.attach(&[]);
    type_and_send(&screen, "/nonesuch now");
    screen.wait_for_all(&["has no /nonesuch", "permission"]);
    screen.press("s\x15/perm");
    screen.wait_for_without("/permission", "has no /nonesuch");
    screen.press("\t");
    screen.paste("read-only");
    screen.enter();
    until("the command", || night.events("permission/preset").iter().any(|it| it.to_string().contains("read-only")));
    assert_eq!(night.dsh.model.request_count("main"), 1);
    type_and_send(&screen, "/etc/hosts has the name");
    screen.wait_for("A path.");
}

#[test]
fn a_running_command_shows_its_last_lines_as_they_come() {
    let script =
        format!("seq -f 'built %g' 20; {}; echo 'linked' all; {}", wait_for_file("go"), wait_for_file("never"));
    let night = Night::with([bash(script)]);
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_without("│ built 20", "built 15");
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    screen.wait_for_all(&["│ built 17", "│ linked all", "running"]);
}

#[test]
fn a_denial_carries_its_reason_to_the_model() {
    let night = Night::with([escalated_bash("rm -rf build", "To start clean"), say("Over")]);
    let screen = night.attach(&[]);
    night.start();
    read_card(&screen, "┌ Approval");
    screen.press("d");
    screen.wait_for("unless you begin to type");
    screen.paste("It holds the only copy");
    screen.enter();
    night.endings(1);
    assert!(night.model_read().contains("It holds the only copy") && night.dsh.model.request_count("main") == 2);
}
