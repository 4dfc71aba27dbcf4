//! Tells a person's message from one that a plugin sent in a person's name.
//!
//! A client signs each prompt with a request id. Command lines, editors' bridges and slash commands sign nothing, and
//! neither do plugins that continue a run by themselves. So the log before a message has to tell.

use crate::domain::event::Ending;
use crate::domain::message::{Author, Message};

/// What one root's log has shown of who speaks to it.
#[derive(Clone, Debug, Default)]
pub struct Authors {
    /// A person drives the run from a client, where each message would be signed.
    has_client: bool,
    /// A slash command has run, and no turn has ended since. It may send a message for the person who typed it.
    pub(super) is_command_open: bool,
    /// The last signed message was a bare "continue" to a turn that had failed.
    was_nudged: bool,
}

impl Authors {
    /// Takes each new message once. `rest` is how the last turn ended, unless a turn runs.
    pub(super) fn is_automatic(&mut self, message: &Message, rest: Option<&Ending>) -> bool {
        match message.author {
            Author::Person => {
                self.has_client |= message.request_id.is_some();
                // A plugin in the browser signs like its user. Only its habit of answering each failure gives it away.
                let is_nudge = message.asks_release() && rest.is_some_and(Ending::is_failure);
                std::mem::replace(&mut self.was_nudged, is_nudge) && is_nudge
            }
            Author::Task if std::mem::take(&mut self.is_command_open) => false,
            Author::Task => {
                let was_cut_short = rest.is_some_and(|ending| !ending.is_completed());
                self.has_client || (was_cut_short && message.begins_with_release_word())
            }
            _ => false,
        }
    }
}
