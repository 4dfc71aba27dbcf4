//! `dsh-watch guard`: the gates without a screen. One JSON line tells of each thing that it does or sees done.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use color_eyre::Result;
use serde_json::{Value, json};

use super::connect::Access;
use super::json_line;
use super::pulse::{Beat, Pulse};
use super::rules::LiveSettings;
use super::supervisor::{Note, Role, Supervisor};
use crate::app::board::Board;
use crate::app::sessions;
use crate::domain::{Millis, SessionId};

/// Lines that wait for a reader. Past them lines are dropped: a full pipe must not stop the gates.
const BACKLOG: usize = 10_000;
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

/// What the lines so far have said.
struct Log {
    lines: SyncSender<String>,
    dropped: u64,
    roles: BTreeMap<SessionId, &'static str>,
    is_connected: bool,
    problems: Vec<String>,
}

pub async fn run(access: Access, session: Option<String>, settings: LiveSettings) -> Result<()> {
    let (mut supervisor, mut board, inputs) = Supervisor::start(access, settings, Role::Guard).await?;
    let mut pulse = Pulse::new(inputs)?;
    match session.map(|wanted| sessions::resolve(&board, &wanted)).transpose()? {
        Some(root) => supervisor.attach(&mut board, &root, false),
        None => supervisor.guard_all(&mut board),
    }

    let (lines, queue) = sync_channel::<String>(BACKLOG);
    let writer = tokio::task::spawn_blocking(move || {
        queue.iter().for_each(|line| drop(std::io::stdout().write_all(line.as_bytes())))
    });
    let mut log = Log { lines, dropped: 0, roles: BTreeMap::new(), is_connected: false, problems: Vec::new() };
    let mut wake_at = None::<Millis>;
    loop {
        let now = supervisor.now();
        log.tell_changes(&board, now);
        supervisor.take_notes().into_iter().for_each(|note| log.tell_note(note, now));
        match pulse.next(wake_at.map(|time| time - now)).await {
            Beat::Inputs(inputs) => supervisor.handle(&mut board, inputs),
            Beat::Tick => drop(supervisor.tick(&mut board)),
            Beat::End => break,
        }
        wake_at = supervisor.poll(&mut board);
    }
    log.tell(json!({"action": "exited"}), "The guard was told to end", supervisor.now());
    drop((log, supervisor));
    let _ = tokio::time::timeout(FLUSH_PATIENCE, writer).await;
    Ok(())
}

impl Log {
    fn tell(&mut self, mut line: Value, text: &str, time: Millis) {
        (line["time"], line["text"]) = (time.into(), text.into());
        line["at"] = jiff::Timestamp::from_millisecond(time).map(|time| format!("{time:.3}")).ok().into();
        if self.dropped > 0 {
            line["lines_dropped"] = self.dropped.into();
        }
        self.dropped = if self.lines.try_send(json_line(&line)).is_ok() { 0 } else { self.dropped + 1 };
    }

    fn tell_changes(&mut self, board: &Board, now: Millis) {
        if std::mem::replace(&mut self.is_connected, board.outage.is_none()) != self.is_connected {
            match &board.outage {
                None => self.tell(
                    json!({"action": "connected", "harness": board.address, "release": board.peer.name}),
                    &format!("Connected to {}", board.address),
                    now,
                ),
                Some(outage) => self.tell(json!({"action": "disconnected"}), &outage.why, outage.since),
            }
        }
        let lacks = board.lacks.iter().map(|hook| hook.lack().to_owned());
        let problems: Vec<_> =
            board.store_problem.clone().into_iter().chain(board.peer.notice()).chain(lacks).collect();
        let told = std::mem::replace(&mut self.problems, problems.clone());
        for problem in problems.iter().filter(|problem| !told.contains(problem)) {
            self.tell(json!({"action": "problem"}), problem, now);
        }
        self.roles.retain(|root, _| board.runs.contains_key(root));
        for (root, watched) in board.runs.iter().filter(|_| board.outage.is_none()) {
            let (enforcer, text) = match () {
                () if board.plugin.trouble().is_some() => ("none", "The plugin's judge is away"),
                () if board.plugin.guards() => ("plugin", "The plugin enforces this run"),
                () if watched.engine.is_enforcing() => ("guard", "This guard enforces this run"),
                () => ("other", "Another dsh-watch enforces this run; this guard takes over if it goes"),
            };
            if self.roles.insert(root.clone(), enforcer) != Some(enforcer) {
                self.tell(
                    json!({"action": "watching", "session": root, "title": board.title(root), "enforcer": enforcer}),
                    text,
                    now,
                );
            }
        }
    }

    fn tell_note(&mut self, note: Note, now: Millis) {
        match note {
            Note::Entry { root, entry, is_ours } => {
                let mut line = json!(entry);
                (line["session"], line["own"]) = (json!(root), is_ours.into());
                self.tell(line, &entry.action.to_string(), entry.time);
            }
            Note::Woke(wakeup) => self.tell(
                json!({"action": "wake-up", "session": wakeup.session, "kind": wakeup.kind}),
                &wakeup.text,
                now,
            ),
            Note::Executed(root, command, Err(error)) => {
                if let Some(what) = super::supervisor::failure_words(&command, &error) {
                    self.tell(json!({"action": "problem", "session": root}), &what, now);
                }
            }
            Note::Problem(text) | Note::SettingsRejected(text) => self.tell(json!({"action": "problem"}), &text, now),
            Note::SettingsReloaded => self.tell(json!({"action": "settings-reloaded"}), "Settings reloaded", now),
            _ => {}
        }
    }
}
