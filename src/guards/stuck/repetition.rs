//! Tells a text that says one thing over and over from a long table, a log or generated data.

use std::collections::HashMap;

use crate::domain::text::one_line;

/// A passage loops when it stands this often in the text.
const LAPS: usize = 3;
/// Where sentences come in no fixed order, each must on average come this often.
const SHUFFLED_LAPS: usize = 10;
/// Stands for a whole number. No `char` has this value.
const NUMBER: u32 = u32::MAX;
/// Sentences hardly have these, while tables, records and code do.
const MARKS_OF_DATA: &str = "|\t{=;";
const NUMBERS_IN_A_SENTENCE: usize = 3;
/// At either end of the text, a number or an escape may be cut in two.
const CUT_MARGIN: usize = 6;

/// The passage that all of `text` repeats, if there is one.
///
/// Any text loops that repeats exactly. Sentences also loop with a counter in them, or in no fixed order. In
/// `is_thinking` a line counts as a sentence; elsewhere, lines with a counter and no full stop are a log.
pub fn looping_passage(text: &str, is_thinking: bool) -> Option<String> {
    let text = unescaped(text);
    let (symbols, numbers) = without_numbers(&text);
    let inner =
        symbols.get(CUT_MARGIN..symbols.len().saturating_sub(CUT_MARGIN)).filter(|inner| inner.len() >= LAPS)?;
    let period = shortest_period(inner);
    if period > inner.len() / LAPS {
        return shuffled_sentence(&text, &symbols, is_thinking);
    }
    let lap = &inner[..period];
    let numbers = numbers.get(CUT_MARGIN..numbers.len().saturating_sub(CUT_MARGIN)).unwrap_or_default();
    let steps = steps_between_laps(numbers, lap.iter().filter(|symbol| **symbol == NUMBER).count());
    let is_loop = steps.is_exact || (steps.are_even && is_prose(lap, is_thinking));
    is_loop.then(|| last_lap(&text, period))
}

/// A call's arguments are JSON, in which a new line or a Chinese character may be written as an escape.
fn unescaped(text: &str) -> Vec<char> {
    let (mut chars, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some((before, escape)) = rest.split_once('\\') {
        chars.extend(before.chars());
        let code = escape.strip_prefix('u').and_then(|digits| u32::from_str_radix(digits.get(..4)?, 16).ok());
        let (meant, length) = match (code, escape.bytes().next()) {
            (Some(code), _) => (char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), 5),
            (_, Some(b'n')) => ('\n', 1),
            (_, Some(b't')) => ('\t', 1),
            _ => ('\\', 0),
        };
        chars.push(meant);
        rest = &escape[length..];
    }
    chars.extend(rest.chars());
    chars
}

/// The text with one symbol for each number, and those numbers.
fn without_numbers(text: &[char]) -> (Vec<u32>, Vec<u64>) {
    let (mut symbols, mut numbers) = (Vec::with_capacity(text.len()), Vec::new());
    for run in text.chunk_by(|one, next| one.is_numeric() && next.is_numeric()) {
        if run[0].is_numeric() {
            // The digits of most scripts end in the same four bits as ours.
            numbers
                .push(run.iter().fold(0_u64, |sum, digit| sum.wrapping_mul(10).wrapping_add(u64::from(*digit) & 0xf)));
        }
        symbols.push(if run[0].is_numeric() { NUMBER } else { run[0].into() });
    }
    (symbols, numbers)
}

/// By the prefix function of Knuth, Morris and Pratt.
fn shortest_period(symbols: &[u32]) -> usize {
    let mut borders = vec![0_u32; symbols.len()];
    let mut border = 0;
    for at in 1..symbols.len() {
        while border > 0 && symbols[at] != symbols[border] {
            border = borders[border - 1] as usize;
        }
        border += usize::from(symbols[at] == symbols[border]);
        borders[at] = border as u32;
    }
    symbols.len() - border
}

struct Steps {
    /// The numbers repeat too, in each lap or after a few.
    is_exact: bool,
    /// Nine in ten of them change by the same amount as in the lap before, as a counter does.
    are_even: bool,
}

fn steps_between_laps(numbers: &[u64], per_lap: usize) -> Steps {
    let folded: Vec<u32> = numbers.iter().map(|number| *number as u32).collect();
    let is_exact = numbers.is_empty() || shortest_period(&folded) <= per_lap.max(1) * NUMBERS_IN_A_SENTENCE;
    let step = |at: usize| numbers[at].wrapping_sub(numbers[at - per_lap]);
    let uneven = (2 * per_lap..numbers.len()).filter(|at| step(*at) != step(*at - per_lap)).count();
    Steps { is_exact, are_even: uneven * 10 <= numbers.len() }
}

fn ends_sentence(before: u32, mark: u32, after: u32, is_thinking: bool) -> bool {
    let is = |symbol: u32, chars: &str| char::from_u32(symbol).is_some_and(|c| chars.contains(c));
    let follows_word = !is(before, " \n.");
    is(mark, "。！？।؟") || (follows_word && ((is(mark, ".!?") && is(after, " \n")) || (is_thinking && is(mark, "\n"))))
}

