//! What has the focus: the steer editor, an answer, or a question of our own.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::drawn::Drawn;
use super::framed::{frame, inner_width};
use super::layout::{Lines, editor_height, fits, paint, paragraph, spread, take_bottom};
use super::view::View;
use super::{cards, task_form};
use crate::app::Mode;
use crate::app::answer_form::AnswerForm;
use crate::app::editor::Editor;
use crate::app::modes::Confirm;
use crate::app::modes::menu::Target;
use crate::domain::SECOND;
use crate::domain::text::span;
use crate::words::tr;

/// Takes its room from the bottom of `area`.
pub(super) fn draw(view: View, buffer: &mut Buffer, area: &mut Rect, drawn: &mut Drawn) {
    let width = inner_width(area.width);
    match &view.app.mode {
        Mode::Confirm(question) => {
            let lines: Lines = paragraph(&question.text(), width, view.theme.text).collect();
            let is_about_run = matches!(question, Confirm::Stop | Confirm::Interrupt(..));
            let title = if is_about_run { naming_run(view, question.title()) } else { question.title().into() };
            let inner = frame(buffer, take_bottom(area, lines.len() + 2), view.theme.danger, &title, Span::default());
            paint(buffer, inner, lines);
        }
        Mode::Steer => {
            let blank = Editor::default();
            let Some(run) = view.app.focused_run() else { return };
            let title = match run.engine.session().root.running {
                _ if view.app.review.is_some() => tr("what-should-change"),
                true => tr("steer-running-turn"),
                false => tr("start-turn"),
            };
            let draft = view.app.outbox().map_or(&blank, |outbox| &outbox.draft);
            edit(view, buffer, area, draft, &naming_run(view, title));
            let commands = view.app.completions().into_iter().take(usize::from(area.height / 2));
            let commands = Vec::from_iter(commands.map(|command| {
                let name = Span::styled(format!("  /{} ", command.name), view.theme.key);
                let description = view.muted(format!("  {}", command.description));
                spread(vec![name, command.hint.clone().into(), description], Vec::new(), width)
            }));
            paint(buffer, take_bottom(area, commands.len()), commands);
        }
        Mode::Edit { menu, editor } => {
            let title = match &menu.selected {
                Some(Target::Setting(key)) => key,
                Some(Target::Child(_)) => tr("steer-sub-agent"),
                _ => tr("edit-queued-message"),
            };
            edit(view, buffer, area, editor, title);
        }
        Mode::Amount { editor, .. } => {
            let Some(run) = view.app.focused_run() else { return };
            let sign = run.engine.policy().prices.currency.sign();
            edit(view, buffer, area, editor, &tr!("allow-how-much-more-in-sign", sign));
        }
        Mode::Reason(denial) => {
            let left = denial.due_at().map(|due| span(due - view.own_now + SECOND - 1));
            let title = left.map_or_else(|| tr("deny-why").into(), |left| tr!("denied-in-left-unless-you-type", left));
            edit(view, buffer, area, &denial.editor, &naming_run(view, &title));
        }
        Mode::NewTask => task_form::draw(view, buffer, area),
        Mode::Answer { request } => {
            let (Some(run), Some(waiting), Some(form)) =
                (view.app.focused_run(), view.app.find_waiting(request), view.app.cards.forms.get(request))
            else {
                return;
            };
            let count = waiting.request.ask.questions().len();
            let title =
                if count > 1 { tr!("answer-at-of-count", at = form.at + 1, count) } else { tr("Answer").to_owned() };
            let clock = cards::clock(view, &run.engine, waiting, width);
            drawn.card_shows_end = answer(view, buffer, area, form, &title, clock);
            drawn.card = Some(request.clone());
        }
        Mode::Browse | Mode::Query | Mode::Menu(_) | Mode::Page { .. } | Mode::Rewind(_) => {}
    }
}

/// In the list, no header says which run is meant.
fn naming_run(view: View, title: &str) -> String {
    match (view.app.focus(), &view.app.open) {
        (Some(root), None) => format!("{title} · {}", view.app.board().title(root)),
        _ => title.into(),
    }
}

fn edit(view: View, buffer: &mut Buffer, area: &mut Rect, editor: &Editor, title: &str) {
    let height = editor_height(editor, inner_width(area.width)).min(usize::from(area.height / 2).max(1));
    editor.0.render(frame(buffer, take_bottom(area, height + 2), view.theme.person, title, Span::default()), buffer);
}

/// Returns whether the question is in view to its end.
fn answer(
    view: View,
    buffer: &mut Buffer,
    area: &mut Rect,
    form: &AnswerForm,
    title: &str,
    clock: Span<'static>,
) -> bool {
    let width = inner_width(area.width);
    let (question, field) = form.current();
    let mark = |at: usize, is_picked: bool| {
        let tick = match (question.multi_select, is_picked) {
            (true, true) => "[x]",
            (true, false) => "[ ]",
            (false, true) => "(•)",
            (false, false) => "( )",
        };
        format!("{}{tick} ", if field.cursor == Some(at) { '>' } else { ' ' })
    };

    let (mut options, mut cursor_line) = (Lines::new(), 0);
    for at in 0..question.options.len() {
        options.extend(cards::option_lines(view, question, at, &mark(at, field.picked.contains(&at)), width));
        cursor_line = if field.cursor >= Some(at) { options.len() } else { cursor_line };
    }
    let is_typing = field.is_typing(question);
    if !question.options.is_empty() {
        let at = question.options.len();
        let is_picked = is_typing || (question.multi_select && !field.text.is_blank());
        options.push(Line::from(vec![
            Span::styled(format!("{}{} ", mark(at, is_picked), at + 1), view.theme.key),
            tr("type-answer").into(),
        ]));
        cursor_line += usize::from(is_typing);
    }

    // Short of room, the question gives way first, down to a line; then the options scroll.
    let room = usize::from(area.height).saturating_sub(2);
    let editor = if is_typing { editor_height(&field.text, width).min(room.div_ceil(2)) } else { 0 };
    let mut lines = cards::question_lines(view, question, width);
    let question_room = room.saturating_sub(editor + options.len()).max(1);
    let is_cut = lines.len() > question_room;
    lines.truncate(question_room);
    let option_room = room.saturating_sub(editor + lines.len());
    lines.extend(options.into_iter().skip(cursor_line.saturating_sub(option_room)).take(option_room));

    let mut inner = frame(buffer, take_bottom(area, lines.len() + editor + 2), view.theme.person, title, clock);
    field.text.0.render(take_bottom(&mut inner, editor), buffer);
    let shows_end = !is_cut && fits(&lines, inner);
    paint(buffer, inner, lines);
    shows_end
}
