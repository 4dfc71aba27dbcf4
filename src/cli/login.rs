//! `dsh-watch login`.

use std::io::{BufRead, IsTerminal, Read};

use color_eyre::eyre::{Result, bail};

use super::print;
use crate::config::Sources;
use crate::domain::place::{Place, Target};
use crate::domain::secret::Secret;
use crate::harness::access::Access;
use crate::rpc::{Endpoint, Link};
use crate::store;
use crate::store::logins::Logins;

/// Far more than the harness prints before its URL.
const LOGIN_INPUT_LIMIT: u64 = 1 << 20;

pub async fn run(target: &Target, sources: &Sources) -> Result<()> {
    let endpoint = match &target.place {
        Place::Url(url) if target.name.is_none() || url.0.contains("token=") => Endpoint::parse(&url.0)?,
        Place::Ssh { host, .. } => {
            super::connect(target, sources).await?;
            return print(&format!("The harness on {} answers. Over SSH it needs no login.\n", host.as_str()));
        }
        _ => Endpoint::parse(&read_url_line()?)?,
    };
    let earlier = Logins::load(&store::state_dir()?)?.newest().map(|login| login.url.clone());
    let outcome = match earlier.filter(|earlier| *earlier != endpoint.to_string()) {
        None => "From now on `dsh-watch` needs no URL.".to_owned(),
        Some(earlier) => format!(
            "From now on `dsh-watch` needs no URL for it, and no longer goes to {earlier}.\nTo see both, give each a [harnesses.NAME] table with its url in config.toml."
        ),
    };
    let access = Access::find(Some(endpoint), None, Some(store::state_dir()?))?;
    if access.http.endpoint().token.is_none() {
        if access.http.needs_login().await? {
            bail!("that URL has no token.\nPaste the whole line that `dsh web` printed, with its ?token=… part.");
        }
        Link::open(access.http.clone(), drop).await?;
        access.save(Secret(String::new()))?;
        let at = access.http.endpoint();
        return print(&format!("The harness at {at} has no login. {outcome}\n"));
    }
    access.log_in().await?;
    Link::open(access.http.clone(), drop).await?;
    print(&format!("Logged in to {}. {outcome}\n", access.http.endpoint()))
}

/// Up to the line with the URL, so that the harness's output can be piped in while it runs.
fn read_url_line() -> Result<String> {
    if std::io::stdin().is_terminal() {
        return Ok(rpassword::prompt_password("Paste the URL that `dsh web` printed (it stays hidden): ")?);
    }
    let (mut input, mut read, mut line_start) = (std::io::stdin().lock().take(LOGIN_INPUT_LIMIT), String::new(), 0);
    let has_url = |line: &str| line.contains("token=") || line.contains("dsh web: http");
    while input.read_line(&mut read)? > 0 && !has_url(&read[line_start..]) {
        line_start = read.len();
    }
    Ok(read)
}
