//! What follows from a run's checkpoints: its changes, what a reviewer must not miss, and the plan of a rewind.
//!
//! `store::checkpoints` has the files, and `supervisor::checkpoints` decides when one is taken.

pub mod alerts;
pub mod history;
pub mod jobs;
pub mod node;
pub mod plan;
mod privacy;
pub mod record;
