//! Finds an agent that is busy and gets nowhere. Unlike the loop breaker it asks what the calls bring, in any order.

mod repetition;
mod stream;
mod work;

use std::fmt;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use self::stream::Stream;
use self::work::{News, SameAnswers, Work, stale_window};
use super::entry::{Action, Entry};
use super::settings::{Policy, Preset, names_tool, reached, table};
use super::{About, Claimed, Gate, HumanMessage, Lifted, Seen, Stance, Verdict};
use crate::domain::event::{Body, Outcome};
use crate::domain::message::Author;
use crate::domain::text::span;
use crate::domain::words::{phrase, tr};
use crate::domain::{HOUR, Millis, SessionId};
use crate::session::agent::Agent;
use crate::session::answers::Answered;

/// The warning comes this many calls or rounds before the hold.
const WARNS_BEFORE: u64 = 2;
/// Many items can rightly give one error, so a survey of items gets this many times the limit.
const SURVEY_PATIENCE: u64 = 3;

table! {
    "stuckEnabled" enabled: bool = true, phrase("Finds work that gets nowhere, a goal that spins and a reply that loops");
    "stuckErrorsMax" errors_max: u64 = 6, phrase("One error that answers varied calls in this many steps holds the run");
    "stuckHardStop" hard_stop: bool = true, phrase("Without it the stuck gate only warns");
    "stuckRepeatsMax" repeats_max: u64 = 8, phrase("This many calls that bring nothing new, with few others between, hold the run");
    "stuckReplyBytes" reply_bytes: u64 = 16_384, phrase("A reply is cut off when it has repeated itself for this many bytes");
    "stuckRoundsMax" rounds_max: u64 = 10, phrase("This many rounds of a goal in a row without a call hold the run");
    "stuckWaitMs" wait_ms: Millis = HOUR, phrase("Waiting this long with unchanged results wakes you. It never holds the run");
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Finding {
    NothingNew { count: u64, of: u64, call: String },
    SameError { count: u64, error: String },
    SameAnswer { count: u64, answer: String },
    IdleRounds { rounds: u64 },
    LoopingReply { bytes: u64, passage: String },
    LongWait { millis: Millis, call: String },
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::NothingNew { count, of, call } => {
                tr!(
                    "{count} of the last {of} calls were made before, with the same result. The last: {call}",
                    count,
                    of,
                    call
                )
            }
            Self::SameError { count, error } => tr!("the same error in {count} steps: {error}", count, error),
            Self::SameAnswer { count, answer } => {
                tr!("different calls got the same answer in {count} steps: {answer}", count, answer)
            }
            Self::IdleRounds { rounds } => tr!("{rounds} rounds of the goal in a row made no call", rounds),
            Self::LoopingReply { bytes, passage } => {
                tr!("the reply repeated itself for {size} KB: \"{passage}\"", size = bytes / 1024, passage)
            }
            Self::LongWait { millis, call } => {
                tr!("it has waited for {span} with unchanged results: {call}", span = span(*millis), call)
            }
        })
    }
}

/// The rules that warn first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Rule {
    NothingNew,
    SameAnswer,
    IdleRounds,
}

