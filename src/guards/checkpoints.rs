//! The settings of checkpoints. Those are no gate, so neither a preset nor disarming turns them off.

use super::settings::table;
use crate::domain::{DAY, Millis};
use crate::words::phrase;

/// All runs share one store, so no project has these of its own.
pub const STORE_KEYS: [&str; 2] = ["checkpointStoreBytes", "checkpointKeepMs"];

table! {
    "checkpointEnabled" enabled: bool = true, phrase("setting-checkpointEnabled");
    "checkpointFileBytes" file_bytes: u64 = 100 << 20, phrase("setting-checkpointFileBytes");
    "checkpointFolderBytes" folder_bytes: u64 = 5 << 30, phrase("setting-checkpointFolderBytes");
    "checkpointStoreBytes" store_bytes: u64 = 20 << 30, phrase("setting-checkpointStoreBytes");
    "checkpointKeepMs" keep_ms: Millis = 14 * DAY, phrase("setting-checkpointKeepMs");
}
