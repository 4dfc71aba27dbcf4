//! One action on one run, for a phone's SSH client or a script. Exit 0 means that the harness confirmed it.

use std::time::Duration;

use color_eyre::eyre::{OptionExt, Result, bail};
use futures_util::future::join_all;
use tokio::time::{Instant, timeout_at};

use super::WrongCall;
use super::args::{Act, Which};
use crate::config::Sources;
use crate::domain::command::Command;
use crate::domain::message::{Lane, Purpose};
use crate::domain::place::Target;
use crate::domain::quantity::Ambiguous;
use crate::domain::request::{Answer, Ask, Choice, Question, Settlement};
use crate::domain::text::{counted, one_line, span};
use crate::domain::{Millis, SECOND, SessionId};
use crate::engine::{Engine, Waiting};
use crate::guards::GateId;
use crate::guards::entry::Action;
use crate::hosts::connect::Access;
use crate::hosts::one_shot::OneShot;
use crate::supervisor::messages::Note;
use crate::supervisor::orders::{Order, Outgoing};
use crate::supervisor::protection::Level;
use crate::supervisor::run::Run;

/// Enough to read a history of millions of events.
const READING: Duration = Duration::from_secs(300);
/// The harness gives a job a few seconds to end by itself before it kills it.
const JOBS_PATIENCE: Millis = 6 * SECOND;
const ALL_MACHINES: Duration = Duration::from_secs(6);

/// Returns what was done.
pub async fn run(targets: &[Target], sources: &Sources, session: Option<&str>, act: Act) -> Result<String> {
    let machines = super::accesses(targets, sources)?;
    let visit = match &machines[..] {
        [only] => super::one_shot(only, sources).await?,
        several => only_machine(several, sources, &act).await?,
    };
    let machine = visit.board().name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    Ok(machine + &act_on(visit, session, act).await?)
}

/// The journal that tells of an unloaded run's hold is on the harness's machine.
fn follow_far_holds(visit: &mut OneShot, act: &Act) {
    let is_far = visit.driver.link.http.tunnel().is_some() || visit.board().name.is_some();
    if is_far && matches!(act, Act::Release { .. }) {
        visit.follow_recent();
    }
}

async fn act_on(mut visit: OneShot, session: Option<&str>, act: Act) -> Result<String> {
    let named = visit.follow(session)?;
    if named.is_none() {
        follow_far_holds(&mut visit, &act);
    }
    if named.as_ref().is_some_and(|root| visit.board().is_headless_at_work(root)) {
        bail!("that run is in a headless harness, which takes no orders.\nEnd its process to stop it.");
    }
    if !visit.read(Instant::now() + READING).await? {
        bail!("reading the history took too long");
    }
    let only = |what, fits: fn(&Engine) -> bool| named.clone().map_or_else(|| only_run(&visit, what, fits), Ok);
    match act {
        Act::Steer { text, queue, inject } => {
            let root = only("is running or held", |engine| engine.session().is_running() || engine.hold().is_some())?;
            let lane = (!inject).then_some(if queue { Lane::NextTurn } else { Lane::NextStep });
            steer(visit, root, text.join(" "), lane).await
        }
        Act::Release { amount } => {
            let resumable =
                |root: &SessionId| Some((root.clone(), visit.run(root).ok()?.engine.resumable(visit.driver.now())?));
            if let Some((root, turn)) = named.as_ref().and_then(resumable).filter(|_| amount.is_none()) {
                return resume(visit, root, turn).await;
            }
            // One release covers all runs that the daily budget holds, so any of them will do.
            let mut releasable = visit.board().runs.iter().filter(|(_, run)| run.engine.releasable().is_some());
            let is_daily = |(_, run): &(_, &Run)| run.engine.is_held_by(GateId::Daily);
            let of_the_day = releasable.next().filter(|first| is_daily(first) && releasable.all(|run| is_daily(&run)));
            let root = match of_the_day.filter(|_| named.is_none()) {
                Some((root, _)) => root.clone(),
                None => only("is held or has a cost warning", |engine| engine.releasable().is_some())?,
            };
            release(visit, root, amount.as_deref()).await
        }
        Act::Stop => {
            let root = only("is running", is_at_work)?;
            stop(visit, root).await
        }
        Act::Answer { text, which } => {
            let (root, waiting) = only_request(&visit, "question", &which, |ask| !ask.questions().is_empty())?;
            let answers = answers(waiting.request.ask.questions(), &text)?;
            let words = |answer: &Answer| {
                answer
                    .custom
                    .as_ref()
                    .map_or_else(|| format!("[{}]", answer.selected.join(", ")), |text| format!("\"{text}\""))
            };
            let done = format!("Answered {}", answers.iter().map(words).collect::<Vec<_>>().join(" "));
            settle(visit, root, waiting, Settlement::Answers(answers), &done).await
        }
        Act::Approve { ref which } | Act::Deny { ref which, .. } => {
            let allows = matches!(act, Act::Approve { .. });
            let (root, waiting) =
                only_request(&visit, "approval or plan review", which, |ask| ask.decision(allows).is_some())?;
            let mut with = waiting.request.ask.decision(allows).unwrap_or(Settlement::Refuse);
            let reason = match &act {
                Act::Deny { words, reason, .. } => reason.clone().unwrap_or_else(|| words.join(" ")),
                _ => String::new(),
            };
            match &mut with {
                _ if reason.trim().is_empty() => {}
                Settlement::Answers(answers) => answers.iter_mut().for_each(|answer| {
                    answer.selected.clear();
                    answer.custom = Some(reason.clone());
                }),
                // A refusal carries no words, so they go ahead of it, and reach the model in the same step.
                _ => {
                    let text = format!("I denied this: {}. {reason}", waiting.subject());
                    let said = Outgoing {
                        request_id: Purpose::Reason.request_id(uuid::Uuid::new_v4()),
                        lane: Some(Lane::NextStep),
                        text,
                    };
                    visit.order(&root, Order::Say(said), |_| Ok(true)).await?;
                }
            }
            settle(visit, root, waiting, with, if allows { "Approved" } else { "Denied" }).await
        }
    }
}

