//! The one table of keys. The help and the footer are made from it.

use crokey::KeyCombination;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use heck::ToKebabCase;

use crate::words::{phrase, tr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Steer,
    Answer,
    TimeOut,
    Allow,
    Deny,
    ReadRequest,
    NextRequest,
    Release,
    ReleaseAmount,
    MarkFree,
    Stop,
    Interrupt,
    ToggleArmed,
    NewTask,
    Changes,
    Rewind,
    Reviewed,
    Verbose,
    Down,
    Up,
    PageDown,
    PageUp,
    Top,
    Follow,
    PreviousSignal,
    NextSignal,
    Inspect,
    Search,
    NextMatch,
    PreviousMatch,
    Filter,
    NextAttention,
    Away,
    Result,
    Timeline,
    Manage,
    Pause,
    Model,
    Plugins,
    Copy,
    CopyJson,
    Settings,
    Help,
    Back,
    Suspend,
    Quit,
}

impl Action {
    pub fn only_moves(self) -> bool {
        use Action::*;
        matches!(self, Down | Up | PageDown | PageUp | Top | Follow | PreviousSignal | NextSignal)
    }

    /// Whether, outside a menu, it at most opens something: a view, an editor or a question.
    pub fn only_changes_view(self) -> bool {
        use Action::*;
        self.only_moves()
            || matches!(self, Steer | Answer | ReadRequest | NextRequest | ReleaseAmount | MarkFree | Stop | Inspect)
            || matches!(self, Search | NextMatch | PreviousMatch | Filter | NextAttention | Away | Result | Timeline)
            || matches!(self, Manage | Model | Plugins | Copy | CopyJson | Settings | Help | Back)
            || matches!(self, NewTask | Changes | Rewind | Verbose)
    }

    /// Whether it needs a live harness, which a replay has none of.
    pub fn needs_harness(self) -> bool {
        use Action::*;
        matches!(self, Steer | Answer | TimeOut | Allow | Deny | Release | Stop | ToggleArmed | Pause | Model | Plugins)
            || matches!(
                self,
                ReleaseAmount | MarkFree | Interrupt | Away | Result | NewTask | Changes | Rewind | Reviewed
            )
    }

    /// Whether the action is newer than `keys.toml`, so that an older file may use its default key for another action.
    fn yields_default_key(self) -> bool {
        use Action::*;
        matches!(
            self,
            ReleaseAmount | MarkFree | Interrupt | Away | Result | NewTask | Changes | Rewind | Reviewed | Verbose
        )
    }
}

/// The action, its default keys, its word in the footer and its line in the help.
const TABLE: [(Action, &[&str], &str, &str); 46] = [
    (Action::Steer, &["s"], phrase("steer"), phrase("write-to-agent")),
    (Action::Answer, &["a"], phrase("answer"), phrase("answer-question-or-plan-review")),
    (Action::TimeOut, &["t"], phrase("time-out"), phrase("time-request-out-now")),
    (Action::Allow, &["y"], phrase("allow"), phrase("allow-approval-approve-plan")),
    (Action::Deny, &["d"], phrase("deny"), phrase("deny-approval-send-plan-back-call")),
    (Action::ReadRequest, &["v"], phrase("view"), phrase("read-whole-request")),
    (Action::NextRequest, &["tab"], phrase("next"), phrase("show-next-waiting-request")),
    (Action::Release, &["r"], phrase("release"), phrase("release-turn-or-resume-run")),
    (Action::ReleaseAmount, &["shift-r"], phrase("allow-more"), phrase("release-for-amount-of-money")),
    (Action::MarkFree, &["shift-f"], phrase("mark-free"), phrase("price-held-run-route-at-0")),
    (Action::Stop, &["x"], phrase("stop"), phrase("stop-run-sub-agents-included")),
    (Action::Interrupt, &["i"], phrase("interrupt"), phrase("interrupt-call-or-reply-that-hangs")),
    (Action::ToggleArmed, &["!"], phrase("disarm"), phrase("disarm-gates-for-this-run")),
    (Action::NewTask, &["o"], phrase("new-task"), phrase("write-task-with-its-folder")),
    (Action::Changes, &["shift-v"], phrase("changes"), phrase("files-that-run-changed")),
    (Action::Rewind, &["shift-u"], phrase("rewind"), phrase("show-what-would-be-put-back")),
    (Action::Reviewed, &["e"], phrase("reviewed"), phrase("mark-run-reviewed-or-not")),
    (Action::Verbose, &["z"], phrase("show-all"), phrase("show-every-row-or-fold")),
    (Action::Down, &["j", "down"], phrase("down"), phrase("down-row")),
    (Action::Up, &["k", "up"], phrase("up"), phrase("up-row")),
    (Action::PageDown, &["pagedown", "ctrl-f", "space"], phrase("page-down"), phrase("down-page")),
    (Action::PageUp, &["pageup", "ctrl-b"], phrase("page-up"), phrase("up-page")),
    (Action::Top, &["g", "home"], phrase("top"), phrase("to-first-row")),
    (Action::Follow, &["shift-g", "end"], phrase("follow"), phrase("follow-tail")),
    (Action::PreviousSignal, &["["], phrase("signal"), phrase("to-previous-loop")),
    (Action::NextSignal, &["]"], phrase("next-signal"), phrase("to-next-loop")),
    (Action::Inspect, &["enter"], phrase("inspect"), phrase("open-row-or-session")),
    (Action::Search, &["/"], phrase("search"), phrase("search-whole-history-or-filter-sessions")),
    (Action::NextMatch, &["n"], phrase("next-match"), phrase("to-next-match")),
    (Action::PreviousMatch, &["shift-n"], phrase("previous-match"), phrase("to-previous-match")),
    (Action::Filter, &["f"], phrase("filter"), phrase("show-only-one-kind-of-row")),
    (Action::NextAttention, &["w"], phrase("needs-you"), phrase("to-next-session-that-needs-person")),
    (Action::Away, &["shift-a"], phrase("while-away"), phrase("what-happened-while-you-were-away")),
    (Action::Result, &["shift-d"], phrase("details"), phrase("run-result-last-words-todos-earlier")),
    (Action::Timeline, &["shift-t"], phrase("timeline"), phrase("turns-and-plot-of-cost-cache")),
    (Action::Manage, &["m"], phrase("manage"), phrase("queued-messages-sub-agents-goal")),
    (Action::Pause, &["p"], phrase("pause"), phrase("in-manage-menu")),
    (Action::Model, &["shift-m"], phrase("model"), phrase("pick-model")),
    (Action::Plugins, &["shift-p"], phrase("plugins"), phrase("harness-plugins")),
    (Action::Copy, &["c"], phrase("copy"), phrase("copy-opened-row-text")),
    (Action::CopyJson, &["shift-c"], phrase("copy-json"), phrase("copy-opened-row-json")),
    (Action::Settings, &[","], phrase("settings"), phrase("gates-settings")),
    (Action::Help, &["?"], phrase("help"), phrase("this-help")),
    (Action::Back, &["esc"], phrase("back"), phrase("close-what-is-open")),
    (Action::Suspend, &["ctrl-z"], phrase("suspend"), phrase("suspend-console-runs-stay-guarded")),
    (Action::Quit, &["q", "ctrl-c"], phrase("quit"), phrase("Quit")),
];

