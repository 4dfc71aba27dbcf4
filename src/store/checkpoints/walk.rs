//! Walks a folder, and decides for each thing in it whether a checkpoint keeps it. No file's content is read here.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::folder::DRAFT;
use super::ignoring::Rules;
use super::seen::{self, Entry, Seen, key_of};
use super::trees::TreeReader;
use crate::checkpoint::history::name_from;
use crate::checkpoint::jobs::{Limits, TIME_LIMIT};
use crate::checkpoint::node::{Node, ObjectId};
use crate::domain::Millis;
use crate::domain::coverage::{Omission, Problem};
use crate::domain::text::Names;

/// Files, links and folders, of one workspace.
const MOST_FILES: usize = 500_000;
const DEEPEST: usize = 200;
const LARGEST_IGNORED_FILE: u64 = 1 << 20;

/// A file, link or folder that the walk has found.
#[derive(Default)]
pub struct Item {
    pub name: OsString,
    pub key: u64,
    pub entry: Entry,
    /// The size of a file or link whose content must be read, since the id in its `entry` is not known.
    pub unread: Option<u64>,
    pub children: Vec<Item>,
}

/// How far a walk goes by the checkpoint before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Keeping {
    /// The ignore rules alone decide.
    Afresh,
    /// What was kept stays kept, and what was left out stays so, whatever the run does to the rules meanwhile.
    AsBefore,
    /// The same, and nothing new is kept.
    OnlyAsBefore,
}

pub struct Walk<'a> {
    pub root: &'a Path,
    pub keeping: Keeping,
    pub limits: &'a Limits,
    pub skipped: &'a [PathBuf],
    pub earlier: &'a Seen,
    pub trees: TreeReader<'a>,
    /// Gives the rules of the repository whose top this is.
    pub on_repository: &'a mut dyn FnMut(&Path) -> Rules,
    pub began: Millis,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    pub files: usize,
    pub bytes: u64,
    pub unread_bytes: u64,
    pub left_out: BTreeMap<Omission, Names>,
}

/// What an entry inherits from the folders above it.
#[derive(Clone, Copy)]
struct Context<'a> {
    rules: &'a Rules,
    /// A rule matches a folder above it.
    is_ignored: bool,
    depth: usize,
}

