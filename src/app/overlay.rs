//! What is open over the stream.

use super::editor::Editor;
use super::menus::Menu;
use super::scroll::Scroll;
use crate::domain::event::Event;

/// At most one thing at a time.
#[derive(Debug, Default)]
pub enum Overlay {
    #[default]
    None,
    Steer,
    Answer {
        request: String,
    },
    /// The search, or the filter of the sessions, is being typed.
    Query,
    Menu(Menu),
    /// The text of what is selected in the menu.
    Edit {
        menu: Menu,
        editor: Editor,
    },
    ConfirmStop,
    ConfirmQuit,
    Page {
        page: Page,
        scroll: Scroll,
    },
}

/// A text that fills the screen.
#[derive(Debug)]
pub enum Page {
    Help,
    Request(String),
    /// The stream's own excerpts stand in until `whole` is fetched.
    Row {
        index: usize,
        whole: Vec<Event>,
        /// The fetch is over, and did not bring all.
        is_unreadable: bool,
    },
}
