//! The night that `dsh-watch demo` plays: a queue of three tasks. The longest has a loop, a question, an approval and a
//! runaway.

mod lines;
mod others;

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use serde_json::Value;

use super::stage::Stage;
use super::{Delivered, Options, Script, Seen, Sim, Step, ToolResult, steps};

/// How the `requestId` of a release begins.
const RELEASE: &str = "dsh-watch:release:";

/// The loop breaker pauses the run after this many. A release from a pause tells the agent nothing, so it stops by itself.
const MOST_LAPS: usize = 7;
const RESEND: u64 = 360_000;
const FIRST_CONTEXT: u64 = 52_000;
const REPLY_DELAY: Duration = Duration::from_millis(300);
const WORD_DELAY: Duration = Duration::from_millis(35);
const LONGEST_QUOTE: usize = 60;

/// What the demo queues. Its folder has been filled.
pub struct Task {
    pub title: &'static str,
    pub text: &'static str,
    pub folder: String,
    pub check: &'static str,
    /// It waits for the task before it.
    pub follows_last: bool,
}

/// A running harness whose projects are in `folder`, and the tasks that its agents know how to play.
pub fn start(folder: &Path) -> io::Result<(Sim, Vec<Task>)> {
    let (sim, folder) = (Sim::start(Options::default())?, folder.canonicalize()?);
    for (name, content) in lines::FILES.iter().chain(&others::FILES) {
        let file = folder.join(name);
        file.parent().into_iter().try_for_each(fs::create_dir_all)?;
        fs::write(file, format!("{content}\n"))?;
    }
    let project = |name: &str| folder.join(name).to_string_lossy().into_owned();
    others::add_ended(&sim, project);
    let tasks = [
        ("Fix the flaky login test", others::LOGIN, "web", "npm test", false),
        ("Refactor billing", lines::TASK, "billing", "cargo test", false),
        ("Add the export button", others::EXPORT, "web", "npm test", true),
    ]
    .map(|(title, text, name, check, follows_last)| Task {
        title,
        text,
        folder: project(name),
        check,
        follows_last,
    });
    sim.shared.world().stage = Some(Stage { folder, script_for });
    Ok((sim, tasks.into()))
}

fn script_for(task: &str) -> Box<dyn Script> {
    if task == lines::TASK {
        return Box::new(Night::default());
    }
    Box::new(steps(others::steps_for(task).into_iter().map(|step| step.delay(REPLY_DELAY).drip(WORD_DELAY))))
}

/// What the agent did last. The numbers count the steps of that scene so far.
#[derive(Clone, Copy, Default)]
enum Scene {
    #[default]
    Dusk,
    Work(usize),
    Loop(usize),
    Rethink,
    Question,
    Rounding,
    Approval,
    Recover,
    Runaway(usize),
    Search,
    Dawn,
    Morning,
}

#[derive(Default)]
pub(super) struct Night {
    scene: Scene,
    /// What the steps so far have added to the context.
    grown: u64,
}

impl Script for Night {
    fn next_step(&mut self, seen: Seen) -> Step {
        let is_release = |message: &Delivered| message.request_id.starts_with(RELEASE);
        let is_person = |message: &&Delivered| !is_release(message) && !message.request_id.is_empty();
        // The first message is the task itself.
        let words = if matches!(self.scene, Scene::Dusk) { None } else { seen.delivered.iter().rfind(is_person) };
        let released = seen.delivered.iter().any(is_release);

        let (scene, mut step) = self.play(seen.result.as_ref(), words.is_some(), released);
        self.scene = scene;
        if let Some(words) = words {
            step.text = format!("Noted: \"{}\". {}", quote(&words.text), step.text).trim_end().to_owned();
        }
        let step = match scene {
            Scene::Runaway(_) => step.usage(RESEND, 0),
            _ => {
                // Uneven, as real steps are.
                let fresh = 600 + self.grown * 7 % 1_900;
                self.grown += fresh;
                step.usage(fresh, FIRST_CONTEXT + self.grown)
            }
        };
        step.delay(REPLY_DELAY).drip(WORD_DELAY)
    }
}

impl Night {
    fn play(&self, result: Option<&ToolResult>, person_spoke: bool, released: bool) -> (Scene, Step) {
        let work = |done| match lines::work(done) {
            Some(step) => (Scene::Work(done + 1), step),
            None => (Scene::Loop(1), lines::failing_test(0)),
        };
        let runaway = |done| match lines::read_export(done) {
            Some(step) => (Scene::Runaway(done + 1), step),
            None => (Scene::Search, lines::search_exports()),
        };
        // A request that a stop withdrew is made again.
        let settled = result.filter(|result| !was_cut_short(result));
        match (self.scene, settled) {
            (Scene::Dusk, _) => work(0),
            (Scene::Work(done), _) => work(done),
            (Scene::Loop(MOST_LAPS), _) => (Scene::Rethink, lines::rethink()),
            (Scene::Loop(_), _) if person_spoke || released => (Scene::Rethink, lines::rethink()),
            (Scene::Loop(laps), _) => (Scene::Loop(laps + 1), lines::failing_test(laps)),
            (Scene::Rethink, _) | (Scene::Question, None) => (Scene::Question, lines::question()),
            (Scene::Question, Some(answer)) => (Scene::Rounding, lines::rounding(&reaction(answer))),
            (Scene::Rounding, _) | (Scene::Approval, None) => (Scene::Approval, lines::migration()),
            (Scene::Approval, Some(result)) => (Scene::Recover, lines::passing_test(!result.is_error)),
            (Scene::Recover, _) => runaway(0),
            (Scene::Runaway(_), _) if person_spoke || released => (Scene::Search, lines::search_exports()),
            (Scene::Runaway(done), _) => runaway(done),
            (Scene::Search, _) => (Scene::Dawn, lines::ticking_off()),
            (Scene::Dawn, _) => (Scene::Morning, lines::closing()),
            (Scene::Morning, _) => (Scene::Morning, Step::say(lines::FAREWELL)),
        }
    }
}

fn was_cut_short(result: &ToolResult) -> bool {
    result.code.as_deref().is_some_and(|code| code.ends_with("ABORTED")) || result.text.ends_with("was cancelled")
}

fn reaction(result: &ToolResult) -> String {
    if result.code.as_deref() == Some("ASK_TIMEOUT") {
        return "Nobody answered, so I'll round half up and flag it for the morning.".into();
    }
    let reply: Value = serde_json::from_str(&result.text).unwrap_or_default();
    let answer = &reply["answers"][0];
    match answer["custom"].as_str().filter(|text| !text.trim().is_empty()).or(answer["selected"][0].as_str()) {
        Some(choice) => format!("You chose \"{}\", so invoices will round that way.", quote(choice)),
        None => "No rule was chosen, so I'll round half up.".into(),
    }
}

/// The start of a person's words, on one line.
fn quote(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
