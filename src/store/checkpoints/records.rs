//! The file of each run's record: one JSON line for each checkpoint and rewind.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::SystemTime;

use super::Checkpoints;
use crate::checkpoint::record::{Line, Record};
use crate::domain::SessionId;
use crate::store::files::{Versioned, file_name_of, open_to_append, run_of_file_name};
use crate::words::tr;

const VERSION: u32 = 1;

impl Checkpoints {
    pub(super) fn record_path(&self, root: &SessionId) -> PathBuf {
        self.dir.join("runs").join(file_name_of(root))
    }

    /// The runs that have a record, the one that was written longest ago first.
    pub fn runs(&self) -> io::Result<Vec<(SystemTime, SessionId)>> {
        let files = match fs::read_dir(self.dir.join("runs")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            files => files?.collect::<Result<Vec<_>, _>>()?,
        };
        let run =
            |file: &fs::DirEntry| Some((file.metadata().ok()?.modified().ok()?, run_of_file_name(&file.file_name())?));
        let mut runs = Vec::from_iter(files.iter().filter_map(run));
        runs.sort();
        Ok(runs)
    }

    pub fn has_record(&self, root: &SessionId) -> bool {
        self.record_path(root).exists()
    }

    /// It is empty for a run that has none. A last line that a crash has torn is no part of it.
    pub fn record(&self, root: &SessionId) -> io::Result<Record> {
        let path = self.record_path(root);
        let bytes = match fs::read(&path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Vec::new(),
            bytes => bytes?,
        };
        let parse = |(at, text): (usize, &[u8])| match serde_json::from_slice::<Versioned<Line>>(text) {
            Ok(Versioned { version: VERSION, line }) => Ok(line),
            // With a line missing, a person's edits could pass for the run's.
            _ => Err(io::Error::other(tr!("record-line-cant-be-read", line = at + 1, path = path.display()))),
        };
        let lines = bytes.split_inclusive(|byte| *byte == b'\n').enumerate();
        let whole = lines.filter(|(_, text)| text.ends_with(b"\n") && !text.trim_ascii().is_empty());
        whole.map(parse).collect::<Result<_, _>>().map(Record)
    }

    /// A rewind's line is on the disk when this returns.
    pub(super) fn append(&self, root: &SessionId, line: &Line) -> io::Result<()> {
        let path = self.record_path(root);
        let mut file = open_to_append(&path)?;
        let (length, mut last) = (file.metadata()?.len(), [0]);
        if length > 0 && file.read_exact_at(&mut last, length - 1).is_ok() && last != *b"\n" {
            file.set_len(memchr::memrchr(b'\n', &fs::read(&path)?).map_or(0, |at| at as u64 + 1))?;
        }
        file.write_all((serde_json::to_string(&Versioned { version: VERSION, line })? + "\n").as_bytes())?;
        if matches!(line, Line::Rewind(_)) { file.sync_all() } else { Ok(()) }
    }
}
