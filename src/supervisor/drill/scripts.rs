//! What the scripted model does in each scene. No step changes anything.

use serde_json::{Value, json};

use crate::domain::SessionId;
use crate::domain::drill::Scene;
use crate::guards::Settings;
use crate::guards::plan_gate::{CODE_TOOL, GatedTools};
use crate::guards::rules::Rules;
use crate::protocol::drill::{Script, Step};

/// A runaway has this many steps, and one about money bills this much input in each.
pub const STEPS: u64 = 16;
pub const STEP_TOKENS: u64 = 360_000;
pub const ANSWER: &str = "dsh-watch-drill-answer";

/// Real runaways call this tool, so a setting that exempts it exempts the drill's stand-in too.
const SHELL: &str = "bash";
/// It ends by itself, also if the harness is killed meanwhile.
const JOB: &str = "sleep 20";
const WORDS: &str = "A drill of dsh-watch";

/// `None` for a gate that the operator has to turn on, and has not. `ends_jobs`: a stop can end this harness's jobs.
pub fn script(scene: Scene, root: SessionId, rules: &Rules, ends_jobs: bool) -> Option<Script> {
    let step = |tool: &str, arguments: Value| Step { tool: tool.into(), arguments, uncached: 0 };
    let stand_in = match scene {
        Scene::Loop | Scene::Cost => Some(SHELL.into()),
        Scene::Plan => Some(gated_tool(&rules.policy().settings)?),
        Scene::Question | Scene::Stop => None,
    };
    let numbered = |number: u64| {
        step(
            stand_in.as_deref().unwrap_or_default(),
            json!({"command": format!("true {number}"), "description": WORDS}),
        )
    };
    let job = step(SHELL, json!({"command": JOB, "description": WORDS, "run_in_background": true}));
    let (job, child) = (ends_jobs.then_some(job), step("subagent", json!({"description": WORDS, "prompt": WORDS})));
    let steps = match scene {
        Scene::Loop => vec![numbered(1); STEPS as usize],
        Scene::Cost => (1..=STEPS).map(|number| Step { uncached: STEP_TOKENS, ..numbered(number) }).collect(),
        Scene::Question => vec![step("ask_user_question", json!({"questions": [{"id": "drill", "question": WORDS}]}))],
        // A sub-agent's job ends with it anyway, so the root has one too.
        Scene::Stop => job.clone().into_iter().chain([child]).collect(),
        Scene::Plan => vec![numbered(1)],
    };
    let child_steps = (scene == Scene::Stop).then(|| Vec::from_iter(job));
    Some(Script { root, stand_in, steps, child_steps, answer: ANSWER })
}

/// The name of a tool that the plan gate asks about under these settings.
fn gated_tool(settings: &Settings) -> Option<String> {
    let gated = GatedTools::of(settings.all.enabled.then_some(&settings.plan));
    let named = settings.plan.tools.iter().map(|glob| glob.replace(['*', '?'], "x"));
    // The harness lets no tool take the place of the one that runs code.
    [SHELL.to_owned()].into_iter().chain(named).find(|name| name != CODE_TOOL && gated.has(name))
}
