//! Decides when a person is woken. A wake-up that comes too soon after its like is put off, not lost.

use std::collections::HashMap;

use super::board::Board;
use super::watched::{History, Watched};
use crate::domain::entry::{Action, Entry};
use crate::domain::finding::Finding;
use crate::domain::text::{countdown, one_line, span};
use crate::domain::wakeup::{Kind, NotifySettings, Wakeup};
use crate::domain::{Millis, SECOND, SessionId};

/// A run that rests this long has ended; goal rounds and sub-agents wake it sooner.
const REST: Millis = 2 * SECOND;
/// A link that is back sooner was no news.
const OUTAGE: Millis = 5 * SECOND;

/// Wake-ups of one topic share a rate limit. A hold has its own, so that a denial can't put it off.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Topic(Option<SessionId>, Kind, bool);

#[derive(Debug, Default)]
struct Told {
    /// The last turn whose end is no news.
    turn: Option<u32>,
    stalled: bool,
    /// Requests, and whether each had its reminder.
    requests: HashMap<String, bool>,
}

#[derive(Debug, Default)]
pub struct Wakeups {
    told: HashMap<SessionId, Told>,
    outage_told: bool,
    /// Since when the judge is away, and whether that was told.
    judge_away: Option<(Millis, bool)>,
    had_plugin: bool,
    last_sent: HashMap<Topic, Millis>,
    /// With the request that each is about.
    put_off: Vec<(Topic, Wakeup, Option<String>)>,
}

impl Wakeups {
    /// A new entry of a run.
    pub fn note(&mut self, root: &SessionId, entry: &Entry) {
        if matches!(entry.action, Action::Held { .. } | Action::Lifted { .. }) {
            // What was put off is out of date now.
            self.put_off.retain(|(Topic(of, kind, _), ..)| {
                of.as_ref() != Some(root) || !matches!(kind, Kind::Gate | Kind::Warning)
            });
        }
        let (kind, is_hold) = match &entry.action {
            Action::Held { finding: Finding::OperatorStop, .. } => return,
            Action::Held { .. } => (Kind::Gate, true),
            Action::Denied { .. } => (Kind::Gate, false),
            Action::Warned { .. } | Action::Recounted { .. } => (Kind::Warning, false),
            _ => return,
        };
        self.queue(wakeup(Some(root), kind, entry.time, &entry.action.to_string()), is_hold, None);
    }

    /// Call it at least once a second.
    pub fn due(&mut self, board: &Board, settings: &NotifySettings, now: Millis) -> Vec<Wakeup> {
        let mut due = Vec::new();
        self.told.retain(|root, _| board.runs.contains_key(root));
        match &board.outage {
            Some(outage) if now - outage.since >= OUTAGE && !std::mem::replace(&mut self.outage_told, true) => {
                let text = format!("The link to the harness is lost: {}", outage.why);
                self.queue(wakeup(None, Kind::Link, now, &text), false, None);
            }
            Some(_) => {}
            None => {
                self.outage_told = false;
                self.scan_judge(board, now);
                for (root, watched) in &board.runs {
                    self.scan_requests(root, watched, settings, now, &mut due);
                    self.scan_run(root, watched, now);
                }
            }
        }

        self.last_sent.retain(|_, sent| (0..settings.min_interval_ms).contains(&(now - *sent)));
        let waits = |id: &String| board.requests.iter().any(|request| request.id == *id);
        self.put_off.retain(|(_, _, request)| request.as_ref().is_none_or(waits));
        for (topic, wakeup, _) in
            self.put_off.extract_if(.., |(topic, ..)| !self.last_sent.contains_key(topic)).collect::<Vec<_>>()
        {
            self.last_sent.insert(topic, now);
            due.push(wakeup);
        }
        due.retain(|wakeup| settings.kinds.contains(&wakeup.kind));
        for wakeup in &mut due {
            wakeup.title =
                one_line(&wakeup.session.as_ref().map_or_else(|| board.address.clone(), |root| board.title(root)), 80);
        }
        due
    }

    fn queue(&mut self, wakeup: Wakeup, is_hold: bool, request: Option<String>) {
        let topic = Topic(wakeup.session.clone(), wakeup.kind, is_hold);
        self.put_off.retain(|(earlier, ..)| *earlier != topic);
        self.put_off.push((topic, wakeup, request));
    }

