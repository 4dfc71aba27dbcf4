//! The card of a waiting request or a hold. It never takes the focus.

use ratatui::text::{Line, Span};

use super::framed::{Card, inner_width};
use super::layout::{Lines, bar, fit, hanging, paragraph};
use super::view::View;
use super::{calls, markdown, results};
use crate::app::keys::Action;
use crate::domain::event::Call;
use crate::domain::request::{Ask, Question};
use crate::domain::text::{capitalized, countdown, span};
use crate::domain::{MINUTE, Millis};
use crate::engine::{Engine, Hold, Waiting};
use crate::follow::run::Run;
use crate::transcript::diff::Diff;
use crate::words::{Language, speaking, tr};

/// What the run needs of a person, or how it ended. Lines that `height` could never hold may be missing.
pub(super) fn of_run(view: View, run: &Run, width: u16, height: u16) -> Option<Card> {
    let (engine, width) = (&run.engine, inner_width(width));
    if let Some(waiting) = view.app.card() {
        return Some(Card {
            style: view.theme.warning,
            title: title(view, waiting),
            corner: clock(view, engine, waiting, width),
            lines: request_lines(view, waiting, width, usize::from(height) + 1),
            request: Some(waiting.request.id.clone()),
        });
    }
    let Some(hold) = engine.hold() else { return results::card(view, run, width) };
    let is_what_if =
        run.entries.iter().rfind(|entry| entry.time == hold.since).is_some_and(|held| view.app.is_what_if(held));
    let gate = hold.finding.gate().name();
    let state = if engine.is_paused() { tr("paused") } else { tr("stopped") };
    let title = if is_what_if { tr!("what-if-gate-would-hold-run", gate) } else { tr!("gate-run-state", gate, state) };
    let corner = view.muted(tr!("span-ago", span = span(view.now - hold.since)));
    let lines = hold_lines(view, run, hold, is_what_if, width);
    Some(Card { style: view.theme.danger, title, corner, lines, request: None })
}

pub(super) fn title(view: View, waiting: &Waiting) -> String {
    let all = view.app.waiting();
    let name = if waiting.request.is_plan_gate() { tr("plan-gate") } else { waiting.request.ask.kind().name() };
    match all.iter().position(|other| other.request.id == waiting.request.id) {
        Some(at) if all.len() > 1 => tr!("name-at-of-count-waiting", name, at = at + 1, count = all.len()),
        _ => name.to_owned(),
    }
}

pub(super) fn clock(view: View, engine: &Engine, waiting: &Waiting, width: usize) -> Span<'static> {
    let (now, theme) = (view.now, view.theme);
    let age = if width >= 70 { tr!("asked-span-ago", span = span(now - waiting.timer.asked)) } else { String::new() };
    let left: Option<Millis> = engine.deadline(waiting, now).map(|deadline| (deadline - now).max(0));
    let text = match left {
        _ if waiting.settling.is_some() => tr("sending-text").to_owned(),
        _ if view.app.board().outage().is_some() => tr("disconnected").to_owned(),
        None => tr!("age-no-time-limit", age),
        Some(left) if waiting.timer.is_paused(now) => tr!("clock-waits-at-left", left = countdown(left)),
        Some(left) if width < 50 => tr!("left-left-clause", left = countdown(left)),
        Some(left) => {
            let whole = engine.timeout(&waiting.request.agent, waiting.request.ask.kind());
            let bar = bar(left.unsigned_abs(), whole.unsigned_abs(), 8);
            tr!("age-times-out-in-left-bar", age, left = countdown(left), bar)
        }
    };
    Span::styled(format!(" {text} "), if left.is_some_and(|left| left < MINUTE) { theme.danger } else { theme.warning })
}

/// The plugin raises the plan gate's card in English, since the harness's own page shows it too.
fn in_our_language(reason: &str) -> &str {
    let plan_gate = || tr("plan-gate-card");
    if reason == speaking(Language::English, plan_gate) { plan_gate() } else { reason }
}

