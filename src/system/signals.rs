//! The signals that end a process which lasts.

use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Endings([Signal; 4]);

impl Endings {
    pub fn listen() -> std::io::Result<Self> {
        let [terminate, hangup, interrupt, quit] =
            [SignalKind::terminate(), SignalKind::hangup(), SignalKind::interrupt(), SignalKind::quit()].map(signal);
        Ok(Self([terminate?, hangup?, interrupt?, quit?]))
    }

    pub async fn next(&mut self) {
        let [terminate, hangup, interrupt, quit] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
            _ = interrupt.recv() => {}
            _ = quit.recv() => {}
        }
    }
}
