//! The lines of a plain or compressed log, within the limits.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use indicatif::ProgressBar;

/// The largest event seen held a 5 MB file three times over.
const LINE_LIMIT: u64 = 128 << 20;
/// Ten times a log of a million events.
pub(super) const SIZE_LIMIT: u64 = 4 << 30;
/// Real logs shrink to a third, or a fiftieth where they repeat themselves.
const RATIO_LIMIT: u64 = 1_000;
const DEPTH_LIMIT: usize = 1_000;
pub(super) const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const BUFFER: usize = 128 * 1024;

/// Counts the bytes that were read from files.
pub type Progress = ProgressBar;

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("line {0} is longer than the limit of {limit} MiB", limit = LINE_LIMIT >> 20)]
    LongLine(u64),
    #[error("line {0} nests deeper than the limit of {DEPTH_LIMIT}")]
    DeepLine(u64),
    #[error("it unpacks past the limit of {} GiB, or {RATIO_LIMIT} times its size", SIZE_LIMIT >> 30)]
    TooLarge,
    #[error("it is torn or damaged after line {0} ({1}); all before that is counted")]
    Torn(u64, io::Error),
}

pub(super) struct Lines {
    input: Box<dyn BufRead + Send>,
    /// Of the line that was read last.
    pub number: u64,
    allowance: u64,
}

impl Lines {
    /// In a compressed log, `offset` must be where a frame starts.
    pub fn open(path: &Path, offset: u64, progress: &Progress) -> io::Result<Self> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        let allowance = file.metadata()?.len().saturating_mul(RATIO_LIMIT).clamp(2 * LINE_LIMIT, SIZE_LIMIT);
        let mut file = BufReader::with_capacity(BUFFER, progress.wrap_read(file));
        let input: Box<dyn BufRead + Send> = match file.fill_buf()?.starts_with(&ZSTD_MAGIC) {
            true => Box::new(BufReader::with_capacity(BUFFER, zstd::Decoder::with_buffer(file)?)),
            false => Box::new(file),
        };
        Ok(Self { input, number: 0, allowance })
    }

    /// The next line that isn't blank, without its end or a byte order mark.
    pub fn next(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        let mut text = Vec::new();
        Ok(self.append_next(&mut text)?.map(|(place, _)| text[place].to_vec()))
    }

    /// Where in `text` that line now stands, and whether it had its end.
    pub fn append_next(&mut self, text: &mut Vec<u8>) -> Result<Option<(Range<usize>, bool)>, Fault> {
        let start = text.len();
        loop {
            text.truncate(start);
            let read = (self.input.by_ref().take(LINE_LIMIT).read_until(b'\n', text))
                .map_err(|error| Fault::Torn(self.number, error))? as u64;
            self.number += 1;
            // A blank line costs as much time as a short event, so it costs as much of the allowance.
            self.allowance = self.allowance.checked_sub(read.max(64)).ok_or(Fault::TooLarge)?;
            let line = &text[start..];
            let rest = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start();
            match read {
                0 => return Ok(None),
                LINE_LIMIT => return Err(Fault::LongLine(self.number)),
                _ if is_too_deep(line) => return Err(Fault::DeepLine(self.number)),
                _ if rest.is_empty() => {}
                _ => {
                    let from = text.len() - rest.len();
                    return Ok(Some((from..from + rest.trim_ascii_end().len(), line.ends_with(b"\n"))));
                }
            }
        }
    }
}

fn is_too_deep(json: &[u8]) -> bool {
    let count = |opener| memchr::memchr_iter(opener, json).count();
    if json.len() <= DEPTH_LIMIT || count(b'[') + count(b'{') <= DEPTH_LIMIT {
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
