//! What the daemon's engine does between a call's event and its verdict, and with the call's result.

use dsh_watch::config::Config;
use dsh_watch::decode::{self, Detail};
use dsh_watch::domain::SessionId;
use dsh_watch::domain::event::Body;
use dsh_watch::engine::{CallVerdict, Engine, Phase, Position};

use crate::figures::*;
use crate::logs;

pub fn measure() {
    let root = SessionId::from("bench");
    let mut engine = Engine::new(root.clone(), std::sync::Arc::new(Config::default().rules().policy()));
    engine.set_enforcing(true);
    engine.set_position(Position::Pipeline { can_pause: true });
    let mut micros = Vec::new();
    for json in logs::events(200_000).collect::<Vec<_>>() {
        let mut is_call = false;
        let millis = millis_of(|| {
            let event = decode::event(&json, Detail::Lean).unwrap();
            drop(engine.observe(&root, &event, Phase::Live));
            if let Body::Call(call) = &event.body {
                assert_eq!(engine.before_call(&root, &call.id, &call.tool, false, event.time).0, CallVerdict::Allow);
                is_call = true;
            }
            is_call |= matches!(event.body, Body::Outcome(_));
            drop(engine.poll(event.time));
        });
        micros.extend(is_call.then_some(millis * 1e3));
    }
    let p99 = percentile(&micros, 99);
    let measured = format!("p99 {p99:.1} µs, median {:.1} µs, decoding included", median(&micros));
    target("A verdict in the engine", measured, "p99 < 50 µs", p99 < 50.0);
}
