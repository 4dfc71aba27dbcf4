//! Which harnesses a call is about, and running a command on the machine of one.

use std::io::Write;

use color_eyre::eyre::{Result, bail};

use super::args::Args;
use super::{WrongCall, access, print};
use crate::config::LiveSettings;
use crate::config::Sources;
use crate::domain::place::{Place, SshHost, Target};
use crate::domain::secret::Secret;
use crate::domain::text::{one_line, safe};
use crate::rpc::bridge::{Ask, Ran};
use crate::rpc::{Endpoint, Tunnel};
use crate::store;
use crate::words::tr;

/// The one that a flag picks, if any does.
pub fn picked(args: &Args, sources: &Sources) -> Result<Option<Target>> {
    let url = args.url.as_deref().filter(|url| !url.trim().is_empty());
    let place = match (&args.ssh, &args.harness, url) {
        _ if args.here => Place::Usual,
        (Some(host), ..) => {
            let wrong = || WrongCall(tr!("ssh-host-is-no-give", host = one_line(host, 60)));
            Place::Ssh { host: SshHost::parse(host).ok_or_else(wrong)?, dsh_home: None }
        }
        (_, Some(name), _) => {
            let mut named = named(sources);
            let is_it =
                |target: &Target| target.name.as_ref().is_some_and(|other| other.to_lowercase() == name.to_lowercase());
            if let Some(at) = named.iter().position(is_it) {
                return Ok(Some(named.swap_remove(at)));
            }
            // A fault in the config is the likelier cause.
            sources.load()?;
            let names = Vec::from_iter(named.into_iter().filter_map(|target| target.name)).join(", ");
            let known = if names.is_empty() {
                tr("add-harnesses-name-table-to-config-toml").into()
            } else {
                tr!("there-are-names", names)
            };
            bail!(WrongCall(tr!("no-harness-is-named-name-known", known, name = one_line(name, 60))))
        }
        (.., Some(url)) => Endpoint::parse(url).map(|_| Place::Url(Secret(url.into())))?,
        _ => return Ok(None),
    };
    Ok(Some(Target { name: None, place }))
}

/// All that the config names, or else the usual one.
pub fn all(sources: &Sources) -> Vec<Target> {
    Some(named(sources)).filter(|named| !named.is_empty()).unwrap_or_else(|| vec![Target::default()])
}

fn named(sources: &Sources) -> Vec<Target> {
    LiveSettings::load_anyhow(&sources.without_flags(), store::state_dir().ok())
        .map(|settings| settings.config.harnesses)
        .unwrap_or_default()
}

/// Runs this very call on the target's machine, for a command that is about that machine's files.
pub async fn run_there(target: &Target, sources: &Sources) -> Result<()> {
    let (access, mut words, mut arguments) = (access(target, sources)?, std::env::args().skip(1), Vec::new());
    while let Some(word) = words.next() {
        match word.split_once('=').map_or(&*word, |(flag, _)| flag) {
            "--ssh" | "--harness" if word.contains('=') => {}
            "--ssh" | "--harness" => drop(words.next()),
            _ => arguments.push(word),
        }
    }
    let Some(tunnel) = access.http.tunnel() else { return Ok(()) };
    let ran: Ran = tunnel.call(&Ask::Run { arguments }).await?;
    print(&ran.stdout)?;
    end_as(tunnel, &ran)
}

pub fn is_over_ssh(target: &Target) -> bool {
    matches!(target.place, Place::Ssh { .. })
}

/// Passes on the standard error and the exit code of a call on the far machine.
pub fn end_as(tunnel: &Tunnel, Ran { code, stderr, .. }: &Ran) -> Result<()> {
    let why = tr!("on-host-why", host = tunnel.host.as_str(), why = stderr.trim().trim_start_matches("dsh-watch: "));
    match code {
        0 => Ok(std::io::stderr().write_all(safe(stderr).as_bytes())?),
        2 => bail!(WrongCall(why)),
        _ => bail!(why),
    }
}
