//! The keys that matter now, and the answer to the last one.

use ratatui::text::{Line, Span};

use super::View;
use super::layout::{Lines, join, notice, spread};
use crate::app::browse::Reach;
use crate::app::keys::Action;
use crate::app::menus::{Menu, Target};
use crate::app::{Overlay, Page};
use crate::domain::request::{Ask, AskKind};
use crate::domain::text::safe;
use crate::domain::words::tr;

type Hint = (String, &'static str);

pub(super) fn lines(view: View, width: usize) -> Lines {
    let mut lines = Lines::new();
    if let Some(flash) = view.app.flash(view.now) {
        let style = if flash.is_error { view.theme.danger } else { view.theme.warning };
        lines.extend(notice(&flash.text, width, 3, style));
    }
    lines.extend(query_line(view, width));
    let spans = |(key, word): Hint| vec![Span::styled(format!(" {key}"), view.theme.key), format!(" {word}").into()];
    let mut hints = hints(view);
    hints.retain(|(key, _)| !key.trim().is_empty());
    // The last hint is the way to all the others, so room is kept for it.
    let last = hints.pop().map(spans).unwrap_or_default();
    let room = width.saturating_sub(super::layout::width_of(&last) + 1);
    let first = join(hints.into_iter().map(spans), &" ".into(), room);
    lines.push(join([first, last], &" ".into(), width).into());
    lines
}

fn query_line(view: View, width: usize) -> Option<Line<'static>> {
    let (app, search) = (view.app, &view.app.search);
    let (query, is_typing) =
        (if app.open.is_some() { &search.query } else { &app.list.query }, matches!(app.overlay, Overlay::Query));
    let place = app.scroll.cursor.and_then(|cursor| search.matches.binary_search(&cursor).ok());
    let (place, count) = (place.map(|at| tr!("{place} of ", place = at + 1)).unwrap_or_default(), search.matches.len());
    let found = match search.reach {
        _ if app.open.is_none() || query.is_empty() => String::new(),
        Reach::Reading => tr!("{place}{count}, reading… ", place, count),
        Reach::Whole => tr!("{place}{count} found ", place, count),
        Reach::Unreadable => tr!("{place}{count} found; not all logs could be read ", place, count),
    };
    let typed = vec![
        Span::styled(" /", view.theme.key),
        safe(query).into_owned().into(),
        if is_typing { "▌" } else { "" }.into(),
    ];
    (is_typing || !query.is_empty()).then(|| spread(typed, vec![view.muted(found)], width))
}

fn menu_hints(view: View, menu: &Menu) -> Vec<Hint> {
    let (items, worded) = (view.app.menu_items(menu, view.now), |action, word| (view.key(action), word));
    let is_active = view
        .app
        .watched()
        .and_then(|watched| watched.engine.run().goal.as_ref())
        .is_some_and(|goal| goal.phase == "active");
    let mut hints = match menu.position(&items).and_then(|at| items[at].target.as_ref()) {
        Some(Target::Filter(..) | Target::Choice(_) | Target::Model(_)) => vec![worded(Action::Inspect, tr("choose"))],
        Some(Target::Turn(_)) => vec![worded(Action::Inspect, tr("go there"))],
        Some(Target::Setting(_)) => vec![worded(Action::Inspect, tr("change")), worded(Action::Deny, tr("reset"))],
        Some(Target::Queued(_)) => vec![
            worded(Action::Inspect, tr("edit")),
            worded(Action::Deny, tr("withdraw")),
            worded(Action::Pause, tr("promote to steer")),
        ],
        Some(Target::Child(_)) => vec![hint(view, Action::Steer), hint(view, Action::Stop)],
        Some(Target::Goal) => {
            vec![worded(Action::Pause, if is_active { tr("pause, ending its turn") } else { tr("resume") })]
        }
        Some(Target::Line(_)) | None => Vec::new(),
    };
    hints.extend([
        (format!("{} {}", view.key(Action::Down), view.key(Action::Up)), tr("move")),
        worded(Action::Back, tr("close")),
    ]);
    hints
}

fn attention_hint(view: View) -> Option<Hint> {
    (view.app.needing_attention(view.now) > 0).then(|| (view.key(Action::NextAttention), tr("next that needs you")))
}

