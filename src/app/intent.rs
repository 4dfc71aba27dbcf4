//! What a key leads to outside the screen.

use super::modes::menu::MenuKind;
use crate::domain::SessionId;
use crate::domain::setting::Change;
use crate::protocol::order::Order;
use crate::protocol::queue::QueueOrder;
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
    /// Fetch what the harness offers for a task.
    AskOffer,
    AskSlashCommands,
    /// For the harness at this place among the boards.
    Queue(usize, QueueOrder),
    /// Call `dsh-watch rewind` with these arguments, on the machine of the run in focus.
    Rewind(Vec<String>),
    Save(Change),
    Suspend,
    /// Ends the console, and the guarding that was done for its sake.
    Quit,
    /// Ends the console. The daemon guards its runs until they rest.
    Detach,
}
