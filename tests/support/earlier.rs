//! The last release of dsh-watch that had no daemon, from which an upgrade is tested.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::install::cached;

const COMMIT: &str = "adda353";
/// Its own name would overwrite today's binary, in the target folder that the two builds share.
const NAME: &str = "dsh-watch-earlier";

/// Builds it from the repository's history, once.
pub fn earlier_release() -> PathBuf {
    let build = |staging: &Path, done: &Path| {
        fs::create_dir_all(done).unwrap();
        let archive = staging.join("source.tar");
        let mut git = Command::new("git");
        run(git.current_dir(env!("CARGO_MANIFEST_DIR")).args(["archive", COMMIT, "--output"]).arg(&archive));
        run(Command::new("tar").current_dir(staging).arg("-xf").arg(archive));

        let manifest = fs::read_to_string(staging.join("Cargo.toml")).unwrap();
        let renamed = format!("[[bin]]\nname = \"{NAME}\"\npath = \"src/main.rs\"");
        fs::write(staging.join("Cargo.toml"), manifest.replace("[[bin]]\nname = \"dsh-watch\"", &renamed)).unwrap();
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        run(cargo.current_dir(staging).args(["build", "--locked", "--bin", NAME, "--target-dir"]).arg(target));
        fs::copy(target.join("debug").join(NAME), done.join("dsh-watch")).unwrap();
    };
    cached(&format!("dsh-watch-{COMMIT}"), build).join("dsh-watch")
}

fn run(command: &mut Command) {
    let needs = format!("the upgrade is tested from commit {COMMIT}, so it needs a clone with the whole history");
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?} ({error}): {needs}"));
    assert!(output.status.success(), "{command:?} failed; {needs}\n{}", String::from_utf8_lossy(&output.stderr));
}
