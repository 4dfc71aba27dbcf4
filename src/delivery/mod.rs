//! Gets wake-ups to a channel, whatever fails on the way. It has no socket, file or clock.
//!
//! Each channel has an [`outbox::Outbox`], which the machine's processes share as a list of records. Any of them posts
//! letters to it. The best placed one takes the next [`outbox::Job`], and its host makes the call.

mod chat;
mod heartbeat;
pub mod letter;
pub mod ntfy;
pub mod outbox;
pub mod parcel;
mod plan;
mod push;
mod sight;
pub mod station;

pub use heartbeat::Pulse;
