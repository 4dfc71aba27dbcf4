//! What a daemon finds in its state folder: the files of the release before it, a database of each version, or damage.

use std::fs::{self, File};
use std::path::Path;

use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::*;
use crate::checkpoint::jobs as checkpoint;
use crate::daemon::Event;
use crate::delivery::outbox::Job;
use crate::delivery::parcel::Parcel;
use crate::domain::money::Money;
use crate::domain::notify::{NotifySettings, Ntfy, Topic};
use crate::domain::prices::Prices;
use crate::domain::record::mark_key;
use crate::domain::{DAY, MINUTE, Millis};
use crate::guards::daily::ledger::Ledger;
use crate::protocol::{Ask, Files, Opening, Reply};
use crate::store::database;
use crate::supervisor::messages::{Output, Setup};
use crate::supervisor::{Machine, Supervisor};

/// A little after the fixtures were written.
const NOW: Millis = 1_798_164_000_000 + 15 * MINUTE;
const CHANNEL: &str = "ntfy http://own/out";
/// The release before the daemon gave this name to the empty file that marked `HOLD` as announced on `CHANNEL`.
const MARK_FILE: &str = "3778bb1f452410f2c3af2907807b0031";
const HOLD: &str = "session-0737e2f5 Gate hold 1798164640000";
const DATABASE_1: &str = include_str!("../../../tests/fixtures/database-v1.sql");

/// What version 2 has added to that.
const DATABASE_2: &str = include_str!("../../../tests/fixtures/database-v2.sql");

const EARLIER_FILES: [(&str, &str); 5] = [
    ("spending.jsonl", include_str!("../../../tests/fixtures/spending-v1.jsonl")),
    ("outbox/8fe4416759d6e6e6.jsonl", include_str!("../../../tests/fixtures/outbox-v1.jsonl")),
    ("settings/0123456789abcdef.json", include_str!("../../../tests/fixtures/last-good-v1.json")),
    ("rosters/4711.json", include_str!("../../../tests/fixtures/roster-v1.json")),
    ("announced/3778bb1f452410f2c3af2907807b0031", ""),
];

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (name, text) in files {
        crate::store::write_private(&dir.path().join(name), text.as_bytes()).unwrap();
    }
    dir
}

struct Started {
    writer: Writer,
    stored: Stored,
    events: UnboundedReceiver<Event>,
}

impl Started {
    fn in_folder(state_dir: &Path) -> Self {
        let (first, events) = unbounded_channel();
        let (writer, stored) = Writer::start(state_dir.into(), Sink { of_wires: first.clone(), first });
        Self { writer, stored, events }
    }

    /// All that the writer has told the supervisor since, once it has nothing left to do.
    async fn inputs(&mut self) -> Vec<Input> {
        self.writer.answer(|_| ()).await;
        let inputs = std::iter::from_fn(|| self.events.try_recv().ok());
        inputs.filter_map(|event| if let Event::Input(input, _) = event { Some(*input) } else { None }).collect()
    }

    async fn problems(&mut self) -> Vec<StoreProblem> {
        let told = |input| if let Input::StoreProblems(problems) = input { Some(problems) } else { None };
        self.inputs().await.into_iter().filter_map(told).next_back().unwrap_or_default()
    }
}

fn values<T: DeserializeOwned>(rows: &[Row], table: Table) -> Vec<T> {
    let of_table = rows.iter().filter(|row| row.table == table);
    of_table.map(|row| serde_json::from_str(row.value.as_ref().unwrap()).unwrap()).collect()
}

/// What all runs have spent, and the budget that holds them.
fn day(rows: &[Row], now: Millis) -> (f64, Option<Money>) {
    let mut ledger = Ledger::default();
    values(rows, Table::Spending).into_iter().for_each(|record| ledger.merge(record));
    let day = ledger.day(0, &|_| true, &Prices::default(), now);
    (day.cost.total().into(), day.held_at)
}

fn all_rows(state_dir: &Path) -> Vec<Row> {
    let database = Database::open_to_read(state_dir).unwrap();
    Table::ALL.into_iter().flat_map(|table| database.rows(table).unwrap()).collect()
}

/// What a supervisor does that starts with these rows, where each call works, and is then asked for its status.
fn outputs_after(stored: Stored, server: &str, files: Files) -> Vec<Output> {
    let [topic, replies] = ["out", "back"].map(|name| Topic::parse(&format!("{server}/{name}")));
    let notify = NotifySettings {
        ntfy: Some(Ntfy { topic: topic.unwrap(), token: None, replies, takes_text: false }),
        ..NotifySettings::default()
    };
    let mut supervisor =
        Supervisor::new(Machine { name: "box".into(), new_code: Box::new(String::new), stagger_pct: 0 }, NOW);
    let mut inputs = std::collections::VecDeque::from([
        Input::Settings(files.clone(), Setup { notify, ..Setup::default() }.into()),
        Input::Stored(stored),
        Input::Opened(1, Opening::Machine { files, language: Default::default() }),
        Input::Asked(1, Ask::Status),
        Input::Tick,
    ]);
    let mut outputs = Vec::new();
    while let Some(input) = inputs.pop_front() {
        supervisor.handle(input, NOW);
        while let Some(output) = supervisor.poll_output() {
            if let Output::Call(channel, job, _) = &output {
                inputs.extend([Input::Called(channel.clone(), job.clone(), Ok(String::new())), Input::Tick]);
            }
            outputs.push(output);
        }
    }
    outputs
}

