//! One connection to a harness, and which of its sessions are loaded meanwhile.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, Semaphore, watch};
use xxhash_rust::xxh3::xxh3_64;

use super::http::Http;
use super::wire::{HostStream, Wire};
use crate::domain::link::{Greeting, HostEvent};
use crate::domain::link_error::RpcError;
use crate::domain::{Listing, SessionId};

/// A peer that accepts and then says nothing must not keep us from trying again.
const GREETING_TIMEOUT: Duration = Duration::from_secs(6);
/// Snapshots fetched at once. A run can have hundreds of finished children.
const OPENING_AT_ONCE: usize = 4;
/// A change wakes every feed that waits on that set, so the sessions are shared out among this many.
const SHARDS: usize = 64;

pub(super) struct Connection {
    pub wire: Wire,
    pub opening: Semaphore,
    loaded: [watch::Sender<HashSet<SessionId>>; SHARDS],
    /// Notified when the connection may only look open, and is to be replaced.
    pub reconnect: Notify,
}

impl Connection {
    pub async fn open(http: &Arc<Http>) -> Result<(Arc<Self>, HostStream, Greeting), RpcError> {
        let connected = tokio::time::timeout(GREETING_TIMEOUT, Wire::connect(http.clone())).await;
        let (wire, host) = connected.map_err(|_| RpcError::Mute { at: http.endpoint().to_string() })??;
        // After the socket, so that no change falls between the two.
        let listings = wire.list().await?;
        let mut loaded: [HashSet<_>; SHARDS] = std::array::from_fn(|_| HashSet::new());
        for listing in listings.iter().filter(|listing| listing.loaded) {
            loaded[shard_of(&listing.id)].insert(listing.id.clone());
        }
        let greeting = Greeting { peer: wire.peer.clone(), listings };
        let (opening, loaded) = (Semaphore::new(OPENING_AT_ONCE), loaded.map(watch::Sender::new));
        let connection = Self { wire, opening, loaded, reconnect: Notify::new() };
        Ok((Arc::new(connection), host, greeting))
    }

    pub fn is_loaded(&self, id: &SessionId) -> bool {
        self.loaded[shard_of(id)].borrow().contains(id)
    }

    pub async fn until_loaded_is(&self, id: &SessionId, wanted: bool) {
        // The sender is ours, so it can't close.
        let _ = self.loaded[shard_of(id)].subscribe().wait_for(|loaded| loaded.contains(id) == wanted).await;
    }

    pub fn track(&self, event: &HostEvent) {
        match event {
            HostEvent::Listed(Listing { id, loaded: true, .. })
            | HostEvent::Loaded(id)
            | HostEvent::Running(id, true) => {
                self.loaded[shard_of(id)].send_if_modified(|loaded| loaded.insert(id.clone()))
            }
            HostEvent::Unloaded(id) => self.loaded[shard_of(id)].send_if_modified(|loaded| loaded.remove(id)),
            _ => false,
        };
    }
}

fn shard_of(id: &SessionId) -> usize {
    xxh3_64(id.bare().as_bytes()) as usize % SHARDS
}
