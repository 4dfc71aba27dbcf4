//! Checks an order against what its harness offers, and queues all its tasks or none.

use super::waiting::Wait;
use super::{Due, Stage, Task};
use crate::domain::link_error::RpcError;
use crate::domain::queue::{LONGEST_TEXT, LONGEST_TITLE, Launch, MOST_WAITING, NO_SANDBOX, Offer, Request};
use crate::domain::secret::masked;
use crate::domain::text::one_line;
use crate::domain::usage::Route;
use crate::domain::when::When;
use crate::domain::{Listing, SessionId};
use crate::follow::sessions::Sessions;
use crate::guards::settings::is_shared;
use crate::guards::tasks::CHECK_KEY;
use crate::protocol::Reply;
use crate::protocol::queue::{Accepted, QueueOrder, Refusal};
use crate::supervisor::Supervisor;
use crate::supervisor::harness::Harness;
use crate::supervisor::messages::{ConnectionId, HarnessId, Output};
use crate::words::{speaking, tr};

const CHOICES_SHOWN: usize = 30;

#[derive(Debug)]
pub(super) struct Intake {
    harness: HarnessId,
    order: QueueOrder,
}

impl Supervisor {
    pub(in crate::supervisor) fn on_queue_order(
        &mut self,
        client: ConnectionId,
        harness: HarnessId,
        order: QueueOrder,
    ) {
        let folders = order.tasks.iter().map(|task| task.cwd.clone()).collect();
        if self.queue.intakes.insert(client, Intake { harness, order }).is_none() {
            self.output(Output::ReadOffer { harness, client, folders });
        }
    }

    pub(in crate::supervisor) fn on_offer(&mut self, client: ConnectionId, offer: Result<Offer, RpcError>) {
        let Some(Intake { harness, order }) = self.queue.intakes.remove(&client) else { return };
        // An operator who has given up waiting must not find the tasks queued all the same.
        let Some((asker, harness)) = self.clients.get(&client).zip(self.harnesses.get(&harness)) else { return };
        let checked = speaking(asker.language(), || {
            let offer = offer.map_err(|why| Refusal { task: None, why: why.to_string() })?;
            self.check_order(harness, &order, &offer)
        });
        let answer = checked.map(|tasks| {
            let (tasks, accepted): (Vec<_>, _) = tasks.into_iter().unzip();
            if !order.is_dry_run {
                tasks.into_iter().for_each(|task| self.add_task(task));
            }
            accepted
        });
        self.save_records();
        self.output(Output::ToClient(client, Reply::Queued(answer)));
    }

    fn add_task(&mut self, task: Task) {
        let id = task.launch.id.clone();
        if !self.queue.tasks.contains_key(&id) {
            self.queue.tasks.insert(id.clone(), Task { serial: self.queue.last_serial + 1, ..task });
            self.set_stage(&id, Stage::Waiting);
        }
    }

    fn check_order(
        &self,
        harness: &Harness,
        order: &QueueOrder,
        offer: &Offer,
    ) -> Result<Vec<(Task, Accepted)>, Refusal> {
        let is_new = |request: &&Request| !self.queue.tasks.contains_key(&request.id);
        let waiting = self.queue.active().filter(|task| task.stage == Stage::Waiting).count();
        if waiting + order.tasks.iter().filter(is_new).count() > MOST_WAITING {
            return Err(Refusal { task: None, why: tr!("queue-is-full", most = MOST_WAITING) });
        }
        if !harness.plugin.guards() && !self.origin(harness).is_here {
            return Err(Refusal { task: None, why: tr("task-needs-plugin-afar").into() });
        }
        // Only `--after` needs the list of all runs.
        let runs = std::cell::LazyCell::new(|| {
            let known = self.shown_roots(harness).into_iter().chain(order.tasks.iter().map(|task| &task.id));
            let known = known.map(|id| Listing { id: id.clone(), ..Listing::default() });
            Sessions::from_iter(known.chain(harness.sessions.all().cloned()))
        });
        let check = |(at, request): (usize, &Request)| {
            let refusal = |why| Refusal { task: Some(at), why };
            let after = request.after.as_ref().map(|wanted| runs.resolve(wanted)).transpose();
            let after = after.map_err(|unresolved| refusal(format!("--after: {unresolved}")))?;
            if after.as_ref().and_then(|root| self.queue.tasks.get(root)).is_some_and(|it| it.stage == Stage::Withdrawn)
            {
                return Err(refusal(tr("task-after-withdrawn").into()));
            }
            let task = self.check_request(harness, request, offer).map_err(refusal)?;
            let task = Task { after, utc_offset: order.utc_offset, ..task };
            let accepted = self.accepted(
                harness,
                &task,
                order,
                offer.folders[&request.cwd].as_ref().is_ok_and(|it| it.cannot_commit),
            );
            Ok((task, accepted))
        };
        order.tasks.iter().enumerate().map(check).collect()
    }

