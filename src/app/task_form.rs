//! A new task while it is being written.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Map, json};

use super::editor::Editor;
use crate::domain::prices::Prices;
use crate::domain::queue::{Offer, Request};
use crate::domain::text::one_line;
use crate::domain::when::When;
use crate::domain::{Millis, SessionId};
use crate::guards::cost_fuse::BUDGET_KEY;
use crate::guards::tasks::CHECK_KEY;
use crate::words::{phrase, tr};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Field {
    #[default]
    Task,
    Machine,
    Folder,
    Model,
    Permission,
    Budget,
    Check,
    Start,
}

/// Each field with its label, and what it means when it is empty.
pub const FIELDS: [(Field, &str, &str); 8] = [
    (Field::Task, phrase("field-task"), phrase("field-task-empty")),
    (Field::Machine, phrase("field-machine"), phrase("field-folder-empty")),
    (Field::Folder, phrase("field-folder"), phrase("field-folder-empty")),
    (Field::Model, phrase("field-model"), phrase("harness-default")),
    (Field::Permission, phrase("field-permission"), phrase("harness-default")),
    (Field::Budget, phrase("field-budget"), phrase("field-budget-empty")),
    (Field::Check, phrase("field-check"), phrase("field-check-empty")),
    (Field::Start, phrase("field-start"), phrase("field-start-empty")),
];

#[derive(Debug, Default)]
pub struct TaskForm {
    pub field: Field,
    editors: [Editor; FIELDS.len()],
    /// The index of the task's harness among the boards.
    pub machine: usize,
    /// `None` until that harness has answered.
    pub offer: Option<Offer>,
    /// The run that the task may be made to wait for, with the words of that choice.
    pub after: Option<(SessionId, String)>,
    /// The id of a request that has had no answer. A resend keeps the id, so that the task is queued once.
    pub sent: Option<SessionId>,
    pub mistake: Option<String>,
}

impl TaskForm {
    pub fn editor(&self, field: Field) -> &Editor {
        &self.editors[field as usize]
    }

    pub fn editor_mut(&mut self, field: Field) -> &mut Editor {
        &mut self.editors[field as usize]
    }

    /// Only the task has several lines.
    pub fn paste(&mut self, text: &str) -> bool {
        let field = self.field;
        let text = if field == Field::Task {
            text.to_owned()
        } else {
            text.trim_end_matches(['\r', '\n']).replace(['\r', '\n'], " ")
        };
        field == Field::Machine || self.editor_mut(field).paste(&text)
    }

    /// The next task mostly goes where this one went, so its folder and its terms stay. A check would fail in another project.
    pub fn clear(&mut self) {
        for field in [Field::Task, Field::Check, Field::Start] {
            *self.editor_mut(field) = Editor::default();
        }
        (self.field, self.sent, self.mistake) = (Field::Task, None, None);
    }

    /// The error names the field that has a mistake.
    pub fn request(&self, prices: &Prices, zone: &TimeZone, now: Millis) -> Result<Request, (Field, String)> {
        let given = |field| Some(self.editor(field).text()).filter(|text| !text.is_empty());
        let text = given(Field::Task).ok_or_else(|| (Field::Task, tr("write-task-first").into()))?;
        let cwd = given(Field::Folder).filter(|folder| folder.starts_with(['/', '~']));
        let cwd = cwd.ok_or_else(|| (Field::Folder, tr("folder-must-be-whole-path").into()))?;
        let mut settings = Map::from_iter(given(Field::Check).map(|command| (CHECK_KEY.into(), command.into())));
        if let Some(text) = given(Field::Budget) {
            let mistake = || (Field::Budget, tr!("budget-is-no-amount", text = one_line(&text, 40)));
            settings.insert(BUDGET_KEY.into(), json!(prices.amount(&text).ok_or_else(mistake)?));
        }
        let start = given(Field::Start).filter(|start| !["now", tr("now")].contains(&&*start.to_lowercase()));
        let after =
            self.after.as_ref().filter(|(_, words)| Some(words) == start.as_ref()).map(|(root, _)| root.to_string());
        let moment = Timestamp::from_millisecond(now).unwrap_or_default();
        let at = if after.is_some() { None } else { start.map(|start| When::parse(&start, moment, zone)) };
        Ok(Request {
            id: self.sent.clone().unwrap_or_else(Request::new_id),
            model: given(Field::Model),
            permission: given(Field::Permission),
            at: at.transpose().map_err(|why| (Field::Start, why))?,
            text,
            cwd,
            settings,
            after,
            ..Request::default()
        })
    }
}
