//! What a run did to each path, from one checkpoint to the next. What happened between its turns is no part of that.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::node::{Node, ObjectId, is_same};
use super::privacy::Privacy;
use super::record::{AnyPath, Checkpoint, Record, Repository};
use crate::domain::coverage::Gap;
use crate::domain::text::one_line;

/// What the history needs of the store.
pub trait Trees {
    /// Calls `found` for `path` and for each path below it, where the two sides differ.
    fn compare(&self, path: &Path, from: Option<Node>, to: Option<Node>, found: &mut Found) -> io::Result<()>;

    /// Calls `found` with the folder and the name of each file below `path`, except in the folders that are `visited`.
    fn visit(&self, path: &Path, folder: Node, visited: &mut Visited, found: &mut FoundFile) -> io::Result<()>;

    /// Whether the file at `path` in a [`Repository::committed`] tree has this content.
    fn is_committed(&self, committed: ObjectId, path: &Path, content: Node) -> bool;
}

pub type Found<'a> = dyn FnMut(&Path, Option<Node>, Option<Node>) + 'a;

pub type FoundFile<'a> = dyn FnMut(&Path, &OsStr, Node) + 'a;
pub type Visited = HashSet<(PathBuf, ObjectId)>;

/// Which of a run's changes are meant. The default is all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub first_turn: u32,
    pub last_turn: Option<u32>,
    /// Checkpoints are counted from 1.
    pub first_checkpoint: usize,
    /// Absolute. Each stands for all below it too.
    pub paths: Vec<AnyPath>,
}

impl Selection {
    /// Without a turn it is the whole run.
    pub fn of_turn(turn: Option<u32>) -> Self {
        Self { first_turn: turn.unwrap_or_default(), last_turn: turn, ..Self::default() }
    }
}

/// The time from an open checkpoint to the next.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub start: &'a Checkpoint,
    pub end: &'a Checkpoint,
    /// The place of `end` among the record's lines.
    pub ends_at: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// Its place in [`History::spans`].
    pub span: usize,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

/// Steps of one path with nobody else's change between them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub before: Option<Node>,
    pub after: Option<Node>,
}

pub struct History<'a> {
    pub record: &'a Record,
    pub spans: Vec<Span<'a>>,
    /// By absolute path, the oldest first.
    pub steps: BTreeMap<PathBuf, Vec<Step>>,
    /// Where the run first worked.
    pub main_folder: &'a Path,
    privacy: Privacy,
}

impl<'a> History<'a> {
    pub fn of(record: &'a Record, selection: &Selection, trees: &impl Trees) -> io::Result<Self> {
        let turns = selection.first_turn..=selection.last_turn.unwrap_or(u32::MAX);
        let pairs = record.checkpoints().zip(record.checkpoints().skip(1));
        let spans = pairs.map(|((_, start), (ends_at, end))| Span { start, end, ends_at });
        let spans = spans.skip(selection.first_checkpoint.saturating_sub(1));
        let spans = Vec::from_iter(spans.filter(|span| span.start.is_open && turns.contains(&span.start.turn)));
        let mut steps = BTreeMap::<PathBuf, Vec<Step>>::new();
        for (span, Span { start, end, .. }) in spans.iter().enumerate() {
            for folder in &start.folders {
                let Some(later) = end.folders.iter().find(|later| later.path == folder.path) else { continue };
                trees.compare(&folder.path, folder.tree, later.tree, &mut |path, before, after| {
                    if selection.paths.is_empty() || selection.paths.iter().any(|meant| path.starts_with(&**meant)) {
                        let of_path = steps.entry(path.into()).or_default();
                        // One of the run's folders can lie in another.
                        if of_path.last().is_none_or(|last| last.span != span) {
                            of_path.push(Step { span, before, after });
                        }
                    }
                })?;
            }
        }
        let main_folder = record.folders().first().copied().unwrap_or(Path::new("/"));
        let privacy = if steps.is_empty() { Privacy::default() } else { Privacy::of(record, trees)? };
        Ok(Self { record, spans, steps, main_folder, privacy })
    }

    /// Each path that the run has left otherwise than it found it.
    pub fn changes(&self) -> impl Iterator<Item = (&Path, Vec<Segment>)> {
        self.steps.iter().map(|(path, steps)| (&**path, segments(steps))).filter(|(_, segments)| !segments.is_empty())
    }

    /// How many of the run's folders have changes.
    pub fn changed_folders(&self) -> usize {
        let folders = self.record.folders();
        let innermost = |(path, _): (&Path, _)| folders.iter().filter(|folder| path.starts_with(folder)).max();
        BTreeSet::from_iter(self.changes().filter_map(innermost)).len()
    }

    pub fn is_private(&self, path: &Path) -> bool {
        self.steps.get(path).is_some_and(|steps| self.privacy.covers(path, steps))
    }

    /// The path as an operator is shown it.
    pub fn name(&self, path: &Path) -> String {
        name_from(self.main_folder, path)
    }

