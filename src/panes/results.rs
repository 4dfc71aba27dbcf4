//! How a run ended or stumbles: its card, the rest of the list's preview, and its page of details.

use ratatui::text::{Line, Span};

use super::framed::Card;
use super::layout::{Lines, fit, hanging, paragraph};
use super::view::View;
use crate::app::keys::Action;
use crate::domain::changes::{ChangedFile, Changes, Commit, Source, moved_words, shared_words};
use crate::domain::event::Todo;
use crate::domain::result::ResultKind;
use crate::domain::text::{capitalized, countdown, span, unmarked};
use crate::follow::run::{History, Run};
use crate::protocol::view::Condition;
use crate::session::tasks::EndedTask;
use crate::words::tr;

/// The card of a stall, a planned resume or a result. A run that is simply done needs none.
pub(super) fn card(view: View, run: &Run, width: usize) -> Option<Card> {
    let (engine, board, key) = (&run.engine, view.app.board(), |action| view.key(action));
    let card = |condition: Condition, corner, headline: &str, rest: Vec<String>| {
        let rest = rest.iter().flat_map(|text| paragraph(text, width, view.theme.text));
        let lines = paragraph(&capitalized(headline), width, view.theme.title).chain(rest).collect();
        let title = capitalized(condition.name());
        Some(Card { style: view.style_for(condition), title, corner, lines, request: None })
    };
    if view.app.playback.is_some() || board.outage().is_some() || matches!(run.history, History::Loading { .. }) {
        return None;
    }
    if let Some(words) = engine.stall_words(view.now) {
        let way = tr!("key-interrupts-that-and-run", key = key(Action::Interrupt));
        return card(Condition::Stalled, Span::default(), &words, vec![way]);
    }
    if let Some(plan) = engine.planned_resume(view.now) {
        let clock = tr!("try-attempt-in-left", attempt = plan.attempt, left = countdown(plan.due - view.now));
        let ways = tr!("now-resumes-it-never", now = key(Action::Release), never = key(Action::Deny));
        return card(Condition::Resuming, Span::styled(clock, view.theme.warning), plan.cause_words(), vec![ways]);
    }
    let result = board.result(&engine.session().id)?;
    let changes = changes_in_brief(view);
    if result.kind == ResultKind::Done && result.notes.is_empty() && result.check.is_none() && changes.is_empty() {
        return None;
    }
    let way = (result.kind != ResultKind::Done).then(|| tr!("key-resumes-it", key = key(Action::Release)));
    let corner = view.muted(tr!("span-ago", span = span(view.now - engine.session().root.ended_at)));
    let mut card = card(Condition::of_result(result.kind), corner, &result.reason, Vec::from_iter(way))?;
    card.title = capitalized(result.label());
    card.lines.extend(changes.iter().map(|line| Line::from(fit(line, width))));
    Some(card)
}

fn changes_in_brief(view: View) -> Vec<String> {
    let Some(changes) = view.app.loaded_changes().filter(|changes| !changes.is_empty()) else {
        return Vec::new();
    };
    let summary = tr!("changed-summary-key-lists-them", summary = changes.summary(), key = view.key(Action::Changes));
    let commits = Vec::from_iter(changes.commits.iter().rev().take(5).map(Commit::words)).join(" · ");
    let files = Vec::from_iter(changes.files.iter().take(10).map(ChangedFile::words)).join(" · ");
    [summary, commits, files].into_iter().filter(|line| !line.is_empty()).collect()
}

/// The run's last words and its todos, in `room` lines at most.
pub(super) fn preview(view: View, run: &Run, width: usize, room: usize) -> Lines {
    let task = &run.engine.session().tasks.current;
    let for_message = room.saturating_sub(task.todos.len()).max(room.div_ceil(3));
    let words = unmarked(&task.last_message, usize::MAX);
    let mut lines = hanging(view.muted("» "), &words, width);
    if lines.len() > for_message {
        lines = hanging(view.muted("» "), &fit(&words, (for_message * width.saturating_sub(2)) * 4 / 5), width);
        lines.truncate(for_message);
    }
    let mut todos: Vec<_> = task.todos.iter().collect();
    let for_todos = room - lines.len();
    let is_cut = todos.len() > for_todos;
    todos.retain(|todo| !is_cut || todo.is_open());
    lines.extend(todos.iter().take(for_todos.saturating_sub(is_cut.into())).map(|todo| todo_line(view, todo, width)));
    lines.extend(
        (is_cut && for_todos > 0).then(|| Line::from(view.muted(format!("… {}", Todo::progress(&task.todos))))),
    );
    lines
}

fn todo_line(view: View, todo: &Todo, width: usize) -> Line<'static> {
    Line::styled(fit(&todo.line(), width), if todo.is_open() { view.theme.text } else { view.theme.muted })
}

/// Headings, each with its text.
pub(super) fn details(view: View, run: &Run) -> Vec<(String, String)> {
    let (session, board) = (run.engine.session(), view.app.board());
    let lines = |lines: &mut dyn Iterator<Item = String>| lines.collect::<Vec<_>>().join("\n");
    let result = board.result(&session.id).map(|result| format!("{}: {}", result.label(), result.reason));
    let mut sections = vec![
        (tr("Result").into(), result.unwrap_or_else(|| tr("it-has-none-yet").into())),
        (tr("last-words").into(), session.tasks.current.last_message.clone()),
        (Todo::progress(&session.tasks.current.todos), lines(&mut session.tasks.current.todos.iter().map(Todo::line))),
    ];
    if let Some(check) = board.result(&session.id).and_then(|result| result.check.as_ref()) {
        sections.insert(1, (capitalized(tr("check")), format!("$ {}\n{}", check.command, check.output)));
    }
    if session.earlier_tasks().next().is_some() {
        let line = |ended: &EndedTask| ended.result().task_line();
        sections.push((tr("earlier-tasks").into(), lines(&mut session.earlier_tasks().map(line))));
    }
    let changed = match view.app.changes() {
        None => tr("reading-changes").into(),
        Some(Err(why)) => why.clone(),
        Some(Ok(changes)) => lines(&mut changes_in_full(view, run, changes).into_iter()),
    };
    sections.push((tr("Changed").into(), changed));
    sections
}

fn changes_in_full(view: View, run: &Run, changes: &Changes) -> Vec<String> {
    let (session, board) = (run.engine.session(), view.app.board());
    let mut notes = Vec::from_iter(changes.notes(true));
    if changes.source == Source::Guess {
        let sharers = board.workspace_sharers(&session.id, session.work.first_began.unwrap_or(0));
        let moved = Some(board.workspace(&session.id)).filter(|now| *now != board.folder(&session.id));
        notes.extend(shared_words(&sharers).into_iter().chain(moved.map(moved_words)));
    }
    let items = changes.commits.iter().map(Commit::words).chain(changes.files.iter().map(ChangedFile::words));
    [changes.summary()].into_iter().chain(notes).chain(items).collect()
}
