//! `dsh-watch completions` and `dsh-watch man`, both made from the command line's own definition.

use std::io;

use clap::CommandFactory;
use clap::builder::StyledStr;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, italic, roman};

use super::args::Args;

const FILES_AND_MORE: &str = include_str!("manual.roff");

pub fn completions(shell: Shell) -> String {
    // The generator would offer hidden commands and flags too.
    let (all, mut script) = (Args::command(), Vec::new());
    let mut offered = (clap::Command::new("dsh-watch").version(env!("CARGO_PKG_VERSION")))
        .args(all.get_arguments().filter(|flag| !flag.is_hide_set()))
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()));
    clap_complete::generate(shell, &mut offered, "dsh-watch", &mut script);
    // For bash the generator spells the hyphen in two ways, and then completes nothing after a command.
    String::from_utf8_lossy(&script).replace("dsh__subcmd__watch", "dsh__watch")
}

/// One page. The generator's own list of commands would refer to a page for each.
pub fn man_page() -> io::Result<Vec<u8>> {
    let (command, mut page) = (super::help::command().disable_help_subcommand(true), Vec::new());
    let man = Man::new(command.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut list = Roff::new();
    verbatim(list.control("SH", ["NOTES"]), command.get_after_long_help());
    describe_commands(list.control("SH", ["COMMANDS"]), &command, "");
    page.extend(list.render().bytes().chain(FILES_AND_MORE.bytes()));
    Ok(page)
}

fn verbatim(page: &mut Roff, text: Option<&StyledStr>) {
    if let Some(text) = text {
        page.control("PP", []).control("nf", []).text([roman(text.to_string())]).control("fi", []);
    }
}

fn describe_commands(list: &mut Roff, parent: &clap::Command, prefix: &str) {
    let words = |help: Option<&StyledStr>| roman(help.map(ToString::to_string).unwrap_or_default());
    // Of the common flags, only `--session` differs by command.
    let is_own =
        |argument: &clap::Arg| !argument.is_hide_set() && (!argument.is_global_set() || argument.get_id() == "session");
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{prefix}{}", command.get_name());
        list.control("TP", []).text([bold(&name)]).text([words(command.get_about())]).control("RS", []);
        for argument in command.get_arguments().filter(|argument| is_own(argument)) {
            let own_name = || argument.get_id().as_str().to_uppercase();
            let value = argument.get_value_names().filter(|_| argument.get_action().takes_values());
            let spelled = match argument.get_long() {
                Some(long) => format!("--{long} {}", value.map_or("", |names| names[0].as_str())),
                None => own_name(),
            };
            list.control("TP", []).text([italic(spelled.trim_end())]).text([words(argument.get_help())]);
        }
        let examples = command.get_after_help().filter(|_| !command.has_subcommands());
        verbatim(list, command.get_after_long_help().or(examples));
        describe_commands(list.control("RE", []), command, &format!("{name} "));
    }
}
