//! What every pane draws from: the state, the theme and the time.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::theme::Theme;
use crate::app::App;
use crate::app::keys::Action;
use crate::domain::Millis;
use crate::domain::money::{Cost, Money};
use crate::domain::result::ResultKind;
use crate::follow::run::Run;
use crate::protocol::protection::{Level, Protection, State};
use crate::protocol::view::Condition;

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub app: &'a App,
    pub theme: &'a Theme,
    /// The time on the clock of the harness in focus.
    pub now: Millis,
    /// The time on the console's own clock, for keys and for whatever spans several harnesses.
    pub own_now: Millis,
}

impl View<'_> {
    pub fn muted(&self, text: impl Into<String>) -> Span<'static> {
        Span::styled(text.into(), self.theme.muted)
    }

    /// Gives a selected line one style throughout, since reversing each span's colour would make a patchwork.
    pub fn selected(&self, mut line: Line<'static>) -> Line<'static> {
        line.spans.iter_mut().for_each(|span| span.style = Default::default());
        line.style(self.theme.selected)
    }

    pub fn style_of(&self, protection: &Protection) -> Style {
        match (protection.level(), &protection.state) {
            (_, State::Armed) => self.theme.good,
            (Level::Off | Level::None, _) => self.theme.danger,
            _ => self.theme.warning,
        }
    }

    pub fn style_for(&self, condition: Condition) -> Style {
        match condition {
            Condition::Troubled(ResultKind::Blocked | ResultKind::Unfinished) => self.theme.warning,
            Condition::Held | Condition::Stalled | Condition::Troubled(_) => self.theme.danger,
            Condition::Waiting | Condition::Resuming => self.theme.warning,
            Condition::Running | Condition::Ended(ResultKind::Done) => self.theme.good,
            Condition::Queued(_) | Condition::Ended(_) | Condition::Idle => self.theme.muted,
        }
    }

    pub fn key(&self, action: Action) -> String {
        self.app.keys.name(action)
    }

    pub fn clock(&self, time: Millis, format: &str) -> String {
        let local = jiff::Timestamp::from_millisecond(time).map(|time| self.app.zone.to_datetime(time));
        local.map(|local| local.strftime(format).to_string()).unwrap_or_default()
    }
}

pub(super) fn money(run: &Run, amount: Money) -> String {
    amount.show(run.engine.policy().prices.currency)
}

pub(super) fn cost(run: &Run, cost: Cost) -> String {
    cost.show(run.engine.policy().prices.currency)
}
