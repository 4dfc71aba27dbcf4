//! What a board has to tell, as the operator learns of it.

use super::archive::Archive;
use super::{Console, apply_preferences};
use crate::app::App;
use crate::board::Note;
use crate::domain::SessionId;
use crate::domain::command::Command;
use crate::domain::message::Purpose;
use crate::domain::text::one_line;
use crate::protocol::Reply;
use crate::protocol::order::{Order, Outcome, Outgoing};
use crate::system::clock::now;
use crate::words::{speaking, tr};

/// A terminal that takes no output needs no more than the last few alerts.
const ALERTS_KEPT: usize = 16;

impl Console {
    pub(super) fn on_note(&mut self, app: &mut App, at: usize, note: Note) {
        let Some(attachment) = self.machines[at].as_ref().map(|machine| &machine.attachment) else { return };
        match note {
            Note::Outcome(root, order, outcome) => on_outcome(app, &root, order, outcome),
            // Only a run that was written to from here has an outbox.
            Note::Logged(root, id) if matches!(Purpose::of(&id), Some(Purpose::Say | Purpose::Inject)) => {
                app.message_arrived(&root, &id, now());
            }
            Note::Replaced(root, earlier) if app.open.as_ref() == Some(&root) => {
                app.transcript_replaced(&earlier);
                if !app.stream.search.query.is_empty() {
                    app.stream.search.origin = app.stream.scroll.cursor;
                    app.search_anew();
                    self.fetcher.search(app, Archive::Live(attachment.link()));
                }
            }
            Note::Told(Reply::Wakeup(announcement))
                if announcement.is_for_terminal && app.alerts.len() < ALERTS_KEPT =>
            {
                app.alerts.push(announcement.wakeup);
            }
            Note::Told(Reply::Queued(answer)) => {
                speaking(app.preferences.language, || app.task_answered(answer, now()))
            }
            Note::Told(Reply::Problem(_, words)) => app.complain(words),
            Note::Told(Reply::Failed(root, why)) if app.open.as_ref() == Some(&root) => {
                app.complain(tr!("harness-reports-why", why));
            }
            Note::SettingsChanged => {
                let settings = &attachment.settings;
                self.new_theme = Some(apply_preferences(app, settings));
                // The language may just have changed, and a warning matters more.
                if settings.config.warnings.is_empty() && settings.problem().is_none() {
                    app.tell(speaking(app.preferences.language, || tr("settings-reloaded")), now());
                }
            }
            _ => {}
        }
    }
}

fn on_outcome(app: &mut App, root: &SessionId, order: Order, outcome: Outcome) {
    match (&order, typed_in(&order), outcome.failure()) {
        (Order::Typing { .. }, ..) => {}
        (Order::Deny { reason: text, .. } | Order::Send(Command::Slash { line: text, .. }), _, Some(failure)) => {
            app.outbox_of(root).draft.append(text);
            app.complain(failure);
        }
        // An open run shows the command and its answer itself.
        (Order::Send(Command::Slash { line, .. }), ..) if app.open.is_none() => {
            app.tell(tr!("harness-has-taken-line", line = one_line(line, 60)), now());
        }
        (_, Some((id, text)), Some(failure)) => {
            let is_missing = app.outbox_of(root).failed(id, text);
            is_missing.then(|| app.complain(failure));
        }
        (_, None, Some(failure)) => app.complain(failure),
        (_, Some((id, _)), None) if outcome == Outcome::Deferred => {
            app.outbox_of(root).hand_over(id);
            app.tell(tr("harness-takes-no-steer-there-now"), now());
        }
        (Order::Send(Command::Rewrite { .. }), ..) => {}
        (_, Some((id, _)), None) => app.message_arrived(root, id, now()),
        (Order::Send(Command::SelectModel { route, .. }), ..) => {
            app.tell(tr!("next-request-goes-to-model", model = route.model), now());
        }
        (Order::Settle { request, .. }, ..) => drop(app.cards.forms.remove(request)),
        _ => {}
    }
}

/// The id and the text of the operator's own words in an order. They go back into the draft if it fails.
fn typed_in(order: &Order) -> Option<(&str, &str)> {
    match order {
        Order::Say(Outgoing { request_id, text, .. })
        | Order::Send(
            Command::Prompt { request_id, text, .. } | Command::Rewrite { message_id: request_id, text, .. },
        ) => Some((request_id, text)),
        _ => None,
    }
}
