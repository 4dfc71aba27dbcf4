//! A few lines of text that the operator is writing.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tui_textarea::{TextArea, WrapMode};

use crate::domain::text::{TEXT_LIMIT, safe};

#[derive(Clone, Debug)]
pub struct Editor(pub Box<TextArea<'static>>);

impl Default for Editor {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(Default::default());
        Self(Box::new(area))
    }
}

impl Editor {
    pub fn with_text(text: &str) -> Self {
        let mut editor = Self::default();
        editor.paste(text);
        editor
    }

    /// An editor whose text is selected: typing replaces it, and an arrow keeps it.
    pub fn offering(text: &str) -> Self {
        let mut editor = Self::with_text(text);
        editor.0.select_all();
        editor
    }

    /// The text, untrimmed.
    pub fn as_typed(&self) -> String {
        self.0.lines().join("\n")
    }

    pub fn text(&self) -> String {
        self.as_typed().trim().to_owned()
    }

    pub fn is_blank(&self) -> bool {
        self.0.lines().iter().all(|line| line.trim().is_empty())
    }

    /// Any Enter makes a new line here, so the caller must take plain Enter first.
    pub fn press(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => self.0.insert_newline(),
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => drop(self.0.delete_line_by_head()),
            _ => drop(self.0.input(key)),
        }
    }

    /// False, with nothing changed, where the text would grow past [`TEXT_LIMIT`].
    pub fn paste(&mut self, text: &str) -> bool {
        let fits = self.0.lines().iter().map(String::len).sum::<usize>() + text.len() <= TEXT_LIMIT;
        if fits {
            // Terminals paste line ends as carriage returns. Tabs stay: pasted code may need them.
            let text = text.replace("\r\n", "\n").replace('\r', "\n");
            self.0.insert_str(text.split('\t').map(safe).collect::<Vec<_>>().join("\t"));
        }
        fits
    }

    /// Adds `text` on a line of its own.
    pub fn append(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.0.move_cursor(tui_textarea::CursorMove::Bottom);
        self.0.move_cursor(tui_textarea::CursorMove::End);
        if !self.is_blank() {
            self.0.insert_newline();
        }
        self.0.insert_str(text);
    }
}

pub fn is_plain_enter(key: KeyEvent) -> bool {
    key.code == KeyCode::Enter && key.modifiers.is_empty()
}

pub fn is_ctrl(key: KeyEvent, letter: char) -> bool {
    key.code == KeyCode::Char(letter) && key.modifiers == KeyModifiers::CONTROL
}

/// Esc, or the Ctrl-C that people press to get out.
pub fn is_escape(key: KeyEvent) -> bool {
    key.code == KeyCode::Esc || is_ctrl(key, 'c')
}
