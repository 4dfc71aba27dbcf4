//! What the daemon's log says of the supervisor's inputs and outputs.

use tracing::{debug, info, warn};

use crate::checkpoint::jobs::Done;
use crate::domain::link::{FeedEvent, LinkEvent};
use crate::domain::queue::Launched;
use crate::follow::Read;
use crate::protocol::plugin::Outgoing;
use crate::protocol::{Opening, Reply};
use crate::supervisor::messages::{Input, Output};

pub fn input(input: &Input) {
    match input {
        Input::Opened(connection, Opening::Plugin { pid, .. }) => info!(connection, pid, "plugin connected"),
        Input::Link(harness, LinkEvent::Up(greeting)) => info!(harness, release = greeting.peer.name, "connected"),
        Input::Link(harness, LinkEvent::Down(why)) => debug!(harness, why = why.brief(), "link down"),
        Input::Read(_, Read::Feed { agent, event: FeedEvent::Unreadable(why), .. }) => {
            warn!(?agent, why = why.brief(), "log unreadable")
        }
        Input::Read(_, Read::Feed { agent, event: FeedEvent::Rewound(_), .. }) => warn!(?agent, "log rewound"),
        Input::Read(root, Read::History { outcome, .. }) => debug!(?root, failed = outcome.is_err(), "history read"),
        Input::Executed(root, command, outcome) => {
            info!(?root, command = command.name(), error = outcome.as_ref().err().map(|why| why.brief()), "executed");
        }
        Input::Launched(root, Launched::Interrupted(why)) => warn!(?root, why = why.brief(), "start interrupted"),
        Input::Launched(root, Launched::Refused(why)) => warn!(?root, %why, "task not started"),
        Input::Launched(root, Launched::Begun) => info!(?root, "task started"),
        Input::Called(channel, _, outcome) => info!(channel, failed = outcome.is_err(), "channel called"),
        Input::Checkpoint(Done::Taken(root, Err(why))) => warn!(?root, %why, "no checkpoint"),
        Input::Checkpoint(Done::Rewound(root, outcome)) => info!(?root, failed = outcome.is_err(), "rewound"),
        Input::Settings(files, _) => info!(config = ?files.config, "settings loaded"),
        Input::ClockSet(by) => warn!(by, "the clock was set"),
        _ => {}
    }
}

pub fn output(output: &Output) {
    match output {
        Output::Append(root, entry) => info!(?root, action = serde_json::json!(entry)["action"].as_str(), "entry"),
        Output::OpenLink(harness, location) => debug!(harness, address = location.address, "opening the link"),
        Output::Reconnect(harness) => warn!(harness, "reconnecting after a sleep"),
        Output::CloseLink(harness) => info!(harness, "harness no longer needed"),
        Output::ToPlugin(connection, Outgoing::Drill { .. }) => info!(connection, "drill begun"),
        Output::ToPlugin(connection, Outgoing::Strike) => info!(connection, "drill struck"),
        Output::ReadJournal(root) => debug!(?root, "reading the journal"),
        Output::ToClient(_, Reply::Wakeup(announcement)) => debug!(mark = ?announcement.mark, "wake-up due"),
        _ => {}
    }
}
