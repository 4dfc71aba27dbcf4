//! Asks git what has changed in a workspace.
//!
//! The agent can write the repository's config, and many of its keys name a program that git would run. So git is
//! shown a stand-in for the `.git` folder, which has the real objects and index and none of that config. Attributes
//! can then name no filter, since none is defined. Nothing in the workspace is written.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::domain::text::one_line;
use crate::domain::workspace::{ChangedFile, Commit, FileChange, Workspace};
use crate::domain::{Millis, SECOND};
use crate::words::tr;

const TIME_LIMIT: Duration = Duration::from_secs(15);
const OUTPUT_LIMIT: u64 = 16 << 20;
const MOST_COMMITS: usize = 2_000;
/// The settings that decide whether a file counts as changed. None of them names a program.
const KEPT_SETTINGS: &str = r"^core\.(filemode|autocrlf|eol|symlinks|ignorecase|precomposeunicode|excludesfile)$";

/// `None` where the folder is in no repository, or there is no git.
pub async fn read(folder: &Path, since: Millis) -> Option<Result<Workspace, String>> {
    let is_in_repository = folder.is_absolute() && folder.ancestors().any(|above| above.join(".git").exists());
    if !is_in_repository || !folder.is_dir() || which::which("git").is_err() {
        return None;
    }
    let reading = async { Repository::open(folder).await?.changes(since).await };
    let outcome = tokio::time::timeout(TIME_LIMIT, reading).await;
    let outcome = outcome
        .unwrap_or_else(|_| Err(io::Error::other(tr!("git-took-over-seconds-s", seconds = TIME_LIMIT.as_secs()))));
    Some(outcome.map_err(|error| one_line(&error.to_string(), 200)))
}

struct Repository {
    folder: PathBuf,
    top: PathBuf,
    /// From `top` to the workspace.
    prefix: String,
    index: PathBuf,
    objects: PathBuf,
    has_commits: bool,
    settings: Vec<String>,
    stand_in: tempfile::TempDir,
}

impl Repository {
    /// These few questions are put to the real repository. They only read its config and its references.
    async fn open(folder: &Path) -> io::Result<Self> {
        let ask = async |arguments: &[&str]| output(git(folder).args(arguments)).await;
        let places =
            ["--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-prefix", "--show-object-format"];
        let places = ask(&[&["rev-parse"], &places[..]].concat()).await?;
        let places: Vec<_> = places.split(|byte| *byte == b'\n').map(OsStr::from_bytes).collect();
        let [top, own, common, prefix, format, _] = places[..] else {
            return Err(io::Error::other(tr("its-path-has-line-break")));
        };
        let (own, common) = (Path::new(own), folder.join(common));
        let head = ask(&["rev-parse", "--verify", "--quiet", "HEAD"]).await.ok();
        let settings = ask(&["config", "--null", "--get-regexp", KEPT_SETTINGS]).await.unwrap_or_default();

        let stand_in = tempfile::tempdir()?;
        let inside = |name: &str| stand_in.path().join(name);
        ["refs", "info"].into_iter().try_for_each(|name| fs::create_dir(inside(name)))?;
        fs::write(inside("HEAD"), head.as_deref().unwrap_or(b"ref: refs/heads/unborn\n"))?;
        let format = if format == "sha256" { "sha256" } else { "sha1" };
        fs::write(
            inside("config"),
            format!("[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat={format}\n"),
        )?;
        let names = fs::read_dir(own)?.flatten().filter_map(|file| file.file_name().into_string().ok());
        let shared_indexes = names.filter(|name| name.starts_with("sharedindex.")).map(|name| (own, name));
        for (from, name) in
            ["shallow", "info/exclude"].map(|name| (&*common, name.into())).into_iter().chain(shared_indexes)
        {
            if from.join(&name).is_file() {
                fs::copy(from.join(&name), inside(&name))?;
            }
        }
        Ok(Self {
            folder: folder.to_owned(),
            top: top.into(),
            prefix: prefix.to_string_lossy().into_owned(),
            index: own.join("index"),
            objects: common.join("objects"),
            has_commits: head.is_some(),
            settings: fields(&settings).map(|setting| setting.replacen('\n', "=", 1)).collect(),
            stand_in,
        })
    }

    async fn changes(&self, since: Millis) -> io::Result<Workspace> {
        let mut commits = if self.has_commits { self.commits(since).await? } else { Vec::new() };
        let lacks_commits = commits.len() > MOST_COMMITS;
        commits.truncate(MOST_COMMITS);
        commits.reverse();
        let status =
            ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"];
        let uncommitted = |line: String| {
            let (letters, path) = line.split_at_checked(3)?;
            let changed =
                fs::symlink_metadata(self.top.join(path)).ok().map(|about| millis(about.ctime(), about.ctime_nsec()));
            Some((self.file(letters, path, false), changed))
        };
        let uncommitted = fields(&self.ask(&status).await?).filter_map(uncommitted).collect();
        Ok(Workspace { commits, uncommitted, lacks_commits })
    }

