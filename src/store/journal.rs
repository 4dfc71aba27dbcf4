//! A run's entries, one JSON line each. Only the daemon writes them.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::files::{Versioned, file_name_of, open_to_append, run_of_file_name};
use crate::domain::SessionId;
use crate::guards::entry::{Action, Entry, condensed};

const VERSION: u32 = 1;
/// Some 4,000 entries. Past this size a journal's older half is condensed.
const FILE_LIMIT: u64 = 1 << 20;
/// Past it the journals that were written longest ago go.
const FOLDER_LIMIT: u64 = 64 << 20;
/// What the smallest file takes on disk. Most journals hold only the request for their run's title.
const BLOCK: u64 = 4 << 10;

#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
}

/// `None` for a line that is torn, or that only a newer release understands.
fn parse(line: &[u8]) -> Option<Entry> {
    serde_json::from_slice::<Versioned<Entry>>(line).ok().filter(|it| it.version == VERSION).map(|it| it.line)
}

fn line_of(entry: &Entry) -> io::Result<String> {
    Ok(serde_json::to_string(&Versioned { version: VERSION, line: entry })? + "\n")
}

/// The runs whose journal ends in a hold, or may. Only a log can tell if a person has ended that hold since.
pub fn may_be_held(state_dir: &Path) -> BTreeSet<SessionId> {
    let files = std::fs::read_dir(state_dir.join("journal")).into_iter().flatten().flatten();
    let roots = files.filter_map(|file| run_of_file_name(&file.file_name()));
    roots.filter(|root| Journal::of(state_dir, root).may_hold()).collect()
}

impl Journal {
    pub fn of(state_dir: &Path, root: &SessionId) -> Self {
        Self { path: state_dir.join("journal").join(file_name_of(root)) }
    }

    /// The entries, and why the newest may be missing among them. A damaged line that later ones follow is passed over.
    pub fn read(&self) -> (Vec<Entry>, Option<String>) {
        let bytes = match self.bytes() {
            Ok(bytes) => bytes,
            Err(error) => return (Vec::new(), (error.kind() != io::ErrorKind::NotFound).then(|| error.to_string())),
        };
        let lines = bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        let parsed = Vec::from_iter(lines.map(parse));
        let trouble = matches!(parsed.last(), Some(None)).then(|| "its last line is damaged".to_owned());
        (parsed.into_iter().flatten().collect(), trouble)
    }

    fn bytes(&self) -> io::Result<Vec<u8>> {
        let (file, mut bytes) = (File::open(&self.path)?, Vec::new());
        (&file).take(file.metadata()?.len()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn may_hold(&self) -> bool {
        let (entries, trouble) = self.read();
        let last = entries.iter().rfind(|entry| matches!(entry.action, Action::Held { .. } | Action::Lifted { .. }));
        trouble.is_some() || last.is_some_and(|entry| matches!(entry.action, Action::Held { .. }))
    }

    pub fn append(&self, entry: &Entry) -> io::Result<()> {
        let mut file = open_to_append(&self.path)?;
        let (length, mut last) = (file.metadata()?.len(), [b'\n']);
        if length > 0 {
            file.read_exact_at(&mut last, length - 1)?;
        }
        let after_torn_line = if last == [b'\n'] { "" } else { "\n" };
        file.write_all(format!("{after_torn_line}{}", line_of(entry)?).as_bytes())?;
        match length {
            0 => prune(self.path.parent().unwrap_or(Path::new("."))),
            // The entry is written, and the next one tries this again.
            length if length > FILE_LIMIT => _ = self.trim(),
            _ => {}
        }
        Ok(())
    }

    fn trim(&self) -> io::Result<()> {
        let bytes = self.bytes()?;
        let lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
        let (older, newer) = lines.split_at(lines.len() / 2);
        let older = condensed(&Vec::from_iter(older.iter().filter_map(|line| parse(line))));
        let kept = older.iter().map(line_of).collect::<io::Result<String>>()?;
        super::write_private(&self.path, &[kept.as_bytes(), &newer.concat()].concat())
    }
}

/// Deletes the oldest journals past [`FOLDER_LIMIT`]. That only makes room, so a failure is ignored.
fn prune(folder: &Path) {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> =
        files.filter_map(|file| file.metadata().ok().map(|about| (about.mtime(), about.len(), file.path()))).collect();
    files.sort_unstable_by_key(|(written, ..)| std::cmp::Reverse(*written));
    let mut total = 0;
    for (_, length, path) in files {
        total += length.max(BLOCK);
        if total > FOLDER_LIMIT {
            let _ = std::fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::guards::{Finding, loop_breaker};

    const FORMAT_1: &str = include_str!("../../tests/fixtures/journal-v1.jsonl");

    fn entry(time: i64, action: Action) -> Entry {
        Entry::new(time, time, "s".into(), action)
    }

    fn journal_holding(content: &str) -> (tempfile::TempDir, Journal) {
        let dir = tempfile::tempdir().unwrap();
        let journal = Journal::of(dir.path(), &"../s".into());
        crate::store::write_private(&journal.path, content.as_bytes()).unwrap();
        assert_eq!(journal.path.parent().unwrap(), dir.path().join("journal"));
        (dir, journal)
    }

    #[test]
    fn format_1_opens_whole_and_is_what_we_write() {
        let entries = journal_holding(FORMAT_1).1.read().0;
        assert_eq!(entries.len(), FORMAT_1.lines().count());
        let dir = tempfile::tempdir().unwrap();
        let journal = Journal::of(dir.path(), &"s".into());
        entries.iter().for_each(|entry| journal.append(entry).unwrap());
        assert_eq!(std::fs::read_to_string(&journal.path).unwrap(), FORMAT_1);
        assert_eq!(std::fs::metadata(&journal.path).unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_torn_last_line_costs_only_itself() {
        let (_dir, journal) = journal_holding(&FORMAT_1[..FORMAT_1.len() - 20]);
        let (entries, trouble) = journal.read();
        assert_eq!((entries.len(), trouble.is_some(), journal.may_hold()), (FORMAT_1.lines().count() - 1, true, true));
        journal.append(&entry(9, Action::Armed)).unwrap();
        assert_eq!(journal.read(), ([entries, vec![entry(9, Action::Armed)]].concat(), None));
    }

    #[test]
    fn it_stays_bounded_and_keeps_what_is_in_force() {
        let (_dir, journal) = journal_holding("");
        let in_force =
            [entry(1, Action::Disarmed), entry(2, Action::Held { finding: Finding::OPERATOR_STOP, paused: false })];
        in_force.iter().for_each(|entry| journal.append(entry).unwrap());
        let finding = Finding::from(loop_breaker::Finding::Failures { call: "x".repeat(4_000), count: 2 });
        (3..700).for_each(|time| journal.append(&entry(time, Action::Warned { finding: finding.clone() })).unwrap());
        assert!(std::fs::metadata(&journal.path).unwrap().len() < FILE_LIMIT + 10_000);
        let entries = journal.read().0;
        assert_eq!((&entries[..2], entries.last().unwrap().time), (&in_force[..], 699));
    }
}
