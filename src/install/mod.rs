//! Puts the embedded plugin into a harness's home, and takes it out again.

mod patch;
mod reminder;
mod running;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use self::patch::PatchError;
pub use self::reminder::remind_harnesses;
pub use self::running::PATIENCE;
use crate::store::{rewrite, write_private};
use crate::words::tr;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../plugin/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embedded![
    "package.json",
    "cordis.patch.yml",
    "index.js",
    "address.js",
    "admission.js",
    "auxiliary.js",
    "cards.js",
    "checks.js",
    "daemon-link.js",
    "drill.js",
    "drill-model.js",
    "drill-scene.js",
    "forgetting.js",
    "gates.js",
    "handover.js",
    "hooks.js",
    "late-gate.js",
    "launch.js",
    "lines.js",
    "messages.js",
    "orders.js",
    "past.js",
    "presence.js",
    "requests.js",
    "route.js",
    "runs.js",
    "streams.js",
    "types.js",
    "verdicts.js",
    "version.js",
    "warn.js",
    "websocket.js",
];

/// Where an upgrade may have put the binary, as words for `sh`. The plugin looks in the same places.
const ELSEWHERE: &str = r#""$(command -v dsh-watch)" "$HOME/.local/bin/dsh-watch" "$HOME/.cargo/bin/dsh-watch""#;

/// The folder, beside the plugin's files, in which each harness that has loaded them leaves a mark.
const PRESENCE: &str = "running";

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("{}", tr!("harness-file-cant-be-used", path = _0.display(), error = _1))]
    Io(PathBuf, io::Error),
    #[error("{}", tr!("path-was-left", path = _0.display(), why = _1))]
    Patch(PathBuf, PatchError),
}

/// The binary by which the plugin has the daemon started.
pub struct Program {
    pub command: PathBuf,
    /// Changes when the binary does, so that a harness loads the plugin anew after an upgrade.
    pub build: String,
    /// Gives the daemon the settings and the journal of the user who installs, whatever the harness's environment.
    pub env: BTreeMap<&'static str, PathBuf>,
}

impl Program {
    /// A line for `sh`, by which `--ssh` starts the bridge whatever the login's `PATH`.
    fn launcher(&self) -> String {
        let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(String::from).unwrap_or_default();
        let env: String = self.env.iter().map(|(name, folder)| format!(" {name}={}", quoted(folder))).collect();
        let own = quoted(&self.command);
        format!(
            "export{env}; for program in {own} {ELSEWHERE}; do test -x \"$program\" && exec \"$program\" bridge; done; exec {own} bridge\n"
        )
    }
}

#[derive(Debug, PartialEq)]
pub enum Installed {
    No,
    Current,
    /// By another build of dsh-watch, or with its files changed or gone.
    Other,
    /// By a binary that is no longer at this path.
    Moved(PathBuf),
}

pub struct Home<'a>(pub &'a Path);

