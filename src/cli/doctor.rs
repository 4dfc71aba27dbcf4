//! `dsh-watch doctor`: what a night depends on, each failure with its fix.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use color_eyre::eyre::{Result, bail};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::Instant;

use super::{notify, print};
use crate::board::Board;
use crate::client::dialer::Dialer;
use crate::client::line::Line;
use crate::client::visit::Visit;
use crate::config::{Config, Sources, outdated_prices};
use crate::daemon::launch;
use crate::delivery::letter::Purpose;
use crate::domain::coverage::{Coverage, Gap};
use crate::domain::lack::Lack;
use crate::domain::money::Currency;
use crate::domain::place::{Place, Target};
use crate::domain::prices::Basis;
use crate::domain::secret::masked;
use crate::domain::text::{one_line, span};
use crate::domain::{Millis, SECOND};
use crate::follow::sessions::Sessions;
use crate::harness::access::Access;

use crate::config::LiveSettings;
use crate::install::{Home, Installed};
use crate::protocol::plugin::DaemonState;
use crate::protocol::view::{Condition, HarnessView, Plugin, RunView};
use crate::protocol::{DaemonStatus, Role, Watch};
use crate::rpc::{RpcError, plugin_state};
use crate::session::caveats;
use crate::store;

use crate::protocol::protection::{Level, Protection};
use crate::words::{language, tr};

const FIRST_ANSWER: Duration = Duration::from_secs(8);
/// A `Date` header is too coarse to show a smaller difference between the clocks.
const LEAST_REPORTED_SKEW: Millis = 5 * SECOND;

/// A run's protection is known long before a long history is read.
const READING: Duration = Duration::from_secs(4);

#[derive(Default)]
struct Checks {
    failed: usize,
    /// Kept until it is shown, so that the lines of several machines don't mix.
    text: String,
}

impl Checks {
    fn say(&mut self, verdict: &str, name: &str, text: impl Display) {
        self.text +=
            &format!("{verdict:<5} {name:<8} {}\n", masked(&text.to_string()).replace('\n', &format!("\n{:15}", "")));
    }

    fn show(&mut self) -> Result<()> {
        print(&std::mem::take(&mut self.text))
    }

    fn pass(&mut self, name: &str, text: impl Display) {
        self.say("ok", name, text);
    }

    fn warn(&mut self, name: &str, text: impl Display) {
        self.say("note", name, text);
    }

    fn fail(&mut self, name: &str, text: impl Display) {
        self.failed += 1;
        self.say("FAIL", name, text);
    }

    fn or_fail<T>(&mut self, name: &str, outcome: Result<T, impl Display>) -> Option<T> {
        outcome.map_err(|error| self.fail(name, error)).ok()
    }
}

pub async fn run(targets: &[Target], sources: &Sources) -> Result<()> {
    let mut checks = Checks::default();
    let config = checks.or_fail("config", sources.load());
    config.iter().for_each(|config| check_config(&mut checks, config, sources));
    check_state_dir(&mut checks);
    let mut daemon = checks.or_fail("daemon", Line::to_machine(sources.files()).await);
    let status = match &mut daemon {
        Some(line) => check_daemon(&mut checks, line).await,
        None => None,
    };
    checks.show()?;
    let of_machine = async |target: &Target| {
        let mut checks =
            Checks { text: target.name.as_ref().map(|name| format!("\n[{name}]\n")).unwrap_or_default(), failed: 0 };
        let view = check_harness(&mut checks, target, sources).await;
        if view.is_none() {
            checks.warn("others", tr("plugin-gates-prices-and-clock"));
        }
        let own = config.iter().flat_map(|config| config.notify.channels()).map(|channel| channel.name()).collect();
        let is_ours = !matches!(target.place, Place::Ssh { .. });
        let wakes_by_itself =
            view.is_some_and(|view| check_harness_channels(&mut checks, &view, if is_ours { own } else { Vec::new() }));
        (checks, wakes_by_itself)
    };
    let (mut machines, mut needs_us) = (FuturesUnordered::from_iter(targets.iter().map(of_machine)), Vec::new());
    while let Some((mut of_machine, wakes_by_itself)) = machines.next().await {
        of_machine.show()?;
        checks.failed += of_machine.failed;
        needs_us.push(!wakes_by_itself);
    }
    if let (Some(config), Some(line), Some(status)) = (&config, &mut daemon, &status) {
        checks.text += if targets[0].name.is_some() { "\n" } else { "" };
        let checked = check_channels(&mut checks, config, line, status, needs_us.contains(&true)).await;
        checks.or_fail("notify", checked);
    }
    checks.show()?;
    if checks.failed > 0 {
        bail!(tr!("what-failed", what = tr!("n-checks", count = checks.failed)));
    }
    Ok(())
}

