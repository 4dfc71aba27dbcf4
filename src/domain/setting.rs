//! A change to the config that the console or `setup` asks for.

use super::notify::{Detail, Ntfy};
use super::usage::Route;
use crate::words::tr;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// A key of `[guards]`, or of that project's table. With no value it is taken out.
    Guard { project: Option<String>, key: String, value: Option<String> },
    /// Prices the route at 0.
    Free(Route),
    /// Of `[notify]`, in the file whose value counts.
    Detail(Detail),
    /// Whether what is typed into the ntfy topic acts.
    Text(bool),
    /// It goes to `secrets.toml`.
    Ntfy(Ntfy),
    /// Takes the keys of `[notify.ntfy]` out of both files. The table stays in `secrets.toml`, empty, to keep the choice.
    NoNtfy,
}

/// What is wrong with the settings files.
#[derive(Clone, Debug, PartialEq)]
pub struct SettingsProblem {
    /// It names the file, the line and the key.
    pub problem: String,
    /// No good settings were known when the fault was found.
    pub is_on_defaults: bool,
}

impl std::fmt::Display for SettingsProblem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let problem = &self.problem;
        f.write_str(&match self.is_on_defaults {
            true => tr!("problem-defaults-stand-in", problem),
            false => tr!("problem-last-good-settings-stay", problem),
        })
    }
}
