//! A change to the config that the console or `setup` asks for.

use super::notify::{Detail, Ntfy};
use super::usage::Route;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// A key of `[guards]`, or of that project's table. With no value it is taken out.
    Guard { project: Option<String>, key: String, value: Option<String> },
    /// Prices the route at 0.
    Free(Route),
    /// Of `[notify]`, in the file whose value counts.
    Detail(Detail),
    /// It goes to `secrets.toml`.
    Ntfy(Ntfy),
    /// Takes the keys of `[notify.ntfy]` out of both files. The table stays in `secrets.toml`, empty, to keep the choice.
    NoNtfy,
}