fn check_config(checks: &mut Checks, config: &Config, sources: &Sources) {
    match sources.config_file.as_ref().filter(|file| file.exists()) {
        Some(file) => checks.pass("config", file.display()),
        None => checks.pass("config", tr("no-config-toml-defaults-apply")),
    }
    config.warnings.iter().cloned().chain(config.absent_projects()).for_each(|warning| checks.warn("config", warning));
    let offered = sources.dsh_home.as_deref().map(store::logs::offered_tools).unwrap_or_default();
    config.unmatched_tools(&offered).iter().for_each(|text| checks.warn("tools", text));
    let today = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date();
    outdated_prices(&config.prices, today).iter().for_each(|text| checks.warn("prices", text));
    if !config.settings.all.enabled {
        checks.warn("config", tr("gates-are-off"));
    }
}

/// The daemon has the environment of whoever started it, which decides what its calls and commands can reach.
async fn check_daemon(checks: &mut Checks, line: &mut Line) -> Option<DaemonStatus> {
    let status = checks.or_fail("daemon", line.status().await)?;
    checks.pass("daemon", tr!("version-and-process", version = line.greeting.version, pid = line.greeting.pid));
    let own = launch::environment();
    // The plugin spells out the folders that this shell has by default. Other settings files are a check of their own.
    let is_default_here =
        |name: &str| ["DSH_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"].contains(&name) && !own.contains_key(name);
    let differs = |name: &&str| own.get(*name) != status.environment.get(*name) && !is_default_here(name);
    let differing = Vec::from_iter(launch::ENVIRONMENT.into_iter().filter(differs));
    if !differing.is_empty() {
        checks.warn("daemon", tr!("its-environment-differs-from-this-shell", names = differing.join(", ")));
    }
    Some(status)
}

/// Returns whether the harness's own settings wake people through channels that are not among our `own`.
fn check_harness_channels(checks: &mut Checks, view: &HarnessView, own: Vec<String>) -> bool {
    let has_others = view.plugin.guards() && !view.channels.iter().all(|name| own.contains(name));
    if has_others {
        checks.pass("notify", tr!("by-its-own-config", channels = view.channels.join(tr("between-names-and"))));
        view.channel_problems.iter().for_each(|problem| checks.fail("notify", problem));
    }
    has_others
}

/// With `is_needed`, some harness wakes nobody unless this machine does.
async fn check_channels(
    checks: &mut Checks,
    config: &Config,
    line: &mut Line,
    status: &DaemonStatus,
    is_needed: bool,
) -> Result<()> {
    let tried = notify::try_channels(line, Purpose::Probe, None).await?;
    for trial in &tried {
        let name = &trial.channel;
        match (&trial.failure, &trial.standing_failure) {
            (Some(why), _) => checks.fail("notify", notify::failure_words(name, why)),
            (_, Some(why)) => checks.fail("notify", tr!("name-failed-at-its-last-try", name, why)),
            _ => checks.pass("notify", tr!("name-can-be-reached-by-daemon", name)),
        }
    }
    match notify::lasting_role(status) {
        _ if !is_needed => {}
        _ if !tried.iter().any(|trial| trial.takes_wakeups) => checks.warn("notify", tr("no-channel")),
        None if status.harnesses.iter().any(|harness| harness.guarded) => {}
        None => checks.warn("notify", tr("no-sender")),
        Some(Role::Console) => checks.warn("notify", tr("once-console-is-closed")),
        Some(_) if config.notify.kinds.is_empty() => checks.warn("notify", tr("no-kinds-of-wake-up")),
        Some(_) => {}
    }
    Ok(())
}

