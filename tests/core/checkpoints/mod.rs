//! The store of checkpoints on real folders, with real git beside it.

mod changes;
mod exact;
mod rewinds;
mod store;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use dsh_watch::checkpoint::history::Selection;
use dsh_watch::checkpoint::jobs::{Limits, RewindOrder, Take};
use dsh_watch::checkpoint::plan::{Conflict, Plan};
use dsh_watch::checkpoint::record::{AnyPath, Record};
use dsh_watch::domain::SessionId;
use dsh_watch::domain::changes::{ChangedFile, Changes};
use dsh_watch::store::checkpoints::{Checkpoints, Counting};
use tempfile::TempDir;

/// By path: the mode, and the content of a file or the target of a link.
type Picture = BTreeMap<PathBuf, (u32, Vec<u8>)>;

const COMMIT: &str = "git add -A; git commit -qm";

/// A workspace, a store beside it, and one run.
struct Bench {
    dir: TempDir,
    work: PathBuf,
    store: Checkpoints,
    root: SessionId,
    turn: u32,
    limits: Limits,
}

impl Bench {
    /// `script` sets the workspace up.
    fn new(script: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let work = dir.path().canonicalize().unwrap().join("work");
        fs::create_dir(&work).unwrap();
        let store = Checkpoints::in_state_dir(&dir.path().join("state"));
        let bench = Self { dir, work, store, root: "run".into(), turn: 0, limits: Limits::default() };
        bench.sh(script);
        bench
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        shell(&self.work, script)
    }

    fn take(&self, is_open: bool, continues: bool, call: &str) -> Take {
        let (root, folders, limits) = (self.root.clone(), vec![self.work.display().to_string()], self.limits.clone());
        Take { root, turn: self.turn, is_open, continues, folders, call: call.into(), limits, ..Take::default() }
    }

    fn begin(&mut self) {
        self.turn += 1;
        self.store.take(&self.take(true, false, "")).unwrap();
    }

    fn end(&self) {
        self.store.take(&self.take(false, true, "")).unwrap();
    }

    /// A turn with a checkpoint before each of its calls, which ` | ` parts.
    #[track_caller]
    fn turn(&mut self, calls: &str) -> &mut Self {
        self.turn += 1;
        for (at, call) in calls.split(" | ").enumerate() {
            self.store.take(&self.take(true, at > 0, call)).unwrap();
            self.sh(call);
        }
        self.end();
        self
    }

    fn record(&self) -> Record {
        self.store.record(&self.root).unwrap()
    }

    fn changes(&self) -> Changes {
        self.store.changes(&self.record(), &Selection::default(), None, Counting::All).unwrap()
    }

    fn files(&self) -> Vec<String> {
        self.changes().files.iter().map(ChangedFile::words).collect()
    }

    fn patch(&self) -> Vec<u8> {
        let (record, mut patch) = (self.record(), Vec::new());
        self.store.write_patch(&self.store.history(&record, &Selection::default()).unwrap(), &mut patch).unwrap();
        patch
    }

    fn only(&self, path: &str) -> Option<Selection> {
        Some(Selection { paths: vec![AnyPath(self.work.join(path))], ..Selection::default() })
    }

    fn plan(&self, selection: &Option<Selection>) -> Plan {
        self.store.plan(&self.record(), selection.as_ref()).unwrap().expect("something to undo")
    }

    fn conflicts(&self, selection: &Option<Selection>) -> Vec<(String, Conflict)> {
        let named = |(path, why): (PathBuf, _)| (path.strip_prefix(&self.work).unwrap().display().to_string(), why);
        self.plan(selection).conflicts.into_iter().map(named).collect()
    }

    fn order(&self, selection: Option<Selection>, force: bool) -> RewindOrder {
        let digest = self.plan(&selection).digest();
        RewindOrder { root: self.root.clone(), selection, force, digest, ..RewindOrder::default() }
    }

    #[track_caller]
    fn rewind(&self, selection: Option<Selection>, force: bool) {
        self.store.rewind(&self.order(selection, force)).unwrap();
    }

    fn picture(&self) -> Picture {
        picture(&self.work)
    }
}

fn all() -> Option<Selection> {
    Some(Selection::default())
}

fn from_turn(first_turn: u32) -> Option<Selection> {
    Some(Selection { first_turn, ..Selection::default() })
}

const UNDO: Option<Selection> = None;

#[track_caller]
fn shell(folder: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    let done = command.envs(names.map(|name| (name, "test"))).output().unwrap();
    assert!(done.status.success(), "{script}: {}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8_lossy(&done.stdout).into_owned()
}

/// Of all in `folder` but its repositories.
fn picture(folder: &Path) -> Picture {
    let (mut picture, mut unseen) = (Picture::new(), vec![folder.to_owned()]);
    while let Some(path) = unseen.pop() {
        let Some(about) = path.symlink_metadata().ok().filter(|_| !path.ends_with(".git")) else { continue };
        let content = match () {
            () if about.is_symlink() => fs::read_link(&path).unwrap().into_os_string().into_vec(),
            () if about.is_file() => fs::read(&path).unwrap(),
            () => Vec::new(),
        };
        if about.is_dir() {
            unseen.extend(fs::read_dir(&path).unwrap().map(|child| child.unwrap().path()));
        }
        picture.insert(path.strip_prefix(folder).unwrap().to_owned(), (about.mode(), content));
    }
    picture
}
