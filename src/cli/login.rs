//! `dsh-watch login`.

use std::io::{BufRead, IsTerminal, Read};

use color_eyre::eyre::{Result, bail};

use super::say;
use crate::config::Sources;
use crate::domain::place::{Place, Target};
use crate::domain::secret::Secret;
use crate::harness::access::Access;
use crate::rpc::{Endpoint, Link};
use crate::store;
use crate::store::logins::Logins;
use crate::words::tr;

/// Far more than the harness prints before its URL.
const LOGIN_INPUT_LIMIT: u64 = 1 << 20;

pub async fn run(target: &Target, sources: &Sources) -> Result<()> {
    let endpoint = match &target.place {
        Place::Url(url) if target.name.is_none() || url.0.contains("token=") => Endpoint::parse(&url.0)?,
        Place::Ssh { host, .. } => {
            super::connect(target, sources).await?;
            return say(&tr!("harness-on-host-answers", host = host.as_str()));
        }
        _ => Endpoint::parse(&read_url_line()?)?,
    };
    let earlier = Logins::load(&store::state_dir()?)?.newest().map(|login| login.url.clone());
    let outcome = match earlier.filter(|earlier| *earlier != endpoint.to_string()) {
        None => tr("needs-no-url").to_owned(),
        Some(earlier) => tr!("needs-no-url-and-leaves-earlier", earlier),
    };
    let access = Access::find(Some(endpoint), None, Some(store::state_dir()?))?;
    if access.http.endpoint().token.is_none() {
        if access.http.needs_login().await? {
            bail!(tr("that-url-has-no-token"));
        }
        Link::open(access.http.clone(), drop).await?;
        access.save(Secret(String::new()))?;
        let at = access.http.endpoint();
        return say(&tr!("harness-at-has-no-login-outcome", at, outcome));
    }
    access.log_in().await?;
    Link::open(access.http.clone(), drop).await?;
    say(&tr!("logged-in-to-address-outcome", outcome, address = access.http.endpoint()))
}

/// Up to the line with the URL, so that the harness's output can be piped in while it runs.
fn read_url_line() -> Result<String> {
    if std::io::stdin().is_terminal() {
        return Ok(rpassword::prompt_password(tr("paste-url-that-dsh-web-printed"))?);
    }
    let (mut input, mut read, mut line_start) = (std::io::stdin().lock().take(LOGIN_INPUT_LIMIT), String::new(), 0);
    let has_url = |line: &str| line.contains("token=") || line.contains("dsh web: http");
    while input.read_line(&mut read)? > 0 && !has_url(&read[line_start..]) {
        line_start = read.len();
    }
    Ok(read)
}
