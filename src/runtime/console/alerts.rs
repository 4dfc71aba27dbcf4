//! Wake-ups through the terminal: its bell, its title and its desktop notifications.

use crate::app::App;
use crate::domain::Millis;

pub(super) const SAVE_TITLE: &str = "\x1b[22;2t";
pub(super) const RESTORE_TITLE: &str = "\x1b[23;2t";

#[derive(Default)]
pub(super) struct Alerts {
    title: String,
}

impl Alerts {
    /// The sequences to write now. All text in them is safe, so none can end them early.
    pub fn take(&mut self, app: &mut App, now: Millis) -> String {
        let mut sequences = String::new();
        if let Some(title) = app.notify.title.then(|| app.headline(now)).filter(|title| *title != self.title) {
            sequences += &format!("\x1b]2;{title}\x07");
            self.title = title;
        }
        if app.notify.bell && !app.alerts.is_empty() {
            sequences.push('\x07');
        }
        for wakeup in app.alerts.drain(..).filter(|_| app.notify.osc9) {
            // Some terminals read a leading number as a command, so our name comes first.
            let notification = format!("\x1b]9;dsh-watch: {}: {}\x07", wakeup.title, wakeup.text);
            let is_in_tmux = std::env::var_os("TMUX").is_some();
            sequences += &if is_in_tmux { format!("\x1bPtmux;\x1b{notification}\x1b\\") } else { notification };
        }
        sequences
    }
}
