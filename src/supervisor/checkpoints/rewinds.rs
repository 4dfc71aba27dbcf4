//! What `diff` and `rewind` ask of the daemon, and what the model is told of a rewind.

use super::queue::{Queued, Waiter};
use crate::checkpoint::jobs::{AtWork, Job, RewindOrder, Rewound};
use crate::domain::SessionId;
use crate::guards::notices;
use crate::protocol::Reply;
use crate::supervisor::Supervisor;
use crate::supervisor::messages::{ConnectionId, Output};
use crate::words::{Language, speaking};

const NOTICES_KEPT: usize = 10;

impl Supervisor {
    pub(in crate::supervisor) fn on_checkpoint_asked(&mut self, client: ConnectionId, root: &SessionId) {
        self.queue_of(root).readers.push(client);
        self.mind_checkpoints(root);
    }

    pub(in crate::supervisor) fn on_rewind_asked(&mut self, client: ConnectionId, order: RewindOrder) {
        let root = order.root.clone();
        self.enqueue(&root, Job::Rewind(order), vec![Waiter::Rewinder(client)]);
        self.work_on_queue(&root);
    }

    pub(super) fn on_rewound(&mut self, root: &SessionId, outcome: Result<Rewound, String>) {
        let Some(Queued { job: Job::Rewind(order), waiting }) = self.finish_job(root) else { return };
        if let Some(done) = outcome.as_ref().ok().filter(|done| done.written.count + done.deleted.count > 0) {
            let notice = || notices::rewind(order.selection.is_none(), &done.written, &done.deleted);
            let tracked = self.checkpoints.tracked.entry(root.clone()).or_default();
            tracked.notices.push(speaking(Language::English, notice));
            tracked.notices.drain(..tracked.notices.len().saturating_sub(NOTICES_KEPT));
            (tracked.seen_at, tracked.is_summed) = (self.now, false);
            self.save_tracked(root);
            self.save_records();
        }
        for waiter in waiting {
            if let Waiter::Rewinder(client) = waiter {
                self.output(Output::ToClient(client, Reply::Rewound(outcome.clone().map(drop))));
            }
        }
        // The checkpoints of other runs in its folders have waited.
        self.sweep_at = self.now;
    }

    /// What the run's root is to be told with its next step.
    pub(in crate::supervisor) fn owed_notices(&self, root: &SessionId) -> Vec<String> {
        self.checkpoints.tracked.get(root).map(|tracked| tracked.notices.clone()).unwrap_or_default()
    }

    pub(in crate::supervisor) fn on_notices_told(&mut self, root: &SessionId) {
        self.checkpoints.tracked.get_mut(root).into_iter().for_each(|tracked| tracked.notices.clear());
        self.save_tracked(root);
    }

    /// Each run that may change a file at any moment, with each of its folders. One that is held can't, once its calls
    /// and its background jobs have ended.
    pub(super) fn runs_at_work(&self) -> AtWork {
        let mut at_work = AtWork::new();
        let mut add =
            |root: &SessionId, folders: Vec<String>| at_work.extend(folders.into_iter().map(|it| (root.clone(), it)));
        for root in self.checkpoints.queues.keys() {
            add(root, self.checkpoints.stretch(root).map(|stretch| stretch.folders.clone()).unwrap_or_default());
        }
        for root in self.runs.keys() {
            let engine = self.seen_engine(root).filter(|it| it.hold().is_none() || it.session().is_writing());
            let running = engine.iter().flat_map(|engine| engine.session().agents()).filter(|agent| agent.running);
            running.for_each(|agent| add(root, self.folders_of(root, &agent.address.id)));
            let is_loaded = self.run_in_memory(root).is_some_and(|(_, harness, _)| harness.has_loaded(root));
            if is_loaded && let Some(engine) = self.seen_engine(root) {
                engine.session().background_jobs().for_each(|(_, job)| add(root, self.folders_of(root, &job.owner)));
            }
        }
        for harness in self.harnesses.values().filter(|harness| harness.is_linked() && harness.home.is_some()) {
            let unseen = harness.sessions.running_roots().into_iter().filter(|root| self.seen_engine(root).is_none());
            unseen.for_each(|root| add(root, Vec::from_iter(harness.sessions.get(root).map(|it| it.cwd.clone()))));
        }
        at_work
    }
}
