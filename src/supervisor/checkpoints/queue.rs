//! A run's checkpoints and rewinds, which go to the store one after the other, and those who wait for each.

use std::collections::VecDeque;

use serde_json::Value;

use crate::checkpoint::jobs::{Job, TIME_LIMIT, Taken};
use crate::domain::changes::{Brief, is_shared};
use crate::domain::coverage::Problem;
use crate::domain::{Millis, SECOND, SessionId};
use crate::engine::DueCheck;
use crate::protocol::Reply;
use crate::protocol::plugin::{Outgoing, Verdict};
use crate::supervisor::Supervisor;
use crate::supervisor::messages::{ConnectionId, Output};

/// The store gives a checkpoint up by itself before this, unless a disk hangs.
const PATIENCE: Millis = TIME_LIMIT + 30 * SECOND;

#[derive(Debug, Default)]
pub(super) struct Queue {
    pub jobs: VecDeque<Queued>,
    /// When the first of them went to the store.
    sent_at: Option<Millis>,
    is_summing: bool,
    /// The changes are to be added up although the stretch goes on.
    pub wants_peek: bool,
    /// A checkpoint has been taken since that sum began.
    is_sum_outdated: bool,
    /// The checkpoint that was to begin the stretch has failed.
    lacks_start: bool,
    /// Clients that want to read the record, and wait until it is known whether the run still works.
    pub readers: Vec<ConnectionId>,
    /// When this daemon last saw the run, or else began to look for it.
    pub looked_at: Millis,
    pub saved_at: Millis,
}

#[derive(Debug)]
pub(super) struct Queued {
    pub job: Job,
    pub waiting: Vec<Waiter>,
}

#[derive(Debug)]
pub(super) enum Waiter {
    /// With the plugin's id of its ask.
    Call(ConnectionId, Value),
    Check(ConnectionId, Value, DueCheck),
    Reader(ConnectionId),
    Rewinder(ConnectionId),
}

impl Queue {
    pub fn clock_was_set(&mut self, by: Millis) {
        [&mut self.looked_at, &mut self.saved_at].into_iter().chain(&mut self.sent_at).for_each(|time| *time += by);
    }
}

fn folders_of(job: &Job) -> &[String] {
    match job {
        Job::Take(take) => &take.folders,
        Job::Rewind(order) => &order.folders,
        _ => &[],
    }
}

impl Supervisor {
    pub(super) fn queue_of(&mut self, root: &SessionId) -> &mut Queue {
        let new = || Queue { looked_at: self.now, ..Queue::default() };
        self.checkpoints.queues.entry(root.clone()).or_insert_with(new)
    }

    pub(super) fn enqueue(&mut self, root: &SessionId, job: Job, waiting: Vec<Waiter>) {
        self.queue_of(root).jobs.push_back(Queued { job, waiting });
    }

    /// Whether the run has left its stretch less than `patience` ago, and its changes are still being added up.
    pub(in crate::supervisor) fn awaits_changes(&self, root: &SessionId, patience: Millis) -> bool {
        let is_due = self.checkpoints.tracked.get(root).is_some_and(|it| it.stretch.is_none() && !it.is_summed);
        is_due && self.checkpoints.queues.get(root).is_some_and(|queue| self.now - queue.looked_at < patience)
    }

    pub(in crate::supervisor) fn awaits_any_changes(&self, patience: Millis) -> bool {
        self.checkpoints.queues.keys().any(|root| self.awaits_changes(root, patience))
    }

    pub(super) fn work_on_queue(&mut self, root: &SessionId) {
        let Some(queue) = self.checkpoints.queues.get(root) else { return };
        match (queue.sent_at, queue.jobs.front()) {
            // A disk that hangs must not stop the run.
            (Some(sent_at), _) if self.now - sent_at > PATIENCE => {
                let is_call = |waiter: &mut Waiter| matches!(waiter, Waiter::Call(..) | Waiter::Check(..));
                let jobs = self.queue_of(root).jobs.iter_mut();
                let calls = jobs.flat_map(|queued| Vec::from_iter(queued.waiting.extract_if(.., is_call))).collect();
                self.release_waiters(root, calls, false);
            }
            (Some(_), _) => {}
            (None, Some(next)) if self.is_being_rewound(folders_of(&next.job)) => {}
            (None, Some(next)) => {
                let mut job = next.job.clone();
                match &mut job {
                    Job::Take(take) => take.continues &= !queue.lacks_start,
                    Job::Rewind(order) => order.at_work = self.runs_at_work(),
                    _ => {}
                }
                self.queue_of(root).sent_at = Some(self.now);
                self.output(Output::Checkpoint(job));
            }
            (None, None) if queue.is_summing || (self.checkpoints.stretch(root).is_some() && !queue.wants_peek) => {}
            (None, None) if self.checkpoints.tracked.get(root).is_some_and(|tracked| !tracked.is_summed) => {
                let queue = self.queue_of(root);
                (queue.is_summing, queue.wants_peek) = (true, false);
                self.output(Output::Checkpoint(Job::Sum { root: root.clone(), writes: self.writes_of(root) }));
            }
            (None, None) => _ = self.checkpoints.queues.remove(root),
        }
    }

