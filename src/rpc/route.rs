//! The plugin's route on the harness's own port. It tells the plugin's state, and carries a client's line to its daemon.

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};

use super::http::Http;
use super::socket::{FarEnd, Socket};
use crate::domain::link_error::RpcError;
use crate::protocol::PROTOCOL;
use crate::protocol::plugin::{DaemonState, PluginState, Trouble};

/// Every release has had this path, so that each can tell that another's plugin guards the harness.
const PATH: &str = "dsh-watch/judge";

/// What the plugin says of itself; `None` where it is not loaded.
pub async fn plugin_state(http: &Http) -> Result<Option<PluginState>, RpcError> {
    Ok(http.get(PATH).await?.and_then(|json| serde_json::from_str(&json).ok()).map(understood))
}

/// A plugin that we can't talk to still guards, so nothing may act over the wire beside it.
fn understood(state: PluginState) -> PluginState {
    if state.protocol == PROTOCOL {
        return state;
    }
    let trouble = Trouble::OtherProtocol { theirs: state.protocol, ours: PROTOCOL };
    // One whose own process does not run has never guarded anything.
    let daemon = if state.pid.is_none() && state.version.is_empty() { DaemonState::Failed } else { DaemonState::Away };
    PluginState { daemon, trouble, ..state }
}

/// Carries texts both ways, and ends when the line does.
pub async fn open_route(
    http: &Http,
    outgoing: UnboundedReceiver<String>,
    incoming: UnboundedSender<String>,
) -> Result<impl Future<Output = ()> + use<>, RpcError> {
    let on_text = move |text: &str| drop(incoming.send(text.into()));
    let mut socket = Socket::open(http, PATH, FarEnd::Plugin, outgoing, on_text).await?;
    Ok(async move { drop(socket.closed().await) })
}