impl Home<'_> {
    /// The harness applies this file to every profile.
    pub fn patch_file(&self) -> PathBuf {
        self.0.join("cordis.patch.yml")
    }

    fn own_dir(&self) -> PathBuf {
        self.0.join("dsh-watch")
    }

    /// The plugin's folder and its entry in the patch file. Both are named by a hash of the build, since a running
    /// harness keeps the old code of a row whose id stays, and of a module whose path stays.
    fn entry(&self, program: &Program) -> (PathBuf, Value) {
        let mut config = json!({"command": program.command.to_string_lossy(), "env": serde_json::to_value(&program.env).unwrap_or_default()});
        let id = format!("dsh-watch-{:08x}", xxh3_64(format!("{FILES:?}{config}{}", program.build).as_bytes()) as u32);
        let dir = self.own_dir().join(&id);
        config["presence"] = dir.join(PRESENCE).to_string_lossy().into();
        let entry = json!({"id": id, "name": dir.join("index.js").to_string_lossy(), "config": config});
        (dir, entry)
    }

    /// What our row inserts: one entry, or more in the middle of an upgrade.
    fn entries(&self) -> Result<Option<Vec<Value>>, InstallError> {
        let inserted = |row: &str| serde_json::from_str::<Value>(row).ok()?["insert"].as_array().cloned();
        Ok(self.read_patch()?.as_deref().and_then(patch::row).map(|row| inserted(row).unwrap_or_default()))
    }

    pub fn installed(&self, program: &Program) -> Result<Installed, InstallError> {
        let (dir, entry) = self.entry(program);
        let is_whole = || {
            FILES
                .iter()
                .all(|(name, content)| std::fs::read(dir.join(name)).is_ok_and(|found| found == content.as_bytes()))
        };
        Ok(match self.entries()? {
            None => Installed::No,
            Some(found) if found == [entry] && is_whole() => Installed::Current,
            Some(found) => {
                let binary = found.last().and_then(|entry| entry["config"]["command"].as_str()).map(PathBuf::from);
                binary.filter(|binary| !binary.exists()).map_or(Installed::Other, Installed::Moved)
            }
        })
    }

    /// Returns the process ids of the harnesses that ran an earlier plugin and haven't loaded this one in time.
    pub fn install(&self, program: &Program) -> Result<BTreeSet<i32>, InstallError> {
        let (dir, entry) = self.entry(program);
        // A patch file that can't take the row is refused before anything is written.
        self.patched(&[])?;
        for (name, content) in FILES {
            write_private(&dir.join(name), content.as_bytes()).map_err(|error| InstallError::Io(dir.clone(), error))?;
        }
        let launcher = self.own_dir().join("launch");
        write_private(&launcher, program.launcher().as_bytes()).map_err(|error| InstallError::Io(launcher, error))?;
        let late = self.overlap(&entry, &dir.join(PRESENCE))?;
        self.write_row(&[entry])?;
        let earlier = std::fs::read_dir(self.own_dir()).into_iter().flatten().flatten().map(|entry| entry.path());
        earlier
            .filter(|path| path.is_dir() && *path != dir)
            .try_for_each(|path| removed(&path, std::fs::remove_dir_all(&path)))?;
        Ok(late)
    }

    /// The folder in which each harness that has loaded this program's plugin leaves a mark.
    pub fn presence(&self, program: &Program) -> PathBuf {
        self.entry(program).0.join(PRESENCE)
    }

    /// Keeps the earlier plugin until running harnesses have loaded `entry` beside it. Some releases unload a replaced
    /// entry before they load its successor, and nothing would guard their runs in between.
    fn overlap(&self, entry: &Value, presence: &Path) -> Result<BTreeSet<i32>, InstallError> {
        let mut entries = self.entries()?.unwrap_or_default();
        entries.retain(|earlier| earlier["id"] != entry["id"]);
        let harnesses: BTreeSet<_> = entries.iter().flat_map(running::harnesses).collect();
        if !harnesses.is_empty() {
            entries.push(entry.clone());
            self.write_row(&entries)?;
        }
        Ok(running::wait_for(harnesses, presence))
    }

    /// The patch file with a row that inserts `entries`; `None` where it is so already.
    fn patched(&self, entries: &[Value]) -> Result<Option<String>, InstallError> {
        let (before, row) = (self.read_patch()?, json!({"insert": entries}).to_string());
        let patched =
            patch::with_row(before.as_deref(), &row).map_err(|error| InstallError::Patch(self.patch_file(), error))?;
        Ok(Some(patched).filter(|patched| before.as_ref() != Some(patched)))
    }

    fn write_row(&self, entries: &[Value]) -> Result<(), InstallError> {
        self.patched(entries)?.map_or(Ok(()), |text| self.write_patch(&text))
    }

    pub fn uninstall(&self) -> Result<(), InstallError> {
        if let Some(before) = self.read_patch()? {
            match patch::without_row(&before).map_err(|error| InstallError::Patch(self.patch_file(), error))? {
                Some(rest) if rest == before => {}
                Some(rest) => self.write_patch(&rest)?,
                None => removed(&self.patch_file(), std::fs::remove_file(self.patch_file()))?,
            }
        }
        removed(&self.own_dir(), std::fs::remove_dir_all(self.own_dir()))
    }

    fn read_patch(&self) -> Result<Option<String>, InstallError> {
        match std::fs::read_to_string(self.patch_file()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            text => text.map(Some).map_err(|error| InstallError::Io(self.patch_file(), error)),
        }
    }

    fn write_patch(&self, text: &str) -> Result<(), InstallError> {
        rewrite(&self.patch_file(), text).map_err(|error| InstallError::Io(self.patch_file(), error))
    }
}

fn removed(path: &Path, outcome: io::Result<()>) -> Result<(), InstallError> {
    match outcome {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(InstallError::Io(path.to_owned(), error)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_file_of_the_plugin_is_embedded() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/plugin")).unwrap();
        let mut found: Vec<_> = folder.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        found.retain(|name| !super::FILES.iter().any(|(embedded, _)| embedded == name));
        assert_eq!(found, Vec::<String>::new());
    }
}