impl Walk<'_> {
    pub fn root(&mut self, rules: &Rules) -> Result<Vec<Item>, Problem> {
        let listed = fs::read_dir(self.root)?.collect::<Result<_, _>>()?;
        self.folder(self.root, listed, Context { rules, is_ignored: false, depth: 0 })
    }

    fn folder(&mut self, path: &Path, listed: Vec<DirEntry>, mut context: Context) -> Result<Vec<Item>, Problem> {
        if super::now() - self.began > TIME_LIMIT {
            return Err(Problem::TookTooLong);
        }
        let listed = Vec::from_iter(listed.into_iter().map(|found| (found.file_name(), found)));
        let has = |wanted: &str| listed.iter().any(|(name, _)| name == wanted);
        let mut own_rules = has(".git").then(|| (self.on_repository)(path));
        context.is_ignored &= own_rules.is_none();
        if has(".gitignore") {
            own_rules = Some(own_rules.unwrap_or_else(|| context.rules.clone()).with_file_of(path));
        }
        let context =
            Context { rules: own_rules.as_ref().unwrap_or(context.rules), depth: context.depth + 1, ..context };
        let (mut items, mut child) = (Vec::with_capacity(listed.len()), path.to_owned());
        for (name, found) in listed.into_iter().filter(|(name, _)| name != ".git" && name != DRAFT) {
            child.push(&name);
            match found.metadata() {
                Ok(about) => items.extend(self.item(&child, &about, context)?.map(|item| Item { name, ..item })),
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                Err(_) => {
                    let node = self.leave_out(&child, Omission::Unreadable, None);
                    let entry = Entry { node, ..Entry::default() };
                    items.push(Item { name, key: key_of(&child), entry, ..Item::default() });
                }
            }
            child.pop();
        }
        Ok(items)
    }

    /// `None` for what is no part of a checkpoint, such as a socket.
    fn item(&mut self, path: &Path, about: &Metadata, context: Context) -> Result<Option<Item>, Problem> {
        let (key, Context { rules, .. }) = (key_of(path), context);
        let was_folder = |node: Node| node.is_folder() || node.is_unseen_folder();
        let earlier = self.earlier.entries.get(&key).filter(|earlier| was_folder(earlier.node) == about.is_dir());
        let is_ours = about.is_dir() && self.skipped.iter().any(|skipped| skipped == path);
        if is_ours || !(about.is_dir() || about.is_file() || about.is_symlink()) {
            return Ok(None);
        }
        if self.keeping == Keeping::OnlyAsBefore && !self.earlier.entries.contains_key(&key) {
            self.leave_out(path, Omission::Overflow, Some(about).filter(|about| !about.is_dir()));
            return Ok(None);
        }
        self.tally.files += 1;
        if self.tally.files > MOST_FILES {
            return Err(Problem::TooManyFiles(MOST_FILES));
        }
        let known = earlier.filter(|earlier| earlier.rules == rules.hash);
        let is_matched = known.map_or_else(|| rules.matches(path, about.is_dir()), |known| known.is_matched);
        let is_committed = || self.trees.find(rules.committed?, path.strip_prefix(&rules.top).ok()?);
        let is_ignored = (is_matched || context.is_ignored) && is_committed().is_none();
        let before = if self.keeping == Keeping::Afresh { None } else { earlier.map(|earlier| earlier.node) };

        let mut item =
            Item { key, entry: Entry { rules: rules.hash, is_matched, ..Entry::default() }, ..Item::default() };
        if about.is_dir() {
            let was_ignored = before.map(|before| before.omission() == Some(Omission::IgnoredFolder));
            let list = || (context.depth < DEEPEST).then(|| fs::read_dir(path))?.ok()?.collect::<Result<_, _>>().ok();
            item.entry.node = match was_ignored.unwrap_or(is_ignored) {
                true => self.leave_out(path, Omission::IgnoredFolder, None),
                false => match list() {
                    Some(listed) => {
                        let context = Context { is_ignored: context.is_ignored || is_matched, ..context };
                        item.children = self.folder(path, listed, context)?;
                        Node::folder(about.mode(), ObjectId::default())
                    }
                    None => self.leave_out(path, Omission::Unreadable, None),
                },
            };
            return Ok(Some(item));
        }

        let is_private = is_ignored || before.is_some_and(Node::is_private);
        let node = if about.size() > self.limits.file_bytes {
            self.leave_out(path, Omission::TooLarge, Some(about))
        } else if about.size() > LARGEST_IGNORED_FILE && is_private && !before.is_some_and(Node::is_kept) {
            self.leave_out(path, Omission::LargeIgnored, Some(about))
        } else {
            let stamp = seen::stamp(about, self.began);
            let unchanged = earlier.filter(|earlier| Some(earlier.stamp) == stamp && earlier.node.has_content());
            (item.entry.stamp, item.unread) = (stamp.unwrap_or_default(), unchanged.is_none().then(|| about.size()));
            self.tally.unread_bytes += item.unread.unwrap_or_default();
            self.tally.bytes += about.size();
            let id = unchanged.map(|earlier| earlier.node.id).unwrap_or_default();
            if about.is_symlink() { Node::link(id) } else { Node::file(about.mode(), id) }
        };
        if self.tally.bytes > self.limits.folder_bytes && self.keeping != Keeping::OnlyAsBefore {
            return Err(Problem::TooLarge(self.limits.folder_bytes));
        }
        item.entry.node = node.with_privacy(is_private);
        Ok(Some(item))
    }

    /// `file` is `None` for a folder.
    fn leave_out(&mut self, path: &Path, why: Omission, file: Option<&Metadata>) -> Node {
        let name = name_from(self.root, path) + if file.is_some() { "" } else { "/" };
        self.tally.left_out.entry(why).or_default().push(&name);
        Node::placeholder(Some(why), file.map(fingerprint_of).unwrap_or_default())
    }
}

pub fn fingerprint_of(about: &Metadata) -> ObjectId {
    seen::fingerprint(about.size(), (about.mtime(), about.mtime_nsec()))
}
