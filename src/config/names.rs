//! Matches names as people spell them.

/// Jaro-Winkler similarity below which a suggestion misleads more than it helps.
const NEAR_ENOUGH: f64 = 0.8;

/// What is left of a name without its letter case and word separators.
pub fn fold(name: &str) -> String {
    name.replace(['_', '-'], "").trim().to_lowercase()
}

/// The known name that `written` is a spelling of.
pub fn find<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = fold(written);
    known.into_iter().find(|name| fold(name) == written)
}

/// The known name that `written` is most likely a slip for.
pub fn nearest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = fold(written);
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&written, &fold(name)), name));
    scored.filter(|(score, _)| *score >= NEAR_ENOUGH).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// What to do about a name that is none of the known ones.
pub fn advice(written: &str, known: &[&str]) -> String {
    match nearest(written, known.iter().copied()) {
        Some(name) => format!("did you mean {name}?"),
        None if known.len() <= 8 => format!("use {}", either(known)),
        None => "docs/gates.md lists the settings".to_owned(),
    }
}

/// `a, b or c`.
pub fn either(names: &[&str]) -> String {
    match names {
        [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
        _ => names.concat(),
    }
}
