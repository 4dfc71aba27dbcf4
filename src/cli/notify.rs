//! `dsh-watch notify test`, and the trial by which it, `doctor` and `setup` tell how each channel fares.

use std::time::Duration;

use color_eyre::eyre::{Result, bail};
use tokio::time::timeout;

use super::say_tagged;
use crate::client::line::{Line, silent_daemon};
use crate::config::Sources;
use crate::delivery::error::CallError;
use crate::delivery::letter::Purpose;
use crate::protocol::{Ask, ChannelTrial, DaemonStatus, Reply, Role};
use crate::words::tr;

/// A channel may have one call to finish before it takes the trial.
const TRIED_WITHIN: Duration = Duration::from_secs(45);

pub async fn test(sources: &Sources) -> Result<()> {
    if sources.load()?.notify.channels().is_empty() {
        bail!(tr("no-channel"));
    }
    let mut line = Line::to_machine(sources.files()).await?;
    let status = line.status().await?;
    let is_guarding = lasting_role(&status).is_some() || status.harnesses.iter().any(|harness| harness.guarded);
    let tried = try_channels(&mut line, Purpose::Test, None).await?;
    tell(&tried)?;
    if !is_guarding {
        say_tagged("note", &tr!("but-at-night-why", why = tr("no-sender")))?;
    }
    match tried.iter().filter(|trial| trial.failure.is_some()).count() {
        0 => Ok(()),
        failed => bail!(tr!("what-failed", what = tr!("n-channels", count = failed))),
    }
}

/// What keeps the daemon watching at night. A plugin counts as a guard.
pub fn lasting_role(status: &DaemonStatus) -> Option<Role> {
    let has_client = |role| status.clients.iter().any(|client| client.kind == role);
    let has_plugin = status.harnesses.iter().any(|harness| harness.plugin && harness.address.is_some());
    if has_plugin || has_client(Role::Guard) {
        Some(Role::Guard)
    } else {
        has_client(Role::Console).then_some(Role::Console)
    }
}

pub async fn try_channels(line: &mut Line, purpose: Purpose, button: Option<&str>) -> Result<Vec<ChannelTrial>> {
    line.send(&Ask::Trial { purpose, button: button.map(String::from) });
    match timeout(TRIED_WITHIN, line.receive()).await {
        Ok(Some(Reply::Tried(tried))) => Ok(tried),
        _ => Err(silent_daemon()),
    }
}

pub fn tell(tried: &[ChannelTrial]) -> Result<()> {
    tried.iter().try_for_each(|ChannelTrial { channel, failure, .. }| match failure {
        None => say_tagged("ok", &tr!("channel-sent-by-daemon", channel)),
        Some(why) => say_tagged("FAIL", &failure_words(channel, why)),
    })
}

pub fn failure_words(channel: &str, why: &CallError) -> String {
    tr!("channel-tried-by-daemon-why-check", channel, why)
}
