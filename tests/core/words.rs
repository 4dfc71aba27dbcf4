//! The Chinese catalogue against the texts in the source.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use dsh_watch::domain::words::zh;

/// The literal that `source` starts with.
fn literal(source: &str) -> Option<String> {
    let (mut chars, mut text) = (source.trim_start().strip_prefix('"')?.chars(), String::new());
    loop {
        match chars.next()? {
            '"' => return Some(text),
            '\\' => match chars.next()? {
                '\n' => chars = chars.as_str().trim_start().chars(),
                'n' => text.push('\n'),
                escaped => text.push(escaped),
            },
            c => text.push(c),
        }
    }
}

fn texts_in(path: &Path) -> BTreeSet<String> {
    if path.ends_with("domain/words") {
        return BTreeSet::new();
    }
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| texts_in(&entry.unwrap().path())).collect();
    }
    let source = fs::read_to_string(path).unwrap_or_default();
    ["tr(", "tr!(", "phrase("]
        .into_iter()
        .flat_map(|call| source.match_indices(call))
        .filter(|(at, _)| !source[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '_'))
        .filter_map(|(at, call)| literal(&source[at + call.len()..]))
        .collect()
}

#[test]
fn the_catalogue_has_every_text_and_no_other() {
    let used = texts_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let known: BTreeSet<_> = zh::CATALOGUE.iter().map(|(english, _)| english.to_string()).collect();
    assert_eq!(&used - &known, BTreeSet::new(), "not translated");
    assert_eq!(&known - &used, BTreeSet::new(), "not used");
    assert_eq!(known.len(), zh::CATALOGUE.len(), "a text is there twice");
}
