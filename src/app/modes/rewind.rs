//! A rewind from the console. It is `dsh-watch rewind` that makes the plan and carries it out, on the run's machine.

use crossterm::event::{KeyCode, KeyEvent};

use super::{Hint, Mode, fixed};
use crate::app::editor::is_escape;
use crate::app::keys::Action;
use crate::app::scroll::Scroll;
use crate::app::{App, Intent};
use crate::domain::{Millis, SessionId};
use crate::words::tr;

/// A key this soon after the plan appeared was pressed before it could be read.
const READING: Millis = 300;

#[derive(Debug)]
pub struct Rewind {
    root: SessionId,
    scope: Scope,
    pub stage: Stage,
    pub scroll: Scroll,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Scope {
    All,
    /// One file, by its absolute path.
    File(String),
    Undo,
}

#[derive(Debug)]
pub enum Stage {
    Planning,
    /// What the rewind would do. Without the digest of a plan there is nothing to agree to.
    Shown {
        text: String,
        plan: Option<String>,
        since: Millis,
    },
    Working,
}

impl App {
    pub(super) fn plan_rewind(&mut self, root: SessionId, scope: Scope) -> Vec<Intent> {
        let rewind = Rewind { root, scope, stage: Stage::Planning, scroll: Scroll::default() };
        self.call_rewind(rewind, &["--preview".into()])
    }

    /// Calls `dsh-watch rewind`. While one turn is being reviewed, the rewind goes back to before that turn.
    fn call_rewind(&mut self, rewind: Rewind, flags: &[String]) -> Vec<Intent> {
        let turn = self.review.as_ref().and_then(|review| review.turn).map(|turn| format!("--turn={turn}"));
        let mut arguments = vec!["rewind".to_owned(), format!("--session={}", rewind.root)];
        arguments.extend_from_slice(flags);
        match &rewind.scope {
            Scope::All => arguments.extend(turn),
            Scope::File(path) => arguments.extend(turn.into_iter().chain(["--".into(), path.clone()])),
            Scope::Undo => arguments.push("--undo".into()),
        }
        self.mode = Mode::Rewind(rewind);
        vec![Intent::Rewind(arguments)]
    }

    /// Takes what the call has printed, and the digest of the plan that it shows.
    pub fn rewind_answered(&mut self, text: String, plan: Option<String>, has_failed: bool, now: Millis) {
        match &mut self.mode {
            Mode::Rewind(Rewind { stage: stage @ Stage::Planning, .. }) => {
                *stage = Stage::Shown { text, plan, since: now }
            }
            Mode::Rewind(Rewind { stage: stage @ Stage::Working, .. }) if has_failed => {
                *stage = Stage::Shown { text, plan: None, since: now }
            }
            Mode::Rewind(Rewind { stage: Stage::Working, scope, .. }) => {
                let key = self.keys.name(Action::Rewind);
                let words =
                    if *scope == Scope::Undo { tr("rewind-was-undone").into() } else { tr!("files-are-put-back", key) };
                self.mode = Mode::Browse;
                self.tell(words, now);
            }
            _ => return,
        }
        self.workspace.want_fresh();
    }

    /// What else could be planned, with its key and its words.
    fn other_scopes(&self, rewind: &Rewind) -> Vec<(&'static str, Scope, &'static str)> {
        let changes = self.loaded_changes();
        let file = changes
            .filter(|changes| changes.files.len() > 1)
            .zip(self.reviewed_file().filter(|(_, it)| !it.is_rewound))
            .and_then(|(all, (_, file))| {
                Some(Scope::File(std::path::Path::new(all.folders.first()?).join(&file.path).to_str()?.into()))
            });
        let scopes = [
            Some(("a", Scope::All, tr("all-files"))),
            file.map(|file| ("f", file, tr("only-this-file"))),
            changes.filter(|changes| changes.rewound > 0).map(|_| ("u", Scope::Undo, tr("undo-last-rewind"))),
        ];
        scopes.into_iter().flatten().filter(|(_, scope, _)| *scope != rewind.scope).collect()
    }

    pub(super) fn in_rewind(&mut self, mut rewind: Rewind, key: KeyEvent, now: Millis) -> Vec<Intent> {
        let is_pressed = |name: &str| key.code.as_char().is_some_and(|pressed| name.starts_with(pressed));
        let other = self.other_scopes(&rewind).into_iter().find(|(name, ..)| is_pressed(name));
        match (&rewind.stage, other) {
            // No key closes a rewind that is under way, or its outcome would be lost.
            (Stage::Working, _) => {}
            _ if is_escape(key) || matches!(key.code, KeyCode::Char('n' | 'q')) => return Vec::new(),
            (Stage::Shown { plan: Some(plan), since, .. }, _) if is_pressed("y") && now - since >= READING => {
                let flags = ["--yes".to_owned(), format!("--plan={plan}")];
                return self.call_rewind(Rewind { stage: Stage::Working, ..rewind }, &flags);
            }
            (Stage::Shown { .. }, Some((_, scope, _))) => return self.plan_rewind(rewind.root, scope),
            _ => self.keys.action(key).into_iter().for_each(|action| rewind.scroll.apply_to_text(action)),
        }
        self.mode = Mode::Rewind(rewind);
        Vec::new()
    }

    pub(super) fn rewind_hints(&self, rewind: &Rewind) -> Vec<Hint> {
        let Stage::Shown { plan, .. } = &rewind.stage else {
            return fixed(matches!(rewind.stage, Stage::Planning).then(|| ("Esc", tr("cancel"))));
        };
        let others = self.other_scopes(rewind).into_iter().map(|(key, _, words)| (key, words));
        let leave = ("Esc", if plan.is_some() { tr("leave-it") } else { tr("close") });
        fixed(plan.as_ref().map(|_| ("y", tr("do-it"))).into_iter().chain(others).chain([leave]))
    }
}