    fn scan_judge(&mut self, board: &Board, now: Millis) {
        if std::mem::replace(&mut self.had_plugin, board.plugin.guards()) && !self.had_plugin {
            self.queue(
                wakeup(
                    None,
                    Kind::Link,
                    now,
                    "The plugin is gone: the gates act after the fact, and no plan gate asks",
                ),
                true,
                None,
            );
        }
        let Some(why) = board.plugin.trouble() else { return self.judge_away = None };
        let (since, told) = self.judge_away.get_or_insert((now, false));
        if now - *since >= OUTAGE && !std::mem::replace(told, true) {
            self.queue(wakeup(None, Kind::Link, now, &format!("The plugin's judge is away: {why}")), true, None);
        }
    }

    fn scan_requests(
        &mut self,
        root: &SessionId,
        watched: &Watched,
        settings: &NotifySettings,
        now: Millis,
        due: &mut Vec<Wakeup>,
    ) {
        let engine = &watched.engine;
        let mut told = std::mem::take(&mut self.told.entry(root.clone()).or_default().requests);
        told.retain(|id, _| engine.waiting().iter().any(|waiting| waiting.request.id == *id));
        // The log that names an approval's command, and dates it, may be a moment behind the request.
        for waiting in
            engine.waiting().iter().filter(|waiting| waiting.call.is_some() || now - waiting.timer.asked >= SECOND)
        {
            let (id, kind, deadline) = (&waiting.request.id, waiting.request.ask.kind(), engine.deadline(waiting, now));
            let is_nearly_over =
                deadline.is_some_and(|end| end - now <= settings.reminder_ms.min(engine.timeout(kind) / 2));
            let about = |reminder| {
                let left = deadline.map(|end| format!(" ({} left)", countdown(end - now))).unwrap_or_default();
                let text = format!("{} waits{left}: {}", kind.name(), waiting.subject());
                Wakeup { deadline, reminder, ..wakeup(Some(root), Kind::Waiting, now, &text) }
            };
            match told.insert(id.clone(), is_nearly_over || told.get(id) == Some(&true)) {
                None => self.queue(about(false), false, Some(id.clone())),
                // The last chance is never put off.
                Some(false) if is_nearly_over && settings.reminder_ms > 0 => due.push(about(true)),
                Some(_) => {}
            }
        }
        self.told.entry(root.clone()).or_default().requests = told;
    }

    fn scan_run(&mut self, root: &SessionId, watched: &Watched, now: Millis) {
        if matches!(watched.history, History::Loading { .. }) {
            return;
        }
        let (engine, run) = (&watched.engine, watched.engine.run());
        let told = self.told.entry(root.clone()).or_default();
        let silence = engine.stalled_for(now);
        let stall = silence
            .filter(|_| !told.stalled)
            .map(|silence| (Kind::Stalled, format!("Nothing has arrived for {}", span(silence))));
        told.stalled = silence.is_some();

        let is_resting = !run.is_running() && now - run.latest >= REST;
        let was_told = told.turn.is_none_or(|turn| turn == run.root.turn);
        told.turn = if is_resting { Some(run.root.turn) } else { told.turn.or(Some(run.root.turn.wrapping_sub(1))) };
        // A hold has woken the operator already, or is the operator's own.
        let ending = run.root.last_ending.as_ref().filter(|_| is_resting && !was_told && engine.hold().is_none());
        let end = ending.map(|ending| {
            let kind = if ending.is_completed() || ending.kind == "aborted" { Kind::Ended } else { Kind::Failed };
            let cost = run.meter.total.cost.show(engine.policy().prices.currency);
            (kind, format!("Turn {} {}; the run has cost at least {cost}", run.root.turn, ending.words()))
        });
        for (kind, text) in stall.into_iter().chain(end) {
            self.queue(wakeup(Some(root), kind, now, &text), false, None);
        }
    }
}

fn wakeup(root: Option<&SessionId>, kind: Kind, time: Millis, text: &str) -> Wakeup {
    Wakeup {
        kind,
        time,
        session: root.cloned(),
        title: String::new(),
        text: one_line(text, 300),
        deadline: None,
        reminder: false,
    }
}
