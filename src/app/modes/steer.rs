//! Writing a message to the run's root. The draft is in the run's outbox, so it outlasts this mode.

use crossterm::event::{KeyCode, KeyEvent};

use super::{Hint, Mode, fixed};
use crate::app::editor::{Editor, is_ctrl, is_escape, is_plain_enter};
use crate::app::{App, Intent};
use crate::domain::SessionId;
use crate::domain::catalog::SlashCommand;
use crate::domain::command::{Command, slash_line};
use crate::domain::message::Lane;
use crate::protocol::order::Order;
use crate::words::tr;

impl App {
    pub(super) fn steer_hints(&self) -> Vec<Hint> {
        let is_running = self.focused_run().is_some_and(|run| run.engine.session().root.running);
        if self.outbox().is_some_and(|outbox| slash_line(&outbox.draft.as_typed()).is_some())
            || !self.completions().is_empty()
        {
            return fixed([("Enter", tr("run-command")), ("Tab", tr("complete")), ("Esc", tr("keep-draft"))]);
        }
        let send = [("Enter", if is_running { tr("steer-now") } else { tr("send") }), ("Tab", tr("next-turn"))];
        let inject = self.board().view.plugin.guards().then_some(("Ctrl-o", tr("inject")));
        fixed(send.into_iter().chain(inject).chain([("Ctrl-j", tr("new-line")), ("Esc", tr("keep-draft"))]))
    }

    pub(super) fn in_steer(&mut self, key: KeyEvent) -> Vec<Intent> {
        let Some(root) = self.focus().cloned() else { return Vec::new() };
        let command = slash_line(&self.outbox_of(&root).draft.as_typed());
        let lane = match key.code {
            KeyCode::Tab if command.is_some() || !self.completions().is_empty() => return self.complete(&root),
            _ if is_plain_enter(key) && command.is_some() => {
                return self.run_command(root, command.unwrap_or_default());
            }
            _ if is_escape(key) => None,
            _ if is_plain_enter(key) => Some(Some(Lane::NextStep)),
            KeyCode::Tab => Some(Some(Lane::NextTurn)),
            _ if is_ctrl(key, 'o') => Some(None),
            _ => {
                self.outbox_of(&root).draft.press(key);
                self.mode = Mode::Steer;
                return self.ask_slash_commands();
            }
        };
        let Some(outgoing) = lane.and_then(|lane| self.outbox_of(&root).send(lane)) else { return Vec::new() };
        self.stream.scroll.cursor = None;
        // Leave the review, since the agent's answer shows in the stream.
        self.review = None;
        self.order(Order::Say(outgoing))
    }

    fn run_command(&mut self, root: SessionId, line: String) -> Vec<Intent> {
        (self.outbox_of(&root).draft, self.stream.scroll.cursor) = (Editor::default(), None);
        self.order(Order::Send(Command::Slash { root, line }))
    }

    /// The draft's first word, where that may become a command's name.
    fn begun_name(&self) -> Option<String> {
        let first_line = self.outbox()?.draft.0.lines().first()?.strip_prefix('/')?;
        Some(first_line.split(' ').next()?.to_lowercase())
    }

    pub(in crate::app) fn ask_slash_commands(&self) -> Vec<Intent> {
        let is_wanted = self.begun_name().is_some_and(|name| name.is_empty() || self.slash_commands.is_empty());
        Vec::from_iter(is_wanted.then_some(Intent::AskSlashCommands))
    }

    /// The commands that the draft may mean.
    pub fn completions(&self) -> Vec<&SlashCommand> {
        let Some(name) = self.begun_name() else { return Vec::new() };
        self.slash_commands.iter().filter(|command| command.name.starts_with(&name)).collect()
    }

    /// Completes the command's name as far as all candidates agree.
    fn complete(&mut self, root: &SessionId) -> Vec<Intent> {
        self.mode = Mode::Steer;
        let names = Vec::from_iter(self.completions().iter().map(|command| format!("/{} ", command.name)));
        let Some(first) = names.first() else { return Vec::new() };
        let is_shared =
            |end: &usize| first.get(..*end).is_some_and(|start| names.iter().all(|name| name.starts_with(start)));
        let shared = &first[..(0..=first.len()).rfind(is_shared).unwrap_or(0)];
        let draft = &mut self.outbox_of(root).draft;
        if !draft.as_typed().contains(char::is_whitespace) {
            *draft = Editor::with_text(shared);
        }
        Vec::new()
    }
}
