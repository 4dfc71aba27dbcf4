//! One action on one run, for a phone's SSH client or a script. Exit 0 means that the harness confirmed it.

use std::time::Duration;

use color_eyre::eyre::{OptionExt, Result, bail};
use futures_util::future::join_all;
use tokio::time::{Instant, timeout_at};

use super::WrongCall;
use super::args::{Act, Which};
use crate::board::Board;
use crate::board::fleet::Fleet;
use crate::client::visit::Visit;
use crate::config::Sources;
use crate::domain::SessionId;
use crate::domain::message::{Lane, Purpose};
use crate::domain::place::Target;
use crate::domain::quantity::Ambiguous;
use crate::domain::request::{Answer, Ask, Choice, Question, Settlement};
use crate::domain::text::{one_line, span};
use crate::engine::Waiting;
use crate::guards::GateId;
use crate::harness::access::Access;
use crate::protocol::order::{Order, Outcome, Outgoing};
use crate::protocol::protection::Level;
use crate::protocol::view::{RunState, RunView};
use crate::system::clock::now;
use crate::words::tr;

/// Enough to read a history of millions of events.
const READING: Duration = Duration::from_secs(300);
/// Among several machines, one has this long to answer and be read, beside a login over SSH.
const EACH_MACHINE: Duration = Duration::from_secs(6);

/// Returns what was done.
pub async fn run(targets: &[Target], sources: &Sources, session: Option<&str>, act: Act) -> Result<String> {
    let machines = super::accesses(targets, sources)?;
    let visit = match &machines[..] {
        [only] => match super::visit(only, sources, session).await {
            Err(error) if matches!(act, Act::Stop | Act::Release { .. }) => {
                task_at_home(sources, session).await.ok_or(error)?
            }
            visit => visit?,
        },
        several => only_machine(several, sources, &act).await?,
    };
    let machine = visit.board.name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    Ok(machine + &act_on(visit, session, act).await?)
}

/// The queue is there while its harness is not.
async fn task_at_home(sources: &Sources, session: Option<&str>) -> Option<Visit> {
    let visit = super::status::look_at_home(sources, Some(session?), Instant::now() + EACH_MACHINE).await?;
    let root = Fleet::of([&visit.board]).named(session?).ok()?;
    visit.board.rows.get(&root)?.is_unbegun().then_some(visit)
}

/// Whether the action may be meant for this run, when no session is named.
fn fits(act: &Act, row: &RunView, state: &RunState) -> bool {
    let waits = |which: &Which, fits: fn(&Ask) -> bool| {
        state.waiting.iter().any(|(waiting, _)| which.names(&waiting.request.id) && fits(&waiting.request.ask))
    };
    match act {
        Act::Steer { .. } => state.is_running || state.hold.is_some(),
        Act::Stop => state.has_work,
        Act::Review { undo } => row.is_over() && state.turn > 0 && row.is_reviewed == *undo,
        Act::Release { .. } => state.releasable.is_some(),
        Act::Answer { which, .. } => waits(which, |ask| !ask.questions().is_empty()),
        Act::Approve { which } | Act::Deny { which, .. } => waits(which, |ask| ask.decision(false).is_some()),
    }
}

/// A headless harness takes no orders, so its runs fit none.
fn fitting<'a>(board: &'a Board, act: &'a Act) -> impl Iterator<Item = (&'a SessionId, &'a RunState)> {
    let rows = board.rows.all().filter(|row| !row.is_headless_at_work());
    rows.filter_map(|row| Some((row.id(), row.state.as_deref().filter(|state| fits(act, row, state))?)))
}

