//! Which commands are tests, builds or other checks, and which of them stands for another.

use std::collections::BTreeSet;

use crate::session::shell::{ShellCommand, file_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::session) enum Purpose {
    Test,
    Build,
    Lint,
    Types,
    /// A target such as `make check` or `npm run ci`, which may do all of the others.
    All,
}

/// Words in the name of a script, a target or a subcommand. Where a name has several, the first here counts.
const PURPOSES: [(Purpose, &[&str]); 5] = [
    (Purpose::Lint, &["lint", "clippy", "vet"]),
    (Purpose::Types, &["typecheck", "types", "tsc"]),
    (
        Purpose::Test,
        &["test", "tests", "runtests", "unittest", "nextest", "spec", "e2e", "pytest", "repro", "reproduce"],
    ),
    (Purpose::Build, &["build", "compile", "package", "assemble"]),
    (Purpose::All, &["check", "checks", "verify", "validate", "ci"]),
];

/// Programs that do nothing but check, each with its language.
#[rustfmt::skip]
const CHECKERS: &[(&str, Purpose, &[&str])] = &[
    ("python", Purpose::Test, &["pytest", "py.test", "unittest", "nosetests", "tox", "nox"]),
    ("python", Purpose::Lint, &["ruff", "flake8", "pylint"]),
    ("python", Purpose::Types, &["mypy", "pyright"]),
    ("node", Purpose::Test, &["jest", "vitest", "mocha", "ava"]),
    ("node", Purpose::Lint, &["eslint", "biome"]),
    ("node", Purpose::Types, &["tsc", "vue-tsc"]),
    ("node", Purpose::Build, &["webpack"]),
    ("rust", Purpose::Build, &["rustc"]),
    ("go", Purpose::Lint, &["golangci-lint", "staticcheck"]),
    ("c", Purpose::Test, &["ctest"]),
    ("c", Purpose::Build, &["gcc", "g++", "cc", "c++", "clang", "clang++", "ninja"]),
    ("java", Purpose::Build, &["javac"]),
    ("ruby", Purpose::Test, &["rspec"]),
    ("ruby", Purpose::Lint, &["rubocop"]),
    ("php", Purpose::Test, &["phpunit", "pest"]),
    ("", Purpose::Test, &["bats"]),
    ("", Purpose::Lint, &["shellcheck", "pre-commit"]),
];
/// Programs whose subcommand, target or script says what they do. Those with no language serve any.
#[rustfmt::skip]
const RUNNERS: &[(&str, &[&str])] = &[
    ("python", &["python", "manage.py", "setup.py", "django", "django-admin"]),
    ("node", &["npm", "pnpm", "yarn", "bun", "deno", "node", "playwright", "vite", "next", "turbo", "nx", "ng"]),
    ("rust", &["cargo"]),
    ("go", &["go"]),
    ("java", &["mvn", "mvnw", "gradle", "gradlew", "sbt"]),
    ("ruby", &["rake", "rails", "ruby"]),
    ("dotnet", &["dotnet"]),
    ("", &["make", "just", "task", "mise", "bazel", "cmake", "meson", "docker", "swift", "zig", "mix", "dart", "flutter"]),
    ("", &["composer", "cabal", "stack", "sh", "bash", "zsh"]),
];
/// Options that take the next word, which is then no target.
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-o", "-j", "-n", "-c", "-C", "-W", "--settings", "--parallel", "--tb", "--timeout", "-timeout", "-count", "-tags",
    "--features", "--config", "--prefix", "--manifest-path", "--reporter", "--maxfail", "--verbosity",
];
/// Words of a path that don't narrow a check.
const EVERYWHERE: &[&str] = &["py", "js", "ts", "sh", "rs", "go", "run", "all", "src", "bin", "scripts", "discover"];
const TARGETS_KEPT: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Check {
    language: &'static str,
    pub purpose: Purpose,
    /// The files, packages or filters that it is narrowed to, each as its words. None means everything.
    targets: Vec<BTreeSet<String>>,
}

impl Check {
    pub fn of(command: &ShellCommand) -> Option<Self> {
        let asks_about_itself = |word: &String| matches!(&**word, "--help" | "--version" | "--collect-only" | "--list");
        if command.words.iter().any(asks_about_itself) {
            return None;
        }
        let words = Vec::from_iter(command.words.iter().map(String::as_str));
        Self::of_words(&words, None)
    }

