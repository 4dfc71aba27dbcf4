//! Random trees and random changes: a rewind, its undo and the patch are exact.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use fastrand::Rng;

use super::*;

const TREES: u64 = 120;
#[rustfmt::skip]
const NAMES: &[&[u8]] = &[
    b"a", b"b", b"a.b", b"a-", b"with space", b" ends ", b"-rf", b"new\nline", b"tab\there", b"\"quoted\\", b"\xff\xfe",
    "新".as_bytes(), b"\x1b[2J", b"*", b".gitattributes",
];
#[rustfmt::skip]
const LINES: &[&[u8]] = &[
    b"one\n", b"two\n", b"three\n", b"\n", b"crlf\r\n", b"cr\r", b"no end", b"\xff\n", b"-- a/x\n", b"@@ -1 +1 @@\n", b"\\\n",
];

fn content(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(0..8) {
        0 => (0..rng.usize(0..300)).map(|_| rng.u8(..)).chain([0]).collect(),
        _ => (0..rng.usize(0..30)).flat_map(|_| *rng.choice(LINES).unwrap()).copied().collect(),
    }
}

fn set_mode(path: &Path, modes: &[u32], rng: &mut Rng) {
    fs::set_permissions(path, PermissionsExt::from_mode(*rng.choice(modes).unwrap())).unwrap();
}

/// Makes, edits, deletes or replaces something, whatever is there.
fn change(work: &Path, outside: &Path, rng: &mut Rng) {
    let folders = picture(work).into_iter().filter(|(_, (mode, _))| mode & 0o170_000 == 0o040_000);
    let folder = rng.choice(Vec::from_iter(folders)).unwrap().0;
    let name = *rng.choice(NAMES).unwrap();
    let path = work.join(folder).join(OsStr::from_bytes(name));
    let about = path.symlink_metadata().ok();
    if name == b".gitattributes" {
        return fs::write(path, "* ident\n").unwrap();
    }
    match (about.filter(|about| !about.is_symlink()), rng.u8(0..10)) {
        (Some(about), 0..4) if about.is_file() => {
            let mut bytes = fs::read(&path).unwrap();
            let at = rng.usize(..=bytes.len());
            bytes.splice(at..rng.usize(at..=bytes.len().min(at + 12)), content(rng).into_iter().take(20));
            fs::write(path, bytes).unwrap();
        }
        (Some(about), 4) if about.is_file() => set_mode(&path, &[0o600, 0o644, 0o755, 0o700, 0o2775], rng),
        (Some(about), 0..5) if about.is_dir() => set_mode(&path, &[0o700, 0o755, 0o1777], rng),
        _ => {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            match rng.u8(0..9) {
                0 => {}
                1 => symlink(rng.choice([outside, Path::new("a"), Path::new("../nowhere")]).unwrap(), path).unwrap(),
                2..5 => fs::create_dir(path).unwrap(),
                _ => fs::write(path, content(rng)).unwrap(),
            }
        }
    }
}

/// What a patch can say of it: no folder, and of the permissions only the run bit.
fn as_git_sees(picture: &Picture) -> Vec<(&PathBuf, u32, &Vec<u8>)> {
    let files = picture.iter().filter(|(_, (mode, _))| mode & 0o170_000 != 0o040_000);
    files.map(|(path, (mode, content))| (path, mode & 0o170_100, content)).collect()
}

#[test]
fn a_rewind_and_its_undo_are_exact_also_when_they_are_killed() {
    for seed in 0..TREES {
        let (mut rng, mut bench) = (Rng::with_seed(seed), Bench::new("mkdir ../outside; echo mine > ../outside/a"));
        let outside = bench.dir.path().join("outside");
        (0..rng.usize(0..40)).for_each(|_| change(&bench.work, &outside, &mut rng));
        let (mut pictures, untouched) = (vec![bench.picture()], picture(&outside));
        for _ in 0..rng.usize(1..4) {
            bench.begin();
            (0..rng.usize(1..15)).for_each(|_| change(&bench.work, &outside, &mut rng));
            bench.end();
            pictures.push(bench.picture());
        }
        let (turn, left) = (rng.usize(1..pictures.len()), bench.picture());
        let selection = from_turn(turn as u32);
        if bench.plan(&selection).moves.is_empty() {
            assert_eq!(left, pictures[turn - 1], "seed {seed}");
            continue;
        }
        let mut is_killed = |selection: &Option<Selection>| {
            let after = rng.usize(0..8);
            bench.store.rewind_until(&bench.order(selection.clone(), false), |done| done == after).is_err()
        };
        // Each seed finishes some killed rewinds and undoes others.
        if !is_killed(&selection) || seed % 2 == 0 {
            if !bench.record().interrupted_moves().is_empty() {
                bench.rewind(selection.clone(), false);
            }
            assert_eq!(bench.picture(), pictures[turn - 1], "seed {seed}");
        }
        if is_killed(&UNDO) {
            bench.rewind(UNDO, false);
        }
        assert_eq!(bench.picture(), left, "seed {seed}");
        assert!(bench.record().undoable().is_empty(), "seed {seed}");
        bench.rewind(all(), false);
        assert_eq!((bench.picture(), picture(&outside)), (pictures.swap_remove(0), untouched), "seed {seed}");
    }
}

#[test]
fn git_applies_the_patch_and_gets_what_the_run_left() {
    for seed in 0..TREES {
        let (mut rng, mut bench) = (Rng::with_seed(seed), Bench::new(""));
        (0..rng.usize(0..40)).for_each(|_| change(&bench.work, Path::new("/nowhere"), &mut rng));
        // Git itself can't put a file where an empty folder is, so the copy has none.
        bench.sh("cp -a . ../copy; find ../copy -mindepth 1 -type d -empty -delete");
        for _ in 0..2 {
            bench.begin();
            (0..rng.usize(1..15)).for_each(|_| change(&bench.work, Path::new("/nowhere"), &mut rng));
            bench.end();
        }
        let (patch, copy) = (bench.patch(), bench.dir.path().join("copy"));
        fs::write(bench.dir.path().join("patch"), &patch).unwrap();
        if !patch.is_empty() {
            shell(&copy, &format!("git apply --whitespace=nowarn ../patch # seed {seed}"));
        }
        assert_eq!(as_git_sees(&picture(&copy)), as_git_sees(&bench.picture()), "seed {seed}");
    }
}
