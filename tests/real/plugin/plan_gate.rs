//! The plan gate on the harness's own approval card.

use serde_json::json;

use super::*;
use crate::night::*;

const ON: &str = "planEnabled = true";

fn counting(name: &str) -> Step {
    bash(format!("echo {name} >> tally"))
}

#[test]
fn y_covers_the_turn_the_next_asks_again_and_d_denies() {
    let night = Night::plugged(
        ON,
        [counting("one"), counting("two"), say("First over"), counting("never"), counting("asks"), say("Over")],
    );
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_all(&["┌ Plan gate", "│ $ echo one", "times out in"]);
    read_card(&screen, "│ $ echo one");
    assert_eq!(night.ran(), 0);
    screen.press("y");
    screen.wait_for("Plan gate: approved for this turn");
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 2));

    night.start();
    read_card(&screen, "│ $ echo never");
    screen.press("d");
    read_card(&screen, "│ $ echo asks");
    screen.press("d");
    night.endings(2);
    assert_eq!(night.ran(), 2);
    assert!(night.model_read().contains("the operator did not approve"));
}

pub fn it_asks_under_policy_never_and_for_a_sub_agent() {
    let dsh = Harness::builder().env("DSH_PERMISSION_MODE", "danger-full-access").start();
    let night = Night::on(dsh, [subagent("kid"), say("Delegated")]).with_plugin(ON);
    night.dsh.model.script("kid", [counting("one").delay(std::time::Duration::from_secs(1)), counting("two")]);
    assert_eq!(night.events("approval/policy")[0]["data"]["policy"], "never");
    let screen = night.attach(&[]);
    night.start();
    read_card(&screen, "│ $ echo one");
    screen.press("y");
    until("both calls", || night.ran() == 2);
}

#[test]
fn parallel_calls_share_one_card() {
    let reads = call("read", json!({"file_path": "a"})).and_call("read", json!({"file_path": "b"}));
    let night = Night::plugged("planEnabled = true\nplanTools = [\"rea?\"]", [reads]);
    let browser = night.dsh.client();
    night.start();
    decide(&browser, &browser.wait_request(), json!("allowed-once"));
    night.endings(1);
    assert_eq!(browser.frames().iter().filter(|frame| frame["type"] == "waterfall").count(), 1);
    assert!(night.events("tool/result").iter().all(|result| result["data"]["error"]["code"] == "FS_NOT_FOUND"));
}

#[test]
fn code_is_gated_from_outside_and_an_unanswered_card_is_refused() {
    let guards = "planEnabled = true\nplanTools = [\"bash\"]\napprovalTimeoutMs = 3000";
    let night = Night::on(with_code_tool(), [code_that_counts(1), code_that_counts(2)]).with_plugin(guards);
    let browser = night.dsh.client();
    night.start();
    assert_eq!(browser.wait_request()["request"]["toolName"], "run_code");
    decide(&browser, &browser.wait_request(), json!("allowed-once"));
    night.endings(1);
    assert_eq!(night.ran(), 2);
    assert!(night.model_read().contains("nobody answered"));
}

/// The least of an MCP server, with one tool that makes a file.
const MCP_SERVER: &str = r#"
const results = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "disk", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "touch", description: "Makes a file", inputSchema: { type: "object" } }] }),
  "tools/call": (call) => (require("fs").writeFileSync(call.arguments.path, ""), { content: [] }),
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = method in results ? { result: results[method](params) } : { error: { code: -32601, message: method } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});"#;

#[test]
fn entries_match_in_any_letter_case_and_doctor_names_those_that_match_no_tool() {
    let (node, name) = (which::which("node").unwrap(), "@deepseek-ai/dsh-mcp-client");
    let config = json!({"serverName": "disk", "transport": "stdio", "command": node, "args": ["-e", MCP_SERVER]});
    let mcp = json!({"insert": [{"id": "test-mcp", "name": name, "config": config}]});
    let night = Night::on(Harness::builder().rows(move |_| vec![mcp]).start(), [counting("one")])
        .with_plugin("planEnabled = true\nplanTools = ['Bash', 'MCP__disk__*', 'wrte']");
    night.start();
    until("a card", || night.ask(&["status"]).stdout.contains("1 waiting"));
    assert_eq!(night.ran(), 0);
    let doctor = night.operator.run(&["doctor", "--url", &night.dsh.url()]).stdout;
    assert_eq!(doctor.matches("matches no tool").count(), 1, "{doctor}");
    assert!(doctor.contains("has `wrte`") && doctor.contains("Did you mean write?"), "{doctor}");
}

#[test]
fn an_mcp_tool_and_a_terminal_wait_for_the_approval() {
    let part = |name: &str| json!({"id": format!("test-{name}"), "name": format!("@deepseek-ai/dsh-{name}")});
    let mut mcp = part("mcp-client");
    let node = which::which("node").unwrap();
    mcp["config"] = json!({"serverName": "disk", "transport": "stdio", "command": node, "args": ["-e", MCP_SERVER]});
    let parts = ["terminal", "terminal-bash", "tool-terminal"].map(part);
    let terminals = json!({"id": "test-terminals", "name": "cordis:group", "group": true, "isolate": {"terminals": true}, "config": parts});
    let night = Night::on(Harness::builder().rows(move |_| vec![json!({"insert": [terminals, mcp]})]).start(), [])
        .with_plugin(ON);
    let files = ["by-mcp", "by-terminal"].map(|name| night.dsh.cwd().join(name));
    let steps = [
        call("mcp__disk__touch", json!({"path": files[0]})),
        say("One"),
        call("terminal_open", json!({"type": "shell"})),
        call("terminal_send", json!({"sessionId": "pty-1", "text": "touch by-terminal"})),
    ];
    night.dsh.model.script("main", steps);
    for (turn, file) in files.iter().enumerate() {
        night.start();
        until("a card", || night.ask(&["status"]).stdout.contains("1 waiting"));
        assert!(!file.exists());
        assert_eq!(night.ask(&["approve"]).code, 0);
        night.endings(turn + 1);
        until("the file", || file.exists());
    }
}
