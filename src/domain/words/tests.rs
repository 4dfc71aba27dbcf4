use std::collections::BTreeSet;

use super::*;
use crate::domain::text::counted;

#[test]
fn a_translation_keeps_its_placeholders() {
    let names =
        |text: &'static str| text.split('{').skip(1).map(|rest| rest.split('}').next()).collect::<BTreeSet<_>>();
    for (english, chinese) in zh::CATALOGUE.iter().chain(zh_reasons::CATALOGUE) {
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

#[test]
fn a_reason_in_our_own_words_is_retold_and_any_other_stays() {
    for (english, chinese) in [
        ("the harness fell silent", "harness 没有了动静"),
        ("giving up after 8 tries without progress", "连续 8 次尝试没有进展，已放弃"),
        (
            "Ntfy at https://n.example failed: no answer within 10 s",
            "https://n.example 的 ntfy 发送失败：10 秒内没有回应",
        ),
        (
            "the host key of box is unknown.\nRun `ssh box` once, and check and accept the key.",
            "box 的主机密钥未知。\n请先运行一次 `ssh box`，核对并接受密钥。",
        ),
        ("end of file, 3 left {why}", "end of file, 3 left {why}"),
        ("中", "中"),
    ] {
        assert_eq!(
            (retold(english), speaking(Language::Chinese, || retold(english))),
            (english.into(), chinese.into())
        );
    }
    let banner = || tr!("Not resumed: {why}", why = "the run is disarmed, or its settings have changed");
    assert!(!speaking(Language::Chinese, banner).contains(|c: char| c.is_ascii_alphabetic()));
}

#[test]
fn every_reason_is_found_again_whatever_its_values() {
    let filled = |template: &str| {
        String::from_iter(
            template.split(['{', '}']).enumerate().map(
                |(at, part)| {
                    if at % 2 == 0 { part.to_owned() } else { format!("<{part}>") }
                },
            ),
        )
    };
    for (english, chinese) in zh_reasons::CATALOGUE {
        assert_eq!(speaking(Language::Chinese, || retold(&filled(english)).into_owned()), filled(chinese));
    }
}
