//! What a key leads to outside the screen.

use super::menus::MenuKind;
use super::outbox::Outgoing;
use super::transcript::Row;
use crate::domain::SessionId;
use crate::domain::command::Command;
use crate::domain::request::Settlement;

/// What the operator wants done to a run.
#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    Say(Outgoing),
    /// A command that no gate has a say in.
    Send(Command),
    Settle {
        request: String,
        with: Settlement,
    },
    TimeOut {
        request: String,
    },
    Typing {
        request: String,
        is_typing: bool,
    },
    Release,
    Stop,
    ToggleArmed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    Order(SessionId, Order),
    Open(SessionId),
    /// Fetch this row's events whole.
    Inspect(Row),
    /// Read the logs for the search.
    Search,
    /// Fetch what this menu lists.
    Ask(MenuKind),
    /// Write a setting to the config; with no value, take it out.
    Save {
        key: String,
        value: Option<String>,
    },
    Suspend,
    Quit,
}
