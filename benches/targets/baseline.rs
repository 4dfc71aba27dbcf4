//! The last release, which had no daemon. Today's build is held against it.

use std::path::{Path, PathBuf};
use std::process::Command;

pub const COMMIT: &str = "adda353";

/// Builds it from the repository's history, once.
pub fn build() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(COMMIT);
    let binary = folder.join("target/release/dsh-watch");
    if !binary.exists() {
        let script = r#"mkdir -p "$1" && git archive "$0" | tar -x -C "$1" && cd "$1" &&
            cargo build --quiet --release --locked --target-dir target"#;
        let built = Command::new("sh").args(["-c", script, COMMIT]).arg(&folder).status().unwrap();
        assert!(built.success(), "can't build {COMMIT}; give a build of it as --baseline");
    }
    binary
}
