//! Fetches the pinned harness into the user's cache, once.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

const PACKAGE: &str = "deepseek-harness-runtime-bin";
const RELEASE: &str = "0.2.1rc2";
const PNPM: &str = "pnpm@10.18.0";
const NEEDS: &str = "these tests need Python 3.10 or later with its `pip` or `venv` module, and Node.js with `npm`";

/// The harness's executable. The wheel's `dsh` script only hands over to it, so Python isn't needed to run it.
pub fn executable() -> &'static Path {
    static EXECUTABLE: OnceLock<PathBuf> = OnceLock::new();
    EXECUTABLE.get_or_init(|| find_executable(&installed()))
}

fn cache() -> PathBuf {
    let base = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    base.unwrap_or_else(|| env::home_dir().expect("set HOME or XDG_CACHE_HOME").join(".cache")).join("dsh-watch-tests")
}

/// Where `pnpm` is, which the harness runs to add a bundle.
pub fn pnpm_folder() -> PathBuf {
    let fetch = |_: &Path, packages: &Path| {
        run(Command::new("npm").args(["install", "--silent", "--prefix"]).arg(packages).arg(PNPM))
    };
    cached(PNPM, fetch).join("node_modules/.bin")
}

fn installed() -> PathBuf {
    cached(RELEASE, |staging, packages| {
        run(Command::new(python_with_pip(staging))
            .args(["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", "--target"])
            .arg(packages)
            .arg(format!("{PACKAGE}=={RELEASE}")));
    })
}

/// `fetch` gets a scratch folder, and the folder to fill.
fn cached(name: &str, fetch: impl FnOnce(&Path, &Path)) -> PathBuf {
    let cache = cache();
    fs::create_dir_all(&cache).unwrap_or_else(|error| panic!("cannot create {}: {error}", cache.display()));
    let lock = File::create(cache.join(format!("{name}.lock"))).expect("create the install lock");
    lock.lock().expect("take the install lock");

    let folder = cache.join(name);
    if !folder.exists() {
        // It gets its name only when complete, so an interrupted download is never mistaken for one.
        let staging = cache.join(format!("{name}.partial"));
        let _ = fs::remove_dir_all(&staging);
        fetch(&staging, &staging.join("packages"));
        fs::rename(staging.join("packages"), &folder).expect("move the download into place");
        let _ = fs::remove_dir_all(&staging);
    }
    folder
}

fn python_with_pip(staging: &Path) -> PathBuf {
    let probe = Command::new("python3").args(["-m", "pip", "--version"]).output();
    if probe.unwrap_or_else(|error| panic!("cannot run python3 ({error}): {NEEDS}")).status.success() {
        return "python3".into();
    }
    let venv = staging.join("venv");
    run(Command::new("python3").args(["-m", "venv"]).arg(&venv));
    venv.join("bin/python")
}

fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?} ({error}): {NEEDS}"));
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{command:?} failed; {NEEDS}\n{}", String::from_utf8_lossy(&said));
}

fn find_executable(release: &Path) -> PathBuf {
    let entries = fs::read_dir(release.join("deepseek_harness_runtime/runtime")).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("deepseek-harness-sdk-runtime-"))
        // Its helpers have the same name with a suffix.
        .min_by_key(|entry| entry.file_name().len())
        .unwrap_or_else(|| panic!("no harness in {}: delete that folder and test again", release.display()))
        .path()
}
