//! Time and peak memory of `dsh-watch report` on made-up logs of a hundred thousand and a million events.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const EVENTS_A_STEP: u64 = 8;

fn main() {
    let dir = tempfile::tempdir().unwrap();
    for events in [100_000, 1_000_000] {
        let log = dir.path().join("session.jsonl");
        write_log(&log, events / EVENTS_A_STEP);
        let (began, mut command) = (Instant::now(), Command::new(env!("CARGO_BIN_EXE_dsh-watch")));
        let mut child = command
            .env_clear()
            .env("HOME", dir.path())
            .args(["report", "--json"])
            .arg(&log)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut peak_kb = 0;
        while child.try_wait().unwrap().is_none() {
            peak_kb = peak_kb.max(high_water_kb(child.id()).unwrap_or(0));
            std::thread::sleep(Duration::from_millis(5));
        }
        let (seconds, report) =
            (began.elapsed().as_secs_f64(), serde_json::from_reader::<_, Value>(child.stdout.unwrap()).unwrap());
        assert_eq!(report["total"]["tool_calls"], events / EVENTS_A_STEP);
        println!(
            "{events} events, {} MB: {seconds:.2} s, peak {:.1} MB",
            log.metadata().unwrap().len() / 1_000_000,
            peak_kb as f64 / 1e3
        );
    }
}

fn high_water_kb(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()
}

/// Each step has the eight events of a real shell step.
fn write_log(path: &Path, steps: u64) {
    let mut file = BufWriter::new(std::fs::File::create(path).unwrap());
    writeln!(file, "{}", json!({"type": "session", "version": 4, "id": "session-bench"})).unwrap();
    let filler = "x".repeat(500);
    for step in 0..steps {
        let (id, arguments) = (format!("call_{step}"), json!({"command": format!("echo {step}")}).to_string());
        let message = json!({"content": [{"type": "tool-call", "arguments": arguments}], "source": {"provider": "p", "model": "deepseek-flash"}});
        let events = [
            ("step/start", json!({"turn": 1, "step": step + 1})),
            ("session-log-deepseek/delivery-accepted", json!({"throughSeq": step})),
            (
                "assistant/message",
                json!({"message": message, "usage": {"inputTokens": 10, "cacheReadTokens": 300}, "stream": [filler, filler]}),
            ),
            ("tool/call", json!({"turn": 1, "step": step + 1, "callId": id, "name": "bash", "arguments": arguments})),
            ("job/registered", json!({"label": filler})),
            ("job/settled", json!({"label": filler})),
            ("tool/result", json!({"message": {"toolCallId": id, "content": [{"type": "text", "text": filler}]}})),
            ("step/end", json!({"turn": 1, "step": step + 1})),
        ];
        for (seq, (kind, data)) in (step * EVENTS_A_STEP..).zip(events) {
            writeln!(file, "{}", json!({"type": kind, "seq": seq, "time": 1_798_000_000_000 + seq, "data": data}))
                .unwrap();
        }
    }
}
