//! A menu over the stream.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::drawn::Drawn;
use super::framed::frame;
use super::layout::{Lines, fit, hanging, paint, paragraph, spread, take_bottom, take_top};
use super::view::View;
use super::{plot, rows};
use crate::app::modes::menu::{Item, Menu, MenuKind, Target, Tone};
use crate::words::tr;

const PLOT_HEIGHT: usize = 10;

pub(super) fn draw(view: View, buffer: &mut Buffer, area: Rect, menu: &Menu, drawn: &mut Drawn) {
    let title = match menu.kind {
        MenuKind::Filter => tr("show-only"),
        MenuKind::Timeline => tr("Timeline"),
        MenuKind::Settings => tr("totals-and-settings"),
        MenuKind::Choices => &menu.setting,
        MenuKind::Manage => tr("manage-run"),
        MenuKind::Models => tr("Model"),
        MenuKind::Plugins => tr("harness-plugins"),
    };
    let mut inner = frame(buffer, area, view.theme.muted, title, Span::default());
    let width = usize::from(inner.width);
    if let (MenuKind::Timeline, Some(run)) = (menu.kind, view.app.run()) {
        let plot = plot::lines(view, run, width, PLOT_HEIGHT.min(usize::from(inner.height) * 2 / 3));
        paint(buffer, take_top(&mut inner, plot.len()), plot);
    }

    let items = view.app.menu_items(menu, view.now);
    let selected = menu.position(&items);
    let footnotes = view.app.menu_footnotes(menu, selected.and_then(|at| items[at].target.as_ref()));
    let footnotes: Lines =
        footnotes.iter().flat_map(|note| lines(view, note, false, width)).take(usize::from(inner.height) / 3).collect();
    paint(buffer, take_bottom(&mut inner, footnotes.len()), footnotes);
    let height = usize::from(inner.height).max(1);
    let lines = |at: usize| lines(view, &items[at], Some(at) == selected, width);
    // While the first choice is selected, the notes above it stay in view as far as they fit.
    let is_first = items.iter().position(|item| item.target.is_some()) == selected;
    let mut top = selected.map_or(0, |selected| {
        if is_first { 0 } else { menu.scroll.top.clamp((selected + 1).saturating_sub(height), selected) }
    });
    while selected
        .is_some_and(|selected| top < selected && (top..=selected).map(|at| lines(at).len()).sum::<usize>() > height)
    {
        top += 1;
    }
    paint(buffer, inner, (top..items.len()).flat_map(lines));
    drawn.window = Some((top, height));
}

fn lines(view: View, item: &Item, is_selected: bool, width: usize) -> Lines {
    let theme = view.theme;
    let style = match item.tone {
        Tone::Plain => theme.text,
        Tone::Heading => theme.title,
        Tone::Note => theme.muted,
        Tone::Warning => theme.warning,
        Tone::Danger => theme.danger,
    };
    if item.target.is_none() {
        return paragraph(&item.text, width, style).collect();
    }
    // A price that doesn't fit beside its model gets a line of its own.
    if matches!(item.target, Some(Target::Model(_))) && item.detail.width() > width / 2 {
        let name = lines(view, &Item { detail: String::new(), ..item.clone() }, is_selected, width);
        return name.into_iter().chain(hanging("    ".into(), &item.detail, width)).collect();
    }
    let mut right = if width >= 56 { rows::chips(view, &item.signals) } else { Vec::new() };
    right.push(Span::styled(fit(&item.detail, width / 2), style));
    let left = vec![if is_selected { "> " } else { "  " }.into(), Span::styled(fit(&item.text, width), style)];
    let line: Line = spread(left, right, width);
    vec![if is_selected { view.selected(line) } else { line }]
}
