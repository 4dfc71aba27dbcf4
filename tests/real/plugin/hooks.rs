//! A harness that doesn't call one of the plugin's hooks. No release lacks one, so another plugin swallows it here.

use super::*;
use crate::night::*;

fn lacking(event: &str, answer: &str, steps: impl IntoIterator<Item = Step>) -> Night {
    let night = Night::plugged("", steps);
    night.add_plugin(&format!(r#"ctx.on("{event}", async ({{ messages }}) => ({answer}), {{ prepend: true }})"#));
    night
}

pub fn without_the_call_hook_a_loop_is_held_after_the_fact() {
    let night = lacking("tools/pre-execute", r#"{ kind: "allow" }"#, vec![count(); 20]);
    night.start();
    night.wait_held(1);
    linger();
    assert_eq!((night.ran(), night.journal("denied").len()), (4, 0));
    assert!(night.plugin_status().contains("\nlacks: The plugin is not asked before calls"));
    night.attach(&[]).wait_for_all(&["The plugin is not asked before calls", "PARTIAL"]);
}

pub fn without_the_step_hook_the_runaway_is_stopped_at_720k() {
    let night = lacking("agent/pre-step", r#"{ kind: "enter", messages }"#, runaway());
    night.start();
    assert_eq!(night.endings(1), ["aborted"]);
    linger();
    assert_eq!(night.billed(), 720_000);
    assert!(night.plugin_status().contains("\nlacks: The plugin is not asked before steps"));
    let screen = night.attach(&[]);
    screen.wait_for("Cost fuse: run stopped");
    screen.press("r");
    assert_eq!((night.endings(2)[1].as_str(), night.billed()), ("aborted", 1_080_000));
}
