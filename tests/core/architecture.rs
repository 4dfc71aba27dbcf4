//! Imports run one way, and the core touches nothing outside.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const CORE: [&str; 14] = [
    "words",
    "domain",
    "delivery",
    "decode",
    "checkpoint",
    "session",
    "signals",
    "guards",
    "engine",
    "transcript",
    "follow",
    "protocol",
    "supervisor",
    "board",
];
/// Each module, and those that it may import besides `words` and `domain`. The rows go from the bottom up.
const LAYERS: [(&str, &str); 27] = [
    ("words", ""),
    ("domain", ""),
    ("sim", ""),
    ("system", ""),
    ("decode", ""),
    ("delivery", ""),
    ("checkpoint", ""),
    ("session", ""),
    ("signals", "session"),
    ("guards", "session"),
    ("engine", "session signals guards"),
    ("transcript", "session guards engine"),
    ("follow", "guards engine transcript"),
    ("protocol", "checkpoint decode delivery session guards engine follow"),
    ("board", "session guards engine transcript follow protocol"),
    ("supervisor", "checkpoint decode delivery session guards engine follow protocol board"),
    ("rpc", "decode protocol"),
    ("store", "checkpoint decode delivery guards"),
    ("config", "session guards protocol store"),
    ("install", "store"),
    ("report", "checkpoint session guards engine store"),
    ("harness", "system decode follow protocol rpc store"),
    (
        "daemon",
        "checkpoint system decode delivery guards follow protocol supervisor rpc store config install report harness",
    ),
    ("app", "session guards engine transcript follow protocol board"),
    ("panes", "session guards engine transcript follow protocol board app"),
    (
        "client",
        "system decode checkpoint session guards transcript follow protocol rpc store config harness daemon board app panes",
    ),
    (
        "cli",
        "sim system delivery checkpoint session guards engine follow protocol rpc store config install report harness daemon board client",
    ),
];
const OUTSIDE: [&str; 8] =
    ["tokio", "ratatui", "crossterm", "std::fs", "std::net", "std::time", "std::env", "Timestamp::now"];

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
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name);
    sources(&if folder.exists() { folder } else { folder.with_extension("rs") })
}

#[test]
fn every_module_has_its_layer_above_all_that_it_may_import() {
    let declared = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/lib.rs")).remove(0).1;
    let declared = BTreeSet::from_iter(names_after(&declared, "mod "));
    assert_eq!(declared, LAYERS.into_iter().map(|(name, _)| name).collect());
    for (at, (name, allowed)) in LAYERS.into_iter().enumerate() {
        assert!(allowed.split_whitespace().all(|used| LAYERS[..at].iter().any(|(lower, _)| *lower == used)), "{name}");
    }
}

#[test]
fn modules_import_only_downwards() {
    for (name, allowed) in LAYERS {
        let shared = match name {
            "words" | "sim" => "",
            _ => "words domain",
        };
        for (path, code) in module(name) {
            // A `crate::{…}` group would hide its members, so it fails as an import without a name.
            for (at, _) in code.match_indices("crate::").filter(|(at, _)| !ends_in_string(&code[..*at])) {
                let used = code[at + 7..].split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                let is_allowed =
                    used == name || [allowed, shared].join(" ").split_whitespace().any(|module| module == used);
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

#[test]
fn of_the_clients_only_the_console_knows_the_screen() {
    for (path, code) in module("client").iter().filter(|(path, _)| !path.iter().any(|part| part == "console")) {
        assert!(!code.contains("crate::app") && !code.contains("crate::panes"), "{}", path.display());
    }
}

#[test]
fn only_the_daemon_writes_the_database_and_the_journal() {
    for (name, _) in LAYERS.into_iter().filter(|(name, _)| !["store", "daemon"].contains(name)) {
        for (path, code) in module(name).iter().filter(|(path, _)| !path.iter().any(|part| part == "tests")) {
            let code = code.split("#[cfg(test)]").next().unwrap();
            let appends = code.contains("Journal") && code.contains(".append(&");
            assert!(!code.contains("Database::open(") && !appends, "{}", path.display());
        }
    }
}

/// Other code asks for a property of a gate, so a new gate needs no change there. A drill's scene rehearses one gate.
#[test]
fn only_the_guards_and_the_drill_name_a_single_gate() {
    let gates = Vec::from_iter(dsh_watch::guards::GateId::GATES.iter().map(|gate| format!("{gate:?}")));
    for (path, code) in LAYERS.into_iter().filter(|(name, _)| *name != "guards").flat_map(|(name, _)| module(name)) {
        let is_test = path.ends_with("tests.rs") || path.parent().unwrap().ends_with("tests");
        if is_test || path.parent().unwrap().ends_with("supervisor/drill") {
            continue;
        }
        let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for name in ["GateId::", "Finding::"].into_iter().flat_map(|prefix| names_after(code, prefix)) {
            assert!(!gates.iter().any(|gate| gate == name), "{} names the gate {name}", path.display());
        }
    }
}

/// The names that follow `prefix`, alone or in braces.
fn names_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let word = |text: &'a str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let names = |rest: &'a str| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').map(word).collect(),
        None => vec![word(rest)],
    };
    code.split(prefix).skip(1).flat_map(names).filter(|name| !name.is_empty()).collect()
}

#[test]
fn the_parts_of_these_modules_import_each_other_in_no_circle() {
    for name in ["config", "panes", "rpc"] {
        let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
        for (path, code) in module(name) {
            let within = Vec::from_iter(path.with_extension("").iter().map(|part| part.to_str().unwrap().to_owned()));
            let within = &within[within.iter().rposition(|part| part == name).unwrap() + 1..];
            if within[0] == "mod" || within[0] == "tests" {
                continue;
            }
            let code = code.split("#[cfg(test)]").next().unwrap();
            let mut used = names_after(code, &format!("crate::{name}::"));
            if within.get(1).is_none_or(|file| file == "mod") {
                used.extend(names_after(code, "super::"));
            }
            let used = used.into_iter().filter(|used| *used != within[0]).map(String::from);
            imports.entry(within[0].clone()).or_default().extend(used);
        }
        // Parts are taken away once all that they import is gone. What `mod.rs` defines never goes.
        let mut gone = BTreeSet::new();
        while let Some(part) = imports.iter().find(|(_, used)| used.is_subset(&gone)).map(|(part, _)| part.clone()) {
            imports.remove(&part);
            gone.insert(part);
        }
        assert!(imports.is_empty(), "these parts of {name} are on a circle, or import from one: {imports:?}");
    }
}
