//! What has the focus: the steer editor, an answer, or a question of our own.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::cards;
use super::drawn::Drawn;
use super::framed::{FRAME_WIDTH, frame};
use super::layout::{Lines, fits, paint, paragraph, take_bottom, wrap};
use super::view::View;
use crate::app::Mode;
use crate::app::answer_form::AnswerForm;
use crate::app::editor::Editor;
use crate::app::modes::Confirm;
use crate::app::modes::menu::Target;
use crate::words::tr;

const EDITOR_LINES: usize = 8;

/// Takes its room from the bottom of `area`.
pub(super) fn draw(view: View, buffer: &mut Buffer, area: &mut Rect, drawn: &mut Drawn) {
    let width = usize::from(area.width).saturating_sub(FRAME_WIDTH);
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
            let title = if run.engine.session().root.running { tr("steer-running-turn") } else { tr("start-turn") };
            edit(
                view,
                buffer,
                area,
                view.app.outbox().map_or(&blank, |outbox| &outbox.draft),
                &naming_run(view, title),
            );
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
        Mode::Answer { request } => {
            let waiting = view.app.waiting().iter().find(|waiting| waiting.request.id == *request);
            let (Some(run), Some(waiting), Some(form)) =
                (view.app.focused_run(), waiting, view.app.cards.forms.get(request))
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
        Mode::Browse | Mode::Query | Mode::Menu(_) | Mode::Page { .. } => {}
    }
}

/// In the list, no header says which run is meant.
fn naming_run(view: View, title: &str) -> String {
    let selected = view.app.focus().filter(|_| view.app.open.is_none());
    selected.map_or_else(|| title.into(), |root| format!("{title} · {}", view.app.board().title(root)))
}

fn edit(view: View, buffer: &mut Buffer, area: &mut Rect, editor: &Editor, title: &str) {
    let height = editor_height(editor, usize::from(area.width).saturating_sub(FRAME_WIDTH))
        .min(usize::from(area.height / 2).max(1));
    editor.0.render(frame(buffer, take_bottom(area, height + 2), view.theme.person, title, Span::default()), buffer);
}

fn editor_height(editor: &Editor, width: usize) -> usize {
    let lines = editor.0.lines().iter().take(EDITOR_LINES);
    lines.map(|line| wrap(line, width.saturating_sub(1)).count().max(1)).sum::<usize>().min(EDITOR_LINES)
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
    let width = usize::from(area.width).saturating_sub(FRAME_WIDTH);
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