fn check_state_dir(checks: &mut Checks) {
    let Some(dir) = checks.or_fail("journal", store::state_dir()) else { return };
    let probe = dir.join(format!("probe-{}", std::process::id()));
    match store::write_private(&probe, b"probe").and_then(|()| std::fs::remove_file(&probe)) {
        Ok(()) => checks.pass("journal", dir.display()),
        Err(error) => checks.fail("journal", tr!("path-cant-be-written", error, path = dir.display())),
    }
}

/// Returns the daemon's view of the harness, or `None` where the rest could not be checked.
async fn check_harness(checks: &mut Checks, target: &Target, sources: &Sources) -> Option<HarnessView> {
    // A wrong flag has been reported with the config.
    let files = sources.without_flags();
    let load = |sources| LiveSettings::load_anyhow(sources, store::state_dir().ok());
    let settings = load(sources).or_else(|_| load(&files)).ok()?;
    let access = checks.or_fail("login", Access::to(target, sources.dsh_home.as_deref(), store::state_dir().ok()))?;
    let http = &access.http;
    checks.or_fail("ssh", http.open_tunnel().await)?;
    let Ok(needs_login) = tokio::time::timeout(FIRST_ANSWER, http.needs_login()).await else {
        checks.fail("harness", tr!("address-takes-connections-and-gives-no-answer", address = http.endpoint()));
        return None;
    };
    let needs_login = checks.or_fail("harness", needs_login)?;
    checks.pass("harness", tr!("answers-at-address", address = http.endpoint()));
    if needs_login {
        checks.or_fail("login", access.log_in_if_needed().await)?;
    }
    let watch = Watch { language: language(), wants_coverage: true, ..Watch::default() };
    let visit = match Visit::open(&Dialer::new(access.clone(), sources.files()), watch).await {
        Err(error) if matches!(error.downcast_ref(), Some(RpcError::NotLoggedIn { .. })) => {
            return checks.or_fail("login", Err(error));
        }
        visit => visit,
    };
    checks.pass("login", if needs_login { tr("accepted") } else { tr("this-harness-has-none") });
    let mut visit = checks.or_fail("stream", visit)?;

    checks.or_fail("stream", visit.read(Instant::now() + READING).await)?;
    let is_surveyed = |board: &Board| board.rows.all().all(|row| row.coverage != Coverage::Awaited);
    checks.or_fail("stream", visit.wait(Instant::now() + READING, is_surveyed).await)?;
    let (board, view) = (&visit.board, &visit.board.view);
    check_release(checks, view);
    check_plugin(checks, &access, sources, &settings.config).await;
    check_records(checks, board, sources);
    check_protection(checks, board);
    check_checkpoints(checks, board);
    check_budget(checks, board);
    // The daemon's list is from when it connected, and no harness says that a session's model has changed since.
    check_prices(checks, board, &access.listed().await.unwrap_or_default());
    match http.skew() {
        skew if skew.abs() < LEAST_REPORTED_SKEW => checks.pass("clock", tr("agrees-with-harness")),
        skew => {
            let by = span(skew.abs());
            let how = if skew > 0 { tr!("by-behind-harness", by) } else { tr!("by-ahead-of-harness", by) };
            checks.warn("clock", tr!("how-countdowns-allow", how));
        }
    }
    Some(visit.board.view)
}

fn check_release(checks: &mut Checks, view: &HarnessView) {
    match &view.version {
        Some(version) => checks.pass("release", format!("dsh {version}")),
        None if view.release_notice.is_none() => checks.pass("release", &view.release),
        None => {}
    }
    view.release_notice.iter().for_each(|notice| checks.warn("release", notice));
    match view.is_proven {
        Some(true) => checks.pass("drill", tr("drill-found-no-fault")),
        Some(false) => checks.warn("drill", tr("drill-has-not-run")),
        None => {}
    }
    for lack in &view.lacks {
        match lack {
            // Its gate falls back on the wire.
            Lack::Hook(_) => checks.warn("plugin", lack),
            Lack::Method(_) => checks.fail("release", lack),
            Lack::Drill(..) | Lack::Unstaged(_) | Lack::Undrilled => checks.fail("drill", lack),
        }
    }
}

