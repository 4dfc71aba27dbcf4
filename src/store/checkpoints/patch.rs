//! A run's changes as a patch in git's format.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops};

use super::Checkpoints;
use crate::checkpoint::history::{History, Segment};
use crate::checkpoint::node::Node;
use crate::domain::changes::{FileDiff, Lines};

const CONTEXT_LINES: usize = 3;
/// A larger file is taken for binary, since comparing its lines would take many times its size in memory.
const LARGEST_TEXT: u64 = 16 << 20;
/// After this long the rest of a file counts as replaced, which is still a right patch.
const COMPARING: Duration = Duration::from_secs(2);
const BASE_85: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// The two sides, without any that is a folder.
pub fn file_sides(segment: &Segment) -> (Option<Node>, Option<Node>) {
    let file = |node: Option<Node>| node.filter(|node| !node.is_folder() && !node.is_unseen_folder());
    (file(segment.before), file(segment.after))
}

fn may_be_shown(history: &History, path: &Path, segments: &[Segment]) -> bool {
    let nodes = segments.iter().map(file_sides).flat_map(|(before, after)| [before, after]);
    !history.is_private(path) && nodes.flatten().all(Node::is_kept)
}

impl Checkpoints {
    /// The diff of the changed file that an operator is shown under `name`.
    pub fn file_diff(&self, history: &History, name: &str) -> io::Result<FileDiff> {
        let mut hunks = Vec::new();
        for (path, segments) in history.changes().filter(|(path, _)| history.name(path) == name) {
            if !may_be_shown(history, path, &segments) {
                return Ok(FileDiff::Withheld);
            }
            for segment in &segments {
                let Some([old, new]) = self.texts(file_sides(segment))? else { return Ok(FileDiff::Binary) };
                write_hunks(&lines(&old), &lines(&new), &mut hunks)?;
            }
        }
        Ok(FileDiff::Hunks(String::from_utf8_lossy(&hunks).into()))
    }

    /// A file that somebody else changed between two turns is in it once for each of them.
    ///
    /// Paths start from the top of the repository, as git expects. Each further folder is named in a comment.
    pub fn write_patch(&self, history: &History, output: &mut impl Write) -> io::Result<()> {
        let (folders, changes) = (history.record.folders(), Vec::from_iter(history.changes()));
        let is_shown = |(path, segments): &&(&Path, Vec<Segment>)| may_be_shown(history, path, segments);
        for folder in &folders {
            let around = history.record.checkpoints().flat_map(|(_, checkpoint)| checkpoint.repositories());
            let tops = around.map(|repository| &*repository.path).filter(|top| folder.starts_with(top));
            let top = tops.max_by_key(|top| top.as_os_str().len()).unwrap_or(folder);
            let innermost = |path: &Path| folders.iter().filter(|it| path.starts_with(it)).max().copied();
            let mut own =
                changes.iter().filter(is_shown).filter(|(path, _)| innermost(path) == Some(folder)).peekable();
            if folders.len() > 1 && own.peek().is_some() {
                writeln!(output, "# {}", quoted("", top))?;
            }
            for (path, segments) in own {
                let path = path.strip_prefix(top).unwrap_or(path);
                segments.iter().try_for_each(|segment| self.write_file(path, file_sides(segment), output))?;
            }
        }
        Ok(())
    }

    pub(super) fn lines_of(&self, segment: &Segment) -> io::Result<Lines> {
        let Some([old, new]) = self.texts(file_sides(segment))? else { return Ok(Lines::default()) };
        let changed = compare(&lines(&old), &lines(&new)).into_iter().filter(|op| op.tag() != DiffTag::Equal);
        Ok(changed.map(|op| Lines { added: op.new_range().len(), removed: op.old_range().len() }).sum())
    }

    /// `None` where either side is binary.
    fn texts(&self, (before, after): (Option<Node>, Option<Node>)) -> io::Result<Option<[Vec<u8>; 2]>> {
        for node in [before, after].into_iter().flatten() {
            if self.size_of(node.id)? > LARGEST_TEXT {
                return Ok(None);
            }
        }
        let texts = [self.content(before)?, self.content(after)?];
        Ok(texts.iter().all(|text| memchr::memchr(0, text).is_none()).then_some(texts))
    }

    fn content(&self, node: Option<Node>) -> io::Result<Vec<u8>> {
        node.map_or(Ok(Vec::new()), |node| self.read(node.id))
    }

