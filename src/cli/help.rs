//! Each command's `--help`: an example, its notes, and only those of the common flags that the command heeds.
//!
//! The parser takes the common flags with any command, as scripts may rely on that.

use clap::{Command, CommandFactory};

use super::args::Args;

const FIRST_STEPS: &str = "First steps:
  dsh-watch demo     look around, with nothing else installed
  dsh web            start the harness; without dsh: npx @deepseek-ai/dsh web
  dsh-watch setup    in another terminal: guard its runs, and connect your phone
  dsh-watch run TASK start one in this folder
  dsh-watch          watch them

`dsh-watch help COMMAND` has an example of each command, and its details.";

const COMMON_FLAGS: [&str; 5] = ["session", "url", "ssh", "harness", "set"];
const ALL: &[&str] = &["url", "ssh", "harness", "set"];
const ANY_HARNESS: &[&str] = &["url", "ssh", "harness"];
/// For a command that works on a machine's files.
const ANY_MACHINE: &[&str] = &["ssh", "harness"];

const ONLY_THIS: &str = "Only this run: its id, or a unique start of it. Without it, all";
const FITTING: &str = "The run: its id, or a unique start of it. Without it, the only run that the command fits";
const THE_RUN: &str = "The run: its id, or a unique start of it";
const TO_PLAY: &str = "The run: its id, or a unique start of it. It is needed where there are several";

/// A command, what `--session` means to it, the other common flags that it heeds, and its examples.
type Usage = (&'static str, Option<&'static str>, &'static [&'static str], &'static [&'static str]);

const USAGES: [Usage; 33] = [
    ("setup", None, ANY_HARNESS, &["setup", "setup --daily-budget 20 --server none --yes"]),
    (
        "run",
        None,
        ALL,
        &[
            "run 'Fix the flaky upload test' --check 'cargo test' --budget 2",
            "run --file plan.md --goal --at off-peak --cwd ~/code/billing",
            "run --tasks night.toml --ssh gpu",
        ],
    ),
    ("demo", None, &["set"], &["demo"]),
    ("guard", Some(ONLY_THIS), ALL, &["guard --wait", "guard --metrics 127.0.0.1:9464"]),
    ("status", Some(ONLY_THIS), ALL, &["status", "status --session 3f2a --json"]),
    ("list", Some(ONLY_THIS), ALL, &["list", "list --ssh box"]),
    (
        "steer",
        Some(FITTING),
        ANY_HARNESS,
        &["steer 'Skip the slow tests'", "steer --session 3f2a --queue 'Then commit'"],
    ),
    ("answer", Some(FITTING), ANY_HARNESS, &["answer 2", "answer --request 9c1e 'Use SQLite'"]),
    ("approve", Some(FITTING), ANY_HARNESS, &["approve", "approve --request 9c1e"]),
    ("deny", Some(FITTING), ANY_HARNESS, &["deny 'Not on the production database'"]),
    ("release", Some(FITTING), ANY_HARNESS, &["release", "release --session 3f2a --amount 2"]),
    ("stop", Some(FITTING), ANY_HARNESS, &["stop --session 3f2a"]),
    ("review", Some(FITTING), ANY_HARNESS, &["review --session 3f2a", "review --session 3f2a --undo"]),
    ("config", None, &["ssh", "harness", "set"], &["config", "config --set preset=wild"]),
    ("report", Some(ONLY_THIS), ALL, &["report --since 12h", "report --set costTurnBudget=300K --json export.zip"]),
    ("diff", Some(THE_RUN), ANY_MACHINE, &["diff --session 3f2a --stat", "diff --session 3f2a --turn 2 src"]),
    ("rewind", Some(THE_RUN), ANY_MACHINE, &["rewind --session 3f2a", "rewind --session 3f2a --undo"]),
    ("replay", Some(TO_PLAY), ALL, &["replay --session 3f2a", "replay export.zip"]),
    ("doctor", None, ALL, &["doctor", "doctor --ssh box"]),
    ("drill", None, ALL, &["drill", "drill --ssh box --json"]),
    ("notify", None, ANY_MACHINE, &["notify test"]),
    ("notify test", None, ANY_MACHINE, &["notify test"]),
    ("login", None, &["url", "harness"], &["login"]),
    ("plugin", None, ANY_MACHINE, &["plugin install", "plugin status --check"]),
    ("plugin install", None, ANY_MACHINE, &["plugin install"]),
    ("plugin uninstall", None, ANY_MACHINE, &["plugin uninstall"]),
    ("plugin status", None, ANY_HARNESS, &["plugin status --check"]),
    ("daemon", None, ANY_MACHINE, &["daemon status", "daemon stop"]),
    ("daemon status", None, ANY_MACHINE, &["daemon status", "daemon status --json"]),
    ("daemon stop", None, ANY_MACHINE, &["daemon stop"]),
    ("daemon run", None, &[], &["daemon run"]),
    ("completions", None, &[], &["completions bash > ~/.local/share/bash-completion/completions/dsh-watch"]),
    ("man", None, &[], &["man | man -l -"]),
];

