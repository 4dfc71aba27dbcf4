//! Tool calls as cards: a terminal for a command, a diff for an edit.

use ratatui::text::{Line, Span};
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::content::Content;
use super::layout::{Lines, cut, fit};
use super::view::View;
use crate::domain::event::{Body, Call, Outcome};
use crate::domain::text::{safe, span};
use crate::domain::{Millis, SECOND};
use crate::follow::run::Run;
use crate::transcript::diff::Diff;
use crate::transcript::{Row, Transcript};
use crate::words::tr;

const OUTPUT_LINES: usize = 3;
const LIVE_LINES: usize = 5;
/// The harness's word for a command that printed nothing.
const NO_OUTPUT: &str = "(no output)";
const DIFF_LINES: usize = 8;

/// A call's card. `None` while its result is not in memory.
pub(super) fn content(
    view: View,
    run: &Run,
    transcript: &Transcript,
    row: &Row,
    call: &Call,
    width: usize,
) -> Option<Content> {
    let mut content = heading(view, call);
    if call.tool == "todo_write" {
        let items = call.subject.lines().skip(1);
        content.below = items.clone().take(DIFF_LINES).map(|item| view.muted(fit(item, width)).into()).collect();
        content.has_more = items.count() > DIFF_LINES;
    }
    let result = if row.result == 0 { None } else { Some(transcript.bodies.get(row.agent, row.result.into())?) };
    let Some((Body::Outcome(outcome), ended)) = result.map(|event| (&event.body, event.time)) else {
        if let Some(printed) = view.app.stream.printed.get(&call.id) {
            let lines = Vec::from_iter(printed.lines().filter(|line| !line.trim().is_empty()).rev().take(LIVE_LINES));
            content.below =
                lines.iter().rev().map(|line| view.muted(cut(&format!("│ {}", safe(line)), width)).into()).collect();
        }
        return Some(content.with_status(progress(view, run, transcript, row, call)));
    };
    if row.reads > 0 && !view.app.is_verbose {
        content.text = tr!("count-files-last", count = u32::from(row.reads) + 1, last = content.text);
    }
    if row.repeats > 1 && !view.app.is_verbose {
        content.status.push(Span::styled(format!("×{}, ", row.repeats), view.theme.warning));
    }
    // The result knows what really changed; a new file has only the call's arguments.
    let diff = [row.result, row.key].into_iter().find_map(|seq| transcript.bodies.diff(row.agent, seq.into()));
    if !outcome.failed()
        && let Some(diff) = diff
    {
        content.status.extend([
            Span::styled(format!("+{}", diff.added), view.theme.added),
            Span::styled(format!(" -{}", diff.removed), view.theme.removed),
        ]);
        content.below =
            diff.text.lines().take(DIFF_LINES).map(|line| diff_line(view, &cut(&safe(line), width))).collect();
        content.has_more = diff.text.lines().count() > DIFF_LINES;
        return Some(content);
    }
    let style = if outcome.failed() { view.theme.warning } else { view.theme.muted };
    content.status.push(Span::styled(status(call, outcome), style));
    content.status.extend(call.is_shell().then(|| view.muted(format!("  {}", duration(ended - row.time)))));
    if content.below.is_empty() || outcome.failed() {
        content.below = output(view, call, outcome, width);
    }
    Some(content)
}

fn heading(view: View, call: &Call) -> Content {
    let (label, text) = match call.tool.as_str() {
        "ask_user_question" => (tr("ask"), call.subject.clone()),
        "exit_plan_mode" => (tr("plan"), call.subject.clone()),
        "todo_write" => (tr("todo"), call.subject.lines().next().unwrap_or_default().to_owned()),
        tool if call.is_shell() => (tool, format!("$ {}", call.subject)),
        tool if tool.width() <= 6 => (tool, call.subject.clone()),
        tool => (tr("tool"), format!("{tool} {}", call.subject)),
    };
    Content::new(label, view.theme.tool, text)
}

