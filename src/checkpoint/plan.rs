//! The plan of a rewind or of its undo: what goes where, and which of that may be somebody else's work.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::history::{History, segments};
use super::node::{Node, ObjectId, is_same};
use super::record::{AnyPath, Move, Record};
use crate::domain::Millis;
use crate::domain::wakeup::hashed;

/// The system dates files by a clock that is this much coarser.
const FILE_TIME_LAG: Millis = 20;

/// The run's folders as they are now. No link is followed, so nothing is below one.
pub trait Workspace {
    fn look(&self, path: &Path) -> io::Result<Option<OnDisk>>;
    fn children(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;
}

/// What is at a path now.
#[derive(Clone, Copy, Debug)]
pub struct OnDisk {
    pub node: Node,
    /// The id that a placeholder for it would have.
    pub fingerprint: ObjectId,
    pub changed_at: Millis,
    /// When its content was last written. Renaming the file leaves this as it was.
    pub written_at: Millis,
}

/// Why a move needs `--force`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conflict {
    ChangedSince,
    /// Somebody changed it between two of the run's turns, and that change would go too.
    ChangedBetween,
    /// It changed after the run was last seen, and before the late checkpoint.
    MayBeLater,
    /// The run didn't put it there, and it has the place of something that is to come back.
    InTheWay,
    /// It is older than the change that put it there, and something that no checkpoint has is gone.
    MayBeOnlyCopy,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub moves: BTreeMap<PathBuf, Move>,
    pub conflicts: BTreeMap<PathBuf, Conflict>,
    /// What the run changed, and no checkpoint has the content of.
    pub not_kept: Vec<PathBuf>,
}

/// What one path is to become.
struct Want {
    target: Option<Node>,
    /// How the run left it, and how rewinds have since.
    left: Option<Node>,
    rewound: Vec<Option<Node>>,
    is_mixed: bool,
    late_after: Option<Millis>,
}

impl Plan {
    /// Puts each path of `history` back to how its first step found it.
    pub fn rewind(history: &History, workspace: &impl Workspace) -> io::Result<Self> {
        let mut rewound = BTreeMap::<&Path, Vec<_>>::new();
        // What an undo brings back can be a person's edit, which a forced rewind had overwritten.
        for (at, rewind, _) in history.record.rewinds().filter(|(_, rewind, _)| !rewind.is_undo) {
            rewind.moves.iter().for_each(|it| rewound.entry(&it.path).or_default().push((at, it)));
        }
        let wants = history.steps.iter().filter_map(|(path, steps)| {
            let (segments, last) = (segments(steps), steps.last()?);
            let since = rewound.get(&**path).into_iter().flatten();
            let since = since.filter(|(at, _)| *at > history.spans[last.span].ends_at);
            let rewound = Vec::from_iter(since.map(|(_, it)| it.to));
            let target = segments.first().map_or(last.after, |first| first.before);
            let late_after = steps.iter().filter_map(|step| history.spans[step.span].end.late_after).min();
            // An ignored folder that the run has made stays, since nobody knows whose the files in it are.
            let is_new_and_unseen = target.is_none() && last.after.is_some_and(Node::is_unseen_folder);
            let is_changed = (!segments.is_empty() || !rewound.is_empty()) && !is_new_and_unseen;
            let want = Want { target, left: last.after, rewound, is_mixed: segments.len() > 1, late_after };
            is_changed.then_some((&**path, want))
        });
        let mut plan = Self::reach(history.record, wants, workspace)?;
        plan.protect_what_was_only_moved(history, workspace)?;
        Ok(plan)
    }

    /// A run that renames an ignored folder has lost nothing, but deleting the new one would.
    fn protect_what_was_only_moved(&mut self, history: &History, workspace: &impl Workspace) -> io::Result<()> {
        if self.not_kept.is_empty() {
            return Ok(());
        }
        let coming = BTreeSet::from_iter(self.moves.values().filter_map(|it| Some(it.to?.id)));
        let goes = |it: &&mut Move| it.from.is_some_and(|from| from.has_content() && !coming.contains(&from.id));
        for going in self.moves.values_mut().filter(goes).filter(|it| !it.is_forced) {
            let began = history.steps.get(&*going.path).map(|steps| history.spans[steps[0].span].start.time);
            let written = workspace.look(&going.path)?.map(|found| found.written_at);
            if written.zip(began).is_some_and(|(written, began)| written < began - FILE_TIME_LAG) {
                going.is_forced = true;
                self.conflicts.insert(going.path.0.clone(), Conflict::MayBeOnlyCopy);
            }
        }
        Ok(())
    }

    /// `None` where there is no rewind to take back.
    pub fn undo(record: &Record, workspace: &impl Workspace) -> Option<io::Result<Self>> {
        let want = |Move { from, to, .. }| Want {
            target: from,
            left: to,
            rewound: Vec::new(),
            is_mixed: false,
            late_after: None,
        };
        let wants = record.undoable().pop()?.into_iter().map(|(path, done)| (path, want(done)));
        Some(Self::reach(record, wants, workspace))
    }

