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

/// A hash of the text without the numbers that differ between two runs of one command: durations, times of day and
/// memory addresses. All other numbers count, since `3 failed` after `7 failed` is progress.
pub(super) fn gist(text: &str) -> u64 {
    let (mut hasher, mut rest, mut start) = (Xxh3Default::new(), text.as_bytes(), 0);
    while let Some(digit) = rest[start..].iter().position(u8::is_ascii_digit).map(|at| start + at) {
        let number = &rest[digit..];
        let is_address = number.starts_with(b"0x");
        let is_part =
            |byte: &u8| byte.is_ascii_digit() || b".:".contains(byte) || (is_address && byte.is_ascii_alphanumeric());
        let (number, after) = number.split_at(number.iter().position(|byte| !is_part(byte)).unwrap_or(number.len()));
        let is_clock = number.get(2) == Some(&b':') && number.get(5) == Some(&b':');
        if is_address || is_clock || starts_with_time_unit(after) {
            hasher.update(&rest[..digit]);
            (rest, start) = (after, 0);
        } else {
            start = digit + number.len();
        }
    }
    hasher.update(rest);
    hasher.digest()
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
    fn only_durations_addresses_and_the_clock_are_no_news() {
        for (one, other, is_same) in [
            ("7 failed in 0.53s", "7 failed in 12.1s", true),
            ("took 12 ms, <Foo at 0x7fa3>", "took 9 ms, <Foo at 0x11bc>", true),
            ("12:00:01.5 refused", "12:00:09.1 refused", true),
            ("7 failed", "6 failed", false),
            ("12 shards done", "13 shards done", false),
        ] {
            assert_eq!(gist(one) == gist(other), is_same, "{one}");
        }
    }
}
