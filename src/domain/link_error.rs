//! Why a call to the harness failed. The first line names the cause, a second one the fix.

use super::Millis;
use super::text::one_line;
use crate::words::tr;

/// The largest frame or reply. The harness stores a reply three times in one event, so 5 MB of it make 15.
pub const MESSAGE_LIMIT: usize = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RpcError {
    #[error("{}", tr!("no-harness-answers", at, cause))]
    Unreachable { at: String, cause: String },
    /// It takes the connection, and sends no greeting.
    #[error("{}", tr!("no-harness-answers", at, cause = tr("it-stays-silent")))]
    Mute { at: String },
    #[error("{}", tr!("secure-connection-to-at-failed", at, cause))]
    Tls { at: String, cause: String },
    #[error("{}", tr!("harness-at-refused-token", at))]
    WrongToken { at: String },
    #[error("{}", tr!("not-logged-in-to-harness", at))]
    NotLoggedIn { at: String },
    #[error("{}", tr!("harness-at-does-not-trust", at))]
    UntrustedHost { at: String },
    #[error("{}", tr!("proxy-before-at-asks-for-password", at))]
    ProxyLogin { at: String },
    #[error("{}", tr!("at-does-not-answer-like-dsh-harness", at, what))]
    Foreign { at: String, what: Oddity },
    /// Where the method has had several names, `method` lists all that were tried.
    #[error("{}", tr!("harness-has-no-method", method))]
    NoSuchMethod { method: String },
    #[error("{}", tr("harness-takes-no-steer"))]
    SteerRefused,
    #[error("{}", tr!("harness-refused-message-code", message, code))]
    Refused { code: String, message: String },
    #[error("{}", tr!("no-such-slash-command", name, known))]
    NoSuchSlashCommand { name: String, known: String },
    /// In the command's own words.
    #[error("{0}")]
    SlashCommandFailed(String),
    #[error("{}", tr!("harness-refused-message-code", message = tr("that-request-is-settled-already"), code = "not-pending"))]
    SettledAlready,
    #[error("{}", tr!("harness-refused-message-code", message = tr("it-does-not-take-that-as-answer"), code))]
    AnswerRefused { code: String },
    #[error("{}", tr!("harness-sent-more-than-limit-mib", limit = MESSAGE_LIMIT >> 20))]
    TooLarge,
    #[error("{}", tr("harness-fell-silent"))]
    Silent(Millis),
    #[error("{}", tr("this-process-or-its-machine-slept"))]
    Slept,
    #[error("{}", tr("link-to-harness-is-down"))]
    Down,
    #[error("{}", tr("connection-was-closed"))]
    SocketClosed,
    #[error("{}", tr("harness-ended-stream"))]
    StreamEnded,
    #[error("{}", tr("this-wire-has-no-such-command"))]
    NoSuchCommand,
    #[error("{}", tr!("its-copy-cant-be-written-error", error))]
    CopyNotWritten { error: String },
    #[error("{}", tr("connection-to-plugin-changed"))]
    PluginChanged,
    #[error("{}", tr("session-is-not-loaded"))]
    NotLoaded,
    #[error("{}", tr("you-stopped-it"))]
    StoppedByOperator,
    #[error(transparent)]
    Ssh(#[from] SshError),
    /// In the words of a library or of the system.
    #[error("{0}")]
    Other(String),
}

/// What shows that a server is no dsh harness.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Oddity {
    #[error("{}", tr("no-greeting-on-its-socket"))]
    NoGreeting,
    #[error("{}", tr("it-has-none-of-known-methods"))]
    NoKnownMethod,
    #[error("{}", tr("its-reply-is-not-text"))]
    NotText,
    #[error("{}", tr!("its-reply-to-method-is-unreadable", method))]
    UnreadableReply { method: String },
    #[error("HTTP {0}")]
    Status(String),
}

/// A fault on the way to the harness's machine, or of dsh-watch at its far end. `last` is the last line of `ssh`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SshError {
    #[error("{}", tr("ssh-cant-be-run"))]
    NoProgram,
    #[error("{}", tr!("no-socket-can-be-made-for-ssh", error))]
    NoSocket { error: String },
    #[error("{}", tr!("host-gives-no-answer-over-ssh", host))]
    NoAnswer { host: String },
    #[error("{}", tr!("ssh-link-to-host-has-ended", host))]
    Ended { host: String },
    #[error("{}", tr!("version-mismatch-plugin-on-host", host))]
    TooOld { host: String },
    #[error("{}", tr!("version-mismatch-dsh-watch-on-host", host))]
    TooNew { host: String },
    #[error("{}", tr!("version-mismatch-answer-of-dsh-watch", host))]
    Unreadable { host: String },
    #[error("{}", tr!("dsh-watch-plugin-is-not-installed", host))]
    NoPlugin { host: String },
    #[error("{}", tr!("dsh-watch-on-host", host))]
    Moved { host: String },
    #[error("{}", tr!("host-key-of-has-changed", host))]
    HostKeyChanged { host: String },
    #[error("{}", tr!("host-key-of-is-unknown", host))]
    HostKeyUnknown { host: String },
    #[error("{}", tr!("host-has-taken-no-key", host, last))]
    KeyRefused { host: String, last: String },
    #[error("{}", tr!("ssh-to-host-failed", host, last = last.as_deref().unwrap_or(tr("it-gave-no-reason"))))]
    Failed { host: String, last: Option<String> },
    /// `why` is in the words of dsh-watch on that machine.
    #[error("{}", tr!("on-host-why", host, why))]
    FarEnd { host: String, why: String },
}

impl RpcError {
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
        if matches!(self, Self::NotLoggedIn { .. } | Self::UntrustedHost { .. }) {
            self.to_string()
        } else {
            self.brief()
        }
    }

    /// The cause alone.
    pub fn brief(&self) -> String {
        self.to_string().lines().next().unwrap_or_default().trim_end_matches(['.', '。']).to_owned()
    }
}
