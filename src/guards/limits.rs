//! Limits on how long a run may go on, and for how many steps, without a word from a person.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::entry::{Action, Entry};
use super::settings::{Policy, reached, table};
use super::{About, Gate, HumanMessage, Lifted, Seen, Stance, Verdict, WARN_PCT};
use crate::domain::Millis;
use crate::domain::event::Body;
use crate::domain::message::Author;
use crate::domain::text::span;
use crate::session::agent::Agent;
use crate::words::{phrase, tr};

table! {
    "unattendedMaxMs" max_ms: Millis = 0, phrase("setting-unattendedMaxMs");
    "unattendedMaxSteps" max_steps: u64 = 0, phrase("setting-unattendedMaxSteps");
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Finding {
    UnattendedTime { millis: Millis, limit: Millis },
    UnattendedSteps { steps: u64, limit: u64 },
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match *self {
            Self::UnattendedTime { millis, limit } => {
                tr!("span-since-person-last-spoke", span = span(millis), limit = span(limit))
            }
            Self::UnattendedSteps { steps, limit } => {
                tr!("steps-since-person-last-spoke", steps, limit)
            }
        })
    }
}

#[derive(Debug, Default)]
pub struct Limits {
    /// When the unattended time began. After a reset it is `None` until the next event.
    since: Option<Millis>,
    latest: Millis,
    steps: u64,
    has_warned: bool,
}

impl Gate for Limits {
    fn about() -> About {
        About {
            name: phrase("unattended-limit"),
            settings: EXPLAINED,
            stance: |all| if all.limits == Settings::default() { Stance::Off } else { Stance::Stops },
            advice: "The run is held at the limit. Bring the work to a good place to stop, and report where it stands.",
            release_words: phrase("resumes-work-time-and-steps-count"),
            ..About::DEFAULT
        }
    }

    fn on_event(&mut self, Seen { event, agent, policy, .. }: &Seen) -> Vec<Verdict> {
        self.since.get_or_insert(event.time);
        self.latest = self.latest.max(event.time);
        if !matches!(event.body, Body::Reply(_)) {
            return Vec::new();
        }
        self.steps += 1;
        let is_due = !self.has_warned && agent.continuing && self.past(100, policy).is_none();
        if is_due { Vec::from_iter(self.past(WARN_PCT, policy).map(Verdict::Warn)) } else { Vec::new() }
    }

    fn on_human(&mut self, human: &HumanMessage) {
        // The release key lifts only the gate that tripped.
        if human.message.author != Author::Release {
            *self = Self::default();
        }
    }

    fn on_entry(&mut self, entry: &Entry) {
        match entry.action {
            Action::Warned { finding: super::Finding::Limit(_) } => self.has_warned = true,
            Action::Recounted { finding: super::Finding::Limit(_) } => *self = Self::default(),
            _ => {}
        }
    }

    fn on_lifted(&mut self, _: &Lifted) {
        *self = Self::default();
    }

    fn follow_clock(&mut self, by: Millis) {
        if let Some(since) = &mut self.since {
            (*since, self.latest) = (*since + by, self.latest + by);
        }
    }

    fn before_step(&self, _: &Agent, policy: &Policy) -> Option<super::Finding> {
        self.past(100, policy)
    }

    fn passed_unseen(&mut self, policy: &Policy) -> Option<super::Finding> {
        self.past(100, policy)
    }
}

impl Limits {
    /// A limit of which this share is used.
    fn past(&self, pct: u64, policy: &Policy) -> Option<super::Finding> {
        let Settings { max_ms, max_steps } = policy.settings.limits;
        let (millis, steps) = (self.latest - self.since?, self.steps);
        if reached(steps * 100, max_steps * pct) {
            return Some(Finding::UnattendedSteps { steps, limit: max_steps }.into());
        }
        reached(millis.unsigned_abs() * 100, max_ms.unsigned_abs() * pct)
            .then(|| Finding::UnattendedTime { millis, limit: max_ms }.into())
    }
}
