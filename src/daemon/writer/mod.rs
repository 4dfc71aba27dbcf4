//! The thread that reads and writes the state folder, so that no verdict waits for a disk.
//!
//! What the disk refuses is kept in memory, reported, and tried again every second.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::Sink;
use crate::domain::SessionId;
use crate::domain::record::{Row, StoreProblem, Table};
use crate::guards::entry::{Entry, make_room};
use crate::store::database::{Database, DatabaseError};
use crate::store::journal::{self, Journal};
use crate::store::{discovery, earlier};
use crate::supervisor::messages::{Input, Stored};
use crate::system::clock::now;

/// Only a disk that hangs lets this many pile up. Any more are dropped, and that is reported.
const BACKLOG: usize = 16_384;
const RETRY_EVERY: Duration = Duration::from_secs(1);
/// A wake-up and an order's outcome wait this long for the disk, and then go out without it.
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

type Work = Box<dyn FnOnce(&mut Disk) + Send>;

#[derive(Clone)]
pub struct Writer {
    work: SyncSender<Work>,
    sink: Sink,
}

struct Disk {
    state_dir: PathBuf,
    database: Option<Database>,
    unwritten_rows: BTreeMap<(Table, String), Option<String>>,
    unwritten_entries: BTreeMap<SessionId, Vec<Entry>>,
    /// Why the last write of each kind failed.
    database_error: Option<String>,
    journal_error: Option<String>,
    set_aside: Option<PathBuf>,
    import_problems: Vec<StoreProblem>,
    /// The files of an earlier release are still in use, so they are read again.
    awaits_earlier: bool,
    reported: Vec<StoreProblem>,
    sink: Sink,
}

impl Writer {
    /// Also gives what is stored.
    pub fn start(state_dir: PathBuf, sink: Sink) -> (Self, Stored) {
        let (unwritten_rows, unwritten_entries, import_problems, reported) = Default::default();
        let mut disk = Disk {
            awaits_earlier: earlier::has_files(&state_dir),
            state_dir,
            database: None,
            unwritten_rows,
            unwritten_entries,
            database_error: None,
            journal_error: None,
            set_aside: None,
            import_problems,
            reported,
            sink: sink.clone(),
        };
        let mut stored = disk.load();
        stored.rows.extend(disk.import());
        let (work, queue) = sync_channel(BACKLOG);
        std::thread::spawn(move || disk.work(&queue));
        (Self { work, sink }, stored)
    }

    fn ask(&self, work: impl FnOnce(&mut Disk) + Send + 'static) {
        if self.work.try_send(Box::new(work)).is_err() {
            self.sink.tell(Input::StoreProblems(vec![StoreProblem::JournalNotWritten("the disk hangs".into())]));
        }
    }

    async fn answer<T: Send + 'static>(&self, work: impl FnOnce(&mut Disk) -> T + Send + 'static) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        self.ask(|disk| drop(answer.send(work(disk))));
        answered.await.ok()
    }

    pub fn append(&self, root: SessionId, entry: Entry) {
        self.ask(|disk| {
            let waiting = disk.unwritten_entries.entry(root).or_default();
            make_room(waiting);
            waiting.push(entry);
            disk.write_entries();
        });
    }

    pub fn save(&self, rows: Vec<Row>) {
        self.ask(|disk| disk.save(rows));
    }

    pub fn read_journal(&self, root: SessionId) {
        self.ask(|disk| {
            let (entries, trouble) = disk.journal(&root);
            disk.sink.tell(Input::Journal(root, entries, trouble));
        });
    }

    pub async fn journal(&self, root: SessionId) -> Vec<Entry> {
        self.answer(move |disk| disk.journal(&root).0).await.unwrap_or_default()
    }

    pub fn set_discovery(&self, home: PathBuf, found: Option<(String, u32)>) {
        self.ask(move |_| {
            if let Err(error) = discovery::write(&home, found.as_ref().map(|(url, pid)| (url.as_str(), *pid))) {
                tracing::debug!(%error, "the discovery file was not changed");
            }
        });
    }

    /// Before a plugin's first verdict: takes over what the plugin of an earlier release has last written.
    pub async fn import_earlier(&self) {
        let _ = tokio::time::timeout(FLUSH_PATIENCE, self.answer(Disk::import_and_tell)).await;
    }

    /// Waits until all that was asked before has been tried.
    pub async fn flushed(&self) {
        let _ = tokio::time::timeout(FLUSH_PATIENCE, self.answer(|_| ())).await;
    }
}

