//! Cuts a shell's command line into the programs that it runs. It is a reading for evidence, and guards nothing.

/// Programs and keywords that only start the program which follows them.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "sudo", "env", "time", "timeout", "nice", "nohup", "setsid", "exec", "command", "stdbuf", "xvfb-run", "npx", "bunx", "uvx",
    "do", "then", "else", "if", "!", "{",
];
/// The same, with `run` or `exec` after them.
const LAUNCHERS: &[&str] = &["uv", "poetry", "pipenv", "pdm", "hatch", "conda", "bundle", "coverage"];
#[rustfmt::skip]
const LOOKING: &[&str] = &[
    "cd", "pwd", "ls", "cat", "head", "tail", "grep", "rg", "find", "wc", "stat", "echo", "printf", "which", "whoami",
    "id", "date", "sleep", "true", "tree", "du", "df", "diff", "file", "sort", "nl", "ps",
];
const GIT_EDITS: &[&str] = &["apply", "checkout", "reset", "restore", "revert", "stash"];
const SEARCHES: &[&str] = &["grep", "egrep", "fgrep", "zgrep", "pgrep", "rg", "ag", "ack", "findstr", "Select-String"];

/// One program with its arguments.
#[derive(Clone, Debug, Default)]
pub(super) struct ShellCommand {
    /// Without quotes, redirections, assignments and wrappers. There is at least one.
    pub words: Vec<String>,
    /// The line fails if this does: nothing follows it but by `&&`.
    pub decides_status: bool,
    /// It is started so that it outlives its shell, which the harness then doesn't know of.
    pub is_detached: bool,
    writes_file: bool,
    replaces_file: bool,
    reads_document: bool,
}

impl ShellCommand {
    /// Without its folder.
    pub fn program(&self) -> &str {
        file_name(&self.words[0])
    }

    pub fn only_looks(&self) -> bool {
        let second = self.words.get(1).map_or("", String::as_str);
        let reads = match self.program() {
            "git" => matches!(second, "status" | "log" | "diff" | "show"),
            "sed" => second == "-n",
            program => LOOKING.contains(&program),
        };
        reads && !self.writes_file
    }

    pub fn edits(&self) -> bool {
        let mut arguments = self.words[1..].iter().map(String::as_str);
        match self.program() {
            "sed" | "perl" => arguments.any(|word| word.starts_with("-i") || word == "-pi" || word == "--in-place"),
            "git" => arguments.next().is_some_and(|verb| GIT_EDITS.contains(&verb)),
            "cp" | "mv" | "patch" | "apply_patch" => true,
            "cat" | "echo" | "printf" => self.replaces_file || self.reads_document,
            _ => self.reads_document,
        }
    }

    /// These exit with 1 when they find nothing.
    pub fn searches(&self) -> bool {
        self.words.iter().any(|word| SEARCHES.contains(&file_name(word)))
    }
}

pub(super) fn file_name(path: &str) -> &str {
    &path[path.bytes().rposition(|byte| matches!(byte, b'/' | b'\\')).map_or(0, |at| at + 1)..]
}

pub(super) fn commands(line: &str) -> Vec<ShellCommand> {
    let mut splitter = Splitter::default();
    let mut rest = line;
    while let Some(c) = rest.chars().next() {
        rest = splitter.take(c, &rest[c.len_utf8()..]);
    }
    splitter.end_command(true);
    let mut commands = splitter.commands;
    if commands.iter().any(|command| matches!(command.program(), "wait" | "kill")) {
        commands.iter_mut().for_each(|command| command.is_detached = false);
    }
    let mut decides = true;
    for (at, command) in commands.iter_mut().rev().enumerate() {
        decides &= at == 0 || command.decides_status;
        command.decides_status = decides;
    }
    commands
}

#[derive(Default)]
struct Splitter {
    commands: Vec<ShellCommand>,
    command: ShellCommand,
    word: String,
    next_word: Role,
    /// The line that ends the here-document which begins on the next line.
    document_end: Option<String>,
}

