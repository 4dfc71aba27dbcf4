//! Tests on the real harness. They share one binary, so that it is linked once.

#[path = "../support/mod.rs"]
mod support;

mod attach;
mod bad_input;
mod checkpoints;
mod console;
mod cost_fuse;
mod daemon;
mod demo;
mod drill;
mod endings;
mod loops;
mod machines;
mod manuals;
mod money;
mod newer;
mod night;
mod orders;
mod other_plugin;
mod phone;
mod plugin;
mod releases;
mod report;
mod requests;
mod rig;
mod scripts;
mod settings;
mod steering;
mod stream;
mod stuck;
mod tasks;
mod unattended;
