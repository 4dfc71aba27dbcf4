use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

#[test]
fn only_the_one_setting_changes() {
    let cases = [
        ("", Some("WILD"), "[guards]\npreset = \"wild\"\n"),
        ("# mine", Some("off"), "# mine\n\n[guards]\npreset = \"off\"\n"),
        ("[Guards]\nPRESET  = 'wild' # why\n", Some("off"), "[Guards]\nPRESET  = \"off\" # why\n"),
        (
            "\u{feff}[Guards] # a\r\n\r\n[ui]\r\n",
            Some("off"),
            "\u{feff}[Guards] # a\r\npreset = \"off\"\r\n\r\n[ui]\r\n",
        ),
        ("guards.enabled = true\n", Some("off"), "guards.enabled = true\nguards.preset = \"off\"\n"),
        ("guards = { preset = 'wild' }\n", Some("off"), "guards = { preset = \"off\" }\n"),
        ("guards = { preset = 'wild' }\n", None, "guards = {}\n"),
        ("[guards]\n# above\npreset = 'wild' # why\n", None, "[guards]\n# above\n# why\n"),
        ("[guards]\r\npreset = 'wild'\r\nenabled = true", None, "[guards]\r\nenabled = true"),
        ("[guards]", None, "[guards]"),
    ];
    for (before, value, after) in cases {
        let home = Home::with(&[(TOML, before)]);
        home.sources(&[]).save("preset", value).unwrap();
        assert_eq!(fs::read_to_string(home.path(TOML)).unwrap(), after);
    }
}

#[test]
fn a_saved_value_loads_as_its_flag_does_from_a_new_folder() {
    let cases = [
        ("plan_tools", "a,b"),
        ("loopExclude", ""),
        ("costUnattendedBudget", "2.5"),
        ("enabled", "no"),
        ("timeoutMs", "5e3"),
    ];
    for (key, text) in cases {
        let home = Home::with(&[]);
        let sources = Sources { config_file: Some(home.path("new/config.toml")), ..Sources::default() };
        sources.save(key, Some(text)).unwrap();
        assert_eq!(sources.load().unwrap().settings, load(&[], &[&format!("{key}={text}")]).unwrap().settings);
    }
}

#[test]
fn a_bad_value_or_a_broken_file_saves_nothing() {
    for (before, key, value, start) in [
        ("", "loopWarnAt", "1", "config.toml, loopWarnAt: must be"),
        ("", "presett", "off", "config.toml, presett: is not a setting; did you mean preset?"),
        ("[guards\n", "preset", "off", "config.toml, line 1: is not valid TOML"),
        ("[ui]\nascii = 3\n", "preset", "off", "config.toml, line 2, ascii: must be"),
    ] {
        let home = Home::with(&[(TOML, before)]);
        let error = home.sources(&[]).save(key, Some(value)).unwrap_err().summary();
        assert!(error.starts_with(start), "{error}");
        assert_eq!(fs::read_to_string(home.path(TOML)).unwrap(), before);
    }
}

#[test]
fn a_link_and_its_files_mode_stay() {
    let home = Home::with(&[("real.toml", "")]);
    fs::set_permissions(home.path("real.toml"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.toml", home.path(TOML)).unwrap();
    home.sources(&[]).save("preset", Some("off")).unwrap();
    assert!(home.path(TOML).is_symlink());
    assert!(fs::read_to_string(home.path("real.toml")).unwrap().contains("off"));
    assert_eq!(fs::metadata(home.path("real.toml")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn only_enum_settings_have_choices() {
    for (key, count) in [("preset", 3), ("route_cache_mode", 3), ("enabled", 0), ("planTools", 0), ("nothing", 0)] {
        assert_eq!(crate::config::choices(key).len(), count, "{key}");
    }
}
