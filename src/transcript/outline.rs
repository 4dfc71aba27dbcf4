//! A run's steps in a bounded number of buckets, for the plot. Each keeps the worst, so that no spike is averaged away.

use super::Step;
use crate::domain::money::Money;
use crate::domain::signal::SignalCounts;
use crate::guards::entry::Action;

/// Enough that the half which is left after a merge still fills a wide screen.
const BUCKETS: usize = 512;

/// The gravest last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Incident {
    #[default]
    None,
    Warning,
    RouteSwitch,
    HoldOrDenial,
}

impl Incident {
    pub fn count_in(self, counts: &mut SignalCounts) {
        match self {
            Self::None => {}
            Self::Warning | Self::RouteSwitch => counts.warnings += 1,
            Self::HoldOrDenial => counts.interruptions += 1,
        }
    }

    pub fn of(action: &Action) -> Self {
        match action {
            Action::Held { .. } | Action::Denied { .. } | Action::Cut { .. } | Action::Interrupted { .. } => {
                Self::HoldOrDenial
            }
            Action::Warned { finding } if finding.gate().about().judges_routes => Self::RouteSwitch,
            Action::Warned { .. } => Self::Warning,
            _ => Self::None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Worst {
    pub cost: Money,
    pub hit_pct: u64,
    pub incident: Incident,
}

impl Worst {
    fn and(self, other: Self) -> Self {
        Self {
            cost: self.cost.max(other.cost),
            hit_pct: self.hit_pct.min(other.hit_pct),
            incident: self.incident.max(other.incident),
        }
    }
}

#[derive(Debug, Default)]
pub struct Outline {
    buckets: Vec<Worst>,
    /// A bucket stands for 2 to this power of steps.
    halvings: u32,
    steps: usize,
}

impl Outline {
    /// At most `width` columns, and how many steps each stands for.
    pub fn columns(&self, width: usize) -> (Vec<Worst>, usize) {
        let per_column = self.buckets.len().div_ceil(width.max(1)).max(1);
        (self.joined(per_column), per_column << self.halvings)
    }

    pub(super) fn add(&mut self, step: &Step) {
        if self.steps == BUCKETS << self.halvings {
            (self.buckets, self.halvings) = (self.joined(2), self.halvings + 1);
        }
        let worst = Worst { cost: step.cost().total(), hit_pct: step.usage().hit_pct(), incident: Incident::None };
        match self.buckets.get_mut(self.steps >> self.halvings) {
            Some(bucket) => *bucket = bucket.and(worst),
            None => self.buckets.push(worst),
        }
        self.steps += 1;
    }

    /// Marks the last step with an incident.
    pub(super) fn note(&mut self, incident: Incident) {
        self.buckets.last_mut().into_iter().for_each(|last| last.incident = last.incident.max(incident));
    }

    fn joined(&self, count: usize) -> Vec<Worst> {
        self.buckets.chunks(count).filter_map(|chunk| chunk.iter().copied().reduce(Worst::and)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::money::Cost;
    use crate::domain::usage::Usage;

    #[test]
    fn one_spike_shows_in_its_column_at_any_length() {
        for steps in [1, 70, 512, 513, 5_000, 100_000] {
            let (mut outline, spike) = (Outline::default(), steps * 2 / 3);
            for at in 0..steps {
                outline.add(&Step::new(0, 0, Usage::default(), Cost::known(Money(if at == spike { 9 } else { 1 }))));
                outline.note(if at == spike { Incident::Warning } else { Incident::None });
            }
            let (columns, per_column) = outline.columns(70);
            assert!(columns.len() <= 70 && columns.len() == usize::div_ceil(steps, per_column), "{steps}");
            let marked = columns
                .iter()
                .enumerate()
                .filter(|(_, worst)| worst.cost.0 == 9 && worst.incident == Incident::Warning);
            assert_eq!(marked.map(|(at, _)| at).collect::<Vec<_>>(), [spike / per_column], "{steps}");
        }
    }
}
