//! The command line. Exit 0 is success, 2 a wrong call, 1 anything else.

mod actions;
mod args;
mod changes;
mod config;
mod daemon;
mod demo;
mod doctor;
mod drill;
mod help;
mod list;
mod login;
mod manuals;
mod notify;
mod plugin;
mod report;
mod run;
mod setup;
mod status;
mod targets;

use std::borrow::Cow;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use color_eyre::eyre::{Result, bail};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::args::{Args, DaemonAction, NotifyAction, Subcommand};
use self::status::Form;
use crate::client::console::{self, Options};
use crate::client::dialer::Dialer;
use crate::client::locate::locate;
use crate::client::visit::Visit;
use crate::client::{bridge, guard};
use crate::config::LiveSettings;
use crate::config::{ConfigError, Sources};
use crate::domain::place::Target;
use crate::domain::secret::masked;
use crate::domain::text::safe;
use crate::harness::access::Access;
use crate::protocol::Watch;
use crate::rpc::NotAUrl;
use crate::store;
use crate::system::{allocator, log, panics};
use crate::words::{language, set_default_language, tr};

/// The call has to be made differently: exit 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongCall(String);

pub fn main() -> ExitCode {
    // Only a call that ends in help or in an error pays for describing every command.
    let args = Args::try_parse()
        .unwrap_or_else(|error| exit_with_usage(&help::command().try_get_matches().err().unwrap_or(error)));
    panics::report_without_secrets();
    let is_daemon = matches!(args.command, Some(Subcommand::Daemon { action: DaemonAction::Run { .. } }));
    allocator::configure(is_daemon || matches!(args.command, None | Some(Subcommand::Guard { .. })));
    if is_daemon {
        allow_more_files();
    }
    panics::exit_on_panic(|| {});
    // SAFETY: no other thread has been started.
    let stage =
        matches!(args.command, Some(Subcommand::Demo)).then(|| unsafe { demo::move_to_own_folder() }).transpose();
    // The daemon adds a log of its own, once it knows that it is the only one.
    if !is_daemon {
        log::start(None).unwrap_or_else(|error| warn(&error.to_string()));
    }
    let outcome = stage.and_then(|_kept_until_the_end| block_on(run(args)));
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    warn(&error.to_string());
    let is_wrong_call =
        error.is::<NotAUrl>() || error.is::<WrongCall>() || error.downcast_ref().is_some_and(ConfigError::is_flag);
    ExitCode::from(if is_wrong_call { 2 } else { 1 })
}

/// Each plugin, client and harness takes up files in the daemon, and the usual soft limit is 1,024, or 256 on macOS.
fn allow_more_files() {
    // macOS states no maximum, and refuses more than this.
    const WITHOUT_MAXIMUM: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(WITHOUT_MAXIMUM, |most| most.min(65_536));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.current.map(|current| current.max(wanted)), ..limit });
}

fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    crate::rpc::remove_sockets();
    outcome
}

async fn run(args: Args) -> Result<()> {
    let sources = Sources::from_env(args.set.clone());
    if let Some(Subcommand::Daemon { action: action @ (DaemonAction::Run { .. } | DaemonAction::Start) }) = args.command
    {
        if args.ssh.is_some() || args.harness.is_some() || args.here {
            bail!(WrongCall(tr("daemon-runs-only-here").into()));
        }
        return daemon::run(action, &sources).await;
    }
    if args.command.as_ref().is_none_or(is_translated) {
        choose_language(&sources);
    }
    let (picked, session) = (targets::picked(&args, &sources)?, args.session.as_deref());
    let one = picked.clone().unwrap_or_default();
    let all = || picked.clone().map_or_else(|| targets::all(&sources), |target| vec![target]);
    // With a session, only its machine is meant.
    let of_session = async || {
        let mut targets = all();
        match session.filter(|_| targets.len() > 1) {
            Some(wanted) => {
                Result::<_>::Ok(vec![targets.swap_remove(locate(&accesses(&targets, &sources)?, wanted).await?)])
            }
            None => Ok(targets),
        }
    };
    // A run's checkpoints are on its machine, and are there while no harness runs.
    let of_checkpoints = async || match picked.is_none() && all().len() > 1 && changes::is_here(session, &sources) {
        true => Result::<_>::Ok(Target::default()),
        false => Ok(of_session().await?.swap_remove(0)),
    };
    match args.command {
        None => {
            let settings = LiveSettings::load_or_last_good(&sources, store::state_dir().ok())?;
            let machines = accesses(&all(), &sources)?;
            let first = match (&machines[..], session) {
                ([only], _) => only.log_in_if_needed().await.map(|()| Some(0))?,
                (_, Some(wanted)) => Some(locate(&machines, wanted).await?),
                (_, None) => None,
            };
            let machines = machines.into_iter().map(|access| Dialer::new(access, sources.files())).collect();
            console::run(Options { machines, first, session: session.map(String::from), settings, is_demo: false })
                .await
        }
        Some(Subcommand::Run(_)) if session.is_some() => bail!(WrongCall(tr("task-takes-no-session").into())),
        Some(Subcommand::Run(asked)) => run::run(*asked, &all(), &sources).await,
        Some(Subcommand::Demo) => demo::run(&sources).await,
        Some(Subcommand::Guard { wait, metrics }) => {
            let options = guard::Options { session: session.map(String::from), waits: wait, metrics };
            guard::run(&of_session().await?, &sources, options).await
        }
        Some(command @ (Subcommand::Status { json } | Subcommand::List { json })) => {
            let form = match command {
                _ if json => Form::Json,
                Subcommand::List { .. } => Form::List,
                _ => Form::Line,
            };
            status::run(all, &sources, session, form, matches!(command, Subcommand::List { .. })).await
        }
        Some(Subcommand::Act(act)) => say(&actions::run(&of_session().await?, &sources, session, act).await?),
        Some(Subcommand::Report(asked)) => report::report(asked, session, &all(), &sources).await,
        Some(Subcommand::Replay { path }) => report::replay(path, session, &all(), &sources).await,
        Some(Subcommand::Diff(asked)) => changes::diff::run(asked, session, &of_checkpoints().await?, &sources).await,
        Some(Subcommand::Rewind(asked)) => {
            changes::rewind::run(asked, session, &of_checkpoints().await?, &sources).await
        }
        Some(Subcommand::Doctor) => doctor::run(&all(), &sources).await,
        Some(Subcommand::Drill { json }) => drill::run(&one, &sources, json).await,
        Some(Subcommand::Completions { shell }) => {
            Ok(std::io::stdout().write_all(manuals::completions(shell).as_bytes())?)
        }
        Some(Subcommand::Man) => Ok(std::io::stdout().write_all(&manuals::man_page()?)?),
        Some(Subcommand::Bridge) => {
            let (home, sources) = (plugin::dsh_home(&sources)?, sources.clone());
            let (files, runtime) = (sources.files(), tokio::runtime::Handle::current());
            let find_run =
                move |path, session: Option<&str>| runtime.block_on(report::only_run(path, session, &sources));
            bridge::run(home, files, Arc::new(find_run)).await
        }
        Some(Subcommand::Login) => login::run(&one, &sources).await,
        Some(_) if targets::is_over_ssh(&one) => targets::run_there(&one, &sources).await,
        Some(Subcommand::Daemon { action }) => daemon::run(action, &sources).await,
        Some(Subcommand::Config) => print(&config::report(&sources)?),
        Some(Subcommand::Setup(asked)) => setup::run(asked, &one, &sources).await,
        Some(Subcommand::Notify { action: NotifyAction::Test }) => notify::test(&sources).await,
        Some(Subcommand::Plugin { action }) => plugin::run(action, &one, &sources).await,
    }
}

fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(safe(text).as_bytes()) {
        // A reader such as `head` has had enough.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// `None` where the output goes to a file or a program, which takes lines of any length.
fn terminal_width() -> Option<usize> {
    // Without a terminal, asking for its size would run `tput`.
    let (columns, _) = std::io::stdout().is_terminal().then(crossterm::terminal::size)?.ok()?;
    (columns > 0).then_some(columns.into())
}

fn say(line: &str) -> Result<()> {
    print(&format!("{line}\n"))
}

/// Prints a text after `ok`, `note` or `FAIL`, which are the same in each language.
fn say_tagged(tag: &str, text: &str) -> Result<()> {
    say(&format!("{tag:<5} {}", text.replace('\n', "\n      ")))
}

fn warn(text: &str) {
    let _ = writeln!(std::io::stderr(), "dsh-watch: {}", safe(&masked(text)));
}

/// The parser's error quotes the argument that it did not expect, which may be a URL with its token.
fn exit_with_usage(error: &clap::Error) -> ! {
    let text = error.render().to_string();
    match masked(&text) {
        Cow::Owned(text) if error.use_stderr() => {
            let _ = write!(std::io::stderr(), "{}", safe(&text));
            std::process::exit(error.exit_code())
        }
        _ => error.exit(),
    }
}

/// A bad settings file must not keep anyone from looking at a run, or from stopping it.
fn lenient_settings(sources: &Sources) -> Result<LiveSettings> {
    static WARNED: std::sync::Once = std::sync::Once::new();
    let settings = LiveSettings::load_anyhow(sources, store::state_dir().ok())?;
    WARNED.call_once(|| settings.problem().iter().for_each(|problem| warn(&problem.to_string())));
    Ok(settings)
}

/// Whether all that the command prints is for a person.
fn is_translated(command: &Subcommand) -> bool {
    match command {
        Subcommand::Report(asked) => !asked.json && asked.part.is_none(),
        Subcommand::Run(asked) => !asked.json,
        Subcommand::Drill { json } | Subcommand::Daemon { action: DaemonAction::Status { json } } => !json,
        // The demo's process is its daemon too. `status` and `list` choose once they can give up on a file that hangs.
        Subcommand::Demo | Subcommand::Status { .. } | Subcommand::List { .. } => false,
        Subcommand::Guard { .. } | Subcommand::Bridge => false,
        _ => true,
    }
}

fn choose_language(sources: &Sources) {
    let settings = LiveSettings::load_anyhow(&sources.without_flags(), store::state_dir().ok());
    set_default_language(settings.map_or(sources.locale, |settings| settings.config.language()));
}

/// Looks at the harness through its daemon. `session` is an id or the start of one.
async fn visit(access: &Access, sources: &Sources, session: Option<&str>) -> Result<Visit> {
    visit_with(access, sources, watch_of(session)).await
}

async fn visit_with(access: &Access, sources: &Sources, watch: Watch) -> Result<Visit> {
    lenient_settings(sources)?;
    access.log_in_if_needed().await?;
    Visit::open(&Dialer::new(access.clone(), sources.files()), watch).await
}

fn watch_of(session: Option<&str>) -> Watch {
    Watch { language: language(), session: session.map(String::from), ..Watch::default() }
}

fn access(target: &Target, sources: &Sources) -> Result<Access> {
    Access::to(target, sources.dsh_home.as_deref(), Some(store::state_dir()?))
}

fn accesses(targets: &[Target], sources: &Sources) -> Result<Vec<Access>> {
    targets.iter().map(|target| access(target, sources)).collect()
}

async fn connect(target: &Target, sources: &Sources) -> Result<Access> {
    let access = access(target, sources)?;
    access.log_in_if_needed().await?;
    Ok(access)
}
