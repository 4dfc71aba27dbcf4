//! Starts a task. No single call does that, and a try can be cut off between any two, so each try first looks how far the
//! last one came.

use std::time::Duration;

use serde_json::{Value, json};

use super::call::Call;
use super::wire::Wire;
use crate::decode::text;
use crate::domain::command::{Address, Command};
use crate::domain::event::Body;
use crate::domain::link_error::{Oddity, RpcError};
use crate::domain::message::{Lane, Purpose};
use crate::domain::queue::{Launch, Launched, Obstacle, Offer};
use crate::domain::usage::Route;

/// Names in the harness's settings.
const DEFAULT_MODEL: &str = "agent-default-model";
const PERMISSION: &str = "permission";
/// The newest release saves a selected model as the default only after it has answered.
const SAVING: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_millis(25);

/// What ends a try before the task has gone out.
struct Aborted(Launched);

impl From<RpcError> for Aborted {
    fn from(error: RpcError) -> Self {
        Self(match error {
            RpcError::Refused { .. }
            | RpcError::NoSuchMethod { .. }
            | RpcError::Foreign { what: Oddity::UnreadableReply { .. }, .. } => {
                Launched::Refused(Obstacle::Harness(error.brief()))
            }
            _ => Launched::Interrupted(error),
        })
    }
}

fn require(what: &str, wanted: &str, found: &str) -> Result<(), Aborted> {
    let differs = || Obstacle::Differs { what: what.into(), wanted: wanted.into(), found: found.into() };
    if wanted == found { Ok(()) } else { Err(Aborted(Launched::Refused(differs()))) }
}

fn route_in(selection: &Value) -> Route {
    Route { provider: text(&selection["provider"]), model: text(&selection["model"]) }
}

/// The part of a setting that its user has chosen.
fn chosen_in(setting: &Value) -> Value {
    if setting["user"].is_object() { setting["user"].clone() } else { json!({}) }
}

impl Wire {
    /// The models and permission presets that a task can ask for. The offer's folders are left empty.
    pub async fn offer(&self) -> Result<Offer, RpcError> {
        let (models, default) = tokio::try_join!(self.models(), self.setting(DEFAULT_MODEL))?;
        let names =
            |values: Vec<&Value>| values.into_iter().filter_map(|it| it["value"].as_str()).map(String::from).collect();
        let permissions = match self.call("permissionPresets/catalog", json!({})).await {
            // The older releases name them only as the constants in their settings' schema.
            Err(RpcError::NoSuchMethod { .. }) => {
                let setting = self.setting(PERMISSION).await?;
                names(setting["schema"]["refs"].as_object().into_iter().flat_map(|refs| refs.values()).collect())
            }
            catalog => names(catalog?["options"].as_array().into_iter().flatten().collect()),
        };
        Ok(Offer { models, default_model: route_in(&default["value"]), permissions, ..Offer::default() })
    }

    /// Without `has_folder` the task is refused, since the harness would silently make the missing folder.
    pub async fn launch(&self, task: &Launch, has_folder: bool) -> Launched {
        self.try_launch(task, has_folder).await.map_or_else(|Aborted(outcome)| outcome, |()| Launched::Begun)
    }

