//! Asks git about a repository that an agent can write, without running anything that the agent has put there.
//!
//! Many keys of a repository's config name a program that git would run. Questions that only read references or trees
//! go to the real repository. For all others git is shown a stand-in for the `.git` folder, which has the real objects
//! and index and none of that config. Attributes can then name no filter, since none is defined.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::checkpoint::history::path_below;
use crate::domain::changes::{Commit, FileChange};
use crate::domain::text::one_line;
use crate::domain::{Millis, SECOND};
use crate::words::tr;

const TIME_LIMIT: Duration = Duration::from_secs(15);
/// The listing of half a million files fits in it.
const OUTPUT_LIMIT: u64 = 128 << 20;
pub const MOST_COMMITS: usize = 2_000;
/// The settings that decide whether a file counts as changed. None of them names a program.
const KEPT_SETTINGS: &str = r"^core\.(filemode|autocrlf|eol|symlinks|ignorecase|precomposeunicode|excludesfile)$";

/// A commit, and what it did to each file, by its path from the top of the repository.
pub struct Logged {
    pub commit: Commit,
    pub files: Vec<(FileChange, PathBuf)>,
}

/// The nearest folder from `folder` upwards that has a `.git`.
pub fn top_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().filter(|above| above.is_absolute()).find(|above| above.join(".git").symlink_metadata().is_ok())
}

/// Puts a question about references, trees or settings to the repository whose top this is.
pub fn ask(top: &Path, arguments: &[impl AsRef<OsStr>]) -> io::Result<Vec<u8>> {
    output(git(top).arg("--git-dir=.git").args(arguments), b"")
}

/// A temporary `.git` folder with a repository's objects and index, and none of its config.
pub struct StandIn {
    top: PathBuf,
    index: PathBuf,
    objects: PathBuf,
    pub has_commits: bool,
    settings: Vec<String>,
    folder: tempfile::TempDir,
}

impl StandIn {
    pub fn of(top: &Path) -> io::Result<Self> {
        let places = ask(top, &["rev-parse", "--absolute-git-dir", "--git-common-dir", "--show-object-format"])?;
        let places: Vec<_> = places.split(|byte| *byte == b'\n').map(OsStr::from_bytes).collect();
        let [own, common, format, _] = places[..] else {
            return Err(io::Error::other(tr("its-path-has-line-break")));
        };
        let (own, common) = (Path::new(own), top.join(common));
        let head = ask(top, &["rev-parse", "--verify", "--quiet", "HEAD"]).ok();
        let settings = ask(top, &["config", "--null", "--get-regexp", KEPT_SETTINGS]).unwrap_or_default();

        let folder = tempfile::tempdir()?;
        let inside = |name: &str| folder.path().join(name);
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
            top: top.to_owned(),
            index: own.join("index"),
            objects: common.join("objects"),
            has_commits: head.is_some(),
            settings: fields(&settings).map(|setting| setting.to_string_lossy().replacen('\n', "=", 1)).collect(),
            folder,
        })
    }

    /// The newest first, and one more than [`MOST_COMMITS`] at most. `revisions` has one on each line.
    pub fn log(&self, revisions: &str, options: &[&str], within: &Path) -> io::Result<Vec<Logged>> {
        let most = format!("--max-count={}", MOST_COMMITS + 1);
        let log = ["log", "-z", "--name-status", "--no-renames", "--full-history", "--format=%H %ct %s", &most];
        let log = self.ask(&[&log[..], options, &["--ignore-missing", "--stdin"]].concat(), within, revisions)?;
        let (mut fields, mut commits) = (fields(&log), Vec::<Logged>::new());
        while let Some(field) = fields.next().map(OsStr::to_string_lossy) {
            match field.trim_start().splitn(3, ' ').collect::<Vec<_>>()[..] {
                [id, seconds, subject] => {
                    let time = self.commit_time(id, seconds.parse().unwrap_or_default());
                    let commit = Commit { id: id.into(), time, subject: one_line(subject, 200) };
                    commits.push(Logged { commit, files: Vec::new() });
                }
                _ => {
                    let file = fields.next().map(|path| (change_of(&field), path.into()));
                    commits.last_mut().into_iter().zip(file).for_each(|(commit, file)| commit.files.push(file));
                }
            }
        }
        Ok(commits)
    }

    /// The files that differ from HEAD, by their path from the top.
    pub fn uncommitted(&self, within: &Path) -> io::Result<Vec<(FileChange, PathBuf)>> {
        let status =
            ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"];
        let file = |line: &OsStr| {
            let (letters, path) = line.as_bytes().split_at_checked(3)?;
            Some((change_of(&String::from_utf8_lossy(letters)), OsStr::from_bytes(path).into()))
        };
        Ok(fields(&self.ask(&status, within, "")?).filter_map(file).collect())
    }

    /// A commit is dated to the second, in which a run may also have begun. Its file can tell which came first.
    fn commit_time(&self, id: &str, seconds: i64) -> Millis {
        let file =
            id.split_at_checked(2).and_then(|(folder, name)| self.objects.join(folder).join(name).metadata().ok());
        let written = file.map(|about| millis(about.mtime(), about.mtime_nsec()));
        written.filter(|written| (0..2 * SECOND).contains(&(written - seconds * SECOND))).unwrap_or(seconds * SECOND)
    }

    /// Runs git on the stand-in, limited to the paths `within` one folder of the repository.
    fn ask(&self, arguments: &[&str], within: &Path, input: &str) -> io::Result<Vec<u8>> {
        let mut command = git(&self.top);
        command.env("GIT_DIR", self.folder.path()).env("GIT_WORK_TREE", &self.top);
        command.env("GIT_INDEX_FILE", &self.index).env("GIT_OBJECT_DIRECTORY", &self.objects);
        // The user's own config may define a filter that the repository's attributes would call on.
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        output(command.arg("--").args(path_below(&self.top, within)), input.as_bytes())
    }
}

