//! What one row of the stream says.

use ratatui::style::Style;
use ratatui::text::Span;

use super::{View, money};
use crate::app::board::Watched;
use crate::app::transcript::{Row, RowKind, Transcript};
use crate::domain::entry::{Action, Settled};
use crate::domain::event::{Body, Call, Ending, Outcome};
use crate::domain::message::{Author, Message, Purpose};
use crate::domain::signal::{Signal, SignalCounts};
use crate::domain::text::{counted, span};
use crate::domain::{Millis, SECOND};

/// A row before it is fitted to a width.
#[derive(Default)]
pub(super) struct Content {
    /// Stands in the gutter where no signal does.
    pub glyph: Option<Span<'static>>,
    pub label: Span<'static>,
    pub text: String,
    pub style: Style,
    /// Wrapped over several lines; otherwise cut to one.
    pub wraps: bool,
    pub status: Vec<Span<'static>>,
    /// A line of a call's result.
    pub excerpt: Option<String>,
}

impl Content {
    pub fn new(label: &str, label_style: Style, text: impl Into<String>) -> Self {
        Self { label: Span::styled(label.to_owned(), label_style), text: text.into(), ..Self::default() }
    }

    pub fn aside(view: View, label: &str, text: impl Into<String>) -> Self {
        Self { style: view.theme.muted, ..Self::new(label, view.theme.muted, text) }
    }

    pub fn wrapped(self) -> Self {
        Self { wraps: true, ..self }
    }

    pub fn with_status(mut self, status: Span<'static>) -> Self {
        self.status.push(status);
        self
    }
}

pub(super) fn glyph(view: View, signal: Signal) -> Span<'static> {
    let theme = view.theme;
    let (glyph, style) = match signal {
        Signal::Stall => ("◷", theme.danger),
        Signal::LoopDetected => ("↻", theme.danger),
        Signal::RedundantCall => ("≈", theme.warning),
        Signal::ToolError => ("✗", theme.warning),
        Signal::PlanRestart => ("↩", theme.warning),
        Signal::PlanUpdate => ("✎", theme.agent),
    };
    Span::styled(glyph, style)
}

/// `↻ 2  ✗ 4`
pub(super) fn chips(view: View, counts: &SignalCounts) -> Vec<Span<'static>> {
    let chip = |(signal, count)| [glyph(view, signal), view.muted(format!(" {count}  "))];
    counts.present().flat_map(chip).collect()
}

/// `None` while its texts are not in memory.
pub(super) fn content(view: View, watched: &Watched, transcript: &Transcript, index: usize) -> Option<Content> {
    let row = &transcript.rows[index];
    let body = |seq: u32| transcript.bodies.get(row.agent, seq.into()).map(|event| &event.body);
    let theme = view.theme;
    let is_root = transcript.agents[row.agent as usize] == watched.engine.run().id;
    Some(match row.kind {
        RowKind::Entry => gate(view, &watched.entries.get(row.key as usize)?.action),
        RowKind::Stall => stall(view, Millis::from(row.key) * SECOND),
        RowKind::Event | RowKind::Steer | RowKind::Thinking => match body(row.key)? {
            Body::Delivered(message) => delivered(view, message, row.kind, is_root),
            Body::Reply(reply) if row.kind == RowKind::Thinking => {
                Content::aside(view, "think", format!("▸ {}", reply.reasoning.trim()))
            }
            Body::Reply(reply) => {
                let content = Content::new("agent", theme.agent, reply.text.trim()).wrapped();
                if reply.interrupted { content.with_status(view.muted("cut short")) } else { content }
            }
            Body::Call(call) if row.result == 0 => open_call(view, watched, transcript, row, call),
            Body::Call(call) => match body(row.result)? {
                Body::Outcome(outcome) => finished_call(view, call, outcome),
                _ => call_content(view, call),
            },
            Body::Outcome(outcome) => Content::aside(view, "result", outcome.text.as_str()),
            Body::TurnEnd(ending) if is_root => turn_end(view, watched, transcript, index, ending),
            Body::TurnEnd(ending) => Content::aside(view, "end", ending.words()),
            Body::Retry(why) => Content::new("retry", theme.warning, why.as_str()),
            Body::Compaction(compaction) => Content::aside(view, "ctx", format!("compacted: {}", compaction.summary)),
            Body::ModelSelected(route) => Content::new("model", theme.warning, format!("{route} from the next step")),
            Body::Goal(Some(goal)) => Content::new("goal", theme.agent, format!("{}: {}", goal.phase, goal.objective)),
            Body::Goal(None) => Content::aside(view, "goal", "cleared"),
            Body::Unknown(kind) => Content::aside(view, "event", kind.as_str()),
            _ => Content::default(),
        },
    })
}

pub(super) fn stall(view: View, silence: Millis) -> Content {
    Content::new("stall", view.theme.danger, format!("Nothing arrived for {}", span(silence)))
}

