//! Git's ignore rules, as they stand in one folder.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix_ignore::Search;
use gix_ignore::glob::pattern::Case;
use rustix::fs::{Mode, OFlags};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::seen::key_of;
use crate::checkpoint::history::path_below;
use crate::checkpoint::node::ObjectId;

/// These hold secrets also where no rule names them, as in a folder without git. A project's own rules count more.
const USUAL_SECRETS: &[u8] = b".env\n.env.*\n!.env.example\n!.env.sample\n!.env.template\n";
const LARGEST_FILE: u64 = 1 << 20;

#[derive(Clone)]
pub struct Rules {
    /// The top of the repository, or of the workspace where that is in none.
    pub top: PathBuf,
    /// The files of HEAD, which no rule ignores.
    pub committed: Option<ObjectId>,
    /// Equal for equal rules.
    pub hash: u64,
    search: Search,
}

impl Rules {
    /// `files` apply to all below `top`, the one that counts most last.
    pub fn new(top: &Path, files: &[PathBuf], committed: Option<ObjectId>) -> Self {
        let mut rules = Self { top: top.to_owned(), committed, hash: key_of(top), search: Search::default() };
        for text in [USUAL_SECRETS.to_vec()].into_iter().chain(files.iter().filter_map(|it| read(it, OFlags::empty())))
        {
            rules.add(&text, top);
        }
        rules
    }

    /// Adds the rules of the `.gitignore` in `folder`.
    pub fn with_file_of(mut self, folder: &Path) -> Self {
        read(&folder.join(".gitignore"), OFlags::NOFOLLOW).into_iter().for_each(|text| self.add(&text, folder));
        self
    }

    /// The rules that hold in `folder`, without its own file. `None` where they ignore that folder itself.
    pub fn down_to(self, folder: &Path) -> Option<Self> {
        let way = Vec::from_iter(folder.ancestors().take_while(|above| *above != self.top));
        way.into_iter().rev().try_fold(self, |rules, next| {
            Some(rules.with_file_of(next.parent()?)).filter(|rules| !rules.matches(next, true))
        })
    }

    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let Some(below) = path_below(&self.top, path).map(|below| below.as_os_str().as_bytes()) else { return false };
        let found = self.search.pattern_matching_relative_path(below.into(), Some(is_folder), Case::Sensitive);
        found.is_some_and(|found| !found.pattern.is_negative())
    }

    fn add(&mut self, text: &[u8], folder: &Path) {
        self.hash = xxh3_64_with_seed(text, self.hash ^ key_of(folder));
        // It fails only for a path that Windows can't spell.
        let _ = self.search.add_patterns_buffer(text, folder.join(".gitignore"), Some(&self.top), Default::default());
    }
}

/// The agent can put a named pipe in the file's place, which must not be waited for.
fn read(path: &Path, flags: OFlags) -> Option<Vec<u8>> {
    let file = rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | flags, Mode::empty());
    let (file, mut text) = (File::from(file.ok()?), Vec::new());
    file.metadata().ok().filter(|about| about.is_file())?;
    file.take(LARGEST_FILE).read_to_end(&mut text).ok().map(|_| text)
}
