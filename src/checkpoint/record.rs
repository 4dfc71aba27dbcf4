//! The list of a run's checkpoints and rewinds, as it is stored. Fields may only be added.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::Deref;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::node::{Node, ObjectId};
use crate::domain::Millis;
use crate::domain::changes::Commit;
use crate::domain::coverage::Gap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Line {
    Checkpoint(Checkpoint),
    /// It is written before the first file is touched.
    Rewind(Rewind),
    /// The rewind before it has come to its end, at this time.
    Finished(Millis),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub time: Millis,
    pub turn: u32,
    /// The run may write from here to the next checkpoint, so what differs between the two is the run's.
    pub is_open: bool,
    /// The call that waited for it.
    pub call: String,
    /// How many calls that could write the run had finished.
    pub writes: Option<u64>,
    pub folders: Vec<Folder>,
    /// Only the gaps that no earlier checkpoint has.
    pub gaps: Vec<Gap>,
    pub shared_with: BTreeSet<String>,
    /// The commits made since the checkpoint before, and the files whose content they have saved.
    pub commits: Vec<Commit>,
    pub committed_files: BTreeSet<AnyPath>,
    /// The commits that a branch had at the checkpoint before, and none has now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<Commit>,
    /// It was taken late. What changed after this time may not be the run's.
    pub late_after: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    /// With no link in it.
    pub path: AnyPath,
    /// `None` where the folder is gone.
    pub tree: Option<Node>,
    /// The repository that the folder is in, if any, and then those within it.
    pub repositories: Vec<Repository>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Repository {
    /// The folder that has its `.git`.
    pub path: AnyPath,
    pub head: Option<String>,
    pub branch: Option<String>,
    /// A blob that lists its references.
    pub references: Option<ObjectId>,
    /// A tree of placeholders, with the id of each file at HEAD.
    pub committed: Option<ObjectId>,
    /// The commit that was its HEAD at the checkpoint before is not in it.
    pub is_replaced: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewind {
    pub time: Millis,
    pub is_undo: bool,
    /// A folder comes before what is in it. The store has each `from`, which is the rewind's own checkpoint.
    pub moves: Vec<Move>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub path: AnyPath,
    pub from: Option<Node>,
    pub to: Option<Node>,
    /// `from` may be somebody else's work, so only `--force` allows the move.
    pub is_forced: bool,
}

impl Move {
    /// Folders come and go with their files, and are not counted.
    pub fn is_of_file(&self) -> bool {
        [self.from, self.to].into_iter().flatten().any(|node| !node.is_folder())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Record(pub Vec<Line>);

impl Record {
    /// The checkpoints, each with its index among the lines.
    pub fn checkpoints(&self) -> impl DoubleEndedIterator<Item = (usize, &Checkpoint)> + Clone {
        self.0.iter().enumerate().filter_map(|(at, line)| match line {
            Line::Checkpoint(checkpoint) => Some((at, checkpoint)),
            _ => None,
        })
    }

    /// The last checkpoint, if no later one has ended the stretch of work that it began.
    pub fn open(&self) -> Option<&Checkpoint> {
        self.checkpoints().next_back().map(|(_, last)| last).filter(|last| last.is_open)
    }

    /// The run's folders, each once, in the order in which it came to them.
    pub fn folders(&self) -> Vec<&Path> {
        let mut seen = BTreeSet::new();
        let all = self.checkpoints().flat_map(|(_, checkpoint)| &checkpoint.folders);
        all.map(|folder| &*folder.path).filter(|path| seen.insert(*path)).collect()
    }

    /// The rewinds, each with its index among the lines, and whether it came to its end.
    pub fn rewinds(&self) -> impl Iterator<Item = (usize, &Rewind, bool)> {
        self.0.iter().enumerate().filter_map(|(at, line)| match line {
            Line::Rewind(rewind) => Some((at, rewind, matches!(self.0.get(at + 1), Some(Line::Finished(_))))),
            _ => None,
        })
    }

    /// The moves of the rewinds that were cut short, since the last one that wasn't.
    pub fn interrupted_moves(&self) -> Vec<&Move> {
        let mut moves = Vec::new();
        for (_, rewind, is_finished) in self.rewinds() {
            if is_finished { moves.clear() } else { moves.extend(&rewind.moves) }
        }
        moves
    }

    /// What `--undo` takes back, the next one last.
    ///
    /// A rewind that finishes another counts as one with it. What an undo overwrote by force can be had back too.
    pub fn undoable(&self) -> Vec<BTreeMap<&Path, Move>> {
        let (mut stack, mut was_cut_short) = (Vec::<BTreeMap<&Path, Move>>::new(), false);
        for (_, Rewind { is_undo, moves, .. }, is_finished) in self.rewinds() {
            let mut last = if *is_undo || was_cut_short { stack.pop().unwrap_or_default() } else { BTreeMap::new() };
            if *is_undo {
                let forced = moves.iter().filter(|it| it.is_forced).map(|it| (&*it.path, it.clone()));
                stack.push(forced.collect());
                stack.extend((!is_finished).then_some(last));
            } else {
                for new in moves {
                    let earlier = if new.is_forced { None } else { last.get(&*new.path) };
                    last.insert(&new.path, Move { from: earlier.map_or(new.from, |it| it.from), ..new.clone() });
                }
                stack.push(last);
            }
            stack.retain(|moves| !moves.is_empty());
            was_cut_short = !is_undo && !is_finished;
        }
        stack
    }
}

/// A path that JSON can hold even where it is no UTF-8. Then it is a list of bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Spelling", into = "Spelling")]
pub struct AnyPath(pub PathBuf);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<AnyPath> for Spelling {
    fn from(path: AnyPath) -> Self {
        path.to_str().map_or_else(|| Self::Bytes(path.as_os_str().as_bytes().into()), |text| Self::Text(text.into()))
    }
}

impl From<Spelling> for AnyPath {
    fn from(spelling: Spelling) -> Self {
        Self(match spelling {
            Spelling::Text(text) => text.into(),
            Spelling::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}

impl Deref for AnyPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}