fn progress(view: View, run: &Run, transcript: &Transcript, row: &Row, call: &Call) -> Span<'static> {
    let agent = run.engine.session().agent(&transcript.agents[row.agent as usize]);
    let has_card = run.engine.waiting().iter().any(|waiting| waiting.request.call_id.as_ref() == Some(&call.id));
    match agent.and_then(|agent| agent.open_call(&call.id)) {
        Some(open) if has_card || open.call.asks_person() || open.approval_since.is_some() => {
            Span::styled(tr("waiting"), view.theme.warning)
        }
        Some(_) if view.app.board().outage().is_none() => {
            view.muted(tr!("running-span", span = span(view.now - row.time)))
        }
        _ => view.muted(tr("no-result")),
    }
}

fn status(call: &Call, outcome: &Outcome) -> String {
    match (outcome.exit, &outcome.code) {
        _ if outcome.was_aborted() => tr("aborted").to_owned(),
        _ if outcome.was_denied() => tr("denied").to_owned(),
        (Some(-1), _) => tr("killed").to_owned(),
        (Some(exit), _) => tr!("exit-exit", exit),
        (_, Some(code)) => fit(code, 20),
        _ if outcome.is_error => tr("error").to_owned(),
        _ if call.is_shell() && outcome.lines > OUTPUT_LINES => {
            tr!("ok-lines", lines = tr!("n-lines", count = outcome.lines))
        }
        _ => tr("ok").to_owned(),
    }
}

fn duration(millis: Millis) -> String {
    if millis < 10 * SECOND { format!("{:.1}s", millis.max(0) as f64 / 1e3) } else { span(millis) }
}

fn output(view: View, call: &Call, outcome: &Outcome, width: usize) -> Lines {
    let mut lines = outcome.text.lines().map(str::trim_end).filter(|line| !line.is_empty());
    let answers = call.asks_person().then(|| answers_in(&outcome.text)).flatten();
    let shown: Vec<_> = match () {
        () if outcome.was_aborted() || outcome.was_denied() => Vec::new(),
        () if outcome.text.trim() == NO_OUTPUT && !view.app.is_verbose => Vec::new(),
        () if answers.is_some() => Vec::from_iter(answers.as_deref()),
        // A command's last words say most; after them comes only the exit status.
        () if call.is_shell() && !outcome.is_error => {
            let mut last: Vec<_> = lines.rev().skip(usize::from(outcome.exit.is_some())).take(OUTPUT_LINES).collect();
            last.reverse();
            last
        }
        // The file tools wrap their results in tags.
        () => lines.next().filter(|line| outcome.failed() || !line.starts_with('<')).into_iter().collect(),
    };
    let line = |(at, text): (usize, &&str)| {
        view.muted(cut(&format!("{} {}", if at + 1 == shown.len() { '└' } else { '│' }, safe(text)), width)).into()
    };
    shown.iter().enumerate().map(line).collect()
}

/// What was chosen or typed, out of the JSON that the model gets.
fn answers_in(result: &str) -> Option<String> {
    let result: Value = serde_json::from_str(result).ok()?;
    let answers = result["answers"].as_array()?.iter();
    let words =
        answers.flat_map(|answer| answer["selected"].as_array().into_iter().flatten().chain([&answer["custom"]]));
    Some(Vec::from_iter(words.filter_map(Value::as_str)).join(" · ")).filter(|words| !words.is_empty())
}

fn diff_line(view: View, line: &str) -> Line<'static> {
    let style = match line.chars().next() {
        Some('+') => view.theme.added,
        Some('-') => view.theme.removed,
        _ => view.theme.muted,
    };
    Span::styled(line.to_owned(), style).into()
}

/// The diff with long lines wrapped and not cut, since an approval must hide nothing.
pub(super) fn whole_diff(view: View, diff: &Diff, width: usize, limit: usize) -> Lines {
    let wrapped = diff.text.lines().flat_map(|line| {
        let (sign, code) = line.split_at_checked(1).unwrap_or((" ", line));
        let pieces: Vec<_> = super::layout::wrap(code, width.saturating_sub(1)).collect();
        let pieces = if pieces.is_empty() { vec![String::new()] } else { pieces };
        pieces.into_iter().map(move |piece| diff_line(view, &format!("{sign}{piece}")))
    });
    wrapped.take(limit).collect()
}