    fn is_being_rewound(&self, folders: &[String]) -> bool {
        let sent =
            self.checkpoints.queues.values().filter(|queue| queue.sent_at.is_some_and(|at| self.now - at <= PATIENCE));
        let rewinds = sent.filter_map(|queue| queue.jobs.front()).filter(|first| matches!(first.job, Job::Rewind(_)));
        let mut rewound = rewinds.flat_map(|first| folders_of(&first.job));
        rewound.any(|rewound| folders.iter().any(|folder| is_shared(folder, rewound)))
    }

    /// Takes the job that the store has just answered off the queue.
    pub(super) fn finish_job(&mut self, root: &SessionId) -> Option<Queued> {
        let queue = self.checkpoints.queues.get_mut(root)?;
        queue.sent_at.take().and_then(|_| queue.jobs.pop_front())
    }

    /// A call goes on whether its checkpoint was taken or not.
    pub(super) fn on_taken(&mut self, root: &SessionId, outcome: Result<Taken, Problem>) {
        let Some(Queued { job: Job::Take(take), waiting }) = self.finish_job(root) else { return };
        let queue = self.queue_of(root);
        queue.is_sum_outdated = queue.is_summing;
        queue.lacks_start = outcome.is_err() && take.is_open && (queue.lacks_start || !take.continues);
        if take.is_open {
            if let Ok(taken) = &outcome {
                self.note_neighbours(root, taken.folders.clone());
            }
        } else if let Some(tracked) = self.checkpoints.tracked.get_mut(root) {
            tracked.is_summed = false;
            self.save_tracked(root);
        }
        let is_unchanged = outcome.as_ref().is_ok_and(|taken| taken.is_unchanged);
        self.note_coverage(root, &take, outcome);
        self.release_waiters(root, waiting, is_unchanged);
        self.work_on_queue(root);
    }

    pub(super) fn on_summed(&mut self, root: &SessionId, brief: Option<Brief>) {
        let queue = self.queue_of(root);
        let is_current = queue.jobs.is_empty() && !queue.is_sum_outdated;
        (queue.is_summing, queue.is_sum_outdated) = (false, false);
        if let Some(tracked) = self.checkpoints.tracked.get_mut(root).filter(|it| is_current && it.stretch.is_none()) {
            (tracked.brief, tracked.earlier_brief, tracked.is_summed) = (brief, None, true);
            self.save_tracked(root);
            self.outdate_view(root);
            self.note_urgent_news(root);
        } else if let Some(tracked) = self.checkpoints.tracked.get_mut(root) {
            tracked.earlier_brief = brief;
            self.outdate_view(root);
        }
        self.work_on_queue(root);
    }

    /// See [`Taken::is_unchanged`].
    fn release_waiters(&mut self, root: &SessionId, waiting: Vec<Waiter>, is_unchanged: bool) {
        for waiter in waiting {
            match waiter {
                Waiter::Check(plugin, id, due) if !is_unchanged => {
                    let order = self.order_check(root, id, due);
                    self.output(Output::ToPlugin(plugin, order));
                }
                Waiter::Call(plugin, id) | Waiter::Check(plugin, id, _) => {
                    self.output(Output::ToPlugin(plugin, Outgoing::Verdict { id, verdict: Verdict::of("go", None) }));
                }
                Waiter::Reader(client) => {
                    self.output(Output::ToClient(client, Reply::Checkpointed(self.runs_at_work())))
                }
                Waiter::Rewinder(_) => {}
            }
        }
    }
}
