//! The man page and the shells' completions.

use std::process::Command;

use crate::support::*;

#[test]
fn the_man_page_and_each_shells_completions_know_every_command() {
    let operator = Operator::new();
    let help = operator.run(&["--help"]).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    let commands: Vec<_> = commands.into_iter().filter(|name| !["", "help"].contains(name)).collect();
    assert!(commands.contains(&"guard") && commands.contains(&"man"), "{help}");

    let page = operator.run(&["man"]).stdout;
    assert!(
        page.contains(".TH dsh-watch 1") && page.contains(r"\-\-since") && page.contains("plugin install"),
        "{page}"
    );
    for command in &commands {
        assert!(page.contains(&format!(r"\fB{}\fR", command.replace('-', r"\-"))), "{command} is not in\n{page}");
    }
    for shell in ["bash", "zsh", "fish"] {
        let script = operator.run(&["completions", shell]).stdout;
        assert!(commands.iter().all(|command| script.contains(command)), "{script}");
        assert!(script.contains("version") && !script.contains("bridge"), "{script}");
    }

    let complete = r#"COMP_WORDS=(dsh-watch plugin unin); COMP_CWORD=2
        $(complete -p dsh-watch | sed 's/.*-F \([^ ]*\).*/\1/') dsh-watch unin plugin; echo "${COMPREPLY[@]}""#;
    let script = operator.run(&["completions", "bash"]).stdout + complete;
    let completed = Command::new("bash").args(["-c", &script]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&completed.stdout), "uninstall\n");
}