async fn check_plugin(checks: &mut Checks, access: &Access, sources: &Sources, config: &Config) {
    let Some(state) = checks.or_fail("plugin", plugin_state(&access.http).await) else { return };
    let installed = super::plugin::dsh_home(sources)
        .and_then(|home| Ok(Home(&home).installed(&super::plugin::program(sources, &home)?)?));
    let is_elsewhere = access.http.tunnel().is_some() || (access.name.is_some() && access.discovered_home().is_none());
    let installed = if is_elsewhere { Installed::No } else { installed.unwrap_or(Installed::No) };
    let install = tr("run-plugin-install-on-harness-machine");
    match state {
        Some(state) if state.daemon != DaemonState::Up => {
            checks.fail("plugin", tr!("loaded-but-without-its-daemon-why", install, why = state.trouble))
        }
        Some(_) if matches!(installed, Installed::Moved(_)) => {
            checks.warn("plugin", tr!("loaded-but-binary-that-installed", install))
        }
        Some(_) if installed == Installed::Other => {
            checks.warn("plugin", tr!("loaded-but-installed-by-another-build", install))
        }
        Some(state) => checks.pass("plugin", tr!("loaded-its-daemon-is-dsh-watch", version = state.version)),
        None if installed != Installed::No => {
            checks.fail("plugin", tr("installed-but-this-harness"));
        }
        None if config.settings.plan.enabled || config.settings.route.hold => {
            checks.fail("plugin", tr!("not-loaded-and-planenabled-or-routehold", install));
        }
        None => checks.warn("plugin", tr!("not-loaded-gates-act-after-fact", install)),
    }
}

/// The runs that are loaded, or that are not idle.
fn live_rows(board: &Board) -> impl Iterator<Item = &RunView> {
    board.rows.all().filter(|row| row.listing.loaded || !row.condition.is_idle())
}

/// One line for each way in which the loaded runs are protected, or aren't.
fn check_protection(checks: &mut Checks, board: &Board) {
    if matches!(board.view.plugin, Plugin::Unreached { .. }) {
        checks.fail("gates", tr("plugin-daemon-cant-be-reached-from-here-so-its-holds"));
    }
    if !board.view.is_guarded {
        let guards_some = board.rows.all().any(|row| row.protection.by.is_some());
        let text = if guards_some { tr("only-left-runs-are-guarded") } else { tr("nothing-is-guarding-this-harness") };
        checks.warn("gates", text);
    }
    let mut groups: Vec<((&Protection, bool), Vec<String>)> = Vec::new();
    for row in live_rows(board) {
        let is_at_work = !row.condition.is_idle() && row.condition != Condition::Held;
        let kind = (&row.protection, is_at_work && matches!(row.protection.level(), Level::None | Level::Off));
        match groups.iter_mut().find(|(other, _)| *other == kind) {
            Some((_, ids)) => ids.push(row.id().short()),
            None => groups.push((kind, vec![row.id().short()])),
        }
    }
    for ((protection, works_unguarded), ids) in groups {
        let (runs, ids) = (tr!("n-runs", count = ids.len()), one_line(&ids.join(" "), 80));
        let text = format!("{}: {runs} ({ids}): {}", protection.word(), protection.reason());
        match (works_unguarded, protection.level()) {
            (true, Level::None) => checks.fail("gates", tr!("works-unguarded", text)),
            (true, _) => checks.fail("gates", tr!("works-with-gates-off", text)),
            _ if protection.is_lacking() => checks.warn("gates", text),
            _ => checks.pass("gates", text),
        }
    }
}

