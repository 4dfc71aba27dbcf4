//! The lines of a plain or compressed log, within the limits. `BufRead::lines` has no limits, and would copy each line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use indicatif::ProgressBar;

use crate::words::tr;

/// The largest event seen held a 5 MB file three times over.
const LINE_LIMIT: u64 = 128 << 20;
/// Ten times a log of a million events.
pub(super) const SIZE_LIMIT: u64 = 4 << 30;
/// Real logs shrink to a third, or a fiftieth where they repeat themselves.
const RATIO_LIMIT: u64 = 1_000;
const DEPTH_LIMIT: usize = 1_000;
pub(super) const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// Small, so that a block is read past it and not through it.
const BUFFER: usize = 8 * 1024;
const COMPRESSED_BUFFER: usize = 64 * 1024;
/// A blank line costs as much time as a short event, so it costs as much of the allowance.
const LINE_COSTS_AT_LEAST: u64 = 64;

/// Counts the bytes that were read from files.
pub type Progress = ProgressBar;

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("{}", tr!("line-is-longer-than-limit-of-mib", line = _0, limit = LINE_LIMIT >> 20))]
    LongLine(u64),
    #[error("{}", tr!("line-nests-deeper-than-limit-of", line = _0, limit = DEPTH_LIMIT))]
    DeepLine(u64),
    #[error("{}", tr!("it-unpacks-past-limit-of-gib", limit = SIZE_LIMIT >> 30, ratio = RATIO_LIMIT))]
    TooLarge,
    #[error("{}", tr!("it-is-torn-or-damaged-after-line", line = _0, error = _1))]
    Torn(u64, io::Error),
}

pub(super) struct Lines {
    input: Box<dyn BufRead + Send>,
    /// Of the line that was read last.
    number: u64,
    allowance: u64,
}

/// Some lines that follow each other.
#[derive(Default)]
pub(super) struct Block {
    pub text: Vec<u8>,
    /// Of the line before it.
    number: u64,
    /// What ends the reading after these lines.
    pub fault: Option<Fault>,
}

pub(super) struct Line<'a> {
    pub number: u64,
    /// Without its end, a byte order mark and the space around it.
    pub text: &'a [u8],
    pub has_end: bool,
}

impl Lines {
    /// In a compressed log, `offset` must be where a frame starts.
    pub fn open(path: &Path, offset: u64, progress: &Progress) -> io::Result<Self> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        let allowance = file.metadata()?.len().saturating_mul(RATIO_LIMIT).clamp(2 * LINE_LIMIT, SIZE_LIMIT);
        let mut file = BufReader::with_capacity(BUFFER, progress.wrap_read(file));
        let input: Box<dyn BufRead + Send> = match file.fill_buf()?.starts_with(&ZSTD_MAGIC) {
            true => {
                let frames = BufReader::with_capacity(COMPRESSED_BUFFER, file);
                Box::new(BufReader::with_capacity(BUFFER, zstd::Decoder::with_buffer(frames)?))
            }
            false => Box::new(file),
        };
        Ok(Self { input, number: 0, allowance })
    }

    /// The next line that isn't blank.
    pub fn next(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        let mut block = Block::default();
        loop {
            self.fill(&mut block, 0);
            if let Some(line) = block.lines().next() {
                return Ok(Some(line?.text.to_vec()));
            }
            if block.is_last() {
                return block.fault.map_or(Ok(None), Err);
            }
        }
    }

    /// Reads `size` bytes, and on to the end of that line.
    pub fn fill(&mut self, block: &mut Block, size: usize) {
        let text = &mut block.text;
        text.clear();
        // Room for the last line too, or most blocks would be moved to make it.
        text.reserve(size + size / 4);
        let read = (self.input.by_ref().take(size as u64).read_to_end(text))
            .and_then(|_| self.input.by_ref().take(LINE_LIMIT).read_until(b'\n', text));
        let ends = memchr::memchr_iter(b'\n', text).count() as u64;
        let last = self.number + ends;
        let allowance = self.allowance.checked_sub((text.len() as u64).max(ends * LINE_COSTS_AT_LEAST));
        block.fault = match read {
            Err(error) => Some(Fault::Torn(last, error)),
            Ok(_) if allowance.is_none() => Some(Fault::TooLarge),
            Ok(length) => (length as u64 == LINE_LIMIT).then_some(Fault::LongLine(last + 1)),
        };
        if block.fault.is_some() {
            text.truncate(memchr::memrchr(b'\n', text).map_or(0, |end| end + 1));
        }
        (block.number, self.number, self.allowance) = (self.number, last, allowance.unwrap_or(0));
    }
}

impl Block {
    pub fn is_last(&self) -> bool {
        self.text.is_empty() || self.fault.is_some()
    }

    /// Those that aren't blank.
    pub fn lines(&self) -> impl Iterator<Item = Result<Line<'_>, Fault>> {
        let (ends, mut start) = (memchr::memchr_iter(b'\n', &self.text).chain([self.text.len()]), 0);
        ends.zip(self.number + 1..).filter_map(move |(end, number)| {
            let whole = &self.text[std::mem::replace(&mut start, end + 1)..end];
            let text = whole.strip_prefix("\u{feff}".as_bytes()).unwrap_or(whole).trim_ascii();
            match text {
                [] => None,
                _ if is_too_deep(text) => Some(Err(Fault::DeepLine(number))),
                _ => Some(Ok(Line { number, text, has_end: end < self.text.len() })),
            }
        })
    }
}

fn is_too_deep(json: &[u8]) -> bool {
    let count = |opener| memchr::memchr_iter(opener, json).count();
    // Each level takes two brackets, and a line that doesn't close them is damaged anyway.
    if json.len() <= 2 * DEPTH_LIMIT || count(b'[') + count(b'{') <= DEPTH_LIMIT {
        return false;
    }
    let (mut depth, mut in_text, mut is_escaped) = (0usize, false, false);
    json.iter().any(|byte| {
        match (byte, in_text, std::mem::take(&mut is_escaped)) {
            (b'\\', true, false) => is_escaped = true,
            (b'"', _, false) => in_text = !in_text,
            (b'[' | b'{', false, _) => depth += 1,
            (b']' | b'}', false, _) => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > DEPTH_LIMIT
    })
}
