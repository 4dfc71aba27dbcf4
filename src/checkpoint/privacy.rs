//! Which of a run's files may hold a secret, so that no patch has their content.
//!
//! The run can change the ignore rules, and move or copy an ignored file. So a path or a content that was ignored at one
//! checkpoint is private at all of them.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use super::history::{Step, Trees};
use super::node::ObjectId;
use super::record::Record;
use crate::domain::coverage::Omission;

#[derive(Default)]
pub struct Privacy {
    /// A folder stands for all below it.
    paths: BTreeSet<PathBuf>,
    /// The contents that only ignored files had when they were first seen.
    contents: HashSet<ObjectId>,
    /// The run's own folders. One of them may lie in a folder that another ignores.
    folders: BTreeSet<PathBuf>,
}

impl Privacy {
    pub fn of(record: &Record, trees: &impl Trees) -> io::Result<Self> {
        let mut privacy = Self { folders: record.folders().into_iter().map(Into::into).collect(), ..Self::default() };
        let (mut visited, mut public) = (HashSet::new(), HashSet::new());
        for (_, checkpoint) in record.checkpoints() {
            let mut ignored = Vec::new();
            for (folder, tree) in checkpoint.folders.iter().filter_map(|it| Some((&it.path, it.tree?))) {
                trees.visit(folder, tree, &mut visited, &mut |above, name, node| {
                    if node.is_private() || node.omission() == Some(Omission::IgnoredFolder) {
                        privacy.paths.insert(above.join(name));
                        ignored.extend(node.has_content().then_some(node.id));
                    } else {
                        public.insert(node.id);
                    }
                })?;
            }
            privacy.contents.extend(ignored.into_iter().filter(|id| *id != ObjectId::EMPTY && !public.contains(id)));
        }
        Ok(privacy)
    }

    pub fn covers(&self, path: &Path, steps: &[Step]) -> bool {
        let mut nodes = steps.iter().flat_map(|step| [step.before, step.after]).flatten();
        path.ancestors().take_while(|above| !self.folders.contains(*above)).any(|above| self.paths.contains(above))
            || nodes.any(|node| self.contents.contains(&node.id))
    }
}
