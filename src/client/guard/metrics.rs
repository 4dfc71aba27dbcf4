//! `guard --metrics`: OpenMetrics for a dashboard. No label is a session, and no text of a run is in it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use color_eyre::eyre::{Result, eyre};
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::{Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use serde_json::json;
use tokio::net::TcpListener;

use crate::board::{Board, Note};
use crate::domain::usage::Route;
use crate::domain::{Millis, SessionId};
use crate::protocol::Reply;
use crate::protocol::view::Condition;
use crate::session::meter::Spend;

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const COUNT_EVERY: Millis = 250;
/// Further models count as `other`, since each is several series in the dashboard's database.
const MOST_MODELS: usize = 200;

type Labels = Vec<(&'static str, String)>;

#[derive(Default)]
pub struct Metrics {
    up: Family<Labels, Gauge>,
    runs: Family<Labels, Gauge>,
    waiting: Family<Labels, Gauge>,
    undelivered: Family<Labels, Gauge>,
    cost: Family<Labels, Counter<f64, AtomicU64>>,
    estimate: Family<Labels, Counter<f64, AtomicU64>>,
    tokens: Family<Labels, Counter>,
    gate_actions: Family<Labels, Counter>,
    counted: RefCell<HashMap<String, Counted>>,
}

/// What the counters hold of one harness.
#[derive(Default)]
struct Counted {
    at: Millis,
    /// The most that each run has shown. A crash takes events back, and a counter must not fall or count them twice.
    spent: HashMap<SessionId, BTreeMap<Route, Spend>>,
    models: BTreeSet<String>,
    states: BTreeSet<&'static str>,
}

impl Metrics {
    pub fn serve(address: SocketAddr) -> Result<Self> {
        let listener = std::net::TcpListener::bind(address)
            .and_then(|listener| listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener)))
            .map_err(|error| eyre!("--metrics can't listen on {address} ({error}).\nGive a port that is free."))?;
        let (metrics, mut registry) = (Self::default(), Registry::with_prefix("dsh_watch"));
        registry.register("up", "Whether the harness is connected", metrics.up.clone());
        registry.register("runs", "Runs by their state or result", metrics.runs.clone());
        registry.register("waiting_requests", "Requests that wait for a person", metrics.waiting.clone());
        registry.register(
            "undelivered_wakeups",
            "Wake-ups that a channel has not taken yet",
            metrics.undelivered.clone(),
        );
        registry.register("cost", "Money spent on models that have a price", metrics.cost.clone());
        registry.register("cost_estimate", "The estimate for the other models", metrics.estimate.clone());
        registry.register("tokens", "Tokens by kind", metrics.tokens.clone());
        registry.register("gate_actions", "Warnings, denials, cuts and holds", metrics.gate_actions.clone());
        tokio::spawn(answer_scrapes(listener, registry.into()));
        Ok(metrics)
    }

    /// It shows as down until it has answered.
    pub fn add_harness(&self, harness: &str) {
        drop(self.up.get_or_create(&labels(harness, [])));
    }

    pub fn update(&self, board: &Board, notes: &[Note], now: Millis) {
        let harness = board.label();
        for note in notes {
            if let Note::Told(Reply::Entry(_, entry)) = note
                && let Some((_, finding)) = entry.action.verdict()
            {
                let [gate, action] =
                    [json!(finding.gate()), json!(entry)["action"].take()].map(|name| name.as_str().map(String::from));
                let labels =
                    labels(harness, [("gate", &gate.unwrap_or_default()), ("action", &action.unwrap_or_default())]);
                self.gate_actions.get_or_create(&labels).inc();
            }
        }
        let mut all = self.counted.borrow_mut();
        let counted = all.entry(harness.to_owned()).or_default();
        if (0..COUNT_EVERY).contains(&(now - counted.at)) {
            return;
        }
        counted.at = now;
        let undelivered = board.view.undelivered.max(board.local_undelivered);
        for (gauge, value) in [
            (&self.up, board.outage().is_none().into()),
            (&self.waiting, board.waiting().count()),
            (&self.undelivered, undelivered),
        ] {
            gauge.get_or_create(&labels(harness, [])).set(value as i64);
        }
        let states: Vec<_> = board.rows.all().map(|row| row.condition.name()).collect();
        counted.states.extend(
            states.iter().chain(&[Condition::Held, Condition::Waiting, Condition::Running].map(Condition::name)),
        );
        for state in &counted.states {
            let count = states.iter().filter(|other| *other == state).count();
            self.runs.get_or_create(&labels(harness, [("state", state)])).set(count as i64);
        }
        self.count_spending(board, counted);
    }

    fn count_spending(&self, board: &Board, counted: &mut Counted) {
        counted.spent.retain(|root, _| board.rows.has(root));
        for (root, state) in
            board.states().filter(|(root, state)| board.guards(root) && (state.is_whole || state.is_current))
        {
            let (most, currency) = (counted.spent.entry(root.clone()).or_default(), json!(state.currency));
            for (route, spend) in &state.by_route {
                if most.get(route) == Some(spend) {
                    continue;
                }
                counted.models.extend((counted.models.len() < MOST_MODELS).then(|| route.model.clone()));
                let model = ("model", if counted.models.contains(&route.model) { &*route.model } else { "other" });
                let (most, in_currency) =
                    (most.entry(route.clone()).or_default(), ("currency", currency.as_str().unwrap_or_default()));
                let more = spend.cost.since(most.cost);
                most.cost += more;
                for (counter, money) in [(&self.cost, more.known), (&self.estimate, more.estimate)] {
                    counter.get_or_create(&labels(board.label(), [model, in_currency])).inc_by(money.into());
                }
                for (kind, most, count) in [
                    ("uncached", &mut most.usage.uncached, spend.usage.uncached),
                    ("cache_read", &mut most.usage.cache_read, spend.usage.cache_read),
                    ("cache_write", &mut most.usage.cache_write, spend.usage.cache_write),
                    ("output", &mut most.usage.output, spend.usage.output),
                ] {
                    self.tokens
                        .get_or_create(&labels(board.label(), [model, ("kind", kind)]))
                        .inc_by(count.saturating_sub(*most));
                    *most = count.max(*most);
                }
            }
        }
    }
}

