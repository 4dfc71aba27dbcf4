//! What each wake-up says, and which buttons it has.

use std::fmt::Display;

use crate::domain::columns::shortened;
use crate::domain::request::{Ask, Question};
use crate::domain::result::{ResultKind, RunResult};
use crate::domain::secret::masked;
use crate::domain::text::{capitalized, countdown, one_line, span, unmarked};
use crate::domain::wakeup::{Announcement, Deed, Kind, Mark, Matter, Urgency, Wakeup, What};
use crate::domain::{Millis, SessionId};
use crate::engine::{Engine, Hold, Waiting};
use crate::guards::entry::{Action, Entry, Settled};
use crate::guards::recovery::Plan;
use crate::session::tasks::EndedTask;
use crate::words::tr;

/// As many as ntfy shows.
const MOST_BUTTONS: usize = 3;
const LABEL_LENGTH: usize = 40;
const LOCK_SCREEN_COLUMNS: usize = 70;
const BACKGROUND_LENGTH: usize = 160;
/// It leaves room for the result's name in a wake-up's one line.
const GIST_AND_CLOSING: usize = 258;

/// `subject` tells it from the run's other wake-ups of that kind.
fn of_run(root: &SessionId, kind: Kind, time: Millis, [text, brief]: [&str; 2], subject: impl Display) -> Announcement {
    let mark = Mark::Once(format!("{root} {kind:?} {subject}"));
    Announcement::new(Wakeup::new(kind, time, Some(root.clone()), text), mark, brief)
}

/// Of an entry that leaves no state behind.
pub fn of_entry(root: &SessionId, entry: &Entry) -> Option<Announcement> {
    let (kind, brief) = match &entry.action {
        Action::Denied { .. } => (Kind::Gate, tr("gate-has-denied-call").into()),
        Action::Cut { .. } => (Kind::Gate, tr("reply-that-looped-was-cut-off").into()),
        Action::Warned { finding } if finding.is_stall() => (Kind::Stalled, tr("run-has-long-been-waiting").into()),
        Action::Interrupted { unattended: true, .. } => {
            (Kind::Stalled, tr("something-that-hung-was-interrupted").into())
        }
        Action::Noted { .. } | Action::Warned { .. } | Action::Recounted { .. } => {
            (Kind::Warning, tr("gate-has-warned").into())
        }
        Action::Settled { how: Settled::Expired, ask, .. } => (Kind::Timeout, tr!("ask-timed-out", ask = ask.name())),
        _ => return None,
    };
    // A time-out is named by when its request began, which is the same if the next daemon has to end that again.
    let subject = if let Action::Settled { waited, .. } = entry.action { entry.time - waited } else { entry.time };
    let mut announcement = of_run(root, kind, entry.time, [&entry.action.to_string(), &brief], subject);
    if kind == Kind::Warning {
        announcement.sheet.urgency = Urgency::Quiet;
    }
    Some(announcement)
}

pub fn of_trouble(root: &SessionId, words: &str, subject: String, now: Millis) -> Announcement {
    of_run(root, Kind::Stalled, now, [&capitalized(words), tr("run-makes-no-progress")], subject)
}

/// `reminder` counts the reminders, and `time` is when this one is due.
pub fn of_hold(engine: &Engine, hold: &Hold, reminder: u32, time: Millis) -> Announcement {
    let (root, gate) = (&engine.session().id, hold.finding.gate());
    let mut name = format!("{root} Gate hold {}", hold.since);
    let (text, brief) = if gate.covers_all_runs() {
        let brief = tr("daily-budget-holds-every-run-sentence");
        (format!("{brief}: {}", hold.finding), brief.to_owned())
    } else {
        let text = Action::Held { finding: hold.finding.clone(), paused: hold.paused }.to_string();
        (text, tr!("gate-holds-run", gate = gate.name()))
    };
    let still = if reminder > 0 { tr!("still-held-after-span", span = span(time - hold.since)) } else { String::new() };
    if reminder > 0 {
        name += &format!(" reminder {reminder}");
    }
    let wakeup = Wakeup {
        reminder: reminder > 0,
        ..Wakeup::new(Kind::Gate, time, Some(root.clone()), &(still.clone() + &text))
    };
    let mut announcement = Announcement::new(wakeup, Mark::Once(name), &(still + &brief));

    // Only a hold of all runs needs an amount. Any other release allows what the release key does.
    let amount = if gate.covers_all_runs() { engine.offered_amount() } else { None };
    let sheet = &mut announcement.sheet;
    if let Some(grant) = engine.grant(amount) {
        let offer = tr!("release-allows-amount-more", amount = grant);
        sheet.full += &offer;
        sheet.brief += &offer;
    }
    sheet.buttons.push((tr("Release").into(), Deed::Release(amount)));
    // Stop would end only one of the runs that the daily budget holds.
    sheet.buttons.extend((!gate.covers_all_runs()).then(|| (tr("Stop").into(), Deed::Stop)));
    sheet.matter = Some(Matter { root: root.clone(), what: What::Hold(hold.since) });
    sheet.urgency = Urgency::Urgent;
    announcement
}

