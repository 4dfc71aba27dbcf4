//! Lists to choose from. Their items are made from the state at each look, so they are never stale.

mod input;
mod items;
mod settings;

pub(super) use self::input::edit_hints;
use crate::app::browse::Filter;
use crate::app::scroll::Scroll;
use crate::domain::SessionId;
use crate::domain::catalog::PluginRow;
use crate::domain::signal::SignalCounts;
use crate::domain::usage::Route;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MenuKind {
    Filter,
    Timeline,
    Settings,
    /// The words that [`Menu::setting`] takes.
    Choices,
    Manage,
    Models,
    Plugins,
}

#[derive(Debug)]
pub struct Menu {
    pub kind: MenuKind,
    /// The selection, by target and not by index: a queue moves on while the operator looks at it.
    pub selected: Option<Target>,
    pub scroll: Scroll,
    /// The setting whose words are listed.
    pub setting: String,
    /// What the harness has answered, for the menus that ask it.
    pub models: Option<Result<Vec<Route>, String>>,
    pub plugins: Option<Result<Vec<PluginRow>, String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// The filter as it is after this choice, and the choice's place.
    Filter(Filter, usize),
    /// A turn, by the index of its first row.
    Turn(usize),
    Setting(String),
    Choice(String),
    Queued(String),
    Child(SessionId),
    Goal,
    Model(Route),
    /// A line that can be scrolled to, and nothing more.
    Line(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Heading,
    Note,
    Warning,
    Danger,
}

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub target: Option<Target>,
    pub text: String,
    pub detail: String,
    pub signals: SignalCounts,
    pub tone: Tone,
}

impl Item {
    fn new(target: Target, text: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { target: Some(target), text: text.into(), detail: detail.into(), ..Self::default() }
    }

    fn words(tone: Tone, text: impl Into<String>) -> Self {
        Self { text: text.into(), tone, ..Self::default() }
    }
}

impl Menu {
    fn new(kind: MenuKind) -> Self {
        Self { kind, selected: None, scroll: Scroll::default(), setting: String::new(), models: None, plugins: None }
    }

    /// The selection's index in `items`. `None` once its target is no longer listed.
    pub fn position(&self, items: &[Item]) -> Option<usize> {
        match &self.selected {
            None => items.iter().position(|item| item.target.is_some()),
            selected => items.iter().position(|item| item.target == *selected),
        }
    }
}
