//! Whether a run's gates really act. Every screen and command prints this one value.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::view::Condition;
use crate::domain::hook::Hook;
use crate::domain::words::tr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Enforced,
    WarnOnly,
    Off,
    None,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    Armed,
    /// The harness doesn't call this hook, so its gate acts after the fact.
    ArmedInPart(Hook),
    /// Some gate can stop the run, but none of them for what it spends.
    ArmedWithoutFuse,
    WarnOnly,
    GatesOff,
    Disarmed,
    Unguarded,
    LinkDown,
    Unreadable(String),
    /// The plugin has lost its daemon, for this reason.
    DaemonAway(String),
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

impl Protection {
    pub fn level(&self) -> Level {
        match self.state {
            State::Armed | State::ArmedInPart(_) | State::ArmedWithoutFuse => Level::Enforced,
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
            State::ArmedWithoutFuse => tr("NO COST STOP"),
            _ => self.word(),
        }
    }

    /// The word for a header.
    pub fn word(&self) -> &'static str {
        match self.state {
            State::Armed | State::ArmedInPart(_) | State::ArmedWithoutFuse => tr("ARMED"),
            State::WarnOnly => tr("WARN ONLY"),
            State::GatesOff => tr("GATES OFF"),
            State::Disarmed => tr("DISARMED"),
            State::Unguarded | State::LinkDown | State::Unreadable(_) => tr("UNGUARDED"),
            State::DaemonAway(_) => tr("DAEMON AWAY"),
            State::Unseen if self.by == Some(By::Plugin) => tr("PLUGIN UNSEEN"),
            State::Unseen => tr("UNKNOWN"),
            State::CatchingUp => tr("CHECKING"),
        }
    }

    /// What follows `ARMED` where there is room.
    pub fn detail(&self) -> String {
        let how = match self.state {
            _ if self.level() != Level::Enforced => "",
            State::ArmedInPart(_) => tr(" (plugin in part)"),
            _ if self.by == Some(By::Plugin) => tr(" (plugin)"),
            _ => tr(" (wire)"),
        };
        let lack = match self.state {
            State::ArmedWithoutFuse => tr(", no cost stop"),
            _ => "",
        };
        format!("{how}{lack}")
    }

    pub fn reason(&self) -> String {
        let sentence = match &self.state {
            State::Armed if self.by == Some(By::Plugin) => tr("the gates act inside the harness"),
            State::Armed => tr("the gates act over the wire, after the fact"),
            State::ArmedInPart(hook) => hook.lack(),
            State::ArmedWithoutFuse => tr("some gates act, but the cost fuse stops nothing"),
            State::WarnOnly => tr("its settings only warn, and stop nothing"),
            State::GatesOff => tr("its settings turn the gates off"),
            State::Disarmed => tr("an operator has disarmed this run"),
            State::Unguarded => tr("no plugin is loaded, and no console or guard on this machine follows it"),
            State::LinkDown => tr("the link to the harness is down"),
            State::Unreadable(why) => return tr!("the daemon can't see it: {why}", why),
            State::DaemonAway(why) => return tr!("the plugin has lost its daemon: {why}", why),
            State::Unseen => tr("its daemon can't be reached from here"),
            State::CatchingUp => tr("its log or its journal has not been read yet"),
        };
        sentence.to_owned()
    }

    /// As `status --json` and the guard's lines have it.
    pub fn json(&self) -> Value {
        json!({"level": self.level(), "by": self.by, "reason": self.reason()})
    }
}
