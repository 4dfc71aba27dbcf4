//! `dsh-watch status` and `list`: a line for a status bar, a line for each session, or all of it as JSON.

use std::collections::BTreeSet;
use std::time::Duration;

use color_eyre::eyre::{Result, bail};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{list, print, say, warn};
use crate::board::Board;
use crate::board::fleet::Fleet;
use crate::client::visit::Visit;
use crate::config::Sources;
use crate::domain::Millis;
use crate::domain::place::{Place, Target};
use crate::domain::request::Ask;
use crate::domain::text::json_line;
use crate::engine::Waiting;
use crate::harness::access::Access;
use crate::protocol::Watch;
use crate::protocol::protection::Level;
use crate::protocol::view::RunView;
use crate::store;
use crate::system::clock::now;
use crate::words::tr;

/// After this long it says what it knows, and marks the rest as unknown or incomplete. A frozen daemon has been
/// replaced about half a second before.
const READING: Duration = Duration::from_millis(4_100);
/// After this long `status` gives up, whatever hangs, since a status bar calls it again and again.
const LIMIT: Duration = Duration::from_millis(4_700);
/// A person who calls `list` waits for a slow SSH login too.
const SLOW_LOGIN: Duration = Duration::from_secs(25);
/// A machine that is still being read at the end has this long to say what it knows.
const LAST_WORD: Duration = Duration::from_millis(250);

pub(super) type Rows<'a> = [&'a RunView];

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Line,
    List,
    Json,
}

pub async fn run(
    targets: impl FnOnce() -> Vec<Target>,
    sources: &Sources,
    session: Option<&str>,
    form: Form,
    may_wait: bool,
) -> Result<()> {
    // A status bar shows no standard error, and an empty one would look like a quiet night.
    let say_disconnected = move || drop((form == Form::Line).then(|| say(&format!("dsh: {}", tr("disconnected")))));
    let ((answering, answered), began) = (std::sync::mpsc::channel::<()>(), Instant::now());
    let for_login = if may_wait { SLOW_LOGIN } else { Duration::ZERO };
    // A thread of its own, since a file can hang as well as a socket.
    std::thread::spawn(move || {
        if answered.recv_timeout(LIMIT + for_login) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
            say_disconnected();
            warn(tr("status-hangs"));
            crate::rpc::remove_sockets();
            std::process::exit(1);
        }
    });
    if form != Form::Json {
        super::choose_language(sources);
    }
    let targets = targets();
    let machines = super::accesses(&targets, sources).inspect_err(|_| say_disconnected())?;
    let look = async |access: &Access| {
        let watch = Watch { skips_quiet_runs: form == Form::Line, ..super::watch_of(session) };
        let mut visit = super::visit_with(access, sources, watch).await?;
        visit.read((Instant::now() + READING).min(began + READING + for_login)).await?;
        Result::<_>::Ok(visit.board)
    };
    let boards = match &machines[..] {
        [only] => match look(only).await {
            Ok(board) => vec![board],
            Err(error) => {
                let at_home = look_at_home(sources, None, began + READING);
                let visit = if form == Form::Json || targets[0].place != Place::Usual { None } else { at_home.await };
                let board = visit.map(|visit| visit.board).unwrap_or_default();
                let queued = board.rows.all().filter(|row| row.condition.is_queued()).count();
                let (fleet, at_work) =
                    (Fleet::of([&board]), board.rows.all().filter(|row| row.is_headless_at_work()).count());
                match form {
                    Form::Line if at_work > 0 => say(&tr!("disconnected-with-headless-runs", at_work))?,
                    Form::Line if queued > 0 => {
                        say(&format!("dsh: {} · {queued} {}", tr("disconnected"), tr("queued")))?
                    }
                    Form::List if !board.rows.is_empty() => print(&list::text(&fleet, &fleet.ranked(now()), now()))?,
                    _ => say_disconnected(),
                }
                return Err(error);
            }
        },
        several => {
            let or_why = async |access: &Access| {
                let patience = if access.http.tunnel().is_some() { for_login } else { Duration::ZERO };
                let outcome = timeout_at(began + READING + LAST_WORD + patience, look(access)).await;
                let unreached =
                    |why: String| Board::unreached(access.name.clone(), access.http.endpoint().to_string(), why, now());
                outcome
                    .unwrap_or_else(|_| bail!(tr("no-answer-came-in-time")))
                    .unwrap_or_else(|error| unreached(error.to_string()))
            };
            join_all(several.iter().map(or_why)).await
        }
    };
    let (fleet, now) = (Fleet::of(&boards), now());
    let named = session.map(|wanted| fleet.named(wanted)).transpose()?;
    let mut rows = fleet.ranked(now);
    rows.retain(|row| named.as_ref().is_none_or(|root| row.id() == root));
    let text = match form {
        Form::Line => fleet.status_line(&rows, named.as_ref(), now) + "\n",
        Form::List => list::text(&fleet, &rows, now),
        Form::Json => whole_json(&fleet, &rows),
    };
    drop(answering);
    // The line has no room for reasons, and may hold no foreign text.
    if form != Form::Json {
        let of_board = |board: &Board| board.failing_channels().into_iter().chain(board.view.store_problems.clone());
        BTreeSet::from_iter(boards.iter().flat_map(of_board)).iter().for_each(|problem| warn(problem));
    }
    print(&text)?;
    if fleet.down().count() == boards.len() {
        bail!(tr("no-machine-answers-doctor-tells-why"));
    }
    Ok(())
}

