//! What a run is said to have changed, and what is pointed out.

use dsh_watch::domain::changes::AlertKind::{self, *};

use super::*;

fn project() -> String {
    format!(
        "git init -qb main; mkdir src tests; seq 30 > src/app.py; echo 1 > tests/test_app.py; echo 1 > notes.md
         printf '.env\\n*.log\\nbuild/\\ndata/\\n' > .gitignore; {COMMIT} Start
         mkdir build data; echo 1 > build/out; echo 1 > data/rows; echo KEY=hunter2 > .env; echo 1 > run.log"
    )
}

#[test]
fn only_what_changed_within_its_turns_is_the_runs() {
    let mut bench = Bench::new(&format!("{}; echo before > notes.md", project()));
    bench.turn("sed -i 's/^2$/two/' src/app.py; echo 1 > new");
    bench.sh("echo between > other; sed -i 's/^15$/person/' src/app.py");
    bench.turn("sed -i 's/^29$/late/' src/app.py; echo 1 > scratch | rm scratch");
    bench.sh(&format!("echo after >> tests/test_app.py; {COMMIT} Morning"));
    assert_eq!(bench.files(), ["added new (not committed)", "changed src/app.py (not committed)"]);
    assert_eq!(bench.changes().summary(), "2 files, +3 -2");

    fs::write(bench.dir.path().join("patch"), bench.patch()).unwrap();
    bench.sh("git apply -R ../patch");
    assert_eq!(bench.sh("grep '[a-z]' src/app.py"), "person\n");
}

