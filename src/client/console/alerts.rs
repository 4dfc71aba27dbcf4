//! What goes to the terminal beside the frames: bell, title, notifications, clipboard and mouse mode.

use crossterm::Command;
use crossterm::clipboard::CopyToClipboard;

use crate::app::App;
use crate::domain::Millis;

pub(super) const SAVE_TITLE: &str = "\x1b[22;2t";
pub(super) const RESTORE_TITLE: &str = "\x1b[23;2t";
/// Buttons and the wheel. Crossterm's own switch also reports every movement, which floods a slow link.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
pub(super) const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
/// The title takes a ranking of all runs, which would slow each key down.
const TITLE_EVERY: Millis = 500;

#[derive(Default)]
pub(super) struct Alerts {
    title: String,
    titled_at: Millis,
    has_mouse: bool,
}

impl Alerts {
    /// The sequences to write now. All text in them is safe, so none can end them early.
    pub fn take(&mut self, app: &mut App, now: Millis) -> String {
        let mut sequences = String::new();
        // While the screen ticks, another frame follows soon.
        let is_due = !(0..TITLE_EVERY).contains(&(now - self.titled_at)) || !app.is_ticking(now);
        self.titled_at = if is_due { now } else { self.titled_at };
        let title = (is_due && app.preferences.notify.title).then(|| app.headline(now));
        if let Some(title) = title.filter(|title| *title != self.title) {
            sequences += &format!("\x1b]2;{title}\x07");
            self.title = title;
        }
        if app.preferences.notify.bell && !app.alerts.is_empty() {
            sequences.push('\x07');
        }
        for wakeup in app.alerts.drain(..).filter(|_| app.preferences.notify.osc9) {
            // Some terminals read a leading number as a command, so our name comes first.
            let notification = format!("\x1b]9;dsh-watch: {}: {}\x07", wakeup.title, wakeup.text);
            let is_in_tmux = std::env::var_os("TMUX").is_some();
            sequences += &if is_in_tmux { format!("\x1bPtmux;\x1b{notification}\x1b\\") } else { notification };
        }
        if let Some(text) = app.clipboard.take() {
            let _ = CopyToClipboard::to_clipboard_from(text).write_ansi(&mut sequences);
        }
        if std::mem::replace(&mut self.has_mouse, app.preferences.ui.mouse) != self.has_mouse {
            sequences += if self.has_mouse { MOUSE_ON } else { MOUSE_OFF };
        }
        sequences
    }
}
