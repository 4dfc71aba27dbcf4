//! Keys in the form for a new task.

use std::cmp::Reverse;
use std::collections::HashSet;

use crossterm::event::{KeyCode, KeyEvent};

use super::{Hint, Mode, fixed};
use crate::app::editor::{Editor, is_ctrl, is_escape, is_plain_enter};
use crate::app::scroll::wrapping_step;
use crate::app::task_form::{FIELDS, Field};
use crate::app::{App, Intent};
use crate::domain::Millis;
use crate::domain::text::{capitalized, one_line};
use crate::protocol::queue::{Accepted, QueueOrder, Refusal};
use crate::words::tr;

const FOLDERS_OFFERED: usize = 20;

impl App {
    /// A task that was begun is taken up as it was left. A new one starts in the folder of the run in focus.
    pub(super) fn open_task_form(&mut self) -> Vec<Intent> {
        if self.task_form.editor(Field::Task).is_blank() {
            let row = self.focused_row();
            let after = row
                .filter(|row| !row.is_over())
                .map(|row| (row.id().clone(), tr!("waits-after", run = one_line(&row.listing.title, 40))));
            let folder = row.map(|row| row.listing.cwd.clone());
            self.choose_machine(self.machine());
            let folder = folder.or_else(|| self.choices(Field::Folder).into_iter().next()).unwrap_or_default();
            let form = &mut self.task_form;
            (*form.editor_mut(Field::Folder), form.after, form.field) = (Editor::offering(&folder), after, Field::Task);
        }
        self.mode = Mode::NewTask;
        vec![Intent::AskOffer]
    }

    fn choose_machine(&mut self, at: usize) {
        let form = &mut self.task_form;
        if std::mem::replace(&mut form.machine, at) != at {
            (form.offer, form.after) = (None, None);
        }
        *form.editor_mut(Field::Machine) = Editor::offering(self.boards[at].label());
    }

    pub fn task_fields(&self) -> impl Iterator<Item = (Field, &'static str, &'static str)> {
        FIELDS.into_iter().filter(|(field, ..)| *field != Field::Machine || self.boards.len() > 1)
    }

    /// The values that the arrows cycle through in this field. An empty one is the default.
    pub fn choices(&self, field: Field) -> Vec<String> {
        let (form, board) = (&self.task_form, &self.boards[self.task_form.machine]);
        let (default, offer) = ([String::new()].into_iter(), form.offer.iter());
        match field {
            Field::Machine => self.boards.iter().map(|board| board.label().to_owned()).collect(),
            Field::Folder => {
                let mut rows = Vec::from_iter(board.rows.all().map(|row| &row.listing));
                rows.sort_by_key(|listing| Reverse(listing.prompted_at));
                let own = if board.is_far() { None } else { self.own_folder.as_ref() };
                let mut seen = HashSet::new();
                let folders = own.into_iter().chain(rows.into_iter().map(|listing| &listing.cwd));
                let folders = folders.filter(|folder| !folder.is_empty() && seen.insert(*folder));
                folders.take(FOLDERS_OFFERED).cloned().collect()
            }
            Field::Model => default.chain(offer.flat_map(|it| &it.models).map(ToString::to_string)).collect(),
            Field::Permission => default.chain(offer.flat_map(|it| it.permissions.clone())).collect(),
            Field::Start => {
                default.chain(form.after.clone().map(|(_, words)| words)).chain(["off-peak".into()]).collect()
            }
            Field::Task | Field::Budget | Field::Check => Vec::new(),
        }
    }

    /// Where the field's text stands among its choices. Once that is something typed, the arrows move the cursor.
    pub fn chosen(&self, field: Field) -> Option<(usize, Vec<String>)> {
        let (choices, editor) = (self.choices(field), self.task_form.editor(field));
        let at = choices.iter().position(|choice| *choice == editor.text());
        let at = at.or((editor.is_blank() && !choices.is_empty()).then(|| choices.len() - 1))?;
        Some((at, choices))
    }

