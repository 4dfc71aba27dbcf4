//! Why a run's cost is not simply what it says. The console, `guard`, `doctor` and `report` all print these words.

use super::meter::{Meter, Spend};
use crate::domain::prices::{Basis, Prices, STAND_IN_MODEL};
use crate::domain::text::one_line;
use crate::domain::usage::Route;
use crate::words::tr;

impl Meter {
    /// The gravest first.
    pub fn caveats(&self, prices: &Prices) -> Vec<String> {
        let unpriced = self.by_route.iter().filter(|(_, spend)| spend.cost.unpriced > 0);
        let of_prices = unpriced.filter_map(|(route, _)| of_price(route, prices));
        self.routes_without_usage().map(of_missing_usage).chain(of_prices).collect()
    }

    /// The routes that have replied, and never with usage. One reply that was cut off says nothing of its route,
    /// and the usage of a title nothing of the steps.
    pub fn routes_without_usage(&self) -> impl Iterator<Item = &Route> {
        let lacks_usage = |(route, spend): &(&Route, &Spend)| {
            self.steps > 0
                && spend.cost.unreported > 0
                && spend.usage == self.auxiliary.get(*route).copied().unwrap_or_default()
        };
        self.by_route.iter().filter(lacks_usage).map(|(route, _)| route)
    }
}

pub fn of_missing_usage(route: &Route) -> String {
    tr!("route-reports-no-usage", route = name(route))
}

/// `None` where the route's price is known.
pub fn of_price(route: &Route, prices: &Prices) -> Option<String> {
    let (why, table) = match prices.basis(route) {
        Basis::Unknown if route.model.is_empty() => {
            return Some(tr!("some-calls-name-no-model", stand_in = STAND_IN_MODEL));
        }
        Basis::Unknown => (tr!("no-price-for-route", route = name(route)), one_line(&route.model, 200)),
        // Other providers of this model have a price, which must stay.
        Basis::Subscription => (tr!("route-is-listed-at-0", route = name(route)), name(route)),
        Basis::NoReadPrice => {
            return Some(tr!("no-price-is-listed-for-cache", route = name(route)));
        }
        _ => return None,
    };
    Some(tr!("why-its-cost-is-estimate", why, stand_in = STAND_IN_MODEL, route = table))
}

fn name(route: &Route) -> String {
    one_line(&route.to_string(), 200)
}