/// The machine on which something fits the action. Where that is none, any that answers will say so.
async fn only_machine(machines: &[Access], sources: &Sources, act: &Act) -> Result<OneShot> {
    let end = Instant::now() + ALL_MACHINES;
    let visit = async |access| {
        let mut visit = super::one_shot(access, sources).await?;
        visit.follow(None)?;
        follow_far_holds(&mut visit, act);
        visit.read(end).await.map(|_| visit)
    };
    let outcomes =
        join_all(machines.iter().map(|access| timeout_at(end + Duration::from_secs(1), visit(access)))).await;
    let mut visits = Vec::new();
    for (outcome, access) in outcomes.into_iter().zip(machines) {
        match outcome.unwrap_or_else(|_| bail!("no answer came in time")) {
            Ok(visit) => visits.push(visit),
            Err(error) => super::warn(&format!("{} is left out: {error}", access.name.as_deref().unwrap_or_default())),
        }
    }
    let waits = |engine: &Engine, which: &Which, fits: fn(&Ask) -> bool| {
        engine.waiting().iter().any(|waiting| which.names(&waiting.request.id) && fits(&waiting.request.ask))
    };
    let fits = |engine: &Engine| match act {
        Act::Steer { .. } => engine.session().is_running() || engine.hold().is_some(),
        Act::Stop => is_at_work(engine),
        Act::Release { .. } => engine.releasable().is_some(),
        Act::Answer { which, .. } => waits(engine, which, |ask| !ask.questions().is_empty()),
        Act::Approve { which } | Act::Deny { which, .. } => waits(engine, which, |ask| ask.decision(false).is_some()),
    };
    let mut fitting: Vec<_> =
        visits.extract_if(.., |visit| visit.board().runs.values().any(|run| fits(&run.engine))).collect();
    if fitting.len() > 1 {
        let lines = fitting.iter().map(|visit| format!("\n  --harness {}", visit.board().label()));
        bail!(WrongCall(format!("that fits on more than one machine. Which one?{}", lines.collect::<String>())));
    }
    fitting.pop().or(visits.pop()).ok_or_eyre("no machine answers.\n`dsh-watch doctor` tells why.")
}

fn only_run(visit: &OneShot, what: &str, fits: fn(&Engine) -> bool) -> Result<SessionId> {
    let roots: Vec<_> = visit.board().runs.iter().filter(|(_, run)| fits(&run.engine)).map(|(root, _)| root).collect();
    match roots[..] {
        [root] => Ok(root.clone()),
        [] => bail!("no session {what}.\nName one with --session; `dsh-watch list` shows them."),
        _ => {
            let lines = roots.iter().map(|root| {
                let hold = visit
                    .board()
                    .runs
                    .get(*root)
                    .and_then(|run| run.engine.hold())
                    .map(|hold| format!(": {}", hold.finding));
                format!(
                    "\n  --session {}  {}{}",
                    root.short(),
                    one_line(&visit.board().title(root), 40),
                    hold.unwrap_or_default()
                )
            });
            bail!(WrongCall(format!("more than one session {what}. Which one?{}", lines.collect::<String>())))
        }
    }
}