impl Rule {
    fn warned_by(finding: &super::Finding) -> Option<Self> {
        use super::Finding::{Loop, Stuck};
        match finding {
            // The loop breaker has said the same.
            Stuck(Finding::NothingNew { .. }) | Loop(_) => Some(Self::NothingNew),
            Stuck(Finding::SameError { .. } | Finding::SameAnswer { .. }) => Some(Self::SameAnswer),
            Stuck(Finding::IdleRounds { .. }) => Some(Self::IdleRounds),
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct StuckGate {
    agents: HashMap<SessionId, Progress>,
    streams: HashMap<SessionId, Stream>,
    /// The goal's rounds that have begun since any agent made a call.
    rounds: u64,
    /// The event that is being told gives the root a goal's round.
    is_round_beginning: bool,
    /// A reply was cut off since a person last spoke.
    has_cut: bool,
}

#[derive(Debug, Default)]
struct Progress {
    work: Work,
    replies: u64,
    /// Each rule that the model was warned of, and after how many replies.
    warnings: HashMap<Rule, u64>,
    /// Since when it has waited and learnt nothing, and whether the operator was woken for that.
    waiting: Option<(Millis, bool)>,
}

impl Gate for StuckGate {
    fn about() -> About {
        About {
            name: phrase("Stuck gate"),
            settings: EXPLAINED,
            stance: |all| match all.stuck {
                Settings { enabled: false, .. } => Stance::Off,
                Settings { hard_stop: false, .. }
                | Settings { errors_max: 0, repeats_max: 0, reply_bytes: 0, rounds_max: 0, .. } => Stance::Warns,
                _ => Stance::Stops,
            },
            apply_preset: |all, preset, _| all.stuck.hard_stop = preset != Preset::Wild,
            verb_with_plugin: phrase("pauses"),
            fails_closed: false,
            advice: "If this is not getting anywhere, take a different approach, or stop and report what blocks you.",
            advice_on_release: " Do not go on in the same way.",
            release_words: phrase("resumes the work; the gate counts from nothing again"),
        }
    }

    fn on_event(&mut self, seen: &Seen) -> Vec<Verdict> {
        let (id, settings) = (&seen.agent.address.id, &seen.policy.settings.stuck);
        if seen.event.body.ends_request() && !self.streams.is_empty() {
            self.streams.remove(id);
        }
        if seen.comes_after_rest {
            self.start_afresh(id);
        }
        if std::mem::take(&mut self.is_round_beginning) {
            let (rounds, progress) = (self.rounds - 1, self.agents.entry(id.clone()).or_default());
            let step = progress.escalation(Rule::IdleRounds, rounds, settings.rounds_max, settings.hard_stop);
            return Vec::from_iter(step.map(|verdict| verdict(Finding::IdleRounds { rounds }.into())));
        }
        match (&seen.event.body, seen.answered) {
            (Body::Reply(_), _) => self.agents.entry(id.clone()).or_default().replies += 1,
            // Reading the goal is no work on it.
            (Body::Call(call), _) if call.tool != "get_goal" => self.rounds = 0,
            // What the model read before is gone from its context, so reading it again is no repeat.
            (Body::Compaction(_), _) => self.start_afresh(id),
            (Body::TurnEnd(_), _) if !seen.agent.is_root() => drop(self.agents.remove(id)),
            (Body::Outcome(outcome), Some(answered)) if outcome.is_the_calls_own() => {
                let progress = self.agents.entry(id.clone()).or_default();
                return Vec::from_iter(progress.on_result(answered, outcome, seen.event.time, seen.policy));
            }
            _ => {}
        }
        Vec::new()
    }

    fn on_stream(&mut self, agent: &SessionId, piece: &str, is_thinking: bool, policy: &Policy) -> Option<Verdict> {
        let settings = Some(&policy.settings.stuck).filter(|settings| settings.enabled && settings.reply_bytes > 0)?;
        let (passage, bytes) =
            self.streams.entry(agent.clone()).or_default().add(piece, is_thinking, settings.reply_bytes)?;
        let finding = Finding::LoopingReply { bytes: bytes as u64, passage }.into();
        Some(if settings.hard_stop {
            Verdict::Cut { finding, then_hold: self.has_cut }
        } else {
            Verdict::Warn(finding)
        })
    }

    fn on_stream_reset(&mut self, agent: &SessionId) {
        self.streams.remove(agent);
    }

    fn on_human(&mut self, _: &HumanMessage) {
        self.forget_all();
    }

    fn follow_clock(&mut self, by: Millis) {
        self.agents.values_mut().filter_map(|progress| progress.waiting.as_mut()).for_each(|(since, _)| *since += by);
    }

    fn on_claimed(&mut self, claimed: &Claimed) {
        if claimed.message.author == Author::Goal {
            self.rounds += 1;
            self.is_round_beginning = true;
        }
    }

    fn on_entry(&mut self, entry: &Entry) {
        match &entry.action {
            Action::Cut { .. } => self.has_cut = true,
            Action::Warned { finding } => {
                let progress = self.agents.entry(entry.agent.clone()).or_default();
                progress.warnings.extend(Rule::warned_by(finding).map(|rule| (rule, progress.replies)));
            }
            _ => {}
        }
    }

    fn on_lifted(&mut self, _: &Lifted) {
        self.forget_all();
    }

    fn evidence(&self, agent: &Agent, finding: &super::Finding) -> Vec<String> {
        match finding {
            super::Finding::Stuck(Finding::NothingNew { .. } | Finding::SameError { .. }) => agent.answers.repeats(),
            _ => Vec::new(),
        }
    }
}

impl StuckGate {
    fn forget_all(&mut self) {
        *self = Self { streams: std::mem::take(&mut self.streams), ..Self::default() };
    }

    fn start_afresh(&mut self, agent: &SessionId) {
        self.agents.get_mut(agent).into_iter().for_each(|progress| progress.work = Work::default());
    }
}

impl Progress {
    fn on_result(&mut self, answered: &Answered, outcome: &Outcome, now: Millis, policy: &Policy) -> Option<Verdict> {
        let (settings, call) = (&policy.settings.stuck, &answered.call);
        // The loop breaker has a limit of its own for these.
        let is_exempt = names_tool(&policy.settings.loops.exclude, &call.tool);
        let limits = [settings.repeats_max, settings.errors_max];
        let times_before = match self.work.add(answered, outcome, is_exempt, self.replies, limits) {
            News::Waited { is_new } => return self.on_wait(answered, is_new, now, settings),
            News::Worked { times_before } => times_before,
        };
        if times_before == 0 {
            self.waiting = None;
        }
        if is_exempt {
            return None;
        }
        let (count, of) = (self.work.stale_calls(), stale_window(settings.repeats_max));
        // Going through everything once more is a review. A third time warns, and a fourth holds.
        let stale =
            self.escalation(Rule::NothingNew, count, settings.repeats_max, settings.hard_stop && times_before >= 3);
        if let Some(verdict) = stale.filter(|_| times_before >= 2) {
            return Some(verdict(Finding::NothingNew { count, of, call: call.name() }.into()));
        }
        let SameAnswers { steps: count, are_varied, survey } = self.work.same_answers();
        let is_hopeless = are_varied && survey.is_none_or(|length| length >= SURVEY_PATIENCE * settings.errors_max);
        if outcome.failed() && count > 0 {
            let verdict =
                self.escalation(Rule::SameAnswer, count, settings.errors_max, settings.hard_stop && is_hopeless)?;
            return Some(verdict(Finding::SameError { count, error: outcome.telling_line() }.into()));
        }
        // Different items can well have one answer, so this comes late and never holds.
        let is_due =
            times_before == 0 && reached(count, settings.errors_max) && !self.warnings.contains_key(&Rule::SameAnswer);
        is_due.then(|| Verdict::Warn(Finding::SameAnswer { count, answer: outcome.telling_line() }.into()))
    }

    fn on_wait(&mut self, answered: &Answered, is_new: bool, now: Millis, settings: &Settings) -> Option<Verdict> {
        if is_new {
            self.waiting = Some((now - answered.took, false));
            return None;
        }
        let (since, was_told) = self.waiting.get_or_insert((now - answered.took, false));
        let is_due = settings.wait_ms > 0 && now - *since >= settings.wait_ms && !std::mem::replace(was_told, true);
        is_due.then(|| Verdict::Warn(Finding::LongWait { millis: now - *since, call: answered.call.name() }.into()))
    }

    /// Warns once shortly before the limit, and holds at the limit if the model has had a step to heed the warning.
    fn escalation(
        &mut self,
        rule: Rule,
        count: u64,
        limit: u64,
        may_hold: bool,
    ) -> Option<fn(super::Finding) -> Verdict> {
        if count <= u64::from(rule != Rule::NothingNew) {
            self.warnings.remove(&rule);
        }
        match self.warnings.get(&rule) {
            _ if limit == 0 || count < limit.saturating_sub(WARNS_BEFORE).max(2) => None,
            None => Some(Verdict::Warn),
            Some(replies) if may_hold && count >= limit && *replies < self.replies => Some(Verdict::Hold),
            Some(_) => None,
        }
    }
}
