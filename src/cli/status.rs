//! `dsh-watch status`: a line for a status bar, or every session as JSON.

use color_eyre::Result;
use serde_json::{Value, json};

use crate::app::board::Board;
use crate::app::sessions::{self, Activity};
use crate::app::watched::{History, Watched};
use crate::domain::request::Ask;
use crate::domain::text::countdown;
use crate::domain::{Listing, Millis};
use crate::engine::Waiting;
use crate::runtime::errand::Errand;
use crate::runtime::json_line;
use crate::session::meter::Spend;

pub async fn run(mut errand: Errand, session: Option<&str>, as_json: bool) -> Result<String> {
    let named = session.map(|wanted| sessions::resolve(&errand.board, wanted)).transpose()?;
    let roots = named.clone().map_or_else(|| errand.supervisor.roots_of_interest(&errand.board), |root| vec![root]);
    errand.read(&roots).await?;
    let (board, now) = (&errand.board, errand.supervisor.now());
    let mut rows = sessions::ranked(board, now);
    rows.retain(|(_, listing)| named.as_ref().is_none_or(|root| listing.id == *root));
    let is_guarded = |listing: &Listing| errand.supervisor.is_guarded(&listing.id) && board.plugin.trouble().is_none();
    if as_json {
        let sessions: Vec<_> = rows
            .iter()
            .map(|(activity, listing)| session_json(board, *activity, listing, is_guarded(listing), now))
            .collect();
        return Ok(json_line(
            &json!({"harness": board.address, "release": board.peer.name, "plugin": board.plugin.guards(), "sessions": sessions}),
        ));
    }

    // It holds no text of the harness's, since tmux would act on a `#` in it.
    let mut parts = Vec::new();
    for activity in [Activity::Held, Activity::Waiting, Activity::Stalled, Activity::Running] {
        let count = rows.iter().filter(|(of, _)| *of == activity).count();
        let left = soonest_deadline(board, now)
            .filter(|_| activity == Activity::Waiting)
            .map(|end| format!(" {}", countdown(end - now)));
        parts.extend((count > 0).then(|| format!("{count} {}{}", activity.name(), left.unwrap_or_default())));
    }
    if parts.is_empty() {
        parts.push("idle".to_owned());
    }
    parts.extend(board.plugin.trouble().map(|_| "JUDGE AWAY".to_owned()));
    let unguarded =
        rows.iter().filter(|(activity, listing)| *activity != Activity::Idle && !is_guarded(listing)).count();
    parts.extend((unguarded > 0).then(|| format!("{unguarded} UNGUARDED")));
    if let Some(first) = board.runs.values().next() {
        let total: Spend = board.runs.values().map(|watched| watched.engine.run().meter.total).sum();
        parts.push(total.shown(first.engine.policy().prices.currency));
    }
    Ok(format!("dsh: {}\n", parts.join(" · ")))
}

fn soonest_deadline(board: &Board, now: Millis) -> Option<Millis> {
    board.runs.values().filter_map(|watched| watched.engine.soonest_deadline(now)).min()
}

/// A session that is neither loaded nor held isn't read, so its figures are null.
fn session_json(board: &Board, activity: Activity, listing: &Listing, is_guarded: bool, now: Millis) -> Value {
    let watched = board.runs.get(&listing.id);
    let (engine, run) = (watched.map(|watched| &watched.engine), watched.map(|watched| watched.engine.run()));
    let waiting = watched
        .into_iter()
        .flat_map(|watched| watched.engine.waiting().iter().map(move |waiting| waiting_json(watched, waiting, now)));
    json!({
        "id": listing.id,
        "title": board.title(&listing.id),
        "cwd": listing.cwd,
        "state": activity.name(),
        "loaded": listing.loaded,
        "guarded": is_guarded && engine.is_none_or(|engine| engine.is_armed()),
        "disarmed": engine.is_some_and(|engine| engine.is_disarmed()),
        "turn": run.map(|run| run.root.turn),
        "usage": run.map(|run| run.meter.total.usage),
        "cost": watched.map(|watched| {
            let total = watched.engine.run().meter.total;
            let complete = total.unpriced_calls == 0 && watched.history == History::Whole;
            json!({"amount": total.cost, "currency": watched.engine.policy().prices.currency, "complete": complete})
        }),
        "hold": engine.and_then(|engine| engine.hold()).map(|hold| {
            json!({"gate": hold.finding.gate(), "since": hold.since, "finding": hold.finding, "text": hold.finding.to_string()})
        }),
        "waiting": waiting.collect::<Vec<_>>(),
    })
}

fn waiting_json(watched: &Watched, waiting: &Waiting, now: Millis) -> Value {
    let ask = &waiting.request.ask;
    let questions = ask.questions().iter().map(|question| {
        let options: Vec<_> = question.options.iter().map(|choice| &choice.label).collect();
        json!({"question": question.text, "detail": question.detail, "options": options, "multi_select": question.multi_select})
    });
    json!({
        "id": waiting.request.id,
        "kind": ask.kind(),
        "text": waiting.subject(),
        "asked": waiting.timer.asked,
        "deadline": watched.engine.deadline(waiting, now),
        "questions": questions.collect::<Vec<_>>(),
        "command": waiting.call.as_ref().filter(|_| matches!(ask, Ask::Approval { .. })).map(|call| &call.subject),
    })
}
