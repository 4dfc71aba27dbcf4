//! When an order has had its effect, and the words for what it did or why it failed.

use super::Supervisor;
use crate::domain::command::{Address, Command};
use crate::domain::grant::Grant;
use crate::domain::link_error::RpcError;
use crate::domain::message::Purpose;
use crate::domain::result::ResultKind;
use crate::domain::{Millis, SessionId};
use crate::engine::{Hold, Waiting};
use crate::guards::GateId;
use crate::guards::entry::{Action, Target};
use crate::protocol::order::Outcome;
use crate::words::tr;

/// What an order is waited on for, with what its receipt needs to know of the run as it was before.
#[derive(Debug)]
pub(super) enum Effect {
    None,
    /// `is_context`: the message starts no turn.
    Said {
        hold: Option<Box<Hold>>,
        is_context: bool,
    },
    Released {
        gate: GateId,
        grant: Option<Grant>,
        target: Target,
    },
    Resumed {
        was: Option<ResultKind>,
    },
    Stopped {
        was_stopped: bool,
        jobs_end_by: Millis,
    },
    /// With the number of slash commands that had ended before, and when its receipt no longer waits for its words.
    Commanded(u32, Millis),
    Settled {
        waiting: Box<Waiting>,
        since: Millis,
    },
}

impl Supervisor {
    /// `None` until the run shows the effect.
    pub(super) fn receipt(&self, root: &SessionId, effect: &Effect) -> Option<String> {
        let (supervised, harness, now) = self.run_in_memory(root)?;
        let (engine, view) = (&supervised.run.engine, self.run_view(harness, root, true)?);
        let (title, is_guarded) = (&view.listing.title, view.protection.by.is_some());
        let mut sentences = Vec::new();
        match effect {
            Effect::None => {}
            Effect::Said { hold, is_context } => {
                sentences.push(tr!("sent-to-title", title));
                sentences.extend(effect_of_message(hold.as_deref(), *is_context, !engine.waiting().is_empty()));
            }
            Effect::Commanded(before, until) => sentences.push(match &engine.session().last_command {
                (count, said) if count > before && !said.is_empty() => said.clone(),
                (count, _) if count > before => tr("slash-command-is-done").into(),
                _ if now < *until => return None,
                _ => tr("slash-command-is-at-work").into(),
            }),
            Effect::Released { target, .. } if target.hold.is_some() && engine.target() == *target => return None,
            Effect::Released { gate, grant, .. } => {
                let (what, name) = (if gate.covers_all_runs() { tr("all-runs") } else { title }, gate.name());
                sentences.push(match grant {
                    Some(grant) => tr!("released-what-gate-for-grant-more", what, gate = name, grant),
                    None => tr!("released-what-gate", what, gate = name),
                });
                sentences.extend((!is_guarded).then(|| tr("nothing-on-this-machine-guards-it-now").into()));
            }
            Effect::Resumed { was } => {
                sentences.push(tr!("resumed-title-was", title, was = was.map_or("", ResultKind::name)));
                sentences.extend((!is_guarded).then(|| tr("unless-console-or-guard-takes-it-up").into()));
            }
            Effect::Stopped { was_stopped: true, .. } => sentences.push(tr!("title-is-already-stopped", title)),
            Effect::Stopped { jobs_end_by, .. } => {
                if !engine.is_at_rest(now) || (!engine.jobs_left().is_empty() && now < *jobs_end_by) {
                    return None;
                }
                sentences.push(tr!("stopped-title", title));
                sentences.extend(engine.words_on_jobs());
                let latch = tr("nothing-on-this-machine-guards");
                sentences.extend((!is_guarded).then(|| latch.into()));
            }
            // The harness says `ok` even to an answer that came second, so its log must show that the wait is over.
            Effect::Settled { waiting, since } => {
                let call = waiting.call.as_ref();
                let open = call.and_then(|call| engine.session().open_call(&call.id));
                let mut newer = supervised.run.entries.iter().filter(|entry| entry.time >= *since);
                let is_over = match waiting.request.is_plan_gate() {
                    true => {
                        newer.any(|entry| matches!(entry.action, Action::PlanDecided { .. } | Action::Settled { .. }))
                    }
                    false => open.is_none_or(|open| !open.call.asks_person() && open.approval_since.is_none()),
                };
                // Behind another machine's plugin, no entry tells of its card.
                let is_untold = waiting.request.is_plan_gate() && supervised.hooks.is_none();
                if !is_over && !is_untold {
                    return None;
                }
                sentences.push(waiting.subject());
            }
        }
        Some(sentences.join(tr("between-sentences")))
    }
}

fn effect_of_message(hold: Option<&Hold>, is_context: bool, has_request: bool) -> Vec<String> {
    let sentences: &[&str] = match hold {
        Some(hold) if hold.finding.gate().covers_all_runs() => &[tr("daily-budget-holds-run")],
        Some(_) if is_context => &[tr("run-is-still-held")],
        Some(hold) if hold.stopped_goal && !hold.lets_goal_outlive_steer() => {
            &[tr("that-ends-its-hold"), tr("its-goal-stays-stopped")]
        }
        Some(_) => &[tr("that-ends-its-hold")],
        None if has_request => &[tr("model-reads-it-once-waiting-request")],
        None => &[],
    };
    sentences.iter().map(ToString::to_string).collect()
}

/// What to tell the operator of a command that failed, unless the engine will see to it.
pub(super) fn failure(command: &Command, error: &RpcError) -> Option<Outcome> {
    let what = match command {
        Command::Prompt { request_id, .. } | Command::Inject { request_id, .. } => match Purpose::of(request_id) {
            Some(Purpose::Release) => tr("not-released"),
            Some(Purpose::Resume) => tr("run-was-not-resumed"),
            Some(Purpose::Notice) => tr("warning-did-not-reach-model"),
            _ if matches!(command, Command::Prompt { to: Address { parent: Some(_), .. }, .. }) => {
                tr("not-sent-to-sub-agent")
            }
            _ => tr("not-sent-your-text-is-kept"),
        },
        // The notice was delivered first, or the sub-agent had just ended.
        Command::Withdraw { .. } => return None,
        Command::Cancel { agent, .. } if agent.parent.is_some() && matches!(error, RpcError::Refused { .. }) => {
            return None;
        }
        Command::KillJob { .. } if matches!(error, RpcError::Refused { .. }) => return None,
        Command::Cancel { .. } if matches!(error, RpcError::NoSuchMethod { .. }) => tr("could-not-stop-run"),
        Command::Cancel { .. } | Command::KillJob { .. } => tr("could-not-stop-run-trying-again"),
        Command::Settle { .. } => tr("your-decision-was-not-confirmed"),
        Command::Rewrite { .. } => tr("not-changed-your-text-is-kept"),
        Command::Promote { .. } => tr("not-promoted"),
        Command::Slash { .. } => tr("slash-command-did-not-run"),
        Command::SelectModel { .. } => tr("model-was-not-changed"),
        Command::PauseGoal { .. } => tr("goal-was-not-paused"),
        Command::ResumeGoal { .. } | Command::ExtendGoal { .. } => tr("goal-was-not-resumed"),
    };
    Some(Outcome::Failed { what: what.into(), cause: Some(error.to_string()) })
}
