//! The operator's orders to the engine, and the engine's commands to the harness.

use futures_util::future::{join, join_all};

use super::{Input, Note, Supervisor};
use crate::app::Order;
use crate::app::board::Board;
use crate::app::outbox::Outgoing;
use crate::domain::SessionId;
use crate::domain::command::{Address, Command};
use crate::domain::judge::ToJudge;
use crate::domain::message::Purpose;
use crate::domain::words::tr;
use crate::rpc::RpcError;
use crate::store::locks::Typing;

/// What to tell the operator of a command that failed, unless the engine will see to it.
pub fn failure_words(command: &Command, error: &RpcError) -> Option<String> {
    let what = match command {
        Command::Prompt { request_id, .. } | Command::Inject { request_id, .. } => match Purpose::of(request_id) {
            Some(Purpose::Release) => tr("Not released"),
            Some(Purpose::Notice) => tr("A warning did not reach the model"),
            _ if matches!(command, Command::Prompt { to: Address { parent: Some(_), .. }, .. }) => {
                tr("Not sent to the sub-agent; your text is now a draft for the root")
            }
            _ => tr("Not sent; your text is kept in the draft"),
        },
        // The notice was delivered first, or the sub-agent had just ended.
        Command::Withdraw { .. } => return None,
        Command::Cancel { agent, .. } if agent.parent.is_some() && matches!(error, RpcError::Refused { .. }) => {
            return None;
        }
        Command::Cancel { .. } => tr("Could not stop the run, trying again"),
        Command::Settle { .. } => tr("Not sent; the request still waits"),
        Command::Rewrite { .. } => tr("Not changed; your text is kept in the draft"),
        Command::Promote { .. } => tr("Not promoted"),
        Command::SelectModel { .. } => tr("The model was not changed"),
        Command::PauseGoal { .. } => tr("The goal was not paused"),
        Command::ResumeGoal { .. } => tr("The goal was not resumed"),
    };
    Some(format!("{what}: {}", error.brief()))
}

impl Supervisor {
    pub fn order(&mut self, board: &mut Board, root: &SessionId, order: Order) {
        let Some(watched) = board.runs.get_mut(root) else { return };
        let (engine, now) = (&mut watched.engine, self.now());
        let effects = match order {
            Order::Say(Outgoing { request_id, lane: None, text }) => return self.inject(board, root, request_id, text),
            Order::Say(Outgoing { request_id, lane: Some(lane), text }) => {
                let command = Command::Prompt { to: engine.run().root.address.clone(), request_id, lane, text };
                return self.order(board, root, Order::Send(command));
            }
            Order::Send(command) => {
                if !self.change_deferred(board, root, &command) {
                    self.execute(root, vec![command]);
                }
                return;
            }
            Order::Settle { request, with } => engine.settle(&request, with),
            Order::TimeOut { request } => engine.time_out(&request, now),
            Order::Typing { request, is_typing } => {
                if let Some(waiting) =
                    engine.waiting().iter().find(|waiting| self.is_judged && waiting.request.id == request)
                {
                    self.judge.send(ToJudge::Typing {
                        root: root.clone(),
                        agent: waiting.request.agent.clone(),
                        is_typing,
                    });
                }
                if let Some(dir) =
                    self.access.state_dir.as_deref().filter(|_| !self.is_judged && !engine.is_enforcing())
                {
                    // If it can't be written, the enforcer's clock runs on; the journal's banner tells of such a disk.
                    let _ = Typing::write(dir, root, &request, is_typing, now);
                }
                return engine.typing(&request, is_typing, now);
            }
            Order::Release => engine.release(now),
            Order::Stop => engine.stop(now),
            Order::ToggleArmed => engine.toggle_armed(now),
        };
        self.carry_out(root, watched, effects);
    }

    /// For a stop by a process that is not the enforcer, and stays only until the run rests.
    pub fn keep_stopping(&mut self, root: &SessionId) {
        self.tracked.get_mut(root).into_iter().for_each(|tracked| tracked.keeps_stopping = true);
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
        if outcome == Err(RpcError::SteerRefused) && self.defer(board, &root, &command) {
            return;
        }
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
