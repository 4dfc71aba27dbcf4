//! The inside of the `dsh-watch` binary. It offers no API: any item may change in any release.
#![doc(hidden)]

pub mod config;
pub mod domain;
pub mod guards;