#[derive(Clone, Debug)]
pub struct Binding {
    pub action: Action,
    keys: Vec<KeyCombination>,
    word: &'static str,
    help: &'static str,
}

impl Binding {
    pub fn word(&self) -> &'static str {
        tr(self.word)
    }

    pub fn help(&self) -> &'static str {
        tr(self.help)
    }

    pub fn key_names(&self) -> impl Iterator<Item = String> {
        self.keys.iter().map(|key| match key.codes.first() {
            KeyCode::Char(c) if *c != ' ' && (key.modifiers - KeyModifiers::SHIFT).is_empty() => c.to_string(),
            _ => key.to_string(),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Keys(Vec<Binding>);

impl Default for Keys {
    fn default() -> Self {
        let parse = |names: &[&str]| names.iter().filter_map(|name| crokey::parse(name).ok()).map(plain).collect();
        Self(
            TABLE.iter().map(|&(action, keys, word, help)| Binding { action, keys: parse(keys), word, help }).collect(),
        )
    }
}

impl Keys {
    /// The actions' names as `keys.toml` spells them.
    pub fn action_names() -> Vec<String> {
        TABLE.iter().map(|(action, ..)| file_name(*action)).collect()
    }

    /// The defaults, with these actions (by their place among the names) on these keys.
    /// An error comes with the index of the change that caused it.
    pub fn patched(changes: &[(usize, Vec<&str>)]) -> Result<Self, (usize, String)> {
        let mut keys = Self::default();
        // All are freed first, so that two actions can swap keys.
        changes.iter().for_each(|(index, _)| keys.0[*index].keys.clear());
        for (at, (index, names)) in changes.iter().enumerate() {
            let action = keys.0[*index].action;
            for name in names {
                let advice = "write it like x, X, ctrl-x, alt-enter, space or f5";
                let key = parse_key(name).ok_or_else(|| (at, format!("`{name}` is no key; {advice}")))?;
                for (other, binding) in keys.0.iter_mut().enumerate() {
                    if binding.action.yields_default_key() && changes.iter().all(|(changed, _)| *changed != other) {
                        binding.keys.retain(|default| *default != key);
                    }
                }
                match keys.0.iter().find(|binding| binding.keys.contains(&key)).map(|binding| binding.action) {
                    None => keys.0[*index].keys.push(key),
                    Some(other) if other == action => {}
                    Some(other) => {
                        let (this, other) = (file_name(action), file_name(other));
                        let why = format!("`{name}` is on both {this} and {other}; give one of them another key");
                        return Err((at, why));
                    }
                }
            }
            if action == Action::Quit && names.is_empty() {
                return Err((at, "needs a key, or nothing would leave the console".into()));
            }
        }
        Ok(keys)
    }

    pub fn action(&self, event: KeyEvent) -> Option<Action> {
        let pressed = plain(event.into());
        self.0.iter().find(|binding| binding.keys.contains(&pressed)).map(|binding| binding.action)
    }

    pub fn bindings(&self) -> &[Binding] {
        &self.0
    }

    pub fn binding(&self, action: Action) -> &Binding {
        &self.0[action as usize]
    }

    pub fn has_key(&self, action: Action) -> bool {
        !self.binding(action).keys.is_empty()
    }

    pub fn last_name(&self, action: Action) -> String {
        self.binding(action).key_names().last().unwrap_or_default()
    }

    /// The action's first key.
    pub fn name(&self, action: Action) -> String {
        self.binding(action).key_names().next().unwrap_or_default()
    }
}

/// `page-down` for `PageDown`.
fn file_name(action: Action) -> String {
    format!("{action:?}").to_kebab_case()
}

fn parse_key(name: &str) -> Option<KeyCombination> {
    let key = match name.parse::<char>() {
        // crokey would read `G` as `g`, and knows no letter beyond ASCII.
        Ok(letter) if !letter.is_control() => KeyEvent::new(KeyCode::Char(letter), KeyModifiers::NONE).into(),
        // Terminals send it as a key of its own.
        _ if name.replace('+', "-").eq_ignore_ascii_case("shift-tab") => crokey::parse("backtab").ok()?,
        _ => crokey::parse(name).or_else(|_| crokey::parse(&name.replace('+', "-"))).ok()?,
    };
    // Chords such as `g-t` never arrive, and `shift-1` arrives as whatever sign the keyboard has there.
    let is_shifted_sign = key.modifiers.contains(KeyModifiers::SHIFT)
        && matches!(key.codes.first(), KeyCode::Char(c) if !c.is_alphabetic());
    (key.codes.len() == 1 && !is_shifted_sign).then(|| plain(key))
}

/// Terminals differ in whether `?` comes with Shift.
fn plain(key: KeyCombination) -> KeyCombination {
    let mut key = key.normalized();
    if matches!(key.codes.first(), KeyCode::Char(c) if !c.is_alphabetic()) {
        key.modifiers.remove(KeyModifiers::SHIFT);
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_as_people_write_them() {
        for (name, code, modifiers) in [
            ("X", KeyCode::Char('X'), KeyModifiers::SHIFT),
            ("Ctrl+D", KeyCode::Char('d'), KeyModifiers::CONTROL),
            ("shift-tab", KeyCode::BackTab, KeyModifiers::SHIFT),
            ("+", KeyCode::Char('+'), KeyModifiers::NONE),
            ("ö", KeyCode::Char('ö'), KeyModifiers::NONE),
        ] {
            assert_eq!(parse_key(name), Some(plain(KeyEvent::new(code, modifiers).into())), "{name}");
        }
        for name in ["", "g-t", "shift-1", "ctrl-", "hyper-x"] {
            assert_eq!(parse_key(name), None, "{name}");
        }
    }

    #[test]
    fn a_users_own_key_wins_over_a_younger_default() {
        let keys = Keys::patched(&[(Action::Stop as usize, vec!["R"])]).unwrap();
        assert_eq!(keys.action(KeyEvent::new(KeyCode::Char('R'), KeyModifiers::SHIFT)), Some(Action::Stop));
        assert!(!keys.has_key(Action::ReleaseAmount));
        assert!(Keys::patched(&[(Action::Stop as usize, vec!["r"])]).is_err());
    }

    #[test]
    fn the_manuals_tables_of_keys_are_this_table() {
        let rows = |page: &'static str| {
            let table = page.split("\n## Keys\n").nth(1).unwrap().lines().skip_while(|line| !line.starts_with("|---"));
            Vec::from_iter(table.skip(1).take_while(|line| line.starts_with('|')))
        };
        let whole = TABLE.map(|(action, keys, _, help)| {
            format!("| `{}` | `{}` | {} |", file_name(action), keys.join("` `"), tr(help))
        });
        assert_eq!(rows(include_str!("../../docs/looks.md")), whole);

        let short = TABLE.map(|(action, _, _, help)| format!("| `{}` | {} |", Keys::default().name(action), tr(help)));
        let chosen = rows(include_str!("../../docs/console.md"));
        assert!(!chosen.is_empty() && chosen.iter().all(|row| short.iter().any(|known| known == row)), "{chosen:#?}");
    }

    #[test]
    fn the_table_is_in_the_order_of_the_actions_and_every_key_parses_to_its_own() {
        let keys = Keys::default();
        for (action, names, ..) in TABLE {
            let binding = keys.binding(action);
            assert_eq!((binding.action, binding.keys.len()), (action, names.len()));
            for key in &binding.keys {
                assert_eq!(keys.action(KeyEvent::new(*key.codes.first(), key.modifiers)), Some(action));
            }
        }
        assert_eq!(keys.action(KeyEvent::new(KeyCode::Char('G'), KeyModifiers::NONE)), Some(Action::Follow));
        assert_eq!(keys.name(Action::Follow), "G");
    }
}
