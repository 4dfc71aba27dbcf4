//! Finds the harness and the login for it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use color_eyre::Result;

use crate::domain::SessionId;
use crate::domain::place::{Place, Target};
use crate::domain::secret::Secret;
use crate::domain::text::safe;
use crate::follow::sessions::Sessions;
use crate::protocol::Location;
use crate::rpc::{Endpoint, Http, Link, RpcError, Tunnel};
use crate::store::logins::{Login, Logins, LoginsError};
use crate::store::{discovery, sessions_in};
use crate::words::tr;

/// A harness, and where its login is kept.
#[derive(Clone, Debug)]
pub struct Access {
    pub http: Arc<Http>,
    /// That of its table in the config.
    pub name: Option<String>,
    /// `None` keeps nothing: the demo leaves no trace.
    pub state_dir: Option<PathBuf>,
    dsh_home: Option<PathBuf>,
    /// The discovery file has named this harness, so it can tell of its next address too.
    is_discoverable: bool,
}

impl Access {
    pub fn to(Target { name, place }: &Target, dsh_home: Option<&Path>, state_dir: Option<PathBuf>) -> Result<Self> {
        let access = match place {
            Place::Usual => Self::find(None, dsh_home, state_dir)?,
            Place::Url(url) => Self::find(Some(Endpoint::parse(&url.0)?), dsh_home, state_dir)?,
            Place::Ssh { host, dsh_home } => {
                let http = Http::through(Tunnel::new(host.clone(), dsh_home.clone())?)?.into();
                Self { http, name: None, state_dir, dsh_home: None, is_discoverable: false }
            }
        };
        Ok(Self { name: name.clone(), ..access })
    }

    /// What `harness` is in JSON: its name, or else its address.
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.http.endpoint().to_string())
    }

    /// For a daemon, once this is logged in.
    pub fn location(&self) -> Location {
        let endpoint = self.http.endpoint();
        let (url, cookie) = (Secret(endpoint.url("")), self.http.cookie());
        Location { address: endpoint.place(), url, cookie, name: self.name.clone() }
    }

    /// Without `given`: the plugin's discovery file, the newest saved login, or else the harness's default address.
    pub fn find(given: Option<Endpoint>, dsh_home: Option<&Path>, state_dir: Option<PathBuf>) -> Result<Self> {
        let saved = state_dir.as_deref().map(Logins::load).transpose()?;
        let given = given.or_else(|| discovered(dsh_home?));
        let mut endpoint = match given {
            Some(endpoint) => endpoint,
            None => {
                Endpoint::parse(saved.as_ref().and_then(Logins::newest).map_or(Endpoint::DEFAULT, |login| &login.url))?
            }
        };
        let login = saved.as_ref().and_then(|saved| saved.find(&endpoint.to_string()));
        endpoint.credentials = endpoint.credentials.or_else(|| login?.credentials.clone().map(Secret));
        let cookie = login.map(|login| Secret(login.cookie.clone()));
        let http = Arc::new(Http::new(endpoint, cookie)?);
        let mut access =
            Self { http, name: None, state_dir, dsh_home: dsh_home.map(Path::to_owned), is_discoverable: false };
        access.compare_with_discovery();
        Ok(access)
    }

    /// Trades the URL's token for a login that outlives restarts of the harness, and saves it.
    pub async fn log_in(&self) -> Result<()> {
        match &self.http.endpoint().token {
            Some(token) => self.log_in_with(token).await,
            None => Ok(self.http.open_tunnel().await?),
        }
    }

    async fn log_in_with(&self, token: &Secret) -> Result<()> {
        self.http.log_in(token).await?.map_or(Ok(()), |cookie| self.save(cookie))
    }

    /// Makes this the harness that is used when no URL is given.
    pub fn save(&self, cookie: Secret) -> Result<()> {
        if let Some(state_dir) = &self.state_dir {
            let endpoint = self.http.endpoint();
            let (url, credentials) = (endpoint.to_string(), endpoint.credentials.map(|credentials| credentials.0));
            Logins::save(state_dir, Login { url, cookie: cookie.0, credentials })?;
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
                let _ = writeln!(std::io::stderr(), "dsh-watch: {}", safe(&tr!("login-is-not-saved-error", error)));
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Logs in, and gives the harness's sessions.
    pub async fn listed(&self) -> Result<Sessions> {
        self.log_in_if_needed().await?;
        Ok(Link::greet_once(&self.http).await?.listings.into_iter().collect())
    }

    /// Notes whether the plugin's discovery file is about our harness. It may be about another one on this machine,
    /// while ours is at the far end of a tunnel.
    pub fn compare_with_discovery(&mut self) {
        self.is_discoverable =
            self.is_discoverable || self.discovered().is_some_and(|found| found.is_same_place(&self.http.endpoint()));
    }

    /// Our harness's home, if that is on this machine. `sessions` are some of those that the harness lists.
    pub fn local_home<'a>(&self, mut sessions: impl Iterator<Item = &'a SessionId>) -> Option<&Path> {
        self.discovered_home().or_else(|| self.dsh_home.as_deref().filter(|home| sessions.any(sessions_in(home))))
    }

    /// The same, by the plugin's discovery file alone.
    pub fn discovered_home(&self) -> Option<&Path> {
        self.dsh_home.as_deref().filter(|_| self.is_discoverable)
    }

    /// After a failed connect: follows the harness to a new port, and takes up a newer login. Returns a new address.
    pub fn look_again(&mut self, why: &RpcError) -> Option<String> {
        self.compare_with_discovery();
        let found = self.discovered().filter(|_| self.is_discoverable);
        let moved = found.clone().filter(|found| !found.is_same_place(&self.http.endpoint()));
        moved.iter().for_each(|moved| self.http.move_to(moved.clone()));
        // A harness that is upgraded overnight may want a login for the first time.
        if moved.is_some() || matches!(why, RpcError::NotLoggedIn { .. }) {
            let saved = self.state_dir.as_deref().and_then(|dir| Logins::load(dir).ok());
            if let Some(login) = saved.as_ref().and_then(|saved| saved.find(&self.http.endpoint().to_string())) {
                self.http.set_cookie(Secret(login.cookie.clone()));
            }
            if let Some(token) = found.and_then(|found| found.token) {
                let access = self.clone();
                tokio::spawn(async move { access.log_in_with(&token).await });
            }
        }
        moved.map(|moved| moved.to_string())
    }

    fn discovered(&self) -> Option<Endpoint> {
        discovered(self.dsh_home.as_deref()?)
    }
}

fn discovered(dsh_home: &Path) -> Option<Endpoint> {
    Endpoint::parse(&discovery::url(dsh_home)?).ok()
}
