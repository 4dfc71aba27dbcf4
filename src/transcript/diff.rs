//! A file's change as lines to show.

use std::fmt::Write;

use similar::{ChangeTag, TextDiff};

use crate::domain::event::Change;

const CONTEXT_LINES: usize = 2;
/// A change of more lines, old and new together, gets no diff: it is made on the loop that enforces.
const LINE_LIMIT: usize = 20_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diff {
    pub added: usize,
    pub removed: usize,
    /// Lines that begin with `+`, `-` or a space; one that begins with `@` names a file or stands between hunks.
    pub text: String,
}

impl Diff {
    pub fn of(changes: &[Change]) -> Option<Self> {
        let mut diff = Self::default();
        let names_files = changes.iter().any(|change| change.path != changes[0].path);
        for change in changes {
            let [old, new] = [&change.old, &change.new].map(|text| text.lines().collect::<Vec<_>>());
            if old.len() + new.len() > LINE_LIMIT {
                return None;
            }
            let lines = TextDiff::from_slices(&old, &new);
            for hunk in lines.grouped_ops(CONTEXT_LINES) {
                if names_files || !diff.text.is_empty() {
                    let name = if names_files { change.path.replace('\n', " ") } else { "…".into() };
                    let _ = writeln!(diff.text, "@ {name}");
                }
                hunk.iter().flat_map(|op| lines.iter_changes(op)).for_each(|line| diff.push(line.tag(), line.value()));
            }
        }
        (!diff.text.is_empty()).then_some(diff)
    }

    fn push(&mut self, tag: ChangeTag, line: &str) {
        self.added += usize::from(tag == ChangeTag::Insert);
        self.removed += usize::from(tag == ChangeTag::Delete);
        let _ = writeln!(self.text, "{tag}{line}");
    }
}
