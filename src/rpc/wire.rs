//! One connection, in whichever dialect the harness speaks. A reconnect makes a new one, and asks again.

use std::sync::Arc;

use serde_json::json;

use super::call::Call;
use super::http::Http;
use super::pages::{Followed, Page, Snapshot};
use super::release::Release;
use super::{dotted, shapes, slash};
use crate::decode::Detail;
use crate::domain::catalog::{Peer, PluginRow};
use crate::domain::command::{Address, Command};
use crate::domain::lack::Method;
use crate::domain::link::HostEvent;
use crate::domain::link_error::{Oddity, RpcError};
use crate::domain::message::Lane;
use crate::domain::usage::Route;
use crate::domain::{Listing, Seq, SessionId};

pub(super) enum Dialect<Slash, Dotted> {
    Slash(Slash),
    Dotted(Dotted),
}

/// Evaluates the same expression for whichever dialect it is.
macro_rules! either {
    ($dialect:expr, $it:ident => $action:expr) => {
        match $dialect {
            Dialect::Slash($it) => $action,
            Dialect::Dotted($it) => $action,
        }
    };
}

pub(super) type HostStream = Dialect<slash::HostStream, dotted::HostStream>;
pub(super) type FollowStream = Dialect<slash::FollowStream, dotted::FollowStream>;

pub(super) struct Wire {
    pub peer: Peer,
    pub http: Arc<Http>,
    dialect: Dialect<slash::Wire, dotted::Wire>,
}

impl Wire {
    pub async fn connect(http: Arc<Http>) -> Result<(Self, HostStream), RpcError> {
        let release = Release::detect(&http).await?;
        let (dialect, host) = if release == Release::V0_1_0 {
            let (wire, host) = dotted::Wire::connect(http.clone()).await?;
            (Dialect::Dotted(wire), Dialect::Dotted(host))
        } else {
            let connected = slash::Wire::connect(http.clone(), release).await;
            // A harness hangs up on a socket that it doesn't have, which would read as no harness at all.
            let (wire, host) = connected.map_err(|error| match release {
                Release::Unknown => http.foreign(Oddity::NoKnownMethod),
                _ => error,
            })?;
            (Dialect::Slash(wire), Dialect::Slash(host))
        };
        Ok((Self { peer: release.peer(), http, dialect }, host))
    }

    pub fn is_dotted(&self) -> bool {
        matches!(self.dialect, Dialect::Dotted(_))
    }

    pub async fn list(&self) -> Result<Vec<Listing>, RpcError> {
        either!(&self.dialect, wire => wire.list().await)
    }

    pub async fn models(&self) -> Result<Vec<Route>, RpcError> {
        let method = if self.is_dotted() { "llm.models" } else { "session/modelCatalog" };
        Call::new(method, json!({})).send(&self.http, shapes::models).await
    }

    pub async fn plugins(&self) -> Result<Vec<PluginRow>, RpcError> {
        Call::new("pluginInventory/list", json!({})).send(&self.http, shapes::plugins).await
    }

    /// The methods that guarding needs and this release should have, but that the harness lacks.
    pub async fn lacking_methods(&self) -> Result<Vec<Method>, RpcError> {
        // The dotted wire belongs to one release, which no longer changes.
        let (is_slash, ends_jobs) = (!self.is_dotted(), self.peer.can.end_jobs);
        let is_needed = move |method: &Method| is_slash && (*method != Method::KillJob || ends_jobs);
        self.http.lacking(Method::ALL.into_iter().filter(is_needed)).await
    }

    /// The end of a log, and what follows it. This may load a cold root session and write to its log.
    pub async fn follow(&self, address: &Address) -> Result<(Snapshot, FollowStream), RpcError> {
        match &self.dialect {
            Dialect::Slash(wire) => wire.follow(address).await.map(|(end, rest)| (end, Dialect::Slash(rest))),
            Dialect::Dotted(wire) => wire.follow(address).await.map(|(end, rest)| (end, Dialect::Dotted(rest))),
        }
    }

    /// What a job prints, from the start. `None` on a release without jobs.
    pub fn follow_job(&self, owner: &SessionId, job: &str) -> Option<slash::JobStream> {
        match &self.dialect {
            Dialect::Slash(wire) if self.peer.can.end_jobs => Some(wire.follow_job(owner, job)),
            _ => None,
        }
    }

    /// The end of a log. A cold session stays cold.
    pub async fn peek(&self, address: &Address) -> Result<Snapshot, RpcError> {
        either!(&self.dialect, wire => wire.peek(address).await)
    }

    /// The last `messages` messages before `before`, with all events between them.
    pub async fn page(&self, address: &Address, before: Seq, messages: u64, detail: Detail) -> Result<Page, RpcError> {
        match &self.dialect {
            Dialect::Slash(wire) => wire.page(address, before, messages, detail).await,
            Dialect::Dotted(wire) => wire.page(&address.id, before, messages, detail).await,
        }
    }

    /// Where the events that a log inherited end. Only the dotted wire needs their `source`, and it always names one.
    pub async fn first_own(
        &self,
        address: &Address,
        source: Option<&SessionId>,
        end: &Snapshot,
    ) -> Result<Seq, RpcError> {
        match (&self.dialect, source) {
            (Dialect::Slash(wire), _) => wire.first_own(address, &end.page).await,
            (Dialect::Dotted(wire), Some(source)) => wire.first_own(&address.id, source, end.end).await,
            (Dialect::Dotted(_), None) => Ok(0),
        }
    }

    pub async fn execute(&self, command: &Command) -> Result<(), RpcError> {
        if let Command::Slash { root, line } = command {
            return self.run_slash_command(root, line).await;
        }
        if let Some(call) = shapes::common_call(command) {
            return call.perform(&self.http).await;
        }
        let is_steer = matches!(command, Command::Prompt { lane: Lane::NextStep, .. });
        match either!(&self.dialect, wire => wire.execute(command).await) {
            Err(error) if is_steer && (error.has_code("steer-unavailable") || error.has_code("agent-busy")) => {
                Err(RpcError::SteerRefused)
            }
            outcome => outcome,
        }
    }
}

impl HostStream {
    /// An error is the end of the connection.
    pub async fn next(&mut self) -> Result<HostEvent, RpcError> {
        either!(self, stream => stream.next().await)
    }
}

impl FollowStream {
    pub async fn next(&mut self) -> Result<Followed, RpcError> {
        either!(self, stream => stream.next().await)
    }
}
