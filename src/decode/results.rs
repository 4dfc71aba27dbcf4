//! What the text of a tool's result says beyond its words: how the command ended, and what it would say next time too.

use xxhash_rust::xxh3::Xxh3Default;

/// Stands for the status of a command that gave none, as when a signal or a time limit ended it.
const NO_STATUS: i32 = -1;
/// A persistent shell adds this line after the status.
const SHELL_WAS_RESET: &str = " shell was reset;";

/// The harness calls a failed command a success. Only the last line, in brackets, tells, and each tool words it its way.
pub(super) fn exit_status(text: &str) -> Option<i32> {
    let mut lines = text.trim_end().rsplit('\n');
    let last = lines.next()?;
    let was_reset = last.starts_with("The persistent ") && last.contains(SHELL_WAS_RESET);
    let marker = if was_reset { lines.next() } else { Some(last) };
    let status = marker.and_then(|line| line.strip_prefix('[')?.strip_suffix(']')).and_then(status_in);
    status.or(was_reset.then_some(NO_STATUS))
}

fn status_in(marker: &str) -> Option<i32> {
    const BEFORE_A_CODE: [&str; 5] = [
        "exit code: ",
        "Command finished with exit code ",
        "shell exited: code ",
        "status: completed, exit code: ",
        "session: exited code=",
    ];
    const WITHOUT_A_CODE: [&str; 3] = ["killed by signal", "timed out after", "status: failed"];
    match BEFORE_A_CODE.iter().find_map(|words| marker.strip_prefix(words)) {
        Some(rest) => Some(rest.split(' ').next()?.parse().unwrap_or(NO_STATUS)),
        None => WITHOUT_A_CODE.iter().any(|words| marker.starts_with(words)).then_some(NO_STATUS),
    }
}

/// A hash of the text without the numbers that differ between two runs of one command: durations, times of day, seeds,
/// memory addresses and the positions in a trace. All other numbers count, since `3 failed` after `7 failed` is progress.
pub(super) fn gist(text: &str) -> u64 {
    let (mut hasher, mut rest, mut start) = (Xxh3Default::new(), text.as_bytes(), 0);
    // In a short answer, a position may be all that tells one fault from the next.
    let has_context = text.lines().nth(2).is_some();
    while let Some(digit) = rest[start..].iter().position(u8::is_ascii_digit).map(|at| start + at) {
        let number = &rest[digit..];
        let is_address = number.starts_with(b"0x");
        let is_part =
            |byte: &u8| byte.is_ascii_digit() || b".:".contains(byte) || (is_address && byte.is_ascii_alphanumeric());
        let (number, after) = number.split_at(number.iter().position(|byte| !is_part(byte)).unwrap_or(number.len()));
        let before = &rest[..digit];
        let is_noise =
            is_address || is_clock(number) || starts_with_time_unit(after) || ends_with_name_of_noise(before);
        if is_noise || (has_context && ends_with_file(before)) {
            hasher.update(before);
            (rest, start) = (after, 0);
        } else {
            start = digit + number.len();
        }
    }
    hasher.update(rest);
    hasher.digest()
}

/// A clock seldom shows a round time, so that is data, such as the next hour of a backfill.
fn is_clock(number: &[u8]) -> bool {
    matches!(number, [_, _, b':', _, _, b':', ..]) && !matches!(number, [_, _, _, _, b'0' | b'5', _, b'0', b'0', ..])
}

/// As in `duration_ms: 2.6` and `seed 41`.
fn ends_with_name_of_noise(text: &[u8]) -> bool {
    let name = &text[..text.len() - text.iter().rev().take(3).take_while(|byte| b" :=\"".contains(byte)).count()];
    let ends_with = |ending: &&[u8]| name[name.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending);
    name.len() < text.len() && [&b"duration"[..], b"elapsed", b"_ms", b"seed"].iter().any(ends_with)
}

/// As in `"fares.py", line 12` and `fares.js:12:5`. Each edit above that line moves it.
fn ends_with_file(text: &[u8]) -> bool {
    let has_extension = |name: &[u8]| {
        let letters = name.iter().rev().take(5).take_while(|byte| byte.is_ascii_lowercase()).count();
        letters > 0 && name[..name.len() - letters].ends_with(b".")
    };
    text.ends_with(b"\", line ") || text.strip_suffix(b":").is_some_and(has_extension)
}

fn starts_with_time_unit(text: &[u8]) -> bool {
    let text = text.strip_prefix(b" ").unwrap_or(text);
    let length = text.iter().take(8).take_while(|byte| byte.is_ascii_alphanumeric()).count();
    matches!(&text[..length], b"s" | b"ms" | b"us" | b"ns" | b"sec" | b"secs" | b"second" | b"seconds")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_way_of_saying_how_a_command_ended() {
        let reset = "The persistent bash shell was reset; the next call starts anew.";
        for (text, status) in [
            ("hi\n[exit code: 3]", Some(3)),
            ("[exit code: 3]\nmore", None),
            ("said [exit code: 3]", None),
            ("[killed by signal: SIGKILL]", Some(-1)),
            ("half\n[timed out after 500ms]", Some(-1)),
            ("FAILED\n[Command finished with exit code 1]", Some(1)),
            ("ok\n[Command finished with exit code 0]", Some(0)),
            (&format!("[shell exited: code 7]\n{reset}"), Some(7)),
            (&format!("[Command timed out or OOM]\n{reset}"), Some(-1)),
            (&format!("half of the output\n{reset}"), Some(-1)),
            ("[status: running]", None),
            ("[status: completed, exit code: 2]", Some(2)),
            ("[status: failed, no such file]", Some(-1)),
            ("[wait: idle]\n[session: running]", None),
            ("[wait: exit]\n[session: exited code=null signal=SIGTERM]", Some(-1)),
        ] {
            assert_eq!(exit_status(text), status, "{text}");
        }
    }

    #[test]
    fn only_numbers_that_differ_from_run_to_run_are_no_news() {
        for (one, other, is_same) in [
            ("7 failed in 0.53s", "7 failed in 12.1s", true),
            ("took 12 ms, <Foo at 0x7fa3>", "took 9 ms, <Foo at 0x11bc>", true),
            ("12:00:01.5 refused", "12:00:09.1 refused", true),
            ("duration_ms: 2.6\nseed 41", "duration_ms: 141.4\nseed 7", true),
            ("File \"a.py\", line 2\n f()\nat a.js:3:1", "File \"a.py\", line 9\n f()\nat a.js:14:1", true),
            ("a.c:12: a semicolon is missing", "a.c:40: a semicolon is missing", false),
            ("filled 2026-12-01 01:00:00", "filled 2026-12-01 02:00:00", false),
            ("7 failed", "6 failed", false),
            ("12 shards done", "13 shards done", false),
        ] {
            assert_eq!(gist(one) == gist(other), is_same, "{one}");
        }
    }
}
