//! Carries out a rewind or its undo. All that it will replace is in the store before the first file is touched.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;

use super::Checkpoints;
use super::folder::{Folders, Place};
use super::objects::BLOB;
use crate::checkpoint::history::{Selection, name_from};
use crate::checkpoint::jobs::{AtWork, RewindOrder, Rewound};
use crate::checkpoint::node::{Node, ObjectId, is_same};
use crate::checkpoint::plan::Plan;
use crate::checkpoint::record::{Line, Move, Record, Rewind};
use crate::domain::SessionId;
use crate::domain::changes::is_shared;
use crate::domain::text::Names;
use crate::words::tr;

/// The system has flushed an object that is older than this, so it needs no sync.
const WRITTEN_BACK: std::time::Duration = std::time::Duration::from_secs(60);

/// The fingerprint of each file when it was saved.
type Saved<'a> = BTreeMap<&'a Path, ObjectId>;

impl Checkpoints {
    /// Without a selection it is the plan of an undo, and `None` where there is nothing to undo.
    pub fn plan(&self, record: &Record, selection: Option<&Selection>) -> io::Result<Option<Plan>> {
        let folders = Folders(record.folders());
        match selection {
            Some(selection) => Plan::rewind(&self.history(record, selection)?, &folders).map(Some),
            None => Plan::undo(record, &folders).transpose(),
        }
    }

    /// The error says how far it came, and what to do.
    pub fn rewind(&self, order: &RewindOrder) -> Result<Rewound, String> {
        self.rewind_until(order, |_| false)
    }

    /// `is_killed` is asked before each change to a file, with the number of changes so far. Tests use it.
    pub fn rewind_until(&self, order: &RewindOrder, is_killed: impl Fn(usize) -> bool) -> Result<Rewound, String> {
        let untouched = |why: io::Error| tr!("rewind-did-nothing-why", why);
        let _unpruned = self.open_to_write().map_err(untouched)?;
        let record = self.record(&order.root).map_err(untouched)?;
        check_nobody_works(&record, &order.at_work)?;
        let plan = self.plan(&record, order.selection.as_ref()).map_err(untouched)?;
        let is_as_shown = |plan: &Plan| plan.digest() == order.digest && (order.force || plan.conflicts.is_empty());
        let plan = plan.filter(is_as_shown).ok_or_else(|| untouched(changed_meanwhile()))?;
        let (folders, moves) = (Folders(record.folders()), Vec::from_iter(plan.moves.into_values()));

        let saved = self.save_what_is_replaced(&folders, &moves).map_err(untouched)?;
        let rewind = Rewind { time: super::now(), is_undo: order.selection.is_none(), moves: moves.clone() };
        self.append(&order.root, &Line::Rewind(rewind)).map_err(untouched)?;
        for cut_short in record.interrupted_moves() {
            folders.place(&cut_short.path).ok().flatten().iter().for_each(Place::remove_draft);
        }
        let outcome = self.make_moves(&folders, &moves, &saved, is_killed);
        let outcome = outcome.and_then(|()| self.append(&order.root, &Line::Finished(super::now())));
        outcome.map_err(|why| tr!("rewind-stopped-halfway-why", why))?;

        let names = |is_written: bool| {
            let files = moves.iter().filter(|it| it.is_of_file() && it.to.is_some_and(Node::has_content) == is_written);
            let main_folder = folders.0.first().copied().unwrap_or(Path::new("/"));
            Names::of(files.map(|it| name_from(main_folder, &it.path)))
        };
        Ok(Rewound { written: names(true), deleted: names(false) })
    }

    fn save_what_is_replaced<'a>(&self, folders: &Folders, moves: &'a [Move]) -> io::Result<Saved<'a>> {
        let mut saved = Saved::new();
        for Move { path, from, to, .. } in moves {
            // A damaged store must show before any file is replaced.
            to.iter().filter(|to| to.has_content()).try_for_each(|to| self.copy_object(to.id, io::sink()))?;
            let Some(planned) = from.filter(|from| from.has_content()) else { continue };
            let place = folders.place(path)?.ok_or_else(changed_meanwhile)?;
            let save = || place.look(|size, content| self.store(BLOB, size, content));
            let mut found = save()?;
            if self.copy_object(planned.id, io::sink()).is_err() {
                let _ = std::fs::remove_file(self.object_path(planned.id));
                found = save()?;
            }
            let found = found.filter(|found| is_same(Some(found.node), *from)).ok_or_else(changed_meanwhile)?;
            saved.insert(&**path, found.fingerprint);
        }
        self.flush_objects(moves.iter().filter_map(|it| it.from).filter(|from| from.has_content()))?;
        Ok(saved)
    }

    fn flush_objects(&self, nodes: impl Iterator<Item = Node>) -> io::Result<()> {
        let is_recent = |path: &std::path::PathBuf| {
            let written = path.metadata().and_then(|about| about.modified());
            written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < WRITTEN_BACK))
        };
        let recent = Vec::from_iter(nodes.map(|node| self.object_path(node.id)).filter(is_recent));
        // One call for the whole disk is far quicker than one for each of many files.
        #[cfg(target_os = "linux")]
        if recent.len() > 100 {
            return Ok(rustix::fs::syncfs(File::open(&self.dir)?)?);
        }
        recent.iter().try_for_each(|path| File::open(path)?.sync_all())
    }

    /// First what must go, the innermost first, and then what comes.
    fn make_moves(
        &self,
        folders: &Folders,
        moves: &[Move],
        saved: &Saved,
        is_killed: impl Fn(usize) -> bool,
    ) -> io::Result<()> {
        let must_go = |it: &Move| it.from.is_some_and(|from| it.to.is_none_or(|to| to.is_folder() != from.is_folder()));
        let removals = moves.iter().rev().filter(|it| must_go(it)).map(|it| (it, None));
        let arrivals = moves.iter().filter(|it| it.to.is_some()).map(|it| (it, it.to));
        for (done, (it, arriving)) in removals.chain(arrivals).enumerate() {
            if is_killed(done) {
                return Err(io::ErrorKind::Interrupted.into());
            }
            let change = || {
                let place = folders.place(&it.path)?.ok_or_else(changed_meanwhile)?;
                let is_file = |about: &rustix::fs::Stat| !rustix::fs::FileType::from_raw_mode(about.st_mode).is_dir();
                // A file that a person has saved since is in no checkpoint.
                if place.stat()?.is_some_and(|(about, now)| is_file(&about) && saved.get(&*it.path) != Some(&now)) {
                    return Err(changed_meanwhile());
                }
                match arriving {
                    None => place.remove(it.from.is_some_and(Node::is_folder)),
                    Some(node) if node.is_folder() => place.make_folder(node),
                    Some(node) => place.put(node, |output| self.copy_object(node.id, output)),
                }
            };
            change().map_err(|error| io::Error::other(format!("{}: {error}", it.path.display())))?;
        }
        Ok(())
    }
}

/// The error names the first run that is at work in one of the record's folders.
pub fn check_nobody_works(record: &Record, at_work: &AtWork) -> Result<(), String> {
    let folders = record.folders();
    let is_near = |(_, folder): &&(_, String)| {
        let real = Path::new(folder).canonicalize().unwrap_or_else(|_| folder.into());
        folders.iter().any(|own| is_shared(own, &real))
    };
    let refusal = |(run, folder): &(SessionId, String)| tr!("rewind-agent-is-at-work", id = run.short(), folder);
    at_work.iter().find(is_near).map(refusal).map_or(Ok(()), Err)
}

fn changed_meanwhile() -> io::Error {
    io::Error::other(tr("rewind-files-changed-meanwhile"))
}