/// The request's text. Wrapping stops soon after `limit` lines.
pub(super) fn request_lines(view: View, waiting: &Waiting, width: usize, limit: usize) -> Lines {
    let theme = view.theme;
    let words = |text: &str, style| paragraph(text, width, style).take(limit).collect::<Lines>();
    match (&waiting.request.ask, &waiting.call) {
        (Ask::Approval { reason, .. }, Some(call)) => match Diff::of(&call.changes) {
            // Any call may have arguments that read as a change, but a shell runs its command all the same.
            Some(diff) if !call.is_shell() => [
                words(in_our_language(reason), theme.text),
                words(&heading_of_change(call), theme.title),
                calls::whole_diff(view, &diff, width, limit),
            ]
            .concat(),
            _ => [words(in_our_language(reason), theme.text), words(&call.in_full(), theme.title)].concat(),
        },
        (Ask::Approval { tool, reason }, None) => [
            words(in_our_language(reason), theme.text),
            words(&tr!("tool-its-arguments-are-not-loaded", tool), theme.title),
        ]
        .concat(),
        (Ask::Package { name, purpose }, _) => {
            let note = tr("allowing-it-needs-harness-web-page");
            [words(&tr!("run-package-name-purpose", name, purpose), theme.title), words(note, theme.text)].concat()
        }
        (Ask::PlanReview { question, .. }, _) if markdown::hides_words(&question.detail) => {
            words(&question.detail, theme.text)
        }
        (Ask::PlanReview { question, .. }, _) => markdown::render(&question.detail, width, limit, theme),
        (Ask::Questions(questions), _) => {
            let lines = questions.iter().enumerate().flat_map(|(number, question)| {
                let place = (questions.len() > 1)
                    .then(|| view.muted(tr!("at-of-count", at = number + 1, count = questions.len())).into());
                let options =
                    (0..question.options.len()).flat_map(move |at| option_lines(view, question, at, " ", width));
                place.into_iter().chain(question_lines(view, question, width)).chain(options)
            });
            lines.take(limit).collect()
        }
    }
}

/// The subject of a file tool is mostly its path, but `str_replace_editor` has its command there.
fn heading_of_change(call: &Call) -> String {
    let paths = call.changes.iter().map(|change| &change.path).filter(|path| **path != call.subject).take(1);
    [&call.tool, &call.subject].into_iter().chain(paths).map(String::as_str).collect::<Vec<_>>().join(" ")
}

pub(super) fn question_lines(view: View, question: &Question, width: usize) -> Lines {
    let text = if question.header.is_empty() {
        question.text.clone()
    } else {
        format!("{}: {}", question.header, question.text)
    };
    paragraph(&text, width, view.theme.title).chain(paragraph(&question.detail, width, view.theme.text)).collect()
}

/// `mark` stands before the option's number.
pub(super) fn option_lines(view: View, question: &Question, at: usize, mark: &str, width: usize) -> Lines {
    let option = &question.options[at];
    let text = if option.description.is_empty() {
        option.label.clone()
    } else {
        format!("{} – {}", option.label, option.description)
    };
    hanging(Span::styled(format!("{mark}{} ", at + 1), view.theme.key), &text, width)
}

const EVIDENCE_SHOWN: usize = 4;

fn hold_lines(view: View, run: &Run, hold: &Hold, is_what_if: bool, width: usize) -> Lines {
    let child = run.engine.session().children.get(&hold.agent);
    let evidence = match child {
        Some(child) => tr!("sub-agent-name-finding", name = child.name(), finding = hold.finding),
        None => capitalized(&hold.finding.to_string()),
    };
    let ways = if is_what_if {
        tr("these-settings-would-have-held-run-here").to_owned()
    } else if view.app.playback.is_some() {
        String::new()
    } else {
        ways_to_end_hold(view, &run.engine)
    };
    let mut lines: Lines = paragraph(&evidence, width, view.theme.title).collect();
    lines.extend(hold.evidence.iter().take(EVIDENCE_SHOWN).map(|line| Line::from(view.muted(fit(line, width)))));
    lines.extend(paragraph(&ways, width, view.theme.text));
    for ended in run.engine.stopped_workflows(hold).into_iter().chain(run.engine.words_on_jobs()) {
        lines.extend(paragraph(&ended, width, view.theme.warning));
    }
    if !hold.interrupted.is_empty() {
        let text = tr!("interrupted-agents", agents = hold.interrupted.join(", "));
        lines.extend(paragraph(&text, width, view.theme.muted));
    }
    lines
}

/// A sentence for each key that ends the hold.
fn ways_to_end_hold(view: View, engine: &Engine) -> String {
    let key = |action| view.app.keys.has_key(action).then(|| view.key(action));
    let free = engine.route_that_may_be_free().and(key(Action::MarkFree));
    let free = free.map(|key| tr!("key-marks-route-free", key));
    if !engine.takes_release(None) {
        let ways =
            tr!("it-holds-every-run", key = key(Action::ReleaseAmount).unwrap_or_else(|| view.key(Action::Release)));
        return [ways].into_iter().chain(free).collect::<Vec<_>>().join(" ");
    }
    let limited = engine.offered_amount().and(key(Action::ReleaseAmount));
    let ways = [
        key(Action::Release).map(|key| tr!("key-allows", key, allows = engine.release_words().unwrap_or_default())),
        limited.map(|key| tr!("key-allows-amount", key)),
        free,
        key(Action::Steer).map(|key| tr!("key-gives-new-directions", key)),
    ];
    ways.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
