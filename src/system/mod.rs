//! What every dsh-watch process needs of its operating system.

pub mod allocator;
pub mod clock;
pub mod log;
pub mod panics;
pub mod signals;
pub mod task;