    fn write_file(&self, path: &Path, sides: (Option<Node>, Option<Node>), output: &mut impl Write) -> io::Result<()> {
        let modes = match sides {
            (Some(old), Some(new)) if old.is_link() != new.is_link() => {
                self.write_file(path, (Some(old), None), output)?;
                return self.write_file(path, (None, Some(new)), output);
            }
            (Some(old), Some(new)) if old.git_mode() != new.git_mode() => {
                format!("old mode {:o}\nnew mode {:o}\n", old.git_mode(), new.git_mode())
            }
            (Some(old), Some(new)) if old.id != new.id => String::new(),
            (None, Some(new)) => format!("new file mode {:o}\n", new.git_mode()),
            (Some(old), None) => format!("deleted file mode {:o}\n", old.git_mode()),
            // A patch can't say any other change of permissions.
            _ => return Ok(()),
        };
        let (old_name, new_name) = (quoted("a/", path), quoted("b/", path));
        write!(output, "diff --git {old_name} {new_name}\n{modes}")?;
        let [old_id, new_id] = [sides.0, sides.1].map(|node| node.map(|node| node.id).unwrap_or_default());
        if old_id == new_id {
            return Ok(());
        }
        let same_mode = match sides.1 {
            Some(new) if modes.is_empty() => format!(" {:o}", new.git_mode()),
            _ => String::new(),
        };
        let Some([old, new]) = self.texts(sides)? else {
            writeln!(output, "index {old_id}..{new_id}{same_mode}\nGIT binary patch")?;
            return [sides.1, sides.0].into_iter().try_for_each(|node| write_literal(&self.content(node)?, output));
        };
        writeln!(output, "index {:.10}..{:.10}{same_mode}", old_id.to_string(), new_id.to_string())?;
        if old != new {
            for (mark, node, name) in [("---", sides.0, old_name), ("+++", sides.1, new_name)] {
                let name = if node.is_some() { &*name } else { "/dev/null" };
                // The tab tells `patch` where a name with spaces ends.
                writeln!(output, "{mark} {name}{}", if name.contains(' ') { "\t" } else { "" })?;
            }
        }
        write_hunks(&lines(&old), &lines(&new), output)
    }
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

fn compare(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + COMPARING))
}

fn write_hunks(old: &[&[u8]], new: &[&[u8]], output: &mut impl Write) -> io::Result<()> {
    let mut shift = 0_isize;
    for hunk in group_diff_ops(compare(old, new), CONTEXT_LINES) {
        let (old_start, lengths) =
            (hunk[0].old_range().start, hunk.iter().map(|op| (op.old_range().len(), op.new_range().len())));
        let (old_length, new_length) = lengths.fold((0, 0), |sum, more| (sum.0 + more.0, sum.1 + more.1));
        // Lines are counted from 1, and an empty range is named by the line before it.
        let range = |start: usize, length: usize| format!("{},{length}", start + usize::from(length > 0));
        let new_start = old_start.saturating_add_signed(shift);
        writeln!(output, "@@ -{} +{} @@", range(old_start, old_length), range(new_start, new_length))?;
        shift += new_length as isize - old_length as isize;
        for (tag, of_old, of_new) in hunk.iter().map(DiffOp::as_tag_tuple) {
            let (mark, added) = if tag == DiffTag::Equal { (b" ", &[][..]) } else { (b"-", &new[of_new]) };
            for (mark, line) in old[of_old].iter().map(|it| (mark, it)).chain(added.iter().map(|it| (b"+", it))) {
                let ending: &[u8] = if line.ends_with(b"\n") { b"" } else { b"\n\\ No newline at end of file\n" };
                [mark, *line, ending].into_iter().try_for_each(|part| output.write_all(part))?;
            }
        }
    }
    Ok(())
}

/// A binary file whole: compressed, and in base 85. A letter gives the number of bytes on each line.
fn write_literal(content: &[u8], output: &mut impl Write) -> io::Result<()> {
    let mut compressing = ZlibEncoder::new(Vec::new(), Compression::fast());
    compressing.write_all(content)?;
    writeln!(output, "literal {}", content.len())?;
    for bytes in compressing.finish()?.chunks(52) {
        let mut line = vec![BASE_85[9 + bytes.len()]];
        for group in bytes.chunks(4) {
            let number = u32::from_be_bytes(std::array::from_fn(|at| group.get(at).copied().unwrap_or(0)));
            line.extend((0..5).rev().map(|digit| BASE_85[(number / 85_u32.pow(digit) % 85) as usize]));
        }
        line.push(b'\n');
        output.write_all(&line)?;
    }
    writeln!(output)
}

/// As git spells a name that is more than plain text.
fn quoted(prefix: &str, path: &Path) -> String {
    let is_plain = |text: &&str| !text.contains(['"', '\\', '\n']) && crate::domain::text::safe(text) == **text;
    let escaped = |byte: &u8| match byte {
        b' ' | b'!' | b'#'..=b'[' | b']'..=b'~' => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    match path.to_str().filter(is_plain) {
        Some(text) => format!("{prefix}{text}"),
        None => format!("\"{prefix}{}\"", String::from_iter(path.as_os_str().as_bytes().iter().map(escaped))),
    }
}
