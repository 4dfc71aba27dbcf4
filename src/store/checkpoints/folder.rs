//! Looks at a run's folders and changes them, without ever passing through a link.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self as unix, AtFlags, FileType, Mode, OFlags, RawMode};
use rustix::io::Errno;

use super::objects::id_of_content;
use super::seen::fingerprint;
use crate::checkpoint::node::{Node, ObjectId};
use crate::checkpoint::plan::{OnDisk, Workspace};
use crate::store::git::millis;
use crate::words::tr;

/// A file is written under this name and then renamed, so that it is never half there. A rewind that is killed can
/// leave one behind, which the next one removes.
pub const DRAFT: &str = ".dsh-watch-rewinding";

/// Opening follows no link, and doesn't wait for a named pipe.
pub const TO_READ: OFlags = OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub struct Folders<'a>(pub Vec<&'a Path>);

/// A name in a folder that is open.
pub struct Place<'a> {
    folder: OwnedFd,
    name: &'a OsStr,
}

impl Folders<'_> {
    /// `None` where no real folder holds the path.
    pub fn place<'p>(&self, path: &'p Path) -> io::Result<Option<Place<'p>>> {
        let root = self.0.iter().filter(|root| path.starts_with(root)).min();
        let (Some(above), Some(name)) = (root.and_then(|root| root.parent()), path.file_name()) else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        if above.canonicalize().ok().is_none_or(|real| real != above) {
            return Err(io::Error::other(tr!("folder-above-is-gone", folder = above.display())));
        }
        let mut way = path.parent().and_then(|parent| parent.strip_prefix(above).ok()).into_iter().flatten();
        let enter = |folder: OwnedFd, name| unix::openat(folder, name, TO_READ | OFlags::DIRECTORY, Mode::empty());
        match way.try_fold(File::open(above)?.into(), enter) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            folder => Ok(Some(Place { folder: folder?, name })),
        }
    }
}

impl Workspace for Folders<'_> {
    fn look(&self, path: &Path) -> io::Result<Option<OnDisk>> {
        let look = || self.place(path)?.map_or(Ok(None), |place| place.look(id_of_content));
        look().map_err(|error| io::Error::other(format!("{}: {error}", path.display())))
    }

    fn children(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let names = std::fs::read_dir(folder)?.map(|found| Ok(found?.file_name())).collect::<io::Result<Vec<_>>>()?;
        Ok(names.into_iter().filter(|name| name != DRAFT).map(|name| folder.join(name)).collect())
    }
}

/// The bytes of a file or of a link's target. They can be read twice: once to hash them, and once to store them.
pub trait Content: io::Read + io::Seek {}
impl<T: io::Read + io::Seek> Content for T {}

impl Place<'_> {
    /// `read` gives the id of a file's or a link's content, from its size and its bytes.
    pub fn look(&self, read: impl FnOnce(u64, Box<dyn Content>) -> io::Result<ObjectId>) -> io::Result<Option<OnDisk>> {
        let Some((about, fingerprint)) = self.stat()? else { return Ok(None) };
        #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
        let permissions = u32::from(about.st_mode);
        let node = match FileType::from_raw_mode(about.st_mode) {
            // A rewind moves no branch, so it must not take a repository out of the way either.
            _ if self.name == ".git" => return Err(io::Error::other(tr("rewind-cant-save-it"))),
            FileType::Directory => Node::folder(permissions, ObjectId::default()),
            FileType::Symlink => {
                let target = unix::readlinkat(&self.folder, self.name, Vec::new())?.into_bytes();
                Node::link(read(target.len() as u64, Box::new(io::Cursor::new(target)))?)
            }
            FileType::RegularFile => {
                let file = File::from(unix::openat(&self.folder, self.name, TO_READ, Mode::empty())?);
                Node::file(permissions, read(about.st_size as u64, Box::new(file))?)
            }
            _ => return Err(io::Error::other(tr("rewind-cant-save-it"))),
        };
        let changed_at = millis(about.st_ctime, about.st_ctime_nsec as i64);
        let written_at = millis(about.st_mtime, about.st_mtime_nsec as i64);
        Ok(Some(OnDisk { node, fingerprint, changed_at, written_at }))
    }

    /// The file's metadata and its fingerprint, or `None` where nothing has this name.
    pub fn stat(&self) -> io::Result<Option<(unix::Stat, ObjectId)>> {
        let about = match unix::statat(&self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => return Ok(None),
            about => about?,
        };
        Ok(Some((about, fingerprint(about.st_size as u64, (about.st_mtime, about.st_mtime_nsec as i64)))))
    }

    pub fn remove(&self, is_folder: bool) -> io::Result<()> {
        let flags = if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        self.while_writable(|| Ok(unix::unlinkat(&self.folder, self.name, flags)?))
    }

    /// Makes the folder unless it is there, and gives it the permissions of `node`.
    pub fn make_folder(&self, node: Node) -> io::Result<()> {
        self.while_writable(|| match unix::mkdirat(&self.folder, self.name, Mode::RWXU) {
            Err(Errno::EXIST) => Ok(()),
            made => Ok(made?),
        })?;
        let folder = unix::openat(&self.folder, self.name, TO_READ | OFlags::DIRECTORY, Mode::empty())?;
        Ok(unix::fchmod(folder, mode_of(node))?)
    }

    /// Puts a file or a link in place of any that is there. `copy` writes its content.
    pub fn put(&self, node: Node, copy: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        self.while_writable(|| {
            let draft = || {
                if node.is_link() {
                    let mut target = Vec::new();
                    copy(&mut target)?;
                    return Ok(unix::symlinkat(OsStr::from_bytes(&target), &self.folder, DRAFT)?);
                }
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let mut file = File::from(unix::openat(&self.folder, DRAFT, flags, Mode::RUSR | Mode::WUSR)?);
                copy(&mut file)?;
                io::Result::Ok(unix::fchmod(&file, mode_of(node))?)
            };
            self.remove_draft();
            let outcome = draft().and_then(|()| Ok(unix::renameat(&self.folder, DRAFT, &self.folder, self.name)?));
            outcome.inspect_err(|_| self.remove_draft())
        })
    }

    pub fn remove_draft(&self) {
        let _ = unix::unlinkat(&self.folder, DRAFT, AtFlags::empty());
    }

    /// A folder without write permission gets it for as long as `change` takes.
    fn while_writable(&self, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mode = Mode::from_raw_mode(unix::fstat(&self.folder)?.st_mode);
        let is_opened = !mode.contains(Mode::WUSR) && unix::fchmod(&self.folder, mode | Mode::WUSR).is_ok();
        let outcome = change();
        if is_opened {
            unix::fchmod(&self.folder, mode)?;
        }
        outcome
    }
}

fn mode_of(node: Node) -> Mode {
    Mode::from_raw_mode(node.permissions() as RawMode)
}
