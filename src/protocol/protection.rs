//! Whether a run's gates really act. Every screen and command prints this one value.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::plugin::Trouble;
use super::view::Condition;
use crate::domain::lack::Lack;
use crate::words::tr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Enforced,
    Partial,
    WarnOnly,
    Off,
    None,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    Armed,
    /// Some gate acts late or not at all, for the gravest of the harness's lacks.
    ArmedInPart(Lack),
    /// Some gate can stop the run, but none of them for what it spends.
    ArmedWithoutFuse,
    WarnOnly,
    GatesOff,
    Disarmed,
    Unguarded,
    LinkDown,
    Unreadable(String),
    /// The plugin has lost its daemon, for this reason.
    DaemonAway(Trouble),
    /// The run may be well guarded, but that can't be seen from here.
    Unseen,
    /// A moment's state, until the run's log and its journal have been read.
    CatchingUp,
}

/// For whose sake, and in which way, the daemon guards a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum By {
    Plugin,
    Guard,
    Console,
    /// Over the wire until the run rests, since its console or guard is gone.
    Daemon,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Protection {
    pub state: State,
    pub by: Option<By>,
}

impl Default for Protection {
    fn default() -> Self {
        Self { state: State::Unseen, by: None }
    }
}

impl Protection {
    pub fn level(&self) -> Level {
        match self.state {
            State::Armed | State::ArmedWithoutFuse => Level::Enforced,
            State::ArmedInPart(_) => Level::Partial,
            State::WarnOnly => Level::WarnOnly,
            State::GatesOff | State::Disarmed => Level::Off,
            State::Unguarded | State::LinkDown | State::Unreadable(_) | State::DaemonAway(_) => Level::None,
            State::Unseen | State::CatchingUp => Level::Unknown,
        }
    }

    /// Whether a list should point it out. An idle run needs no guard, but stays disarmed for its next turn.
    pub fn needs_mention(&self, condition: Condition) -> bool {
        self.is_lacking() && (!condition.is_idle() || self.state == State::Disarmed)
    }

    /// Whether a runaway bill would not be stopped, as far as is known.
    pub fn is_lacking(&self) -> bool {
        self.level() != Level::Enforced || self.state == State::ArmedWithoutFuse
    }

    /// What a list or a status bar says of a run that [needs a mention](Self::needs_mention).
    pub fn mention(&self) -> &'static str {
        match self.state {
            State::ArmedWithoutFuse => tr("no-cost-stop"),
            _ => self.word(),
        }
    }

    /// The word for a header.
    pub fn word(&self) -> &'static str {
        match self.state {
            State::Armed | State::ArmedWithoutFuse => tr("ARMED"),
            State::ArmedInPart(_) => tr("PARTIAL"),
            State::WarnOnly => tr("warn-only"),
            State::GatesOff => tr("gates-off"),
            State::Disarmed => tr("DISARMED"),
            State::Unguarded | State::LinkDown | State::Unreadable(_) => tr("UNGUARDED"),
            State::DaemonAway(_) => tr("daemon-away"),
            State::Unseen if self.by == Some(By::Plugin) => tr("plugin-unseen"),
            State::Unseen => tr("UNKNOWN"),
            State::CatchingUp => tr("CHECKING"),
        }
    }

    /// What follows `ARMED` where there is room.
    pub fn detail(&self) -> String {
        let how = match self.state {
            _ if self.level() != Level::Enforced => "",
            _ if self.by == Some(By::Plugin) => tr("plugin-suffix"),
            _ => tr("wire-suffix"),
        };
        let lack = match self.state {
            State::ArmedWithoutFuse => tr("no-cost-stop-suffix"),
            _ => "",
        };
        format!("{how}{lack}")
    }

    pub fn reason(&self) -> String {
        let sentence = match &self.state {
            State::Armed if self.by == Some(By::Plugin) => tr("gates-act-inside-harness"),
            State::Armed => tr("gates-act-over-wire-after-fact"),
            State::ArmedInPart(lack) => return lack.to_string(),
            State::ArmedWithoutFuse => tr("some-gates-act"),
            State::WarnOnly => tr("its-settings-only-warn"),
            State::GatesOff => tr("its-settings-turn-gates-off"),
            State::Disarmed => tr("operator-has-disarmed-this-run"),
            State::Unguarded => tr("no-plugin-is-loaded"),
            State::LinkDown => tr("link-to-harness-is-down"),
            State::Unreadable(why) => return tr!("daemon-cant-see-it-why", why),
            State::DaemonAway(why) => return tr!("plugin-has-lost-its-daemon-why", why),
            State::Unseen => tr("its-daemon-cant-be-reached-from-here"),
            State::CatchingUp => tr("its-log-or-journal"),
        };
        sentence.to_owned()
    }

    /// As `status --json` and the guard's lines have it.
    pub fn json(&self) -> Value {
        json!({"level": self.level(), "by": self.by, "reason": self.reason()})
    }
}
