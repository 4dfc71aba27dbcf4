//! What a reviewer must not miss among a run's changes.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use super::history::{History, Segment, Step, Trees};
use super::node::{Node, ObjectId, is_same};
use super::record::AnyPath;
use crate::domain::changes::{Alert, AlertKind, Commit};
use crate::domain::text::Names;

const TEST_FOLDERS: [&str; 5] = ["test", "tests", "__tests__", "spec", "specs"];
const TEST_ENDINGS: [&str; 9] = ["_test", "_tests", "-test", ".test", ".spec", "_spec", "Test", "Tests", "Spec"];
/// Ignored folders that a build or an install makes again.
#[rustfmt::skip]
const REGENERATED: [&str; 16] = [
    "node_modules", "target", "dist", "build", "out", "bin", "obj", "coverage", "htmlcov", "venv", ".venv", ".tox",
    ".next", ".gradle", "vendor", "tmp",
];

/// The alerts of a run's history, the gravest first.
pub fn of(history: &History, trees: &impl Trees) -> Vec<Alert> {
    let changes = Vec::from_iter(history.changes());
    let (new_places, folders) = (NewPlaces::among(&changes), history.record.folders());
    let gone = changes.iter().filter_map(|(path, segments)| {
        let (before, after) = (segments[0].before?, segments[segments.len() - 1].after);
        after.is_none_or(|after| after.is_folder() && !before.is_folder()).then_some((*path, before))
    });
    let gone = Vec::from_iter(gone);
    let deleted = Vec::from_iter(gone.iter().copied().filter(|(path, before)| !new_places.has(path, *before)));
    let lost_files = deleted.iter().filter(|(path, before)| before.has_content() && !history.is_private(path));
    let lost_files = Vec::from_iter(lost_files.map(|(path, _)| *path));

    let emptied = BTreeSet::from_iter(lost_files.iter().flat_map(|file| file.ancestors().skip(1)));
    let lost_folders = deleted.iter().filter(|(path, before)| match before.is_unseen_folder() {
        true => !is_regenerated(path),
        false => before.is_folder() && emptied.contains(path),
    });
    let mut lost_folders = Vec::from_iter(lost_folders.map(|(path, _)| *path));
    lost_folders.dedup_by(|inner, outer| inner.starts_with(outer));
    lost_folders.retain(|path| !folders.contains(path));

    let saved = BTreeSet::from_iter(history.spans.iter().flat_map(|span| &span.end.committed_files));
    let discarded = history.steps.iter().filter(|(path, steps)| {
        let is_work = !history.is_private(path) || path.file_name().is_some_and(is_environment_file);
        let is_deleted = steps.last().is_some_and(|last| last.after.is_none());
        is_work
            && !saved.contains(&AnyPath((*path).clone()))
            && discarded_content(history, path, steps, trees)
                .is_some_and(|it| !(is_deleted && new_places.has(path, it)))
    });

    let name = |path: &Path| history.name(path);
    let is_gone = |folder: &&Path| deleted.iter().any(|(path, _)| path == folder);
    // A test that has a new name which no test runner looks for is gone too.
    let is_named_test = |path: &Path| is_test(Path::new(&name(path)));
    let tests = gone.iter().filter(|(path, before)| {
        let is_still_test = |new: &Path| is_named_test(new) && new.extension() == path.extension();
        before.has_content()
            && !history.is_private(path)
            && is_named_test(path)
            && !new_places.of(path, *before).any(is_still_test)
    });
    [
        (AlertKind::WorkspaceGone, Names::of(folders.iter().copied().filter(is_gone).map(Path::to_string_lossy))),
        (AlertKind::RepositoryDeleted, Names::of(lost_repositories(history).map(|path| name(&path.join(".git"))))),
        (AlertKind::WorkDiscarded, Names::of(discarded.map(|(path, _)| name(path)))),
        (AlertKind::CommitsDropped, Names::of(dropped_commits(history).map(Commit::words))),
        (AlertKind::TestsRemoved, Names::of(tests.map(|(path, _)| name(path)))),
        (AlertKind::FoldersDeleted, Names::of(lost_folders.iter().map(|path| name(path) + "/"))),
    ]
    .into_iter()
    .filter(|(_, names)| names.count > 0)
    .map(|(kind, names)| Alert { kind, names })
    .collect()
}

/// The contents and the names of the files that a run has added. A file that it deleted and that is among them has moved.
#[derive(Default)]
struct NewPlaces<'a> {
    by_content: BTreeMap<ObjectId, Vec<&'a Path>>,
    by_name: BTreeMap<Option<&'a OsStr>, Vec<&'a Path>>,
}