#[tokio::test]
async fn the_files_of_the_release_before_the_daemon_are_taken_over_once_and_whole() {
    let dir = folder_with(&EARLIER_FILES);
    let mut first = Started::in_folder(dir.path());
    assert_eq!(first.problems().await, []);
    assert!(!earlier::has_files(dir.path()));

    let rows = all_rows(dir.path());
    let count = |table| rows.iter().filter(|row| row.table == table).count();
    assert_eq!(
        [Table::Spending, Table::Letters, Table::Channels, Table::Watched, Table::Headless].map(count),
        [2, 2, 1, 1, 2]
    );
    assert_eq!(day(&first.stored.rows, NOW), (6.5, Some(Money::units(5))));
    assert_eq!(
        [day(&rows, NOW), day(&rows, NOW + 2 * DAY)],
        [(6.5, Some(Money::units(5))), (0.0, Some(Money::units(5)))]
    );
    assert_eq!(mark_key(CHANNEL, HOLD), MARK_FILE);
    assert!(rows.iter().any(|row| row.table == Table::Announced && row.key == MARK_FILE));
    let settings: serde_json::Value = serde_json::from_str(EARLIER_FILES[2].1).unwrap();
    assert_eq!(values::<serde_json::Value>(&rows, Table::Settings), [settings]);

    let mut second = Started::in_folder(dir.path());
    assert_eq!((second.problems().await, all_rows(dir.path())), (vec![], rows.clone()));
    assert_eq!(second.stored.rows, Vec::from_iter(rows.into_iter().filter(|row| row.table != Table::Settings)));
}

#[test]
fn what_that_release_still_owed_the_phone_goes_out_with_its_buttons() {
    let dir = folder_with(&EARLIER_FILES);
    let outputs = outputs_after(Started::in_folder(dir.path()).stored, "http://own", Files::default());
    let call = |output| if let Output::Call(_, _, Parcel::Call(call)) = output { Some(call) } else { None };
    let calls = Vec::from_iter(outputs.into_iter().filter_map(call));
    // The letter that had failed, the day's allowance, the end of that release's alarm, and the word that one is settled.
    assert_eq!(Vec::from_iter(calls.iter().map(|call| call.method)), ["POST", "GET", "POST", "POST"]);
    let letter = calls[0].json.as_ref().unwrap();
    assert!(letter.contains("Another waits") && letter.contains("3b5595b272a94a899726e8e670df977a"), "{letter}");
}

#[tokio::test]
async fn while_a_process_of_that_release_runs_it_keeps_its_files_and_what_it_owes() {
    let dir = folder_with(&EARLIER_FILES);
    let presence = File::create(dir.path().join("outbox/8fe4416759d6e6e6.judge")).unwrap();
    presence.lock().unwrap();
    let mut started = Started::in_folder(dir.path());
    let letters =
        |rows: &[Row]| Vec::from_iter(rows.iter().filter(|row| row.table == Table::Letters).map(|row| row.key.clone()));
    assert_eq!(letters(&started.stored.rows), ["8fe4416759d6e6e6 65cd25028f98f158"]);
    assert_eq!((day(&started.stored.rows, NOW).0, earlier::has_files(dir.path())), (6.5, true));

    drop(presence);
    started.writer.answer(Disk::import_and_tell).await;
    let rows = |input| if let Input::Stored(stored) = input { stored.rows } else { Vec::new() };
    let later = Vec::from_iter(started.inputs().await.into_iter().flat_map(rows));
    assert_eq!(letters(&later), ["8fe4416759d6e6e6 fb95a7322f5da314"]);
    assert_eq!((day(&[started.stored.rows, later].concat(), NOW).0, earlier::has_files(dir.path())), (6.5, false));
}

#[tokio::test]
async fn a_file_that_cannot_be_taken_over_is_a_problem_and_stays() {
    let dir = folder_with(&[EARLIER_FILES[1], ("spending.jsonl", "{\"slots\": \"many\"}\n")]);
    let problems = Started::in_folder(dir.path()).problems().await;
    assert!(matches!(&problems[..], [StoreProblem::NotImported(path, _)] if path.exists()), "{problems:?}");
}

