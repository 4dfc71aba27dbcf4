//! How the operator wants the screen.

use super::{MINUTE, Millis};
use crate::words::Language;

#[derive(Clone, Debug, PartialEq)]
pub struct UiSettings {
    /// A built-in theme, or a file in the user's `themes` folder.
    pub theme: String,
    pub ascii: bool,
    /// Off by default, since it takes the terminal's text selection away.
    pub mouse: bool,
    /// `None` follows the locale.
    pub language: Option<Language>,
    /// With no key for this long, the screen sums up what happened since.
    pub away_after_ms: Millis,
}

impl Default for UiSettings {
    fn default() -> Self {
        Self { theme: "default".into(), ascii: false, mouse: false, language: None, away_after_ms: 5 * MINUTE }
    }
}