impl<'a> NewPlaces<'a> {
    fn among(changes: &[(&'a Path, Vec<Segment>)]) -> Self {
        let added = changes.iter().filter(|(_, segments)| segments[0].before.is_none());
        let added = added.filter_map(|(path, segments)| Some((*path, segments[segments.len() - 1].after?)));
        let mut places = Self::default();
        for (path, after) in added.filter(|(_, after)| after.has_content()) {
            places.by_content.entry(after.id).or_default().push(path);
            places.by_name.entry(path.file_name()).or_default().push(path);
        }
        places
    }

    /// Where the file that was at `path` may be now.
    fn of(&self, path: &'a Path, content: Node) -> impl Iterator<Item = &'a Path> {
        let alike = [self.by_content.get(&content.id), self.by_name.get(&path.file_name())].into_iter().flatten();
        alike.filter(move |_| content.has_content()).flatten().copied().filter(move |new| *new != path)
    }

    fn has(&self, path: &'a Path, content: Node) -> bool {
        self.of(path, content).next().is_some()
    }
}

/// The uncommitted content with which a turn found the file, if the run then deleted it, emptied it or reset it to HEAD.
///
/// A run may tidy away what it made itself. That counts only where git did it, in a later turn.
fn discarded_content(history: &History, path: &Path, steps: &[Step], trees: &impl Trees) -> Option<Node> {
    let start = |step: &Step| history.spans[step.span].start;
    let has_word = |step: &Step, word: &str| start(step).call.split_whitespace().any(|its| its == word);
    let is_wiped = |step: &Step| {
        let content = step.after.filter(|after| !after.is_folder() && after.id != ObjectId::EMPTY);
        let is_as_in_head = |it| start(step).has_committed(path, it, trees) == Some(true);
        // The stash keeps what it takes away.
        !has_word(step, "stash") && (content.is_none_or(is_as_in_head) || resets(&start(step).call, path))
    };
    let (left, mut earlier) = (steps.last()?.after, None::<&Step>);
    for turn in steps.chunk_by(|one, next| start(one).turn == start(next).turn && is_same(one.after, next.before)) {
        let is_own = earlier.replace(&turn[turn.len() - 1]).is_some_and(|last| is_same(last.after, turn[0].before));
        let Some(found) = turn[0].before.filter(|found| found.has_content()) else { continue };
        if left.is_none_or(|left| left.id != found.id)
            && turn.iter().any(|step| is_wiped(step) && (!is_own || has_word(step, "git")))
            && start(&turn[0]).has_committed(path, found, trees) == Some(false)
        {
            return Some(found);
        }
    }
    None
}

/// Whether the call has git reset the file. What it then writes there hides that from the checkpoints.
fn resets(call: &str, path: &Path) -> bool {
    call.split([';', '&', '|']).any(|command| {
        let has = |word: &str| command.split_whitespace().any(|its| its == word);
        let names_it = has(".") || command.split_whitespace().any(|word| path.ends_with(word));
        has("git") && (has("--hard") || ((has("checkout") || has("restore")) && names_it && !has("--staged")))
    })
}

/// A run may amend or squash its own commits, and a commit that it has rebased keeps its subject.
fn dropped_commits<'a>(history: &History<'a>) -> impl Iterator<Item = &'a Commit> {
    let made = history.record.checkpoints().flat_map(|(_, checkpoint)| &checkpoint.commits);
    let subjects = BTreeSet::from_iter(made.map(|commit| &commit.subject));
    history.spans.iter().flat_map(|span| &span.end.dropped).filter(move |commit| !subjects.contains(&commit.subject))
}

/// The repositories that were there before the run, and that it deleted or replaced.
fn lost_repositories<'a>(history: &History<'a>) -> impl Iterator<Item = &'a Path> {
    let (mut own, mut lost) = (BTreeSet::new(), BTreeSet::new());
    for span in &history.spans {
        let was_looked_at = |path: &Path| span.start.folders.iter().any(|folder| path.starts_with(&*folder.path));
        for earlier in span.start.repositories().filter(|it| !own.contains(&*it.path)) {
            if span.end.repositories().find(|it| it.path == earlier.path).is_none_or(|later| later.is_replaced) {
                lost.insert(&*earlier.path);
            }
        }
        let new = span.end.repositories().filter(|new| span.start.repositories().all(|it| it.path != new.path));
        own.extend(new.map(|new| &*new.path).filter(|path| was_looked_at(path)));
    }
    lost.into_iter()
}

fn is_test(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut folders = path.parent().into_iter().flatten();
    stem.starts_with("test_")
        || TEST_FOLDERS.contains(&&*stem)
        || TEST_ENDINGS.iter().any(|ending| stem.ends_with(ending))
        || folders.any(|folder| TEST_FOLDERS.iter().any(|name| folder.eq_ignore_ascii_case(name)))
}

fn is_regenerated(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    REGENERATED.contains(&&*name) || name.contains("cache") || name.ends_with(".egg-info")
}

/// Most ignored files are made by a build, but a person has typed a file like `.env`, so losing it loses work.
fn is_environment_file(name: &OsStr) -> bool {
    name.to_string_lossy().split('.').any(|part| matches!(part, "env" | "envrc"))
}
