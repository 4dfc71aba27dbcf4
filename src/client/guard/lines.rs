//! The guard's output: one JSON line for each thing that it does or sees done.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::board::{Board, Note};
use crate::config::LiveSettings;
use crate::domain::text::json_line;
use crate::domain::{Millis, SECOND, SessionId};

use crate::protocol::Reply;
use crate::protocol::protection::{By, Level, Protection, State};
use crate::protocol::view::RunView;

/// Lines that wait for a reader. Past them lines are dropped: a full pipe must not cost the guard its line.
const BACKLOG: usize = 10_000;
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);
/// A run's protection is unknown for a moment after each connect, which is worth a line only if it lasts.
const UNKNOWN_PATIENCE: Millis = 2 * SECOND;

/// It remembers what the lines so far have said.
pub struct Lines {
    queue: SyncSender<String>,
    /// Only the first has it.
    writer: Option<JoinHandle<()>>,
    /// The name of the harness that they are about.
    harness: Option<String>,
    dropped: u64,
    is_connected: bool,
    problems: Vec<String>,
    runs: BTreeMap<SessionId, ToldOfRun>,
}

#[derive(Default)]
struct ToldOfRun {
    protection: Option<Protection>,
    unknown_since: Option<Millis>,
    caveats: Vec<String>,
}

impl Lines {
    pub fn start() -> Self {
        let (queue, lines) = sync_channel::<String>(BACKLOG);
        let write = move || lines.iter().for_each(|line| drop(std::io::stdout().write_all(line.as_bytes())));
        let writer = tokio::task::spawn_blocking(write);
        Self::new(queue, Some(writer), None)
    }

    pub fn about(&self, harness: Option<String>) -> Self {
        Self::new(self.queue.clone(), None, harness)
    }

    fn new(queue: SyncSender<String>, writer: Option<JoinHandle<()>>, harness: Option<String>) -> Self {
        Self { queue, writer, harness, dropped: 0, is_connected: false, problems: Vec::new(), runs: BTreeMap::new() }
    }

    pub async fn finish(mut self, now: Millis) {
        self.tell(json!({"action": "exited"}), "The guard was told to end", now);
        drop(self.queue);
        if let Some(writer) = self.writer {
            let _ = tokio::time::timeout(FLUSH_PATIENCE, writer).await;
        }
    }

    pub fn tell_waiting(&mut self, why: &impl ToString, now: Millis) {
        let text = format!("Waiting for the harness: {}", why.to_string().replace('\n', " "));
        if !self.problems.contains(&text) {
            self.tell(json!({"action": "waiting"}), &text, now);
            self.problems = vec![text];
        }
    }

    pub fn tell_all(&mut self, board: &Board, settings: &LiveSettings, notes: Vec<Note>, now: Millis) {
        if std::mem::replace(&mut self.is_connected, board.outage().is_none()) != self.is_connected {
            let connected = json!({"action": "connected", "harness": board.address, "release": board.view.release});
            match board.outage() {
                None => self.tell(connected, &format!("Connected to {}", board.address), now),
                Some(outage) => self.tell(json!({"action": "disconnected"}), &outage.why, outage.since),
            }
        }
        let of_settings = settings
            .problem()
            .map(|own| own.to_string())
            .or_else(|| board.view.settings_problem.clone().filter(|_| board.has_other_files));
        let problems: Vec<_> = board.problems().into_iter().chain(of_settings).collect();
        let told = std::mem::replace(&mut self.problems, problems.clone());
        for problem in problems.iter().filter(|problem| !told.contains(problem)) {
            self.tell(json!({"action": "problem"}), problem, now);
        }
        self.runs.retain(|root, _| board.rows.has(root));
        let is_named = board.watch().session.is_some();
        let is_followed =
            |row: &&RunView| board.guards(row.id()) && (is_named || row.listing.loaded || !row.condition.is_idle());
        for row in board.rows.all().filter(|row| board.outage().is_none() && is_followed(row)) {
            self.tell_protection(row, now);
            self.tell_caveats(row, now);
        }
        notes.into_iter().for_each(|note| self.tell_note(note, board, settings, now));
    }

    fn tell_protection(&mut self, row: &RunView, now: Millis) {
        let (protection, told) = (&row.protection, self.runs.entry(row.id().clone()).or_default());
        told.unknown_since = (protection.level() == Level::Unknown).then(|| told.unknown_since.unwrap_or(now));
        let may_pass = told.unknown_since.is_some_and(|since| now - since < UNKNOWN_PATIENCE);
        if may_pass || told.protection.as_ref() == Some(protection) {
            return;
        }
        told.protection = Some(protection.clone());
        let enforcer = match protection.by {
            _ if matches!(protection.state, State::DaemonAway(_)) => "none",
            None => "none",
            Some(By::Plugin) => "plugin",
            Some(_) => "guard",
        };
        let text = match (&protection.state, enforcer) {
            (State::Armed, "plugin") => "The plugin enforces this run".to_owned(),
            (State::Armed, _) => "This guard enforces this run".to_owned(),

            _ => format!("{}: {}", protection.word(), protection.reason()),
        };
        let (root, title) = (row.id(), &row.listing.title);
        let line = json!({"action": "watching", "session": root, "title": title, "enforcer": enforcer, "protection": protection.json()});
        self.tell(line, &text, now);
    }

    fn tell_caveats(&mut self, row: &RunView, now: Millis) {
        for caveat in row.state.iter().flat_map(|state| &state.caveats) {
            let told = &mut self.runs.entry(row.id().clone()).or_default().caveats;
            if !told.contains(caveat) {
                told.push(caveat.clone());
                self.tell(json!({"action": "problem", "session": row.id()}), caveat, now);
            }
        }
    }

    fn tell_note(&mut self, note: Note, board: &Board, settings: &LiveSettings, now: Millis) {
        let reloaded = json!({"action": "settings-reloaded"});
        match note {
            Note::Told(Reply::Entry(root, entry)) if entry.auxiliary().is_none() => {
                let mut line = json!(entry);

                (line["session"], line["own"]) = (json!(root), (!board.view.plugin.guards()).into());
                self.tell(line, &entry.action.to_string(), entry.time);
            }
            Note::Told(Reply::Problem(root, what)) => {
                self.tell(json!({"action": "problem", "session": root}), &what, now)
            }
            Note::Told(Reply::Wakeup(announcement)) if announcement.is_for_terminal => {
                let wakeup = announcement.wakeup;
                self.tell(
                    json!({"action": "wake-up", "session": wakeup.session, "kind": wakeup.kind}),
                    &wakeup.text,
                    now,
                );
            }
            // Where the daemon reads the same files, its word counts: the new prices are in force only then.
            Note::Told(Reply::SettingsReloaded) => self.tell(reloaded, "Settings reloaded", now),
            Note::SettingsChanged if board.has_other_files && settings.problem().is_none() => {
                self.tell(reloaded, "Settings reloaded", now)
            }
            _ => {}
        }
    }

    fn tell(&mut self, mut line: Value, text: &str, time: Millis) {
        line["time"] = time.into();
        line["text"] = text.into();
        line["at"] = jiff::Timestamp::from_millisecond(time).map(|time| format!("{time:.3}")).ok().into();
        if let Some(name) = &self.harness {
            line["harness"] = name.clone().into();
        }
        if self.dropped > 0 {
            line["lines_dropped"] = self.dropped.into();
        }
        self.dropped = if self.queue.try_send(json_line(&line)).is_ok() { 0 } else { self.dropped + 1 };
    }
}
