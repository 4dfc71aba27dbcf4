//! An agent's last calls with what they brought, which a hold shows as its evidence.

use std::collections::VecDeque;

use crate::domain::event::{Call, Outcome};
use crate::domain::text::one_line;

const KEPT: usize = 12;

/// The oldest first.
#[derive(Clone, Debug, Default)]
pub struct Answers(VecDeque<Answer>);

#[derive(Clone, Debug)]
struct Answer {
    call: String,
    telling_line: String,
    is_failure: bool,
}

impl Answers {
    pub(super) fn add(&mut self, call: &Call, outcome: &Outcome) {
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        self.0.push_back(Answer {
            call: call.name(),
            telling_line: outcome.telling_line(),
            is_failure: outcome.failed(),
        });
    }

    /// One line for each call that came more than once, or that failed as another did. The most frequent first.
    pub fn repeats(&self) -> Vec<String> {
        let mut counted: Vec<(usize, &Answer)> = Vec::new();
        for answer in self.0.iter().rev() {
            let count = self.0.iter().filter(|other| other.call == answer.call).count();
            let alike = self.0.iter().filter(|other| other.telling_line == answer.telling_line).count();
            let is_listed = counted.iter().any(|(_, listed)| listed.call == answer.call);
            if !is_listed && (count > 1 || (answer.is_failure && alike > 1)) {
                counted.push((count, answer));
            }
        }
        counted.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
        let line = |(count, answer): &(usize, &Answer)| {
            format!("×{count} {} → {}", one_line(&answer.call, 60), answer.telling_line)
        };
        counted.iter().map(line).collect()
    }
}
