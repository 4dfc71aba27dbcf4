//! What a message that is typed on a phone means, given the runs that there are.

use std::fmt;

use super::fleet::Fleet;
use crate::domain::message::{Lane, Purpose};
use crate::domain::request::{Answer, Ask, Settlement};
use crate::domain::text::{Names, one_line};
use crate::domain::{Millis, SECOND};
use crate::engine::Waiting;
use crate::protocol::order::{Order, Outgoing};
use crate::protocol::view::RunView;
use crate::words::tr;

/// A shorter word, such as `a` or `2`, is more likely the start of an answer.
const SHORTEST_ID: usize = 4;
/// A message is dated by the second in which it was posted, on another machine's clock.
const TIME_SLACK: Millis = 2 * SECOND;

pub enum Meaning<'a> {
    Status,
    Order {
        run: &'a RunView,
        order: Box<Order>,
        /// Its receipt in full, and with no text of the harness.
        texts: [String; 2],
        /// The id of the request that it answers, where it may be meant for one that has just timed out.
        doubt: Option<String>,
    },
}

/// It holds no text of the harness.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    Late,
    Unseen,
    NoQuestion,
    SeveralQuestions(Names),
    NoSuchRun(String),
    SeveralRuns(Names),
    NoWords,
    /// With the number of the request's questions.
    LinesDiffer(usize),
    NoSuchOption,
}

/// `id` names the message, and `posted` is on the fleet's clock. Without `is_certain`, more may wait than the fleet shows.
pub fn meaning_of<'a>(
    text: &str,
    id: &str,
    posted: Millis,
    fleet: &Fleet<'a>,
    is_certain: bool,
) -> Result<Meaning<'a>, Refusal> {
    // A phone's keyboard begins with a capital, and may end with a full stop.
    if ["status", tr("typed-status")].contains(&&*text.trim().trim_end_matches(['.', '?', '。', '？']).to_lowercase())
    {
        return Ok(Meaning::Status);
    }
    let runs = fleet.ranked(posted);
    let (named, words) = named_run(text.trim(), &runs)?;
    // A question that was put after the message was not what it meant.
    let question_of = |run: &'a RunView| {
        let typed_at = posted + fleet.board_of(run.id()).clock_ahead + TIME_SLACK;
        let is_question = |it: &Waiting| matches!(it.request.ask, Ask::Questions(_)) && !it.request.is_hold_card();
        run.waiting().find(|it| is_question(it) && it.timer.asked <= typed_at).map(|waiting| (run, waiting))
    };
    let (run, waiting) = match (named, &Vec::from_iter(runs.iter().copied().filter_map(question_of))[..]) {
        _ if words.is_empty() => return Err(Refusal::NoWords),
        (Some(run), _) if fleet.board_of(run.id()).outage().is_some() => return Err(Refusal::Unseen),
        (Some(run), _) => match question_of(run) {
            Some(asked) => asked,
            None => return Ok(steer(run, words, id)),
        },
        (None, _) if !is_certain => return Err(Refusal::Unseen),
        (None, [only]) => *only,
        (None, []) => return Err(Refusal::NoQuestion),
        (None, several) => {
            return Err(Refusal::SeveralQuestions(Names::of(several.iter().map(|it| it.0.id().short()))));
        }
    };
    let answers = answers(waiting, words)?;
    let spelled = Vec::from_iter(answers.iter().map(Answer::words)).join("; ");
    let texts = [
        tr!("typed-has-answered-with", question = one_line(&waiting.subject(), 60), answer = one_line(&spelled, 100)),
        tr("typed-has-answered").into(),
    ];
    let (request, board) = (waiting.request.id.clone(), fleet.board_of(run.id()));
    let doubt = board.just_timed_out(run.id(), waiting, posted).map(|_| request.clone());
    Ok(Meaning::Order {
        run,
        order: Order::Settle { request, with: Settlement::Answers(answers) }.into(),
        texts,
        doubt,
    })
}

/// The run whose id the first word begins, and the other words.
fn named_run<'a, 'b>(text: &'b str, runs: &[&'a RunView]) -> Result<(Option<&'a RunView>, &'b str), Refusal> {
    let word_end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '-').unwrap_or(text.len());
    let (word, rest) =
        (text[..word_end].to_lowercase(), text[word_end..].trim_start_matches([':', ',', '：', '，']).trim());
    let start = word.trim_start_matches("session-");
    let fitting =
        runs.iter().filter(|run| start.len() >= SHORTEST_ID && run.id().bare().to_lowercase().starts_with(start));
    let has = |is_kind: fn(&u8) -> bool| start.bytes().any(|c| is_kind(&c));
    // A mistyped id must not become the answer to another run's question.
    let looks_like_id = start.len() >= SHORTEST_ID
        && start.bytes().all(|c| c.is_ascii_hexdigit())
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_alphabetic);
    match Vec::from_iter(fitting)[..] {
        [only] => Ok((Some(only), rest)),
        [] if looks_like_id && !rest.is_empty() => Err(Refusal::NoSuchRun(one_line(start, 40))),
        [] => Ok((None, text)),
        ref several => Err(Refusal::SeveralRuns(Names::of(several.iter().map(|run| run.id().short())))),
    }
}

/// Several questions take a line each.
fn answers(waiting: &Waiting, words: &str) -> Result<Vec<Answer>, Refusal> {
    let questions = waiting.request.ask.questions();
    let lines =
        if questions.len() == 1 { vec![words] } else { words.lines().filter(|it| !it.trim().is_empty()).collect() };
    if lines.len() != questions.len() {
        return Err(Refusal::LinesDiffer(questions.len()));
    }
    let answers = questions.iter().zip(lines).map(|(question, line)| question.answer_in_words(line));
    answers.collect::<Option<_>>().ok_or(Refusal::NoSuchOption)
}

/// The harness drops a message whose id it has had, so even a daemon that dies now can't send it twice.
fn steer<'a>(run: &'a RunView, words: &str, id: &str) -> Meaning<'a> {
    let said = Outgoing { request_id: Purpose::Say.request_id(id), lane: Some(Lane::NextStep), text: words.into() };
    let waits = run.waiting().next().map(|_| tr("model-reads-it-once-waiting-request"));
    let text = Vec::from_iter([tr("typed-was-sent")].into_iter().chain(waits)).join(tr("between-sentences"));
    Meaning::Order { run, order: Order::of_words(run.id(), said).into(), texts: [text.clone(), text], doubt: None }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self {
            Self::Late => tr("typed-is-late").into(),
            Self::Unseen => tr("typed-finds-no-harness").into(),
            Self::NoQuestion => tr("typed-finds-no-question").into(),
            Self::SeveralQuestions(runs) => tr!("typed-fits-several-questions", runs),
            Self::NoSuchRun(id) => tr!("typed-names-no-run", id),
            Self::SeveralRuns(runs) => tr!("typed-names-several-runs", runs),
            Self::NoWords => tr("typed-has-no-words").into(),
            Self::LinesDiffer(count) => tr!("typed-needs-lines", count),
            Self::NoSuchOption => tr("typed-names-no-option").into(),
        };
        f.write_str(&tr!("typed-did-nothing-why", why))
    }
}
