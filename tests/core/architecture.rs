//! Imports run one way, and the core touches nothing outside.

use std::fs;
use std::path::{Path, PathBuf};

const CORE: [&str; 6] = ["domain", "decode", "session", "signals", "guards", "engine"];
const OUTSIDE: [&str; 7] = ["tokio", "ratatui", "crossterm", "std::fs", "std::net", "std::time", "std::env"];

/// Each file's code, without comments.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    vec![(path.into(), text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"))]
}

/// The simulated agent reads Rust files, whose text holds imports too.
fn ends_in_string(code: &str) -> bool {
    code.rsplit('\n').next().unwrap().matches('"').count() % 2 == 1
}

fn module(name: &str) -> Vec<(PathBuf, String)> {
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name))
}

#[test]
fn modules_import_only_downwards() {
    for (name, allowed) in [
        ("domain", ""),
        ("sim", ""),
        ("decode", "domain"),
        ("rpc", "domain decode"),
        ("store", "domain decode"),
        ("session", "domain"),
        ("signals", "domain session"),
        ("guards", "domain session"),
        ("engine", "domain session signals guards"),
        ("report", "domain session engine store"),
        ("config", "domain guards store"),
        ("install", "store"),
        ("app", "domain session engine"),
        ("panes", "domain session guards engine app"),
        ("runtime", "domain decode guards engine rpc store config app panes"),
        ("cli", "domain session engine rpc store config app report install runtime sim"),
    ] {
        for (path, code) in module(name) {
            // A `crate::{…}` group would hide its members, so it fails as an import without a name.
            for (at, _) in code.match_indices("crate::").filter(|(at, _)| !ends_in_string(&code[..*at])) {
                let used = code[at + 7..].split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                let is_allowed = used == name || allowed.split_whitespace().any(|module| module == used);
                assert!(is_allowed, "{} imports crate::{used}", path.display());
            }
        }
    }
}

#[test]
fn the_core_has_no_runtime_screen_file_socket_or_clock() {
    for (path, code) in CORE.into_iter().flat_map(module) {
        for word in OUTSIDE.into_iter().chain(["std::{"]) {
            assert!(!code.contains(word), "{} uses {word}", path.display());
        }
    }
}
