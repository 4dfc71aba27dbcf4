//! Git's loose objects: each a header and its bytes, compressed, in a file that is named by their SHA-1.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, Write};
use std::path::PathBuf;

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use sha1::{Digest, Sha1};

use super::Checkpoints;
use crate::checkpoint::node::ObjectId;
use crate::words::tr;

pub const BLOB: &str = "blob";
pub const TREE: &str = "tree";

/// Passes on what is written to it, and hashes it.
struct Hashing<W>(Sha1, W);

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        self.1.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}

/// Writes the object of the first `size` bytes of `content` to `output`. It fails where there are fewer.
fn write_object(kind: &str, size: u64, content: impl Read, output: impl Write) -> io::Result<ObjectId> {
    let mut hashing = Hashing(Sha1::new(), output);
    hashing.write_all(format!("{kind} {size}\0").as_bytes())?;
    if io::copy(&mut content.take(size), &mut hashing)? < size {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(ObjectId(hashing.0.finalize().into()))
}

pub fn id_of_content(size: u64, content: impl Read) -> io::Result<ObjectId> {
    write_object(BLOB, size, content, io::sink())
}

pub fn id_of(kind: &str, bytes: &[u8]) -> ObjectId {
    write_object(kind, bytes.len() as u64, bytes, io::sink()).unwrap_or_default()
}

impl Checkpoints {
    pub(super) fn object_path(&self, id: ObjectId) -> PathBuf {
        let hex = id.to_string();
        self.dir.join("objects").join(&hex[..2]).join(&hex[2..])
    }

    /// Most of what a checkpoint reads is stored already, so it is hashed before it is compressed.
    pub(super) fn store(&self, kind: &str, size: u64, mut content: impl Read + Seek) -> io::Result<ObjectId> {
        let id = write_object(kind, size, &mut content, io::sink())?;
        // A power cut can leave a new file empty.
        if self.object_path(id).metadata().is_ok_and(|about| about.len() > 0) {
            return Ok(id);
        }
        content.rewind()?;
        let draft = tempfile::Builder::new().prefix("tmp_obj_").tempfile_in(self.dir.join("objects"))?;
        let mut compressing = ZlibEncoder::new(draft, Compression::fast());
        // The file may have changed since it was hashed.
        let id = write_object(kind, size, content, &mut compressing)?;
        let path = self.object_path(id);
        path.parent().map_or(Ok(()), crate::store::create_private_dir)?;
        compressing.finish()?.persist(path)?;
        Ok(id)
    }

    pub(super) fn store_bytes(&self, kind: &str, bytes: &[u8]) -> io::Result<ObjectId> {
        self.store(kind, bytes.len() as u64, Cursor::new(bytes))
    }

    /// The object's kind and size, and a reader of its content.
    fn open_object(&self, id: ObjectId) -> io::Result<(String, u64, impl Read + use<>)> {
        let file = File::open(self.object_path(id)).map_err(|error| self.unreadable(id, error))?;
        let (mut object, mut header) = (BufReader::new(ZlibDecoder::new(file)), Vec::new());
        (&mut object).take(32).read_until(0, &mut header).map_err(|error| self.unreadable(id, error))?;
        let header = str::from_utf8(&header).ok().and_then(|header| header.strip_suffix('\0')?.split_once(' '));
        let header = header.and_then(|(kind, size)| Some((kind.to_owned(), size.parse().ok()?)));
        header.map(|(kind, size)| (kind, size, object)).ok_or_else(|| self.unreadable(id, tr("object-is-damaged")))
    }

    pub(super) fn size_of(&self, id: ObjectId) -> io::Result<u64> {
        Ok(self.open_object(id)?.1)
    }

    /// It fails, after writing some, where the bytes are not those that were stored.
    pub(super) fn copy_object(&self, id: ObjectId, output: impl Write) -> io::Result<()> {
        let (kind, size, mut content) = self.open_object(id)?;
        let mut hashing = Hashing(Sha1::new_with_prefix(format!("{kind} {size}\0")), output);
        io::copy(&mut content, &mut hashing)?;
        match ObjectId(hashing.0.finalize().into()) == id {
            true => Ok(()),
            false => Err(self.unreadable(id, tr("object-is-damaged"))),
        }
    }

    pub(super) fn read(&self, id: ObjectId) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_object(id, &mut bytes).map(|()| bytes)
    }

    fn unreadable(&self, id: ObjectId, why: impl std::fmt::Display) -> io::Error {
        io::Error::other(format!("{}: {why}", self.object_path(id).display()))
    }
}
