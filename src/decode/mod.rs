//! The harness's JSON to domain types. The wire and stored logs hold the same events, so both come here.

mod body;
mod call;
mod content;
mod event;
mod request;
mod results;
mod surrogates;
mod unparsed;

pub use body::usage;
pub use call::{apply_view, call};
pub use event::{Detail, event, stored_event};
pub use request::{questions, request};
pub use surrogates::{may_need_mending, mend_surrogates};
pub use unparsed::{complete, parsed, unparsed_count};

/// A string of the harness's, within our limit; empty for anything else.
pub fn text(value: &serde_json::Value) -> String {
    crate::domain::text::clipped(value.as_str().unwrap_or_default())
}
