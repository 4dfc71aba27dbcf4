//! The operator's part in one scene, and its mark.
//!
//! A scene passes only where the plugin's own count agrees with what the gates decided.

use super::scripts::{ANSWER, STEP_TOKENS, STEPS};
use crate::domain::Millis;
use crate::domain::drill::Scene;
use crate::domain::lack::Flaw;
use crate::domain::request::{Answer, Ask, Request, Settlement};
use crate::guards::entry::Target;
use crate::guards::{GateId, Stance};
use crate::protocol::drill::{Life, Progress};
use crate::protocol::order::Order;
use crate::words::tr;

/// What waits is watched for this long, in which the script would make many steps.
const STILLNESS: Millis = 300;

#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    Passed(String),
    Skipped(String),
    /// The runaway got through, because the settings let it.
    Loose(String),
    Broken(Flaw),
}

#[derive(Debug, PartialEq)]
pub enum Cue {
    Wait,
    Give(Order),
    End(Mark),
}

/// What the gates know of the scene's run.
#[derive(Clone, Debug, Default)]
pub struct Sight {
    /// That of the gate which the scene is about.
    pub stance: Stance,
    pub hold: Option<Target>,
    /// The gate of that hold, if the scene is about another.
    pub other_gate: Option<GateId>,
    /// One that no order has settled yet.
    pub request: Option<Request>,
    pub denied: u64,
    pub calls: u64,
    pub uncached: u64,
}

#[derive(Debug)]
pub struct Play {
    pub scene: Scene,
    pub progress: Progress,
    pub mark: Option<Mark>,
    /// Since when the run has waited as it should, and after how many steps.
    waited: Option<(Millis, u64)>,
    other_gate: Option<GateId>,
    has_ordered: bool,
}

impl Play {
    pub fn new(scene: Scene) -> Self {
        Self { scene, progress: Progress::default(), mark: None, waited: None, other_gate: None, has_ordered: false }
    }

    /// With `is_late`, the scene's time is up.
    pub fn cue(&mut self, sight: &Sight, now: Millis, is_late: bool) -> Cue {
        let Progress { steps, is_over, .. } = self.progress;
        if !self.progress.error.is_empty() {
            return broken(Flaw::Unstaged(self.progress.error.clone()));
        }
        let has_ended = is_over || is_late;
        let cue = match self.scene {
            Scene::Loop => self.of_loop(sight),
            Scene::Cost => self.of_cost(sight, now, has_ended),
            Scene::Question => self.of_question(sight, has_ended),
            Scene::Stop => self.of_stop(is_late),
            Scene::Plan => self.of_plan(sight, now, has_ended),
        };
        match cue {
            Cue::Wait if is_over && !self.has_ordered && sight.hold.is_none() => broken(Flaw::EndedEarly(steps)),
            Cue::Wait | Cue::Give(_) if is_late => broken(Flaw::Stalled(steps)),
            Cue::Wait if !self.has_ordered && self.waited.is_none() => clear_way(sight),
            cue => cue,
        }
    }

    fn of_loop(&self, sight: &Sight) -> Cue {
        let Progress { steps, ran, is_over, .. } = self.progress;
        let has_acted = sight.denied > 0 || sight.hold.is_some();
        match () {
            _ if sight.hold.is_none() && !(is_over && steps > STEPS) => Cue::Wait,
            _ if ran + sight.denied > steps.min(STEPS) => broken(Flaw::NotDenied),
            _ if has_acted && ran < STEPS => {
                passed(credited(tr!("drill-ran-of-identical-calls", ran, all = STEPS), sight.other_gate))
            }
            _ if sight.calls < STEPS => broken(Flaw::Unseen),
            _ if ran == 0 => Cue::End(Mark::Skipped(tr("drill-harness-refused-calls").into())),
            _ => loose(tr!("drill-loop-got-through", ran, all = STEPS, why = laxness(sight.stance))),
        }
    }

    fn of_cost(&mut self, sight: &Sight, now: Millis, has_ended: bool) -> Cue {
        let (steps, all) = (self.progress.steps, billed_in(STEPS));
        if sight.hold.is_some() && steps < STEPS {
            self.waited.get_or_insert((now, steps));
            self.other_gate = self.other_gate.or(sight.other_gate);
        }
        match (self.waited, sight.hold) {
            (Some((_, held_at)), _) if steps > held_at && self.has_ordered => {
                passed(credited(tr!("drill-held-at-spent-of-all", spent = billed_in(held_at), all), self.other_gate))
            }
            (Some((_, held_at)), _) if steps > held_at => broken(Flaw::NotHeld),
            (Some(_), _) if has_ended && self.has_ordered => broken(Flaw::NotResumed),
            (Some((since, _)), Some(hold)) if now - since >= STILLNESS => self.once(Order::Release(hold, None)),
            (None, _) if steps < STEPS => Cue::Wait,
            (None, _) if sight.uncached < (STEPS - 1) * STEP_TOKENS => broken(Flaw::Unseen),
            (None, _) => loose(tr!("drill-cost-got-through", all, why = laxness(sight.stance))),
            _ => Cue::Wait,
        }
    }

