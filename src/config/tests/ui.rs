use super::*;
use crate::words::Language::{Chinese, English};

#[test]
fn a_language_is_read_in_its_usual_spellings() {
    for (word, language) in [("auto", None), ("EN", Some(English)), ("zh-CN", Some(Chinese)), ("zh_CN", Some(Chinese))]
    {
        assert_eq!(load(&[(TOML, &format!("[ui]\nlanguage = '{word}'"))], &[]).unwrap().ui.language, language);
    }
}

#[test]
fn a_wrong_entry_says_what_to_write() {
    for (text, advice) in [
        ("[ui]\nlanguage = 'fr'", "line 2, language: must be auto, en or zh"),
        ("[ui]\ntheme = 'themes/mine'", "without a folder"),
        ("[ui]\nmose = true", "did you mean mouse?"),
        ("theme = 'dark'", "move it under [ui]"),
    ] {
        let error = load(&[(TOML, text)], &[]).unwrap_err().summary();
        assert!(error.contains(advice), "{error}");
    }
}
