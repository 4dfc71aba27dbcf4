//! The manual's links, and the Chinese README against the English one.

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(page: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(&page)).unwrap_or_else(|error| panic!("{}: {error}", page.as_ref().display()))
}

fn links(text: &str) -> Vec<&str> {
    text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).collect()
}

/// As GitHub makes them of the headings.
fn anchors(text: &str) -> Vec<String> {
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let is_kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
    headings.map(|heading| heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()).collect()
}

#[test]
fn every_link_leads_to_a_page_and_a_heading_and_the_readme_lists_every_page() {
    let pages = Vec::from_iter(fs::read_dir(root().join("docs")).unwrap().map(|page| page.unwrap().path()));
    for page in &pages {
        let link = page.strip_prefix(root()).unwrap().to_str().unwrap();
        assert!(links(&read("README.md")).contains(&link), "{link}");
    }
    for page in pages.into_iter().chain(["README.md", "README.zh.md", "CHANGELOG.md"].map(PathBuf::from)) {
        for link in links(&read(&page)).into_iter().filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = read(if file.is_empty() { page.clone() } else { page.with_file_name(file) });
            assert!(anchor.is_empty() || anchors(&target).contains(&anchor.into()), "{}: {link}", page.display());
        }
    }
}

#[test]
fn the_chinese_readme_has_the_commands_links_figures_and_shape_of_the_english_one() {
    let facts = |page: &str| {
        let text = read(page);
        let blocks = text.split("```").skip(1).step_by(2).flat_map(str::lines);
        let commands = Vec::from_iter(blocks.map(|line| line.split('#').next().unwrap().trim().to_owned()));
        let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| digits.len() > 1);
        let others = links(&text).into_iter().filter(|link| !link.starts_with("README"));
        let mut words = Vec::from_iter(numbers.chain(others).map(String::from));
        words.sort();
        let shape = ["## ", "| ", "- "].map(|start| text.lines().filter(|line| line.starts_with(start)).count());
        (commands, words, shape)
    };
    assert_eq!(facts("README.zh.md"), facts("README.md"));
}
