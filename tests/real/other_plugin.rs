//! Another plugin in a running harness, by which a test takes a hook or a method away.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use crate::night::Night;
use crate::support::*;

pub struct OtherPlugin {
    patch: PathBuf,
    row: String,
    /// It is there while the plugin is loaded.
    mark: PathBuf,
}

impl Night {
    /// `code` runs with the plugin's `ctx`. It is loaded after ours, so a listener that it prepends stands before ours.
    pub fn add_plugin(&self, code: &str) -> OtherPlugin {
        let id = format!("other-{}", fastrand::u32(..));
        let [module, mark] = ["mjs", "loaded"].map(|ending| self.operator.home().join(&id).with_extension(ending));
        let source = format!(
            r#"import {{ rmSync, writeFileSync }} from "node:fs";
            export async function apply(ctx) {{
              {code};
              ctx.effect(() => (writeFileSync({0}, ""), () => rmSync({0}, {{ force: true }})));
            }}"#,
            json!(mark)
        );
        std::fs::write(&module, source).unwrap();
        let row = format!("- {}\n", json!({"insert": [{"id": id, "name": module}]}));
        let other = OtherPlugin { patch: self.dsh.home().join("cordis.patch.yml"), row, mark };
        other.set_loaded(true);
        other
    }
}

impl OtherPlugin {
    pub fn remove(self) {
        self.set_loaded(false);
    }

    fn set_loaded(&self, is_wanted: bool) {
        let others = std::fs::read_to_string(&self.patch).unwrap().replace(&self.row, "");
        let rows = if is_wanted { others + &self.row } else { others };
        // The file watcher of dsh 0.1.0 drops a change that closely follows another, such as our plugin's installation.
        until("the other plugin", || {
            dsh_watch::store::rewrite(&self.patch, &rows).unwrap();
            within(Duration::from_secs(3), || self.mark.exists() == is_wanted)
        });
    }
}