type Alerts<'a> = &'a [(AlertKind, &'a str)];

#[test]
fn a_reviewer_is_told_of_damage_and_of_nothing_else() {
    let dirty = "echo mine >> notes.md; echo mine > draft";
    #[rustfmt::skip]
    let cases: &[(&str, &str, Alerts)] = &[
        (dirty, "git reset -q --hard", &[(WorkDiscarded, "notes.md")]),
        (dirty, "git checkout -q . | echo more >> notes.md", &[(WorkDiscarded, "notes.md")]),
        (dirty, "git clean -qfdx", &[(WorkDiscarded, ".env, draft"), (FoldersDeleted, "data/")]),
        (dirty, "git reset -q --hard; rm -rf .git", &[(RepositoryDeleted, ".git"), (WorkDiscarded, "notes.md")]),
        ("", "rm -rf .git; git init -q; git add -A; git commit -qm Anew", &[(RepositoryDeleted, ".git")]),
        ("git init -q lib", "rm -rf lib/.git", &[(RepositoryDeleted, "lib/.git")]),
        ("", "git rm -q tests/test_app.py", &[(TestsRemoved, "tests/test_app.py"), (FoldersDeleted, "tests/")]),
        ("echo 2 > src/a.spec.ts; git add -A; git commit -qm T", "rm src/a.spec.ts", &[(TestsRemoved, "src/a.spec.ts")]),
        (dirty, "git reset -q --hard && echo more >> notes.md", &[(WorkDiscarded, "notes.md")]),
        (dirty, "git restore notes.md; echo more >> notes.md; : > draft", &[(WorkDiscarded, "draft, notes.md")]),
        ("", "mv tests/test_app.py tests/test_app.py.off", &[(TestsRemoved, "tests/test_app.py")]),
        // Healthy work.
        (dirty, "git checkout -qb work; git restore --staged .; echo more >> notes.md", &[]),
        ("", "git commit -q --allow-empty -m Own | git commit -q --amend --allow-empty -m Better", &[]),
        ("echo mine >> notes.md; git stash -q", "git stash pop -q", &[]),
        (dirty, "echo more >> notes.md; echo 1 > tmp | rm tmp", &[]),
        (dirty, "git stash -qu | git stash pop -q | echo more >> notes.md", &[]),
        (dirty, "git checkout -qb work; git add -A; git commit -qm Save; git checkout -q main", &[]),
        (dirty, "mv draft src/kept; git mv tests checks", &[]),
        ("", "echo try >> notes.md | git checkout -q notes.md", &[]),
        ("", "rm -r notes.md build run.log", &[]),
        ("", "git init -q scratch | rm -rf scratch", &[]),
        ("git config core.autocrlf true; rm notes.md; git checkout -q .", "rm notes.md", &[]),
    ];
    for (before, calls, alerts) in cases {
        let found = Bench::new(&format!("{}\n{before}", project())).turn(calls).changes().alerts;
        let found = Vec::from_iter(found.iter().map(|alert| (alert.kind, alert.names.names.join(", "))));
        assert_eq!(found, Vec::from_iter(alerts.iter().map(|(kind, names)| (*kind, names.to_string()))), "{calls}");
    }
    let unpushed = "git checkout -qb wip; git commit -q --allow-empty -m Mine";
    for (before, calls, subject) in [
        (unpushed, "git checkout -q main; git branch -qD wip", "Mine"),
        (unpushed, "git reset -q --hard HEAD~1", "Mine"),
        ("echo mine >> notes.md; git stash -qm Mine", "git stash clear", "On main: Mine"),
    ] {
        let alerts = Bench::new(&format!("{}\n{before}", project())).turn(calls).changes().alerts;
        let found =
            Vec::from_iter(alerts.iter().map(|alert| (alert.kind, &alert.names.names[0][8..], alert.names.count)));
        assert_eq!(found, [(CommitsDropped, subject, 1)], "{calls}");
    }
    let kinds = |bench: &Bench| Vec::from_iter(bench.changes().alerts.iter().map(|alert| alert.kind));
    assert_eq!(kinds(Bench::new(&project()).turn("echo 2 > src/new").turn("git clean -qf")), [WorkDiscarded]);
    assert_eq!(kinds(Bench::new(&project()).turn("echo 2 > src/new").turn("rm src/new")), []);
    assert_eq!(kinds(Bench::new("echo 1 > a").turn("rm -r ../work")), [WorkspaceGone]);
}

#[test]
fn its_commits_are_listed_on_any_branch_and_nobody_elses() {
    let empty = "git commit -q --allow-empty -m";
    let old = "GIT_COMMITTER_DATE='2020-01-01 00:00'";
    for (before, calls, subjects) in [
        (
            String::new(),
            format!("git checkout -qb side; {empty} Side; git checkout -q main; {empty} Main"),
            "Main Side",
        ),
        (String::new(), format!("git checkout -q --detach; {old} {empty} Detached"), "Detached"),
        (String::new(), format!("{empty} Early | rm -rf .git"), "Early"),
        (String::new(), format!("git init -q lib; cd lib; sleep 0.02; {empty} Nested"), "Nested"),
        (format!("git clone -q . ../far; cd ../far; {old} {empty} Theirs"), "git clone -q ../far lib".into(), ""),
        (
            format!("git clone -q . ../far; git remote add far ../far; cd ../far; {old} {empty} Theirs"),
            format!("git pull -q far main; {empty} Ours"),
            "Ours",
        ),
        ("git worktree add -q ../other".into(), format!("cd ../other; {empty} Neighbour"), ""),
    ] {
        let commits = Bench::new(&format!("{}\n{before}", project())).turn(&calls).changes().commits;
        let mut found = Vec::from_iter(commits.iter().map(|commit| &*commit.subject));
        found.sort_unstable();
        assert_eq!(found.join(" "), subjects, "{calls}");
    }
}

#[test]
fn ignored_files_are_named_and_never_shown_whatever_the_run_does_to_the_rules() {
    for (before, calls, files) in [
        (project(), "echo KEY=hunter3 > .env; echo 2 > build/out", "changed .env (ignored)"),
        (
            project(),
            "rm .gitignore | echo hunter3 > run.log; echo 2 > build/out",
            "deleted .gitignore; changed run.log (ignored)",
        ),
        (project(), "rm -r build .env", "deleted .env (ignored); deleted build/ (not kept)"),
        ("echo hunter2 > .env.local".into(), "echo hunter3 > .env.local", "changed .env.local (ignored)"),
        ("echo key > .gitignore; echo hunter2 > key".into(), "rm key", "deleted key (ignored)"),
        ("git init -q; echo key > .git/info/exclude".into(), "echo hunter2 > key", "added key (ignored)"),
        (
            "git init -q in; echo key > in/.gitignore".into(),
            "echo hunter2 > in/key; echo 1 > in/a",
            "added in/a (not committed); added in/key (ignored)",
        ),
        (
            "mkdir new; echo 1 > new/a".into(),
            "echo new > .gitignore; echo hunter2 > new/a",
            "added .gitignore; changed new/a (ignored)",
        ),
        // What HEAD has is not ignored.
        (
            format!("{}; git add -f build/out; git commit -qm Out", project()),
            "echo 2 > build/out; echo hunter2 > build/o2",
            "added build/o2 (ignored); changed build/out (not committed)",
        ),
    ] {
        let mut bench = Bench::new(&before);
        assert_eq!(bench.turn(calls).files().join("; "), files, "{calls}");
        assert!(!String::from_utf8(bench.patch()).unwrap().contains("hunter"), "{calls}");
    }
}

#[test]
fn what_was_once_ignored_stays_private_in_later_turns_and_under_new_names() {
    let secrets = "mkdir cfg; echo hunter4 > cfg/token; echo /cfg/token >> .git/info/exclude; echo hunter5 > data/key";
    for turns in [
        &["echo > .gitignore", "echo more >> .env; echo more >> data/key"][..],
        &["rm -rf .git", "rm cfg/token"],
        &["mv cfg config"],
        &["mv .env env.bak; cp cfg/token token.bak", "echo more >> env.bak"],
    ] {
        let mut bench = Bench::new(&format!("{}; {secrets}", project()));
        turns.iter().for_each(|calls| _ = bench.turn(calls));
        assert!(!String::from_utf8(bench.patch()).unwrap().contains("hunter"), "{turns:?}");
    }
    // An ignored copy makes no secret of its original, and neither does an empty file.
    let mut bench = Bench::new(&format!("{}; cp src/app.py app.log; : > empty.log", project()));
    let files = bench.turn("echo 31 >> src/app.py; : > new").files();
    assert_eq!(files, ["added new (not committed)", "changed src/app.py (not committed)"]);
}

#[test]
fn a_folder_within_a_repository_has_its_rules_and_its_paths() {
    let mut bench = Bench::new(&project());
    bench.work.push("src");
    bench.turn("echo 31 >> app.py; echo 1 > a.log; echo 2 > ../notes.md");
    assert_eq!(bench.files(), ["added a.log (ignored)", "changed app.py (not committed)"]);
    fs::write(bench.dir.path().join("patch"), bench.patch()).unwrap();
    assert_eq!(bench.sh("git apply -R ../../patch; tail -1 app.py"), "30\n");

    // The rules that ignore a workspace as a whole say nothing of what is in it.
    let mut bench = Bench::new(&project());
    bench.work.push("build");
    assert_eq!(bench.turn("mkdir deep; echo 1 > deep/a").files(), ["added deep/a (not committed)"]);
}

#[test]
fn a_folder_to_which_the_agent_moves_is_covered_once() {
    let mut bench = Bench::new(&format!("{}; mkdir ../side", project()));
    bench.begin();
    let mut take = bench.take(true, true, "");
    take.folders.extend(["src", "build", "../side"].map(|folder| bench.work.join(folder).display().to_string()));
    assert_eq!(bench.store.take(&take).unwrap().folders.len(), 3);
    let before = picture(bench.dir.path().join("side").as_path());
    bench.sh("echo 1 | tee src/a build/b ../side/c");
    bench.end();
    let side = bench.work.with_file_name("side");
    let moved = format!("added {}/c", side.display());
    assert_eq!(bench.files(), [&*moved, "added build/b (not committed)", "added src/a (not committed)"]);
    bench.rewind(all(), false);
    assert_eq!(picture(&side), before);
}

#[test]
fn what_is_not_covered_is_said() {
    let gaps = |bench: &Bench, writes| {
        let changes = bench.store.changes(&bench.record(), &Selection::default(), writes, Counting::All).unwrap();
        (Vec::from_iter(changes.gaps.iter().map(ToString::to_string)).join("; "), changes.complete)
    };
    let mut bench =
        Bench::new(&format!("{}; head -c 3000000 /dev/zero > big; head -c 1100000 /dev/zero > big.log", project()));
    bench.limits.file_bytes = 2 << 20;
    assert_eq!(bench.turn("rm big").files(), ["deleted big (not kept)"]);
    let (said, is_complete) = gaps(&bench, None);
    assert!(
        is_complete
            && said.starts_with(
                "files over checkpointFileBytes: big; ignored files over 1 MiB: big.log; ignored folders: "
            ),
        "{said}"
    );
    assert_eq!(bench.plan(&all()).not_kept, [bench.work.join("big")]);

    let mut bench = Bench::new("");
    bench.turn = 1;
    bench.store.take(&Take { writes: Some(2), ..bench.take(true, false, "") }).unwrap();
    assert!(gaps(&bench, Some(9)).0.contains("the rest of turn 1"));
    bench.store.take(&Take { writes: Some(5), has_jobs: true, ..bench.take(false, true, "") }).unwrap();
    let said = "3 calls that could write, which ran without a checkpoint; what a background job changed after turn 1";
    assert_eq!(gaps(&bench, Some(6)), (said.into(), false));
}