    fn check_request(&self, harness: &Harness, request: &Request, offer: &Offer) -> Result<Task, String> {
        let Request { id, text, cwd, settings, .. } = request;
        let title = request
            .title
            .as_ref()
            .map(|title| one_line(&Vec::from_iter(title.split_whitespace()).join(" "), usize::MAX))
            .filter(|title| !title.is_empty());
        let mistake = match settings.keys().find(|key| is_shared(key)) {
            Some(key) => Some(tr!("task-setting-is-shared", key)),
            _ if text.trim().is_empty() => Some(tr("task-is-empty").into()),
            _ if text.len() > LONGEST_TEXT => Some(tr("task-is-too-long").into()),
            _ if title.as_ref().is_some_and(|title| title.len() > LONGEST_TITLE) => {
                Some(tr!("task-title-is-too-long", most = LONGEST_TITLE))
            }
            _ if names_check(settings) && !harness.plugin.guards() => Some(tr("task-check-needs-plugin").into()),
            _ => None,
        };
        mistake.map_or(Ok(()), Err)?;
        let folder = offer.folders.get(cwd).cloned().unwrap_or(Err(String::new()));
        let folder = folder
            .map_err(|why| tr!("task-has-no-folder", cwd = one_line(cwd, 300), machine = self.machine.name, why))?;
        let model = request.model.as_ref().map(|wanted| chosen_model(wanted, &offer.models)).transpose()?;
        let permission = request.permission.as_ref().map(|wanted| {
            let found = offer.permissions.iter().find(|known| known.eq_ignore_ascii_case(wanted.trim())).cloned();
            found.ok_or_else(|| no_such("--permission", wanted, offer.permissions.iter()))
        });
        let route = model.clone().unwrap_or_else(|| offer.default_model.clone());
        let at = match request.at {
            Some(When::OffPeak) if !self.setup(harness).rules.prices.has_off_peak(&route) => {
                return Err(tr!("task-model-has-no-off-peak", route));
            }
            Some(When::OffPeak) => Some(Due::OffPeak),
            Some(When::In(span)) => Some(Due::At(self.now.saturating_add(span))),
            None => None,
        };
        let (id, text, permission, is_goal) = (id.clone(), text.clone(), permission.transpose()?, request.is_goal);
        Ok(Task {
            heading: title.clone().unwrap_or_else(|| one_line(&masked(&text), LONGEST_TITLE)),
            launch: Launch { id, text, cwd: folder.path, model, permission, title, is_goal, default_to_restore: None },
            route,
            settings: settings.clone(),
            at,
            location: harness.location.clone().unwrap_or_default(),
            files: harness.files.clone(),
            home: harness.home,
            harness: Some(harness.id),
            ..Task::default()
        })
    }

    fn accepted(&self, harness: &Harness, task: &Task, order: &QueueOrder, cannot_commit: bool) -> Accepted {
        let Launch { id, cwd, permission, is_goal, .. } = task.launch.clone();
        let rules = self.setup(harness).rules.as_ref().clone().with_own(&task.settings);
        let check = Some(rules.policy_in(&cwd).settings.tasks.check_command).filter(|check| !check.is_empty());
        let title_of = |root: &SessionId| match order.tasks.iter().find(|other| other.id == *root) {
            Some(Request { title, text, .. }) => one_line(&masked(title.as_ref().unwrap_or(text)), 40),
            None => self.name_of_run(harness, root),
        };
        let after = task.after.iter().map(|root| tr!("waits-after", run = title_of(root)));
        let own_waits = self.time_wait(task).into_iter().chain(self.is_day_spent(harness).then_some(Wait::Budget));
        let waits = own_waits.map(|wait| self.wait_words(task, &wait)).chain(after).collect();
        let is_sandboxed = permission.as_deref() != Some(NO_SANDBOX);
        let notes = [
            (!harness.plugin.guards()).then(|| tr("task-note-no-plugin")),
            (cannot_commit && is_sandboxed).then(|| tr("task-note-cannot-commit")),
        ];
        Accepted {
            id,
            title: task.heading.clone(),
            cwd,
            model: task.route.clone(),
            permission,
            is_goal,
            check: if harness.plugin.guards() { check } else { None },
            settings: task.settings.clone(),
            waits,
            notes: notes.into_iter().flatten().map(String::from).collect(),
        }
    }
}

pub(super) fn names_check(settings: &serde_json::Map<String, serde_json::Value>) -> bool {
    settings.get(CHECK_KEY).is_some_and(|command| command != "")
}

/// A model's name alone will do where only one provider has it.
fn chosen_model(wanted: &str, models: &[Route]) -> Result<Route, String> {
    let is = |name: &str| name.eq_ignore_ascii_case(wanted.trim());
    let exact = models.iter().find(|route| is(&route.to_string()));
    match (exact, &Vec::from_iter(models.iter().filter(|route| is(&route.model)))[..]) {
        (Some(route), _) | (None, &[route]) => Ok(route.clone()),
        (None, []) => Err(no_such("--model", wanted, models.iter())),
        (None, several) => Err(no_such("--model", wanted, several.iter())),
    }
}

fn no_such(flag: &str, wanted: &str, choices: impl ExactSizeIterator<Item = impl ToString>) -> String {
    let more = choices.len().checked_sub(CHOICES_SHOWN).filter(|more| *more > 0).map(|count| tr!("count-more", count));
    let shown = choices.take(CHOICES_SHOWN).map(|choice| one_line(&choice.to_string(), 120)).chain(more);
    let choices = String::from_iter(shown.map(|choice| format!("\n  {}", choice.trim())));
    tr!("task-flag-has-no-such-choice", flag, wanted = one_line(wanted, 80), choices)
}
