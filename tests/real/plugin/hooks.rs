//! A harness that doesn't call one of the plugin's hooks. No release lacks one, so another plugin swallows it here.

use std::time::Duration;

use super::*;
use crate::night::*;

/// Ours is loaded first, so that the other's listener stands before it.
fn lacking(event: &str, answer: &str, steps: impl IntoIterator<Item = Step>) -> Night {
    let night = Night::plugged("", steps);
    let (other, loaded) = (night.operator.home().join("other.mjs"), night.operator.home().join("loaded"));
    let code = format!(
        r#"import {{ writeFileSync }} from "node:fs";
        export function apply(ctx) {{
          ctx.on("{event}", async ({{ messages }}) => ({answer}), {{ prepend: true }});
          writeFileSync({}, "");
        }}"#,
        json!(loaded)
    );
    std::fs::write(&other, code).unwrap();
    let patch = night.dsh.home().join("cordis.patch.yml");
    let row = json!({"insert": [{"id": "other", "name": other}]});
    let rows = format!("{}- {row}\n", std::fs::read_to_string(&patch).unwrap());
    // The file watcher of dsh 0.1.0 drops a change that closely follows another, here the plugin's installation.
    until("the other plugin", || {
        dsh_watch::store::rewrite(&patch, &rows).unwrap();
        within(Duration::from_secs(3), || loaded.exists())
    });
    night
}

pub fn without_the_call_hook_a_loop_is_held_after_the_fact() {
    let night = lacking("tools/pre-execute", r#"{ kind: "allow" }"#, vec![count(); 20]);
    night.start();
    night.wait_held(1);
    linger();
    assert_eq!((night.ran(), night.journal("denied").len()), (4, 0));
    assert!(night.plugin_status().contains("\nlacks: The plugin is not asked before calls"));
    night.attach(&[]).wait_for_all(&["The plugin is not asked before calls", "ARMED (plugin in part)"]);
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
