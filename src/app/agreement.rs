//! Nothing is agreed to unseen: a plan or a command is allowed only once its end has been on screen.

use super::keys::Action;
use super::{App, Page};
use crate::domain::Millis;
use crate::domain::request::{Ask, Settlement};
use crate::domain::text::TEXT_LIMIT;
use crate::engine::Waiting;
use crate::protocol::order::Order;
use crate::words::tr;

impl App {
    /// The order that settles a request. Every key and form gets it from here.
    ///
    /// If the order would agree to something unseen, this shows the operator the request and returns `None`.
    pub(super) fn settlement(&mut self, request: &str, with: Settlement, now: Millis) -> Option<Order> {
        let waiting = self.find_waiting(request)?;
        if !agrees(&waiting.request.ask, &with) || self.cards.has_shown_end_of(request, now) {
            return Some(Order::Settle { request: request.to_owned(), with });
        }
        if let Some(reason) = why_end_is_missing(waiting) {
            self.complain(reason);
        } else {
            self.show(Page::Request(request.to_owned()));
            let [page, allow] = [Action::PageDown, Action::Allow].map(|action| self.keys.name(action));
            self.tell(tr!("read-it-to-its-end-first", page, allow), now);
        }
        None
    }

    /// Whether the last line that is drawn of this request is really its end.
    pub fn has_whole_text_of(&self, request: &str) -> bool {
        self.find_waiting(request).is_some_and(|waiting| why_end_is_missing(waiting).is_none())
    }

    pub fn find_waiting(&self, request: &str) -> Option<&Waiting> {
        self.waiting().iter().find(|waiting| waiting.request.id == request)
    }
}

fn agrees(ask: &Ask, with: &Settlement) -> bool {
    match (ask, with) {
        (Ask::PlanReview { approve, .. }, Settlement::Answers(answers)) => {
            answers.iter().any(|answer| answer.selected.contains(approve))
        }
        _ => *with == Settlement::Allow,
    }
}

/// An approval only names its call, whose text comes with the log and may be late. Any long text is clipped.
fn why_end_is_missing(waiting: &Waiting) -> Option<&'static str> {
    let length = match (&waiting.request.ask, &waiting.call) {
        (Ask::Approval { .. }, None) if waiting.request.call_id.is_some() => {
            return Some(tr("not-allowed-call-is-loaded-yet"));
        }
        (Ask::Approval { .. }, Some(call)) => call.arguments.len(),
        (Ask::PlanReview { question, .. }, _) => question.detail.len(),
        _ => 0,
    };
    (length > TEXT_LIMIT).then(|| tr("not-allowed-it-is-too-long"))
}
