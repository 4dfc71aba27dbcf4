//! A run's changes as an operator is told them, from its record.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::Checkpoints;
use super::patch::file_sides;
use super::trees::TreeReader;
use crate::checkpoint::alerts;
use crate::checkpoint::history::{History, Segment, Selection};
use crate::checkpoint::node::Node;
use crate::checkpoint::record::Record;
use crate::domain::changes::{Alert, AlertKind, ChangedFile, Changes, FileChange, Source, Withheld};
use crate::domain::coverage::Gap;
use crate::domain::text::Names;

/// Counting a file's lines means reading it twice.
#[derive(Clone, Copy, PartialEq)]
pub enum Counting {
    All,
    /// Only where there are [`MOST_COUNTED`] files at most.
    Bounded,
    None,
}

const MOST_COUNTED: usize = 2_000;

impl Checkpoints {
    pub fn history<'a>(&self, record: &'a Record, selection: &Selection) -> io::Result<History<'a>> {
        History::of(record, selection, &TreeReader::new(self))
    }

    /// `writes` is how many calls that could write the run has finished, where that is known.
    pub fn changes(
        &self,
        record: &Record,
        selection: &Selection,
        writes: Option<u64>,
        counting: Counting,
    ) -> io::Result<Changes> {
        let (history, trees, folders) = (self.history(record, selection)?, TreeReader::new(self), record.folders());
        let counts_lines =
            counting == Counting::All || (counting == Counting::Bounded && history.steps.len() <= MOST_COUNTED);
        let rewound = history.rewound();
        let mut files = Vec::new();
        for (path, segments) in history.changes() {
            let Some(mut file) = changed_file(&history, path, &segments, &trees) else { continue };
            if counts_lines && file.withheld.is_none() {
                file.lines = Some(segments.iter().map(|segment| self.lines_of(segment)).sum::<io::Result<_>>()?);
            }
            files.push(ChangedFile { is_rewound: rewound.contains(path), ..file });
        }
        files.sort_by_key(|file| file.change);

        let mut alerts = alerts::of(&history, &trees);
        let gone = Names::of(folders.iter().filter(|folder| !folder.is_dir()).map(|folder| folder.to_string_lossy()));
        if gone.count > 0 {
            alerts.retain(|alert| alert.kind != AlertKind::WorkspaceGone);
            alerts.insert(0, Alert { kind: AlertKind::WorkspaceGone, names: gone });
        }
        let (gaps, mut listed) = (history.gaps(writes), BTreeSet::new());
        let commits = history.spans.iter().flat_map(|span| &span.end.commits);
        let undoable = record.undoable().into_iter().flatten().filter(|(_, it)| it.is_of_file());
        Ok(Changes {
            source: Source::Checkpoints,
            commits: commits.filter(|commit| listed.insert(&commit.id)).cloned().collect(),
            files,
            complete: !gaps.iter().any(Gap::hides_changes),
            is_in_repository: record.checkpoints().any(|(_, it)| it.repositories().next().is_some()),
            alerts,
            gaps,
            shared_with: history.shared_with().into_iter().collect(),
            folders: folders.iter().map(|folder| folder.display().to_string()).collect(),
            rewound: BTreeSet::from_iter(undoable.map(|(path, _)| path)).len(),
            turns: Vec::from_iter(BTreeSet::from_iter(
                history.steps.values().flatten().map(|step| history.spans[step.span].start.turn),
            )),
            is_half_rewound: !record.interrupted_moves().is_empty(),
        })
    }
}

/// `None` for a folder, unless it is one that the run deleted and that no checkpoint has.
fn changed_file(history: &History, path: &Path, segments: &[Segment], trees: &TreeReader) -> Option<ChangedFile> {
    let sides = Vec::from_iter(segments.iter().map(file_sides));
    let (before, after) = (sides.first()?.0, sides.last()?.1);
    let is_lost_folder = segments[0].before.is_some_and(Node::is_unseen_folder);
    let nodes = Vec::from_iter(sides.iter().flat_map(|(before, after)| [*before, *after]).flatten());
    let withheld = match () {
        () if nodes.is_empty() && !is_lost_folder => return None,
        () if is_lost_folder || nodes.iter().any(|node| !node.is_kept()) => Some(Withheld::NotKept),
        () => history.is_private(path).then_some(Withheld::Ignored),
    };
    let change = match (before, after) {
        (_, None) => FileChange::Deleted,
        (None, Some(_)) => FileChange::Added,
        (Some(_), Some(_)) => FileChange::Modified,
    };
    let (first, last) = (history.spans[history.steps[path][0].span].start, history.spans.last()?.end);
    let committed = match (before, after) {
        _ if withheld.is_some() => None,
        (_, Some(after)) => last.has_committed(path, after, trees),
        (before, None) => before.and_then(|before| {
            Some(first.has_committed(path, before, trees)? && !last.has_committed(path, before, trees)?)
        }),
    };
    let path = history.name(path) + if is_lost_folder && after.is_none() { "/" } else { "" };
    Some(ChangedFile { path, change, committed, lines: None, is_rewound: false, withheld })
}
