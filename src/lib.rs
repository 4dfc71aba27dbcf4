//! The inside of the `dsh-watch` binary. It offers no API: any item may change in any release.
#![doc(hidden)]

pub mod app;
pub mod board;
pub mod checkpoint;
pub mod cli;
pub mod client;
pub mod config;
pub mod daemon;
pub mod decode;
pub mod delivery;
pub mod domain;
pub mod engine;
pub mod follow;
pub mod guards;
pub mod harness;
pub mod install;
pub mod panes;
pub mod protocol;
pub mod report;
pub mod rpc;
pub mod session;
pub mod signals;
pub mod sim;
pub mod store;
pub mod supervisor;
pub mod system;
pub mod transcript;
pub mod words;