    /// The newest first.
    async fn commits(&self, since: Millis) -> io::Result<Vec<Commit>> {
        let (since, most) = (format!("--max-age={}", since / SECOND), format!("--max-count={}", MOST_COMMITS + 1));
        let log = ["log", "-z", "--name-status", "--no-renames", "--full-history", "--format=%H %ct %s", &since, &most];
        let (log, mut commits) = (self.ask(&log).await?, Vec::<Commit>::new());
        let mut fields = fields(&log);
        while let Some(field) = fields.next() {
            match field.trim_start().splitn(3, ' ').collect::<Vec<_>>()[..] {
                [id, seconds, subject] => {
                    let time = self.commit_time(id, seconds.parse().unwrap_or_default());
                    commits.push(Commit { id: id.into(), time, subject: one_line(subject, 200), files: Vec::new() });
                }
                _ => {
                    let file = fields.next().map(|path| self.file(&field, &path, true));
                    commits.last_mut().into_iter().zip(file).for_each(|(commit, file)| commit.files.push(file));
                }
            }
        }
        Ok(commits)
    }

    /// A commit is dated to the second, in which a run may also have begun. Its file can tell which came first.
    fn commit_time(&self, id: &str, seconds: i64) -> Millis {
        let file =
            id.split_at_checked(2).and_then(|(folder, name)| self.objects.join(folder).join(name).metadata().ok());
        let written = file.map(|about| millis(about.mtime(), about.mtime_nsec()));
        written.filter(|written| (0..2 * SECOND).contains(&(written - seconds * SECOND))).unwrap_or(seconds * SECOND)
    }

    fn file(&self, letters: &str, path: &str, committed: bool) -> ChangedFile {
        let change = match () {
            () if letters.contains('D') => FileChange::Deleted,
            () if letters.contains(['A', '?']) => FileChange::Added,
            () => FileChange::Modified,
        };
        ChangedFile { path: one_line(path.strip_prefix(&self.prefix).unwrap_or(path), 300), change, committed }
    }

    async fn ask(&self, arguments: &[&str]) -> io::Result<Vec<u8>> {
        let mut command = git(&self.folder);
        command.env("GIT_DIR", self.stand_in.path()).env("GIT_WORK_TREE", &self.top);
        command.env("GIT_INDEX_FILE", &self.index).env("GIT_OBJECT_DIRECTORY", &self.objects);
        // The user's own config may define a filter that the repository's attributes would call on.
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        output(command.args(if self.prefix.is_empty() { &[][..] } else { &["--", "."] })).await
    }
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| !name.as_bytes().starts_with(b"GIT_")));
    // No index is refreshed, and no missing object is fetched.
    command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_ALLOW_PROTOCOL", "").env("GIT_NO_LAZY_FETCH", "1");
    command.arg("-C").arg(folder).args(["--no-pager", "-c", "core.fsmonitor="]);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

async fn output(command: &mut Command) -> io::Result<Vec<u8>> {
    let (mut child, mut bytes) = (command.spawn()?, Vec::new());
    let mut stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?.take(OUTPUT_LIMIT);
    let (read, ended) =
        tokio::join!(async move { stdout.read_to_end(&mut bytes).await.map(|_| bytes) }, child.wait_with_output());
    match (read?, ended?) {
        (bytes, _) if bytes.len() as u64 == OUTPUT_LIMIT => {
            Err(io::Error::other(tr("git-lists-over-16-mib-of-changes")))
        }
        (bytes, ended) if ended.status.success() => Ok(bytes),
        (_, ended) => {
            Err(io::Error::other(String::from_utf8_lossy(&ended.stderr).lines().next().unwrap_or(tr("git-failed"))))
        }
    }
}

fn fields(output: &[u8]) -> impl Iterator<Item = String> {
    output
        .split(|byte| *byte == 0)
        .filter(|field| !field.is_empty())
        .map(|field| String::from_utf8_lossy(field).into_owned())
}

fn millis(seconds: i64, nanoseconds: i64) -> Millis {
    seconds * SECOND + nanoseconds / 1_000_000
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
    async fn changed(top: &Path, folder: &str, before: &str, during: &str) -> Vec<String> {
        shell(top, &format!("{before}; sleep 0.03"));
        let began = jiff::Timestamp::now().as_millisecond();
        shell(top, &format!("sleep 0.03; {during}"));
        let listing = || shell(top, "find . -printf '%p %T@ %s\\n' | sort");
        let untouched = listing();
        let changes = read(&top.join(folder), began).await.unwrap().unwrap().since(began);
        assert_eq!(listing(), untouched);
        changes
            .commits
            .iter()
            .map(|commit| commit.subject.clone())
            .chain(changes.files.iter().map(ChangedFile::words))
            .collect()
    }

    #[tokio::test]
    async fn commits_and_uncommitted_work_since_the_start_are_listed() {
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
            assert_eq!(changed(tempfile::tempdir().unwrap().path(), folder, &before, during).await, lines, "{before}");
        }
    }

    #[tokio::test]
    async fn no_config_or_attribute_of_the_repository_runs_a_program() {
        let dir = tempfile::tempdir().unwrap();
        let keys =
            "core.fsmonitor core.pager filter.f.clean filter.f.process diff.f.textconv diff.external gpg.program";
        let during = format!(
            "echo 2 >a; git commit -qam Work; echo 3 >a; echo '* filter=f diff=f' >.git/info/attributes
             cp .git/info/attributes .gitattributes; git config log.showSignature true
             for key in {keys}; do git config $key \"touch $PWD/ran; false\"; done"
        );
        let lines = changed(dir.path(), "", "git init -q; echo 1 >a; git add a; git commit -qm One", &during).await;
        assert!(lines.contains(&"changed a (not committed)".into()) && !dir.path().join("ran").exists(), "{lines:?}");
        // Plain git does run them.
        shell(dir.path(), "git status || true; test -e ran");
    }
}
