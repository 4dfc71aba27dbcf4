//! Steers that the harness refused. They wait here, in view, and go out in order when the agent's turn ends.

use super::Supervisor;
use crate::domain::SessionId;
use crate::domain::command::Command;
use crate::domain::link_error::RpcError;
use crate::domain::message::{Lane, Purpose};
use crate::protocol::order::Outcome;
use crate::protocol::view::Deferred;

impl Supervisor {
    /// Puts a console's message at the end of the queue. False for any other command.
    pub(super) fn defer(&mut self, root: &SessionId, command: &Command) -> bool {
        let Command::Prompt { to, request_id, text, .. } = command.clone() else { return false };
        // A single command could not show that its message still waits.
        let at = self.pending.iter().position(|it| it.commands.contains(command) && self.is_from_console(it));
        let (Some(at), Some(supervised)) = (at, self.runs.get_mut(root)) else { return false };
        if Purpose::of(&request_id) != Some(Purpose::Say) {
            return false;
        }
        let deferred = Deferred { to, request_id, text };
        (self.pending[at].commands, self.pending[at].expires) = (vec![prompt(&deferred)], None);
        supervised.deferred.push(deferred);
        self.tell_outcome(self.pending[at].ticket, Outcome::Deferred);
        self.note_urgent_news(root);
        true
    }

    /// Carries out the commands that concern the queue, and returns those that are the harness's business.
    pub(super) fn keep_back_for_deferred(&mut self, root: &SessionId, mut commands: Vec<Command>) -> Vec<Command> {
        commands.retain(|command| !self.change_deferred(root, command));
        commands
    }

    fn change_deferred(&mut self, root: &SessionId, command: &Command) -> bool {
        let Some(supervised) = self.runs.get_mut(root) else { return false };
        let queue = &mut supervised.deferred;
        let place = |id: &String| queue.iter().position(|deferred| deferred.request_id == *id);
        match command {
            // It must not overtake an earlier one, unless it is what ends a hold.
            Command::Prompt { to, .. } => {
                let must_wait = supervised.run.engine.hold().is_none() && queue.iter().any(|earlier| earlier.to == *to);
                return must_wait && self.defer(root, command);
            }
            Command::Withdraw { message_id, .. } => {
                let Some(withdrawn) = place(message_id).map(|at| queue.remove(at)) else { return false };
                self.take_command(&prompt(&withdrawn));
            }
            Command::Rewrite { message_id, text, .. } => {
                let Some(deferred) = place(message_id).map(|at| &mut queue[at]) else { return false };
                let earlier = prompt(deferred);
                deferred.text.clone_from(text);
                let awaited = self.pending.iter_mut().flat_map(|pending| &mut pending.commands);
                awaited.filter(|command| **command == earlier).for_each(|command| *command = prompt(deferred));
            }
            Command::Promote { message_id, .. } if place(message_id).is_some() => {}
            // The end of its turn would start it again.
            Command::Cancel { agent, .. } => {
                for unsent in queue.extract_if(.., |deferred| deferred.to == *agent).collect::<Vec<_>>() {
                    self.on_executed(root, prompt(&unsent), Err(RpcError::StoppedByOperator));
                }
                return false;
            }
            _ => return false,
        }
        self.take_command(command);
        true
    }

    /// A person's message lifts a hold, which one from before the hold must not.
    pub(super) fn send_deferred(&mut self, root: &SessionId) {
        let Some(supervised) = self.runs.get_mut(root).filter(|supervised| supervised.run.is_current()) else { return };
        let (engine, harness) = (&supervised.run.engine, supervised.harness);
        let is_due = |deferred: &mut Deferred| {
            engine.hold().is_none() && engine.session().agent(&deferred.to.id).is_none_or(|agent| !agent.running)
        };
        let due = supervised.deferred.extract_if(.., is_due).map(|deferred| prompt(&deferred)).collect();
        self.execute(harness, root, due);
    }
}

fn prompt(deferred: &Deferred) -> Command {
    let Deferred { to, request_id, text } = deferred.clone();
    Command::Prompt { to, request_id, lane: Lane::NextTurn, text }
}
