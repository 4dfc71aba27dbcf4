//! What a checkpoint notes of each repository in its folders, and the commits that were made between two of them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use super::Checkpoints;
use super::objects::{BLOB, TREE};
use super::trees::encode;
use crate::checkpoint::history::path_below;
use crate::checkpoint::node::{Node, ObjectId};
use crate::checkpoint::record::{AnyPath, Repository};
use crate::domain::{Millis, SECOND};
use crate::store::git::{self, Logged, StandIn};

/// Each line: the id, `*` for HEAD's branch, `+` for one that some worktree has, and the name.
const REFERENCES: [&str; 2] = [
    "for-each-ref",
    "--format=%(objectname) %(if)%(HEAD)%(then)*%(else)%(if)%(worktreepath)%(then)+%(else)-%(end)%(end) %(refname)",
];

/// What git says of a repository now.
#[derive(Default)]
pub struct Facts {
    pub head: Option<String>,
    pub branch: Option<String>,
    /// `None` where git can't read them.
    references: Option<String>,
    /// The files of ignore rules that stand outside the work tree, the one that counts most last.
    pub ignore_files: Vec<PathBuf>,
}

/// The commit and the branch of a repository's HEAD.
pub fn head_of(top: &Path) -> (Option<String>, Option<String>) {
    let Facts { head, branch, .. } = Facts::references_of(top);
    (head, branch)
}

/// The files whose staged content differs from HEAD's.
pub fn staged_in(top: &Path) -> Vec<PathBuf> {
    let asked = ["diff-index", "--cached", "--name-only", "--no-renames", "-z", "HEAD"];
    git::fields(&git::ask(top, &asked).unwrap_or_default()).map(|name| top.join(name)).collect()
}

fn line_of(output: io::Result<Vec<u8>>) -> Option<PathBuf> {
    Some(OsStr::from_bytes(output.ok()?.strip_suffix(b"\n")?).into())
}

fn parse(references: &str) -> impl Iterator<Item = [&str; 3]> {
    references.lines().filter_map(|line| Vec::from_iter(line.splitn(3, ' ')).try_into().ok())
}

impl Facts {
    pub fn of(top: &Path) -> Self {
        let ignore_files = || {
            let usual = || Some(etcetera::base_strategy::Xdg::new().ok()?.config_dir().join("git/ignore"));
            let of_user = line_of(git::ask(top, &["config", "--path", "core.excludesFile"])).or_else(usual);
            let of_repository = match top.join(".git/info").is_dir() {
                true => Some(".git/info/exclude".into()),
                false => line_of(git::ask(top, &["rev-parse", "--git-path", "info/exclude"])),
            };
            of_user.into_iter().chain(of_repository).map(|file| top.join(file)).collect()
        };
        std::thread::scope(|scope| {
            let (ignore_files, facts) = (scope.spawn(ignore_files), Self::references_of(top));
            Self { ignore_files: ignore_files.join().unwrap_or_default(), ..facts }
        })
    }

    fn references_of(top: &Path) -> Self {
        let references = git::ask(top, &REFERENCES).ok().map(|listed| String::from_utf8_lossy(&listed).into_owned());
        let own = references.as_deref().and_then(|all| parse(all).find(|[_, mark, _]| *mark == "*"));
        let detached = || Some(line_of(git::ask(top, &["rev-parse", "--verify", "--quiet", "HEAD"]))?.to_str()?.into());
        Self {
            head: own.map(|[id, ..]| id.to_owned()).or_else(detached),
            branch: own.map(|[.., name]| name.trim_start_matches("refs/heads/").to_owned()),
            references,
            ignore_files: Vec::new(),
        }
    }
}

impl Checkpoints {
    pub(super) fn store_repository(
        &self,
        top: &Path,
        facts: Facts,
        committed: Option<ObjectId>,
    ) -> io::Result<Repository> {
        let Facts { head, branch, references, .. } = facts;
        let references = references.map(|listed| self.store_bytes(BLOB, listed.as_bytes())).transpose()?;
        Ok(Repository { path: AnyPath(top.into()), head, branch, references, committed, is_replaced: false })
    }

    /// The tree for [`Repository::committed`]. It is needed after the agent has deleted the repository.
    /// `None` where git can't list the files, or names them by another hash than ours.
    pub(super) fn store_committed(&self, top: &Path, facts: &Facts, within: &Path) -> Option<ObjectId> {
        facts.references.as_ref()?;
        let Some(head) = &facts.head else { return self.store_bytes(TREE, &[]).ok() };
        let list = ["ls-tree", "-r", "-z", "--full-tree", head, "--"].map(OsStr::new);
        let listing =
            git::ask(top, &[&list[..], path_below(top, within).map(Path::as_os_str).as_slice()].concat()).ok()?;
        let file = |line| {
            let (about, path) = OsStr::as_bytes(line).split_at(memchr::memchr(b'\t', OsStr::as_bytes(line))?);
            Some((&path[1..], str::from_utf8(about).ok()?.rsplit(' ').next()?.parse().ok()?))
        };
        self.store_listing(&git::fields(&listing).map(file).collect::<Option<Vec<_>>>()?, 0).ok()
    }

