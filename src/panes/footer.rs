//! The keys that matter now, and the answer to the last one.

use ratatui::text::{Line, Span};

use super::View;
use super::layout::{Lines, join, wrap};
use crate::app::keys::Action;
use crate::app::{Overlay, Page};
use crate::domain::request::AskKind;

type Hint = (String, &'static str);

pub(super) fn lines(view: View, width: usize) -> Lines {
    let mut lines = Lines::new();
    if let Some(flash) = view.app.flash(view.now) {
        let style = if flash.is_error { view.theme.danger } else { view.theme.warning };
        lines.extend(
            wrap(&flash.text, width.saturating_sub(2)).take(2).map(|line| Line::styled(format!(" {line}"), style)),
        );
    }
    let spans = |(key, word): Hint| vec![Span::styled(format!(" {key}"), view.theme.key), format!(" {word}").into()];
    let mut hints = hints(view);
    // The last hint is the way to all the others, so room is kept for it.
    let last = hints.pop().map(spans).unwrap_or_default();
    let room = width.saturating_sub(super::layout::width_of(&last) + 1);
    let first = join(hints.into_iter().map(spans), &" ".into(), room);
    lines.push(join([first, last], &" ".into(), width).into());
    lines
}

fn hints(view: View) -> Vec<Hint> {
    let app = view.app;
    let fixed = |hints: &[(&str, &'static str)]| hints.iter().map(|(key, word)| (key.to_string(), *word)).collect();
    let worded = |action, word| (view.key(action), word);
    match &app.overlay {
        Overlay::Steer => {
            let is_running = app.watched().is_some_and(|watched| watched.engine.run().root.running);
            let send = if is_running { "steer now" } else { "send" };
            let inject = app.board.plugin.guards().then_some(("Ctrl-o", "inject"));
            let hints = [("Enter", send), ("Tab", "next turn")].into_iter().chain(inject);
            fixed(&hints.chain([("Ctrl-j", "new line"), ("Esc", "keep draft")]).collect::<Vec<_>>())
        }
        Overlay::Answer { request } => {
            let Some(form) = app.forms.get(request) else { return Vec::new() };
            let (question, field) = form.current();
            let choose = match () {
                () if field.is_typing(question) => ("Ctrl-j", "new line"),
                () if question.multi_select => ("1-9", "toggle"),
                () => ("1-9", "pick"),
            };
            let mut hints = vec![("Enter", if form.is_last() { "send" } else { "next" }), choose, ("Tab", "skip")];
            hints.extend((form.at > 0).then_some(("Shift-Tab", "back")));
            hints.push(("Esc", "later"));
            fixed(&hints)
        }
        Overlay::ConfirmStop => fixed(&[("y", "stop"), ("Esc", "leave it")]),
        Overlay::ConfirmQuit => fixed(&[("y", "quit"), ("Esc", "stay")]),
        Overlay::Page { page, .. } => {
            let mut hints = if matches!(page, Page::Request(_)) { card_hints(view) } else { Vec::new() };
            hints.extend([
                (format!("{} {}", view.key(Action::Down), view.key(Action::Up)), "scroll"),
                worded(Action::Back, "close"),
            ]);
            hints
        }
        Overlay::None if app.open.is_none() => {
            let moves = (format!("{} {}", view.key(Action::Down), view.key(Action::Up)), "move");
            vec![worded(Action::Inspect, "open"), moves, hint(view, Action::Quit), hint(view, Action::Help)]
        }
        Overlay::None => run_hints(view),
    }
}

fn hint(view: View, action: Action) -> Hint {
    (view.key(action), view.app.keys.binding(action).word)
}

fn card_hints(view: View) -> Vec<Hint> {
    let hint = |action| hint(view, action);
    match view.app.card().map(|waiting| waiting.request.ask.kind()) {
        Some(AskKind::Question) => vec![hint(Action::Answer), hint(Action::TimeOut)],
        Some(AskKind::Approval) => vec![hint(Action::Allow), hint(Action::Deny), hint(Action::TimeOut)],
        Some(AskKind::PlanReview) => {
            let worded = |action, word| (view.key(action), word);
            vec![
                worded(Action::Allow, "approve"),
                worded(Action::Deny, "keep planning"),
                hint(Action::Answer),
                hint(Action::TimeOut),
            ]
        }
        None => Vec::new(),
    }
}

fn run_hints(view: View) -> Vec<Hint> {
    let (app, hint) = (view.app, |action| hint(view, action));
    let Some(engine) = app.watched().map(|watched| &watched.engine) else { return Vec::new() };
    let mut hints = card_hints(view);
    hints.extend((app.waiting().len() > 1).then(|| hint(Action::NextRequest)));
    hints.extend(engine.releasable().map(|_| hint(Action::Release)));
    hints.extend(app.scroll.cursor.map(|_| hint(Action::Follow)));
    let has_draft = app.outbox().is_some_and(|outbox| !outbox.draft.is_blank());
    hints.push(if has_draft { (view.key(Action::Steer), "edit draft") } else { hint(Action::Steer) });
    hints.extend((engine.hold().is_none() || engine.is_paused()).then(|| hint(Action::Stop)));
    hints.push((format!("{} {}", view.key(Action::PreviousSignal), view.key(Action::NextSignal)), "signals"));
    hints.push(hint(Action::Inspect));
    hints.extend(app.came_from_list.then(|| (view.key(Action::Back), "sessions")));
    hints.extend([hint(Action::Quit), hint(Action::Help)]);
    hints
}
