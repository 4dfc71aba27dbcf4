//! Files that change some of the defaults by name: themes and `keys.toml`. Their owners give the values meaning.

use std::path::Path;

use super::error::{ConfigError, Problem};
use super::layout::check_version;
use super::tree::{Node, Value};
use super::{names, texts, toml_tree};

pub struct PatchLayout {
    /// The file's one table.
    pub table: &'static str,
    /// What a name in it is, with its article.
    pub noun: &'static str,
    pub names: Vec<String>,
    /// What `base` may be. With none, the file has no such key.
    pub bases: Vec<&'static str>,
}

#[derive(Default)]
pub struct Patch {
    pub base: Option<&'static str>,
    pub entries: Vec<PatchEntry>,
}

pub struct PatchEntry {
    /// Its place in [`PatchLayout::names`].
    pub index: usize,
    node: Node,
    path: Box<Path>,
}

impl PatchLayout {
    /// `None` if there is no such file.
    pub fn read(&self, path: &Path) -> Result<Option<Patch>, ConfigError> {
        let text = texts::read_text(path).map_err(|problem| problem.in_file(path))?;
        text.map(|text| self.parse(&text, path)).transpose()
    }

    pub fn parse(&self, text: &str, path: &Path) -> Result<Patch, ConfigError> {
        self.patch(texts::without_bom(text), path).map_err(|problem| problem.in_file(path))
    }

    /// The base that `written` is a spelling of.
    pub fn base(&self, written: &str) -> Option<&'static str> {
        names::find(written, self.bases.iter().copied())
    }

    /// What to do about a name that is none of the bases.
    pub fn base_advice(&self, written: &str) -> String {
        names::advice(written, &self.bases)
    }

    fn patch(&self, text: &str, path: &Path) -> Result<Patch, Problem> {
        let document = toml_tree::document(text)?;
        let top = document.entries(names::fold)?;
        // First, so that a newer format is named before any key that only it knows.
        top.iter().filter(|node| names::fold(&node.key) == "version").try_for_each(check_version)?;
        let mut patch = Patch::default();
        for node in top {
            match names::find(&node.key, self.top_level()) {
                Some("version") => {}
                Some("base") => patch.base = Some(node.choice(&self.bases)?),
                Some(_) => {
                    for node in node.entries(names::fold)? {
                        let index = self.index(node).ok_or_else(|| self.unknown(node))?;
                        patch.entries.push(PatchEntry { index, node: node.clone(), path: path.into() });
                    }
                }
                None if self.index(node).is_some() => {
                    return Err(node.problem(format!("is in the wrong place; move it under [{}]", self.table)));
                }
                None => {
                    let advice = names::advice(&node.key, &self.top_level());
                    return Err(node.problem(format!("is not a known key or table; {advice}")));
                }
            }
        }
        Ok(patch)
    }

    fn top_level(&self) -> Vec<&'static str> {
        ["version", self.table].into_iter().chain((!self.bases.is_empty()).then_some("base")).collect()
    }

    fn index(&self, node: &Node) -> Option<usize> {
        self.names.iter().position(|name| names::fold(name) == names::fold(&node.key))
    }

    fn unknown(&self, node: &Node) -> Problem {
        if names::find(&node.key, self.top_level()).is_some() {
            return node.problem("is in the wrong place; move it above the first table");
        }
        let guess = names::nearest(&node.key, self.names.iter().map(String::as_str));
        let advice = guess.map_or("docs/looks.md lists them".into(), |name| format!("did you mean {name}?"));
        node.problem(format!("is not {}; {advice}", self.noun))
    }
}

impl PatchEntry {
    pub fn text(&self) -> Option<&str> {
        self.node.text()
    }

    /// One text, or a list of them.
    pub fn texts(&self) -> Option<Vec<&str>> {
        match &self.node.value {
            Value::List(items) => items.iter().map(Node::text).collect(),
            _ => self.text().map(|text| vec![text]),
        }
    }

    pub fn error(&self, message: impl Into<String>) -> ConfigError {
        self.node.problem(message).in_file(&self.path)
    }
}
