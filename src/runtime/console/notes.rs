//! What the supervisor has to tell, as the operator learns of it.

use super::Console;
use super::archive::Archive;
use crate::app::App;
use crate::domain::command::Command;
use crate::domain::message::Purpose;
use crate::domain::words::{speaking, tr};
use crate::runtime::supervisor::{Note, failure_words};

impl Console {
    pub(super) fn on_note(&mut self, app: &mut App, note: Note) {
        match note {
            Note::Logged(root, request_id)
            | Note::Executed(root, Command::Prompt { request_id, .. } | Command::Inject { request_id, .. }, Ok(())) => {
                app.message_arrived(&root, &request_id, self.supervisor.now());
            }
            Note::Deferred(root, request_id) => {
                app.outbox_of(&root).hand_over(&request_id);
                app.tell(
                    tr("The harness takes no steer there now; it is sent when the turn ends"),
                    self.supervisor.now(),
                );
            }
            Note::Executed(_, Command::SelectModel { route, .. }, Ok(())) => {
                app.tell(tr!("The next request goes to {model}", model = route.model), self.supervisor.now());
            }
            Note::Executed(_, Command::Settle { request, .. }, Ok(())) => drop(app.forms.remove(&request)),
            Note::Executed(root, command, Err(error)) => {
                let outbox = app.outbox_of(&root);
                let has_arrived = match &command {
                    _ if !is_operators(&command) => false,
                    Command::Prompt { request_id, text, .. }
                    | Command::Inject { request_id, text, .. }
                    | Command::Rewrite { message_id: request_id, text, .. } => !outbox.failed(request_id, text),
                    _ => false,
                };
                failure_words(&command, &error)
                    .filter(|_| !has_arrived)
                    .into_iter()
                    .for_each(|words| app.complain(words));
            }
            // A terminal that takes no output needs no more than the last few.
            Note::Woke(wakeup) if app.alerts.len() < 16 => app.alerts.push(wakeup),
            Note::Problem(text) => app.complain(text),
            Note::SettingsRejected(problem) => app.settings_problem = Some(problem),
            Note::SettingsReloaded => {
                self.take_up_settings(app);
                // The language may just have changed, and a warning matters more.
                if self.supervisor.settings.config.warnings.is_empty() {
                    app.tell(speaking(app.language, || tr("Settings reloaded")), self.supervisor.now());
                }
            }
            Note::Replaced(root, earlier) if app.open.as_ref() == Some(&root) => {
                app.transcript_replaced(&earlier);
                if !app.search.query.is_empty() {
                    app.search.origin = app.scroll.cursor;
                    app.search_anew();
                    self.fetcher.search(app, Archive::Live(&self.supervisor));
                }
            }
            Note::Failed(root, why) if app.open.as_ref() == Some(&root) => {
                app.complain(tr!("The harness reports: {why}", why))
            }
            _ => {}
        }
    }
}

/// Whether a command carries words that the operator typed.
fn is_operators(command: &Command) -> bool {
    match command {
        Command::Prompt { request_id, .. } => Purpose::of(request_id) == Some(Purpose::Say),
        command => matches!(command, Command::Inject { .. } | Command::Rewrite { .. }),
    }
}
