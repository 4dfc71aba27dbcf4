//! Takes one section out of a YAML file.
//!
//! This reads the parser's events, not serde's values, so the tags, numbers and repeated keys of other sections are
//! never interpreted and can't fail. Nodes refer to each other by index, so an alias is never expanded unasked.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use super::error::Problem;
use super::tree::{Node, Value};
use super::{names, syntax_hints};

const MERGE_KEY: &str = "<<";

enum Shape {
    Scalar(Value),
    Sequence,
    /// Its children are keys and values by turns.
    Mapping,
}

struct Element {
    shape: Shape,
    line: usize,
    children: Vec<usize>,
}

/// A file's elements, its root first.
pub struct Document(Vec<Element>);

impl Document {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let mut elements: Vec<Element> = Vec::new();
        let mut anchors = BTreeMap::new();
        let mut open: Vec<usize> = Vec::new();
        for event in Parser::new_from_str(text) {
            let (event, span) =
                event.map_err(|error| syntax_problem(text, error.marker().line(), error.marker().col() + 1))?;
            let (shape, anchor) = match event {
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    let is_code = tag.is_some_and(|tag| !["str", "int", "float", "bool"].contains(&tag.suffix()));
                    (Shape::Scalar(if is_code { Value::Opaque } else { scalar(&value, style) }), anchor_id)
                }
                Event::SequenceStart { anchor_id, .. } => (Shape::Sequence, anchor_id),
                Event::MappingStart { anchor_id, .. } => (Shape::Mapping, anchor_id),
                Event::Alias { anchor_id, .. } => {
                    if let (Some(&parent), Some(&target)) = (open.last(), anchors.get(&anchor_id)) {
                        elements[parent].children.push(target);
                    }
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    open.pop();
                    continue;
                }
                _ => continue,
            };
            let index = elements.len();
            anchors.insert(anchor, index);
            if let Some(&parent) = open.last() {
                elements[parent].children.push(index);
            }
            if !matches!(shape, Shape::Scalar(_)) {
                open.push(index);
            }
            elements.push(Element { shape, line: span.start.line(), children: Vec::new() });
        }
        Ok(Self(elements))
    }

    /// The top-level section of this name, with only those values filled in whose key is `wanted`.
    pub fn section(&self, name: &str, wanted: impl Fn(&str) -> bool) -> Result<Option<Node>, Problem> {
        let mut sections = self.pairs(0).into_iter().filter(|pair| names::find(&pair.key, [name]).is_some());
        let Some(section) = sections.next() else { return Ok(None) };
        if let Some(second) = sections.next() {
            let message = format!("is already on line {}; join the two sections", section.line);
            return Err(second.with(Value::Opaque).problem(message));
        }
        let Shape::Mapping = self.0[section.value].shape else { return Ok(Some(self.node(&section))) };
        let entries = self.pairs(section.value).into_iter();
        let entries = entries.map(|pair| if wanted(&pair.key) { self.node(&pair) } else { pair.with(Value::Opaque) });
        Ok(Some(section.with(Value::Table(entries.collect()))))
    }

    /// The top-level keys, without their values.
    pub fn keys(&self) -> impl Iterator<Item = Node> {
        self.pairs(0).into_iter().map(|pair| pair.with(Value::Opaque))
    }

    /// A mapping's own pairs, then those that `<<` merges in and it doesn't set itself.
    fn pairs(&self, mapping: usize) -> Vec<Pair> {
        let mut pairs = Vec::new();
        let (mut waiting, mut visited, mut taken) = (vec![mapping], BTreeSet::new(), BTreeSet::new());
        while let Some(index) = waiting.pop() {
            let Some(element) = self.0.get(index) else { continue };
            match element.shape {
                _ if !visited.insert(index) => {}
                Shape::Sequence if index != mapping => waiting.extend(element.children.iter().rev()),
                Shape::Mapping => {
                    for pair in element.children.chunks_exact(2).filter_map(|pair| self.pair(pair[0], pair[1])) {
                        if &*pair.key == MERGE_KEY {
                            waiting.push(pair.value);
                        } else if taken.insert(names::fold(&pair.key)) || index == mapping {
                            pairs.push(pair);
                        }
                    }
                }
                _ => {}
            }
        }
        pairs
    }

    fn pair(&self, key: usize, value: usize) -> Option<Pair> {
        let Element { shape: Shape::Scalar(Value::Bare(key) | Value::Text(key)), line, .. } = &self.0[key] else {
            return None;
        };
        Some(Pair { key: key.clone(), line: *line, value })
    }

    /// No setting is deeper than a list of scalars.
    fn node(&self, pair: &Pair) -> Node {
        let flat =
            |element: &Element| if let Shape::Scalar(value) = &element.shape { value.clone() } else { Value::Opaque };
        let element = &self.0[pair.value];
        let Shape::Sequence = element.shape else { return pair.with(flat(element)) };
        pair.with(Value::List(element.children.iter().map(|item| pair.with(flat(&self.0[*item]))).collect()))
    }
}

struct Pair {
    key: Rc<str>,
    line: usize,
    value: usize,
}

impl Pair {
    fn with(&self, value: Value) -> Node {
        Node { key: self.key.clone(), line: self.line, value }
    }
}

/// The parser's own words may quote the file, which can hold secrets.
fn syntax_problem(text: &str, line: usize, column: usize) -> Problem {
    let stops_at = |text: &str| Parser::new_from_str(text).find_map(Result::err).map(|error| error.marker().line());
    syntax_hints::explain(text, line, stops_at).unwrap_or_else(|| {
        let written = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let has_tab = written.trim_start_matches(' ').starts_with('\t');
        let advice = if has_tab { "indent with spaces, not a tab" } else { "check indents and quotes" };
        Problem::new(format!("is not valid YAML at column {column}; {advice}")).on_line(line)
    })
}

fn scalar(text: &str, style: ScalarStyle) -> Value {
    match (style, text) {
        (ScalarStyle::Plain { .. }, "" | "~" | "null" | "Null" | "NULL") => Value::Empty,
        (ScalarStyle::Plain { .. }, _) => Value::Bare(text.into()),
        _ => Value::Text(text.into()),
    }
}