    pub(super) fn in_new_task(&mut self, key: KeyEvent, now: Millis) -> Vec<Intent> {
        if is_escape(key) {
            return Vec::new();
        }
        (self.mode, self.task_form.mistake) = (Mode::NewTask, None);
        let (field, fields) = (self.task_form.field, Vec::from_iter(self.task_fields().map(|(field, ..)| field)));
        let has_lines = self.task_form.editor(field).0.lines().len() > 1;
        let makes_line = key.code == KeyCode::Enter || is_ctrl(key, 'j');
        match (key.code, self.chosen(field)) {
            _ if is_plain_enter(key) => return self.send_task(now),
            (KeyCode::Up | KeyCode::Down, _) if has_lines => self.task_form.editor_mut(field).press(key),
            (KeyCode::Tab | KeyCode::BackTab | KeyCode::Up | KeyCode::Down, _) => {
                let at = fields.iter().position(|other| *other == field).unwrap_or(0);
                let forwards = matches!(key.code, KeyCode::Tab | KeyCode::Down);
                self.task_form.field = fields[wrapping_step(at, fields.len(), forwards)];
            }
            (KeyCode::Left | KeyCode::Right, Some((at, choices))) => {
                let next = wrapping_step(at, choices.len(), key.code == KeyCode::Right);
                *self.task_form.editor_mut(field) = Editor::offering(&choices[next]);
                if field == Field::Machine {
                    self.choose_machine(next);
                    let folder = self.choices(Field::Folder).into_iter().next().unwrap_or_default();
                    *self.task_form.editor_mut(Field::Folder) = Editor::offering(&folder);
                    return vec![Intent::AskOffer];
                }
            }
            _ if field == Field::Machine || (makes_line && field != Field::Task) => {}
            _ => self.task_form.editor_mut(field).press(key),
        }
        Vec::new()
    }

    fn send_task(&mut self, now: Millis) -> Vec<Intent> {
        let (board, form) = (&self.boards[self.task_form.machine], &mut self.task_form);
        let request = match form.request(&board.rules.prices, &self.zone, now) {
            Ok(_) if board.outage().is_some() => Err((form.field, tr("task-needs-link").into())),
            request => request,
        };
        match request {
            Ok(request) => {
                (form.sent, form.mistake) = (Some(request.id.clone()), None);
                let moment = jiff::Timestamp::from_millisecond(now).unwrap_or_default();
                let order = QueueOrder {
                    tasks: vec![request],
                    is_dry_run: false,
                    utc_offset: self.zone.to_offset(moment).seconds(),
                };
                vec![Intent::Queue(form.machine, order)]
            }
            Err((field, why)) => {
                (form.field, form.mistake) = (field, Some(why));
                Vec::new()
            }
        }
    }

    pub fn task_answered(&mut self, answer: Result<Vec<Accepted>, Refusal>, now: Millis) {
        match answer.map(|mut accepted| accepted.pop()) {
            Ok(Some(task)) if self.task_form.sent.as_ref() == Some(&task.id) => {
                self.task_form.clear();
                if matches!(self.mode, Mode::NewTask) {
                    self.mode = Mode::Browse;
                }
                let words = [tr!("title-is-queued", title = one_line(&task.title, 40))].into_iter().chain(task.notes);
                self.tell(Vec::from_iter(words).join(tr("between-sentences")), now);
                self.list.awaited = Some(task.id);
            }
            Ok(_) => {}
            Err(Refusal { why, .. }) => {
                // The lines after the first tell a command line what to do, unless they list choices.
                let mut lines = why.lines();
                let why = String::from_iter(lines.next().into_iter().chain(lines.filter(|line| line.starts_with(' '))));
                if !matches!(self.mode, Mode::NewTask) {
                    self.complain(tr!("task-was-not-queued-why", why));
                }
                (self.task_form.sent, self.task_form.mistake) = (None, Some(capitalized(&why)));
            }
        }
    }

    pub(super) fn new_task_hints(&self) -> Vec<Hint> {
        let field = self.task_form.field;
        let choose = self.chosen(field).filter(|(_, choices)| choices.len() > 1).map(|_| ("← →", tr("choose")));
        let line = (field == Field::Task).then(|| ("Ctrl-j", tr("new-line")));
        let onward = [("Enter", tr("queue-it")), ("Tab", tr("next-field"))];
        fixed(onward.into_iter().chain(choose).chain(line).chain([("Esc", tr("keep-draft"))]))
    }
}
