//! The store itself: what it leaves alone, its limits, its pruning and its format.

use dsh_watch::checkpoint::jobs::{Done, Job};
use dsh_watch::domain::coverage::{Gap, Problem};
use dsh_watch::domain::{DAY, HOUR};

use super::*;

const NO_LIMIT: u64 = 0;

fn survey(bench: &Bench, folder: &str) -> Vec<Gap> {
    let done = bench.store.carry_out(Job::Survey { folder: folder.into(), limits: bench.limits.clone() });
    if let Done::Surveyed(_, gaps) = done { gaps } else { panic!("{done:?}") }
}

#[test]
fn a_checkpoint_changes_nothing_and_runs_nothing_and_git_can_read_it() {
    let keys = "core.fsmonitor core.pager filter.f.clean filter.f.smudge diff.f.textconv diff.external gpg.program";
    let mut bench = Bench::new(&format!(
        "git init -q; printf 'a\\r\\n' > a; {COMMIT} One; git init -q in; echo 1 > in/b; mkfifo pipe in/.gitignore
         echo '* text filter=f diff=f' > .gitattributes"
    ));
    let arm =
        format!("git config log.showSignature true; for key in {keys}; do git config $key 'touch ran; false'; done");
    bench.begin();
    bench.sh(&format!("git commit -q --allow-empty -m Two; {arm}"));
    let listing = |bench: &Bench| bench.sh("find . -printf '%p %T@ %C@ %s\\n' | sort");
    let untouched = listing(&bench);
    bench.end();
    assert_eq!((bench.turn("true").changes().commits.len(), listing(&bench)), (1, untouched));

    let tree = bench.record().checkpoints().next().unwrap().1.folders[0].tree.unwrap().id;
    let git = "git --git-dir ../state/checkpoints";
    assert_eq!(bench.sh(&format!("{git} fsck 2>&1 | grep -c '^error' || true")), "0\n");
    assert_eq!(bench.sh(&format!("{git} archive {tree} | tar xO in/b; {git} cat-file blob {tree}:a")), "1\na\r\n");
    assert_eq!(bench.sh("stat -c %a ../state/checkpoints; git status >/dev/null 2>&1 || true; ls ran"), "700\nran\n");
}

#[test]
fn a_change_that_keeps_a_files_size_and_date_is_seen() {
    let mut bench = Bench::new("echo 1 > a; touch -d 2020-01-01 a; sleep 0.05");
    assert_eq!(bench.turn("echo 2 > a; touch -d 2020-01-01 a").files(), ["changed a"]);
}

#[test]
fn our_own_folders_are_no_part_of_a_workspace() {
    let mut bench = Bench::new("mkdir ../dsh");
    bench.limits.harness_homes.push(bench.dir.path().join("dsh"));
    bench.work.pop();
    assert_eq!(bench.turn("echo 1 | tee dsh/log work/a").files(), ["added work/a"]);
}

#[test]
fn a_folder_past_a_limit_is_refused_and_nothing_of_it_is_stored() {
    let mut bench = Bench::new("head -c 2000000 /dev/urandom > a");
    let (work, home) = (bench.work.display().to_string(), std::env::home_dir().unwrap().display().to_string());
    for folder in ["/", &home, &format!("{home}/.")] {
        assert_eq!(survey(&bench, folder), [Gap::Folder(folder.into(), Problem::Home)]);
    }
    assert_eq!(survey(&bench, &work), []);
    assert!(!bench.store.path().exists());
    for (limits, problem) in [
        (Limits { folder_bytes: 1 << 20, ..Limits::default() }, Problem::TooLarge(1 << 20)),
        (Limits { new_bytes: 1 << 20, ..Limits::default() }, Problem::StoreFull),
    ] {
        bench.limits = limits;
        let refusal = [Gap::Folder(work.clone(), problem)];
        assert_eq!(survey(&bench, &work), refusal);
        assert_eq!(bench.store.take(&bench.take(true, false, "")).unwrap().gaps, refusal);
    }
    assert!(bench.store.size() < 100_000 && bench.record().folders().is_empty());
}

