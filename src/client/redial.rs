//! The tasks that keep a console's or a guard's lines open, whatever happens to the daemons behind them.

use std::time::Duration;

use color_eyre::Result;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::time::{interval, sleep};

use super::dialer::Dialer;
use super::line::Line;
use crate::board::Input;
use crate::protocol::view::{HarnessView, Plugin};
use crate::protocol::{Ask, Files, Reply};
use crate::rpc::{Link, RpcError};
use crate::words::tr;

const RETRY_EVERY: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// While this machine's daemon can't be started, so many of another machine's wake-ups wait for it.
const WAKEUPS_KEPT: usize = 256;

/// Carries `asks` to the harness's daemon, and its replies to `inputs`. Asks that find no line are dropped.
pub async fn keep_line(
    mut dialer: Dialer,
    mut line: Line,
    view: HarnessView,
    mut asks: UnboundedReceiver<Ask>,
    inputs: UnboundedSender<Input>,
) {
    let (views, newest_view) = tokio::sync::watch::channel(view);
    loop {
        let is_far = line.is_far;
        let carrying = async {
            loop {
                tokio::select! {
                    Some(ask) = asks.recv() => line.send(&ask),
                    reply = line.next() => {
                        let Some(reply) = reply else { break };
                        if let Reply::Views { harness: Some(view), .. } = &reply {
                            views.send_replace((**view).clone());
                        }
                        let _ = inputs.send(Input::Reply(reply));
                    }
                }
            }
        };
        let looking = async {
            loop {
                sleep(LOOK_EVERY).await;
                let view = newest_view.borrow().clone();
                if let Some(better) = better_line(&mut dialer, &view, is_far).await {
                    break better;
                }
            }
        };
        let better = tokio::select! { () = carrying => None, better = looking => Some(better) };
        line = match better {
            Some(better) => better,
            None => redial(&mut dialer, is_far, &inputs).await,
        };
        while asks.try_recv().is_ok() {}
        let _ = inputs.send(Input::Connected { is_far: line.is_far });
    }
}

/// The harness may be back at another address, or its plugin may have a daemon on another machine.
async fn better_line(dialer: &mut Dialer, view: &HarnessView, is_far: bool) -> Option<Line> {
    dialer.access.compare_with_discovery();
    if view.outage.is_some() {
        if dialer.access.http.tunnel().is_none() {
            Link::greet_once(&dialer.access.http).await.inspect_err(|why| drop(dialer.access.look_again(why))).ok()?;
        }
        return dialer.dial().await.ok();
    }
    if is_far || !matches!(view.plugin, Plugin::Unreached { .. } | Plugin::Away(_)) {
        return None;
    }
    dialer.dial_plugin().await.ok()?.filter(|line| line.is_far)
}

async fn redial(dialer: &mut Dialer, was_far: bool, inputs: &UnboundedSender<Input>) -> Line {
    let mut why = if was_far { RpcError::Down.to_string() } else { tr("daemon-is-starting-again").to_owned() };
    loop {
        let _ = inputs.send(Input::Lost(why));
        // This machine's daemon is needed even while the harness is down: it tells of that outage.
        let attempt: Result<Line> = if was_far { dialer.dial().await } else { dialer.dial_here().await };
        match attempt {
            Ok(line) => return line,
            Err(error) => {
                error.downcast_ref().into_iter().for_each(|why| drop(dialer.access.look_again(why)));
                why = error.downcast_ref().map_or_else(|| error.to_string(), RpcError::outage_words);
            }
        }
        sleep(RETRY_EVERY).await;
    }
}

/// Carries another machine's views and wake-ups to this machine's daemon, and asks how its channels fare.
pub async fn keep_relay(files: Files, mut asks: UnboundedReceiver<Ask>, inputs: UnboundedSender<Input>) {
    let (mut waiting, mut looks) = (Vec::new(), interval(LOOK_EVERY));
    looks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        match Line::to_machine(files.clone()).await {
            Ok(mut line) => {
                let _ = inputs.send(Input::RelayConnected);
                waiting.drain(..).for_each(|ask| line.send(&ask));
                loop {
                    tokio::select! {
                        Some(ask) = asks.recv() => line.send(&ask),
                        _ = looks.tick() => line.send(&Ask::Status),
                        reply = line.receive() => match reply {
                            Some(reply) => _ = inputs.send(Input::ReplyToRelay(reply)),
                            None => break,
                        },
                    }
                }
            }
            Err(error) => {
                let status = crate::protocol::DaemonStatus { problems: vec![error.to_string()], ..Default::default() };
                let _ = inputs.send(Input::ReplyToRelay(Reply::Status(status.into())));
                let is_wakeup =
                    |ask: &Ask| matches!(ask, Ask::Relay { reply, .. } if matches!(**reply, Reply::Wakeup(_)));
                waiting.extend(std::iter::from_fn(|| asks.try_recv().ok()).filter(is_wakeup));
                waiting.truncate(WAKEUPS_KEPT);
                sleep(RETRY_EVERY).await;
            }
        }
    }
}
