//! `dsh-watch guard`: has the runs guarded without a screen, and prints what the daemon does.

mod lines;
mod metrics;

use std::net::SocketAddr;
use std::time::Duration;

use color_eyre::Result;
use futures_util::future::try_join_all;
use tokio_util::sync::CancellationToken;

use self::lines::Lines;
use self::metrics::Metrics;
use super::attachment::{Attachment, BATCH, TICK, watch_of};
use super::dialer::Dialer;

use crate::board::Board;
use crate::board::fleet::Fleet;
use crate::config::{LiveSettings, Sources};
use crate::domain::place::Target;
use crate::harness::access::Access;
use crate::protocol::Role;
use crate::rpc::RpcError;
use crate::store;
use crate::system::clock::now;
use crate::system::signals::Endings;

const RETRY_EVERY: Duration = Duration::from_secs(1);

pub struct Options {
    pub session: Option<String>,
    /// A harness that doesn't answer at the start is waited for. One of several always is.
    pub waits: bool,
    pub metrics: Option<SocketAddr>,
}

struct Guard<'a> {
    sources: &'a Sources,
    options: Options,
    is_one_of_several: bool,
    metrics: Option<Metrics>,

    end: CancellationToken,
}

pub async fn run(targets: &[Target], sources: &Sources, options: Options) -> Result<()> {
    let metrics = options.metrics.map(Metrics::serve).transpose()?;
    let (mut endings, lines, end) = (Endings::listen()?, Lines::start(), CancellationToken::new());
    let guard = Guard { sources, options, is_one_of_several: targets.len() > 1, metrics, end };
    let ending = async {
        endings.next().await;
        guard.end.cancel();
        Ok(())
    };
    tokio::try_join!(
        try_join_all(targets.iter().map(|target| guard.watch(target, lines.about(target.name.clone())))),
        ending
    )?;

    lines.finish(now()).await;
    Ok(())
}

impl Guard<'_> {
    async fn watch(&self, target: &Target, mut lines: Lines) -> Result<()> {
        let Some(started) = self.end.run_until_cancelled(self.connect(target, &mut lines)).await else { return Ok(()) };
        let (mut board, mut attachment) = started?;
        self.options.session.as_ref().map(|wanted| Fleet::of([&board]).named(wanted)).transpose()?;
        let mut inputs = Vec::new();
        while !self.end.is_cancelled() {
            attachment.deliver(&mut board, std::mem::take(&mut inputs));
            let notes = attachment.carry_out(&mut board);
            self.metrics.iter().for_each(|metrics| metrics.update(&board, &notes, now()));
            lines.tell_all(&board, &attachment.settings, notes, now() + board.clock_ahead);
            let arriving = tokio::time::timeout(TICK, attachment.inputs.recv_many(&mut inputs, BATCH));
            self.end.run_until_cancelled(arriving).await;
        }
        attachment.leave(board.is_connected()).await;
        Ok(())
    }

    async fn connect(&self, target: &Target, lines: &mut Lines) -> Result<(Board, Attachment)> {
        let mut tunnelled = None;
        loop {
            // A local harness is looked for anew each time. A tunnel is kept, since it paces its own logins.
            let settings = LiveSettings::load_or_last_good(self.sources, store::state_dir().ok())?;
            let find = || Access::to(target, self.sources.dsh_home.as_deref(), Some(store::state_dir()?));
            let access = tunnelled.take().map_or_else(find, Ok)?;
            tunnelled = access.http.tunnel().map(|_| access.clone());
            let attempt = async {
                access.log_in_if_needed().await?;
                let dialer = Dialer::new(access.clone(), self.sources.files());
                Attachment::open(dialer, watch_of(Role::Guard, self.options.session.clone(), &settings), settings).await
            };
            self.metrics.iter().for_each(|metrics| metrics.add_harness(&access.label()));
            let error = match attempt.await {
                Ok(started) => return Ok(started),
                Err(error) => error,
            };
            // Waiting mends none of these.
            let is_final = matches!(
                error.downcast_ref(),
                None | Some(
                    RpcError::WrongToken { .. }
                        | RpcError::Tls { .. }
                        | RpcError::UntrustedHost { .. }
                        | RpcError::ProxyLogin { .. }
                )
            );
            if !self.is_one_of_several && (is_final || !self.options.waits) {
                return Err(error);
            }
            lines.tell_waiting(&error, now());
            tokio::time::sleep(RETRY_EVERY).await;
        }
    }
}
