//! Git's trees: a folder's entries by name. Reading, writing and comparing them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Checkpoints;
use super::objects::{BLOB, id_of};
use crate::checkpoint::history::{Found, FoundFile, Trees, Visited};
use crate::checkpoint::node::{Node, ObjectId, is_same};

pub type Tree = BTreeMap<OsString, Node>;

/// A larger file is not read to see whether only its line ends differ from HEAD's.
const LARGEST_TEXT: u64 = 8 << 20;

/// The bytes of a tree with these entries.
pub fn encode(mut entries: Vec<(&OsStr, Node)>) -> Vec<u8> {
    // Git sorts a folder as if its name ended in a slash.
    fn sort_key<'a>((name, node): &(&'a OsStr, Node)) -> impl Iterator<Item = &'a u8> + use<'a> {
        name.as_bytes().iter().chain(node.is_folder().then_some(&b'/'))
    }
    entries.sort_by(|one, other| sort_key(one).cmp(sort_key(other)));
    let mut bytes = Vec::with_capacity(entries.len() * 48);
    for (name, node) in entries {
        let _ = write!(bytes, "{:o} ", node.mode);
        [name.as_bytes(), &[0], &node.id.0].into_iter().for_each(|part| bytes.extend_from_slice(part));
    }
    bytes
}

fn decode(mut bytes: &[u8]) -> Option<Tree> {
    let mut tree = Tree::new();
    while !bytes.is_empty() {
        let (text, rest) = bytes.split_at(memchr::memchr(0, bytes)?);
        let (mode, name) = text.split_at(memchr::memchr(b' ', text)?);
        let (id, rest) = rest[1..].split_first_chunk()?;
        let mode = u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()?;
        tree.insert(OsStr::from_bytes(&name[1..]).into(), Node { mode, id: ObjectId(*id) });
        bytes = rest;
    }
    Some(tree)
}

impl Checkpoints {
    pub(super) fn tree(&self, id: ObjectId) -> io::Result<Tree> {
        decode(&self.read(id)?).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }
}

/// Reads trees, and keeps those in which it has looked a path up.
pub struct TreeReader<'a> {
    store: &'a Checkpoints,
    looked_up: RefCell<HashMap<ObjectId, Tree>>,
}

impl<'a> TreeReader<'a> {
    pub fn new(store: &'a Checkpoints) -> Self {
        Self { store, looked_up: RefCell::default() }
    }

    pub fn find(&self, tree: ObjectId, path: &Path) -> Option<Node> {
        let mut trees = self.looked_up.borrow_mut();
        path.iter().try_fold(Node::folder(0, tree), |folder, name| {
            let read = || self.store.tree(folder.id).unwrap_or_default();
            folder.is_folder().then(|| trees.entry(folder.id).or_insert_with(read).get(name).copied())?
        })
    }
}

impl Trees for TreeReader<'_> {
    fn compare(&self, path: &Path, from: Option<Node>, to: Option<Node>, found: &mut Found) -> io::Result<()> {
        let is_some_folder = |node: Option<Node>| node.is_some_and(|it| it.is_folder() || it.is_unseen_folder());
        let is_unseen = [from, to].into_iter().flatten().any(Node::is_unseen_folder);
        // Of a folder that one side didn't look into, nothing is known to have changed.
        if from == to || (is_unseen && is_some_folder(from) && is_some_folder(to)) {
            return Ok(());
        }
        if !is_same(from, to) {
            found(path, from, to);
        }
        let entries = |node: Option<Node>| match node.filter(|node| node.is_folder()) {
            Some(folder) => self.store.tree(folder.id),
            None => Ok(Tree::new()),
        };
        let (earlier, later) = (entries(from)?, entries(to)?);
        for name in BTreeSet::from_iter(earlier.keys().chain(later.keys())) {
            let (from, to) = (earlier.get(name).copied(), later.get(name).copied());
            if from != to {
                self.compare(&path.join(name), from, to, found)?;
            }
        }
        Ok(())
    }

    fn visit(&self, path: &Path, folder: Node, visited: &mut Visited, found: &mut FoundFile) -> io::Result<()> {
        if !visited.insert((path.into(), folder.id)) {
            return Ok(());
        }
        for (name, node) in self.store.tree(folder.id)? {
            match node.is_folder() {
                true => self.visit(&path.join(name), node, visited, found)?,
                false => found(path, &name, node),
            }
        }
        Ok(())
    }

    /// Git may commit a text with other line ends than it has in the folder.
    fn is_committed(&self, committed: ObjectId, path: &Path, content: Node) -> bool {
        let Some(in_head) = self.find(committed, path) else { return false };
        let with_line_feeds = || {
            self.store.size_of(content.id).ok().filter(|size| *size <= LARGEST_TEXT)?;
            let bytes = self.store.read(content.id).ok()?;
            let lines = bytes.split_inclusive(|byte| *byte == b'\n');
            let lines = lines.flat_map(|line| line.strip_suffix(b"\r\n").map_or([line, b""], |text| [text, b"\n"]));
            Some(id_of(BLOB, &Vec::from_iter(lines).concat()))
        };
        in_head.id == content.id || with_line_feeds() == Some(in_head.id)
    }
}
