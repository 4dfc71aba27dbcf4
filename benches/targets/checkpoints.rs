//! What a checkpoint costs beside `git status`, on a committed tree of small files of which a few change each time.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use dsh_watch::checkpoint::jobs::Take;
use dsh_watch::store::checkpoints::Checkpoints;

use crate::figures::*;

const ROUNDS: usize = 21;
const FILES_IN_A_FOLDER: usize = 20;

struct Costs {
    first: f64,
    later: f64,
    status: f64,
}

pub fn measure() {
    let [small, large] = [10_000, 100_000].map(costs);
    let ratio = small.later / small.status;
    let measured = format!("{:.1} ms, {ratio:.2}× the {:.1} ms of `git status`", small.later, small.status);
    target("A later checkpoint, 10,000 files", measured, "≤ 2×", ratio <= 2.0);
    let (growth, ratio) = (large.later / small.later, large.later / large.status);
    let measured = format!("{:.0} ms, {growth:.1}× that at 10,000; {ratio:.2}× `git status`", large.later);
    target("A later checkpoint, 100,000 files", measured, "≤ 10×", growth <= 10.0);
    let measured = format!("{:.1} s at 10,000 files, {:.1} s at 100,000", small.first / 1e3, large.first / 1e3);
    aside("The first checkpoint of a folder", measured);
}

fn costs(files: usize) -> Costs {
    let dir = tempfile::tempdir().unwrap();
    let (work, store) = (dir.path().join("work"), Checkpoints::in_state_dir(&dir.path().join("state")));
    let file = |at: usize| work.join(format!("part{}/module{}/file{at}.rs", at / 500, at / FILES_IN_A_FOLDER));
    for at in 0..files {
        fs::create_dir_all(file(at).parent().unwrap()).unwrap();
        fs::write(file(at), String::from_iter((0..100).map(|line| format!("let value_{line} = {at};\n")))).unwrap();
    }
    let rules = (0..30).map(|number| format!("*.suffix{number}\nfolder{number}/\n"));
    fs::write(work.join(".gitignore"), String::from_iter(rules) + "*.log\n").unwrap();
    fs::write(work.join("run.log"), "ignored\n").unwrap();
    ["init -q", "add -A", "commit -qm Start"].iter().for_each(|words| git(&work, words));
    // Git reads a file again for as long as that is no older than its index.
    std::thread::sleep(std::time::Duration::from_millis(1_100));
    git(&work, "status");

    let checkpoint = |round: usize| {
        let (is_open, folders) = (round.is_multiple_of(2), vec![work.display().to_string()]);
        let take = Take { root: "bench".into(), turn: round as u32, is_open, folders, ..Take::default() };
        millis_of(|| assert_eq!(store.take(&take).unwrap().folders.len(), 1))
    };
    let (first, mut later, mut status) = (checkpoint(0), Vec::new(), Vec::new());
    for round in 1..=ROUNDS {
        (0..3).for_each(|part| fs::write(file(round * 7 + part * files / 3), format!("changed in {round}\n")).unwrap());
        status.push(millis_of(|| git(&work, "status")));
        later.push(checkpoint(round));
    }
    Costs { first, later: median(&later), status: median(&status) }
}

fn git(work: &Path, words: &str) {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]);
    command.args(words.split(' ')).current_dir(work).env("GIT_CONFIG_GLOBAL", "/dev/null").stdout(Stdio::null());
    assert!(command.status().unwrap().success());
}
