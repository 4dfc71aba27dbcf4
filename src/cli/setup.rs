//! `dsh-watch setup`: from nothing to a guarded night. All questions come before anything is changed or sent.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use color_eyre::eyre::{Result, bail, eyre};
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;
use tokio::time::{Instant, sleep, timeout};

use super::args::SetupArgs;
use super::{WrongCall, drill, notify, plugin, print, say, say_tagged};
use crate::client::line::Line;
use crate::config::{Config, Layer, Sources, without_bom};
use crate::delivery::error::CallError;
use crate::delivery::letter::Purpose;
use crate::domain::notify::{Detail, Ntfy, Topic};
use crate::domain::place::{Place, Target};
use crate::domain::quantity::{Ambiguous, parse_money};
use crate::domain::secret::Secret;
use crate::domain::setting::Change;
use crate::domain::text::one_line;
use crate::guards::daily::BUDGET_KEY;
use crate::install::Home;
use crate::protocol::Reply;
use crate::protocol::plugin::DaemonState;
use crate::rpc::plugin_state;
use crate::store::discovery;
use crate::words::tr;

/// A running harness loads a plugin in about 3 s.
const LOADING: Duration = Duration::from_secs(15);
pub async fn run(asked: SetupArgs, target: &Target, sources: &Sources) -> Result<()> {
    let earlier = sources.load()?;
    let budget = ask_budget(&asked, &earlier)?;
    let mut changes = ask_phone(&asked, &earlier, sources.has_ntfy_choice())?;

    changes.extend(budget.map(|text| Change::Guard { project: None, key: BUDGET_KEY.into(), value: Some(text) }));
    changes.iter().try_for_each(|change| sources.save(change))?;
    let config = sources.load()?;
    match config.rules().daily_budget() {
        budget if budget.is_zero() => say_tagged("note", tr("there-is-no-daily-budget"))?,
        budget => say_tagged("ok", &tr!("daily-budget-is-amount", amount = budget.show(config.prices.currency)))?,
    }
    let is_guarded = install_plugin(target, sources, &config).await?;
    let is_reached = try_channels(&asked, sources, &config, earlier.notify.ntfy.as_ref()).await?;
    if !is_guarded {
        bail!(tr("nothing-is-guarding-yet"));
    }
    // The channels have just had their test.
    let report = drill::play(target, sources, false).await?;
    drill::tell(&report)?;
    match (report.passed, is_reached) {
        (false, _) => bail!(report.text),
        (true, false) => bail!(tr("runs-are-guarded")),
        (true, true) => say(&format!("{}\n{}", report.text, tr("every-run-of-this-harness"))),
    }
}

