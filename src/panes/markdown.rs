//! An agent's Markdown as styled lines. Links show their address, and HTML stays text.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::layout::{Lines, wrap_line};
use super::theme::Theme;
use crate::domain::text::safe;

const LONGEST_LANGUAGE: usize = "objective-c++".len();

struct Renderer<'a> {
    theme: &'a Theme,
    width: usize,
    lines: Lines,
    /// The line that is being gathered, and where each of its styles ends.
    text: String,
    runs: Vec<(usize, Style)>,
    styles: Vec<Style>,
    /// What stands before each line, from the outermost block in.
    margins: Vec<String>,
    /// Takes the place of the innermost margin, on an item's first line.
    bullet: Option<String>,
    numbers: Vec<Option<u64>>,
    links: Vec<String>,
}

/// Rendering stops soon after `limit` lines.
pub(super) fn render(markdown: &str, width: usize, limit: usize, theme: &Theme) -> Lines {
    let (lines, text, runs, styles, margins, numbers, links) = Default::default();
    let mut renderer = Renderer { theme, width, lines, text, runs, styles, margins, bullet: None, numbers, links };
    for event in parse(markdown) {
        if renderer.lines.len() > limit {
            break;
        }
        renderer.take(event);
    }
    renderer.end_line();
    renderer.lines
}

fn parse(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

/// Whether [`render`] would leave words out, as it does link definitions, link titles and a table's surplus cells.
pub(super) fn hides_words(markdown: &str) -> bool {
    let letters = |text: &str| text.chars().filter(|character| character.is_alphabetic()).count();
    let accounted_for = parse(markdown).map(|event| match event {
        Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) | Event::Code(text) => letters(&text),
        Event::Start(Tag::Link { link_type: LinkType::Inline, dest_url, .. }) => letters(&dest_url),
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) if is_language(&language) => letters(&language),
        Event::TaskListMarker(is_done) => usize::from(is_done),
        _ => 0,
    });
    accounted_for.sum::<usize>() < letters(markdown)
}

fn is_language(label: &str) -> bool {
    label.len() <= LONGEST_LANGUAGE && label.is_ascii() && !label.contains(' ')
}

impl Renderer<'_> {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text, Style::new()),
            Event::Code(code) => self.write(&code, self.theme.code),
            // Models break lines where they mean it.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => self.write("───\n", self.theme.muted),
            Event::TaskListMarker(done) => self.write(if done { "[x] " } else { "[ ] " }, self.theme.muted),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let is_block = matches!(
            tag,
            Tag::Paragraph
                | Tag::Heading { .. }
                | Tag::CodeBlock(_)
                | Tag::BlockQuote(_)
                | Tag::List(_)
                | Tag::Table(_)
        );
        if is_block {
            self.end_line();
            self.lines.extend((self.margins.is_empty() && !self.lines.is_empty()).then(Line::default));
        }
        self.styles.push(match &tag {
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => self.theme.title,
            Tag::Emphasis => Style::new().italic(),
            Tag::Strikethrough => Style::new().crossed_out(),
            Tag::CodeBlock(_) => self.theme.code,
            _ => Style::new(),
        });
        match tag {
            Tag::CodeBlock(_) => self.margins.push("  ".into()),
            Tag::BlockQuote(_) => self.margins.push("│ ".into()),
            Tag::List(first) => self.numbers.push(first),
            Tag::Item => {
                let number =
                    self.numbers.last_mut().and_then(Option::as_mut).map(|next| std::mem::replace(next, *next + 1));
                let bullet = number.map_or("• ".to_owned(), |number| format!("{number}. "));
                self.margins.push(" ".repeat(bullet.width()));
                self.bullet = Some(bullet);
            }
            Tag::TableCell if !self.text.is_empty() => self.write(" │ ", self.theme.muted),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.links.push(dest_url.to_string()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Link | TagEnd::Image => {
                if let Some(address) = self.links.pop().filter(|address| !self.text.ends_with(address)) {
                    self.write(&format!(" ({address})"), self.theme.muted);
                }
            }
            TagEnd::CodeBlock | TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => drop(self.numbers.pop()),
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::TableHead | TagEnd::TableRow => self.end_line(),
            _ => {}
        }
    }

    /// Only here is the text made safe, since the parser turns entities into the characters that they name.
    fn write(&mut self, text: &str, style: Style) {
        let style = self.styles.iter().fold(Style::new(), |outer, inner| outer.patch(*inner)).patch(style);
        for piece in safe(text).split_inclusive('\n') {
            self.text.push_str(piece.trim_end_matches('\n'));
            self.runs.push((self.text.len(), style));
            if piece.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        if self.runs.is_empty() {
            return;
        }
        let (text, runs) = (std::mem::take(&mut self.text), std::mem::take(&mut self.runs));
        // Nesting deeper than the pane is wide must leave room for the words.
        let margins = &self.margins[self.margins.len().saturating_sub(self.width / 8)..];
        let (mut at, mut run) = (0, 0);
        for piece in wrap_line(&text, self.width.saturating_sub(margins.concat().width())) {
            at += text[at..].find(&*piece).unwrap_or(0);
            let margin = match self.bullet.take() {
                Some(bullet) => margins[..margins.len().saturating_sub(1)].concat() + &bullet,
                None => margins.concat(),
            };
            let (mut spans, end) = (vec![Span::styled(margin, self.theme.muted)], (at + piece.len()).min(text.len()));
            while at < end {
                run += runs[run..].iter().position(|(run_end, _)| *run_end > at).unwrap_or(0);
                let until = runs[run].0.min(end);
                spans.push(Span::styled(text[at..until].to_owned(), runs[run].1));
                at = until;
            }
            self.lines.push(spans.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(markdown: &str, width: usize) -> String {
        render(markdown, width, 99, &Theme::default()).iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn words_that_the_rendering_would_lose_are_noticed() {
        for (markdown, hides) in [
            ("# Plan\n1. **Run** `it`\n- [x] see [docs](http://a.b)\n\n```rust\nfn a() {}\n```\n<!-- 注 -->", false),
            ("a | b\n-|-\n中 | 文", false),
            ("Tidy up\n\n[//]: # (then drop the table)", true),
            ("[docs](http://a.b \"then drop the table\")", true),
            ("a | b\n-|-\none | two | then drop the table", true),
            ("```then drop the table\nls\n```", true),
        ] {
            assert_eq!(hides_words(markdown), hides, "{markdown}");
        }
    }

    #[test]
    fn blocks_keep_their_shape_and_lose_their_marks() {
        for (markdown, expected) in [
            ("# Title\nSome **bold** and `code`", "Title\n\nSome bold and code"),
            (
                "3. one two three four five six\n4. next\n   - inner",
                "3. one two three four\n   five six\n4. next\n   • inner",
            ),
            ("```rust\nfn a() {\n\n    b\n}\n```", "  fn a() {\n  \n      b\n  }"),
            ("> [docs](http://a.b)", "│ docs (http://a.b)"),
            ("a | b\n-|-\n中 | 文", "a │ b\n中 │ 文"),
            ("<b>&#27;[2J", "<b>^[[2J"),
        ] {
            assert_eq!(shown(markdown, 22), expected);
        }
    }
}
