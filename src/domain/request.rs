//! Questions, plan reviews and approvals that wait for a person.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::SessionId;
use super::message::SIGNATURE;
use crate::words::tr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The same across reconnects.
    pub id: String,
    pub agent: SessionId,
    /// The call that raised it. An ordinary question names none.
    pub call_id: Option<String>,
    pub ask: Ask,
}

impl Request {
    fn is_own_question(&self, name: &str) -> bool {
        self.ask.questions().first().and_then(|question| question.id.strip_prefix("dsh-watch:")) == Some(name)
    }

    /// The plugin's card for a hold. It is for other clients: a console shows the hold itself.
    pub fn is_hold_card(&self) -> bool {
        self.is_own_question("hold")
    }

    /// No timer ends the card that says why a run waits for the daemon, or a package, which blocks no turn.
    pub fn is_untimed(&self) -> bool {
        self.is_own_question("daemon-away") || matches!(self.ask, Ask::Package { .. })
    }

    pub fn is_plan_gate(&self) -> bool {
        matches!(&self.ask, Ask::Approval { reason, .. } if reason.starts_with(SIGNATURE))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ask {
    Questions(Vec<Question>),
    /// One question whose `detail` is the plan; choosing the option `approve` approves it.
    PlanReview {
        question: Question,
        approve: String,
    },
    Approval {
        tool: String,
        reason: String,
    },
    /// The agent wants to run a package that it wrote. Part of it runs in a browser, so only a browser can allow it.
    Package {
        name: String,
        purpose: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AskKind {
    Question,
    PlanReview,
    Approval,
}

impl Ask {
    pub fn kind(&self) -> AskKind {
        match self {
            Self::Questions(_) => AskKind::Question,
            Self::PlanReview { .. } => AskKind::PlanReview,
            Self::Approval { .. } | Self::Package { .. } => AskKind::Approval,
        }
    }

    pub fn questions(&self) -> &[Question] {
        match self {
            Self::Questions(questions) => questions,
            Self::PlanReview { question, .. } => std::slice::from_ref(question),
            Self::Approval { .. } | Self::Package { .. } => &[],
        }
    }

    /// What yes or no means here; a question has neither.
    pub fn decision(&self, yes: bool) -> Option<Settlement> {
        match self {
            Self::Questions(_) => None,
            Self::Package { .. } => (!yes).then_some(Settlement::DeclinePackage),
            Self::Approval { .. } => Some(if yes { Settlement::Allow } else { Settlement::Refuse }),
            Self::PlanReview { question, approve } => {
                let label =
                    question.options.iter().map(|choice| &choice.label).find(|label| (*label == approve) == yes);
                let selected = label.into_iter().cloned().collect();
                Some(Settlement::Answers(vec![Answer { id: question.id.clone(), selected, custom: None }]))
            }
        }
    }
}

impl AskKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Question => tr("Question"),
            Self::PlanReview => tr("plan-review"),
            Self::Approval => tr("Approval"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub header: String,
    pub text: String,
    pub detail: String,
    pub options: Vec<Choice>,
    pub multi_select: bool,
}

impl Question {
    /// With its options, which are numbered.
    pub fn in_full(&self) -> String {
        let options = self.options.iter().enumerate().map(|(at, Choice { label, description })| {
            let dash = if description.is_empty() { "" } else { " – " };
            format!("  {} {label}{dash}{description}", at + 1).replace('\n', " ")
        });
        let texts = [self.text.clone(), self.detail.clone()].into_iter().filter(|text| !text.is_empty());
        texts.chain(options).collect::<Vec<_>>().join("\n")
    }

    /// An option's label or number, several of them where that is allowed, `-` to skip, or else free text.
    ///
    /// `None` for bare numbers that pick no options here: the model would read them as words, and guess.
    pub fn answer_in_words(&self, text: &str) -> Option<Answer> {
        let is_separator = |c: char| c.is_whitespace() || ",;+&，、；".contains(c);
        let words = Vec::from_iter(text.split(is_separator).filter(|word| !word.is_empty()));
        let is_bare = |word: &&str| word.contains(char::is_numeric) && !word.contains(char::is_alphabetic);
        let are_numbers = !self.options.is_empty() && !words.is_empty() && words.iter().all(is_bare);
        let parts = if are_numbers { words } else { text.split([',', '，']).collect() };
        let several = || parts.iter().map(|part| self.option(part)).collect::<Option<BTreeSet<_>>>();
        let picked = (self.option(text).map(|at| BTreeSet::from([at])))
            .or_else(|| several().filter(|picked| self.multi_select || picked.len() == 1));
        let (selected, custom) = match picked {
            Some(picked) => (picked.into_iter().map(|at| self.options[at].label.clone()).collect(), None),
            None if are_numbers => return None,
            None => (Vec::new(), Some(text.trim().to_owned()).filter(|text| !matches!(&**text, "" | "-"))),
        };
        Some(Answer { id: self.id.clone(), selected, custom })
    }

    /// The place of the option that `word` names. One option's label that is another's number names neither.
    fn option(&self, word: &str) -> Option<usize> {
        let word = word.trim().to_lowercase();
        let is_named = |choice: &Choice| {
            let label = choice.label.to_lowercase();
            label == word || label.trim_end_matches("(recommended)").trim() == word
        };
        let number = word.trim_start_matches(['#', '(']).trim_end_matches(['.', ')']).parse::<usize>().ok();
        let numbered = number.and_then(|number| number.checked_sub(1)).filter(|at| *at < self.options.len());
        match (self.options.iter().position(is_named), numbered) {
            (Some(named), Some(numbered)) if named != numbered => None,
            (named, numbered) => named.or(numbered),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: String,
}

/// With nothing selected and no text, the question is skipped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub id: String,
    pub selected: Vec<String>,
    /// The harness fails the tool on `null`, and reads even `""` in a plan review as "keep planning".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom: Option<String>,
}

impl Answer {
    /// Options in brackets and free text in quotes, so that a person sees how it was read.
    pub fn words(&self) -> String {
        self.custom.as_ref().map_or_else(|| format!("[{}]", self.selected.join(", ")), |text| format!("\"{text}\""))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Settlement {
    Answers(Vec<Answer>),
    /// Ends a question as `ASK_TIMEOUT`; the model reads these words.
    TimeOut(String),
    /// Ends a question without an answer, and without words.
    Dismiss,
    Allow,
    Refuse,
    DeclinePackage,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_pick_options_before_they_are_free_text() {
        let options =
            ["Half up (Recommended)", "3", "Floor"].map(|label| Choice { label: label.into(), ..Choice::default() });
        for (multi_select, text, selected, custom) in [
            (false, "1", &["Half up (Recommended)"][..], None),
            (false, " half UP", &["Half up (Recommended)"], None),
            (false, "3.", &["Floor"], None),
            (false, "#2", &["3"], None),
            (false, "4 would be better", &[], Some("4 would be better")),
            (true, "2 1, 2.", &["Half up (Recommended)", "3"], None),
            (true, "1、2", &["Half up (Recommended)", "3"], None),
            (true, "2, floor", &["3", "Floor"], None),
            (true, "1, or ask Sam", &[], Some("1, or ask Sam")),
            (false, "-", &[], None),
        ] {
            let answer = Question { options: options.to_vec(), multi_select, ..Question::default() }
                .answer_in_words(text)
                .unwrap();
            assert_eq!(
                (answer.selected, answer.custom.as_deref()),
                (selected.iter().map(ToString::to_string).collect(), custom),
                "{text}"
            );
        }
    }

    #[test]
    fn a_number_that_is_one_options_label_and_anothers_place_is_refused() {
        let options = ["2", "4", "8"].map(|label| Choice { label: label.into(), ..Choice::default() });
        let question = Question { options: options.to_vec(), ..Question::default() };
        let picked = |text| question.answer_in_words(text).map(|answer| answer.selected.concat());
        assert_eq!(["2", "2.", "1", "8"].map(picked), [None, Some("4".into()), Some("2".into()), Some("8".into())]);
    }

    #[test]
    fn bare_numbers_that_pick_nothing_are_refused_unless_the_question_is_open() {
        let options = ["Postgres", "SQLite", "MySQL"].map(|label| Choice { label: label.into(), ..Choice::default() });
        let refused =
            [(false, "4"), (false, "0"), (false, "1,2"), (false, "1 2"), (true, "1,4"), (true, "1-3"), (true, "２")];
        for (multi_select, text) in refused {
            let question = Question { options: options.to_vec(), multi_select, ..Question::default() };
            assert_eq!(question.answer_in_words(text), None, "{text}");
            assert_eq!(Question::default().answer_in_words(text).unwrap().custom.unwrap(), text);
        }
    }
}