impl Disk {
    fn work(mut self, queue: &Receiver<Work>) {
        let mut retried_at = Instant::now();
        loop {
            self.report();
            match queue.recv_timeout(RETRY_EVERY) {
                Ok(work) => work(&mut self),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if retried_at.elapsed() >= RETRY_EVERY {
                retried_at = Instant::now();
                self.write_entries();
                self.write_rows();
                self.import_and_tell();
                self.set_aside.take_if(|path| !path.exists());
            }
        }
    }

    fn report(&mut self) {
        let problems = [
            self.journal_error.clone().map(StoreProblem::JournalNotWritten),
            self.database_error.clone().map(StoreProblem::DatabaseNotWritten),
            self.set_aside.clone().map(StoreProblem::DatabaseDamaged),
        ];
        let problems = Vec::from_iter(problems.into_iter().flatten().chain(self.import_problems.clone()));
        if problems != self.reported {
            problems.iter().for_each(|problem| tracing::warn!(%problem));
            self.reported.clone_from(&problems);
            self.sink.tell(Input::StoreProblems(problems));
        }
    }

    /// A damaged database is set aside, and the work is tried once more on a new one.
    fn with_database<T>(&mut self, work: impl Fn(&mut Database) -> Result<T, DatabaseError>) -> Option<T> {
        let state_dir = self.state_dir.clone();
        let attempt = |database: &mut Option<Database>| match database {
            Some(open) => work(open),
            none => work(none.insert(Database::open(&state_dir)?)),
        };
        let mut outcome = attempt(&mut self.database);
        if outcome.as_ref().is_err_and(DatabaseError::is_damage) {
            self.database = None;
            self.set_aside = Database::set_aside(&state_dir, now()).ok();
            outcome = attempt(&mut self.database);
        }
        self.database_error = outcome.as_ref().err().map(ToString::to_string);
        outcome.ok()
    }

    fn load(&mut self) -> Stored {
        let rows = self.with_database(|database| {
            let tables = Table::ALL.into_iter().filter(|table| !matches!(table, Table::Reports | Table::Settings));
            let rows = tables.map(|table| database.rows(table)).collect::<Result<Vec<_>, _>>()?;
            Ok(rows.concat())
        });
        let may_be_held = journal::may_be_held(&self.state_dir);
        Stored { rows: rows.unwrap_or_default(), may_be_held }
    }

    fn import(&mut self) -> Vec<Row> {
        if !self.awaits_earlier {
            return Vec::new();
        }
        let earlier::Import { rows, problems, is_whole } = earlier::read(&self.state_dir);
        // What the daemon has written itself is newer. The supervisor merges the ledger's records, and saves them.
        let is_new =
            |row: &&Row| self.database.as_ref().is_none_or(|it| matches!(it.get(row.table, &row.key), Ok(None)));
        let (new, spending) = (Vec::from_iter(rows.iter().filter(is_new).cloned()), rows.iter());
        let news = Vec::from_iter(new.iter().chain(spending.filter(|row| row.table == Table::Spending)).cloned());
        self.save(new);
        self.awaits_earlier = !is_whole || self.database_error.is_some();
        if !self.awaits_earlier && problems.is_empty() {
            earlier::remove_files(&self.state_dir);
        }
        self.import_problems = problems;
        news
    }

    fn import_and_tell(&mut self) {
        let rows = self.import();
        if !rows.is_empty() {
            self.sink.tell(Input::Stored(Stored { rows, may_be_held: journal::may_be_held(&self.state_dir) }));
        }
    }

    fn save(&mut self, rows: Vec<Row>) {
        self.unwritten_rows.extend(rows.into_iter().map(|Row { table, key, value }| ((table, key), value)));
        if self.database_error.is_none() {
            self.write_rows();
        }
    }

    fn write_rows(&mut self) {
        let rows = std::mem::take(&mut self.unwritten_rows);
        let typed =
            || rows.iter().map(|((table, key), value)| Row { table: *table, key: key.clone(), value: value.clone() });
        let is_due = !rows.is_empty() || self.database_error.is_some();
        if is_due && self.with_database(|database| database.write(typed())).is_none() {
            self.unwritten_rows = rows;
        }
    }

    /// A run's entries are written in their order, so a later one waits behind one that was refused.
    fn write_entries(&mut self) {
        self.journal_error = None;
        self.unwritten_entries.retain(|root, entries| {
            let journal = Journal::of(&self.state_dir, root);
            let refused = entries.iter().enumerate().find_map(|(at, entry)| Some((at, journal.append(entry).err()?)));
            entries.drain(..refused.as_ref().map_or(entries.len(), |(at, _)| *at));
            refused.map(|(_, error)| self.journal_error = Some(error.to_string())).is_some()
        });
    }

    /// As it would be if the disk had taken everything.
    fn journal(&self, root: &SessionId) -> (Vec<Entry>, Option<String>) {
        let (mut entries, trouble) = Journal::of(&self.state_dir, root).read();
        entries.extend(self.unwritten_entries.get(root).into_iter().flatten().cloned());
        (entries, trouble)
    }
}

#[cfg(test)]
mod tests;
