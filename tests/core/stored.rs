//! `dsh-watch report` on logs of every format, clean and damaged.

use std::process::{Command, Output};

use serde_json::{Value, json};

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn reply(uncached: u64) -> Value {
    let message = json!({"content": [], "source": {"provider": "p", "model": "deepseek-flash"}});
    json!({"type": "assistant/message", "data": {"message": message, "usage": {"inputTokens": uncached, "outputTokens": 1}}})
}

fn chunk(uncached: u64) -> Value {
    json!({"type": "assistant/chunk", "data": {"chunk": {"type": "usage", "usage": {"inputTokens": uncached}}}})
}

/// Format 0 at its barest: no version, numbers or times; packed chunks, usage twice, a nested result. It bills 130.
fn format_0() -> String {
    let result = json!({"type": "tool-result", "toolCallId": "c", "isError": false, "content": [{"type": "text", "text": "[exit code: 2]"}]});
    lines(&[
        json!({"type": "session", "id": "old", "cwd": "/p"}),
        json!({"type": "session/title", "data": {"title": "# [x](http://a.b) <b>*\u{1b}[2J"}}),
        json!({"type": "turn/start", "data": {"turn": 1}}),
        chunk(30),
        json!({"type": "llm/retry", "data": {}}),
        json!({"type": "text-chunks", "data": {"texts": ["a", "b"]}}),
        chunk(100),
        reply(100),
        json!({"type": "tool/call", "data": {"callId": "c", "name": "bash", "arguments": "{}"}}),
        json!({"type": "tool/result", "data": {"message": {"content": [result]}}}),
        json!({"type": "turn/end", "data": {"turn": 1, "reason": {"kind": "completed"}}}),
    ])
}

fn run(files: &[(&str, &[u8])], args: &[&str]) -> Output {
    let dir = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, content)| std::fs::write(dir.path().join(name), content).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_dsh-watch"));
    command
        .env_clear()
        .env("HOME", dir.path())
        .current_dir(dir.path())
        .args(["report", "."])
        .args(args)
        .output()
        .unwrap()
}

