//! What stored runs did and cost, and what the gates would have done. It uses the engine of the live gates.

mod json;
mod kept;
mod markdown;
mod overview;
mod plain;
mod run;
mod sections;
mod standing;
mod tally;
mod workspaces;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

pub use self::json::json;
pub use self::kept::Kept;
pub use self::markdown::markdown;
pub use self::plain::plain;
use self::run::RunReport;
use self::tally::Tally;
use crate::domain::queue::{Unstarted, UnstartedState};
use crate::domain::{Millis, SessionId, drill};
use crate::engine::{Policies, Policy};
use crate::guards::rules::Rules;
use crate::session::meter::Spend;
use crate::store::logs::{Found, Problem, Progress};
use crate::words::tr;

pub struct Report {
    runs: Vec<RunReport>,
    unstarted: Vec<Unstarted>,
    /// The other machines that it covers, each with why it could not be read.
    machines: BTreeMap<String, Option<String>>,
    pub problems: Vec<Problem>,
    policy: Arc<Policy>,
    zone: TimeZone,
    since: Option<Millis>,
}

/// One machine's share of a report.
#[derive(Default, Serialize, Deserialize)]
pub struct Part {
    runs: Vec<RunReport>,
    #[serde(default)]
    unstarted: Vec<Unstarted>,
    problems: Vec<Problem>,
}

impl Part {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.unstarted.is_empty()
    }
}

impl Report {
    pub fn into_part(self) -> Part {
        Part { runs: self.runs, unstarted: self.unstarted, problems: self.problems }
    }

    pub fn add(&mut self, machine: &str, part: Result<Part, String>) {
        self.machines.insert(machine.into(), part.as_ref().err().cloned());
        let unread = |text| Part {
            problems: vec![Problem { file: tr("not-read").into(), text, refused: true }],
            ..Part::default()
        };
        let Part { runs, mut unstarted, problems } = part.unwrap_or_else(unread);
        unstarted.retain(|task| self.unstarted.iter().all(|known| known.id != task.id));
        self.unstarted.extend(unstarted.into_iter().map(|task| Unstarted { harness: Some(machine.into()), ..task }));
        // Two names may lead to one harness.
        let known: BTreeSet<_> = self.runs.iter().map(|run| run.id.clone()).collect();
        let runs = runs.into_iter().filter(|run| !known.contains(&run.id));
        self.runs.extend(runs.map(|run| RunReport { harness: Some(machine.into()), ..run }));
        self.problems.extend(
            problems.into_iter().map(|problem| Problem { file: format!("{machine}: {}", problem.file), ..problem }),
        );
    }

    /// With `since`, the gates still see each whole run, and only what came from then on is counted.
    pub fn read(
        found: Found,
        rules: &Rules,
        zone: TimeZone,
        since: Option<Millis>,
        progress: &Progress,
        kept: &mut Kept,
    ) -> Self {
        let (runs, machines, policy) = (Vec::new(), BTreeMap::new(), Arc::new(rules.policy()));
        let mut report = Self { runs, unstarted: Vec::new(), machines, problems: found.problems, policy, zone, since };
        for run in found.runs {
            let journal = run.journal();
            let basis = kept.basis(&run, &journal, since);
            if let Some(earlier) = basis.as_ref().and_then(|basis| kept.report(&run.root().id, basis)) {
                progress.inc(run.0.iter().map(|log| log.bytes).sum());
                report.runs.push(earlier);
                continue;
            }
            let folder = run.root().cwd.as_deref().unwrap_or_default();
            let policy =
                if rules.projects.is_empty() { report.policy.clone().into() } else { Policies::new(rules, folder) };
            let mut tally = Tally::new(&run, policy, journal, report.zone.clone(), since);
            let mut events = run.events(progress);
            events.by_ref().for_each(|(agent, event)| tally.add(&agent, &event));
            let left_out = (tally.undated > 0).then(|| Problem {
                file: run.0[0].name.clone(),
                text: tr!("since-leaves-out-events-without-time", events = tr!("n-events", count = tally.undated)),
                refused: false,
            });
            let problems: Vec<_> = events.problems().chain(left_out).collect();
            // Half a run that was refused would pass for the whole.
            if !problems.iter().any(|problem| problem.refused && problem.file == run.0[0].name) {
                let fresh = tally.finish(run.is_loaded());
                if let (Some(fresh), Some(basis), []) = (&fresh, basis, &problems[..]) {
                    kept.offer(fresh, basis);
                }
                report.runs.extend(fresh);
            }
            report.problems.extend(problems);
        }
        report.runs.retain(|run| !drill::is_leftover(&run.id, &run.routes));
        report
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.unstarted.is_empty()
    }

    /// One that still waits is told of, however long ago it was queued.
    pub fn add_unstarted(&mut self, mut tasks: Vec<Unstarted>) {
        tasks.retain(|task| task.state == UnstartedState::Queued || self.since.is_none_or(|since| task.since >= since));
        // A start that was refused halfway leaves a session with no turn.
        self.runs.retain(|run| run.turns > 0 || tasks.iter().all(|task| task.id != run.id));
        self.unstarted = tasks;
    }

    /// `marks` has each run that was marked reviewed, with the turn after which it was.
    pub fn add_reviews(&mut self, marks: &BTreeMap<SessionId, u32>) {
        for RunReport { id, standing, .. } in &mut self.runs {
            standing.is_reviewed = standing.result.is_some() && marks.get(id) == Some(&standing.last_turn);
        }
    }

    fn by_model(&self) -> BTreeMap<String, Spend> {
        summed(self.runs.iter().flat_map(|run| run.by_model.clone()))
    }

    fn total(&self) -> Spend {
        self.runs.iter().map(|run| run.spend).sum()
    }

    fn price_sources(&self) -> String {
        self.policy.prices.sources(self.runs.iter().flat_map(|run| &run.routes))
    }

    fn by_day(&self) -> BTreeMap<String, Spend> {
        summed(self.runs.iter().flat_map(|run| run.by_day.clone()))
    }

    fn by_project(&self) -> BTreeMap<String, Spend> {
        summed(self.runs.iter().map(|run| (self.place(run), run.spend)))
    }

    fn by_machine(&self) -> BTreeMap<String, Spend> {
        let read =
            self.machines.iter().filter(|(_, why)| why.is_none()).map(|(name, _)| (name.clone(), Spend::default()));
        summed(read.chain(self.runs.iter().filter_map(|run| Some((run.harness.clone()?, run.spend)))))
    }

    /// The run's folder, with its machine where there are several.
    fn place(&self, run: &RunReport) -> String {
        let machine = run.harness.as_ref().filter(|_| self.machines.len() > 1);
        machine.map_or_else(|| run.project.clone(), |machine| format!("{machine}:{}", run.project))
    }
}

fn summed(spends: impl Iterator<Item = (String, Spend)>) -> BTreeMap<String, Spend> {
    let mut sums = BTreeMap::<String, Spend>::new();
    spends.for_each(|(key, spend)| *sums.entry(key).or_default() += spend);
    sums
}
