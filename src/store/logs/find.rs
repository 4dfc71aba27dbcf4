//! From paths to runs: files, folders, standard input and exported archives.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::NamedTempFile;

use super::lines::{Fault, Lines, Progress, SIZE_LIMIT};
use super::{Header, Log, Problem, StoredRun};
use crate::domain::SessionId;
use crate::words::tr;

/// A log in an archive may be this many times its packed size.
const PACKING_LIMIT: u64 = 500;
const DEPTH_LIMIT: usize = 64;
const DATABASE: &str = ".segments/sessions.sqlite";

#[derive(Debug, Default)]
pub struct Found {
    pub runs: Vec<StoredRun>,
    pub problems: Vec<Problem>,
}

#[derive(Default)]
struct Finder {
    logs: BTreeMap<SessionId, Log>,
    problems: Vec<Problem>,
}

/// `-` is standard input.
pub fn find(paths: &[PathBuf]) -> Found {
    let (mut named, mut beside) = (Finder::default(), Finder::default());
    for path in paths {
        let outcome = match path.to_str() {
            Some("-") => copy(&mut io::stdin(), SIZE_LIMIT)
                .and_then(|copy| named.file("standard input".into(), copy.path().to_owned(), Some(copy))),
            _ if path.is_dir() => named.folder(path),
            // A pipe can be read only once.
            _ if !path.is_file() => File::open(path)
                .and_then(|mut pipe| copy(&mut pipe, SIZE_LIMIT))
                .and_then(|copy| named.file(name(path), copy.path().to_owned(), Some(copy))),
            _ => named.file(name(path), path.clone(), None),
        };
        named.note(name(path), outcome);
        // The harness keeps a session's sub-agents beside it, in its project's folder.
        let real = path.canonicalize().unwrap_or_default();
        let is_project =
            |folder: &&Path| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("--"));
        real.ancestors().skip(1).take(2).find(is_project).into_iter().for_each(|project| drop(beside.folder(project)));
    }
    let mut all = beside.logs;
    all.extend(named.logs.clone());
    let lineage = |id: &SessionId| -> Vec<SessionId> {
        let ancestors = std::iter::successors(Some(id), |id| {
            all.get(*id)?.header.parent().filter(|parent| all.contains_key(*parent))
        });
        ancestors.take(DEPTH_LIMIT).cloned().collect()
    };
    let mut runs = BTreeMap::<SessionId, Vec<Log>>::new();
    for (id, log) in &all {
        if let Some(root) = lineage(id).into_iter().rfind(|ancestor| named.logs.contains_key(ancestor)) {
            let logs = runs.entry(root.clone()).or_default();
            logs.insert(if root == *id { 0 } else { logs.len() }, log.clone());
        }
    }
    let mut runs: Vec<_> = runs.into_values().map(StoredRun).collect();
    runs.sort_by(|a, b| a.root().created_at.total_cmp(&b.root().created_at));
    Found { runs, problems: named.problems }
}

/// The log that a harness with this home keeps of one session.
pub fn of_session(dsh_home: &Path, id: &SessionId) -> Option<Log> {
    let mut projects = std::fs::read_dir(dsh_home.join("sessions")).ok()?.flatten();
    let folder =
        projects.find_map(|project| Some(project.path().join(id.as_str())).filter(|folder| folder.is_dir()))?;
    let mut finder = Finder::default();
    finder.folder(&folder).ok()?;
    finder.logs.remove(id)
}

/// The harness's optional SQLite store of the logs in this folder. Its schema changes, so only the harness reads it.
pub fn database_in(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(DATABASE)).filter(|file| file.is_file())
}

fn name(path: &Path) -> String {
    path.display().to_string()
}

fn line_count(path: &Path) -> u64 {
    let Ok(mut lines) = Lines::open(path, 0, &Progress::hidden()) else { return 0 };
    std::iter::from_fn(|| lines.next().ok()?.map(|_| 1)).sum()
}

pub(super) fn is_log_name(name: &str) -> bool {
    [".jsonl", ".jsonl.zstd", ".jsonl.zst"].iter().any(|ending| name.to_lowercase().ends_with(ending))
}

fn copy(source: &mut impl Read, limit: u64) -> io::Result<Arc<NamedTempFile>> {
    let mut copy = NamedTempFile::new()?;
    match io::copy(&mut source.take(limit), &mut copy)? < limit {
        true => Ok(Arc::new(copy)),
        false => Err(io::Error::other(tr!("it-unpacks-past-limit-of-mib", limit = limit >> 20))),
    }
}

