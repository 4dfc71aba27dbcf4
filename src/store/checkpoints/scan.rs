//! Stores one folder as it is now: walks it, reads the files that have changed, and writes the trees.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustix::fs::Mode;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Checkpoints;
use super::folder::TO_READ;
use super::ignoring::Rules;
use super::objects::{BLOB, TREE, id_of};
use super::repositories::Facts;
use super::seen::{Seen, key_of};
use super::trees::{TreeReader, encode};
use super::walk::{Item, Keeping, Tally, Walk, fingerprint_of};
use crate::checkpoint::history::name_from;
use crate::checkpoint::jobs::{Limits, TIME_LIMIT};
use crate::checkpoint::node::{Node, ObjectId};
use crate::checkpoint::record::{AnyPath, Folder};
use crate::domain::Millis;
use crate::domain::coverage::{Gap, Omission, Problem};
use crate::store::git::top_of;

/// Git is asked about this many of a folder's repositories. The others' files are kept all the same.
const MOST_REPOSITORIES: usize = 100;
/// Each thread that reads files gets at least this many, and there are at most so many threads.
const FILES_FOR_A_THREAD: usize = 50;
const MOST_THREADS: usize = 4;

pub struct Scanned {
    pub folder: Folder,
    pub gaps: Vec<Gap>,
    pub new_bytes: u64,
}

/// A folder that has been walked. It has no `root` where it is gone.
struct Walked {
    root: Option<Item>,
    tally: Tally,
    repositories: Vec<(PathBuf, Facts, Option<ObjectId>)>,
}

impl Checkpoints {
    /// What a checkpoint of this folder would leave out.
    pub(super) fn survey(&self, folder: &str, limits: &Limits) -> Vec<Gap> {
        let walked = self.allowed_folder(folder).and_then(|path| {
            let earlier = Seen::load(&self.seen_path(&path));
            let known = |top: &Path, facts: &Facts| earlier.committed.get(&head_key(top, facts)).copied();
            let walked = self.walk(&path, Keeping::Afresh, limits, &earlier, known)?;
            self.check_room(walked.tally.unread_bytes, limits).map(|()| walked)
        });
        walked.map_or_else(|why| vec![Gap::Folder(folder.into(), why)], |walked| gaps_of(walked.tally))
    }

    /// The folder's path without links. A folder that holds all of a person's files is no workspace.
    pub(super) fn allowed_folder(&self, folder: &str) -> Result<PathBuf, Problem> {
        let path = Some(Path::new(folder)).filter(|path| path.is_absolute());
        let path = path.ok_or(io::Error::from(io::ErrorKind::NotFound))?.canonicalize()?;
        let home = self.home.as_ref().and_then(|home| home.canonicalize().ok()).unwrap_or_else(|| "/".into());
        if home.starts_with(&path) { Err(Problem::Home) } else { Ok(path) }
    }

    /// With `continues`, the run has an earlier checkpoint of the folder, and this one keeps all that it kept.
    pub(super) fn scan(&self, path: &Path, continues: bool, limits: &Limits) -> Result<Scanned, Problem> {
        let (began, earlier, mut seen) = (super::now(), Seen::load(&self.seen_path(path)), Seen::default());
        let mut walk = |keeping| {
            let committed = |top: &Path, facts: &Facts| {
                let key = head_key(top, facts);
                let tree = earlier.committed.get(&key).copied().or_else(|| self.store_committed(top, facts, path))?;
                seen.committed.insert(key, tree);
                Some(tree)
            };
            let walked = self.walk(path, keeping, limits, &earlier, committed)?;
            self.check_room(walked.tally.unread_bytes, limits).map(|()| walked)
        };
        let Walked { mut root, mut tally, repositories } = match continues {
            // A run that floods its folder must not cost the way back for the files that were there.
            true => walk(Keeping::AsBefore).or_else(|why| match why {
                Problem::Failed(_) | Problem::TookTooLong => Err(why),
                _ if earlier.entries.is_empty() => Err(why),
                _ => walk(Keeping::OnlyAsBefore),
            })?,
            false => walk(Keeping::Afresh)?,
        };
        if let Some(root) = &mut root {
            let outcome = self.read_files(path, root, &mut tally, began);
            seen.entries.reserve(tally.files);
            self.store_trees(root, &earlier, &mut seen, outcome.is_ok())?;
            if seen != earlier {
                seen.save(&self.seen_path(path))?;
            }
            outcome?;
        }
        let repositories = repositories.into_iter().map(|(top, facts, tree)| self.store_repository(&top, facts, tree));
        let folder = Folder {
            path: AnyPath(path.to_owned()),
            tree: root.map(|root| root.entry.node),
            repositories: repositories.collect::<Result<_, _>>()?,
        };
        Ok(Scanned { folder, new_bytes: tally.unread_bytes, gaps: gaps_of(tally) })
    }

