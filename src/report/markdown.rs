//! The whole report as Markdown that also reads well raw.

use super::Report;
use super::sections::{self, Row, Section};
use crate::domain::secret::masked;
use crate::domain::text::one_line;

pub fn markdown(report: &Report) -> String {
    let bullets = |indent: &str, items: &[String]| {
        String::from_iter(items.iter().map(|item| format!("{indent}- {}\n", inert(item))))
    };
    let row = |Row { label, items, .. }: &Row| match &items[..] {
        [item] => format!("- **{label}:** {}\n", inert(item)),
        items => format!("- **{label}:**\n{}", bullets("  ", items)),
    };
    let section = |section: Section| {
        format!("## {}\n\n{}", inert(&section.title), section.rows.iter().map(row).collect::<String>())
    };
    let (title, needy) = sections::opening(report, sections::warnings(report));
    let opening = [format!("# {title}\n"), bullets("", &needy)].into_iter().filter(|part| !part.is_empty());
    let runs = sections::worst_first(report).into_iter().map(|run| section(sections::of_run(report, run)));
    opening.chain(runs).chain([section(sections::totals(report))]).collect::<Vec<_>>().join("\n")
}

/// Words that could become markup, a link, a mention, a formula or HTML are set as code. The rest needs no escapes.
fn inert(text: &str) -> String {
    let text = one_line(&masked(text), 4_096);
    // A formula ends at a dollar sign that follows no space, even one in code.
    let mut with_dollar = text.split_whitespace().filter(|word| word.contains('$')).skip(1);
    let has_formula = with_dollar.any(|word| !word.starts_with('$') || is_active(word, false));
    let is_code = |at, word: &str| is_active(word, at == 0) || (has_formula && word.contains('$'));
    let words: Vec<_> = text.split_whitespace().enumerate().map(|(at, word)| (is_code(at, word), word)).collect();
    let spell = |run: &[(bool, &str)]| {
        let text = run.iter().map(|(_, word)| *word).collect::<Vec<_>>().join(" ");
        let longest_fence = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let (fence, pad) = ("`".repeat(longest_fence + 1), if longest_fence > 0 { " " } else { "" });
        if run[0].0 { format!("{fence}{pad}{text}{pad}{fence}") } else { text }
    };
    words.chunk_by(|one, next| one.0 == next.0).map(spell).collect::<Vec<_>>().join(" ")
}

fn is_active(word: &str, begins_line: bool) -> bool {
    let is_number = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_digit())
            && text.chars().all(|c| c.is_ascii_digit() || ".,;:)".contains(c))
    };
    let is_amount = word.trim_start_matches(['(', '≥', '~', '<']).strip_prefix('$').is_some_and(|after_sign| {
        // In Chinese no space follows an amount.
        let (number, rest) = after_sign.split_at(after_sign.find(|c: char| !c.is_ascii()).unwrap_or(after_sign.len()));
        is_number(number) && !rest.contains(|c: char| c.is_ascii_punctuation())
    });
    let opens_block = word.chars().all(|c| "-+=".contains(c)) || (is_number(word) && word.ends_with(['.', ')']));
    // An underscore between two letters or digits never marks emphasis.
    let is_inner = |(at, _): (usize, &str)| {
        word[..at].ends_with(char::is_alphanumeric) && word[at + 1..].starts_with(char::is_alphanumeric)
    };
    let is_link = word.contains("://") || word.to_lowercase().contains("www.");
    let has_markup = word.contains(|c| "\\`*[]<>#|~&$@".contains(c)) || !word.match_indices('_').all(is_inner);
    (begins_line && opens_block) || is_link || (has_markup && !is_amount)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    #[test]
    fn plain_words_and_money_stay_as_they_are() {
        let plain = "done: src/tax_table.rs passes! ~$1.20 of $10.00, and $5";
        assert_eq!(inert(plain), plain);
        assert_eq!(inert("$0.11：未缓存 8K"), "$0.11：未缓存 8K");
        assert_eq!(inert("ask @team, see http://a.example <b>x</b>"), "ask `@team,` see `http://a.example <b>x</b>`");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(16), ..ProptestConfig::default() })]
        #[test]
        fn any_text_renders_as_itself(text in r"[a1， .)(!\-+=_*`\\\[\]<>#|~&$;:^]{1,24}") {
            let markdown = format!("- {}", inert(&text));
            let mut shown = String::new();
            for event in Parser::new_ext(&markdown, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH | Options::ENABLE_TASKLISTS) {
                match event {
                    Event::Text(piece) | Event::Code(piece) => shown += &piece,
                    Event::Start(Tag::List(_) | Tag::Item) | Event::End(TagEnd::List(_) | TagEnd::Item) => {}
                    other => prop_assert!(false, "{other:?} in {markdown}"),
                }
            }
            prop_assert_eq!(shown, text.split_whitespace().collect::<Vec<_>>().join(" "));
        }
    }
}
