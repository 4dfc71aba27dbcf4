//! `[projects."FOLDER"]`: settings of `[guards]` for the runs in or under one folder.

use std::path::{Component, Path, PathBuf};

use super::error::Problem;
use super::guard_keys::{self, Values};
use super::names;
use super::tree::{Node, Value};
use crate::guards::settings::is_shared;

pub const TABLE: &str = "projects";
/// Far more projects than anybody has. Each travels with the settings to every console.
const MAX_PROJECTS: usize = 500;

pub struct Project {
    /// As written.
    pub name: String,
    /// The folder, and where its links lead: the harness may name either.
    pub folders: Vec<PathBuf>,
    pub guards: Values,
}

/// The shortest folder first, so that a longer one is laid over it.
pub fn read(table: &Node) -> Result<Vec<Project>, Problem> {
    let entries = table.entries(|name| folder(name).map_or(name.to_owned(), |path| path.display().to_string()))?;
    if entries.len() > MAX_PROJECTS {
        return Err(table.problem(format!("has more than {MAX_PROJECTS} folders; name a common parent instead")));
    }
    let mut projects = entries.iter().map(project).collect::<Result<Vec<_>, _>>()?;
    projects.sort_by_key(|project| project.folders.last().map(|folder| folder.components().count()));
    Ok(projects)
}

fn project(table: &Node) -> Result<Project, Problem> {
    let example = r#"like [projects."~/code/billing"]"#;
    if !matches!(table.value, Value::Table(_)) {
        return Err(table.problem(format!("must stand under a project's folder, {example}")));
    }
    let written = folder(&table.key).ok_or_else(|| {
        table.problem(format!("must be a folder that starts with / or ~/ and has no `..`, {example}"))
    })?;
    let mut guards = Values::new();
    for entry in table.entries(names::fold)? {
        if guard_keys::find(&entry.key).is_some_and(is_shared) {
            return Err(entry.problem("covers all runs of the harness, so a project can't set it; move it to [guards]"));
        }
        guard_keys::read(entry, &mut guards)?;
    }
    let linked = written.canonicalize().ok().filter(|real| *real != written);
    Ok(Project { name: table.key.to_string(), folders: [written].into_iter().chain(linked).collect(), guards })
}

fn folder(written: &str) -> Option<PathBuf> {
    let path = super::texts::expand_home(Path::new(written.trim()))?;
    let is_plain = path.is_absolute() && path.components().all(|part| part != Component::ParentDir);
    is_plain.then(|| path.components().collect())
}