/// Requests are named by the start of their id, never by a place in the list, which may have changed by the next call.
fn only_request(
    visit: &OneShot,
    what: &str,
    which: &Which,
    fits: impl Fn(&Ask) -> bool,
) -> Result<(SessionId, Waiting)> {
    let all = visit
        .board()
        .runs
        .iter()
        .flat_map(|(root, run)| run.engine.waiting().iter().map(move |waiting| (root, waiting)));
    let is_wanted = |waiting: &Waiting| which.names(&waiting.request.id);
    let found: Vec<_> = all.filter(|(_, waiting)| fits(&waiting.request.ask) && is_wanted(waiting)).collect();
    let line = |(root, waiting): &(&SessionId, &Waiting)| {
        let id: String = waiting.request.id.chars().take(6).collect();
        format!("\n  --request {id}  {}: {}", one_line(&visit.board().title(root), 30), waiting.subject())
    };
    match found[..] {
        [(root, waiting)] => {
            match visit.board().just_timed_out(root, waiting, visit.driver.now()).filter(|_| which.request.is_none()) {
                None => Ok((root.clone(), waiting.clone())),
                Some((subject, ago)) => bail!(WrongCall(format!(
                    "nothing was done: a request timed out {} ago, and another waits now.\n  timed out: {subject}\nIf you mean this one, name it:{}",
                    span(ago),
                    line(&found[0])
                ))),
            }
        }
        [] => bail!("no such {what} is waiting.\n`dsh-watch list` shows what is."),
        _ => bail!(WrongCall(format!(
            "{} wait. Which one?{}",
            counted(found.len(), "request"),
            found.iter().map(line).collect::<String>()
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
        bail!(WrongCall(format!(
            "that request has {}. Give one answer for each, in quotes; - skips one:{}",
            counted(questions.len(), "question"),
            questions.iter().map(choices).collect::<String>()
        )));
    }
    let answer = |(question, text): (&Question, &String)| {
        question.answer_in_words(text).ok_or_else(|| {
            let (text, how_many) = (one_line(text, 40), if question.multi_select { "any" } else { "one" });
            if question.options.iter().any(|choice| choice.label.split(' ').next() == Some(&text)) {
                let advice = format!("Give the option's number with a full stop, like `1.`:{}", choices(question));
                return WrongCall(format!("nothing was sent: `{text}` could be a label or a number.\n{advice}")).into();
            }
            let advice = format!("Pick {how_many} of these by number, or answer in words:{}", choices(question));
            WrongCall(format!("nothing was sent: `{text}` is no choice of this question.\n{advice}")).into()
        })
    };
    questions.iter().zip(texts).map(answer).collect()
}

async fn steer(mut visit: OneShot, root: SessionId, text: String, lane: Option<Lane>) -> Result<String> {
    if text.trim().is_empty() {
        bail!(WrongCall("the message is empty.\nGive its text: dsh-watch steer \"…\"".into()));
    }
    let request_id = if lane.is_some() { Purpose::Say } else { Purpose::Inject }.request_id(uuid::Uuid::new_v4());
    let hold = visit.run(&root)?.engine.hold().cloned();
    let held_by = hold.as_ref().map(|hold| hold.finding.gate());
    visit.order(&root, Order::Say(Outgoing { request_id, lane, text }), |_| Ok(true)).await?;
    let waits = !visit.run(&root)?.engine.waiting().is_empty();
    let effect = match held_by {
        Some(GateId::Daily) => ". The daily budget holds the run until you allow more",
        Some(_) if lane.is_some() => ". That ends its hold, and the run goes on",
        Some(_) => ". The run is still held",
        None if waits => ". The model reads it once the waiting request is settled",
        None => "",
    };
    let mut done = format!("Sent to {}{effect}", visit.board().title(&root));
    if let Some(hold) = hold.filter(|hold| hold.stopped_goal && lane.is_some() && held_by != Some(GateId::Daily)) {
        if !hold.lets_goal_outlive_steer() {
            done.push_str(". Its goal stays stopped, as you left it");
        } else if visit.board().protection(&root).by.is_none()
            && let Some(resume) = visit.run(&root)?.engine.goal_resumption(&hold)
        {
            // An enforcer would have done this on seeing the message.
            visit.driver.link.execute(&resume).await?;
        }
    }
    Ok(done)
}

async fn release(mut visit: OneShot, root: SessionId, amount: Option<&str>) -> Result<String> {
    let engine = &visit.run(&root)?.engine;
    let Some(gate) = engine.releasable() else {
        let protection = visit.board().protection(&root);
        if protection.level() == Level::Unknown {
            bail!("no hold is known here, but {}.\n`dsh-watch doctor` may tell more.", protection.reason());
        }
        bail!("nothing to release: no hold or cost warning is in force on that run, and it has left nothing undone.")
    };
    let prices = &engine.policy().prices;
    let no_amount = |text| match Ambiguous::find(text) {
        Some(ambiguous) => WrongCall(format!("--amount {ambiguous}.")),
        None => {
            WrongCall(format!("--amount `{}` is no amount.\nGive one above 0, like 1 or 2.50.", one_line(text, 40)))
        }
    };
    let amount = amount.map(|text| prices.amount(text).ok_or_else(|| no_amount(text))).transpose()?;
    match amount {
        _ if engine.takes_release(amount) => {}
        Some(_) => {
            let cause = engine.hold().map_or_else(|| gate.name().to_owned(), |hold| hold.finding.words());
            bail!(WrongCall(format!("that hold is not about money ({cause}).\nRelease it without --amount.")))
        }
        None => bail!(
            "the daily budget holds every run, and a plain release doesn't lift it.\nAllow more with `dsh-watch release --amount 1`, or raise costDailyBudget."
        ),
    }
    let limit = engine.grant(amount).map(|grant| format!(" for {grant} more")).unwrap_or_default();
    let released = if gate == GateId::Daily { "all runs".to_owned() } else { visit.board().title(&root) };
    let (hold, target) = (engine.hold().cloned(), engine.target());
    let is_lifted = |visit: &OneShot| Ok(hold.is_none() || visit.run(&root)?.engine.target() != target);
    visit.order(&root, Order::Release(target, amount), is_lifted).await?;
    let mut done = format!("Released {released} ({}){limit}", gate.name());
    if visit.board().protection(&root).by.is_none() {
        // An enforcer would have done this on seeing the release.
        if let Some(resume) = hold.and_then(|hold| visit.run(&root).ok()?.engine.goal_resumption(&hold)) {
            visit.driver.link.execute(&resume).await?;
        }
        done.push_str(". Nothing on this machine guards it now: run `dsh-watch guard`");
    }
    Ok(done)
}

async fn resume(mut visit: OneShot, root: SessionId, turn: u32) -> Result<String> {
    let was = visit.board().result(&root, visit.driver.now()).map(|result| result.kind.name()).unwrap_or_default();
    visit.order(&root, Order::Resume(turn), |_| Ok(true)).await?;
    let is_guarded = visit.board().protection(&root).by.is_some();
    let lack = if is_guarded { "" } else { ". Unless a console or a guard takes it up, nothing guards it" };
    Ok(format!("Resumed {} ({was}){lack}", visit.board().title(&root)))
}

async fn stop(mut visit: OneShot, root: SessionId) -> Result<String> {
    let engine = &visit.run(&root)?.engine;
    if engine.is_held_by(GateId::Operator) && !is_at_work(engine) {
        return Ok(format!("{} is already stopped", visit.board().title(&root)));
    }
    let jobs_end_by = visit.driver.now() + JOBS_PATIENCE;
    let is_over = |visit: &OneShot| {
        let (engine, now) = (&visit.run(&root)?.engine, visit.driver.now());
        Ok(engine.is_at_rest(now) && (engine.jobs_left().is_empty() || now >= jobs_end_by))
    };
    visit.order(&root, Order::Stop, is_over).await?;
    let latch = if visit.board().protection(&root).by.is_some() {
        ""
    } else {
        ". Nothing on this machine guards it, so a job can wake it: run `dsh-watch guard`"
    };
    let jobs = visit.run(&root)?.engine.words_on_jobs().map(|words| format!(". {words}")).unwrap_or_default();
    Ok(format!("Stopped {}{jobs}{latch}", visit.board().title(&root)))
}

fn is_at_work(engine: &Engine) -> bool {
    engine.session().is_running() || !engine.jobs_left().is_empty()
}

/// The harness says `ok` even to an answer that came second, so its log must show that the wait is over.
async fn settle(mut visit: OneShot, root: SessionId, waiting: Waiting, with: Settlement, done: &str) -> Result<String> {
    let id = &waiting.request.id;
    let is_over = |visit: &OneShot| {
        let noted = |is_it: &dyn Fn(&Note) -> bool| visit.notes.iter().any(is_it);
        if noted(&|note| matches!(note, Note::RequestClosed(closed) if closed == id)) {
            bail!("someone else settled that request first, or its time ran out.");
        }
        let session = visit.run(&root)?.engine.session();
        let open = waiting.call.as_ref().and_then(|call| session.agents().find_map(|agent| agent.open_call(&call.id)));
        let is_logged = match waiting.request.is_plan_gate() {
            true => noted(
                &|note| matches!(note, Note::Entry { entry, .. } if matches!(entry.action, Action::PlanDecided { .. })),
            ),
            false => open.is_none_or(|open| !open.call.asks_person() && open.approval_since.is_none()),
        };
        Ok(is_logged && noted(&|note| matches!(note, Note::Executed(_, Command::Settle { .. }, Ok(())))))
    };
    visit.order(&root, Order::Settle { request: id.clone(), with }, is_over).await?;
    Ok(format!("{done}: {}", waiting.subject()))
}
