//! The harness's methods by name. Arguments are checked as strictly as there, so that a wrong call shows here too.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::agent::Agent;
use super::inbox::Lane;
use super::session::route;
use super::tool::Outcome;
use super::wire::{Fault, MODEL, Millis, PROVIDER, Stream};
use super::world::World;

/// The value as JSON text, if the method has one.
pub type Answer = Result<Option<String>, Fault>;
type Method = fn(&mut World, &Value, Millis) -> Answer;

pub fn unary(name: &str) -> Option<Method> {
    Some(match name {
        "session/list" => list,
        "session/projections" => projections,
        "session/page" => page,
        "session/prompt" => prompt,
        "session/updateQueue" => update_queue,
        "session/cancel" => cancel,
        "session/create" => create,
        "session/rename" => rename,
        "session/modelCatalog" => |_, _, _| value(json!({"groups": [{"id": PROVIDER, "models": [{"id": MODEL}]}]})),
        "permissionPresets/catalog" => |_, _, _| value(json!({"options": []})),
        "settings/describe" => {
            |_, _, _| value(json!({"namespaces": [{"ns": "agent-default-model", "value": route()}]}))
        }
        "$events/result" => settle,
        "subagents/interruptByParent" | "job/kill" => {
            |_, _, _| Err(Fault::new("not-found", "the simulated agent has no sub-agents and no jobs"))
        }
        _ => return None,
    })
}

pub fn open(world: &mut World, endpoint: &str, args: &Value, stream: &Stream) -> Result<(), Fault> {
    match endpoint {
        "$events" => {
            world.subscribe(stream);
            Ok(())
        }
        "session/follow" => follow(world, args, stream),
        _ => Err(Fault::new("gateway/invocation-unavailable", format!("{endpoint}: not simulated"))),
    }
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Address {
    Session { session_id: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OfSession {
    session_id: String,
}

fn argument<T: DeserializeOwned>(args: &Value, name: &str) -> Result<T, Fault> {
    let value = args.get(name).ok_or_else(|| Fault::new("gateway/arguments-invalid", format!("{name} is missing")))?;
    if value.as_object().is_some_and(|fields| fields.values().any(Value::is_null)) {
        return Err(Fault::new("gateway/input-invalid", format!("{name}: leave out a field instead of sending null")));
    }
    T::deserialize(value).map_err(|error| Fault::new("gateway/input-invalid", format!("{name}: {error}")))
}

fn value(value: Value) -> Answer {
    Ok(Some(value.to_string()))
}

fn accepted() -> Answer {
    value(json!({"accepted": true}))
}

fn create(world: &mut World, args: &Value, now: Millis) -> Answer {
    let OfSession { session_id } = argument(args, "request")?;
    if world.agent(&session_id).is_err() {
        let mut agent = Agent::new("", now);
        (agent.session.id, agent.session.cwd) = (session_id.clone(), argument(&args["request"], "cwd")?);
        world.add(agent);
    }
    value(json!({"sessionId": session_id}))
}

fn rename(world: &mut World, args: &Value, _: Millis) -> Answer {
    let (OfSession { session_id }, title) =
        (argument(args, "request")?, argument::<String>(&args["request"], "title")?);
    world.agent(&session_id)?.session.title.clone_from(&title);
    value(json!({"title": title}))
}

fn list(world: &mut World, args: &Value, _: Millis) -> Answer {
    argument::<IgnoredAny>(args, "_request")?;
    value(json!({"items": world.rows()}))
}

fn projections(world: &mut World, args: &Value, _: Millis) -> Answer {
    let OfSession { session_id } = argument(args, "request")?;
    Ok(Some(world.agent(&session_id).map_or(Value::Null, |agent| agent.session.projections()).to_string()))
}

fn page(world: &mut World, args: &Value, _: Millis) -> Answer {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        address: Address,
        through_seq: i64,
        before_seq: Option<usize>,
        max_messages: Option<usize>,
    }
    let Request { address: Address::Session { session_id }, through_seq, before_seq, max_messages } =
        argument(args, "request")?;
    let page = world.agent(&session_id)?.session.log.page(through_seq, before_seq, max_messages)?;
    Ok(Some(format!(r#"{{"records":{},"hasMore":{}}}"#, page.records, page.has_more)))
}

fn follow(world: &mut World, args: &Value, stream: &Stream) -> Result<(), Fault> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        address: Address,
        max_messages: Option<usize>,
        assistant_stream: Option<bool>,
    }
    let Request { address: Address::Session { session_id }, max_messages, assistant_stream } =
        argument(args, "request")?;
    if assistant_stream == Some(false) {
        return Err(Fault::new("gateway/input-invalid", "assistantStream must be true or left out"));
    }
    world.agent(&session_id)?.follow(stream, max_messages, assistant_stream.is_some())
}

fn prompt(world: &mut World, args: &Value, now: Millis) -> Answer {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        request_id: String,
        session_id: String,
        mode: Mode,
        content: Vec<Part>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Mode {
        Steer,
        Queue,
    }
    #[derive(Deserialize)]
    #[serde(tag = "type", rename_all = "lowercase")]
    enum Part {
        Text { text: String },
    }
    let request: Request = argument(args, "request")?;
    let lane = match request.mode {
        Mode::Steer => Lane::NextStep,
        Mode::Queue => Lane::NextTurn,
    };
    let parts: Vec<String> = request.content.into_iter().map(|Part::Text { text }| text).collect();
    world.agent(&request.session_id)?.prompt(lane, &request.request_id, &parts.join("\n"), now);
    accepted()
}

fn update_queue(world: &mut World, args: &Value, now: Millis) -> Answer {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        session_id: String,
        item_id: String,
        action: Action,
    }
    #[derive(Deserialize)]
    #[serde(tag = "kind", rename_all = "lowercase")]
    enum Action {
        Remove,
    }
    let Request { session_id, item_id, action: Action::Remove } = argument(args, "request")?;
    world.agent(&session_id)?.withdraw(&item_id, now)?;
    accepted()
}

fn cancel(world: &mut World, args: &Value, now: Millis) -> Answer {
    let OfSession { session_id } = argument(args, "request")?;
    world.agent(&session_id)?.cancel(now);
    accepted()
}

fn settle(world: &mut World, args: &Value, now: Millis) -> Answer {
    let (client, event): (String, String) = (argument(args, "clientId")?, argument(args, "eventId")?);
    world.settle(&client, &event, argument::<Outcome>(args, "outcome")?, now).map(|()| None)
}