#[derive(Default)]
enum Role {
    #[default]
    Argument,
    Input,
    Output {
        appends: bool,
    },
    DocumentEnd,
}

impl Splitter {
    /// Takes `c` and whatever belongs to it, and returns what is left of `rest`.
    fn take<'a>(&mut self, c: char, rest: &'a str) -> &'a str {
        match c {
            '\'' | '"' => {
                let is_end = |at: &usize| c == '\'' || !rest[..*at].ends_with('\\');
                let end = rest.match_indices(c).map(|(at, _)| at).find(is_end).unwrap_or(rest.len());
                self.word += &rest[..end];
                return rest.get(end + 1..).unwrap_or_default();
            }
            '\\' if rest.starts_with(['\n', ';', '|', '(', ')', '\'', '"']) => return &rest[1..],
            '#' if self.word.is_empty() => return &rest[rest.find('\n').unwrap_or(rest.len())..],
            '<' | '>' => {
                // The number of a stream, as in `2>&1`.
                if self.word.len() == 1 && self.word.starts_with(|c: char| c.is_ascii_digit()) {
                    self.word.clear();
                }
                self.end_word();
                self.next_word = match c {
                    '<' if rest.starts_with('<') && !rest.starts_with("<<") => Role::DocumentEnd,
                    '>' if !rest.starts_with('&') => Role::Output { appends: rest.starts_with('>') },
                    _ => Role::Input,
                };
                return rest.trim_start_matches(['<', '>', '&', '-']);
            }
            '&' if rest.starts_with('>') => self.end_word(),
            '&' if rest.starts_with('&') => {
                self.end_command(true);
                return &rest[1..];
            }
            '(' | ')' => self.end_command(true),
            '|' if rest.starts_with('&') => {
                self.end_command(false);
                return &rest[1..];
            }
            ';' | '|' | '&' => {
                self.command.is_detached |= c == '&';
                self.end_command(false);
            }
            '\n' => {
                self.end_command(false);
                if let Some(end) = self.document_end.take() {
                    let body = rest.split_inclusive('\n').take_while(|line| line.trim() != end).map(str::len).sum();
                    return rest[body..].split_once('\n').map_or("", |(_, after)| after);
                }
            }
            _ if c.is_whitespace() => self.end_word(),
            _ => self.word.push(c),
        }
        rest
    }

    fn end_word(&mut self) {
        if self.word.is_empty() {
            return;
        }
        let word = std::mem::take(&mut self.word);
        match std::mem::take(&mut self.next_word) {
            Role::Argument => self.command.words.push(word),
            Role::Input => {}
            Role::Output { .. } if word == "/dev/null" => {}
            Role::Output { appends } => {
                self.command.writes_file = true;
                self.command.replaces_file |= !appends;
            }
            Role::DocumentEnd => (self.document_end, self.command.reads_document) = (Some(word), true),
        }
    }

    /// `passes_status_on`: what follows runs only if this command succeeds.
    fn end_command(&mut self, passes_status_on: bool) {
        self.end_word();
        let mut command = ShellCommand { decides_status: passes_status_on, ..std::mem::take(&mut self.command) };
        command.is_detached |= command.words.iter().any(|word| matches!(&**word, "nohup" | "setsid"));
        command.words.drain(..program_at(&command.words));
        if !command.words.is_empty() {
            self.commands.push(command);
        }
    }
}

/// Where the real program stands among `words`: after assignments, and after wrappers with their options.
fn program_at(words: &[String]) -> usize {
    let mut at = 0;
    while let Some(word) = words.get(at) {
        let is_option = at > 0 && word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        let launches = words.get(at + 1).is_some_and(|next| matches!(&**next, "run" | "exec"));
        at += match file_name(word) {
            name if WRAPPERS.contains(&name) || is_option || word.contains('=') => 1,
            name if LAUNCHERS.contains(&name) && launches => 2,
            _ => break,
        };
    }
    at
}
