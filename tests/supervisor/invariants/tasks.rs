//! Invariant 9: a task that the daemon has confirmed starts once, when its terms are met and its folder is free.

use dsh_watch::domain::queue::Request;
use dsh_watch::domain::when::When;
use dsh_watch::domain::{Millis, SessionId};
use dsh_watch::protocol::Reply;
use dsh_watch::protocol::order::Outcome;

use crate::client::Client;
use crate::home::Home;
use crate::ledger::Ledger;

#[derive(Default)]
pub struct TaskFacts {
    pub cwd: String,
    pub after: Option<SessionId>,
    pub not_before: Millis,
    pub is_confirmed: bool,
    pub may_be_stopped: bool,
    /// The daemon has said that it will not start.
    pub is_withdrawn: bool,
    pub started_at: Option<Millis>,
    /// How often a harness has died before it had written the start to its log.
    pub losses: usize,
}

impl TaskFacts {
    pub fn is_owed(&self) -> bool {
        self.is_confirmed && !self.may_be_stopped && self.started_at.is_none()
    }
}

impl Ledger {
    pub fn on_task_given(&mut self, request: &Request) {
        self.tell(format!(
            "{} is given in {}, after {:?}, at {:?}",
            request.id, request.cwd, request.after, request.at
        ));
        let span = if let Some(When::In(span)) = request.at { span } else { 0 };
        let (cwd, after) = (request.cwd.clone(), request.after.as_deref().map(SessionId::from));
        self.tasks
            .insert(request.id.clone(), TaskFacts { cwd, after, not_before: self.now + span, ..TaskFacts::default() });
    }

    pub(super) fn on_reply_about_task(&mut self, reply: &Reply) {
        match reply {
            Reply::Queued(Ok(accepted)) => {
                self.tell(format!("{} is confirmed", accepted[0].id));
                self.tasks.get_mut(&accepted[0].id).unwrap().is_confirmed = true;
            }
            Reply::Outcome(number, Outcome::Confirmed(words)) if words.starts_with("Withdrew") => {
                self.tasks.get_mut(&format!("task-{number}").as_str().into()).unwrap().is_withdrawn = true;
            }
            _ => {}
        }
    }

    pub fn on_task_started(&mut self, id: &SessionId, home: &Home) {
        self.tell(format!("{id} starts"));
        let facts = &self.tasks[id];
        let is_done = |other: &SessionId| {
            let log = home.agents.iter().find(|agent| agent.listing.id == *other).map_or(&[][..], |agent| &agent.log);
            log.iter().any(|logged| logged.json.contains("\"completed\""))
        };
        let is_neighbour = |(other, its): &(&SessionId, &TaskFacts)| its.cwd == facts.cwd && home.is_running(other);
        let breach = match self.tasks.iter().find(is_neighbour) {
            _ if facts.started_at.is_some() => Some("for the second time".into()),
            _ if facts.is_withdrawn && self.records_lost_at == 0 => Some("though it was withdrawn".into()),
            _ if self.now < facts.not_before => Some("before its time".into()),
            _ if facts.after.as_ref().is_some_and(|other| !is_done(other)) => {
                Some("before its forerunner is done".into())
            }
            Some((other, _)) if self.records_lost_at == 0 => Some(format!("while {other} works in its folder")),
            _ => None,
        };
        breach.into_iter().for_each(|why: String| self.fail(9, format!("{id} starts {why}")));
        self.tasks.get_mut(id).unwrap().started_at = Some(self.now);
    }

    pub fn on_task_lost(&mut self, id: &SessionId) {
        self.tell(format!("the harness loses the start of {id}"));
        let facts = self.tasks.get_mut(id).unwrap();
        (facts.started_at, facts.losses) = (None, facts.losses + 1);
    }

    /// `client` has been told how all runs stand.
    pub fn check_tasks_started(&mut self, client: &Client) {
        let needs_person =
            ["which is held", "not done but", "withdrawn", "daily budget", "no turn or is gone", "which waits"];
        let is_excused = |id: &SessionId| {
            let reasons = std::iter::successors(client.tasks.get(id), |row| {
                client.tasks.values().find(|other| row.reason().contains(&format!("({})", other.id())))
            });
            // A task's time is one of the clock's, which comes later where the clock is set back.
            let is_excuse = |reason: &str| {
                needs_person.iter().any(|words| reason.contains(words))
                    || (self.is_clock_set_back && reason.starts_with("it starts at"))
            };
            reasons.take(self.tasks.len()).any(|row| is_excuse(row.reason()))
        };
        let lost =
            self.tasks.iter().find(|(id, facts)| facts.is_owed() && self.records_lost_at == 0 && !is_excused(id));
        if let Some((id, _)) = lost {
            let reasons = Vec::from_iter(client.tasks.iter().map(|(id, row)| format!("{id}: {}", row.reason())));
            self.fail(9, format!("{id} has not started: {reasons:?}"));
        }
    }
}
