//! The fuller console, by keyboard and mouse.

mod browsing;
pub mod commands;
mod decisions;
pub mod directing;
mod looks;
mod morning;
mod sessions;

use crate::support::*;

/// Waits until the selected line holds all these words.
#[track_caller]
fn wait_selected(screen: &Screen, words: &[&str]) {
    let is_it = |line: &str| {
        line.trim_start_matches(['│', ' ']).starts_with('>') && words.iter().all(|word| line.contains(word))
    };
    screen.wait(&format!("{words:?} to be selected"), || screen.text().lines().any(is_it));
}

/// Moves down to the line with these words.
#[track_caller]
pub fn select(screen: &Screen, words: &str) {
    let selected = || {
        screen
            .text()
            .lines()
            .find(|line| line.starts_with("│ >"))
            .map(|line| line.split("   ").next().unwrap().to_owned())
    };
    loop {
        let before = screen.wait("a selection", selected);
        if before.contains(words) {
            return;
        }
        screen.press("j");
        screen.wait(&format!("a line below, on the way to {words}"), || selected().is_some_and(|now| now != before));
    }
}
