//! What a key leads to outside the screen.

use super::modes::menu::MenuKind;
use crate::domain::SessionId;
use crate::domain::setting::Change;
use crate::protocol::order::Order;
use crate::transcript::Row;

#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    Order(SessionId, Order),

    /// Fetch this row's events whole.
    Inspect(Row),
    /// Read the logs for the search.
    Search,
    /// Fetch what this menu lists.
    Ask(MenuKind),
    Save(Change),
    Suspend,
    /// Ends the console, and the guarding that was done for its sake.
    Quit,
    /// Ends the console. The daemon guards its runs until they rest.
    Detach,
}