    async fn try_launch(&self, task: &Launch, has_folder: bool) -> Result<(), Aborted> {
        let address = Address { id: task.id.clone(), parent: None };
        if self.list().await?.iter().any(|listing| listing.id == task.id) {
            // A list's word that a session is blank can be from a cache, so only its log counts.
            let tail = self.peek(&address).await?.page.events;
            let is_work = |body: &Body| {
                use Body::*;
                matches!(body, Inbox(_) | Goal(Some(_)) | TurnStart | TurnEnd(_) | StepStart | Reply(_) | Call(_))
            };
            if tail.iter().any(|event| is_work(&event.body)) {
                return Ok(());
            }
        }
        if !has_folder {
            return Err(Aborted(Launched::Refused(Obstacle::FolderGone)));
        }
        let selection = self.plan_selection(task).await?;
        let made = self.call_on_session("create", json!({"sessionId": task.id, "cwd": task.cwd})).await?;
        require("id", task.id.as_str(), &text(&made["sessionId"]))?;
        if let Some(preset) = &task.permission {
            self.set_permission(task, preset).await?;
        }
        if let Some((route, default)) = selection {
            self.select_model(task, route, default).await?;
        }
        if let Some(title) = &task.title {
            let renamed = self.call_on_session("rename", json!({"sessionId": task.id, "title": title})).await?;
            require("title", title, &text(&renamed["title"]))?;
        }
        if task.is_goal {
            self.call("goals/create", json!({"agentId": task.id, "request": {"objective": task.text}})).await?;
            return Ok(());
        }
        let request_id = Purpose::Say.request_id(&task.id);
        let prompt = Command::Prompt { to: address, request_id, lane: Lane::NextTurn, text: task.text.clone() };
        Ok(self.execute(&prompt).await?)
    }

    /// The model to select, and the default to put back. `None` where the default is the task's model anyway.
    async fn plan_selection<'a>(&self, task: &'a Launch) -> Result<Option<(&'a Route, &'a Value)>, Aborted> {
        let Some(route) = &task.model else { return Ok(None) };
        let setting = self.setting(DEFAULT_MODEL).await?;
        let (is_default, chosen) = (route_in(&setting["value"]) == *route, chosen_in(&setting));
        match &task.default_to_restore {
            // If it is the default now, an earlier try was cut off before it had put the user's back.
            Some(kept) if is_default || *kept == chosen => Ok(Some((route, kept))),
            None if is_default => Ok(None),
            _ => Err(Aborted(Launched::KeepDefault(chosen))),
        }
    }

    async fn select_model(&self, task: &Launch, route: &Route, default: &Value) -> Result<(), Aborted> {
        let request = json!({"sessionId": task.id, "provider": route.provider, "model": route.model});
        let selected = self.call_on_session("selectModel", request).await?;
        let is_saved = async {
            while chosen_in(&self.setting(DEFAULT_MODEL).await?) == *default {
                tokio::time::sleep(LOOK_EVERY).await;
            }
            Ok::<_, RpcError>(())
        };
        // Where the default comes from a patch on the harness's command line, it is never saved.
        if tokio::time::timeout(SAVING, is_saved).await.ok().transpose()?.is_some() {
            self.call(&self.method("settings", "replace"), json!({"ns": DEFAULT_MODEL, "section": default})).await?;
        }
        require("model", &route.to_string(), &route_in(&selected["selected"]).to_string())
    }

    async fn set_permission(&self, task: &Launch, preset: &str) -> Result<(), Aborted> {
        // A command that is unknown or that fails is answered as a success too.
        self.call("commands/execute", self.slash_arguments(&task.id, &format!("/permission {preset}"))).await?;
        let all = if self.is_dotted() { json!({}) } else { json!({"_request": {}}) };
        let listed = self.call(&self.method("session", "list"), all).await?;
        let own = listed["items"].as_array().into_iter().flatten().find(|row| row["sessionId"] == task.id.as_str());
        let found = own.map(|row| text(&row["projections"]["values"]["permissions"]["currentValue"]));
        require(PERMISSION, preset, &found.unwrap_or_default())
    }

    async fn setting(&self, name: &str) -> Result<Value, RpcError> {
        let all = self.call(&self.method("settings", "describe"), json!({})).await?;
        Ok(all["namespaces"].as_array().into_iter().flatten().find(|it| it["ns"] == name).cloned().unwrap_or_default())
    }

    async fn call_on_session(&self, verb: &str, request: Value) -> Result<Value, RpcError> {
        let arguments = if self.is_dotted() { request } else { json!({"request": request}) };
        self.call(&self.method("session", verb), arguments).await
    }

    fn method(&self, family: &str, verb: &str) -> String {
        format!("{family}{}{verb}", if self.is_dotted() { '.' } else { '/' })
    }

    async fn call(&self, method: &str, arguments: Value) -> Result<Value, RpcError> {
        Call::new(method, arguments).value(&self.http).await
    }
}