    /// Names the plan, so that only the one that an operator has seen is carried out.
    pub fn digest(&self) -> String {
        hashed(&format!("{:?}", self.moves))
    }

    pub fn file_moves(&self) -> impl Iterator<Item = &Move> {
        self.moves.values().filter(|it| it.is_of_file())
    }

    fn reach<'a>(
        record: &Record,
        wants: impl Iterator<Item = (&'a Path, Want)>,
        workspace: &impl Workspace,
    ) -> io::Result<Self> {
        let interrupted = BTreeMap::from_iter(record.interrupted_moves().into_iter().map(|it| (&*it.path, it)));
        let mut plan = Self::default();
        for (path, want) in wants {
            if want.target.is_some_and(|target| !target.is_kept()) {
                plan.not_kept.push(path.into());
                continue;
            }
            let found = workspace.look(path)?;
            let now = found.map(|found| found.node);
            // A move that was cut short leaves its path empty, or with a folder that is half made.
            let is_half_moved = interrupted.get(path).is_some_and(|cut_short| {
                now.is_none_or(Node::is_folder) || is_same(now, cut_short.from) || is_same(now, cut_short.to)
            });
            if !is_same(now, want.target) {
                plan.add(path, now, want.target, if is_half_moved { None } else { want.conflict(found) });
            }
        }
        plan.make_way_from_above(&record.folders(), workspace)?;
        plan.settle_folders_that_go(workspace)?;
        Ok(plan)
    }

    fn add(&mut self, path: &Path, from: Option<Node>, to: Option<Node>, conflict: Option<Conflict>) {
        self.moves.insert(path.into(), Move { path: AnyPath(path.into()), from, to, is_forced: conflict.is_some() });
        self.conflicts.extend(conflict.map(|conflict| (path.into(), conflict)));
    }

    /// All that comes back needs real folders above it.
    fn make_way_from_above(&mut self, roots: &[&Path], workspace: &impl Workspace) -> io::Result<()> {
        let coming = self.moves.values().filter(|it| it.to.is_some());
        let above = coming.flat_map(|it| it.path.ancestors().skip(1));
        let above = above.filter(|folder| roots.iter().any(|root| folder.starts_with(root)));
        for folder in BTreeSet::from_iter(above.map(Path::to_owned)) {
            let now = workspace.look(&folder)?.map(|found| found.node);
            match self.moves.get(&folder) {
                Some(planned) if planned.to.is_some_and(Node::is_folder) => {}
                _ if now.is_some_and(Node::is_folder) => self.leave(&folder),
                _ => {
                    let usual = Node::folder(0o755, ObjectId::default());
                    self.add(&folder, now, Some(usual), now.map(|_| Conflict::InTheWay));
                }
            }
        }
        Ok(())
    }

    /// A folder that the run made stays for as long as anything else is in it, unless a file must have its place.
    fn settle_folders_that_go(&mut self, workspace: &impl Workspace) -> io::Result<()> {
        let goes = |it: &&Move| it.from.is_some_and(Node::is_folder) && !it.to.is_some_and(Node::is_folder);
        for Move { path, to, .. } in Vec::from_iter(self.moves.values().rev().filter(goes).cloned()) {
            let mut others = workspace.children(&path)?;
            others.retain(|child| !self.moves.contains_key(child));
            if to.is_none() && !others.is_empty() {
                self.leave(&path);
                continue;
            }
            while let Some(other) = others.pop() {
                let now = workspace.look(&other)?.map(|found| found.node);
                if now.is_some_and(Node::is_folder) {
                    others.extend(workspace.children(&other)?.into_iter().filter(|it| !self.moves.contains_key(it)));
                }
                self.add(&other, now, None, Some(Conflict::InTheWay));
            }
        }
        Ok(())
    }

    fn leave(&mut self, path: &Path) {
        self.moves.remove(path);
        self.conflicts.remove(path);
    }
}

impl Want {
    fn conflict(&self, found: Option<OnDisk>) -> Option<Conflict> {
        let now = found.map(|found| found.node);
        let is_as_left = match (self.left, found) {
            (Some(left), Some(found)) if left.is_unseen_folder() => found.node.is_folder(),
            (Some(left), Some(found)) if !left.is_kept() => left.id == found.fingerprint,
            _ => is_same(self.left, now),
        };
        let is_as_rewound = self.rewound.iter().any(|rewound| is_same(*rewound, now));
        let file = found.filter(|found| !found.node.is_folder());
        let may_be_later = file.zip(self.late_after).is_some_and(|(file, after)| file.changed_at > after);
        match () {
            () if !is_as_left && !is_as_rewound => Some(Conflict::ChangedSince),
            () if self.is_mixed => Some(Conflict::ChangedBetween),
            () => (may_be_later && !is_as_rewound).then_some(Conflict::MayBeLater),
        }
    }
}