async fn act_on(mut visit: Visit, session: Option<&str>, act: Act) -> Result<String> {
    let named = session.map(|wanted| Fleet::of([&visit.board]).named(wanted)).transpose()?;
    if !visit.read(Instant::now() + READING).await? {
        bail!(tr("reading-history-took-too-long"));
    }
    let board = &visit.board;
    let only = |what| named.clone().map_or_else(|| only_run(board, what, &act), Ok);
    match &act {
        Act::Steer { text, queue, inject } => {
            let (root, text) = (only(tr("is-running-or-held"))?, text.join(" "));
            if text.trim().is_empty() {
                bail!(WrongCall(tr("message-is-empty").into()));
            }
            let lane = (!inject).then_some(if *queue { Lane::NextTurn } else { Lane::NextStep });
            let request_id = if *inject { Purpose::Inject } else { Purpose::Say }.request_id(uuid::Uuid::new_v4());
            let said = Outgoing { request_id, lane, text };
            give(&mut visit, &root, if *inject { Order::Say(said) } else { Order::of_words(&root, said) }).await
        }
        Act::Release { amount } => {
            // One release covers all runs that the daily budget holds, so any of them will do.
            let is_daily = |(_, state): (_, &RunState)| state.releasable.is_some_and(GateId::covers_all_runs);
            let root = match fitting(board, &act).next() {
                Some((root, _)) if named.is_none() && fitting(board, &act).all(is_daily) => root.clone(),
                _ => only(tr("is-held-or-has-cost-warning"))?,
            };
            let order = release(board, &root, amount.as_deref())?;
            give(&mut visit, &root, order).await
        }
        Act::Review { undo } => {
            let root = only(if *undo { tr("is-marked-reviewed") } else { tr("is-over-and-not-reviewed") })?;
            let turn = board.state(&root).map_or(0, |state| state.turn);
            give(&mut visit, &root, Order::Review((!undo).then_some(turn))).await
        }
        Act::Stop => {
            let root = only(tr("is-running"))?;
            give(&mut visit, &root, Order::Stop).await
        }
        Act::Answer { text, which } => {
            let (root, waiting) =
                only_request(board, named.as_ref(), tr("question"), which, |ask| !ask.questions().is_empty())?;
            let answers = answers(waiting.request.ask.questions(), text)?;
            let done =
                tr!("answered-answers", answers = answers.iter().map(Answer::words).collect::<Vec<_>>().join(" "));
            let order = Order::Settle { request: waiting.request.id, with: Settlement::Answers(answers) };
            Ok(format!("{done}: {}", give(&mut visit, &root, order).await?))
        }
        Act::Approve { which } | Act::Deny { which, .. } => {
            let allows = matches!(act, Act::Approve { .. });
            let (root, waiting) = only_request(board, named.as_ref(), tr("approval-or-plan-review"), which, |ask| {
                ask.decision(allows).is_some()
            })?;
            let (request, id) = (waiting.request.id, uuid::Uuid::new_v4().to_string());
            let order = match &act {
                Act::Deny { words, reason, .. } => {
                    Order::Deny { request, reason: reason.clone().unwrap_or_else(|| words.join(" ")), id }
                }
                _ => Order::Settle { request, with: waiting.request.ask.decision(true).unwrap_or(Settlement::Refuse) },
            };
            let subject = give(&mut visit, &root, order).await?;
            Ok(format!("{}: {subject}", if allows { tr("Approved") } else { tr("Denied") }))
        }
    }
}

/// Returns the daemon's receipt.
async fn give(visit: &mut Visit, root: &SessionId, order: Order) -> Result<String> {
    match visit.order(root, order).await? {
        Outcome::Confirmed(receipt) => Ok(receipt),
        Outcome::Unfit(why) => bail!(WrongCall(why)),
        Outcome::Failed { what, cause } => bail!(cause.unwrap_or(what)),
        other => bail!("{}.", other.failure().unwrap_or_default()),
    }
}

/// The machine on which something fits the action. Where that is none, any that answers will say so.
async fn only_machine(machines: &[Access], sources: &Sources, act: &Act) -> Result<Visit> {
    let visit = async |access: &Access| {
        access.http.open_tunnel().await?;
        let end = Instant::now() + EACH_MACHINE;
        let looking = timeout_at(end, super::visit(access, sources, None));
        let mut visit = looking.await.unwrap_or_else(|_| bail!(tr("no-answer-came-in-time")))?;
        visit.read(end).await.map(|_| visit)
    };
    let mut visits = Vec::new();
    for (outcome, access) in join_all(machines.iter().map(visit)).await.into_iter().zip(machines) {
        match outcome {
            Ok(visit) => visits.push(visit),
            Err(error) => super::warn(&tr!("machine-is-left-out-error", error, machine = access.label())),
        }
    }
    let mut fit: Vec<_> = visits.extract_if(.., |visit| fitting(&visit.board, act).next().is_some()).collect();
    if fit.len() > 1 {
        let lines = fit.iter().map(|visit| format!("\n  --harness {}", visit.board.label()));
        bail!(WrongCall(tr!("that-fits-on-more-than-one-machine", choices = lines.collect::<String>())));
    }
    fit.pop().or(visits.pop()).ok_or_eyre(tr("no-machine-answers-doctor-tells-why"))
}

fn only_run(board: &Board, what: &str, act: &Act) -> Result<SessionId> {
    let line = |(root, state): &(&SessionId, &RunState)| {
        let hold = state.hold.as_ref().map(|hold| format!(": {}", hold.finding)).unwrap_or_default();
        format!("\n  --session {}  {}{hold}", root.short(), one_line(&state.title, 40))
    };
    match &Vec::from_iter(fitting(board, act))[..] {
        [(root, _)] => Ok((*root).clone()),
        [] => bail!(tr!("no-session-what", what)),
        several => bail!(WrongCall(tr!(
            "more-than-one-session-what",
            what,
            choices = String::from_iter(several.iter().map(line))
        ))),
    }
}

