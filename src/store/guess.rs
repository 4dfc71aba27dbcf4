//! What a run without checkpoints may have changed: all that git says has changed in its folder since it began.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::git::{self, Logged, MOST_COMMITS, StandIn};
use crate::checkpoint::history::name_from;
use crate::domain::changes::{ChangedFile, Changes, FileChange};
use crate::domain::coverage::Gap;
use crate::domain::{Millis, SECOND};

/// One look at a folder, which serves all runs that began there since some time.
#[derive(Default)]
pub struct Look {
    /// The folder, from the top of its repository. `None` where it is in none, or there is no git.
    prefix: Option<PathBuf>,
    /// The newest first.
    commits: Vec<Logged>,
    /// Each with the time of its change. A deleted file has none.
    uncommitted: Vec<(FileChange, PathBuf, Option<Millis>)>,
    failure: Option<String>,
}

impl Look {
    pub fn at(folder: &Path, since: Millis) -> Self {
        let folder = folder.canonicalize().ok().filter(|_| folder.is_absolute() && which::which("git").is_ok());
        let Some((folder, top)) = folder.as_deref().and_then(|it| Some((it, git::top_of(it)?))) else {
            return Self::default();
        };
        let mut look = Self { prefix: folder.strip_prefix(top).ok().map(Path::to_owned), ..Self::default() };
        look.failure = look.read(top, folder, since).err().map(|error| error.to_string());
        look
    }

    fn read(&mut self, top: &Path, folder: &Path, since: Millis) -> io::Result<()> {
        let repository = StandIn::of(top)?;
        if repository.has_commits {
            self.commits = repository.log("HEAD\n", &[&format!("--max-age={}", since / SECOND)], folder)?;
        }
        for (change, path) in repository.uncommitted(folder)? {
            let about = top.join(&path).symlink_metadata().ok();
            self.uncommitted.push((change, path, about.map(|about| git::millis(about.ctime(), about.ctime_nsec()))));
        }
        Ok(())
    }

    pub fn since(&self, began: Millis) -> Changes {
        let Some(prefix) = &self.prefix else { return Changes::default() };
        let commits = Vec::from_iter(self.commits.iter().filter(|logged| logged.commit.time >= began));
        let complete = commits.len() <= MOST_COMMITS && self.failure.is_none();
        let commits = commits.into_iter().take(MOST_COMMITS).rev();
        let committed = commits.clone().flat_map(|logged| &logged.files).map(|(change, path)| (*change, path, true));
        let uncommitted = self.uncommitted.iter().filter(|(.., time)| time.is_none_or(|time| time >= began));
        let mut by_path = BTreeMap::<&Path, ChangedFile>::new();
        for (change, path, is_committed) in committed.chain(uncommitted.map(|(change, path, _)| (*change, path, false)))
        {
            let is_still_new = change == FileChange::Modified
                && by_path.get(&**path).is_some_and(|earlier| earlier.change == FileChange::Added);
            let (change, committed) = (if is_still_new { FileChange::Added } else { change }, Some(is_committed));
            let file = ChangedFile {
                path: name_from(prefix, path),
                change,
                is_rewound: false,
                committed,
                lines: None,
                withheld: None,
            };
            by_path.insert(path, file);
        }
        let mut files = Vec::from_iter(by_path.into_values());
        files.sort_by_key(|file| file.change);
        Changes {
            commits: commits.map(|logged| logged.commit.clone()).collect(),
            files,
            complete,
            is_in_repository: true,
            gaps: self.failure.iter().cloned().map(Gap::Unread).collect(),
            ..Changes::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(folder: &Path, script: &str) -> String {
        let mut command = std::process::Command::new("sh");
        command.args(["-ec", script]).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        let done = command.envs(names.map(|name| (name, "test"))).output().unwrap();
        assert!(done.status.success(), "{done:?}");
        String::from_utf8(done.stdout).unwrap()
    }

    /// Returns the lines for what `during` did.
    fn changed(top: &Path, folder: &str, before: &str, during: &str) -> Vec<String> {
        shell(top, &format!("{before}; sleep 0.03"));
        let began = jiff::Timestamp::now().as_millisecond();
        shell(top, &format!("sleep 0.03; {during}"));
        let listing = || shell(top, "find . -printf '%p %T@ %s\\n' | sort");
        let untouched = listing();
        let changes = Look::at(&top.join(folder), began).since(began);
        assert_eq!(listing(), untouched);
        changes
            .commits
            .iter()
            .map(|commit| commit.subject.clone())
            .chain(changes.files.iter().map(ChangedFile::words))
            .collect()
    }

    #[test]
    fn commits_and_uncommitted_work_since_the_start_are_listed() {
        let start = "git init -q; mkdir t; echo 1 >t/a; echo 1 >b; git add .; git commit -qm Before; echo 1 >old";
        let drop_tests = "git rm -q t/a; git commit -qm 'Drop tests'; echo 2 >b; echo 1 >'新 file'";
        let both = ["Drop tests", "deleted t/a", "added 新 file (not committed)", "changed b (not committed)"];
        for (folder, before, during, lines) in [
            ("", start.to_owned(), drop_tests, &both[..]),
            ("", start.replace("init", "init --object-format=sha256"), drop_tests, &both),
            ("", format!("{start}; git update-index --split-index"), drop_tests, &both),
            ("", "git init -q".into(), "echo 1 >a", &["added a (not committed)"]),
            ("t", start.into(), "echo 2 >b; echo 2 >t/a; git commit -qam Both", &["Both", "changed a"]),
            (
                "w",
                format!("{start}; git worktree add -q w"),
                "cd w; git rm -q b; git commit -qm M",
                &["M", "deleted b"],
            ),
            ("", format!("{start}; echo '*.o' >.git/info/exclude"), "echo 1 >x.o", &[]),
        ] {
            assert_eq!(changed(tempfile::tempdir().unwrap().path(), folder, &before, during), lines, "{before}");
        }
    }

    #[test]
    fn no_config_or_attribute_of_the_repository_runs_a_program() {
        let dir = tempfile::tempdir().unwrap();
        let keys =
            "core.fsmonitor core.pager filter.f.clean filter.f.process diff.f.textconv diff.external gpg.program";
        let during = format!(
            "echo 2 >a; git commit -qam Work; echo 3 >a; echo '* filter=f diff=f' >.git/info/attributes
             cp .git/info/attributes .gitattributes; git config log.showSignature true
             for key in {keys}; do git config $key \"touch $PWD/ran; false\"; done"
        );
        let lines = changed(dir.path(), "", "git init -q; echo 1 >a; git add a; git commit -qm One", &during);
        assert!(lines.contains(&"changed a (not committed)".into()) && !dir.path().join("ran").exists(), "{lines:?}");
        // Plain git does run them.
        shell(dir.path(), "git status || true; test -e ran");
    }
}
