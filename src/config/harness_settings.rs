//! The `discipline-guard` section of the harness's `settings.yaml`.

use super::error::Problem;
use super::guard_keys::{self, Values};
use super::names;
use super::tree::{Node, Value};
use super::yaml_tree::Document;

pub const SECTION: &str = "discipline-guard";

#[derive(Default)]
pub struct HarnessSettings {
    pub guards: Values,
    /// The section is shared with a plugin, whose own keys are no fault.
    pub passed_over: Vec<Problem>,
}

impl HarnessSettings {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let mut settings = Self::default();
        // A file with nothing for us is not ours to find fault with.
        if !names::fold(text).contains(&names::fold(SECTION)) {
            return Ok(settings);
        }
        let document = Document::parse(text)?;
        let Some(mut section) = document.section(SECTION, |key| guard_keys::find(key).is_some())? else {
            return Ok(settings);
        };
        let is_empty = matches!(section.value, Value::Empty);
        // To YAML, a no-break space is no indent but the start of a top-level key.
        let was_meant_for_us =
            |top: &Node| guard_keys::find(&top.key).is_some() && (is_empty || top.key.starts_with(char::is_whitespace));
        let outside =
            |top: Node| top.problem(format!("is outside {SECTION} and is ignored; indent it with plain spaces"));
        settings.passed_over.extend(document.keys().filter(was_meant_for_us).map(outside));
        if is_empty {
            return Ok(settings);
        }
        if let Value::Table(entries) = &mut section.value {
            let foreign = entries.extract_if(.., |entry| guard_keys::find(&entry.key).is_none());
            settings.passed_over.extend(foreign.map(|entry| not_ours(&entry)));
        }
        for entry in section.entries(names::fold)? {
            match entry.value {
                Value::Empty => settings.passed_over.push(entry.problem("has no value and is ignored")),
                _ => guard_keys::read(entry, &mut settings.guards)?,
            }
        }
        Ok(settings)
    }
}

fn not_ours(entry: &Node) -> Problem {
    let guess = names::nearest(&entry.key, guard_keys::all()).map(|key| format!("; did you mean {key}?"));
    entry.stray(format!("is not a dsh-watch setting and is ignored{}", guess.unwrap_or_default()))
}
