//! Fetches the pinned harnesses and servers into the user's cache, once.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::Release;

const PACKAGE: &str = "deepseek-harness-runtime-bin";
const NODE: &str = "node@24.24.0";
const PNPM: &str = "pnpm@10.18.0";
const RATTLER: &str = "py-rattler==0.30.0";
/// It leaves by `os._exit`, since the library can crash while Python shuts down.
const CONDA_INSTALL: &str = "
import asyncio, os, sys, rattler
async def main(package, prefix, cache):
    records = await rattler.solve(['conda-forge'], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=prefix, cache_dir=cache, show_progress=False)
    os._exit(0)
asyncio.run(main(*sys.argv[1:]))
";
const NEEDS: &str = "these tests need Python 3.10 or later with its `pip` or `venv` module, and Node.js with `npm`";

/// Runs that release of the harness.
pub fn harness(release: Release) -> Command {
    if !release.is_dotted() {
        // The wheel's `dsh` script only hands over to this, so Python isn't needed to run it.
        return Command::new(find_executable(&wheel(release)));
    }
    let mut command = Command::new(tool_folder(NODE).join("node"));
    command.arg(npm_package(release).join("node_modules/@deepseek-ai/dsh/lib/bin.js"));
    command
}

fn cache() -> PathBuf {
    let base = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    base.unwrap_or_else(|| env::home_dir().expect("set HOME or XDG_CACHE_HOME").join(".cache")).join("dsh-watch-tests")
}

/// This `PATH`, with `pnpm` in front: the harness runs it to add a bundle.
pub fn path_with_pnpm() -> OsString {
    let inherited = env::var_os("PATH").unwrap_or_default();
    env::join_paths([tool_folder(PNPM)].into_iter().chain(env::split_paths(&inherited))).unwrap()
}

/// The folder of programs of a conda-forge package, like `ntfy=2.21`. It needs no root and no conda.
pub fn conda_programs(package: &str) -> PathBuf {
    let installer = cached(RATTLER, |staging, packages| {
        run(Command::new(python_with_pip(staging))
            .args(["-m", "pip", "install", "--quiet", "--only-binary=:all:", "--target"])
            .arg(packages)
            .arg(RATTLER));
    });
    // A package has its folder's path written into it, so it is installed in place, and the cache only marks the end.
    let prefix = cache().join(format!("{package}.prefix"));
    cached(package, |staging, done| {
        let _ = fs::remove_dir_all(&prefix);
        let mut python = Command::new("python3");
        run(python.env("PYTHONPATH", installer).args(["-c", CONDA_INSTALL, package]).args([&prefix, staging]));
        fs::create_dir_all(done).unwrap();
    });
    prefix.join("bin")
}

fn tool_folder(package: &str) -> PathBuf {
    let fetch = |_: &Path, packages: &Path| {
        run(Command::new("npm").args(["install", "--silent", "--prefix"]).arg(packages).arg(package))
    };
    cached(package, fetch).join("node_modules/.bin")
}

fn npm_package(release: Release) -> PathBuf {
    cached(release.version(), |staging, packages| {
        // With the newest Cordis that its ranges allow, this release exits at boot.
        let pins = json!({
            "@deepseek-ai/cordis": "4.0.1",
            "@deepseek-ai/cordis-plugin-group": "1.0.1",
            "@deepseek-ai/cordis-plugin-hmr": "1.0.16",
            "@deepseek-ai/cordis-plugin-include": "1.0.6",
            "@deepseek-ai/cordis-plugin-loader": "1.0.2",
            "@deepseek-ai/cordis-plugin-timer": "1.1.3",
        });
        let manifest = json!({"dependencies": {"@deepseek-ai/dsh": release.version()}, "pnpm": {"overrides": pins}});
        fs::create_dir_all(packages).unwrap();
        fs::write(packages.join("package.json"), manifest.to_string()).unwrap();
        // npm itself takes many minutes to resolve it.
        run(Command::new(tool_folder(NODE).join("node"))
            .arg(tool_folder(PNPM).join("pnpm"))
            .args(["install", "--config.node-linker=hoisted", "--store-dir"])
            .arg(staging.join("store"))
            .current_dir(packages));
    })
}

fn wheel(release: Release) -> PathBuf {
    cached(release.version(), |staging, packages| {
        run(Command::new(python_with_pip(staging))
            .args(["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", "--target"])
            .arg(packages)
            .arg(format!("{PACKAGE}=={}", release.version())));
    })
}

/// `fetch` gets a scratch folder, and the folder to fill.
pub(super) fn cached(name: &str, fetch: impl FnOnce(&Path, &Path)) -> PathBuf {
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