fn report(files: &[(&str, &[u8])]) -> Value {
    let output = run(files, &["--json"]);
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

fn uncached(report: &Value) -> u64 {
    report["total"]["usage"]["uncached"].as_u64().unwrap()
}

#[test]
fn a_log_saved_any_way_gives_what_a_clean_one_does() {
    let clean = report(&[("a.jsonl", format_0().as_bytes())]);
    assert_eq!(
        (uncached(&clean), &clean["total"]["signals"]["tool-error"], &clean["problems"]),
        (130, &json!(1), &json!([]))
    );
    let frames: Vec<u8> =
        format_0().split_inclusive('\n').flat_map(|line| zstd::encode_all(line.as_bytes(), 1).unwrap()).collect();
    let texts = [
        format_0().replace('\n', "\r\n"),
        format!("\u{feff}{}", format_0()),
        format!("\n{}", format_0().replace('\n', "\n \n")),
        format_0().trim_end().into(),
    ];
    for variant in texts.map(String::into_bytes).into_iter().chain([frames]) {
        assert_eq!(report(&[("a.jsonl", &variant)]), clean);
    }
}

#[test]
fn inherited_events_and_older_formats_count_once_and_children_join() {
    let marker = json!({"type": "session/end-seed", "data": {"inherited": true}});
    let packed = json!({"type": "text-chunks", "data": {"texts": ["a", "b", "c"]}});
    let child = json!({"type": "session", "version": 3, "id": "kid", "parentSession": "old", "origin": "subagent", "isSeeded": true});
    let report = report(&[
        ("session.jsonl", format_0().as_bytes()),
        ("session.v4.jsonl", lines(&[json!({"type": "session", "version": 4, "id": "old"}), reply(1)]).as_bytes()),
        ("kid.jsonl", lines(&[child, reply(500), marker.clone(), reply(500), marker, reply(20)]).as_bytes()),
        (
            "fork.jsonl",
            lines(&[
                json!({"type": "session", "id": "fork", "parentSession": "old", "seedLength": 4}),
                packed,
                reply(500),
                reply(300),
            ])
            .as_bytes(),
        ),
    ]);
    assert_eq!((uncached(&report), report["sessions"].as_array().unwrap().len()), (321, 2));
}

#[test]
fn a_side_conversation_is_a_run_of_its_own_at_any_depth() {
    let marker = json!({"type": "session/end-seed", "data": {"inherited": true}});
    let header = json!({"type": "session", "version": 4, "id": "aside", "parentSession": "old", "origin": "side", "delegationDepth": 1, "isSeeded": true});
    let side = lines(&[header, reply(500), marker, reply(20)]);
    let report = report(&[("old.jsonl", format_0().as_bytes()), ("side.jsonl", side.as_bytes())]);
    assert_eq!((uncached(&report), report["sessions"].as_array().unwrap().len()), (150, 2));
}

#[test]
fn damage_is_told_and_costs_only_itself() {
    let mut torn = zstd::encode_all(format_0().as_bytes(), 1).unwrap();
    torn.extend(&zstd::encode_all(lines(&[reply(9)]).as_bytes(), 1).unwrap()[..20]);
    for (content, words) in [
        (torn, "torn or damaged after line 11"),
        (format!("{}{{\"type\": \"assi", format_0()).into_bytes(), "last line (12) is torn"),
        (format_0().replacen("\n", "\n{oops\n", 2).into_bytes(), "2 damaged lines skipped, at line 2, 4"),
        (format_0().replacen("\"id\"", "\"version\":9,\"id\"", 1).into_bytes(), "format 9 is newer"),
    ] {
        let report = report(&[("a.jsonl", &content)]);
        assert!(
            uncached(&report) == 130 && report["problems"][0]["text"].as_str().unwrap().contains(words),
            "{report}"
        );
    }
}

#[test]
fn a_file_past_a_limit_or_of_another_kind_is_refused_by_name_and_stops_no_other() {
    let header = "{\"type\":\"session\",\"id\":\"bad\"}\n";
    let packed = |filler: &[u8], frames| {
        [zstd::encode_all(header.as_bytes(), 1).unwrap(), zstd::encode_all(filler, 1).unwrap().repeat(frames)].concat()
    };
    for (content, words) in [
        (b"{\"name\": \"package\"}\n".to_vec(), "no dsh session log"),
        (b"```json\n{}\n".to_vec(), "a Markdown code fence"),
        (b"[\n{}\n]\n".to_vec(), "one JSON array"),
        (b"{}\r{}\r".to_vec(), "CR alone"),
        (b"{\"type\": \"session\", \"version\": \"4\"}\n".to_vec(), "its header has a wrong value"),
        (vec![0xff, 0xfe, b'{', 0], "not UTF-8"),
        (Vec::new(), "empty"),
        (format!("{header}{}", "[".repeat(5_000)).into_bytes(), "nests deeper"),
        (packed(&[b'x'; 1 << 20], 130), "longer than the limit"),
        (packed(&[b'\n'; 1 << 20], 9_000), "unpacks past the limit"),
    ] {
        let alone = run(&[("bad.jsonl", &content)], &[]);
        let said = String::from_utf8(alone.stderr).unwrap();
        assert!(alone.status.code() == Some(1) && said.contains("bad.jsonl") && said.contains(words), "{said}");
    }
    assert_eq!(uncached(&report(&[("bad.jsonl", b"nonsense"), ("good.jsonl", format_0().as_bytes())])), 130);
}

#[test]
fn a_title_stays_text_in_markdown_and_in_the_terminal() {
    let shown = |args: &[&str]| String::from_utf8(run(&[("a.jsonl", format_0().as_bytes())], args).stdout).unwrap();
    assert!(shown(&[]).contains("<b>*^[[2J"));
    let markdown = shown(&["--markdown"]);
    let texts = pulldown_cmark::Parser::new(&markdown)
        .filter_map(|event| if let pulldown_cmark::Event::Code(text) = event { Some(text.to_string()) } else { None });
    assert!(texts.collect::<String>().contains("# [x](http://a.b) <b>*^[[2J"), "{markdown}");
    assert_eq!(run(&[], &["--since", "soon"]).status.code(), Some(2));
}

#[test]
fn logs_that_only_share_an_id_all_count() {
    assert_eq!(uncached(&report(&[("a.jsonl", format_0().as_bytes()), ("b.jsonl", format_0().as_bytes())])), 260);
}

#[test]
fn of_two_copies_of_a_log_the_longer_counts() {
    let header = json!({"type": "session", "version": 4, "id": "s", "createdAt": 5});
    let (short, long) = (lines(&[header.clone(), reply(7)]), lines(&[header, reply(7), reply(20)]));
    let long = zstd::encode_all(long.as_bytes(), 19).unwrap();
    assert_eq!(uncached(&report(&[("a.jsonl.zstd", &long), ("b.jsonl", short.as_bytes())])), 27);
    assert_eq!(uncached(&report(&[("a.jsonl", short.as_bytes()), ("b.jsonl.zstd", &long)])), 27);
}

#[test]
fn what_is_left_out_is_named() {
    let joined = report(&[("a.jsonl", format_0().repeat(2).as_bytes())]);
    assert_eq!(uncached(&joined), 130);
    assert!(joined["problems"][0]["text"].as_str().unwrap().starts_with("line 12 starts another log"), "{joined}");

    let said = |content: &[u8], args| String::from_utf8(run(&[("a.jsonl", content)], args).stderr).unwrap();
    assert!(said(format_0().as_bytes(), &["--since", "2020-01-01"]).contains("without a time"));
    let packed = zstd::encode_all(format_0().as_bytes(), 3).unwrap();
    assert!(said(&packed[..packed.len() - 20], &[]).contains("before its first line ends"));
}