fn gate(view: View, action: &Action) -> Content {
    let theme = view.theme;
    let (glyph, label, style) = match action {
        Action::Held { .. } | Action::Denied { .. } | Action::PlanDecided { allowed: false, .. } | Action::Disarmed => {
            ("⊘", "gate", theme.danger)
        }
        Action::Warned { .. } | Action::Recounted { .. } => ("!", "gate", theme.warning),
        Action::Lifted { .. } | Action::PlanDecided { .. } | Action::Armed => ("▸", "gate", theme.good),
        Action::Settled { how: Settled::Expired | Settled::TimedOut, .. } => ("◷", "timer", theme.warning),
        Action::Gap(_) => ("✕", "link", theme.warning),
        Action::Settled { .. } => ("▸", "you", theme.good),
    };
    Content {
        glyph: Some(Span::styled(glyph, style)),
        style,
        ..Content::new(label, style, action.to_string()).wrapped()
    }
}

fn delivered(view: View, message: &Message, kind: RowKind, is_root: bool) -> Content {
    let (theme, text) = (view.theme, message.text.trim());
    let content = match &message.author {
        Author::Release => Content::aside(view, "notice", "The model is told of the release"),
        Author::Notice => Content::aside(view, "notice", text),
        Author::Context => Content::new("inject", theme.person, text).wrapped(),
        Author::Goal => Content::aside(view, "goal", "the next round"),
        Author::Injected(kind) => Content::aside(view, "ctx", format!("{kind}: {text}")),
        Author::Task if !is_root => Content::new("task", theme.agent, text),
        Author::Person | Author::Task => {
            Content::new(if kind == RowKind::Steer { "steer" } else { "you" }, theme.person, text).wrapped()
        }
    };
    let is_ours = message.request_id.as_deref().and_then(Purpose::of).is_some();
    if is_ours { content.with_status(view.muted("delivered")) } else { content }
}

fn call_content(view: View, call: &Call) -> Content {
    let label = match call.tool.as_str() {
        "ask_user_question" => "ask",
        "exit_plan_mode" => "plan",
        "todo_write" => "todo",
        tool if tool.len() <= 6 => tool,
        tool => return Content::new("tool", view.theme.tool, format!("{tool} {}", call.subject)),
    };
    Content::new(label, view.theme.tool, call.subject.as_str())
}

fn open_call(view: View, watched: &Watched, transcript: &Transcript, row: &Row, call: &Call) -> Content {
    let agent = watched.engine.run().agent(&transcript.agents[row.agent as usize]);
    let status = match agent.and_then(|agent| agent.open_call(&call.id)) {
        Some(open) if open.call.asks_person() || open.approval_since.is_some() => {
            Span::styled("waiting", view.theme.warning)
        }
        Some(_) if view.app.board.outage.is_none() => view.muted(format!("running {}", span(view.now - row.time))),
        _ => view.muted("no result"),
    };
    call_content(view, call).with_status(status)
}

fn finished_call(view: View, call: &Call, outcome: &Outcome) -> Content {
    let status = match (outcome.exit, &outcome.code) {
        _ if outcome.was_aborted() => "aborted".to_owned(),
        _ if outcome.was_denied() => "denied".to_owned(),
        (Some(-1), _) => "killed".to_owned(),
        (Some(exit), _) => format!("exit {exit}"),
        (_, Some(code)) => super::layout::fit(code, 20),
        _ if outcome.is_error => "error".to_owned(),
        _ if call.is_shell() && outcome.lines > 1 => format!("ok, {}", counted(outcome.lines, "line")),
        _ => "ok".to_owned(),
    };
    let style = if outcome.failed() { view.theme.warning } else { view.theme.muted };
    let mut lines = outcome.text.lines().map(str::trim).filter(|line| !line.is_empty());
    let excerpt = match () {
        () if outcome.was_aborted() || outcome.was_denied() => None,
        // A command's last words say most; after them comes only the exit status.
        () if call.is_shell() && !outcome.is_error => lines.nth_back(usize::from(outcome.exit.is_some())),
        // The file tools wrap their results in tags.
        () => lines.next().filter(|line| outcome.failed() || !line.starts_with('<')),
    };
    Content { excerpt: excerpt.map(str::to_owned), ..call_content(view, call).with_status(Span::styled(status, style)) }
}

fn turn_end(view: View, watched: &Watched, transcript: &Transcript, index: usize, ending: &Ending) -> Content {
    let style = if ending.is_completed() { view.theme.good } else { view.theme.warning };
    let turn = transcript.turn_of(index).cloned().unwrap_or_default();
    let mut status = chips(view, &turn.signals);
    status.push(view.muted(span(transcript.rows[index].time - turn.began)));
    status.extend((turn.cost.0 > 0).then(|| view.muted(format!("  {}", money(watched, turn.cost)))));
    Content {
        style,
        status,
        ..Content::new("end", style, format!("Turn {} {}", turn.number, ending.words())).wrapped()
    }
}