fn hints(view: View) -> Vec<Hint> {
    let app = view.app;
    let fixed = |hints: &[(&str, &'static str)]| hints.iter().map(|(key, word)| (key.to_string(), *word)).collect();
    let worded = |action, word| (view.key(action), word);
    match &app.overlay {
        Overlay::Steer => {
            let is_running = app.watched().is_some_and(|watched| watched.engine.run().root.running);
            let send = if is_running { tr("steer now") } else { tr("send") };
            let inject = app.board.plugin.guards().then_some(("Ctrl-o", tr("inject")));
            let hints = [("Enter", send), ("Tab", tr("next turn"))].into_iter().chain(inject);
            fixed(&hints.chain([("Ctrl-j", tr("new line")), ("Esc", tr("keep draft"))]).collect::<Vec<_>>())
        }
        Overlay::Answer { request } => {
            let Some(form) = app.forms.get(request) else { return Vec::new() };
            let (question, field) = form.current();
            let choose = match () {
                () if field.is_typing(question) => ("Ctrl-j", tr("new line")),
                () if question.multi_select => ("1-9", tr("toggle")),
                () => ("1-9", tr("pick")),
            };
            let mut hints =
                vec![("Enter", if form.is_last() { tr("send") } else { tr("next") }), choose, ("Tab", tr("skip"))];
            hints.extend((form.at > 0).then_some(("Shift-Tab", tr("back"))));
            hints.push(("Esc", tr("later")));
            fixed(&hints)
        }
        Overlay::Query => fixed(&[("Enter", tr("keep")), ("Esc", tr("clear"))]),
        Overlay::Edit { .. } => fixed(&[("Enter", tr("done")), ("Esc", tr("cancel"))]),
        Overlay::Menu(menu) => menu_hints(view, menu),
        Overlay::ConfirmStop => fixed(&[("y", tr("stop")), ("Esc", tr("leave it"))]),
        Overlay::ConfirmQuit => fixed(&[("y", tr("quit")), ("Esc", tr("stay"))]),
        Overlay::Page { page, .. } => {
            let mut hints = match page {
                Page::Request(_) => card_hints(view),
                Page::Row { .. } => vec![hint(view, Action::Copy), hint(view, Action::CopyJson)],
                Page::Help => Vec::new(),
            };
            hints.extend([
                (format!("{} {}", view.key(Action::Down), view.key(Action::Up)), tr("scroll")),
                worded(Action::Back, tr("close")),
            ]);
            hints
        }
        Overlay::None if app.open.is_none() => {
            let moves = (format!("{} {}", view.key(Action::Down), view.key(Action::Up)), tr("move"));
            let rest = [
                moves,
                worded(Action::Search, tr("filter")),
                hint(view, Action::Settings),
                hint(view, Action::Quit),
                hint(view, Action::Help),
            ];
            [worded(Action::Inspect, tr("open"))].into_iter().chain(attention_hint(view)).chain(rest).collect()
        }
        Overlay::None => run_hints(view),
    }
}

fn hint(view: View, action: Action) -> Hint {
    (view.key(action), view.app.keys.binding(action).word())
}

fn card_hints(view: View) -> Vec<Hint> {
    let hint = |action| hint(view, action);
    if view.app.card().is_some_and(|waiting| matches!(waiting.request.ask, Ask::Package { .. })) {
        return vec![(view.key(Action::Deny), tr("decline"))];
    }
    match view.app.card().map(|waiting| waiting.request.ask.kind()) {
        Some(AskKind::Question) if view.app.card().is_some_and(|waiting| waiting.request.is_untimed()) => {
            vec![hint(Action::Answer)]
        }
        Some(AskKind::Question) => vec![hint(Action::Answer), hint(Action::TimeOut)],
        Some(AskKind::Approval) => vec![hint(Action::Allow), hint(Action::Deny), hint(Action::TimeOut)],
        Some(AskKind::PlanReview) => {
            let worded = |action, word| (view.key(action), word);
            vec![
                worded(Action::Allow, tr("approve")),
                worded(Action::Deny, tr("keep planning")),
                hint(Action::Answer),
                hint(Action::TimeOut),
            ]
        }
        None => Vec::new(),
    }
}

pub(super) fn replay_keys() -> [(&'static str, &'static str); 4] {
    [("Space", tr("play")), ("+ -", tr("speed")), (".", tr("one row")), ("e", tr("to the end"))]
}

fn run_hints(view: View) -> Vec<Hint> {
    let (app, hint) = (view.app, |action| hint(view, action));
    let Some(engine) = app.watched().map(|watched| &watched.engine) else { return Vec::new() };
    if app.playback.is_some() {
        let own = replay_keys().map(|(key, word)| (key.to_owned(), word));
        return own
            .into_iter()
            .chain([Action::NextSignal, Action::Search, Action::Timeline, Action::Quit, Action::Help].map(hint))
            .collect();
    }
    let mut hints = card_hints(view);
    hints.extend((app.waiting().len() > 1).then(|| hint(Action::NextRequest)));
    hints.extend(engine.releasable().map(|_| hint(Action::Release)));
    hints.extend(
        (!app.search.matches.is_empty())
            .then(|| (format!("{} {}", view.key(Action::NextMatch), view.key(Action::PreviousMatch)), tr("matches"))),
    );
    hints.extend(app.scroll.cursor.map(|_| hint(Action::Follow)));
    let has_draft = app.outbox().is_some_and(|outbox| !outbox.draft.is_blank());
    hints.push(if has_draft { (view.key(Action::Steer), tr("edit draft")) } else { hint(Action::Steer) });
    hints.extend(
        (engine.run().is_running() && (engine.hold().is_none() || engine.is_paused())).then(|| hint(Action::Stop)),
    );
    hints.extend(attention_hint(view));
    hints.push((format!("{} {}", view.key(Action::PreviousSignal), view.key(Action::NextSignal)), tr("signals")));
    hints.extend([Action::Search, Action::Inspect, Action::Manage].map(hint));
    hints.extend(app.came_from_list.then(|| (view.key(Action::Back), tr("sessions"))));
    hints.extend([Action::Timeline, Action::Filter, Action::Quit, Action::Help].map(hint));
    hints
}