pub fn of_request(engine: &Engine, waiting: &Waiting, reminder: bool, now: Millis) -> Announcement {
    let (root, id, ask) = (&engine.session().id, &waiting.request.id, &waiting.request.ask);
    let deadline = engine.deadline(waiting, now);
    let left = deadline.map(|end| tr!("left-left", left = countdown(end - now))).unwrap_or_default();
    let brief = tr!("ask-waits-left", ask = ask.kind().name(), left);
    let text = format!("{brief}: {}", waiting.subject());
    let Announcement { wakeup, mut sheet, mark, is_for_terminal } =
        of_run(root, Kind::Waiting, now, [&text, &brief], format!("{id} {reminder}"));
    let labels = |question: &Question| question.options.iter().map(|choice| one_line(&choice.label, 300)).collect();
    let options = if let [only] = ask.questions() { labels(only) } else { Vec::new() };
    // A lock screen shows only the start, so the first line says what is wanted.
    let (whole, subject) = (waiting.in_full(), waiting.subject());
    sheet.full = match ask {
        Ask::Questions(_) => format!("{brief}: {whole}"),
        _ => format!("{brief}: {}\n{whole}", shortened(&masked(&subject), LOCK_SCREEN_COLUMNS)),
    };
    sheet.is_question = matches!(ask, Ask::Questions(_));
    sheet.buttons = buttons(waiting);
    sheet.matter = Some(Matter { root: root.clone(), what: What::Request(id.clone()) });
    sheet.urgency = Urgency::Urgent;
    let wakeup = Wakeup { deadline, reminder, request: Some(id.clone()), options, ..wakeup };
    Announcement { wakeup, sheet, mark, is_for_terminal }
}

fn buttons(waiting: &Waiting) -> Vec<(String, Deed)> {
    let (allow, deny) = ((tr("Allow").to_owned(), Deed::Allow), (tr("Deny").to_owned(), Deed::Deny));
    let label = |at: usize, label: &str| match one_line(label, LABEL_LENGTH) {
        whole if whole == label && !whole.is_empty() => whole,
        // Two long labels may begin alike.
        cut => format!("{} {cut}", at + 1),
    };
    match &waiting.request.ask {
        Ask::Approval { .. } if waiting.call.is_some() => vec![allow, deny],
        Ask::Approval { .. } | Ask::Package { .. } => vec![deny],
        Ask::PlanReview { question, approve } => {
            let choices = || question.options.iter().map(|choice| &choice.label).enumerate();
            let button = |deed| {
                let (at, words) = choices().find(|(_, words)| (*words == approve) == (deed == Deed::Allow))?;
                Some((label(at, words), deed))
            };
            [Deed::Allow, Deed::Deny].into_iter().filter_map(button).collect()
        }
        Ask::Questions(questions) => match &questions[..] {
            [Question { options, multi_select: false, .. }] if options.len() <= MOST_BUTTONS => {
                options.iter().enumerate().map(|(at, choice)| (label(at, &choice.label), Deed::Choose(at))).collect()
            }
            _ => Vec::new(),
        },
    }
}

/// `ended` is when the run's last agent did.
pub fn of_ending(engine: &Engine, result: RunResult, ended: Millis, now: Millis) -> Announcement {
    let (session, plan) = (engine.session(), engine.planned_resume(now));
    let is_failure = session.root.last_ending.as_ref().is_some_and(|ending| ending.is_failure());
    let kind = if is_failure || result.kind == ResultKind::Crashed { Kind::Failed } else { Kind::Ended };
    let cost = tr!("run-has-cost", cost = session.meter.total.cost.in_words(engine.policy().prices.currency));
    let name = capitalized(result.label()) + &plan.map(|plan| when_it_goes_on(plan, now)).unwrap_or_default();
    // The run's title is that of its first task, so one of several that ran unattended is named.
    let is_one_of_several = session.unseen_tasks().next().is_some();
    let gist = if is_one_of_several { named_gist(&result) } else { result.gist() };
    let changed = result.changes.as_ref().map(|changes| match changes.alerts.is_empty() {
        true => tr!("wakeup-changed", changes = changes.with_sharing()),
        false => tr!("wakeup-changed-with-alerts", changes = changes.with_sharing()),
    });
    let texts = ending_texts(&name, &gist, &(changed.unwrap_or_default() + &cost));
    let subject = if plan.is_some() { format!("{ended} resuming") } else { ended.to_string() };
    let mut announcement = of_run(&session.id, kind, now, [&texts[0], &texts[1]], subject);
    let sheet = &mut announcement.sheet;
    sheet.full = ending_in_full(&name, &gist, &result);
    if plan.is_some() || !result.kind.needs_person() {
        sheet.urgency = Urgency::Quiet;
    }
    let is_left_undone = plan.is_none() && engine.result_kind(now).is_some_and(ResultKind::needs_person);
    if is_left_undone && let Some(turn) = engine.resumable(now) {
        sheet.matter = Some(Matter { root: session.id.clone(), what: What::Ending(turn) });
        sheet.buttons = vec![(tr("Resume").into(), Deed::Resume)];
    }
    announcement.wakeup.result = Some(result);
    announcement.wakeup.resuming = plan.is_some();
    announcement.wakeup.resumes_at = plan.map(|plan| plan.due);
    announcement
}

