//! Whether an agent's words announce a plan.

const PHRASES: [&str; 15] = [
    "new plan",
    "revised plan",
    "updated plan",
    "here's the plan",
    "here’s the plan",
    "here is the plan",
    "新计划",
    "新的计划",
    "修订后的计划",
    "修改后的计划",
    "调整后的计划",
    "更新后的计划",
    "更新计划",
    "计划如下",
    "新方案",
];

pub fn announces_plan(text: &str) -> bool {
    opens_with_numbered_list(text) || names_a_plan(&text.to_lowercase())
}

fn names_a_plan(text: &str) -> bool {
    let is_letter = |c: Option<char>| c.is_some_and(|c| c.is_ascii_alphabetic());
    // Each phrase has one of these words, and nearly no text does.
    ["plan", "计划", "方案"].iter().any(|word| text.contains(word))
        && PHRASES.iter().any(|phrase| {
            // "renew planet" announces nothing.
            text.match_indices(phrase).any(|(at, _)| {
                !phrase.is_ascii()
                    || !(is_letter(text[..at].chars().next_back())
                        || is_letter(text[at + phrase.len()..].chars().next()))
            })
        })
}

fn opens_with_numbered_list(text: &str) -> bool {
    ["1. ", "1) ", "1、", "1．"].iter().any(|start| text.trim_start().starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plans_are_told_from_other_words() {
        for text in ["Revised plan: x", "OK. Here’s the plan", "\n1. Read\n2. Fix", "好的，计划如下：", "1、读文件"]
        {
            assert!(announces_plan(text), "{text}");
        }
        assert!(PHRASES.into_iter().all(announces_plan));
        for text in ["", "1.5 seconds passed", "I plan to read it", "a new planet", "Done.\n1. x"] {
            assert!(!announces_plan(text), "{text}");
        }
    }
}