macro_rules! notes {
    ($($command:literal),*) => { [$(($command, include_str!(concat!("notes/", $command, ".txt")))),*] };
}

/// A command's reference: its formats, limits and rare cases. `--help` and the man page have it, and `-h` doesn't.
const NOTES: [(&str, &str); 18] = notes!(
    "answer", "config", "daemon", "diff", "doctor", "drill", "guard", "login", "notify", "plugin", "release", "replay",
    "report", "rewind", "run", "setup", "status", "stop"
);

/// The command line as its help and its man page describe it.
pub fn command() -> Command {
    let notes = format!("{}\n{FIRST_STEPS}", include_str!("notes/console.txt"));
    let root = Args::command().after_help(FIRST_STEPS).after_long_help(notes);
    let common =
        Vec::from_iter(root.get_arguments().filter(|flag| COMMON_FLAGS.contains(&flag.get_id().as_str())).cloned());
    root.mut_subcommands(|command| described(command, "", &common))
}

fn described(command: Command, parents: &str, common: &[clap::Arg]) -> Command {
    let name = format!("{parents}{}", command.get_name());
    let Some((_, session, heeded, examples)) = USAGES.into_iter().find(|usage| usage.0 == name) else { return command };
    // A command's own flag takes the place of the common one with its id.
    let flags = common.iter().cloned().map(|flag| {
        let is_heeded = heeded.contains(&flag.get_id().as_str());
        match session {
            Some(meaning) if flag.get_id() == "session" => flag.help(meaning),
            _ => flag.hide(!is_heeded),
        }
    });
    let lines = String::from_iter(examples.iter().map(|example| format!("\n  dsh-watch {example}")));
    let heading = if examples.len() == 1 { "Example:" } else { "Examples:" };
    let mut command = command.args(flags.map(|flag| flag.display_order(100))).after_help(format!("{heading}{lines}"));
    if let Some((_, notes)) = NOTES.into_iter().find(|(command, _)| *command == name) {
        command = command.after_long_help(format!("{heading}{lines}\n\n{notes}"));
    }
    command.mut_subcommands(|inner| described(inner, &format!("{name} "), common))
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    /// The calls of dsh-watch in these lines of a shell.
    fn calls(script: &str) -> Vec<Vec<String>> {
        let call = |line: &str| {
            shlex::split(line.split(['|', '>']).next()?)
                .filter(|words| words.first().is_some_and(|program| program == "dsh-watch"))
        };
        script.lines().filter_map(call).collect()
    }

    fn assert_described(command: &Command, path: &[&str]) {
        for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
            let path = [path, &[inner.get_name()]].concat();
            let asked = [&path[..], &["--help"]].concat();
            let help = super::command().try_get_matches_from(asked).unwrap_err().to_string();
            let examples = calls(help.split("\nExample").nth(1).unwrap_or_default());
            assert!(!examples.is_empty() && !help.contains("the console lists all"), "{help}");
            for example in examples {
                assert!(example[..path.len()] == path && Args::try_parse_from(&example).is_ok(), "{example:?}");
                let shown = help.split("\nExample").next().unwrap();
                let is_shown =
                    |word: &String| !word.starts_with("--") || shown.contains(word) || inner.has_subcommands();
                assert!(example.iter().all(is_shown), "{example:?} has a flag that its help lacks");
            }
            assert_described(inner, &path);
        }
    }

    #[test]
    fn each_command_has_an_example_that_parses() {
        assert_described(&command(), &["dsh-watch"]);
    }

    #[test]
    fn every_file_of_notes_is_in_a_help_and_in_the_man_page() {
        let page = String::from_utf8(super::super::manuals::man_page().unwrap()).unwrap();
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/cli/notes")).unwrap() {
            let path = file.unwrap().path();
            let (name, notes) = (path.file_stem().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
            let asked = ["dsh-watch", name, "--help"].into_iter().filter(|word| *word != "console");
            let help = command().try_get_matches_from(asked).unwrap_err().to_string();
            let heading = notes.lines().next().unwrap();
            assert!(help.contains(heading) && page.contains(&heading.replace('\'', r"\*(Aq")), "{name}: {help}");
        }
    }

    #[test]
    fn each_call_in_the_manual_parses() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|page| page.unwrap().path());
        let mut count = 0;
        for page in pages.chain([root.join("README.md"), root.join("README.zh.md")]) {
            let text = std::fs::read_to_string(&page).unwrap();
            for call in text.split("```sh\n").skip(1).flat_map(|rest| calls(rest.split("```").next().unwrap())) {
                // To clap, `--help` and `--version` are errors that go to stdout.
                let mistake = Args::try_parse_from(&call).err().filter(clap::Error::use_stderr);
                assert!(mistake.is_none(), "{}: {call:?}", page.display());
                count += 1;
            }
        }
        assert!(count > 20);
    }
}