impl Finder {
    fn note(&mut self, file: String, outcome: io::Result<()>) {
        self.problems.extend(outcome.err().map(|error| Problem { file, text: error.to_string(), refused: true }));
    }

    fn folder(&mut self, folder: &Path) -> io::Result<()> {
        let is_log = |path: &Path| is_log_name(&path.to_string_lossy()) || path.ends_with(DATABASE);
        let mut seen = 0;
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            match entry {
                Ok(entry) if is_log(entry.path()) && entry.path().is_file() => {
                    let outcome = self.file(name(entry.path()), entry.path().to_owned(), None);
                    self.note(name(entry.path()), outcome);
                    seen += 1;
                }
                Ok(_) => {}
                Err(error) => self.note(name(error.path().unwrap_or(folder)), Err(error.into())),
            }
        }
        if seen > 0 { Ok(()) } else { Err(io::Error::other(tr("that-folder-holds-no-jsonl"))) }
    }

    fn file(&mut self, name: String, path: PathBuf, copy: Option<Arc<NamedTempFile>>) -> io::Result<()> {
        let (file, mut start) = (File::open(&path)?, Vec::new());
        (&file).take(6).read_to_end(&mut start)?;
        match &start[..] {
            [b'P', b'K', 3, 4, ..] => self.archive(&name, file),
            start if start == b"SQLite" || path.ends_with(DATABASE) => Err(io::Error::other(tr("it-is-sqlite-store"))),
            _ => self.log(name, path, copy),
        }
    }

    fn log(&mut self, name: String, path: PathBuf, copy: Option<Arc<NamedTempFile>>) -> io::Result<()> {
        let mut lines = Lines::open(&path, 0, &Progress::hidden())?;
        let first = lines.next().map_err(|fault| match fault {
            Fault::Torn(_, why) => io::Error::other(tr!("it-is-torn-or-damaged-before", why)),
            fault => io::Error::other(fault),
        });
        let line = first?.ok_or_else(|| io::Error::other(tr("it-is-empty")))?;
        let mut header = Header::read(&line).map_err(|why| io::Error::other(tr!("it-is-no-dsh-session-log", why)))?;
        // Logs that were made or scrubbed by hand can lack an id, or share one without being one session.
        let is_another = |other: &Log| {
            let is_copy = other.header.created_at == header.created_at
                && (header.created_at > 0.0 || other.header.version != header.version);
            !is_copy && other.path.canonicalize().ok() != path.canonicalize().ok()
        };
        if header.id.as_str().is_empty() || self.logs.get(&header.id).is_some_and(is_another) {
            header.id = format!("{} ({name})", header.id).trim_start().into();
        }
        let about = std::fs::metadata(&path)?;
        let log = Log {
            name,
            header,
            bytes: about.len(),
            modified: about.modified().ok(),
            path,
            _copy: copy,
            from_afar: None,
        };
        // A migration leaves the older format beside the newer, and an export repeats a log.
        // Logs only grow, so of two in one format the longer is the later, whatever the files' dates say.
        let is_later = |other: &Log| {
            let by_format = log.header.version.cmp(&other.header.version);
            by_format.then_with(|| line_count(&log.path).cmp(&line_count(&other.path))).is_gt()
        };
        if self.logs.get(&log.header.id).is_none_or(is_later) {
            self.logs.insert(log.header.id.clone(), log);
        }
        Ok(())
    }

    fn archive(&mut self, name: &str, file: File) -> io::Result<()> {
        let (mut archive, mut seen) = (zip::ZipArchive::new(file)?, 0);
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let inner = String::from_utf8_lossy(entry.name_raw()).into_owned();
            // Attachments have folders of their own, and may be named anything.
            if is_log_name(&inner) && inner.rsplit('/').next().is_some_and(|file| file.starts_with("session")) {
                let (name, limit) = (
                    format!("{name}:{inner}"),
                    entry.compressed_size().saturating_mul(PACKING_LIMIT).clamp(256 << 20, SIZE_LIMIT),
                );
                let outcome =
                    copy(&mut entry, limit).and_then(|copy| self.log(name.clone(), copy.path().to_owned(), Some(copy)));
                self.note(name, outcome);
                seen += 1;
            }
        }
        if seen > 0 { Ok(()) } else { Err(io::Error::other(tr("that-archive-holds-no-session-log"))) }
    }
}
