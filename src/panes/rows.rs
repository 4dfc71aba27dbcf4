//! What one row of the stream says.

use ratatui::text::Span;

use super::calls;
use super::content::{Content, Flow};
use super::view::View;
use crate::domain::event::{Body, Ending};
use crate::domain::message::{Author, Message, Purpose};
use crate::domain::signal::{Signal, SignalCounts};
use crate::domain::text::span;
use crate::domain::{Millis, SECOND};
use crate::follow::run::Run;
use crate::guards::entry::{Action, Entry, Settled};
use crate::transcript::{RowKind, Transcript};
use crate::words::tr;

pub(super) fn glyph(view: View, signal: Signal) -> Span<'static> {
    let glyph = match signal {
        Signal::Stall => "◷",
        Signal::LoopDetected => "↻",
        Signal::RedundantCall => "≈",
        Signal::ToolError => "✗",
        Signal::PlanRestart => "↩",
        Signal::PlanUpdate => "✎",
    };
    Span::styled(glyph, if signal.deserves_a_person() { view.theme.danger } else { view.theme.muted })
}

/// The counts of gate actions and of signals that deserve a person, like `⊘ 1  ! 2  ↻ 2`.
pub(super) fn chips(view: View, counts: &SignalCounts) -> Vec<Span<'static>> {
    let of_gates = [
        (Span::styled("⊘", view.theme.danger), counts.interruptions),
        (Span::styled("!", view.theme.warning), counts.warnings),
    ];
    let signals = counts.present().filter(|(signal, _)| signal.deserves_a_person());
    let all = of_gates.into_iter().chain(signals.map(|(signal, count)| (glyph(view, signal), count)));
    all.filter(|(_, count)| *count > 0).flat_map(|(glyph, count)| [glyph, view.muted(format!(" {count}  "))]).collect()
}

/// What the row at `index` shows. `None` while its texts are not in memory.
pub(super) fn content(view: View, run: &Run, transcript: &Transcript, index: usize, width: usize) -> Option<Content> {
    let row = transcript.rows.at(index);
    let body = |seq: u32| transcript.bodies.get(row.agent, seq.into()).map(|event| &event.body);
    let theme = view.theme;
    let is_root = transcript.agents[row.agent as usize] == run.engine.session().id;
    Some(match row.kind {
        RowKind::Entry => gate(view, &transcript.entry_of(&row)?),
        RowKind::Stall => stall(view, Millis::from(row.key) * SECOND),
        RowKind::Event(_) | RowKind::Steer | RowKind::Thinking => match body(row.key)? {
            Body::Delivered(message) => delivered(view, message, row.kind, is_root),
            Body::Reply(reply) if row.kind == RowKind::Thinking => {
                Content::aside(view, tr("think"), format!("▸ {}", reply.reasoning.trim()))
            }
            Body::Reply(reply) => {
                let content =
                    Content { flow: Flow::Markdown, ..Content::new(tr("agent"), theme.agent, reply.text.trim()) };
                if reply.interrupted { content.with_status(view.muted(tr("cut-short"))) } else { content }
            }
            Body::Call(call) => calls::content(view, run, transcript, &row, call, width)?,
            Body::Outcome(outcome) => Content::aside(view, tr("result"), outcome.text.as_str()),
            Body::TurnEnd(ending) if is_root => turn_end(view, run, transcript, index, ending),
            Body::TurnEnd(ending) => Content::aside(view, tr("end"), ending.words()),
            Body::Retry(why) => Content::new(tr("retry"), theme.warning, why.to_string()),
            Body::Compaction(compaction) => {
                Content::aside(view, tr("ctx"), tr!("compacted-summary", summary = compaction.summary))
            }
            Body::CompactionFailed(why) => Content::new(tr("ctx"), theme.danger, tr!("compaction-failed-why", why)),
            Body::ModelSelected(route) => Content::new(tr("model"), theme.warning, tr!("route-from-next-step", route)),
            Body::Goal(Some(goal)) => {
                Content::new(tr("goal"), theme.agent, format!("{}: {}", goal.phase, goal.objective))
            }
            Body::Goal(None) => Content::aside(view, tr("goal"), tr("cleared")),
            Body::SlashCommand(line) => Content::new(tr("you"), theme.person, line),
            Body::CommandDone { has_failed: true, text } => Content::new(tr("error"), theme.warning, text).wrapped(),
            Body::CommandDone { text, .. } => Content::aside(view, tr("result"), text).wrapped(),
            Body::Unknown(kind) => Content::aside(view, tr("event"), kind.as_str()),
            _ => Content::default(),
        },
    })
}