#[tokio::test]
async fn a_database_of_version_1_opens_whole() {
    let dir = folder_with(&[]);
    rusqlite::Connection::open(database::path(dir.path())).unwrap().execute_batch(DATABASE_1).unwrap();
    let mut started = Started::in_folder(dir.path());
    assert_eq!(started.problems().await, []);
    assert_eq!(Vec::from_iter(all_rows(dir.path()).iter().map(|row| row.table)), Table::ALL[..11]);
    assert_eq!(day(&started.stored.rows, NOW), (0.000483517, None));

    let files = crate::supervisor::files_named_in(&started.stored.rows).pop_first().unwrap();
    let (mut sent, mut links, mut problems) = (Vec::new(), Vec::new(), None);
    for output in outputs_after(started.stored, "http://ntfy", files) {
        match output {
            Output::Call(_, Job::Send(ids), _) => sent.extend(ids),
            Output::OpenLink(_, location) => links.push(location.address),
            Output::ToClient(_, Reply::Status(status)) => problems = Some(status.problems),
            _ => {}
        }
    }
    // The hold's letter that had failed, the wake-up that waited for its turn, and the harness of a guarded run.
    assert_eq!(
        (sent, links),
        (vec!["25194af2d5520434".to_owned(), "66f4459c653e4307".into()], vec!["http://127.0.0.1:3080".into()])
    );
    assert_eq!(problems, Some(Vec::new()));
}

#[tokio::test]
async fn a_database_of_version_2_opens_whole() {
    let dir = folder_with(&[]);
    let sql = format!("{DATABASE_1}{DATABASE_2}");
    rusqlite::Connection::open(database::path(dir.path())).unwrap().execute_batch(&sql).unwrap();
    let mut started = Started::in_folder(dir.path());
    assert_eq!(started.problems().await, []);
    assert_eq!(all_rows(dir.path()).len(), Table::ALL.len() + 2);

    let files = crate::supervisor::files_named_in(&started.stored.rows).pop_first().unwrap();
    let outputs = outputs_after(started.stored, "http://ntfy", files);
    let is_owed_sum =
        |it: &Output| matches!(it, Output::Checkpoint(checkpoint::Job::Sum { root, .. }) if root.as_str() == "run-8");
    let is_problem =
        |it: &Output| matches!(it, Output::ToClient(_, Reply::Status(status)) if !status.problems.is_empty());
    assert!(outputs.iter().any(is_owed_sum) && !outputs.iter().any(is_problem), "{outputs:?}");
    let is_link_for_task = |it: &Output| matches!(it, Output::OpenLink(_, place) if place.address.ends_with(":3099"));
    assert!(outputs.iter().any(is_link_for_task), "{outputs:?}");
}

#[tokio::test]
async fn a_damaged_database_is_set_aside_and_a_new_one_takes_its_place() {
    type Damage = fn(&Path);
    let damages: [Damage; 3] = [
        |path| fs::write(path, "no database".repeat(500)).unwrap(),
        |path| File::options().write(true).open(path).unwrap().set_len(6_000).unwrap(),
        |path| rusqlite::Connection::open(path).unwrap().execute_batch("DROP TABLE letters").unwrap(),
    ];
    let held = include_str!("../../../tests/fixtures/journal-v1.jsonl")
        .lines()
        .find(|line| line.contains("\"held\""))
        .unwrap();
    for (case, damage) in damages.into_iter().enumerate() {
        let dir = folder_with(&[("journal/held.jsonl", held)]);
        let path = database::path(dir.path());
        rusqlite::Connection::open(&path).unwrap().execute_batch(&format!("{DATABASE_1}{DATABASE_2}")).unwrap();
        damage(&path);
        let length = fs::metadata(&path).unwrap().len();

        let mut started = Started::in_folder(dir.path());
        let problems = started.problems().await;
        let [StoreProblem::DatabaseDamaged(aside)] = &problems[..] else { panic!("{case}: {problems:?}") };
        assert_eq!(fs::metadata(aside).unwrap().len(), length, "{case}");
        assert_eq!((&started.stored.rows, &started.stored.may_be_held), (&vec![], &["held".into()].into()), "{case}");

        let row = Row::new(Table::Announced, "mark", Some(&NOW));
        started.writer.save(vec![row.clone()]);
        assert_eq!((started.problems().await, all_rows(dir.path())), (vec![], vec![row]), "{case}");
    }
}

#[tokio::test]
async fn a_database_of_a_newer_release_is_left_alone_and_is_a_problem() {
    let dir = folder_with(&[]);
    let sql = format!("{DATABASE_1}{DATABASE_2} PRAGMA user_version = 99;");
    rusqlite::Connection::open(database::path(dir.path())).unwrap().execute_batch(&sql).unwrap();
    let problems = Started::in_folder(dir.path()).problems().await;
    assert!(matches!(&problems[..], [StoreProblem::DatabaseNotWritten(_)]), "{problems:?}");
    assert_eq!(all_rows(dir.path()).len(), Table::ALL.len() + 2);
}
