//! The link to a harness: login, reconnect, paging. Nothing above this module sees the wire's JSON.

mod blocking;
pub mod bridge;
mod call;
mod connection;
mod dotted;
mod endpoint;
mod feed;
mod history;
mod http;
mod launch;
mod link;
mod pages;
mod probes;
mod release;
mod route;
mod shapes;
mod slash;
mod slash_commands;
mod socket;
mod ssh;
mod tunnel;
mod wire;

pub use endpoint::{Endpoint, NotAUrl};
pub use history::LogReader;
pub use http::{Http, client_builder, root_cause};
pub use link::Link;
pub use release::Release;
pub use route::{open_route, plugin_state};
pub use tunnel::{Tunnel, remove_sockets};

pub use crate::domain::link_error::RpcError;
