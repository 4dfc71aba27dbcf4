//! A tasks file, with one `[[task]]` for each task. It is checked whole.

use std::collections::BTreeMap;
use std::path::Path;

use super::error::{ConfigError, Problem};
use super::flags::Flags;
use super::guard_keys::{self, Values};
use super::layout::check_version;
use super::texts::{read_text, without_bom};
use super::tree::{Node, Value};
use super::{flags, names, toml_tree};
use crate::domain::prices::Prices;
use crate::domain::queue::MOST_WAITING;
use crate::guards::cost_fuse::BUDGET_KEY;
use crate::guards::tasks::CHECK_KEY;

const KEYS: [&str; 13] =
    ["name", "prompt", "file", "cwd", "model", "permission", "title", "goal", "budget", "set", "check", "after", "at"];

/// A task as a file or the flags give it. Nothing in it has been looked up yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WrittenTask {
    /// The line of its `[[task]]` header.
    pub line: usize,
    pub name: Option<String>,
    pub prompt: Option<String>,
    pub file: Option<String>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    pub permission: Option<String>,
    pub title: Option<String>,
    pub goal: Option<bool>,
    /// The task's own settings, its budget and its check among them.
    pub settings: Values,
    pub after: Option<String>,
    pub at: Option<String>,
}

impl WrittenTask {
    /// `set` has the `--set` flags.
    pub fn settings_of_flags(set: &[String], budget: Option<&str>, check: Option<&str>) -> Result<Values, ConfigError> {
        let Flags { mut guards, currency } = Flags::parse(set)?;
        if currency.is_some() {
            return Err(Problem::new("is the same for all runs; set it in config.toml").in_flag("currency"));
        }
        for (flag, key, text) in [("--budget", BUDGET_KEY, budget), ("--check", CHECK_KEY, check)] {
            let Some(text) = text else { continue };
            let node = Node { key: key.into(), line: 1, value: Value::Bare(text.into()) };
            read_own(&node, &mut guards).map_err(|problem| problem.in_own_flag(flag))?;
        }
        Ok(guards)
    }

    /// With each amount in the currency of `prices`.
    pub fn settings_in(&self, prices: &Prices) -> Values {
        guard_keys::convert_amounts(self.settings.clone(), prices)
    }
}

pub fn read_file(path: &Path) -> Result<Vec<WrittenTask>, ConfigError> {
    let text = read_text(path).and_then(|text| text.ok_or_else(|| Problem::new("does not exist")));
    text.and_then(|text| parse(&text)).map_err(|problem| problem.in_file(path))
}

/// A tasks file that has come on standard input.
pub fn read_input(text: &str) -> Result<Vec<WrittenTask>, ConfigError> {
    parse(text).map_err(|problem| problem.in_file(Path::new("-")))
}

fn parse(text: &str) -> Result<Vec<WrittenTask>, Problem> {
    const FORM: &str = "a list of tasks; begin each with a line [[task]]";
    let document = toml_tree::document(&without_bom(text).replace("\r\n", "\n"))?;
    let mut tasks = Vec::new();
    for entry in document.entries(names::fold)? {
        match names::find(&entry.key, ["task", "version"]) {
            Some("version") => check_version(entry)?,
            Some(_) => tasks = entry.items(FORM)?.iter().map(task).collect::<Result<_, _>>()?,
            None => return Err(entry.stray("must stand in a task; begin each with a line [[task]]")),
        }
    }
    match tasks.len() {
        0 => Err(Problem::new("has no task; begin each with a line [[task]]")),
        1..=MOST_WAITING => check_names(&tasks).map(|()| tasks),
        _ => Err(Problem::new(format!("has more than {MOST_WAITING} tasks; split it"))),
    }
}

