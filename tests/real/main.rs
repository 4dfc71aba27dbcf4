//! Tests on the real harness. They share one binary, so that it is linked once.

#[path = "../support/mod.rs"]
mod support;

mod rig;
