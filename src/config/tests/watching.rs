use super::*;
use crate::config::watcher::Watcher;
use crate::store::database::Database;
use crate::store::earlier;

const LAST_GOOD_1: &str = include_str!("../../../tests/fixtures/last-good-v1.json");
const FIVE: &str = "guards.loopBlockAt = 5";
const SIX: &str = "guards.loopBlockAt = 6";

/// What one poll says of `loopBlockAt`, or that the files are bad.
fn poll(watcher: &mut Watcher) -> Option<Result<u64, ()>> {
    watcher.poll().map(|loaded| loaded.map(|config| config.settings.loops.block_at).map_err(drop))
}

#[test]
fn each_way_of_saving_is_reported_once() {
    type Save = fn(&Home);
    let saves: [(&str, Save, Result<u64, ()>); 9] = [
        ("created", |home| home.write(TOML, FIVE), Ok(5)),
        ("same length and date", keep_date_and_write_six, Ok(6)),
        ("broken", |home| home.write(TOML, "guards.loopBlockAt = 1"), Err(())),
        ("not text", |home| home.write(TOML, b"\xff"), Err(())),
        ("renamed over", rename_five_over, Ok(5)),
        ("deleted", |home| fs::remove_file(home.path(TOML)).unwrap(), Ok(4)),
        ("harness settings", |home| home.write(YAML, "discipline-guard: {loopBlockAt: 7}"), Ok(7)),
        ("imported", |home| fs::rename(home.path(YAML), home.path(IMPORTED)).unwrap(), Ok(7)),
        ("imported edited", |home| home.write(IMPORTED, "discipline-guard: {loopBlockAt: 8}"), Ok(8)),
    ];
    for idle_polls in [0, 20] {
        let home = Home::with(&[]);
        let mut watcher = Watcher::new(home.sources(&[]));
        for (name, save, expected) in saves {
            assert!((0..idle_polls).all(|_| watcher.poll().is_none()), "before {name}");
            // Real polls take time, in which the file system's clock moves on.
            std::thread::sleep(std::time::Duration::from_millis(idle_polls));
            save(&home);
            assert_eq!([(); 3].map(|()| poll(&mut watcher)), [None, Some(expected), None], "{name}");
        }
    }
}

fn keep_date_and_write_six(home: &Home) {
    let date = fs::metadata(home.path(TOML)).unwrap().modified().unwrap();
    home.write(TOML, SIX);
    fs::File::options().write(true).open(home.path(TOML)).unwrap().set_modified(date).unwrap();
}

fn rename_five_over(home: &Home) {
    home.write("new", FIVE);
    fs::rename(home.path("new"), home.path(TOML)).unwrap();
}

#[test]
fn a_save_caught_halfway_never_shows_the_defaults() {
    let home = Home::with(&[(TOML, FIVE)]);
    let mut watcher = Watcher::new(home.sources(&[]));
    home.write(TOML, "");
    assert_eq!(poll(&mut watcher), None);
    home.write(TOML, SIX);
    assert_eq!([(); 3].map(|()| poll(&mut watcher)), [None, Some(Ok(6)), None]);
}

#[test]
fn flags_outlast_a_reload() {
    let home = Home::with(&[(TOML, FIVE)]);
    let mut watcher = Watcher::new(home.sources(&["loopBlockAt=9"]));
    home.write(TOML, SIX);
    assert_eq!([(); 2].map(|()| poll(&mut watcher)), [None, Some(Ok(9))]);
}

#[test]
fn the_last_good_settings_are_kept_in_format_1_without_the_rest_of_the_harnesss_file() {
    let toml = "[guards]\nplanEnabled = true\n[notify]\ncommand = [\"notify-send\"]\n";
    let home = Home::with(&[(TOML, toml), (YAML, "apiKey: secret\ndiscipline-guard: {costTurnBudget: 123000}")]);
    let (sources, state_dir) = (home.sources(&["loopBlockAt=9"]), home.path("state"));
    assert_eq!(sources.last_good(&state_dir), None);
    let watcher = Watcher::new(sources.clone());
    let row = watcher.last_good_row();
    assert_eq!(row.value.as_deref(), Some(LAST_GOOD_1.trim_end()));
    Database::open(&state_dir).unwrap().write([row]).unwrap();
    home.write(TOML, "[guards]\nloopBlokAt = 3");
    home.write(YAML, "discipline-guard: [");
    assert_eq!(sources.last_good(&state_dir), watcher.load().ok());
}

#[test]
fn the_last_good_settings_of_the_release_before_the_daemon_count_before_and_after_they_are_taken_over() {
    let home = Home::with(&[(TOML, "[guards]\nloopBlokAt = 3")]);
    let (sources, state_dir) = (home.sources(&[]), home.path("state"));
    // That release named the file by the hash of these paths.
    let paths = sources.paths().map(|path| path.unwrap_or_default().into_os_string().into_encoded_bytes());
    let name = format!("state/settings/{:016x}.json", xxhash_rust::xxh3::xxh3_64(&paths[..3].join(&0)));
    fs::create_dir_all(state_dir.join("settings")).unwrap();
    home.write(&name, LAST_GOOD_1);
    let before = sources.last_good(&state_dir).unwrap();
    assert_eq!((setting(&before, "planEnabled"), setting(&before, "costTurnBudget")), (true.into(), 123_000.into()));

    Database::open(&state_dir).unwrap().write(earlier::read(&state_dir).rows).unwrap();
    earlier::remove_files(&state_dir);
    assert!(!home.path(&name).exists());
    assert_eq!(sources.last_good(&state_dir), Some(before));
}