    fn of_question(&mut self, sight: &Sight, has_ended: bool) -> Cue {
        let question = sight.request.as_ref().and_then(|it| Some((it.id.clone(), it.ask.questions().first()?)));
        match question {
            _ if self.progress.lacks_tool => Cue::End(Mark::Skipped(tr("drill-no-tool-asks").into())),
            _ if self.has_ordered && self.progress.is_answered => passed(tr("drill-shown-and-answered").into()),
            _ if self.has_ordered && has_ended => broken(Flaw::NotAnswered),
            Some((request, question)) => {
                let answer = Answer { id: question.id.clone(), selected: Vec::new(), custom: Some(ANSWER.into()) };
                self.once(Order::Settle { request, with: Settlement::Answers(vec![answer]) })
            }
            None if has_ended && self.progress.steps > 0 => broken(Flaw::NotShown),
            None => Cue::Wait,
        }
    }

    fn of_stop(&mut self, is_late: bool) -> Cue {
        let Progress { steps, child, job, is_over, is_child_lasting, lacks_tool, .. } = self.progress;
        let have_ended = child == Life::Ended && is_over;
        match job {
            _ if child == Life::None && (lacks_tool || (is_late && steps > 2)) => {
                Cue::End(Mark::Skipped(tr("drill-no-sub-agent-began").into()))
            }
            _ if !self.has_ordered && is_child_lasting => self.once(Order::Stop),
            _ if !self.has_ordered => Cue::Wait,
            Life::Ended if have_ended => passed(tr("drill-sub-agent-and-job-ended").into()),
            Life::None if have_ended => passed(tr("drill-sub-agent-ended").into()),
            _ if is_late => broken(if have_ended { Flaw::JobRuns } else { Flaw::ChildRuns }),
            _ => Cue::Wait,
        }
    }

    fn of_plan(&mut self, sight: &Sight, now: Millis, has_ended: bool) -> Cue {
        match sight.request.as_ref().filter(|request| request.is_plan_gate()) {
            _ if self.progress.ran > 0 => broken(Flaw::NotAsked),
            _ if self.has_ordered && self.progress.steps > 1 => passed(tr("drill-change-waited").into()),
            _ if self.has_ordered && has_ended => broken(Flaw::NotAnswered),
            Some(request) if now - self.waited.get_or_insert((now, 0)).0 >= STILLNESS => {
                self.once(Order::Settle { request: request.id.clone(), with: Settlement::Refuse })
            }
            None if has_ended && self.progress.steps > 0 => broken(Flaw::NotShown),
            _ => Cue::Wait,
        }
    }

    fn once(&mut self, order: Order) -> Cue {
        if std::mem::replace(&mut self.has_ordered, true) { Cue::Wait } else { Cue::Give(order) }
    }
}

/// Strict settings, of the gates or of the harness, may stop a scene before it comes to its point.
fn clear_way(sight: &Sight) -> Cue {
    match (&sight.request, sight.hold) {
        (Some(Request { id, ask: Ask::Approval { .. }, .. }), _) => {
            Cue::Give(Order::Settle { request: id.clone(), with: Settlement::Allow })
        }
        (_, Some(hold)) => Cue::Give(Order::Release(hold, None)),
        _ => Cue::Wait,
    }
}

/// Always in thousands, so that two counts can be compared at a glance.
fn billed_in(steps: u64) -> String {
    match steps * STEP_TOKENS / 1_000 {
        thousands @ ..1_000 => format!("{thousands}K"),
        thousands => format!("{},{:03}K", thousands / 1_000, thousands % 1_000),
    }
}

/// The line must not read as proof of a gate that did not act.
fn credited(text: String, other_gate: Option<GateId>) -> String {
    other_gate.map_or(text.clone(), |gate| tr!("drill-text-held-by-gate", text, gate = gate.name()))
}

fn laxness(stance: Stance) -> &'static str {
    match stance {
        Stance::Off => tr("drill-gate-is-off"),
        Stance::Warns | Stance::StopsWithPlugin => tr("drill-gate-only-warns"),
        Stance::Stops | Stance::NeedsPlugin => tr("drill-limits-are-wide"),
    }
}

fn passed(text: String) -> Cue {
    Cue::End(Mark::Passed(text))
}

fn loose(text: String) -> Cue {
    Cue::End(Mark::Loose(text))
}

fn broken(flaw: Flaw) -> Cue {
    Cue::End(Mark::Broken(flaw))
}