/// Whether it reads as sentences. It is taken as a ring, since a lap begins anywhere.
fn is_prose(symbols: &[u32], is_thinking: bool) -> bool {
    let around = |at: usize| symbols[at % symbols.len()];
    let ends = (0..symbols.len()).filter(|at| ends_sentence(around(*at), around(at + 1), around(at + 2), is_thinking));
    let chars = || symbols.iter().filter_map(|symbol| char::from_u32(*symbol));
    let numbers = symbols.len() - chars().count();
    let (sentences, letters) = (ends.count().max(is_thinking.into()), chars().filter(|c| c.is_alphabetic()).count());
    let marks = chars().filter(|c| MARKS_OF_DATA.contains(*c)).count();
    // Scripts that put no spaces between words are all beyond ASCII.
    let has_words = chars().any(|c| c == ' ' || !c.is_ascii());
    has_words && sentences > 2 * marks && numbers <= NUMBERS_IN_A_SENTENCE * sentences && 2 * letters >= symbols.len()
}

/// The most frequent sentence, where the text is prose that is made of very few.
fn shuffled_sentence(text: &[char], symbols: &[u32], is_thinking: bool) -> Option<String> {
    let mut counts = HashMap::<&[char], usize>::new();
    let mut distinct = 0;
    for sentence in text.split_inclusive(|c| matches!(c, '\n' | '.' | '!' | '?' | '。' | '！' | '？')) {
        let count = counts.entry(sentence).or_default();
        distinct += if *count == 0 { sentence.len() } else { 0 };
        *count += 1;
        if distinct * SHUFFLED_LAPS > text.len() {
            return None;
        }
    }
    let (sentence, _) = counts.into_iter().max_by_key(|(sentence, count)| (count * sentence.len(), *sentence))?;
    is_prose(symbols, is_thinking).then(|| one_line(&String::from_iter(sentence), 160))
}

/// From the start of a line or sentence, where one is near.
fn last_lap(text: &[char], period: usize) -> String {
    let length = period * 20_usize.div_ceil(period);
    let end = &text[text.len().saturating_sub(2 * length + 10)..];
    let start = end.iter().take(length).position(|c| "\n.!?。！？".contains(*c)).map_or(0, |at| at + 1);
    one_line(&String::from_iter(end[start..].iter().take(length)), 160)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last 16 KB of what `line` writes for 1, 2, 3 and so on.
    fn judge(is_thinking: bool, mut line: impl FnMut(u64) -> String) -> Option<String> {
        let text: String = (1..4_000).map(&mut line).collect::<String>() + "Then";
        let text = &text[..text.floor_char_boundary(text.len().min(40_003) - 9)];
        looping_passage(&text[text.ceil_char_boundary(text.len().saturating_sub(16_384))..], is_thinking)
    }

    #[test]
    fn a_passage_loops_in_any_language_with_a_counter_and_in_any_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let doubts = ["Wait, I should check the file. ", "No, that is right.\n", "Let me think again. ", "Or is it? "];
        let lines: [&mut dyn FnMut(u64) -> String; 11] = [
            &mut |_| "Now I will open the ledger and check the totals. ".into(),
            &mut |_| "现在我要打开账本并核对总数。".into(),
            &mut |_| "the the ".into(),
            &mut |_| "!!!!!!".into(),
            &mut |_| "    x = f(1, 22) | 3;\n".into(),
            &mut |n| format!("Attempt {n}: I will open the ledger again. "),
            &mut |n| format!("{n}. Check step {} of 9000 once more.\\n", 2 * n),
            &mut |n| format!("第{n}次：现在我要打开账本。"),
            &mut |n| format!("\\u7b2c{n}\\u6b21\\u6253\\u5f00\\u3002"),
            &mut |n| format!("Попытка {n}: я снова открою файл. Потом проверю итоги.\n"),
            &mut |_| random.choice(doubts).unwrap().into(),
        ];
        for line in lines {
            let sample = line(7);
            assert!(judge(false, line).is_some(), "{sample}");
        }
        assert!(judge(true, |n| format!("attempt {n}: checking the file again\n")).is_some());
        assert!(judge(false, |_| "Open the ledger. ".into()).unwrap().starts_with("Open the ledger."));
    }

    #[test]
    fn tables_logs_and_data_do_not() {
        let random = |n: u64, below: u64| fastrand::Rng::with_seed(n).u64(..below);
        let lines: [&dyn Fn(u64) -> String; 13] = [
            &|n| format!("| {n} | Item {n} is in stock. | ok |\n"),
            &|n| format!("{n},user{n},user{n}@example.com\n"),
            &|n| format!("INSERT INTO users VALUES ({n}, 'A sample user.');\n"),
            &|n| format!("{{\"id\": {n}, \"active\": true, \"note\": \"This is a sample record.\"}},\n"),
            &|n| format!("2026-01-01 12:{:02}:{:02} INFO The request was served.\n", n / 60 % 60, n % 60),
            &|n| format!("test parser::case_{n} ... ok\n"),
            &|n| format!("Row {n} has the value {} and so it stays. ", random(n, 1000)),
            &|n| format!("def test_{n}():\n    # Check case {n}.\n    assert f({n}) == {}\n\n", n + 1),
            &|n| format!("{}\n", ["yes", "no"][random(n, 2) as usize]),
            &|n| format!("{}, ", random(n, 20) / 19),
            &|n| format!("{n}, "),
            &|n| format!("{:08x}", random(n, u32::MAX.into())),
            &|n| format!("{}", random(n, 1 << 60)),
        ];
        for (line, is_thinking) in lines.into_iter().flat_map(|line| [(line, false), (line, true)]) {
            // In thinking, a line with nothing but a counter is a loop.
            if !is_thinking || !line(7).starts_with("test parser") {
                assert_eq!(judge(is_thinking, line), None, "{}", line(7));
            }
        }
    }
}
