//! Knows a reply that ends on a tool call written as text. A server that fails to parse a model's markup passes it on
//! as words, so the call never runs and the turn ends.

use serde_json::Value;

/// Each model family has tags of its own. These are their names, without bars, namespaces and `DSML`.
#[rustfmt::skip]
const CALL_TAGS: &[&str] = &[
    "tool_call", "toolcall", "tool_use", "tool_code", "function_call", "function", "invoke", "use_mcp_tool", "call",
    "python_tag",
];
/// Tags that stand only inside a call.
const ARGUMENT_TAGS: &[&str] = &["parameter", "arg_key", "arg_value", "tool_sep"];
/// Bare JSON is a call only if it names one of the harness's tools.
#[rustfmt::skip]
const TOOLS: &[&str] = &[
    "bash", "pwsh", "read", "write", "edit", "glob", "grep", "str_replace_editor", "run_code", "subagent", "todo_write",
    "web_search", "web_fetch", "ask_user_question", "exit_plan_mode", "job_output", "update_goal",
];
/// How a model says that it is about to act.
const INTENTIONS: &[&str] = &["let me", "let's", "i'll", "i will", "i need to", "让我", "我来", "我将", "接下来"];
/// In bytes, with its attributes.
const LONGEST_TAG: usize = 200;

pub(super) fn ends_on_call(reply: &str) -> bool {
    let reply = reply.trim();
    // A block of code is an example, unless it stands alone or the model has just said that it acts.
    if let Some((before, block)) = reply.strip_suffix("```").and_then(|open| open.rsplit_once("```")) {
        let lead = before.trim_end().lines().next_back().map(str::to_lowercase);
        let is_meant = lead.is_none_or(|lead| INTENTIONS.iter().any(|words| lead.contains(words)));
        let code = block.split_once('\n').map_or(block, |(_language, code)| code).trim();
        return is_meant && (ends_on_markup(code) || ends_on_json(code));
    }
    ends_on_markup(reply) || ends_on_json(reply)
}

struct Tag {
    start: usize,
    end: usize,
    opens_call: bool,
    closes: bool,
}

fn ends_on_markup(text: &str) -> bool {
    let tags = Vec::from_iter(text.match_indices(['<', '[']).filter_map(|(start, _)| tag_at(text, start)));
    let Some(last) = tags.last() else { return false };
    let begins_line = |tag: &Tag| text[..tag.start].trim_end_matches(' ').chars().next_back().is_none_or(|c| c == '\n');
    let rest = text[last.end..].trim();
    if last.closes {
        return rest.is_empty() && (tags.len() > 1 || begins_line(last));
    }
    // The call was never closed, so the reply ends in its arguments.
    let closed_blocks = text[..last.start].matches("```").count().is_multiple_of(2);
    let is_open_call = closed_blocks && tags.iter().any(|tag| tag.opens_call && begins_line(tag));
    let is_in_arguments = !last.opens_call && !rest.contains("\n\n");
    (is_open_call && (rest.is_empty() || is_in_arguments)) || (closed_blocks && rest.ends_with(['}', ']']))
}

/// The tag of a call that begins at `start`, unless it is quoted as code.
fn tag_at(text: &str, start: usize) -> Option<Tag> {
    let near = &text[start..text.floor_char_boundary(start + LONGEST_TAG)];
    if text[..start].ends_with('`') {
        return None;
    }
    if near.starts_with('[') {
        let (tag, closes) = [("[TOOL_CALLS]", false), ("[TOOL_CALL]", false), ("[/TOOL_CALL]", true)]
            .into_iter()
            .find(|(tag, _)| near.starts_with(tag))?;
        return Some(Tag { start, end: start + tag.len(), opens_call: !closes, closes });
    }
    let (inner, _) = near[1..].split_once('>')?;
    let plain = inner.replace(['|', '｜', '/'], "").replace("DSML", "").replace('▁', "_").to_lowercase();
    let name = plain.trim_start().split([' ', '=']).next()?.rsplit(':').next()?;
    let stem =
        name.trim_end_matches("_begin").trim_end_matches("_end").trim_end_matches("_section").trim_end_matches('s');
    let is_call = CALL_TAGS.contains(&stem);
    if !is_call && !ARGUMENT_TAGS.contains(&stem) && stem != "tool_call_argument" {
        return None;
    }
    // Gemma closes a call with `<tool_call|>`, and gpt-oss ends one with `<|call|>`.
    let is_mirrored = inner.ends_with('|') && !inner.starts_with('|');
    let closes =
        inner.starts_with('/') || inner.ends_with('/') || name.ends_with("_end") || is_mirrored || inner == "|call|";
    Some(Tag { start, end: start + inner.len() + 2, opens_call: is_call && !closes, closes })
}

/// The JSON must begin a line, and reach to the end.
fn ends_on_json(text: &str) -> bool {
    if !text.ends_with(['}', ']']) {
        return false;
    }
    let start = [text.rfind("\n{"), text.rfind("\n[")].into_iter().max().flatten();
    [start.unwrap_or(0), 0]
        .into_iter()
        .any(|start| serde_json::from_str(&text[start..]).is_ok_and(|json| is_call(&json)))
}

fn is_call(json: &Value) -> bool {
    let first = |keys: &[&str]| keys.iter().find_map(|key| json.get(key));
    let tool = first(&["name", "tool", "tool_name", "function"]).and_then(Value::as_str);
    let is_harnesses = tool.is_some_and(|tool| TOOLS.contains(&tool) || tool.starts_with("mcp__"));
    if is_harnesses && first(&["arguments", "parameters", "input", "args"]).is_some() {
        return true;
    }
    json.get(0).or_else(|| first(&["tool_calls", "tool_call", "function_call", "function"])).is_some_and(is_call)
}
