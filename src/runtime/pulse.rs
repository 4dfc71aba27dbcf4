//! What a long-running host waits for: the supervisor's inputs, its deadlines, a steady tick, and the order to end.

use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Interval, MissedTickBehavior};

use super::supervisor::Input;
use crate::domain::Millis;

const TICK: Duration = Duration::from_millis(500);
/// Inputs taken in one go, so that a flood of events leaves room for keys and frames.
const BATCH: usize = 256;

pub enum Beat {
    /// None, when a deadline has come.
    Inputs(Vec<Input>),
    Tick,
    End,
}

pub struct Pulse {
    inputs: UnboundedReceiver<Input>,
    ticks: Interval,
    endings: [Signal; 3],
}

impl Pulse {
    pub fn new(inputs: UnboundedReceiver<Input>) -> std::io::Result<Self> {
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self {
            inputs,
            ticks,
            endings: [
                signal(SignalKind::terminate())?,
                signal(SignalKind::hangup())?,
                signal(SignalKind::interrupt())?,
            ],
        })
    }

    /// `wait` is the time until the next deadline.
    pub async fn next(&mut self, wait: Option<Millis>) -> Beat {
        let ([terminate, hangup, interrupt], mut batch) = (&mut self.endings, Vec::new());
        let deadline = tokio::time::sleep(Duration::from_millis(wait.unwrap_or(0).max(0).unsigned_abs()));
        tokio::select! {
            _ = self.inputs.recv_many(&mut batch, BATCH) => Beat::Inputs(batch),
            () = deadline, if wait.is_some() => Beat::Inputs(Vec::new()),
            _ = self.ticks.tick() => Beat::Tick,
            _ = terminate.recv() => Beat::End,
            _ = hangup.recv() => Beat::End,
            _ = interrupt.recv() => Beat::End,
        }
    }
}
