//! The form for a new task.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::framed::{frame, inner_width};
use super::layout::{Lines, editor_height, fit, paint, paragraph, take_bottom, take_top};
use super::view::View;
use crate::app::task_form::Field;
use crate::domain::queue::NO_SANDBOX;
use crate::words::tr;

const LABEL_WIDTH: usize = 13;
const MISTAKE_LINES: usize = 3;

/// Takes its room from the bottom of `area`.
pub(super) fn draw(view: View, buffer: &mut Buffer, area: &mut Rect) {
    let (form, fields) = (&view.app.task_form, Vec::from_iter(view.app.task_fields()));
    let width = inner_width(area.width);
    let mistake: Lines =
        form.mistake.iter().flat_map(|why| paragraph(why, width, view.theme.danger)).take(MISTAKE_LINES).collect();
    let room = usize::from(area.height).saturating_sub(2 + mistake.len());
    let task_lines = editor_height(form.editor(Field::Task), width.saturating_sub(LABEL_WIDTH)).max(2);
    let task_lines = task_lines.min((room + 1).saturating_sub(fields.len()).max(1));
    let corner = if form.sent.is_some() { view.muted(format!(" {} ", tr("sending"))) } else { Span::default() };
    let taken = take_bottom(area, fields.len() - 1 + task_lines + mistake.len() + 2);
    let mut inner = frame(buffer, taken, view.theme.person, tr("New-task"), corner);
    paint(buffer, take_bottom(&mut inner, mistake.len()), mistake);

    // In a low pane the field with the focus stays in view.
    let focus = fields.iter().position(|(field, ..)| *field == form.field).unwrap_or(0);
    for (field, label, empty) in fields.into_iter().skip((focus + 1).saturating_sub(inner.height.into())) {
        let (row, has_focus) =
            (take_top(&mut inner, if field == Field::Task { task_lines } else { 1 }), field == form.field);
        let label = if has_focus {
            Span::styled(format!("> {}", tr(label)), view.theme.key)
        } else {
            view.muted(format!("  {}", tr(label)))
        };
        paint(buffer, row, [Line::from(label)]);
        let indent = (LABEL_WIDTH as u16).min(row.width);
        draw_value(view, buffer, Rect { x: row.x + indent, width: row.width - indent, ..row }, field, tr(empty));
    }
}

fn draw_value(view: View, buffer: &mut Buffer, mut area: Rect, field: Field, empty: &str) {
    let (form, width) = (&view.app.task_form, usize::from(area.width));
    let (editor, has_focus) = (form.editor(field), field == form.field);
    if let Some((at, choices)) =
        view.app.chosen(field).filter(|(_, choices)| has_focus && choices.len() > 1 && width > 20)
    {
        let place = format!(" ← {}/{} →", at + 1, choices.len());
        area.width -= place.chars().count() as u16;
        paint(buffer, Rect { x: area.right(), width: width as u16 - area.width, ..area }, [view.muted(place).into()]);
    }
    let text = match (editor.text(), &form.offer) {
        (text, _) if text == NO_SANDBOX && !has_focus => Span::styled(format!("{text} ⚠"), view.theme.warning),
        (text, _) if !text.is_empty() => fit(&text, width).into(),
        (_, Some(offer)) if field == Field::Model => {
            view.muted(fit(&format!("{empty}: {}", offer.default_model), width))
        }
        _ => view.muted(fit(empty, width)),
    };
    if has_focus {
        editor.0.render(area, buffer);
        // The cursor keeps the first cell.
        (area.x, area.width) = (area.x + 1, area.width.saturating_sub(1));
    }
    if editor.is_blank() || !has_focus {
        paint(buffer, area, [text.into()]);
    }
}
