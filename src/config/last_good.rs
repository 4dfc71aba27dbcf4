//! A copy of the last settings that loaded, so that a typo followed by a restart drops no gate.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::guard_keys::Values;
use super::harness_settings::{HarnessSettings, SECTION};
use super::layers;
use super::resolved::Config;
use super::sources::Sources;
use super::texts::{FileText, Texts};
use crate::domain::record::{Row, Table};
use crate::store::database::Database;
use crate::store::earlier;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct LastGood {
    version: u32,
    /// The text of `config.toml`.
    config: String,
    /// Our section of the harness's settings. The rest of that file may hold secrets.
    harness: Values,
    /// The text of `secrets.toml`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    secrets: String,
}

impl Sources {
    /// `None` where nothing was remembered, or this release can't read it.
    pub fn last_good(&self, state_dir: &Path) -> Option<Config> {
        let key = self.last_good_key();
        let stored = Database::open_to_read(state_dir).and_then(|database| database.get(Table::Settings, &key).ok()?);
        let kept: LastGood = serde_json::from_str(&stored.or_else(|| earlier::settings(state_dir, &key))?).ok()?;
        if kept.version != VERSION {
            return None;
        }
        let harness = FileText::holding(json!({SECTION: kept.harness}).to_string());
        let [config, secrets] = [kept.config, kept.secrets].map(FileText::holding);
        let texts = Texts { config, harness, secrets, are_secrets_open: false };
        layers::resolve(&texts, &self.flags, self.locale).ok()
    }

    /// The row that keeps `texts`, which have loaded.
    pub(super) fn last_good_row(&self, texts: &Texts) -> Row {
        let [config, secrets] =
            [&texts.config, &texts.secrets].map(|file| file.parse(|text| Ok(text.to_owned())).unwrap_or_default());
        let harness = texts.harness.parse(HarnessSettings::parse).unwrap_or_default().guards;
        Row::new(Table::Settings, self.last_good_key(), Some(&LastGood { version: VERSION, config, harness, secrets }))
    }

    /// A hash of the files' paths, so that each set of settings files has a copy of its own.
    fn last_good_key(&self) -> String {
        let paths =
            Self::of(self.files()).paths().map(|path| path.unwrap_or_default().into_os_string().into_encoded_bytes());
        format!("{:016x}", xxh3_64(&paths[..3].join(&0)))
    }
}
