//! Drawing only: one file a pane. A frame reads the state and reports what it showed.

pub mod ascii;
mod away;
mod banners;
mod calls;
mod cards;
mod changes;
mod content;
mod drawn;
mod footer;
mod forms;
mod framed;
mod header;
mod layout;
mod markdown;
mod menus;
mod pages;
mod plot;
mod results;
mod rows;
mod sessions;
mod side;
mod stream;
mod task_form;
pub mod theme;
mod view;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

pub use self::drawn::Drawn;
use self::layout::{paint, take_bottom, take_top};
use self::theme::Theme;
use self::view::View;
use crate::app::{App, Mode};
use crate::domain::Millis;
use crate::follow::run::Run;
use crate::words::speaking;

const SIDE_PANE_FROM: u16 = 120;

pub fn draw(buffer: &mut Buffer, app: &App, theme: &Theme, now: Millis) -> Drawn {
    speaking(app.preferences.language, || {
        draw_frame(View { app, theme, now: now + app.board().clock_ahead, own_now: now }, buffer)
    })
}

fn draw_frame(view: View, buffer: &mut Buffer) -> Drawn {
    let View { app, theme, .. } = view;
    let (mut area, mut drawn) = (buffer.area, Drawn::default());
    let width = usize::from(area.width);
    buffer.set_style(area, theme.text);

    let mut top = header::lines(view, width);
    top.extend(banners::lines(view, width).into_iter().take(usize::from(area.height / 4)));
    // The list and the changes begin with headings of their own.
    if area.height >= 16 && app.run().is_some() && app.review.is_none() {
        top.push(Line::styled("─".repeat(width), theme.muted));
    }
    paint(buffer, take_top(&mut area, top.len()), top);
    let bottom = footer::lines(view, width);
    paint(buffer, take_bottom(&mut area, bottom.len()), bottom);

    drawn.hold = app.focused_run().map(|run| run.engine.target()).unwrap_or_default();
    away::draw(view, buffer, &mut area);
    forms::draw(view, buffer, &mut area, &mut drawn);
    match (&app.mode, app.run()) {
        (Mode::Page { page, scroll }, _) => pages::draw(view, buffer, area, page, scroll, &mut drawn),
        (Mode::Menu(menu) | Mode::Edit { menu, .. }, _) => menus::draw(view, buffer, area, menu, &mut drawn),
        (Mode::Rewind(rewind), _) => pages::draw_rewind(view, buffer, area, rewind, &mut drawn),
        _ if app.review.is_some() => changes::draw(view, buffer, area, &mut drawn),
        (_, Some(run)) => draw_run(view, buffer, area, run, &mut drawn),
        (_, None) => sessions::draw(view, buffer, area, &mut drawn),
    }
    if app.preferences.ui.ascii {
        ascii::apply(buffer);
    }
    drawn
}

fn draw_run(view: View, buffer: &mut Buffer, mut area: Rect, run: &Run, drawn: &mut Drawn) {
    if drawn.card.is_none() {
        // The stream keeps a third, except in a pane so small that what waits matters more.
        let room = if area.height < 12 { area.height } else { area.height * 2 / 3 };
        let card = cards::of_run(view, run, area.width, room);
        card.into_iter().for_each(|card| card.draw(view, buffer, &mut area, room, drawn));
    }
    if area.width >= SIDE_PANE_FROM {
        side::draw(view, buffer, &mut area, run);
    }
    stream::draw(view, buffer, area, run, drawn);
}
