//! `dsh-watch diff`. Standard output has only the patch, and all that it can't say goes to standard error.

use std::io::{self, BufWriter, IsTerminal, Write};

use color_eyre::eyre::Result;
use crossterm::style::Stylize;
use tokio::io::AsyncBufReadExt;

use super::{Run, ssh_arguments};
use crate::checkpoint::history::Selection;
use crate::cli::args::DiffArgs;
use crate::cli::{access, print, targets, warn};
use crate::client::changes::bring_up_to_date;
use crate::config::Sources;
use crate::domain::changes::{ChangedFile, Changes, Commit, Lines};
use crate::domain::place::Target;
use crate::domain::text::{Names, safe};
use crate::rpc::bridge::{Ask, Ran};
use crate::store::checkpoints::Counting;
use crate::words::tr;

pub async fn run(asked: DiffArgs, session: Option<&str>, target: &Target, sources: &Sources) -> Result<()> {
    let outcome = match targets::is_over_ssh(target) {
        true => run_there(asked, session, target, sources).await,
        false => run_here(asked, session, sources).await,
    };
    match outcome {
        // A reader such as `head` has had enough.
        Err(error)
            if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            Ok(())
        }
        outcome => outcome,
    }
}

async fn run_here(DiffArgs { turn, stat, paths }: DiffArgs, session: Option<&str>, sources: &Sources) -> Result<()> {
    let run = Run::find(session, sources)?;
    bring_up_to_date(&run.root, sources.files()).await;
    let Some(record) = run.record()? else {
        warn(tr("run-changed-nothing"));
        return Ok(());
    };
    let selection = Selection { last_turn: turn, ..run.selection(&record, turn, &paths)? };
    let changes =
        run.store.changes(&record, &selection, run.writes(), if stat { Counting::All } else { Counting::None })?;
    if stat {
        return print(&table(&changes));
    }
    let (history, mut output) = (run.store.history(&record, &selection)?, PatchOutput::new());
    run.store.write_patch(&history, &mut output)?;
    output.flush()?;
    let withheld = Names::of(changes.files.iter().filter(|file| file.withheld.is_some()).map(ChangedFile::words));
    let mixed = Names::of(history.changes().filter(|(_, parts)| parts.len() > 1).map(|(path, _)| history.name(path)));
    let of_patch = [
        changes.is_empty().then(|| tr!("diff-changed", changes = changes.summary())),
        (withheld.count > 0).then(|| tr!("patch-lacks-files", files = withheld)),
        (history.changed_folders() > 1).then(|| tr("patch-has-several-folders").into()),
        (mixed.count > 0).then(|| tr!("patch-has-files-twice", files = mixed)),
    ];
    let commits = changes.commits.iter().map(|commit| tr!("diff-commit", commit = commit.words()));
    of_patch.into_iter().flatten().chain(commits).chain(changes.notes(changes.is_empty())).for_each(|note| warn(&note));
    Ok(())
}

async fn run_there(asked: DiffArgs, session: Option<&str>, target: &Target, sources: &Sources) -> Result<()> {
    let flags = vec![asked.turn.map(|turn| format!("--turn={turn}")), asked.stat.then(|| "--stat".into())];
    let (access, arguments) = (access(target, sources)?, ssh_arguments("diff", session, flags, &asked.paths));
    let Some(tunnel) = access.http.tunnel() else { return Ok(()) };
    let ((ran, mut patch), mut output): ((Ran, _), _) =
        (tunnel.converse(&Ask::Pipe { arguments }).await?, PatchOutput::new());
    let mut received = 0;
    while let bytes @ [_, ..] = patch.fill_buf().await? {
        let length = output.write_all(bytes).map(|()| bytes.len())?;
        patch.consume(length);
        received += length as u64;
    }
    output.flush()?;
    if received < ran.piped {
        color_eyre::eyre::bail!(tr!("patch-was-cut-short", host = tunnel.host.as_str()));
    }
    targets::end_as(tunnel, &ran)
}

/// A line for each file and each commit, their sum, and the notes.
fn table(changes: &Changes) -> String {
    let counts = |file: &ChangedFile| file.lines.filter(|it| *it != Lines::default()).map(|it| it.to_string());
    let width = changes.files.iter().filter_map(counts).map(|counts| counts.len()).max().unwrap_or_default();
    let files =
        changes.files.iter().map(|file| format!("{:>width$}  {}", counts(file).unwrap_or_default(), file.words()));
    let commits = changes.commits.iter().map(Commit::words).map(|commit| tr!("diff-commit", commit));
    let sum = tr!("diff-changed", changes = changes.summary());
    files.chain(commits).chain([sum]).chain(changes.notes(true)).map(|line| line + "\n").collect()
}

/// A pipe or a file gets the bytes exactly. A terminal gets them as inert text, in colour.
struct PatchOutput {
    output: BufWriter<io::Stdout>,
    /// For a terminal, the line so far.
    line: Option<Vec<u8>>,
    has_colour: bool,
}

impl PatchOutput {
    fn new() -> Self {
        let (line, has_colour) = (io::stdout().is_terminal().then(Vec::new), std::env::var_os("NO_COLOR").is_none());
        Self { output: BufWriter::new(io::stdout()), line, has_colour }
    }
}

impl Write for PatchOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(line) = &mut self.line else { return self.output.write(bytes) };
        let piece = bytes.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        line.extend_from_slice(piece);
        if line.pop_if(|last| *last == b'\n').is_some() {
            let text = safe(&String::from_utf8_lossy(&std::mem::take(line))).into_owned();
            let styled = match text.chars().next() {
                _ if !self.has_colour => text.stylize(),
                Some('d') => text.bold(),
                Some('@') => text.dark_cyan(),
                Some('+') => text.dark_green(),
                Some('-') => text.dark_red(),
                _ => text.stylize(),
            };
            writeln!(self.output, "{styled}")?;
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