/// Of a task after which the run went straight on. It has no button, since a run at work can't be resumed.
pub fn of_earlier_task(root: &SessionId, ended: &EndedTask, now: Millis) -> Announcement {
    let result = ended.result();
    let kind = if result.kind <= ResultKind::Failed { Kind::Failed } else { Kind::Ended };
    let texts = ending_texts(&capitalized(result.label()), &named_gist(&result), tr("next-task-has-begun"));
    let mut announcement = of_run(root, kind, now, [&texts[0], &texts[1]], ended.ended);
    announcement.sheet.full.extend(result.check.iter().map(|check| format!("\n{}", capitalized(&check.to_string()))));
    if !result.kind.needs_person() {
        announcement.sheet.urgency = Urgency::Quiet;
    }
    announcement.wakeup.result = Some(result);
    announcement
}

/// A line each for the result, the check and the size of the changes.
fn ending_in_full(name: &str, gist: &str, result: &RunResult) -> String {
    let check = result.check.as_ref().map(ToString::to_string).filter(|check| !gist.contains(check));
    let changes = result.changes.as_ref().map(|changes| tr!("diff-changed", changes = changes.with_sharing()));
    let lines = [tr!("name-and-gist", name, gist = one_line(gist, 600))].into_iter().chain(check).chain(changes);
    Vec::from_iter(lines.map(|line| capitalized(&line))).join("\n")
}

/// Adds what lets a person decide by this message alone: what the agent said and did last, and what the run has cost.
pub fn add_context(Announcement { wakeup, sheet, .. }: &mut Announcement, engine: &Engine) {
    let (session, task) = (engine.session(), &engine.session().tasks.current);
    let cost = session.meter.total.cost.in_words(engine.policy().prices.currency);
    sheet.footing = tr!("run-id-has-cost", id = session.id.short(), cost);
    // The gist of a run that is done is its last words, and an earlier task's are no longer known.
    if wakeup.result.as_ref().is_some_and(|result| result.kind == ResultKind::Done || result.task != task.asked) {
        return;
    }
    let said = Some(unmarked(&masked(&task.last_message), BACKGROUND_LENGTH)).filter(|words| !words.is_empty());
    let did = task.last_call.as_ref().map(|(tool, subject)| format!("{tool} {}", masked(subject)));
    let did = did.map(|call| tr!("agent-did-last", call = one_line(&call, BACKGROUND_LENGTH)));
    sheet.background =
        Vec::from_iter(said.map(|words| tr!("agent-said-last", words)).into_iter().chain(did)).join("\n");
}

/// In full, and without the run's own words.
fn ending_texts(name: &str, gist: &str, closing: &str) -> [String; 2] {
    let gist = one_line(gist, GIST_AND_CLOSING.saturating_sub(closing.chars().count()));
    [
        tr!("name-gist-closing", name, gist = gist.trim_end_matches(['.', '。']), closing),
        tr!("name-closing", name, closing),
    ]
}

fn named_gist(result: &RunResult) -> String {
    format!("\"{}\" – {}", one_line(&result.task, 40), result.gist())
}

/// A wait that the provider has named can be hours long, and its wake-up may be read late. So it has a time of day too.
fn when_it_goes_on(plan: &Plan, now: Millis) -> String {
    match jiff::Timestamp::from_millisecond(plan.due) {
        Ok(due) if plan.provider_named => {
            tr!("resuming-in-left-at-time-utc", left = span(plan.due - now), time = due.strftime("%H:%M"))
        }
        _ => tr!("resuming-in-left", left = span(plan.due - now)),
    }
}