    /// The paths that a rewind has left as the first step found them, and that the run has not changed since.
    pub fn rewound(&self) -> BTreeSet<&'a Path> {
        let finished = self.record.rewinds().filter(|(.., is_finished)| *is_finished);
        let moves = finished.flat_map(|(at, rewind, _)| rewind.moves.iter().map(move |it| (&*it.path, (at, it.to))));
        let stands = |path: &Path, at: usize, to: Option<Node>| {
            let ends = self.steps.get(path).and_then(|steps| steps.first().zip(steps.last()));
            ends.is_some_and(|(first, last)| at > self.spans[last.span].ends_at && is_same(to, first.before))
        };
        // Of several moves of one path, the last counts.
        let mut last_moves = BTreeMap::new();
        last_moves.extend(moves);
        last_moves.into_iter().filter(|(path, (at, to))| stands(path, *at, *to)).map(|(path, _)| path).collect()
    }

    pub fn shared_with(&self) -> BTreeSet<String> {
        let checkpoints = self.spans.iter().flat_map(|span| [span.start, span.end]);
        checkpoints.flat_map(|checkpoint| checkpoint.shared_with.iter().cloned()).collect()
    }

    /// `writes` is how many calls that could write the run has finished by now, where that is known.
    pub fn gaps(&self, writes: Option<u64>) -> Vec<Gap> {
        let mut gaps = Vec::from_iter(Some(uncovered_calls(self.record, writes)).filter(|it| *it > 0).map(Gap::Calls));
        gaps.extend(self.record.open().filter(|open| !open.folders.is_empty()).map(|open| Gap::Open(open.turn)));
        let late = self.spans.iter().filter(|span| span.end.late_after.is_some() && !span.start.folders.is_empty());
        gaps.extend(late.map(|span| Gap::Late(span.start.turn)));
        for gap in self.record.checkpoints().flat_map(|(_, checkpoint)| &checkpoint.gaps) {
            let alike = gaps.iter_mut().find_map(|known| match (known, gap) {
                (Gap::LeftOut(its, known), Gap::LeftOut(why, more)) if its == why => Some((known, more)),
                _ => None,
            });
            match alike {
                Some((known, more)) => known.merge(more),
                None => gaps.push(gap.clone()),
            }
        }
        gaps.sort_by_key(|gap| !gap.is_surprise());
        gaps
    }
}

/// The calls that could write, and that finished while no checkpoint of any folder was open.
fn uncovered_calls(record: &Record, writes_now: Option<u64>) -> u64 {
    let counts = record.checkpoints().map(|(_, it)| (it.writes, it.is_open && !it.folders.is_empty()));
    let (mut uncovered, mut uncovered_from) = (0, Some(0));
    for (writes, covers) in counts.chain([(writes_now, true)]) {
        uncovered += writes.zip(uncovered_from).map_or(0, |(writes, from): (u64, u64)| writes.saturating_sub(from));
        uncovered_from = if covers { None } else { writes };
    }
    uncovered
}

/// Joins a path's steps. There are several segments where somebody else changed it between two of the run's turns.
pub fn segments(steps: &[Step]) -> Vec<Segment> {
    let mut standing = Vec::<&Step>::new();
    for step in steps {
        // A rewind, or a person, has taken earlier steps back.
        if standing.last().is_some_and(|last| !is_same(last.after, step.before))
            && let Some(at) = standing.iter().rposition(|earlier| is_same(earlier.before, step.before))
        {
            standing.truncate(at);
        }
        standing.push(step);
    }
    let joined = standing.chunk_by(|one, next| is_same(one.after, next.before));
    let joined = joined.map(|steps| Segment { before: steps[0].before, after: steps[steps.len() - 1].after });
    joined.filter(|segment| !is_same(segment.before, segment.after)).collect()
}

/// `path` from `folder` where it lies below that, as one safe line.
pub fn name_from(folder: &Path, path: &Path) -> String {
    one_line(&path_below(folder, path).unwrap_or(path).to_string_lossy().replace('\n', "^J"), 1_000)
}

/// `path` relative to `top`. `None` for `top` itself, and for what is not below it.
pub fn path_below<'a>(top: &Path, path: &'a Path) -> Option<&'a Path> {
    path.strip_prefix(top).ok().filter(|below| !below.as_os_str().is_empty())
}

impl Checkpoint {
    pub fn repositories(&self) -> impl Iterator<Item = &Repository> {
        self.folders.iter().flat_map(|folder| &folder.repositories)
    }

    /// Whether HEAD had this content at `path`. `None` outside a repository, and where HEAD's files are not known.
    pub fn has_committed(&self, path: &Path, content: Node, trees: &impl Trees) -> Option<bool> {
        let around = self.repositories().filter(|repository| path.starts_with(&*repository.path));
        let innermost = around.max_by_key(|repository| repository.path.as_os_str().len())?;
        Some(trees.is_committed(innermost.committed?, path.strip_prefix(&*innermost.path).ok()?, content))
    }
}
