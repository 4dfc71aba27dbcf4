//! The harness's JSON to domain types. The wire and stored logs hold the same events, so both come here.

mod call;
mod content;
mod event;
mod request;
mod surrogates;

pub use call::{apply_view, call};
pub use event::{Detail, event, stored_event};
pub use request::{questions, request};
pub use surrogates::mend_surrogates;
