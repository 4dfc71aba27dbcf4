//! Decides when a checkpoint is taken, who waits for it, and what is known of each run's changes.
//!
//! A run's **stretch** of work begins with a checkpoint before its first call that could write. It ends with another when
//! the run rests, is held, waits for a person or begins its next turn. Only what changes within a stretch is the run's.

mod queue;
mod rewinds;
mod stretches;
mod upkeep;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use self::queue::Queue;
pub(super) use self::stretches::AskedCall;
use self::upkeep::Upkeep;
use super::Supervisor;
use crate::checkpoint::jobs::Done;
use crate::domain::changes::Brief;
use crate::domain::record::{Row, Table};
use crate::domain::{DAY, Millis, SessionId};

/// As long as any setting can keep a run's checkpoints, short of for ever.
const KEPT_FOR: Millis = 30 * DAY;

#[derive(Debug, Default)]
pub(super) struct Checkpointing {
    tracked: BTreeMap<SessionId, Tracked>,
    /// Only a run that has a stretch or a job has a queue.
    queues: BTreeMap<SessionId, Queue>,
    upkeep: Upkeep,
}

/// What the database has of a run with checkpoints.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Tracked {
    /// When the run was last seen at work, on this machine's clock.
    seen_at: Millis,
    stretch: Option<Stretch>,
    /// `None` while a stretch is open, and until the changes have been added up again.
    brief: Option<Brief>,
    is_summed: bool,
    /// The last sum, while there is no `brief`.
    #[serde(skip)]
    earlier_brief: Option<Brief>,
    /// What the model is still to be told of rewinds.
    notices: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Stretch {
    turn: u32,
    /// The run's folders, as the harness spells them.
    folders: Vec<String>,
    /// Those that have a checkpoint, with no link in their paths.
    real_folders: Vec<String>,
    shared_with: BTreeSet<String>,
    /// The next call that could write needs no checkpoint of its own. A new daemon can't know that.
    #[serde(skip)]
    is_covered: bool,
    #[serde(skip)]
    has_seen_hold: bool,
    /// When a console was last shown its changes so far, after how many writes, and how many times it has been.
    #[serde(skip)]
    last_peek: Option<(Millis, u64, u32)>,
}

impl Checkpointing {
    pub fn clock_was_set(&mut self, by: Millis) {
        for (root, queue) in &mut self.queues {
            queue.clock_was_set(by);
            self.tracked.get_mut(root).into_iter().for_each(|tracked| tracked.seen_at += by);
        }
        self.upkeep.clock_was_set(by);
    }

    /// What the run had changed when it last came to rest.
    pub fn brief(&self, root: &SessionId) -> Option<&Brief> {
        self.tracked.get(root)?.brief.as_ref()
    }

    /// The same, or for a run at work what it had changed at the last look.
    pub fn newest_brief(&self, root: &SessionId) -> Option<&Brief> {
        self.brief(root).or(self.tracked.get(root)?.earlier_brief.as_ref())
    }

    /// Whether the daemon must stay to end a stretch or a job.
    pub fn has_work(&self) -> bool {
        !self.queues.is_empty()
    }

    fn stretch(&self, root: &SessionId) -> Option<&Stretch> {
        self.tracked.get(root)?.stretch.as_ref()
    }

    fn stretch_mut(&mut self, root: &SessionId) -> Option<&mut Stretch> {
        self.tracked.get_mut(root)?.stretch.as_mut()
    }
}

impl Supervisor {
    pub(super) fn load_checkpoints_row(&mut self, row: &Row) {
        let (root, tracked) = (SessionId::from(&*row.key), self.records.parse::<Tracked>(row));
        let Some(tracked) = tracked.filter(|_| !self.checkpoints.tracked.contains_key(&root)) else { return };
        if tracked.stretch.is_some() || !tracked.is_summed {
            self.queue_of(&root);
        }
        self.checkpoints.tracked.insert(root, tracked);
    }

    pub(super) fn on_checkpoint_job_done(&mut self, done: Done) {
        match done {
            Done::Taken(root, outcome) => self.on_taken(&root, outcome),
            Done::Summed(root, brief) => self.on_summed(&root, brief),
            Done::Rewound(root, outcome) => self.on_rewound(&root, outcome),
            Done::Surveyed(folder, gaps) => self.on_surveyed(folder, gaps),
            Done::Disks(harness, disks) => self.on_disks(harness, disks),
            Done::Pruned(bytes) => self.checkpoints.upkeep.on_pruned(bytes),
        }
    }

    pub(super) fn sweep_checkpoints(&mut self) {
        Vec::from_iter(self.checkpoints.queues.keys().cloned()).iter().for_each(|root| self.mind_checkpoints(root));
        self.maintain_store();
    }

    pub(super) fn forget_old_checkpoints(&mut self) {
        let Checkpointing { tracked, queues, .. } = &mut self.checkpoints;
        let old = tracked.extract_if(.., |root, it| self.now - it.seen_at > KEPT_FOR && !queues.contains_key(root));
        old.for_each(|(root, _)| self.records.delete(Table::Checkpoints, root));
    }

    fn save_tracked(&mut self, root: &SessionId) {
        if let Some(tracked) = self.checkpoints.tracked.get(root) {
            self.records.save(Table::Checkpoints, root, tracked);
        }
    }
}
