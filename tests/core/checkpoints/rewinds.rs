//! What a rewind refuses, and that it loses nothing when it is forced.

use dsh_watch::store::checkpoints::check_nobody_works;

use super::*;

#[test]
fn somebody_elses_work_is_a_conflict_and_comes_back_after_force() {
    let start = "mkdir d ../outside; echo 1 | tee a b d/c ../outside/c";
    for (calls, by_person, path, why) in [
        ("echo 2 > a", "echo 3 > a", "a", Conflict::ChangedSince),
        ("echo 2 > a", "rm a", "a", Conflict::ChangedSince),
        ("echo 2 > a", "chmod +x a", "a", Conflict::ChangedSince),
        ("echo 2 > new", "echo 3 >> new", "new", Conflict::ChangedSince),
        ("rm a", "echo 3 > a", "a", Conflict::ChangedSince),
        ("echo 2 > a", "rm a; ln -s ../outside/c a", "a", Conflict::ChangedSince),
        ("rm d/c", "rmdir d; ln -s ../outside d", "d", Conflict::InTheWay),
        ("rm a; mkdir a", "echo 3 > a/mine", "a/mine", Conflict::InTheWay),
    ] {
        let mut bench = Bench::new(start);
        let (before, outside) = (bench.picture(), picture(&bench.work.with_file_name("outside")));
        bench.turn(&format!("{calls}; echo 2 > b")).sh(by_person);
        let edited = bench.picture();
        assert_eq!(bench.conflicts(&all()), [(path.into(), why)], "{by_person}");
        assert!(bench.store.rewind(&bench.order(all(), false)).is_err() && bench.picture() == edited, "{by_person}");
        assert_eq!(bench.conflicts(&bench.only("b")), []);

        bench.rewind(all(), true);
        assert_eq!((bench.picture(), picture(&bench.work.with_file_name("outside"))), (before, outside), "{by_person}");
        bench.rewind(UNDO, false);
        assert_eq!((bench.picture(), bench.conflicts(&all()).len()), (edited, 1), "{by_person}");
    }
}

#[test]
fn it_touches_nothing_that_the_run_did_not_change() {
    let mut bench = Bench::new("echo 1 | tee a b; ln a ../linked; echo 'cache/' > .gitignore");
    bench.turn("echo 2 > a; mkdir -p new/deep cache; touch new/deep/x cache/y").sh("echo mine | tee b new/mine");
    bench.rewind(all(), false);
    assert_eq!(
        bench.sh("cat a b ../linked; find new cache | sort | xargs"),
        "1\nmine\n2\ncache cache/y new new/mine\n"
    );
}

#[test]
fn an_edit_between_two_turns_needs_force_only_where_it_would_go() {
    let mut bench = Bench::new("echo start > a");
    bench.turn("echo one >> a").sh("echo person >> a");
    bench.turn("echo two >> a");
    assert_eq!(bench.conflicts(&all()), [("a".into(), Conflict::ChangedBetween)]);
    bench.rewind(from_turn(2), false);
    assert_eq!((bench.sh("cat a"), bench.conflicts(&all()).len()), ("start\none\nperson\n".into(), 1));
}

#[test]
fn rewinds_stack_and_the_run_can_go_on_after_one() {
    let mut bench = Bench::new("echo 0 > a");
    bench.turn("echo 1 > a").turn("echo 2 > a").rewind(from_turn(2), false);
    bench.rewind(all(), false);
    for content in ["1\n", "2\n"] {
        bench.rewind(UNDO, false);
        assert_eq!(bench.sh("cat a"), content);
    }
    assert!(bench.store.plan(&bench.record(), None).unwrap().is_none());

    bench.rewind(from_turn(2), false);
    assert_eq!(bench.turn("echo 3 > a").changes().summary(), "1 file, +1 -1");
    bench.rewind(all(), false);
    bench.sh("test $(cat a) = 0; echo mine > a");
    assert_eq!(bench.conflicts(&UNDO).len(), 1);
    bench.rewind(UNDO, true);
    bench.rewind(UNDO, false);
    assert_eq!(bench.sh("cat a"), "mine\n");
}