/// The encoder escapes nothing, so a value keeps only the characters of a name.
fn labels<const N: usize>(harness: &str, more: [(&'static str, &str); N]) -> Labels {
    let plain = |c: char| if c.is_alphanumeric() || "._-:/@+[]".contains(c) { c } else { '_' };
    [("harness", harness)]
        .into_iter()
        .chain(more)
        .map(|(name, value)| (name, value.chars().take(100).map(plain).collect()))
        .collect()
}

async fn answer_scrapes(listener: TcpListener, registry: Arc<Registry>) {
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of file descriptors, most likely; asking again at once would spin.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let registry = registry.clone();
        let service = hyper::service::service_fn(move |request: hyper::Request<_>| {
            let (mut text, is_known) = (String::new(), matches!(request.uri().path(), "/" | "/metrics"));
            let _ = is_known.then(|| prometheus_client::encoding::text::encode(&mut text, &registry));
            let mut response = Response::new(Full::<Bytes>::from(text));
            *response.status_mut() = if is_known { StatusCode::OK } else { StatusCode::NOT_FOUND };
            response
                .headers_mut()
                .insert(hyper::header::CONTENT_TYPE, hyper::header::HeaderValue::from_static(CONTENT_TYPE));
            std::future::ready(Ok::<_, Infallible>(response))
        });
        // With a timer, a client that sends no request is dropped after 30 s.
        tokio::spawn(
            hyper::server::conn::http1::Builder::new()
                .timer(TokioTimer::new())
                .serve_connection(TokioIo::new(socket), service),
        );
    }
}
