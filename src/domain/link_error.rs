//! Why a call to the harness failed. The first line names the cause, a second one the fix.

use super::Millis;
use super::text::one_line;

/// The largest frame or reply. The harness stores a reply three times in one event, so 5 MB of it make 15.
pub const MESSAGE_LIMIT: usize = 256 << 20;
const LOG_IN: &str = "Run `dsh-watch login` and paste the URL that the running `dsh web` printed.";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RpcError {
    #[error("no harness answers at {at} ({cause}).\nStart `dsh web`, or pass the URL that it printed with --url.")]
    Unreachable { at: String, cause: String },
    #[error(
        "the secure connection to {at} failed ({cause}).\nCheck the scheme and the certificate; SSL_CERT_FILE can name your own CA."
    )]
    Tls { at: String, cause: String },
    #[error("the harness at {at} refused the token; it makes a new one at each start.\n{LOG_IN}")]
    WrongToken { at: String },
    #[error("not logged in to the harness at {at}, or the login has expired.\n{LOG_IN}")]
    NotLoggedIn { at: String },
    #[error(
        "the harness at {at} does not trust that host name.\nReach it as 127.0.0.1, through `ssh -L` if it is remote."
    )]
    UntrustedHost { at: String },
    #[error(
        "{at} does not answer like a dsh harness ({what}).\nCheck the address and port that `dsh web` printed. If they are right, upgrade dsh-watch: it knows the wires of dsh 0.1.0, 0.1.5 and 0.2."
    )]
    Foreign { at: String, what: String },
    #[error("the harness takes no steer for that agent now.\nAdd --queue to have the message wait for the next turn.")]
    SteerRefused,
    #[error("the harness refused: {message} ({code})")]
    Refused { code: String, message: String },
    #[error("the harness sent more than {} MiB at once, which is the limit", MESSAGE_LIMIT >> 20)]
    TooLarge,
    #[error("the harness fell silent")]
    Silent(Millis),
    #[error("this process or its machine slept")]
    Slept,
    #[error("{0}")]
    Closed(String),
    /// The way to the harness's machine, or dsh-watch at its far end.
    #[error("{0}")]
    Ssh(String),
    #[error(
        "a proxy before {at} asks for a password, or has refused it.\nGive it in the URL: https://user:password@host/…"
    )]
    ProxyLogin { at: String },
}

impl RpcError {
    pub fn down() -> Self {
        Self::Closed("the link to the harness is down".into())
    }

    pub fn no_such_command() -> Self {
        Self::Closed("this wire has no such command".into())
    }

    pub fn refused(error: &serde_json::Value) -> Self {
        let text = |key: &str| one_line(error[key].as_str().unwrap_or("unknown"), 300);
        Self::Refused { code: text("code"), message: text("message") }
    }

    /// The wires spell a code with and without a family: `session/agent-busy`, `agent-busy`.
    pub fn has_code(&self, wanted: &str) -> bool {
        matches!(self, Self::Refused { code, .. } if code.rsplit('/').next() == Some(wanted))
    }

    /// Why a link is down: with the fix only where trying again can't mend it.
    pub fn outage_words(&self) -> String {
        if matches!(self, Self::NotLoggedIn { .. } | Self::UntrustedHost { .. }) { self.to_string() } else { self.brief() }
    }

    /// The cause alone.
    pub fn brief(&self) -> String {
        self.to_string().lines().next().unwrap_or_default().trim_end_matches('.').to_owned()
    }
}
