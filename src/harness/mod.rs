//! Reaching a harness and reading its runs, for the daemon and for a console alike.

pub mod access;
mod history;
pub mod kept_link;
pub mod reader;