pub(super) fn stall(view: View, silence: Millis) -> Content {
    Content::new(tr("stall"), view.theme.danger, tr!("no-progress-for-span", span = span(silence)))
}

pub(super) fn entry_words(view: View, entry: &Entry) -> String {
    if view.app.is_what_if(entry) { entry.action.as_what_if() } else { entry.action.to_string() }
}

fn gate(view: View, entry: &Entry) -> Content {
    let theme = view.theme;
    let (glyph, label, style) = match entry.action {
        Action::Interrupted { .. } => ("◷", tr("stall"), theme.danger),
        Action::ResumePlanned(_) | Action::NotResumed { .. } => ("!", tr("resume"), theme.warning),
        Action::Resumed { .. } => ("▸", tr("resume"), theme.good),
        Action::Held { .. }
        | Action::Denied { .. }
        | Action::Cut { .. }
        | Action::PlanDecided { allowed: false, .. }
        | Action::Disarmed => ("⊘", tr("gate"), theme.danger),
        Action::Warned { .. } | Action::Recounted { .. } => ("!", tr("gate"), theme.warning),
        Action::Lifted { .. } | Action::PlanDecided { .. } | Action::Armed => ("▸", tr("gate"), theme.good),
        Action::Settled { how: Settled::Expired | Settled::TimedOut, .. } => ("◷", tr("timer"), theme.warning),
        Action::Noted { .. } | Action::Billed(_) => ("·", tr("gate"), theme.muted),
        Action::Checking { .. } => ("·", tr("check"), theme.muted),
        Action::Checked { ref check, .. } if check.passed => ("✓", tr("check"), theme.good),
        Action::Checked { .. } => ("✗", tr("check"), theme.warning),
        Action::Gap(_) => ("✕", tr("link"), theme.warning),
        Action::Settled { .. } => ("▸", tr("you"), theme.good),
    };
    Content {
        glyph: Some(Span::styled(glyph, style)),
        style,
        ..Content::new(label, style, entry_words(view, entry)).wrapped()
    }
}

fn delivered(view: View, message: &Message, kind: RowKind, is_root: bool) -> Content {
    let (theme, text) = (view.theme, message.text.trim());
    let content = match &message.author {
        Author::Release => Content::aside(view, tr("notice"), tr("model-is-told-of-release")),
        Author::Notice => Content::aside(view, tr("notice"), text),
        Author::Context => Content::new(tr("inject"), theme.person, text).wrapped(),
        Author::Goal => Content::aside(view, tr("goal"), tr("next-round")),
        Author::Injected(kind) => Content::aside(view, tr("ctx"), format!("{kind}: {text}")),
        Author::Task if !is_root => Content::new(tr("task"), theme.agent, text),
        // No client signed it, so it may be a plugin's.
        Author::Task => Content::new(tr("task"), theme.person, text).wrapped(),
        Author::Person => {
            Content::new(if kind == RowKind::Steer { tr("steer") } else { tr("you") }, theme.person, text).wrapped()
        }
    };
    let is_ours = message.request_id.as_deref().and_then(Purpose::of).is_some();
    if is_ours { content.with_status(view.muted(tr("delivered"))) } else { content }
}

fn turn_end(view: View, run: &Run, transcript: &Transcript, index: usize, ending: &Ending) -> Content {
    let style = if ending.is_completed() { view.theme.good } else { view.theme.warning };
    let turn = transcript.turn_of(index).cloned().unwrap_or_default();
    let mut status = chips(view, &turn.signals);
    status.push(view.muted(span(transcript.rows.at(index).time - turn.began)));
    status.extend(
        (turn.cost != Default::default()).then(|| view.muted(format!("  {}", super::view::cost(run, turn.cost)))),
    );
    Content {
        style,
        status,
        ..Content::new(tr("end"), style, tr!("turn-ending", turn = turn.number, ending = ending.words())).wrapped()
    }
}
