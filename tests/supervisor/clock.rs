//! The two clocks of a night.

use dsh_watch::domain::Millis;

pub const START: Millis = 1_798_164_000_000;

#[derive(Clone, Copy)]
pub struct Clock {
    /// The steady time, by which the models and the invariants go.
    pub now: Millis,
    /// How far the machine's clock has been set back.
    pub behind: Millis,
}

impl Clock {
    /// What the machine's clock shows, to the daemon and to the harnesses alike.
    pub fn wall(self) -> Millis {
        self.now - self.behind
    }
}
