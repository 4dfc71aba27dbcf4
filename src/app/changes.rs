//! What the console has read of the changes of the run in focus, and what it has yet to read.

use super::hunks::Hunks;
use super::{App, Mode, Page};
use crate::domain::changes::{Brief, ChangedFile, Changes, FileDiff, RunFacts, Source};
use crate::domain::{Millis, SessionId};

/// Where the operator is among a run's changes.
#[derive(Debug, Default)]
pub struct Review {
    /// `None` is the whole run.
    pub turn: Option<u32>,
    /// The selected file, by path and not by index, since the list changes while the run works.
    pub file: Option<String>,
    /// The first line of its diff in view, and how many lines were in view in the last frame.
    pub top: usize,
    pub page: usize,
    /// The width of the list of files, which tells a click on a file from one on the diff.
    pub files_width: u16,
}

/// What a read of changes is for. A new read starts whenever this differs from the last one.
#[derive(Clone, Debug, PartialEq)]
pub struct ChangesWanted {
    pub run: RunFacts,
    pub turn: Option<u32>,
    /// A run at work is to get a checkpoint first.
    pub is_fresh: bool,
    size: Option<Brief>,
    /// When the run came to rest. `None` while it works.
    rested: Option<Millis>,
    refreshes: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DiffWanted {
    pub root: SessionId,
    pub turn: Option<u32>,
    pub name: String,
    /// How many lists of changes had been read when this was asked for. A newer list makes the diff stale.
    lists_read: u32,
}

#[derive(Debug)]
pub enum Shown {
    Hunks(Hunks),
    Binary,
    Withheld,
}

impl From<FileDiff> for Shown {
    fn from(diff: FileDiff) -> Self {
        match diff {
            FileDiff::Hunks(text) => Self::Hunks(Hunks::new(text)),
            FileDiff::Binary => Self::Binary,
            FileDiff::Withheld => Self::Withheld,
        }
    }
}

/// The changes and the diff that were last asked for, and those that were last read.
#[derive(Debug, Default)]
pub struct Workspace {
    refreshes: u32,
    lists_read: u32,
    asked: Option<ChangesWanted>,
    list: Option<(SessionId, Option<u32>, Result<Changes, String>)>,
    /// The turns that changed a file. They are kept from the whole run's list, as one turn's list lacks them.
    pub turns: Vec<u32>,
    asked_diff: Option<DiffWanted>,
    diff: Option<(DiffWanted, Result<Shown, String>)>,
}

impl Workspace {
    pub fn want_fresh(&mut self) {
        self.refreshes += 1;
    }

    pub fn take_changes(&mut self, wanted: ChangesWanted, read: Result<Changes, String>) {
        if wanted.turn.is_none() {
            self.turns = read.as_ref().map(|changes| changes.turns.clone()).unwrap_or_default();
        }
        (self.list, self.lists_read) = (Some((wanted.run.root, wanted.turn, read)), self.lists_read + 1);
    }

    pub fn take_diff(&mut self, wanted: DiffWanted, read: Result<Shown, String>) {
        self.diff = Some((wanted, read));
    }
}

impl App {
    fn turn_in_view(&self) -> Option<u32> {
        self.review.as_ref().and_then(|review| review.turn)
    }

    /// The changes of the run in focus, or of the turn that is being reviewed. `None` until they are read.
    pub fn changes(&self) -> Option<&Result<Changes, String>> {
        let (root, turn, read) = self.workspace.list.as_ref()?;
        (Some(root) == self.focus() && *turn == self.turn_in_view()).then_some(read)
    }

    /// [`Self::changes`], if they were read without an error.
    pub fn loaded_changes(&self) -> Option<&Changes> {
        self.changes()?.as_ref().ok()
    }

    /// The file whose diff has the screen, and its place in the list.
    pub fn reviewed_file(&self) -> Option<(usize, &ChangedFile)> {
        let (review, files) = (self.review.as_ref()?, &self.loaded_changes()?.files);
        let at = files.iter().position(|file| Some(&file.path) == review.file.as_ref()).unwrap_or(0);
        Some((at, files.get(at)?))
    }

    /// The diff of the reviewed file. A stale one stays while the next is read.
    pub fn diff(&self) -> Option<&Result<Shown, String>> {
        let ((read, diff), wanted) = (self.workspace.diff.as_ref()?, self.diff_wanted()?);
        (*read == DiffWanted { lists_read: read.lists_read, ..wanted }).then_some(diff)
    }

    fn diff_wanted(&self) -> Option<DiffWanted> {
        self.loaded_changes().filter(|changes| changes.source == Source::Checkpoints)?;
        let (root, name) = (self.focus()?.clone(), self.reviewed_file()?.1.path.clone());
        Some(DiffWanted { root, turn: self.turn_in_view(), name, lists_read: self.workspace.lists_read })
    }

    /// The read to start now, if any. A working run is read again when its size changes or the operator asks.
    pub fn changes_to_read(&mut self) -> Option<ChangesWanted> {
        let row = self.focused_row()?;
        let state = row.state.as_ref().filter(|state| state.is_whole)?;
        let is_looked_at = self.review.is_some() || matches!(self.mode, Mode::Page { page: Page::Result, .. });
        if state.is_running && !is_looked_at && row.changes.is_none() {
            return None;
        }
        let asked = self.workspace.asked.as_ref();
        let refreshes = self.workspace.refreshes;
        let wanted = ChangesWanted {
            run: state.facts.clone()?,
            turn: self.turn_in_view(),
            is_fresh: !state.is_running || asked.map_or(is_looked_at, |asked| asked.refreshes != refreshes),
            size: row.changes.clone(),
            rested: (!state.is_running).then_some(state.alive_at),
            refreshes,
        };
        let key = |it: &ChangesWanted| (it.run.root.clone(), it.turn, it.size.clone(), it.rested, it.refreshes);
        (asked.map(key) != Some(key(&wanted))).then(|| self.workspace.asked.insert(wanted).clone())
    }

    pub fn diff_to_read(&mut self) -> Option<DiffWanted> {
        let wanted = self.diff_wanted().filter(|wanted| self.workspace.asked_diff.as_ref() != Some(wanted))?;
        Some(self.workspace.asked_diff.insert(wanted).clone())
    }
}
