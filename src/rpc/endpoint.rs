//! Where a harness is, from the line that `dsh web` prints.

use std::fmt;

use url::{Host, Position, Url};

use crate::domain::secret::Secret;
use crate::words::tr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// Scheme, host, port and any path of a reverse proxy; it ends in a slash.
    base: Url,
    pub token: Option<Secret>,
    /// The user and password for a proxy, as they stand in a URL.
    pub credentials: Option<Secret>,
    /// What people know it by, where `base` is an address on another machine.
    shown: Option<String>,
}

/// It doesn't quote the input, which may hold a token.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("{}", tr("that-is-not-harness-url"))]
pub struct NotAUrl;

impl Endpoint {
    pub const DEFAULT: &str = "http://127.0.0.1:3080";

    /// Takes a URL, `host:port`, or pasted output of the harness with the URL somewhere in it.
    pub fn parse(text: &str) -> Result<Self, NotAUrl> {
        let words =
            || text.split_whitespace().map(|word| word.trim_matches(['"', '\'', '<', '>', '(', ')', '\u{feff}']));
        let urls = || words().filter(|word| word.contains("://"));
        let url = match urls().find(|url| url.contains("token=")).or_else(|| urls().next()) {
            Some(url) => url.to_owned(),
            None if words().count() == 1 && text.contains(':') => format!("http://{}", words().collect::<String>()),
            None => return Err(NotAUrl),
        };
        let mut base = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(NotAUrl)?;
        let token = base.query_pairs().find(|(key, _)| key == "token").map(|(_, token)| Secret(token.into_owned()));
        base.set_query(None);
        base.set_fragment(None);
        let credentials = Some(Secret(base[Position::BeforeUsername..Position::AfterPassword].to_owned()));
        let credentials = credentials.filter(|credentials| !credentials.0.is_empty());
        base.set_username("").and(base.set_password(None)).map_err(|()| NotAUrl)?;
        base.set_path(&format!("{}/", base.path().trim_end_matches('/')));
        Ok(Self { base, token, credentials, shown: None })
    }

    pub(super) fn shown_as(self, shown: String) -> Self {
        Self { shown: Some(shown), ..self }
    }

    pub fn socket_addresses(&self) -> std::io::Result<Vec<std::net::SocketAddr>> {
        self.base.socket_addrs(|| None)
    }

    /// `localhost` and `127.0.0.1` are one place.
    pub fn is_same_place(&self, other: &Self) -> bool {
        self.base == other.base || (self.is_loopback() && other.is_loopback() && self.base.port() == other.base.port())
    }

    /// The address, spelled in one way whether it has `localhost` or `127.0.0.1`.
    pub fn place(&self) -> String {
        let mut base = self.base.clone();
        if base.host_str() == Some("localhost") {
            let _ = base.set_host(Some("127.0.0.1"));
        }
        base.as_str().trim_end_matches('/').into()
    }

    /// With a proxy's password, if it has one.
    pub fn url(&self, path: &str) -> String {
        // The HTTP client takes them out of the URL again, and sends them as basic authentication.
        let login = self.credentials.as_ref().map(|credentials| format!("{}@", credentials.0)).unwrap_or_default();
        format!("{}{login}{}{path}", &self.base[..Position::BeforeHost], &self.base[Position::BeforeHost..])
    }

    pub(super) fn is_tls(&self) -> bool {
        self.base.scheme() == "https"
    }

    pub(super) fn is_loopback(&self) -> bool {
        match self.base.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }
}

/// The address alone, never the token or a password.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.shown.as_deref().unwrap_or(self.base.as_str().trim_end_matches('/')))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_found_however_it_was_pasted() {
        for (text, address, token) in [
            ("http://127.0.0.1:3080/?token=abc", "http://127.0.0.1:3080", Some("abc")),
            ("dsh web: http://127.0.0.1:9/?token=a-b_c\r\n", "http://127.0.0.1:9", Some("a-b_c")),
            ("see https://example.com/x\n\ndsh web: HTTP://LocalHost:9/?token=T", "http://localhost:9", Some("T")),
            ("\u{feff}'https://u:p@example.com/dsh/?token=t#x'", "https://example.com/dsh", Some("t")),
            ("localhost:4000", "http://localhost:4000", None),
        ] {
            let endpoint = Endpoint::parse(text).unwrap();
            assert_eq!((endpoint.to_string().as_str(), endpoint.token.map(|t| t.0).as_deref()), (address, token));
        }
        for text in ["", "just-a-token", "ftp://example.com", "http://", "two words:1"] {
            assert_eq!(Endpoint::parse(text), Err(NotAUrl), "{text}");
        }
    }
}
