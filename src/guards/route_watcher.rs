//! Finds a change of provider or model that throws a large cached context away.

use super::settings::Settings;
use crate::domain::Millis;
use crate::domain::finding::Finding;
use crate::domain::prices::Prices;
use crate::domain::usage::{Route, Usage};

/// Watches one agent.
#[derive(Clone, Debug, Default)]
pub struct RouteWatcher {
    /// The route whose cache holds the context.
    used: Option<Route>,
    /// The switch that was reported. It is logged at the selection and again at the request.
    reported: Option<Route>,
    /// The route that a release allowed.
    pub released: Option<Route>,
}

impl RouteWatcher {
    pub fn on_reply(&mut self, route: &Route) {
        if self.used.as_ref() != Some(route) {
            *self = Self { used: Some(route.clone()), ..Self::default() };
        }
    }

    /// True the first time that `to` is named since the last reply.
    pub fn is_news(&mut self, to: &Route) -> bool {
        self.reported.replace(to.clone()).as_ref() != Some(to)
    }

    /// What a request to `to` would throw away.
    pub fn switch(
        &self,
        to: &Route,
        context: u64,
        now: Millis,
        settings: &Settings,
        prices: &Prices,
    ) -> Option<Finding> {
        let from = self.used.clone().filter(|from| from != to && context >= settings.route_history_min)?;
        let cost = prices.cost(to, Usage { uncached: context, ..Usage::default() }, Some(now));
        Some(Finding::RouteSwitch { from, to: to.clone(), context, cost, currency: prices.currency })
    }
}
