//! Gets wake-ups to a channel, whatever fails on the way. It has no socket, file or clock.
//!
//! Each channel has an [`outbox::Outbox`]. It says which [`outbox::Job`] is next, and the daemon makes the call.

mod allowance;
mod chat;
pub mod error;
mod heartbeat;
pub mod letter;
pub mod ntfy;
pub mod outbox;
pub mod parcel;
mod plan;
mod push;
mod white_space;

pub use heartbeat::Pulse;