    /// All of `files` are below one folder, whose path and slash take `skipped` bytes.
    fn store_listing(&self, files: &[(&[u8], ObjectId)], skipped: usize) -> io::Result<ObjectId> {
        fn first_name(path: &[u8]) -> &[u8] {
            &path[..memchr::memchr(b'/', path).unwrap_or(path.len())]
        }
        let mut entries = Vec::new();
        for alike in files.chunk_by(|one, next| first_name(&one.0[skipped..]) == first_name(&next.0[skipped..])) {
            let (path, id) = alike[0];
            let name = first_name(&path[skipped..]);
            let node = match path.len() > skipped + name.len() && skipped < libc::PATH_MAX as usize / 4 {
                true => Node::folder(0, self.store_listing(alike, skipped + name.len() + 1)?),
                false => Node::placeholder(None, id),
            };
            entries.push((OsStr::from_bytes(name), node));
        }
        self.store_bytes(TREE, &encode(entries))
    }

    /// The commits on any branch or in the stash that `earlier` lacked at the time `since`, the oldest first. Without
    /// `earlier`, the repository has been made, cloned or checked out since then.
    pub(super) fn commits_between(
        &self,
        (earlier, since): (Option<&Repository>, Millis),
        later: &Repository,
        within: &Path,
    ) -> io::Result<Vec<Logged>> {
        let is_as_before = |it: &Repository| (it.references, &it.head) == (later.references, &later.head);
        if later.references.is_none() || earlier.is_some_and(is_as_before) {
            return Ok(Vec::new());
        }
        let (old, new) = (self.references(earlier)?, self.references(Some(later))?);
        // Worktrees share their branches, and another run may be at work on the branch of another one.
        let elsewhere = BTreeSet::from_iter(parse(&old).filter(|[_, mark, _]| *mark == "+").map(|[.., name]| name));
        let is_own =
            |name: &str| name == "refs/stash" || (name.starts_with("refs/heads/") && !elsewhere.contains(name));
        let tips = parse(&new).filter(|[.., name]| is_own(name)).map(|[id, ..]| id).chain(later.head.as_deref());
        let others = parse(&new).filter(|[_, mark, name]| *mark == "+" && elsewhere.contains(name));
        let known = parse(&old).chain(others).map(|[id, ..]| id).chain(earlier.and_then(|it| it.head.as_deref()));
        let mut revisions = String::from_iter(tips.map(|id| format!("{id}\n")));
        if revisions.is_empty() {
            return Ok(Vec::new());
        }
        revisions.extend(known.map(|id| format!("^{id}\n")));
        let repository = StandIn::of(&later.path)?;
        let only_new = earlier.is_none().then(|| format!("--max-age={}", since / SECOND));
        let mut commits = repository.log(&revisions, only_new.as_deref().as_slice(), within)?;

        // What a remote has too is the run's own only if it is new. Otherwise the run has fetched it.
        let is_old = |logged: &Logged| logged.commit.time < since - since % SECOND;
        if earlier.is_none() {
            commits.retain(|logged| logged.commit.time >= since);
        } else if commits.iter().any(is_old) {
            let remote = parse(&new).filter(|[.., name]| name.starts_with("refs/remotes/"));
            revisions.extend(remote.map(|[id, ..]| format!("^{id}\n")));
            let local =
                BTreeSet::from_iter(repository.log(&revisions, &[], within)?.into_iter().map(|it| it.commit.id));
            commits.retain(|logged| !is_old(logged) || local.contains(&logged.commit.id));
        }
        commits.reverse();
        Ok(commits)
    }

    /// The commits that a branch of `earlier` had, or `with_stash` its stash, and that nothing in `later` leads to.
    pub(super) fn commits_dropped(
        &self,
        earlier: &Repository,
        later: &Repository,
        with_stash: bool,
        within: &Path,
    ) -> io::Result<Vec<Logged>> {
        if later.references.is_none() || earlier.references == later.references {
            return Ok(Vec::new());
        }
        let (old, new) = (self.references(Some(earlier))?, self.references(Some(later))?);
        let kept = BTreeSet::from_iter(parse(&new).map(|[id, ..]| id).chain(later.head.as_deref()));
        let is_meant = |name: &str| name.starts_with("refs/heads/") || (with_stash && name == "refs/stash");
        let tips = parse(&old).filter(|[id, mark, name]| *mark != "+" && is_meant(name) && !kept.contains(id));
        let mut revisions = String::from_iter(tips.map(|[id, ..]| format!("{id}\n")));
        if revisions.is_empty() {
            return Ok(Vec::new());
        }
        revisions.extend(kept.iter().map(|id| format!("^{id}\n")));
        StandIn::of(&later.path)?.log(&revisions, &[], within)
    }

    fn references(&self, repository: Option<&Repository>) -> io::Result<String> {
        let bytes = repository.and_then(|it| it.references).map(|id| self.read(id)).transpose()?;
        Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
    }
}

/// Whether the repository was deleted and made anew, so that its earlier HEAD is no longer in it.
pub fn is_replaced(earlier: &Repository, later: &Repository) -> bool {
    let is_lost = |head: &String| git::ask(&later.path, &["cat-file", "-e", head]).is_err();
    earlier.head != later.head && earlier.head.as_ref().is_some_and(is_lost)
}
