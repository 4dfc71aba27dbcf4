//! Finds a place in a long log by halving, so that a replay needn't read it again from its start.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::lines::{Lines, Progress, ZSTD_MAGIC};
use crate::decode::{self, Detail, mend_surrogates};
use crate::domain::Seq;

/// Less than this is read faster than it is searched. The harness starts a frame with each batch, which is smaller.
const NEAR: usize = 64 * 1024;

/// An offset from which event `seq` can be read, once the first line there is passed over.
/// It is 0 in a log without numbers, or of one frame.
pub(super) fn offset_before(path: &Path, seq: Seq) -> u64 {
    let Ok((file, length)) = File::open(path).and_then(|file| file.metadata().map(|about| (file, about.len()))) else {
        return 0;
    };
    let is_compressed = next_frame(&file, 0) == Some(0);
    let mut unsure = 0..length;
    while unsure.end.saturating_sub(unsure.start) > NEAR as u64 {
        let middle = unsure.start.midpoint(unsure.end);
        let entry = if is_compressed { next_frame(&file, middle) } else { Some(middle) };
        match entry.filter(|entry| seq_after(path, *entry).is_some_and(|found| found < seq)) {
            Some(entry) => unsure.start = entry,
            None => unsure.end = middle,
        }
    }
    unsure.start
}

/// Bytes that only look like the start of a frame will fail to decode.
fn next_frame(file: &File, from: u64) -> Option<u64> {
    let mut window = vec![0; NEAR];
    let length = file.read_at(&mut window, from).ok()?;
    memchr::memmem::find(&window[..length], &ZSTD_MAGIC).map(|at| from + at as u64)
}

fn seq_after(path: &Path, offset: u64) -> Option<Seq> {
    let mut lines = Lines::open(path, offset, &Progress::hidden()).ok()?;
    lines.next().ok()?;
    let json = &String::from_utf8(lines.next().ok()??).ok()?;
    Some(decode::event(&mend_surrogates(json), Detail::Lean).ok()?.seq)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_event_is_found_shortly_after_its_offset() {
        let line = |seq| {
            format!(
                "{{\"type\":\"x\",\"seq\":{seq},\"data\":\"{:x}\"}}\r\n",
                xxhash_rust::xxh3::xxh3_128(&[seq as u8, (seq >> 8) as u8])
            )
        };
        let lines: Vec<_> = ["{\"type\":\"session\"}\n".to_owned()].into_iter().chain((0..40_000).map(line)).collect();
        let compressed = |lines: &[String]| zstd::encode_all(lines.concat().as_bytes(), 1).unwrap();
        let (in_frames, file) =
            (lines.chunks(7).flat_map(compressed).collect(), tempfile::NamedTempFile::new().unwrap());
        for (content, farthest) in
            [(lines.concat().into_bytes(), 5_000), (in_frames, 5_000), (compressed(&lines), 40_000)]
        {
            std::fs::write(&file, content).unwrap();
            for seq in [0, 1, 7, 12_345, 20_000, 39_999] {
                let first = seq_after(file.path(), offset_before(file.path(), seq)).unwrap();
                assert!(first <= seq && seq - first < farthest, "{first} for {seq}");
            }
        }
    }
}