/// One line or more for the folder of each loaded run.
fn check_checkpoints(checks: &mut Checks, board: &Board) {
    if matches!(board.view.plugin, Plugin::Absent | Plugin::Gone | Plugin::Failed(_)) {
        return checks.warn("rewind", tr("doctor-checkpoints-need-plugin"));
    }
    let mut lines = BTreeSet::new();
    for row in board.rows.all() {
        let folder = one_line(&row.listing.cwd, 200);
        let (surprises, usual): (Vec<_>, Vec<_>) = row.coverage.gaps().iter().partition(|gap| gap.is_surprise());
        let gaps = Vec::from_iter(usual.iter().map(ToString::to_string)).join("; ");
        match row.coverage {
            Coverage::Unknown => {}
            Coverage::NoPlugin => _ = lines.insert(("note", tr("doctor-checkpoints-need-plugin").into())),
            Coverage::Awaited => _ = lines.insert(("note", tr!("doctor-checkpoints-awaited", folder))),
            Coverage::Off => _ = lines.insert(("note", tr!("doctor-checkpoints-off", folder))),
            _ if surprises.iter().any(|gap| matches!(gap, Gap::Folder(..))) => {}
            _ if gaps.is_empty() && surprises.is_empty() => {
                _ = lines.insert(("ok", tr!("doctor-checkpoints-cover", folder)))
            }
            _ if gaps.is_empty() => {}
            _ => _ = lines.insert(("ok", tr!("doctor-checkpoints-cover-all-but", folder, gaps))),
        }
        lines.extend(surprises.into_iter().map(|gap| match gap {
            Gap::Folder(..) => ("note", tr!("no-checkpoint-covers-gap", gap)),
            _ => ("note", tr!("doctor-checkpoints-lack-in-folder", folder, gap)),
        }));
    }
    if lines.is_empty() && board.view.plugin == Plugin::Connected {
        match board.rules.policy().settings.checkpoints.enabled {
            true => checks.pass("rewind", tr("doctor-checkpoints-on")),
            false => checks.warn("rewind", tr("doctor-checkpoints-all-off")),
        }
    }
    lines.into_iter().for_each(|(verdict, text)| checks.say(verdict, "rewind", text));
}

fn check_records(checks: &mut Checks, board: &Board, sources: &Sources) {
    let view = &board.view;
    view.store_problems.iter().for_each(|problem| checks.fail("records", problem));
    if board.is_far() || sources.config_file.as_ref().is_some_and(|own| !view.settings_files.contains(own)) {
        let files = Vec::from_iter(view.settings_files.iter().map(|file| file.display().to_string()));
        let text = tr!("settings-in-force-are-from-files", files = files.join(tr("between-names-and")));
        checks.say(if board.is_far() { "ok" } else { "note" }, "config", text);
        view.settings_problem.iter().for_each(|problem| checks.fail("config", problem));
    }
}

fn check_budget(checks: &mut Checks, board: &Board) {
    let budget = board.rules.daily_budget();
    if board.view.day.is_over(budget) {
        checks.fail("budget", tr!("daily-budget-is-spent", cost = board.day_cost()));
    } else if !budget.is_zero() {
        checks.pass("budget", tr!("cost-in-last-24-hours", cost = board.day_cost()));
    }
}

fn check_prices(checks: &mut Checks, board: &Board, sessions: &Sessions) {
    let listings = || board.rows.all().map(|row| &row.listing);
    let newest = listings().max_by_key(|listing| listing.prompted_at);
    let loaded = || live_rows(board).filter_map(|row| row.state.as_ref());
    let logged = loaded().flat_map(|state| state.by_route.iter().map(|(route, _)| route));
    let routes: BTreeSet<_> = listings()
        .filter(|listing| listing.loaded)
        .chain(newest)
        .filter_map(|listing| sessions.get(&listing.id).unwrap_or(listing).route.as_ref())
        .chain(logged.filter(|route| !route.model.is_empty()))
        .collect();
    match (routes.is_empty(), board.rows.is_empty()) {
        (true, true) => checks.pass("prices", tr("no-model-is-in-use-yet")),
        (true, false) => checks.warn("prices", tr("not-checked-harness-names-no-session")),
        _ => {}
    }
    let prices = &board.rules.prices;
    for route in routes {
        let (basis, name) = (prices.basis(route), one_line(&route.to_string(), 200));
        let rate = tr!("at-rate-to-dollar", rate = f64::from(prices.exchange.0));
        let rate = if prices.currency == Currency::Cny && basis != Basis::Own { &rate } else { "" };
        match (basis, caveats::of_price(route, prices)) {
            (Basis::Unknown, Some(caveat)) => checks.fail("prices", caveat),
            (_, Some(caveat)) => checks.warn("prices", caveat),
            (Basis::Free, _) => checks.pass("prices", tr!("name-is-free-by-config-toml", name)),
            (Basis::Maker, _) => {
                checks.pass("prices", tr!("name-at-its-maker-price", name, rate, source = prices.sources([route])))
            }
            _ => checks.pass("prices", tr!("name-by-source-rate", name, rate, source = prices.sources([route]))),
        }
    }
    let mute: BTreeSet<_> = loaded().flat_map(|state| &state.routes_without_usage).collect();
    mute.into_iter().for_each(|route| checks.warn("usage", caveats::of_missing_usage(route)));
}
