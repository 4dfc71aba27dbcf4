//! The releases of the harness that we know, and what each can do.

use crate::domain::catalog::{Abilities, Peer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Release {
    V0_1_0,
    V0_1_5,
    V0_2,
    #[serde(other)]
    Unknown,
}

impl Release {
    pub fn peer(self) -> Peer {
        let (name, can) = match self {
            Self::V0_1_0 => {
                ("dsh 0.1.0", Abilities { time_out_questions: false, steer_children: false, end_jobs: false })
            }
            Self::V0_1_5 => ("dsh 0.1.5", Abilities { end_jobs: false, ..Abilities::default() }),
            Self::V0_2 | Self::Unknown => ("dsh 0.2", Abilities::default()),
        };
        Peer { name, is_unknown: self == Self::Unknown, can }
    }
}
