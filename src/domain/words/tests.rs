use std::collections::BTreeSet;

use super::*;
use crate::domain::text::counted;

#[test]
fn a_translation_keeps_its_placeholders() {
    let names =
        |text: &'static str| text.split('{').skip(1).map(|rest| rest.split('}').next()).collect::<BTreeSet<_>>();
    for (english, chinese) in zh::CATALOGUE {
        assert_eq!(names(english), names(chinese), "{english}");
    }
}

#[test]
fn braces_in_a_value_stay_text() {
    let name = "{purpose}";
    let text = || tr!("Run the package {name}: {purpose}", name, purpose = "{name} {");
    assert_eq!(text(), "Run the package {purpose}: {name} {");
    assert_eq!(speaking(Language::Chinese, text), "运行包 {purpose}：{name} {");
}

#[test]
fn a_scope_restores_the_language() {
    let steps = || counted(2, tr("step"));
    speaking(Language::Chinese, || {
        assert_eq!(speaking(Language::English, steps), "2 steps");
        assert_eq!(steps(), "2 步");
    });
    assert_eq!(steps(), "2 steps");
    assert!(std::panic::catch_unwind(|| speaking(Language::Chinese, || panic!("on purpose"))).is_err());
    assert_eq!(steps(), "2 steps");
}
