//! The answers to one request, as they are being chosen and typed.

use std::collections::BTreeSet;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::editor::{Editor, is_plain_enter};
use crate::domain::SessionId;
use crate::domain::request::{Answer, Question};

#[derive(Clone, Debug, Default)]
pub struct Field {
    pub picked: BTreeSet<usize>,
    /// The option under the cursor; one past the last is the free text.
    pub cursor: Option<usize>,
    pub text: Editor,
}

impl Field {
    pub fn is_typing(&self, question: &Question) -> bool {
        question.options.is_empty() || self.cursor == Some(question.options.len())
    }

    fn move_to(&mut self, at: usize, question: &Question) {
        self.cursor = Some(at);
        if !question.multi_select {
            self.picked = (at < question.options.len()).then_some(at).into_iter().collect();
        }
    }

    fn pick(&mut self, at: usize, question: &Question) {
        self.move_to(at, question);
        if question.multi_select && at < question.options.len() && !self.picked.remove(&at) {
            self.picked.insert(at);
        }
    }

    fn answer(&self, question: &Question) -> Answer {
        let selected: Vec<_> =
            self.picked.iter().filter_map(|at| Some(question.options.get(*at)?.label.clone())).collect();
        let takes_text = !self.text.is_blank() && (question.multi_select || selected.is_empty());
        Answer { id: question.id.clone(), selected, custom: takes_text.then(|| self.text.text()) }
    }
}

#[derive(Debug, PartialEq)]
pub enum Pressed {
    Editing,
    /// Enter, with nothing picked or typed.
    NothingChosen,
    Done(Vec<Answer>),
}

#[derive(Clone, Debug)]
pub struct AnswerForm {
    /// The run that asked.
    pub root: SessionId,
    questions: Vec<Question>,
    fields: Vec<Field>,
    pub at: usize,
}

impl AnswerForm {
    /// `None` for a request without questions.
    pub fn new(root: SessionId, questions: &[Question]) -> Option<Self> {
        let fields = vec![Field::default(); questions.len()];
        (!questions.is_empty()).then(|| Self { root, questions: questions.to_vec(), fields, at: 0 })
    }

    pub fn current(&self) -> (&Question, &Field) {
        (&self.questions[self.at], &self.fields[self.at])
    }

    pub fn is_last(&self) -> bool {
        self.at + 1 == self.questions.len()
    }

    /// The text of all fields, which is kept as a draft if the request is settled elsewhere.
    pub fn typed(&self) -> String {
        let texts: Vec<_> = self.fields.iter().map(|field| field.text.text()).filter(|text| !text.is_empty()).collect();
        texts.join("\n")
    }

    pub fn paste(&mut self, text: &str) -> bool {
        let (question, field) = (&self.questions[self.at], &mut self.fields[self.at]);
        field.move_to(question.options.len(), question);
        field.text.paste(text)
    }

    pub fn press(&mut self, key: KeyEvent) -> Pressed {
        let (question, field) = (&self.questions[self.at], &mut self.fields[self.at]);
        let free_text = question.options.len();
        let is_typing = field.is_typing(question);
        match key.code {
            _ if is_plain_enter(key) => {
                let answer = field.answer(question);
                return if answer.selected.is_empty() && answer.custom.is_none() {
                    Pressed::NothingChosen
                } else {
                    self.advance()
                };
            }
            KeyCode::Tab => {
                *field = Field::default();
                return self.advance();
            }
            KeyCode::BackTab => self.at = self.at.saturating_sub(1),
            KeyCode::Up if !is_typing || field.text.0.cursor().0 == 0 => {
                field.move_to(field.cursor.map_or(0, |at| at.saturating_sub(1)), question);
            }
            KeyCode::Down if !is_typing => field.move_to(field.cursor.map_or(0, |at| at + 1), question),
            _ if is_typing => field.text.press(key),
            KeyCode::Char(' ') => field.pick(field.cursor.unwrap_or(0), question),
            KeyCode::Char(digit @ '1'..='9') if digit as usize - '1' as usize <= free_text => {
                field.pick(digit as usize - '1' as usize, question);
            }
            KeyCode::Char(_) if (key.modifiers - KeyModifiers::SHIFT).is_empty() => {
                field.move_to(free_text, question);
                field.text.press(key);
            }
            _ => {}
        }
        Pressed::Editing
    }

    fn advance(&mut self) -> Pressed {
        if self.is_last() {
            return Pressed::Done(
                self.fields.iter().zip(&self.questions).map(|(field, question)| field.answer(question)).collect(),
            );
        }
        self.at += 1;
        Pressed::Editing
    }
}
