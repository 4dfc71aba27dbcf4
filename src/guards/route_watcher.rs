//! Finds a change of provider or model that throws a large cached context away.

use std::fmt;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::entry::Lift;
use super::settings::{Policy, table};
use super::{About, Gate, Lifted, Seen, Stance, Verdict};
use crate::domain::event::Body;
use crate::domain::money::{Currency, Money};
use crate::domain::text::tokens;
use crate::domain::usage::Route;
use crate::domain::{Millis, SessionId};
use crate::session::agent::Agent;
use crate::words::{phrase, tr};

table! {
    "routeEnabled" enabled: bool = true, phrase("setting-routeEnabled");
    "routeHistoryMin" history_min: u64 = 50_000, phrase("setting-routeHistoryMin");
    "routeHold" hold: bool = false, phrase("setting-routeHold");
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Finding {
    RouteSwitch { from: Box<Route>, to: Box<Route>, context: u64, cost: Option<Money>, currency: Currency },
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::RouteSwitch { from, to, context, cost, currency } = self;
        let [from, to] =
            [from, to].map(|route| if from.provider == to.provider { route.model.clone() } else { route.to_string() });
        let cost = cost.map_or(tr("unknown-amount").to_owned(), |cost| cost.show(*currency));
        let context = tokens(*context);
        f.write_str(&tr!("from-changed-to-resending", from, to, context, cost))
    }
}

#[derive(Debug, Default)]
pub struct RouteWatcher(HashMap<SessionId, Routes>);

/// The routes of one agent since its last reply.
#[derive(Debug)]
struct Routes {
    /// The route whose cache holds the context.
    used: Route,
    /// The switch that was reported. It is logged at the selection and again at the request.
    reported: Option<Route>,
    /// The route that a release allowed.
    released: Option<Route>,
}

impl Routes {
    /// What a request to `to` would throw away.
    fn switch(&self, to: &Route, context: u64, now: Millis, policy: &Policy) -> Option<super::Finding> {
        if self.used == *to || context < policy.settings.route.history_min {
            return None;
        }
        let cost =
            Some(policy.prices.resend(to, context, now)).filter(|cost| cost.is_complete()).map(|cost| cost.known);
        let currency = policy.prices.currency;
        Some(
            Finding::RouteSwitch { from: self.used.clone().into(), to: to.clone().into(), context, cost, currency }
                .into(),
        )
    }
}

impl Gate for RouteWatcher {
    fn about() -> About {
        About {
            name: phrase("route-watcher"),
            settings: EXPLAINED,
            stance: |all| match all.route {
                Settings { enabled: false, .. } => Stance::Off,
                Settings { hold: true, .. } => Stance::StopsWithPlugin,
                _ => Stance::Warns,
            },
            advice: "The first request on the new route is not cached. Carry on, and avoid switching back and forth.",
            release_words: phrase("sends-request-on-new-route"),
            judges_routes: true,
            ..About::DEFAULT
        }
    }

    fn on_event(&mut self, Seen { event, agent, policy, .. }: &Seen) -> Vec<Verdict> {
        let id = &agent.address.id;
        match &event.body {
            Body::Reply(_) if self.0.get(id).is_none_or(|routes| routes.used != agent.route) => {
                self.0.insert(id.clone(), Routes { used: agent.route.clone(), reported: None, released: None });
            }
            Body::Routed { route, .. } | Body::ModelSelected(route) => {
                if let Some(routes) = self.0.get_mut(id)
                    && routes.reported.replace(route.clone()).as_ref() != Some(route)
                {
                    return Vec::from_iter(routes.switch(route, agent.context, event.time, policy).map(Verdict::Warn));
                }
            }
            _ => {}
        }
        Vec::new()
    }

    fn on_lifted(&mut self, lifted: &Lifted) {
        if let Some((agent, super::Finding::Route(Finding::RouteSwitch { to, .. }))) = lifted.hold
            && let Some(routes) = self.0.get_mut(agent)
            && lifted.by == Lift::Release
        {
            routes.released = Some(Route::clone(to));
        }
    }

    fn before_request(&self, agent: &Agent, route: &Route, now: Millis, policy: &Policy) -> Option<super::Finding> {
        let routes = self.0.get(&agent.address.id).filter(|routes| routes.released.as_ref() != Some(route))?;
        routes.switch(route, agent.context, now, policy)
    }
}
