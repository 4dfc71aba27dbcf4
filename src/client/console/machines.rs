//! The console's harnesses. Each connects by itself, so that one which is down or slow delays no other.

use std::task::Poll;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;

use super::Message;
use crate::board::Input;
use crate::client::attachment::{Attachment, BATCH, watch_of};
use crate::client::dialer::Dialer;

use crate::config::{LiveSettings, Sources};
use crate::domain::Millis;
use crate::protocol::Role;

const RETRY_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Machine {
    pub attachment: Attachment,
    pub served_at: Millis,
}

/// Tries until the harness has answered, and tells of each failure.
pub(super) async fn connect(
    at: usize,
    dialer: Dialer,
    sources: Sources,
    session: Option<String>,
    messages: UnboundedSender<Message>,
) {
    loop {
        let attempt = async {
            dialer.access.log_in_if_needed().await?;
            let settings = LiveSettings::load_anyhow(&sources, dialer.access.state_dir.clone())?;
            Attachment::open(dialer.clone(), watch_of(Role::Console, session.clone(), &settings), settings).await
        };
        let outcome = attempt.await.map(Box::new).map_err(|error| error.to_string());
        let is_over = outcome.is_ok();
        if messages.send(Message::Connected(at, outcome)).is_err() || is_over {
            return;
        }
        tokio::time::sleep(RETRY_EVERY).await;
    }
}

/// What has arrived for one machine, and its place. Keys get their turn between two machines.
pub(super) async fn next_inputs(machines: &mut [Option<Machine>]) -> (usize, Vec<Input>) {
    std::future::poll_fn(|context| {
        let mut connected =
            Vec::from_iter(machines.iter_mut().enumerate().filter_map(|(at, it)| Some((at, it.as_mut()?))));
        connected.sort_by_key(|(_, machine)| machine.served_at);
        let mut batch = Vec::new();
        let ready = connected.into_iter().find_map(|(at, machine)| {
            machine.attachment.inputs.poll_recv_many(context, &mut batch, BATCH).is_ready().then_some(at)
        });
        ready.map_or(Poll::Pending, |at| Poll::Ready((at, batch)))
    })
    .await
}
