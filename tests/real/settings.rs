//! Settings that change under a running console.

use crate::night::*;
use crate::support::*;

#[test]
fn a_saved_change_acts_and_a_bad_edit_keeps_the_last_good_settings() {
    let night = Night::with(vec![tally(); 6]);
    let screen = night.attach(&[]);
    screen.wait_for("ARMED (wire)");
    night.operator.write_config("[guards]\npreset = \"wild\"\nplanEnabled = true\n");
    screen.wait_for_all(&["WARN ONLY", "The plan gate is not enforced: it needs the plugin"]);
    night.operator.write_config("[guards]\n\nloopBlokAt = 3\n");
    assert!(screen.wait_for("config.toml, line 3, loopBlokAt").contains("WARN ONLY"));

    night.start();
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 6));
    night.operator.write_config("[guards]\npreset = \"off\"\n");
    screen.wait_for("GATES OFF");
    screen.wait_gone("loopBlokAt");
}

#[test]
fn the_harness_settings_are_read_even_after_the_harness_renamed_them() {
    let section = |budget: u32| format!("discipline-guard:\n  costTurnBudget: {budget}\n");
    let yaml = section(123_000);
    let dsh =
        Harness::builder().before_start(move |home| std::fs::write(home.join("settings.yaml"), yaml).unwrap()).start();
    let night = Night::on(dsh, []);
    until("the harness to rename the file", || night.dsh.home().join("settings.yaml.imported").exists());
    let screen = night.attach(&[]);
    let wait_budget = |tokens: &str| {
        screen.wait_for_text(tokens, |text| {
            text.lines().any(|line| line.contains("costTurnBudget") && line.contains(tokens))
        })
    };
    screen.press(",");
    crate::console::select(&screen, "costTurnBudget");
    wait_budget("123K");
    std::fs::write(night.dsh.home().join("settings.yaml.imported"), section(77_000)).unwrap();
    wait_budget("77K");
    night.operator.write_config("[guards]\ncostTurnBudget = 800000\n");
    wait_budget("800K");
}