#[test]
fn the_checkpoint_before_a_destructive_call_has_what_that_took() {
    let mut bench = Bench::new("");
    assert_eq!(bench.turn("echo work > a | rm a").files(), [""; 0]);
    bench.rewind(Some(Selection { first_checkpoint: 2, ..Selection::default() }), false);
    assert_eq!(bench.sh("cat a"), "work\n");
}

#[test]
fn a_workspace_that_is_gone_comes_back() {
    let mut bench = Bench::new("mkdir d; echo 1 > d/a; chmod 700 .");
    let before = bench.picture();
    bench.turn("rm -r ../work").rewind(all(), false);
    assert_eq!(bench.picture(), before);
}

#[test]
fn after_a_late_checkpoint_only_what_is_older_surely_is_the_runs() {
    let mut bench = Bench::new("echo 1 | tee a b");
    bench.begin();
    bench.sh("echo 2 > a; sleep 0.03");
    let last_seen = jiff::Timestamp::now().as_millisecond();
    bench.sh("sleep 0.03; echo mine > b");
    bench.store.take(&Take { late_after: Some(last_seen), ..bench.take(false, true, "") }).unwrap();
    assert_eq!(bench.conflicts(&all()), [("b".into(), Conflict::MayBeLater)]);
    assert!(bench.changes().gaps[0].to_string().contains("came late"));
}

#[test]
fn it_does_nothing_unless_all_is_as_it_was_shown() {
    let mut bench = Bench::new("echo 1 | tee a; echo 2 > b; ln -s work ../alias");
    let order = bench.turn("echo 3 > a; echo 3 > b").order(all(), true);
    bench.sh("echo mine > b");
    assert!(bench.store.rewind(&order).unwrap_err().contains("changed since they were shown"));

    let at_work = |folder: &str| [("other".into(), bench.dir.path().join(folder).display().to_string())].into();
    for (folder, is_free) in [("work", false), ("alias", false), ("work/below", false), ("", false), ("worker", true)] {
        assert_eq!(check_nobody_works(&bench.record(), &at_work(folder)).is_ok(), is_free, "{folder}");
    }
    assert!(bench.store.rewind(&RewindOrder { at_work: at_work("work"), ..bench.order(all(), true) }).is_err());

    bench
        .sh("id=$(echo 2 | git hash-object --stdin | sed 's,..,&/,'); echo damaged > ../state/checkpoints/objects/$id");
    assert!(bench.store.rewind(&bench.order(all(), true)).unwrap_err().starts_with("nothing was done"));
    assert_eq!(bench.sh("cat a b"), "3\nmine\n");
}

#[test]
fn what_the_run_ignores_in_one_turn_and_cleans_in_the_next_comes_back() {
    let mut bench = Bench::new("git init -q; mkdir notes; echo 1 > notes/n; head -c 2000000 /dev/zero > w.bin");
    let before = bench.picture();
    bench.turn("printf 'notes/\\n*.bin\\n' > .gitignore").turn("git clean -qfdX").rewind(all(), false);
    assert!(bench.picture() == before);
}

#[test]
fn the_only_copy_of_what_the_run_merely_renamed_needs_force() {
    let start = "printf 'data/\\n*.db\\n' > .gitignore; mkdir data; echo 1 > data/n; head -c 2000000 /dev/zero > x.db
                 echo 2 > a; touch -t 202001010000 data/n x.db a";
    for (calls, path) in [("mv data data2", "data2/n"), ("mv x.db x.old", "x.old")] {
        let mut bench = Bench::new(start);
        bench.turn(&format!("{calls}; mv a b; echo 3 > new"));
        assert_eq!(bench.conflicts(&all()), [(path.into(), Conflict::MayBeOnlyCopy)], "{calls}");
    }
}