fn change_of(letters: &str) -> FileChange {
    match () {
        () if letters.contains('D') => FileChange::Deleted,
        () if letters.contains(['A', '?']) => FileChange::Added,
        () => FileChange::Modified,
    }
}

fn git(top: &Path) -> Command {
    let mut command = Command::new("git");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"GIT_")) {
        command.env_remove(name);
    }
    // No index is refreshed, and no missing object is fetched.
    command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_ALLOW_PROTOCOL", "").env("GIT_NO_LAZY_FETCH", "1");
    command.arg("-C").arg(top).args(["--no-pager", "--literal-pathspecs", "-c", "core.fsmonitor="]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Git reads all its input before it writes. A named pipe among the repository's files could make it wait for ever.
fn output(command: &mut Command, input: &[u8]) -> io::Result<Vec<u8>> {
    let (mut child, (reading, has_read)) = (command.spawn()?, channel::<()>());
    let (pid, mut bytes, mut errors) = (Pid::from_child(&child), Vec::new(), Vec::new());
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let was_killed = std::thread::scope(|scope| {
        let watch = scope.spawn(move || {
            has_read.recv_timeout(TIME_LIMIT) == Err(RecvTimeoutError::Timeout)
                && kill_process(pid, Signal::KILL).is_ok()
        });
        // A git that has failed says why on its standard error, which tells more than a broken pipe.
        let _ = stdin.map(|mut stdin| stdin.write_all(input));
        let _ = stdout.map(|stdout| stdout.take(OUTPUT_LIMIT).read_to_end(&mut bytes));
        let _ = stderr.map(|stderr| stderr.take(4_096).read_to_end(&mut errors));
        drop(reading);
        watch.join().unwrap_or(true)
    });
    let why = match child.wait()?.success() {
        _ if was_killed => tr!("git-took-over-seconds-s", seconds = TIME_LIMIT.as_secs()),
        _ if bytes.len() as u64 == OUTPUT_LIMIT => tr("git-lists-too-much").into(),
        true => return Ok(bytes),
        false => one_line(String::from_utf8_lossy(&errors).lines().next().unwrap_or(tr("git-failed")), 200),
    };
    Err(io::Error::other(why))
}

/// The fields of an output that `-z` has separated with NULs.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &OsStr> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty()).map(OsStr::from_bytes)
}

pub fn millis(seconds: i64, nanoseconds: i64) -> Millis {
    seconds * SECOND + nanoseconds / 1_000_000
}
