//! Our row in the user's `cordis.patch.yml`.
//!
//! The file is never parsed and written back: comments and `!!js` values would not survive that. Our lines go in as
//! one run of bytes between two marks, and taking them out gives back what was there.

use std::ops::Range;

use crate::words::tr;

const BEGIN: &str = "# dsh-watch: begin. `dsh-watch plugin uninstall` removes these three lines";
/// The file would not exist without us.
const CREATED: &str = ", and this file";
const END: &str = "# dsh-watch: end";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PatchError {
    #[error("{}", tr!("it-is-not-yaml-list", line = _0))]
    NotAList(usize),
    #[error("{}", tr("it-has-only-one-of-dsh"))]
    HalfMarked,
}

/// The JSON of our row, which is YAML too.
pub fn row(text: &str) -> Option<&str> {
    let block = &text[block(text).ok()??];
    block.get(block.find('{')?..=block.rfind('}')?)
}

/// `None` stands for no file.
pub fn with_row(text: Option<&str>, row: &str) -> Result<String, PatchError> {
    let text = text.map(without_row).transpose()?.flatten();
    let (created, text) = (if text.is_none() { CREATED } else { "" }, text.unwrap_or_default());
    let eol = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (at, block) = match first_content(&text)? {
        // In brackets, a comment needs a space before it and an item may end in a comma.
        Start::Bracket(at) => (at, format!(" {BEGIN}{eol}  {row},{eol}  {END}{eol}")),
        Start::Item(at, indent) => (at, format!("{BEGIN}{created}{eol}{}- {row}{eol}{END}{eol}", " ".repeat(indent))),
    };
    Ok(format!("{}{block}{}", &text[..at], &text[at..]))
}

/// `None` where the file was ours alone.
pub fn without_row(text: &str) -> Result<Option<String>, PatchError> {
    let Some(block) = block(text)? else { return Ok(Some(text.to_owned())) };
    let rest = format!("{}{}", &text[..block.start], &text[block.end..]);
    Ok((!rest.is_empty() || !text[block].contains(CREATED)).then_some(rest))
}

fn block(text: &str) -> Result<Option<Range<usize>>, PatchError> {
    match (text.find("# dsh-watch: begin"), text.find(END)) {
        (None, None) => Ok(None),
        (Some(begin), Some(end)) if begin < end => {
            let begin = if text[..begin].ends_with("[ ") { begin - 1 } else { begin };
            Ok(Some(begin..text[end..].find('\n').map_or(text.len(), |at| end + at + 1)))
        }
        _ => Err(PatchError::HalfMarked),
    }
}

enum Start {
    /// Just inside the `[` of a list in brackets.
    Bracket(usize),
    /// Where a first item can go, and the indent of the items.
    Item(usize, usize),
}

/// Our row goes first, so that a comment stays with its own row and the user's rows can patch ours.
fn first_content(text: &str) -> Result<Start, PatchError> {
    let body = text.trim_start_matches('\u{feff}');
    let (mut top, mut at) = (text.len() - body.len(), text.len() - body.len());
    for (index, line) in body.split_inclusive('\n').enumerate() {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        match content.chars().next() {
            None | Some('#' | '%') => {}
            _ if line.split('#').next().is_some_and(|code| code.trim_end() == "---") && line.ends_with('\n') => {
                top = at + line.len()
            }
            Some('[') => return Ok(Start::Bracket(at + indent + 1)),
            Some('-') if !content.starts_with("--") => return Ok(Start::Item(top, indent)),
            _ => return Err(PatchError::NotAList(index + 1)),
        }
        at += line.len();
    }
    Ok(Start::Item(top, 0))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const ROW: &str = r#"{"insert":[{"id":"ours"}]}"#;

    #[test]
    fn the_row_goes_in_as_yaml_and_comes_out_without_a_trace() {
        for (text, others) in [
            ("", 0),
            ("# only a comment", 0),
            ("[]\n", 0),
            ("# mine\n[ ] # empty\n", 0),
            (r#"[{"id": "a"}, {"id": "b"}]"#, 2),
            ("[\n  {id: a},\n]\n", 1),
            ("# about a\n- id: a # trailing\n  config:\n    text: |\n      kept", 1),
            ("\u{feff}---\r\n\r\n  - id: a\r\n  - id: b\r\n", 2),
        ] {
            let patched = with_row(Some(text), ROW).unwrap();
            let list: Vec<Value> =
                serde_saphyr::from_str(&patched).unwrap_or_else(|error| panic!("{error}\n{patched}"));
            assert_eq!((&list[0], list.len()), (&json!({"insert": [{"id": "ours"}]}), others + 1), "{patched}");
            assert_eq!(row(&patched), Some(ROW));
            assert_eq!(with_row(Some(&patched), ROW).unwrap(), patched);
            assert_eq!(without_row(&patched).unwrap().as_deref(), Some(text));
        }
    }

    #[test]
    fn a_file_that_we_made_goes_unless_the_user_added_to_it() {
        let ours = with_row(Some(&with_row(None, "{}").unwrap()), ROW).unwrap();
        assert_eq!(without_row(&ours), Ok(None));
        assert_eq!(without_row(&format!("{ours}- id: a\n")).unwrap().unwrap(), "- id: a\n");
    }

    #[test]
    fn what_is_no_list_or_half_ours_is_refused() {
        assert_eq!(with_row(Some("# x\nid: a\n"), ROW), Err(PatchError::NotAList(2)));
        assert_eq!(without_row(&format!("{BEGIN}\n- id: a\n")), Err(PatchError::HalfMarked));
    }
}
