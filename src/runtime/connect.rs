//! Finds the harness and the login for it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use color_eyre::Result;

use crate::domain::text::safe;
use crate::rpc::{Endpoint, Http, RpcError, Secret};
use crate::store::discovery;
use crate::store::logins::{Login, Logins, LoginsError};

/// A harness, and where its login is kept.
#[derive(Clone, Debug)]
pub struct Access {
    pub http: Arc<Http>,
    /// `None` keeps nothing: the demo leaves no trace.
    pub state_dir: Option<PathBuf>,
}

impl Access {
    /// Without `given`: the plugin's discovery file, the newest saved login, or else the harness's default address.
    pub fn find(given: Option<Endpoint>, dsh_home: Option<&Path>, state_dir: Option<PathBuf>) -> Result<Self> {
        let saved = state_dir.as_deref().map(Logins::load).transpose()?;
        let given = given.or_else(|| Endpoint::parse(&discovery::url(dsh_home?)?).ok());
        let endpoint = match given {
            Some(endpoint) => endpoint,
            None => {
                Endpoint::parse(saved.as_ref().and_then(Logins::newest).map_or(Endpoint::DEFAULT, |login| &login.url))?
            }
        };
        let cookie = saved
            .as_ref()
            .and_then(|saved| saved.find(&endpoint.to_string()))
            .map(|login| Secret(login.cookie.clone()));
        Ok(Self { http: Arc::new(Http::new(endpoint, cookie)?), state_dir })
    }

    /// Trades the URL's token for a login that outlives restarts of the harness, and saves it.
    pub async fn log_in(&self) -> Result<()> {
        let Some(token) = &self.http.endpoint.token else { return Ok(()) };
        let cookie = self.http.log_in(token).await?;
        if let Some(state_dir) = &self.state_dir {
            Logins::save(state_dir, Login { url: self.http.endpoint.to_string(), cookie: cookie.0 })?;
        }
        Ok(())
    }

    /// As [`Self::log_in`], but a token from before a restart does no harm while the saved login is good.
    pub async fn log_in_if_needed(&self) -> Result<()> {
        match self.log_in().await {
            Err(error)
                if matches!(error.downcast_ref(), Some(RpcError::WrongToken { .. }))
                    && self.http.is_logged_in().await =>
            {
                Ok(())
            }
            // A full disk must not cost the night its guard.
            Err(error) if matches!(error.downcast_ref(), Some(LoginsError::Io(..))) => {
                let _ = writeln!(std::io::stderr(), "dsh-watch: the login is not saved: {}", safe(&error.to_string()));
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Takes up a login that `dsh-watch login` saved since we started.
    pub fn reload_login(&self) {
        let saved = self.state_dir.as_deref().and_then(|dir| Logins::load(dir).ok());
        if let Some(login) = saved.as_ref().and_then(|saved| saved.find(&self.http.endpoint.to_string())) {
            self.http.set_cookie(Secret(login.cookie.clone()));
        }
    }
}