/// Asks until `read` takes the answer. An empty one is `usual`.
fn ask<T>(question: &str, flag: &str, usual: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<T> {
    loop {
        print(&format!("{question} [{usual}] "))?;
        std::io::stdout().flush()?;
        let Some(line) = std::io::stdin().lines().next().transpose()? else {
            bail!(WrongCall(tr!("that-question-got-no-answer", flag)));
        };
        match read(Some(without_bom(&line).trim()).filter(|line| !line.is_empty()).unwrap_or(usual)) {
            Ok(answer) => return Ok(answer),
            Err(why) => say(&tr!("that-why", why))?,
        }
    }
}

fn from_flag<T>(flag: &str, text: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<T> {
    Ok(read(text).map_err(|why| WrongCall(format!("{flag} {why}.")))?)
}

fn ask_budget(asked: &SetupArgs, config: &Config) -> Result<Option<String>> {
    let read = |text: &str| match Ambiguous::find(text) {
        Some(ambiguous) => Err(ambiguous.to_string()),
        None => parse_money(text).map(|_| text.to_owned()).ok_or_else(|| tr("is-no-amount").into()),
    };
    if let Some(text) = &asked.daily_budget {
        return from_flag("--daily-budget", text, read).map(Some);
    }
    if asked.yes {
        return Ok(None);
    }
    let (saved, sign) = (config.rules().daily_budget(), config.prices.currency.sign());
    // No limit can be a choice too.
    let is_chosen = !saved.is_zero() || config.origins.get(BUDGET_KEY).is_some_and(|layer| *layer != Layer::Preset);
    let usual = if is_chosen { f64::from(saved).to_string() } else { "20".to_owned() };
    let question = tr!("how-much-may-all-runs-spend", sign);
    let answer = ask(&question, "--daily-budget", &usual, read)?;
    Ok((!is_chosen || answer != usual).then_some(answer))
}

/// What is to change in `[notify]`. With `was_asked`, an earlier `setup` has had an answer about the server.
fn ask_phone(asked: &SetupArgs, config: &Config, was_asked: bool) -> Result<Vec<Change>> {
    let saved = config.notify.ntfy.as_ref();
    let server = ask_server(asked, saved, was_asked)?;
    let detail = ask_detail(asked, server.as_deref(), config.notify.detail)?;
    let mut text = None;
    let ntfy = match server {
        Some(server) => {
            let ntfy = channel_at(&server, asked, saved)?;
            let takes_text = ask_text(asked, ntfy.takes_text)?;
            text = (takes_text != saved.is_some_and(|saved| saved.takes_text)).then_some(takes_text);
            (Some(&ntfy) != saved).then_some(Change::Ntfy(ntfy))
        }
        None if asked.new_topics || asked.token_file.is_some() || ask_text_flag(asked)? == Some(true) => {
            bail!(WrongCall(tr("new-topics-and-token-file-need").into()))
        }
        None => (asked.server.is_some() || !asked.yes).then_some(Change::NoNtfy),
    };
    // Each change is saved by itself. In this order, a new server never gets more detail than was chosen, and text
    // typed into a topic never acts unless that was chosen.
    let [no_text, text] = [false, true].map(|acts| (text == Some(acts)).then_some(Change::Text(acts)));
    Ok([detail.map(Change::Detail), no_text, ntfy, text].into_iter().flatten().collect())
}

/// The ntfy server's URL, or `None` where the user wants no wake-ups on a phone.
fn ask_server(asked: &SetupArgs, saved: Option<&Ntfy>, was_asked: bool) -> Result<Option<String>> {
    let saved = saved.map(|ntfy| &*ntfy.topic.server);
    let read = |text: &str| {
        let url = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
        match text.to_lowercase().as_str() {
            "none" | "no" => Ok(None),
            _ => match new_topic(&url) {
                Some(topic) if text.contains(['.', ':']) => Ok(Some(topic.server)),
                _ => Err(tr!("is-no-server", example = Topic::PUBLIC_SERVER)),
            },
        }
    };
    match &asked.server {
        Some(text) => from_flag("--server", text, read),
        None if asked.yes => Ok(saved.map(String::from)),
        None => {
            let public = Topic::PUBLIC_SERVER;
            say(&tr!("wake-ups-reach-your-phone-through-ntfy", public))?;
            let usual = saved.unwrap_or(if was_asked { "none" } else { public });
            ask(tr("which-ntfy-server-with-none"), "--server", usual, read)
        }
    }
}

/// `None` leaves the saved detail as it is. The flag counts without a server too, since every channel goes by it.
fn ask_detail(asked: &SetupArgs, server: Option<&str>, saved: Detail) -> Result<Option<Detail>> {
    if let Some(server) = server {
        say(&tr!("this-is-what-goes-to-server", server))?;
    }
    let read = |text: &str| {
        let named = Detail::NAMED.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        named.map(|(_, detail)| detail).ok_or_else(|| tr("is-neither-full-nor-brief").to_owned())
    };
    let detail = match &asked.detail {
        Some(text) => from_flag("--detail", text, read)?,
        None if server.is_none() => return Ok(None),
        None if asked.yes => saved,
        None => ask(tr("how-much-detail"), "--detail", saved.name(), read)?,
    };
    say(&tr!("detail-is", detail = detail.name()))?;
    Ok((detail != saved).then_some(detail))
}

fn yes_or_no(text: &str) -> Result<bool, String> {
    match &*text.to_lowercase() {
        "y" | "yes" | "true" | "on" | "是" => Ok(true),
        "n" | "no" | "false" | "off" | "否" => Ok(false),
        _ => Err(tr("is-neither-yes-nor-no").into()),
    }
}

fn ask_text_flag(asked: &SetupArgs) -> Result<Option<bool>> {
    asked.text.as_ref().map(|text| from_flag("--text", text, yes_or_no)).transpose()
}

fn ask_text(asked: &SetupArgs, saved: bool) -> Result<bool> {
    let chosen = ask_text_flag(asked)?;
    if chosen.is_some() || !asked.yes {
        say(tr("text-from-phone-can-instruct"))?;
    }
    match chosen {
        Some(chosen) => Ok(chosen),
        None if asked.yes => Ok(saved),
        // Input that ends here leaves it as it is, which is the safe side.
        None => ask(tr("should-typed-text-act"), "--text", if saved { "yes" } else { "no" }, yes_or_no)
            .or_else(|error| if error.is::<WrongCall>() { say("").map(|()| saved) } else { Err(error) }),
    }
}

/// The saved channel, with only what `server` and the flags change.
fn channel_at(server: &str, asked: &SetupArgs, saved: Option<&Ntfy>) -> Result<Ntfy> {
    let same = saved.filter(|ntfy| ntfy.topic.server == server);
    let token = match (&asked.token_file, saved.and_then(|ntfy| ntfy.token.clone())) {
        (Some(file), _) => Some(read_token(file)?),
        (None, Some(_)) if same.is_none() => bail!(tr("saved-token-is-another-server")),
        (None, token) => token,
    };
    let fresh =
        |server: &str| new_topic(server).ok_or_else(|| eyre!(tr!("server-cant-have-topic-give-another", server)));
    let kept = |topic: &Topic| if asked.new_topics { fresh(&topic.server) } else { Ok(topic.clone()) };
    let (topic, replies) = match same {
        Some(ntfy) => (kept(&ntfy.topic)?, ntfy.replies.as_ref().map(kept)),
        // Buttons let whoever reads the topic act, so a phone that had none gets none.
        None => (fresh(server)?, saved.is_none_or(|ntfy| ntfy.replies.is_some()).then(|| fresh(server))),
    };
    Ok(Ntfy { topic, token, replies: replies.transpose()?, takes_text: same.is_some_and(|ntfy| ntfy.takes_text) })
}

fn read_token(file: &Path) -> Result<Secret> {
    let text =
        std::fs::read_to_string(file).map_err(|error| eyre!(tr!("path-cant-be-read", error, path = file.display())))?;
    let token = without_bom(&text).trim();
    if token.is_empty() || !token.bytes().all(|c| c.is_ascii_graphic()) {
        bail!(tr!("path-holds-no-token", path = file.display()));
    }
    Ok(Secret(token.into()))
}

fn new_topic(server: &str) -> Option<Topic> {
    Topic::parse(&format!("{}/dsh-{}", server.trim_end_matches('/'), uuid::Uuid::new_v4().simple()))
}

/// Returns whether a running harness has loaded the plugin.
async fn install_plugin(target: &Target, sources: &Sources, config: &Config) -> Result<bool> {
    let dsh_home = plugin::dsh_home(sources)?;
    let (home, program) = (Home(&dsh_home), plugin::program(sources, &dsh_home)?);
    plugin::install(&home, &program, sources).await?;
    say_tagged("ok", &tr!("plugin-is-installed-in-place", place = dsh_home.display()))?;
    let end = Instant::now() + LOADING;
    while Instant::now() < end {
        let is_findable = target.place != Place::Usual || !config.discovery || discovery::url(&dsh_home).is_some();
        if is_findable
            && let Ok(access) = super::connect(target, sources).await
            && let Ok(Some(state)) = plugin_state(&access.http).await
            && state.daemon == DaemonState::Up
        {
            say_tagged("ok", &tr!("harness-at-address-has-loaded-it", address = access.http.endpoint()))?;
            return Ok(true);
        }
        sleep(Duration::from_millis(200)).await;
    }
    say_tagged("FAIL", tr("no-harness-has-loaded"))?;
    Ok(false)
}

/// Returns false if a channel fails, or the tap doesn't come back. `earlier` is from before this `setup`.
async fn try_channels(asked: &SetupArgs, sources: &Sources, config: &Config, earlier: Option<&Ntfy>) -> Result<bool> {
    if config.notify.channels().is_empty() {
        say_tagged("note", tr("nobody-will-be-woken"))?;
        return Ok(true);
    }
    let ntfy = config.notify.ntfy.as_ref();
    // Output that is no terminal may be a script's log. A new topic goes there once, or no phone could learn it.
    let may_show = |topic: &Topic| {
        let is_saved = earlier.is_some_and(|ntfy| ntfy.topic == *topic || ntfy.replies.as_ref() == Some(topic));
        !is_saved || std::io::stdout().is_terminal()
    };
    if let Some(ntfy) = ntfy {
        match may_show(&ntfy.topic) {
            true => show_subscription(&ntfy.topic)?,
            false => say_tagged("note", tr("topic-stays-same"))?,
        }
        if ntfy.replies.is_none() {
            say_tagged("note", tr("wake-ups-have-no-buttons"))?;
        }
        if !asked.yes && std::io::stdin().is_terminal() {
            ask(tr("press-enter-when-you-have-subscribed"), "--yes", "Enter", |_| Ok(()))?;
        }
    }
    let mut line = Line::to_machine(sources.files()).await?;
    let outcomes = notify::try_channels(&mut line, Purpose::Test, Some(tr("it-works"))).await?;
    notify::tell(&outcomes)?;
    if outcomes.iter().any(|outcome| outcome.failure.is_some()) {
        let failures = || outcomes.iter().flat_map(|outcome| &outcome.failure);
        match ntfy.and_then(|ntfy| ntfy.replies.as_ref()) {
            Some(replies) if failures().any(|why| matches!(why, CallError::TapsRefused { .. })) => {
                let name = if may_show(replies) { &replies.name.0 } else { "REPLIES-TOPIC" };
                say_tagged("", &tr!("on-that-server", name))?
            }
            Some(_) if failures().any(|why| why.to_string().contains("HTTP 40")) => {
                say_tagged("", tr("server-that-asks-for-login-needs"))?
            }
            _ => {}
        }
        return Ok(false);
    }
    if ntfy.is_some_and(|ntfy| ntfy.replies.is_some()) && asked.wait > 0 {
        say_tagged("", &tr!("tap-button-on-phone", button = tr("it-works"), seconds = asked.wait))?;
        if !matches!(timeout(Duration::from_secs(asked.wait.into()), line.receive()).await, Ok(Some(Reply::Tapped))) {
            say_tagged("FAIL", tr("no-tap-has-come-back"))?;
            return Ok(false);
        }
        say_tagged("ok", tr("tap-has-come-back-buttons-work"))?;
    }
    Ok(true)
}

/// The one place where a topic is shown, since the phone has to learn it.
fn show_subscription(topic: &Topic) -> Result<()> {
    let url = topic.url();
    let link = match url.split_once("://") {
        Some(("http", rest)) => format!("ntfy://{rest}?secure=false"),
        other => format!("ntfy://{}", other.unwrap_or_default().1),
    };
    let code = QrCode::with_error_correction_level(link, qrcode::EcLevel::L)?.render::<Dense1x2>().build();
    // Black on white whatever the theme, since some cameras read no inverted code.
    let (on, off) = if std::io::stdout().is_terminal() { ("\x1b[30;107m", "\x1b[0m") } else { ("", "") };
    code.lines().try_for_each(|line| writeln!(std::io::stdout(), "{on}{line}{off}"))?;
    let (server, name) = (one_line(&topic.server, 200), &topic.name.0);
    say(&tr!("scan-this-for-ntfy-app", url = one_line(&url, 300), server, topic = name))?;
    match topic.server == Topic::PUBLIC_SERVER {
        true => say(tr("android-needs-instant-delivery")),
        false => say(&tr!("iphone-needs-upstream", server)),
    }
}