fn task(table: &Node) -> Result<WrittenTask, Problem> {
    let mut task = WrittenTask { line: table.line, ..WrittenTask::default() };
    for entry in table.entries(names::fold)? {
        let given = entry.text().filter(|text| !text.is_empty());
        let text = || given.map(String::from).ok_or_else(|| entry.must_be("a text in quotes"));
        let mut setting = |key: &str| {
            let renamed = |problem| Problem { key: Some(entry.key.to_string()), ..problem };
            read_own(&Node { key: key.into(), ..entry.clone() }, &mut task.settings).map_err(renamed)
        };
        match names::find(&entry.key, KEYS) {
            Some("name") => task.name = Some(text()?),
            Some("prompt") => task.prompt = Some(text()?),
            Some("file") => task.file = Some(text()?),
            Some("cwd") => task.cwd = Some(text()?),
            Some("model") => task.model = Some(text()?),
            Some("permission") => task.permission = Some(text()?),
            Some("title") => task.title = Some(text()?),
            Some("after") => task.after = Some(text()?),
            Some("at") => task.at = Some(text()?),
            Some("goal") => task.goal = Some(entry.switch()?),
            Some("budget") => setting(BUDGET_KEY)?,
            Some("check") => setting(CHECK_KEY)?,
            Some(_) => own_settings(entry, &mut task.settings)?,
            None => {
                let near = names::nearest(&entry.key, KEYS).map(|key| format!("did you mean {key}?"));
                let advice = near.unwrap_or_else(|| format!("use {}", names::either(&KEYS)));
                return Err(entry.stray(format!("is not a key of a task; {advice}")));
            }
        }
    }
    if task.prompt.is_some() == task.file.is_some() {
        return Err(table.problem("needs either a prompt or a file, and not both"));
    }
    Ok(task)
}

/// A task's `budget` or `check`. A budget of 0 reads as "spend nothing", and as a setting it means the opposite.
fn read_own(node: &Node, values: &mut Values) -> Result<(), Problem> {
    if *node.key == *BUDGET_KEY && node.budget()?.0.is_zero() {
        return Err(node.problem(format!("must be more than 0; for no limit, set {BUDGET_KEY}=0")));
    }
    guard_keys::read(node, values)
}

/// A table of settings, or as on the command line one or several `KEY=VALUE`.
fn own_settings(set: &Node, values: &mut Values) -> Result<(), Problem> {
    const FORM: &str = r#"a table like { costTurnBudget = "800K" }, or a list like ["costTurnBudget=800K"]"#;
    let flag = |item: &Node| {
        let (key, text) = item.text().and_then(|flag| flag.split_once('=')).ok_or_else(|| item.must_be(FORM))?;
        Ok(Node { line: item.line, ..flags::node(key.trim(), text).map_err(|problem| problem.on_line(item.line))? })
    };
    let nodes = match &set.value {
        Value::Table(_) => set.entries(names::fold)?.to_vec(),
        Value::List(items) => items.iter().map(flag).collect::<Result<_, Problem>>()?,
        _ => vec![flag(set)?],
    };
    nodes.iter().try_for_each(|node| guard_keys::read(node, values))
}

/// The index of the task that `after` names, if it names one of this file.
pub fn index_of(tasks: &[WrittenTask], after: &str) -> Option<usize> {
    tasks.iter().position(|task| task.name.as_ref().is_some_and(|name| name.to_lowercase() == after.to_lowercase()))
}

fn check_names(tasks: &[WrittenTask]) -> Result<(), Problem> {
    let mut lines = BTreeMap::new();
    for (index, task) in tasks.iter().enumerate() {
        let problem = |key: &str, message: String| Problem { line: Some(task.line), key: Some(key.into()), message };
        if let Some(line) = task.name.as_ref().and_then(|name| lines.insert(name.to_lowercase(), task.line)) {
            return Err(problem("name", format!("is also that of the task on line {line}; change one of the two")));
        }
        let Some(after) = &task.after else { continue };
        let is_id = after.trim_start_matches("session-").chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        if index_of(tasks, after).is_none() && !is_id {
            let known = Vec::from_iter(tasks.iter().filter_map(|task| task.name.as_deref()));
            let advice = match known.is_empty() {
                true => "give the earlier task a `name`".to_owned(),
                false => format!("it has {}", names::either(&known)),
            };
            return Err(problem("after", format!("names no task of this file and no run's id; {advice}")));
        }
        let before = std::iter::successors(index_of(tasks, after), |at| index_of(tasks, tasks[*at].after.as_ref()?));
        if before.take(tasks.len()).any(|at| at == index) {
            return Err(problem("after", "leads back to this task, so it would never start".into()));
        }
    }
    Ok(())
}
