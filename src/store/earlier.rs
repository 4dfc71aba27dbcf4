//! Takes over the files that the processes of release 0.1 shared, before there was a daemon.
//!
//! A process of that release may still run, and write them. So they can be read any number of times, and a wake-up that
//! is still owed is left to that process. Once none runs, they are read whole and removed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::delivery::error::CallError;
use crate::delivery::outbox::Outbox;
use crate::domain::SECOND;
use crate::domain::record::{Row, StoreProblem, Table};
use crate::guards::daily::ledger::Ledger;

const NAMES: [&str; 6] = ["spending.jsonl", "outbox", "announced", "rosters", "settings", "locks"];

#[derive(Debug, Default)]
pub struct Import {
    pub rows: Vec<Row>,
    pub problems: Vec<StoreProblem>,
    /// No process of that release runs, so nothing is left out.
    pub is_whole: bool,
}

pub fn has_files(state_dir: &Path) -> bool {
    NAMES.iter().any(|name| state_dir.join(name).exists())
}

/// Call it once a whole import is in the database.
pub fn remove_files(state_dir: &Path) {
    for path in NAMES.map(|name| state_dir.join(name)) {
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    }
}

/// The last good settings under this key, for a client that comes before the first daemon.
pub fn settings(state_dir: &Path, key: &str) -> Option<String> {
    fs::read_to_string(state_dir.join("settings").join(format!("{key}.json"))).ok()
}

pub fn read(state_dir: &Path) -> Import {
    let files = |folder| fs::read_dir(state_dir.join(folder)).into_iter().flatten().flatten().map(|file| file.path());
    // Each such process keeps one of these locked.
    let is_locked = |path: PathBuf| File::open(path).is_ok_and(|file| file.try_lock().is_err());
    let mut import = Import { is_whole: !files("outbox").chain(files("rosters")).any(is_locked), ..Import::default() };
    import.take(&state_dir.join("spending.jsonl"), Import::spending);
    for (folder, ending, take) in [
        ("outbox", "jsonl", Import::outbox as Take),
        ("announced", "", Import::mark),
        ("rosters", "json", Import::roster),
        ("settings", "json", Import::settings),
    ] {
        let of_kind = files(folder).filter(|path| path.extension().unwrap_or_default() == ending);
        of_kind.for_each(|path| import.take(&path, take));
    }
    import
}

/// Takes a file's name without its ending, its text, and when it was written.
type Take = fn(&mut Import, &str, &str, i64) -> serde_json::Result<()>;

/// A torn line was always passed over.
fn lines(text: &str) -> impl Iterator<Item = Value> {
    text.lines().filter_map(|line| serde_json::from_str(line).ok())
}

impl Import {
    fn take(&mut self, path: &Path, take: Take) {
        let mut read = || {
            let (bytes, written) = (fs::read(path)?, fs::metadata(path)?.mtime() * SECOND);
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            io::Result::Ok(take(self, &name, &String::from_utf8_lossy(&bytes), written)?)
        };
        if let Some(error) = read().err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
            self.problems.push(StoreProblem::NotImported(path.into(), error.to_string()));
        }
    }

    fn add(&mut self, table: Table, key: impl ToString, value: &impl serde::Serialize) {
        self.rows.push(Row::new(table, key, Some(value)));
    }

    fn spending(&mut self, _: &str, text: &str, _: i64) -> serde_json::Result<()> {
        let mut ledger = Ledger::default();
        lines(text).try_for_each(|line| serde_json::from_value(line).map(|record| ledger.merge(record)))?;
        ledger.take_unsaved().into_iter().for_each(|(root, record)| self.add(Table::Spending, root, &record));
        Ok(())
    }

    fn outbox(&mut self, channel: &str, text: &str, written: i64) -> serde_json::Result<()> {
        use serde_json::from_value as typed;
        let mut outbox = Outbox::default();
        for mut record in lines(text) {
            let mut field = |name: &str| record.pointer_mut(name).map(Value::take).unwrap_or_default();
            match field("/record").as_str().unwrap_or_default() {
                "posted" => outbox.post(typed(field("/letter"))?),
                "trying" => outbox.begin(&typed(field("/attempt/job"))?, written),
                "tried" => {
                    let outcome = typed::<Option<CallError>>(field("/failure"))?.map_or(Ok(String::new()), Err);
                    outbox.finish(&typed(field("/attempt/job"))?, outcome, typed(field("/time"))?);
                }
                "closed" => outbox.close(&typed(field("/matter"))?),
                "tapped" => outbox.use_buttons(&typed::<String>(field("/letter"))?, &typed::<String>(field("/reply"))?),
                "whole" => {
                    let items: Vec<Value> = typed(field("/outbox/items"))?;
                    outbox = typed(field("/outbox"))?;
                    outbox.items =
                        items.into_iter().map(|item| typed(without_senders(item))).collect::<Result<_, _>>()?;
                }
                _ => {}
            }
        }
        let is_whole = self.is_whole;
        for item in outbox.items.iter().filter(|item| is_whole || item.outcome == Some(Ok(()))) {
            self.add(Table::Letters, format!("{channel} {}", item.letter.id()), item);
        }
        if is_whole {
            // The daemon names its alarms in another way, and sets its own.
            outbox.end_alarms(|_| true);
            self.add(Table::Channels, channel, &outbox);
        }
        Ok(())
    }

    fn mark(&mut self, key: &str, _: &str, written: i64) -> serde_json::Result<()> {
        self.add(Table::Announced, key, &written);
        Ok(())
    }

    /// A headless run's figures and result are read again from its log.
    fn roster(&mut self, _: &str, text: &str, written: i64) -> serde_json::Result<()> {
        #[derive(serde::Deserialize)]
        struct Roster {
            home: u64,
            watched: BTreeMap<String, u32>,
            headless: Vec<Value>,
        }
        let Roster { home, watched, headless } = serde_json::from_str(text)?;
        for (root, turn) in watched {
            self.add(Table::Watched, root, &json!({"turn": turn, "seen_at": written}));
        }
        for run in headless {
            let id = run["id"].as_str().unwrap_or_default();
            self.add(Table::Headless, id, &json!({"home": home, "began": run["began"]}));
        }
        Ok(())
    }

    fn settings(&mut self, key: &str, text: &str, _: i64) -> serde_json::Result<()> {
        self.add(Table::Settings, key, &serde_json::from_str::<Value>(text)?);
        Ok(())
    }
}

/// An item named the process that had sent it, and the one that had taken its tap.
fn without_senders(mut item: Value) -> Value {
    item["outcome"] = match item["outcome"].get(1) {
        None => Value::Null,
        Some(Value::Null) => json!({"Ok": null}),
        Some(why) => json!({"Err": why}),
    };
    item["tap"] = item["tap"][0].clone();
    item
}
