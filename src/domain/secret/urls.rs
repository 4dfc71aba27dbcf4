//! The login in a URL. Its host and path stay, as they tell where a command goes.

use std::ops::Range;

use super::{MASK, end_of_run, is_cut, looks_random, shell};

const LONGEST_PASSWORD: usize = 128;

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    text.match_indices("://").filter_map(|(at, mark)| secret_of_login(text, at + mark.len())).collect()
}

/// What stands before the `@`, or may have before the URL was cut short.
fn login(text: &str, start: usize) -> Option<&str> {
    let is_in_url = |c: char| !c.is_whitespace() && !"\\\"'`<>|…".contains(c);
    let end = end_of_run(text, start, |c| is_in_url(c) && !"/?#".contains(c));
    let authority = &text[start..end];
    if let Some((login, _)) = authority.rsplit_once('@') {
        return Some(login);
    }
    let is_no_host = match authority.split_once(':') {
        Some((host, port)) => !host.starts_with('[') && port.starts_with(|c| c != '$') && port.parse::<u16>().is_err(),
        None => !authority.contains('.') && is_cut(&text[end..]),
    };
    // People paste passwords with a slash or a question mark into a URL as they are.
    let near = &text[..text.floor_char_boundary(end + LONGEST_PASSWORD)];
    let end = end_of_run(near, end, |c| is_in_url(c) && c != '@' && !shell::is_operator(c));
    (is_no_host && (text[end..].starts_with('@') || is_cut(&text[end..]))).then(|| &text[start..end])
}

fn secret_of_login(text: &str, start: usize) -> Option<Range<usize>> {
    let login = login(text, start)?;
    let secret = match login.split_once(':') {
        // Git hosts take a token in the user's place too.
        Some((user, "" | "x-oauth-basic")) => looks_random(user).then_some(start..start + user.len())?,
        Some((user, _)) => start + user.len() + 1..start + login.len(),
        None => looks_random(login).then_some(start..start + login.len())?,
    };
    let word = &text[secret.clone()];
    // In `http://host:80;reboot;@x` a command follows the port.
    let ends_at_port =
        word.split_once([';', '&']).is_some_and(|(port, _)| port.is_empty() || port.parse::<u16>().is_ok());
    let is_data = !word.is_empty() && !shell::is_variable(word) && shell::first_expansion(word).is_none();
    (is_data && !ends_at_port && word != MASK).then_some(secret)
}
