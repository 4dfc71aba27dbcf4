//! A model of the state folder, and of what a daemon keeps in memory while the disk is full.

use std::collections::BTreeMap;

use dsh_watch::domain::record::{Row, Table};
use dsh_watch::domain::{Millis, SessionId};
use dsh_watch::guards::entry::{Action, Entry};
use dsh_watch::supervisor::messages::Stored;

#[derive(Default)]
pub struct Disk {
    pub full_until: Millis,
    pub rows: BTreeMap<(Table, String), String>,
    journals: BTreeMap<SessionId, Vec<Entry>>,
    /// These die with their daemon.
    pub unwritten_rows: Vec<Row>,
    pub unwritten_entries: Vec<(SessionId, Entry)>,
}

impl Disk {
    /// Returns whether all is written.
    pub fn flush(&mut self, now: Millis) -> bool {
        if now >= self.full_until {
            for (root, entry) in self.unwritten_entries.drain(..) {
                self.journals.entry(root).or_default().push(entry);
            }
            for Row { table, key, value } in self.unwritten_rows.drain(..) {
                match value {
                    Some(value) => self.rows.insert((table, key), value),
                    None => self.rows.remove(&(table, key)),
                };
            }
        }
        self.unwritten_rows.is_empty() && self.unwritten_entries.is_empty()
    }

    pub fn journal(&self, root: &SessionId) -> Vec<Entry> {
        let unwritten = self.unwritten_entries.iter().filter(|(of, _)| of == root).map(|(_, entry)| entry);
        self.journals.get(root).into_iter().flatten().chain(unwritten).cloned().collect()
    }

    pub fn stored(&self) -> Stored {
        let row = |((table, key), value): (&(Table, String), &String)| Row {
            table: *table,
            key: key.clone(),
            value: Some(value.clone()),
        };
        let ends_in_hold = |entries: &[Entry]| {
            let last =
                entries.iter().rfind(|entry| matches!(entry.action, Action::Held { .. } | Action::Lifted { .. }));
            last.is_some_and(|entry| matches!(entry.action, Action::Held { .. }))
        };
        let held = self.journals.iter().filter(|(_, entries)| ends_in_hold(entries));
        Stored { rows: self.rows.iter().map(row).collect(), may_be_held: held.map(|(root, _)| root.clone()).collect() }
    }
}