    /// `runner` is the language of the program that was given these words.
    fn of_words(words: &[&str], runner: Option<&'static str>) -> Option<Self> {
        let (first, rest) = words.split_first()?;
        let name = file_name(first);
        let name = if name.starts_with("python3") { "python" } else { name };
        if let Some((language, purpose, _)) = CHECKERS.iter().find(|(.., names)| names.contains(&name)) {
            return Some(Self::new(language, *purpose, "", rest));
        }
        // One runner may start another, as in `python manage.py test`. More than that is no command line.
        if let Some((language, _)) = RUNNERS.iter().find(|(_, names)| names.contains(&name)) {
            if runner.is_some() && !matches!(name, "manage.py" | "setup.py" | "django" | "playwright" | "gradlew") {
                return None;
            }
            return Self::of_runner(name, language, rest);
        }
        // A program on the PATH, like the shell's own `test`, is not known by its name.
        let is_script = runner.is_some() || first.contains('/');
        let purpose = purpose_of(name).filter(|_| is_script && !first.contains(char::is_whitespace))?;
        Some(Self::new(runner.unwrap_or_default(), purpose, name, rest))
    }

    fn of_runner(name: &str, language: &'static str, arguments: &[&str]) -> Option<Self> {
        let Some(at) = operands(arguments).find(|at| !matches!(arguments[*at], "run" | "exec" | "clean")) else {
            let builds = name == "make" && !arguments.contains(&"clean");
            let purpose =
                if arguments.contains(&"--test") { Purpose::Test } else { builds.then_some(Purpose::Build)? };
            return Some(Self::new(language, purpose, "", &[]));
        };
        let rest = &arguments[at + 1..];
        match (name, arguments[at]) {
            // This installs packages.
            ("npm", "ci") => None,
            ("cargo", "check") | ("make", "all") => Some(Self::new(language, Purpose::Build, "", rest)),
            ("cmake", _) => arguments.contains(&"--build").then(|| Self::new(language, Purpose::Build, "", &[])),
            ("docker", subcommand) if subcommand != "build" => None,
            _ => Self::of_words(&arguments[at..], Some(language)),
        }
    }

    /// `script` is the name that gave the purpose. What else it says narrows the check, as in `test:unit`.
    fn new(language: &'static str, purpose: Purpose, script: &str, arguments: &[&str]) -> Self {
        let narrows = |word: &String| {
            let is_purpose = PURPOSES.iter().any(|(_, names)| names.contains(&&**word));
            !is_purpose && !EVERYWHERE.contains(&&**word) && word.parse::<u64>().is_err()
        };
        let target = |text: &str| BTreeSet::from_iter(words_in(text).filter(narrows).take(TARGETS_KEPT));
        let operands = operands(arguments).map(|at| target(arguments[at]));
        let mut targets = Vec::from_iter(operands.filter(|words| !words.is_empty()).take(TARGETS_KEPT));
        let of_script = target(script);
        if targets.is_empty() && !of_script.is_empty() {
            targets.push(of_script);
        }
        Self { language, purpose, targets }
    }

    /// Whether this check, by passing, shows that `failed` would pass now. Options and folders don't matter.
    pub fn covers(&self, failed: &Self) -> bool {
        // A target with fewer words is the wider one, as a file is wider than one test in it.
        let is_within = |narrow: &BTreeSet<String>| self.targets.iter().any(|wide| wide.is_subset(narrow));
        let is_as_wide =
            self.targets.is_empty() || (!failed.targets.is_empty() && failed.targets.iter().all(is_within));
        let has_built = self.purpose == Purpose::Test && failed.purpose == Purpose::Build;
        self.is_like(failed) && is_as_wide || (has_built && self.shares_language(failed))
    }

    /// Whether both check the same kind of thing, however much of it.
    pub fn is_like(&self, other: &Self) -> bool {
        self.shares_language(other) && (self.purpose == other.purpose || self.purpose == Purpose::All)
    }

    fn shares_language(&self, other: &Self) -> bool {
        self.language == other.language || self.language.is_empty() || other.language.is_empty()
    }
}

/// The places of the words that are neither options nor their values.
fn operands<'a>(arguments: &'a [&str]) -> impl Iterator<Item = usize> + 'a {
    let is_value = |at: usize| at > 0 && WITH_VALUE.contains(&arguments[at - 1]);
    (0..arguments.len())
        .filter(move |at| !arguments[*at].starts_with(['-', '+']) && !arguments[*at].contains('=') && !is_value(*at))
}

fn purpose_of(name: &str) -> Option<Purpose> {
    let has = |names: &[&str]| words_in(name).any(|word| names.contains(&&*word));
    PURPOSES.iter().find(|(_, names)| has(names)).map(|(purpose, _)| *purpose)
}

fn words_in(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}
