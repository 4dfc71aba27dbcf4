//! The operator's orders to the engine, and the engine's commands to the harness.

use futures_util::future::{join, join_all};

use super::{Input, Note, Supervisor};
use crate::app::Order;
use crate::app::board::Board;
use crate::domain::SessionId;
use crate::domain::command::Command;
use crate::engine::Effects;
use crate::rpc::RpcError;

impl Supervisor {
    pub fn order(&mut self, board: &mut Board, root: &SessionId, order: Order) {
        let Some(watched) = board.runs.get_mut(root) else { return };
        let (engine, now) = (&mut watched.engine, self.now());
        let effects = match order {
            Order::Say(outgoing) => {
                let to = engine.run().root.address.clone();
                let command =
                    Command::Prompt { to, request_id: outgoing.request_id, lane: outgoing.lane, text: outgoing.text };
                Effects { commands: vec![command], ..Effects::default() }
            }
            Order::Settle { request, with } => engine.settle(&request, with),
            Order::TimeOut { request } => engine.time_out(&request, now),
            Order::Typing { request, is_typing } => return engine.typing(&request, is_typing, now),
            Order::Release => engine.release(now),
            Order::Stop => engine.stop(now),
            Order::ToggleArmed => engine.toggle_armed(now),
        };
        self.carry_out(root, watched, effects);
    }

    /// Cancels go out at once and side by side, as each millisecond lets more through. The rest keep their order.
    pub(super) fn execute(&self, root: &SessionId, commands: Vec<Command>) {
        if commands.is_empty() {
            return;
        }
        let (link, inputs, root) = (self.link.clone(), self.inputs.clone(), root.clone());
        tokio::spawn(async move {
            let run = |command: Command| {
                let (link, inputs, root) = (&link, &inputs, root.clone());
                async move {
                    let outcome = link.execute(&command).await;
                    let _ = inputs.send(Input::Executed { root, command, outcome });
                }
            };
            let (cancels, others): (Vec<_>, Vec<_>) =
                commands.into_iter().partition(|command| matches!(command, Command::Cancel { .. }));
            let in_order = async {
                for command in others {
                    run(command).await;
                }
            };
            join(in_order, join_all(cancels.into_iter().map(run))).await;
        });
    }

    pub(super) fn on_executed(
        &mut self,
        board: &mut Board,
        root: SessionId,
        command: Command,
        outcome: Result<(), RpcError>,
    ) {
        if let Command::Settle { request, .. } = &command {
            // The harness tells every client that a request is settled, except the one that settled it.
            board.requests.retain(|waiting| waiting.id != *request || outcome.is_err());
            if let Some(watched) = board.runs.get_mut(&root) {
                let effects = watched.engine.settlement_sent(request, outcome.is_ok(), self.now());
                self.carry_out(&root, watched, effects);
            }
        }
        self.notes.push(Note::Executed(root, command, outcome));
    }
}
