//! Finds the daemon that answers for a harness: the one that its plugin asks, or else this machine's.

use std::path::PathBuf;

use color_eyre::Result;

use super::line::{Line, silent_daemon};
use crate::board::Board;
use crate::daemon::launch::{self, Found};
use crate::harness::access::Access;
use crate::protocol::plugin::DaemonState;
use crate::protocol::{Files, Greeting, Opening, PROTOCOL};
use crate::rpc::bridge::Ask;
use crate::rpc::plugin_state;
use crate::system::clock::now;

#[derive(Clone, Debug)]
pub struct Dialer {
    pub access: Access,
    pub files: Files,
}

impl Dialer {
    pub fn new(access: Access, files: Files) -> Self {
        Self { access, files }
    }

    pub fn unreached(&self, why: String) -> Board {
        Board::unreached(self.access.name.clone(), self.access.http.endpoint().to_string(), why, now())
    }

    /// Fails where the harness doesn't answer, and then starts no daemon.
    pub async fn dial(&self) -> Result<Line> {
        if let Some(tunnel) = self.access.http.tunnel() {
            let (greeting, stream) = tunnel.in_time(tunnel.converse::<Greeting>(&Ask::Daemon)).await?;
            if greeting.protocol != PROTOCOL {
                return Err(tunnel.mismatch().into());
            }
            return Line::over(stream, greeting, true).opened().await.ok_or_else(silent_daemon);
        }
        match self.dial_plugin().await? {
            Some(line) => Ok(line),
            None => self.dial_here().await,
        }
    }

    /// The line to the daemon that the harness's plugin asks, if it has one that can be reached.
    pub async fn dial_plugin(&self) -> Result<Option<Line>> {
        if plugin_state(&self.access.http).await?.is_none_or(|state| state.daemon != DaemonState::Up) {
            return Ok(None);
        }
        if let Some(line) = self.dial_plugged_here().await? {
            return Ok(Some(line));
        }
        // A proxy may keep the route from us. This machine's daemon then shows what it can see over the wire.
        let Some(line) = Line::on_route(&self.access.http).await.ok().flatten() else { return Ok(None) };
        Ok(match launch::find(&self.state_dir()?).await {
            Found::Running(own) if own.greeting == line.greeting => {
                Line::local(*own, &self.opening(true)).await.or(Some(line))
            }
            _ => Some(line),
        })
    }

    /// The line to this machine's daemon, if the harness's plugin is connected to that. It needs no login.
    pub async fn dial_plugged_here(&self) -> Result<Option<Line>> {
        let state_dir = self.state_dir()?;
        if self.access.http.tunnel().is_some() || matches!(launch::find(&state_dir).await, Found::Nothing) {
            return Ok(None);
        }
        Ok(Line::local(launch::connect(&state_dir).await?, &self.opening(true)).await)
    }

    /// This machine's daemon takes the harness whether or not that answers.
    pub async fn dial_here(&self) -> Result<Line> {
        Line::start(&self.state_dir()?, &self.opening(false)).await
    }

    fn state_dir(&self) -> std::io::Result<PathBuf> {
        self.access.state_dir.clone().map_or_else(crate::store::state_dir, Ok)
    }

    fn opening(&self, only_plugged: bool) -> Opening {
        Opening::Harness { location: Some(self.access.location()), files: self.files.clone(), only_plugged }
    }
}
