//! Settings and prices, layered from the preset, the harness's settings, `config.toml` and `--set`.
//!
//! Each source is parsed into the same [`tree`], so one set of checks serves them all.
//! `docs/settings.md` is the manual.
//!
//! The parsers are crates; the tree above them is ours. serde would match keys only as they are spelled, stop at a type
//! without naming the fix, and quote the value, which may be a secret.

mod config_file;
mod error;
mod flags;
mod guard_keys;
mod harness_settings;
mod harnesses;
mod last_good;
mod layers;
mod layout;
mod live;
mod lookalikes;
mod names;
mod notify;
mod patch;
mod price_list;
mod projects;
mod resolved;
mod save;
mod sources;
mod syntax_hints;
pub mod tasks;
#[cfg(test)]
mod tests;
mod texts;
mod toml_syntax;
mod toml_tree;
mod tool_entries;
mod tree;
mod ui;
mod watcher;
mod yaml_tree;

pub use error::ConfigError;
pub use guard_keys::choices_of as choices;
pub use live::LiveSettings;
pub use patch::{Patch, PatchLayout};
pub use price_list::outdated as outdated_prices;
pub use resolved::{Config, Layer};
pub use sources::Sources;
pub use texts::{expand_home, without_bom};