/// Requests are named by the start of their id, never by a place in the list, which may have changed by the next call.
fn only_request(
    board: &Board,
    named: Option<&SessionId>,
    what: &str,
    which: &Which,
    fits: impl Fn(&Ask) -> bool,
) -> Result<(SessionId, Waiting)> {
    let rows = board.rows.open().filter(|row| named.is_none_or(|named| named == row.id()));
    let all = rows.flat_map(|row| row.waiting().map(|waiting| (row.id(), waiting)));
    let is_wanted = |waiting: &Waiting| which.names(&waiting.request.id);
    let found: Vec<_> = all.filter(|(_, waiting)| fits(&waiting.request.ask) && is_wanted(waiting)).collect();
    let line = |(root, waiting): &(&SessionId, &Waiting)| {
        let id: String = waiting.request.id.chars().take(6).collect();
        format!("\n  --request {id}  {}: {}", one_line(&board.title(root), 30), waiting.subject())
    };
    match found[..] {
        [(root, waiting)] => match board.just_timed_out(root, waiting, now()).filter(|_| which.request.is_none()) {
            None => Ok((root.clone(), waiting.clone())),
            Some((subject, ago)) => {
                bail!(WrongCall(tr!("nothing-was-done-request", subject, span = span(ago), choice = line(&found[0]))))
            }
        },
        [] => bail!(tr!("no-such-what-is-waiting", what)),
        _ => bail!(WrongCall(tr!(
            "requests-wait-which-one-choices",
            requests = tr!("n-requests", count = found.len()),
            choices = found.iter().map(line).collect::<String>()
        ))),
    }
}

fn answers(questions: &[Question], texts: &[String]) -> Result<Vec<Answer>> {
    let texts = if questions.len() == 1 { &[texts.join(" ")] } else { texts };
    let choices = |question: &Question| {
        let option = |(at, choice): (usize, &Choice)| format!("  {}={}", at + 1, one_line(&choice.label, 40));
        let options: String = question.options.iter().enumerate().map(option).collect();
        format!("\n  {}{options}", one_line(&question.text, 100))
    };
    if texts.len() != questions.len() {
        bail!(WrongCall(tr!(
            "that-request-has-questions",
            questions = tr!("n-questions", count = questions.len()),
            choices = questions.iter().map(choices).collect::<String>()
        )));
    }
    let answer = |(question, text): (&Question, &String)| {
        question.answer_in_words(text).ok_or_else(|| {
            let (text, how_many) =
                (one_line(text, 40), if question.multi_select { tr("pick-any") } else { tr("pick-one") });
            if question.options.iter().any(|choice| choice.label.split(' ').next() == Some(&text)) {
                let advice = tr!("give-option-number-with-full-stop", choices = choices(question));
                return WrongCall(tr!("answer-is-label-or-number", text, advice)).into();
            }
            let advice = tr!("pick-how-many-of-these-by-number", how_many, choices = choices(question));
            WrongCall(tr!("answer-is-no-choice", text, advice)).into()
        })
    };
    questions.iter().zip(texts).map(answer).collect()
}

/// The order that releases the run's hold, or else takes the run up again.
fn release(board: &Board, root: &SessionId, amount: Option<&str>) -> Result<Order> {
    if board.rows.get(root).is_some_and(RunView::is_unbegun) {
        match (amount, board.state(root).and_then(|state| state.releasable)) {
            (None, _) if board.watch().session.is_some() => return Ok(Order::Start),
            (None, _) => bail!(tr("daily-budget-holds-every-run")),
            (Some(_), None) => bail!(WrongCall(tr("task-has-no-amount").into())),
            (Some(_), Some(_)) => {}
        }
    }
    let (state, protection) = (board.state(root), board.protection(root));
    if let Some(turn) =
        state.and_then(|state| state.resumable).filter(|_| amount.is_none() && board.watch().session.is_some())
    {
        return Ok(Order::Resume(turn));
    }
    let Some(state) = state.filter(|state| state.releasable.is_some()) else {
        if protection.level() == Level::Unknown {
            bail!(tr!("no-hold-is-known-here", why = protection.reason()));
        }
        bail!(tr("nothing-to-release-no-hold"))
    };
    let no_amount = |text| match Ambiguous::find(text) {
        Some(ambiguous) => WrongCall(format!("--amount {ambiguous}.")),
        None => WrongCall(tr!("amount-text-is-no-give", text = one_line(text, 40))),
    };
    let amount = amount.map(|text| board.rules.prices.amount(text).ok_or_else(|| no_amount(text))).transpose()?;
    Ok(Order::Release(state.target, amount))
}