    /// `committed` gives the tree of the files at a repository's HEAD.
    fn walk(
        &self,
        root: &Path,
        keeping: Keeping,
        limits: &Limits,
        earlier: &Seen,
        mut committed: impl FnMut(&Path, &Facts) -> Option<ObjectId>,
    ) -> Result<Walked, Problem> {
        let mut repositories = Vec::new();
        let mut on_repository = |top: &Path| {
            let facts = if repositories.len() < MOST_REPOSITORIES { Facts::of(top) } else { Facts::default() };
            let rules = Rules::new(top, &facts.ignore_files, committed(top, &facts));
            repositories.push((top.to_owned(), facts, rules.committed));
            rules
        };
        let around = top_of(root).filter(|top| *top != root).and_then(|top| on_repository(top).down_to(root));
        let about = match root.canonicalize() {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error.into()),
            // A link in the folder's place, or above it, leads elsewhere.
            real => real.ok().filter(|real| real == root).and_then(|_| root.metadata().ok()),
        };
        let Some(about) = about.filter(fs::Metadata::is_dir) else {
            return Ok(Walked { root: None, tally: Tally::default(), repositories });
        };
        let skipped = limits.harness_homes.iter().chain([&self.state_dir]).filter_map(|it| it.canonicalize().ok());
        let mut walk = Walk {
            root,
            keeping,
            limits,
            skipped: &Vec::from_iter(skipped),
            earlier,
            trees: TreeReader::new(self),
            on_repository: &mut on_repository,
            began: super::now(),
            tally: Tally::default(),
        };
        let children = walk.root(&around.unwrap_or_else(|| Rules::new(root, &[], None)))?;
        let mut item = Item { key: key_of(root), children, ..Item::default() };
        item.entry.node = Node::folder(about.mode(), ObjectId::default());
        Ok(Walked { root: Some(item), tally: walk.tally, repositories })
    }

    /// Stores each unread file. One that it has not come to is still unread afterwards.
    fn read_files(&self, path: &Path, root: &mut Item, tally: &mut Tally, began: Millis) -> Result<(), Problem> {
        fn collect<'a>(folder: &Path, items: &'a mut [Item], unread: &mut Vec<(PathBuf, &'a mut Item)>) {
            for item in items.iter_mut().filter(|item| item.unread.is_some() || !item.children.is_empty()) {
                let path = folder.join(&item.name);
                if item.unread.is_some() {
                    unread.push((path, item))
                } else {
                    collect(&path, &mut item.children, unread)
                }
            }
        }
        let mut unread = Vec::new();
        collect(path, &mut root.children, &mut unread);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = (unread.len() / FILES_FOR_A_THREAD).clamp(1, cores.min(MOST_THREADS));
        let (unread, tally) = (Mutex::new(unread), Mutex::new(tally));
        let work = || {
            while let Some((file, item)) = { unread.lock().pop() } {
                if super::now() - began > TIME_LIMIT {
                    return Err(Problem::TookTooLong);
                }
                let node = &mut item.entry.node;
                match self.store_file(&file, node.is_link())? {
                    Stored::Content(id) => node.id = id,
                    Stored::Gone => item.name.clear(),
                    Stored::Unreadable(id) => {
                        *node = Node::placeholder(Some(Omission::Unreadable), id).with_privacy(node.is_private());
                        tally.lock().left_out.entry(Omission::Unreadable).or_default().push(&name_from(path, &file));
                    }
                }
                item.unread = None;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let others = Vec::from_iter((1..threads).map(|_| scope.spawn(work)));
            others.into_iter().fold(work(), |outcome, other| outcome.and(other.join().unwrap_or(Ok(()))))
        })
    }

    /// An error is the store's. What goes wrong with the file itself is no error.
    fn store_file(&self, path: &Path, is_link: bool) -> io::Result<Stored> {
        // A file that shrinks while it is read is read again.
        for _ in 0..3 {
            if is_link && let Ok(target) = fs::read_link(path) {
                return self.store_bytes(BLOB, target.as_os_str().as_bytes()).map(Stored::Content);
            }
            let file = rustix::fs::open(path, TO_READ, Mode::empty()).ok().map(File::from).filter(|_| !is_link);
            let Some((about, file)) = file.and_then(|file| Some((file.metadata().ok()?, file))) else { break };
            match about.is_file().then(|| self.store(BLOB, about.size(), file)) {
                Some(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {}
                Some(stored) => return stored.map(Stored::Content),
                None => break,
            }
        }
        Ok(path.symlink_metadata().map_or(Stored::Gone, |about| Stored::Unreadable(fingerprint_of(&about))))
    }

    /// Notes in `seen` what is known of `item` and of all below it. Without `is_whole` no tree is written.
    fn store_trees(&self, item: &mut Item, earlier: &Seen, seen: &mut Seen, is_whole: bool) -> io::Result<()> {
        item.children.retain(|child| !child.name.is_empty());
        item.children.iter_mut().try_for_each(|child| self.store_trees(child, earlier, seen, is_whole))?;
        if item.entry.node.is_folder() && is_whole {
            let tree = encode(item.children.iter().map(|child| (&*child.name, child.entry.node)).collect());
            item.entry.node.id = id_of(TREE, &tree);
            if earlier.entries.get(&item.key).is_none_or(|earlier| earlier.node.id != item.entry.node.id) {
                self.store_bytes(TREE, &tree)?;
            }
        }
        item.entry.stamp = if item.unread.is_some() { 0 } else { item.entry.stamp };
        seen.entries.insert(item.key, item.entry);
        Ok(())
    }
}

enum Stored {
    Content(ObjectId),
    /// With its fingerprint.
    Unreadable(ObjectId),
    Gone,
}

fn head_key(top: &Path, facts: &Facts) -> u64 {
    xxh3_64_with_seed(facts.head.as_deref().unwrap_or_default().as_bytes(), key_of(top))
}

fn gaps_of(tally: Tally) -> Vec<Gap> {
    tally.left_out.into_iter().map(|(why, names)| Gap::LeftOut(why, names)).collect()
}