/// The headless runs and the tasks of this machine, which can be shown when no harness answers.
pub(super) async fn look_at_home(sources: &Sources, session: Option<&str>, end: Instant) -> Option<Visit> {
    // Where no daemon has ever run, no plugin has told of a run either.
    store::state_dir().ok().filter(|dir| store::database::path(dir).exists())?;
    let looking = Visit::of_headless_runs(sources.files(), super::watch_of(session));
    let mut visit = timeout_at(end, looking).await.ok()?.ok()?;
    visit.read(end).await.ok()?;
    Some(visit)
}

fn whole_json(fleet: &Fleet, rows: &Rows) -> String {
    let session = |row: &&RunView| session_json(fleet.board_of(row.id()), row);
    let harnesses: Vec<_> = fleet.0.iter().copied().map(harness_json).collect();
    let mut whole = match &harnesses[..] {
        [only] => {
            json!({"harness": only["address"], "release": only["release"], "plugin": only["plugin"], "problems": only["problems"], "daily": only["daily"]})
        }
        several => {
            let named = |board: &&Board| {
                Vec::from_iter(board.problems().iter().map(|problem| format!("{}: {problem}", board.label())))
            };
            let down = fleet.down().map(|(name, why)| format!("{name}: {why}"));
            let (cost, is_whole) = fleet.day();
            json!({
                "harness": null,
                "release": null,
                "plugin": several.iter().all(|harness| harness["plugin"] == true),
                "problems": Vec::from_iter(down.chain(fleet.0.iter().flat_map(named))),
                "daily": cost.json(fleet.currency(), is_whole),
            })
        }
    };
    (whole["harnesses"], whole["sessions"]) = (harnesses.into(), rows.iter().map(session).collect());
    json_line(&whole)
}

fn harness_json(board: &Board) -> Value {
    let (rules, day, is_up) = (&board.rules, &board.view.day, board.outage().is_none());
    let mut daily = day.cost.json(rules.prices.currency, board.view.is_day_read);
    daily["budget"] = json!(rules.daily_budget());
    daily["allowed"] = json!(day.allowance(rules.daily_budget()));
    daily["held"] = json!(day.held_at.is_some() && day.is_over(rules.daily_budget()));
    json!({
        "harness": board.label(),
        "address": board.address,
        "up": is_up,
        "error": board.outage().map(|outage| &outage.why),
        "release": is_up.then_some(&board.view.release),
        "plugin": board.view.plugin.guards(),
        "problems": board.problems(),
        "daily": is_up.then_some(daily),
    })
}

/// A session that has long been at rest isn't read, so its figures are null.
fn session_json(board: &Board, row: &RunView) -> Value {
    let (listing, state) = (&row.listing, row.state.as_ref());
    json!({
        "id": listing.id,
        "harness": board.label(),
        "title": listing.title,
        "cwd": listing.cwd,
        "state": row.condition.state(),
        "reason": Some(row.reason()).filter(|reason| !reason.is_empty()),
        "result": state.and_then(|state| state.result.as_ref()).filter(|_| !listing.running),
        "resume": state.and_then(|state| state.resume.as_ref()),
        "stall": state.and_then(|state| state.stall.as_ref()),
        "reviewed": row.is_reviewed,
        "sandbox": state.and_then(|state| state.sandbox.as_ref()),
        "headless": row.is_headless,
        "loaded": listing.loaded,
        "guarded": row.protection.level() == Level::Enforced,
        "protection": row.protection.json(),
        "disarmed": state.is_some_and(|state| state.is_disarmed),
        "turn": state.map(|state| state.turn),
        "usage": state.map(|state| state.total.usage),
        "cost": state.map(|state| state.total.cost.json(state.currency, state.is_whole)),
        "hold": row.hold().map(|hold| {
            json!({"gate": hold.finding.gate(), "since": hold.since, "finding": hold.finding, "text": hold.finding.to_string()})
        }),
        "waiting": Vec::from_iter(state.iter().flat_map(|state| &state.waiting).map(waiting_json)),
    })
}

fn waiting_json((waiting, deadline): &(Waiting, Option<Millis>)) -> Value {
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
        "deadline": deadline,
        "questions": questions.collect::<Vec<_>>(),
        "command": waiting.call.as_ref().filter(|_| matches!(ask, Ask::Approval { .. })).map(|call| &call.subject),
    })
}
