//! Tells a paste from typing where the terminal doesn't mark it, as with `tmux paste-buffer` and some SSH clients.
//!
//! Keys that follow each other faster than a person types are a burst. A long burst is text, and a short one may
//! be either.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::pasted::white_space_of_ctrl;
use crate::domain::Millis;

/// A pause this long ends a burst of one or two keys. It is also how long a single key waits before it acts.
const BETWEEN_KEYSTROKES: Millis = 25;
/// A network splits a paste into pieces, so a longer burst takes a longer pause to end.
const BETWEEN_PIECES: Millis = 100;
/// A burst of up to this many keys may be typing. Keys that have already moved the cursor don't count.
const FEW_KEYS: usize = 3;
/// What is left of a terminal's paste mark when its first byte arrives apart and is read as Esc.
const TORN_PASTE_MARK: &str = "[200~";

/// How long the keyboard must be quiet after this many keys in a row, before [`Burst::end`] is due.
pub fn pause_that_ends(keys: usize) -> Millis {
    if keys < 3 { BETWEEN_KEYSTROKES } else { BETWEEN_PIECES }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Typed {
    /// One keystroke, with the time at which it was read.
    Key(KeyEvent, Millis),
    /// A few keys, or a short paste. The first `acted` have moved the cursor already.
    Together {
        keys: Vec<KeyEvent>,
        acted: usize,
        read_at: Millis,
    },
    Text(String),
}

/// What a key is for, in the mode in which it arrives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    Cursor,
    Editor,
    Other,
}

/// The keys since the last pause.
#[derive(Debug, Default)]
pub struct Burst(Vec<Stroke>);

#[derive(Debug)]
struct Stroke {
    key: KeyEvent,
    /// Keys of one read have the same time.
    at: Millis,
    aim: Aim,
    has_acted: bool,
}

impl Stroke {
    fn as_key(&self) -> Typed {
        Typed::Key(self.key, self.at)
    }
}

impl Burst {
    /// Returns what acts now. A key for the cursor does, so that scrolling never lags; if it turns out to begin a paste,
    /// it is part of the text all the same.
    pub fn add(&mut self, key: KeyEvent, at: Millis, aim: Aim) -> Vec<Typed> {
        if is_never_pasted(key) {
            return self.end().into_iter().chain([Typed::Key(key, at)]).collect();
        }
        let has_acted = aim == Aim::Cursor && self.0.last().is_none_or(|last| last.has_acted);
        self.0.push(Stroke { key, at, aim, has_acted });
        Vec::from_iter(has_acted.then_some(Typed::Key(key, at)))
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_empty()
    }

    /// Call it when the keyboard has paused. Returns what the burst turned out to be.
    pub fn end(&mut self) -> Vec<Typed> {
        let strokes = std::mem::take(&mut self.0);
        if text_of(&keys_of(&strokes)).starts_with(TORN_PASTE_MARK) {
            return as_text(&strokes);
        }
        // No other paste begins with Esc. It also closes the editor that the keys after it seemed to be for.
        let (escapes, rest) = strokes.split_at(strokes.iter().take_while(|stroke| is_esc(stroke)).count());
        let is_writing = escapes.is_empty() && rest.first().is_some_and(|first| first.aim == Aim::Editor);
        escapes.iter().map(Stroke::as_key).chain(read(rest, is_writing)).collect()
    }
}

fn read(strokes: &[Stroke], is_writing: bool) -> Vec<Typed> {
    let (keys, acted) = (keys_of(strokes), strokes.iter().take_while(|stroke| stroke.has_acted).count());
    let waiting = &strokes[acted..];
    if waiting.is_empty() || strokes.len() == 1 || text_of(&keys).is_empty() {
        waiting.iter().map(Stroke::as_key).collect()
    } else if waiting.len() > FEW_KEYS || (is_writing && ends_in_keystroke(strokes)) {
        as_text(strokes)
    } else {
        vec![Typed::Together { keys, acted, read_at: waiting[0].at }]
    }
}

fn as_text(strokes: &[Stroke]) -> Vec<Typed> {
    let (pasted, pressed) = strokes.split_at(strokes.len() - usize::from(ends_in_keystroke(strokes)));
    let text = text_of(&keys_of(pasted));
    let text = Typed::Text(text.strip_prefix(TORN_PASTE_MARK).unwrap_or(&text).to_owned());
    [text].into_iter().chain(pressed.iter().map(Stroke::as_key)).collect()
}

/// Whether the last key was pressed after the burst, as Enter is after a paste that came in one piece.
fn ends_in_keystroke(strokes: &[Stroke]) -> bool {
    let [before @ .., previous, last] = strokes else { return false };
    let is_printable = matches!(last.key.code, KeyCode::Char(_)) && !last.key.modifiers.contains(KeyModifiers::CONTROL);
    let came_key_by_key = before.last().is_some_and(|earlier| earlier.at != previous.at);
    // A line feed alone is the rest of a CRLF, or was meant as a new line anyway.
    let is_command = !is_printable && character(last.key) != Some('\n') && !came_key_by_key;
    is_esc(last) || (last.at != previous.at && is_command)
}

fn is_esc(stroke: &Stroke) -> bool {
    stroke.key.code == KeyCode::Esc
}

fn keys_of(strokes: &[Stroke]) -> Vec<KeyEvent> {
    strokes.iter().map(|stroke| stroke.key).collect()
}

pub(super) fn text_of(keys: &[KeyEvent]) -> String {
    keys.iter().copied().filter_map(character).collect()
}

/// The pasted character that a terminal delivers as this key. Other control codes are dropped.
pub(super) fn character(key: KeyEvent) -> Option<char> {
    match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Enter, _) => Some('\r'),
        (KeyCode::Tab, _) => Some('\t'),
        (KeyCode::Char(letter), true) => white_space_of_ctrl(letter),
        (KeyCode::Char(c), false) => Some(c),
        _ => None,
    }
}

/// A slow link delivers typing in bursts too, and its corrections must still correct.
fn is_never_pasted(key: KeyEvent) -> bool {
    use KeyCode::*;
    matches!(key.code, Backspace | Delete | Left | Right | Up | Down | Home | End | PageUp | PageDown)
}
