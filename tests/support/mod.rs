//! The test rig: a real harness behind a scripted model, and the built binary in a pseudo-terminal.
//!
//! Everything here blocks, and panics with the evidence when something is wrong.

// Each test binary uses its own part of the rig.
#![allow(dead_code, unused_imports)]

mod caches;
mod chat;
mod client;
mod daemon;
mod earlier;
mod guard;
mod harness;
mod install;
mod json;
mod model;
mod ntfy;
mod operator;
mod pool;
mod process;
mod proxy;
mod release;
mod responses;
mod site;
mod spare;
mod sshd;
mod step;
mod sweep;
mod terminal;
mod tls;
mod typing;
mod wait;
mod web;
mod wire;

pub use client::{Client, Stream};
pub use daemon::{Daemon, DaemonLine};
pub use earlier::earlier_release;
pub use guard::Guard;
pub use harness::{Harness, HarnessBuilder};
pub use install::conda_programs;
pub use model::{Model, Tokens};
pub use ntfy::Ntfy;
pub use operator::{Operator, Outcome};
pub use pool::Lease;
pub use process::{Process as Server, free_port};
pub use proxy::Proxy;
pub use release::Release;
pub use rustix::process::Signal;
pub use sshd::Sshd;
pub use step::{Step, bash, call, escalated_bash, refuse, say};
pub use terminal::Screen;
pub use tls::TlsFront;
pub use wait::{until, within};
pub use web::fetch;
pub use wire::Wire;
