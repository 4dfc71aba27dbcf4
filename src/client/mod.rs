//! The daemon's clients: the console, `guard`, the single commands, and the far end of `--ssh`. None of them decides.

pub mod attachment;
pub mod bridge;
pub mod changes;
pub mod console;
pub mod dialer;
pub mod guard;
pub mod line;
pub mod locate;
mod redial;
pub mod visit;