#[test]
fn a_run_that_floods_its_folder_can_still_be_rewound() {
    let mut bench = Bench::new("echo 1 > a");
    bench.limits.folder_bytes = 1 << 20;
    bench.turn("rm a; mkdir flood; head -c 2000000 /dev/zero > flood/x");
    assert_eq!(bench.changes().summary(), "≥1 file (1 deleted), +0 -1");
    bench.rewind(all(), false);
    assert_eq!(bench.sh("cat a; ls flood"), "1\nx\n");
}

#[test]
fn pruning_takes_the_oldest_runs_and_leaves_the_others_whole() {
    let mut bench = Bench::new("echo shared > kept");
    for (name, age) in [("old", "20 days"), ("second", "3 hours"), ("third", "2 hours"), ("new", "1 hour")] {
        bench.root = name.into();
        bench.sh("head -c 300000 /dev/urandom > data");
        bench.turn("rm data").sh(&format!("touch -d '{age} ago' ../state/checkpoints/runs/{name}.jsonl"));
    }
    let runs =
        |bench: &Bench| Vec::from_iter(bench.store.runs().unwrap().iter().map(|(_, it)| it.to_string())).join(" ");
    let whole = bench.store.prune(0, NO_LIMIT);
    assert!(whole - bench.store.prune(14 * DAY, NO_LIMIT) > 290_000);
    assert_eq!(runs(&bench), "second third new");
    assert!(bench.store.prune(14 * DAY, 1_000_000) <= 750_000);
    assert_eq!(runs(&bench), "third new");
    bench.store.prune(14 * DAY, 1);
    bench.rewind(all(), false);
    assert_eq!((runs(&bench), bench.sh("wc -c < data")), ("new".into(), "300000\n".into()));

    // Once all is gone, what a folder last looked like must not stand in for its files.
    bench.sh("touch -d '2 hours ago' ../state/checkpoints/runs/*");
    assert!(bench.store.prune(HOUR, NO_LIMIT) < 10_000);
    bench.turn("rm kept").rewind(all(), false);
    assert_eq!(bench.sh("cat kept"), "shared\n");
}

#[test]
fn a_torn_last_line_is_passed_over_and_any_other_damage_is_an_error() {
    let mut bench = Bench::new("");
    let file = "../state/checkpoints/runs/run.jsonl";
    bench
        .turn("touch a")
        .sh(&format!("printf '{{\"version\":1,\"check' >> {file}; echo 1 > ../state/checkpoints/seen/*"));
    assert_eq!(bench.turn("touch b").files(), ["added a", "added b"]);
    bench.sh(&format!("sed -i '2s/\"version\":1/\"version\":2/' {file}"));
    assert!(bench.store.record(&bench.root).unwrap_err().to_string().starts_with("line 2 of"));
}

/// The fixture was written by this format's first release, with `/WORK` in place of its folder.
#[test]
fn a_store_of_format_1_opens_whole() {
    let bench = Bench::new("");
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/checkpoints-v1");
    bench.sh(&format!(
        "mkdir ../state; cp -r {} ../state/checkpoints; sed -i \"s,/WORK,$PWD,g\" ../state/checkpoints/runs/*
         printf 'one\\n' > app.py; chmod 755 app.py; echo new > added; chmod 644 added",
        fixture.display()
    ));
    let changes = bench.changes();
    assert_eq!(changes.summary(), "1 commit, 4 files (2 deleted), +2 -1 (1 rewound)");
    assert_eq!(
        (changes.alerts[0].to_string(), changes.rewound),
        ("it discarded uncommitted work in .env, link".into(), 1)
    );
    bench.rewind(UNDO, false);
    assert_eq!(bench.sh("cat app.py"), "one\ntwo\n");
    bench.rewind(all(), false);
    assert_eq!(bench.sh("ls -A | xargs; stat -c %a .env; cat link .env"), ".env app.py link\n600\none\nKEY=1\n");
}
