//! From nothing to a guarded night.

use super::*;

#[test]
fn setup_asks_installs_and_confirms_the_way_back_and_can_be_run_again() {
    let (mut ntfy, night) = (Ntfy::start(), Night::with([question()]));
    let before = night.ask(&["doctor"]).stdout;
    assert!(before.contains("nothing is guarding") && before.contains("nobody would be woken"), "{before}");
    assert_eq!(night.operator.run(&["notify", "test"]).code, 1);
    assert_eq!(night.operator.run(&["setup"]).code, 2);
    assert!(!night.operator.config_path().exists());

    let screen = night.operator.console_sized(&["setup"], 120, 70);
    for (question, answer) in [
        ("spend in 24 hours", "lots"),
        ("is no amount", "15"),
        ("Which ntfy server?", &ntfy.url()),
        ("How much detail?", ""),
        ("could then instruct your agents", ""),
    ] {
        screen.wait_for(question);
        screen.send(format!("{answer}\r"));
    }
    let text = screen.wait_for_all(&["▀", "On an iPhone", "upstream-base-url", "Press Enter when you have subscribed"]);
    ntfy.topic = text.lines().find_map(|line| line.strip_prefix(&(ntfy.url() + "/"))).unwrap().trim().into();
    assert!(ntfy.topic.len() > 30 && ntfy.events(true).is_empty());
    screen.enter();
    ntfy.tap(&ntfy.wait_for("This is a test"), "It works");
    screen.wait_for_all(&["sent by the daemon", "The tap has come back"]);
    assert_eq!(screen.wait_exit(), 0);

    let again = night.operator.run(&["setup", "--yes", "--detail", "brief", "--wait", "0"]);
    assert!(again.code == 0 && !again.stdout.contains(&ntfy.topic) && again.stdout.contains("$15"), "{again:?}");
    linger();
    night.start();
    let brief = ntfy.wait_for("Question waits");
    assert!(!brief.to_string().contains("rounding") && Ntfy::labels(&brief).is_empty(), "{brief}");
    let after = night.operator.run(&["doctor"]);
    assert!(after.code == 0 && !after.stdout.contains("nobody") && !after.stdout.contains("nothing is"), "{after:?}");
}

#[test]
fn a_second_setup_changes_only_what_it_is_told_to() {
    let (ntfy, night) = (Ntfy::start(), Night::with([]));
    let (operator, server) = (&night.operator, ntfy.url());
    let setup = |flags: &[&str]| operator.run_with_input(&[&["setup", "--wait", "0"], flags].concat(), "\n\n\n");
    let files = [operator.config_path(), operator.config_path().with_file_name("secrets.toml")];
    let read = || files.clone().map(|file| std::fs::read_to_string(file).unwrap());

    let first = setup(&["--server", &server, "--daily-budget", "0", "--detail", "brief"]);
    let saved = read();
    assert!(first.code == 0 && first.stdout.contains("/dsh-"), "{first:?}");
    let again = setup(&[]);
    assert!(again.code == 0 && !again.stdout.contains(&format!("{server}/dsh-")) && read() == saved, "{again:?}");
    let screen = operator.console_sized(&["setup", "--yes", "--wait", "0"], 120, 60);
    screen.wait_for(&format!("{server}/dsh-"));
    assert_eq!(screen.wait_exit(), 0);

    assert!(
        !saved.concat().contains("text") && setup(&["--yes", "--text"]).code == 0 && read()[0].contains("text = true")
    );

    std::fs::write(&files[1], "[notify]\ndetail = 'full'\n").unwrap();
    operator.write_config(&format!("{}\n[notify.ntfy]\nurl = '{server}/read-only'\n", saved[0]));
    assert_eq!(setup(&["--yes", "--new-topics", "--detail", "brief"]).code, 0);
    let [_, secrets] = read();
    assert!(secrets.contains("brief") && secrets.contains("/dsh-") && !secrets.contains("replies"), "{secrets}");

    assert_eq!(setup(&["--yes", "--server", "none"]).code, 0);
    let saved = read();
    assert!(!saved.concat().contains(&server), "{saved:?}");
    // The question is only looked at: with another default, Enter would send to a public server.
    let asked = operator.run(&["setup", "--daily-budget", "0"]);
    assert!(asked.code == 2 && asked.stdout.contains("[none]"), "{asked:?}");
    assert!(setup(&["--yes", "--new-topics"]).code == 2 && read() == saved);
}
