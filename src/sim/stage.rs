//! Where simulated agents change real files, so that there is something to show and to rewind.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::script::Script;

#[derive(Clone)]
pub struct Stage {
    /// No file outside it is touched, whatever folder a task names.
    pub folder: PathBuf,
    /// The script for a session that a client has made, by its first prompt.
    pub script_for: fn(&str) -> Box<dyn Script>,
}

impl Stage {
    /// Does what a call of `write` or `edit` asks for. The simulated result stands even if the disk refuses.
    pub(super) fn apply(&self, cwd: &str, tool: &str, arguments: &Value) -> Option<()> {
        let folder = Path::new(cwd).canonicalize().ok().filter(|folder| folder.starts_with(&self.folder))?;
        let (file, text) = (folder.join(arguments["file_path"].as_str()?), |name: &str| arguments[name].as_str());
        let content = match tool {
            "write" => text("content")?.to_owned(),
            "edit" => fs::read_to_string(&file).ok()?.replacen(text("old_string")?, text("new_string")?, 1),
            _ => return None,
        };
        fs::create_dir_all(file.parent()?).and_then(|()| fs::write(&file, content)).ok()
    }
}
