//! Commands and flags.

use std::path::PathBuf;

use crate::words::Language;
use clap::Parser;

/// Watch and guard DeepSeek Harness runs from a terminal.
///
/// Without a command it opens the console, which shows each run's live stream, its waiting questions and its cost. Its
/// gates stop loops and runaway spending.
#[derive(Debug, Parser)]
#[command(version)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Subcommand>,

    /// Open this session: its id, or a unique start of it. Without it, the console lists all
    #[arg(long, short, global = true, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub session: Option<String>,

    /// The harness's URL as `dsh web` prints it, token and all. With the plugin it is found without this
    #[arg(long, global = true, env = "DSH_WATCH_URL", hide_env_values = true)]
    pub url: Option<String>,

    /// The harness on that machine, reached by the system's ssh. It needs the plugin there
    #[arg(long, global = true, value_name = "HOST", conflicts_with = "harness")]
    pub ssh: Option<String>,

    /// The harness that config.toml names in a [harnesses.NAME] table
    #[arg(long, global = true, value_name = "NAME")]
    pub harness: Option<String>,

    /// The bridge gives it, for the harness of this machine whatever the config names
    #[arg(long, hide = true)]
    pub here: bool,

    /// A setting of [guards] for this call alone, such as preset=wild or costTurnBudget=800000
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Debug, clap::Subcommand)]
pub enum Subcommand {
    /// Install the plugin, set a daily budget, and connect your phone
    ///
    /// Start `dsh web` (or `npx @deepseek-ai/dsh web`) first. It asks for whatever no flag gives, and can be run again.
    Setup(SetupArgs),
    /// Start a task, or queue it for later. Prints its session's id
    ///
    /// Tasks in one folder run one after another. The daemon keeps the queue, so you can log out. With --set, a setting
    /// is this run's own for as long as it lasts.
    Run(Box<RunArgs>),
    /// Play a short night on a built-in simulated harness. Needs nothing installed
    Demo,
    /// Have the runs guarded without a screen, and print a JSON line for each action. With the plugin it only logs
    Guard {
        /// Wait for a harness that isn't up yet, instead of exiting
        #[arg(long)]
        wait: bool,
        /// Serve OpenMetrics on this address, like 127.0.0.1:9464
        #[arg(long, value_name = "IP:PORT")]
        metrics: Option<std::net::SocketAddr>,
    },
    /// Print one line for a status bar: what is held, what waits, and the cost
    Status {
        /// Every session, as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the table of sessions, the worst first, with the text and options of whatever waits
    List {
        /// As `status --json`
        #[arg(long)]
        json: bool,
    },
    #[command(flatten)]
    Act(Act),
    /// Print each setting in force, and where it comes from. Needs no harness
    Config,
    /// Tell what runs did and cost, from their stored logs. Needs no harness running
    Report(ReportArgs),
    /// Print what a run changed, as a patch that `git apply` takes. Needs no harness running
    Diff(DiffArgs),
    /// Put back the files that a run changed. It shows what it would do, and asks. Needs no harness running
    ///
    /// It touches no other file and moves no branch, and --undo takes it back.
    Rewind(RewindArgs),
    /// Play a stored log in the console
    Replay {
        /// A log, a session's folder or an exported ZIP. Without it, --session in $DSH_HOME/sessions
        path: Option<PathBuf>,
    },
    /// Check the harness, the login, the plugin, the wake-ups, the config, the prices and the clock
    Doctor,
    /// Prove the gates on the running harness, with short runaways that reach no model. Needs the plugin
    ///
    /// It takes a few seconds, sends one wake-up, and exits with 1 if a runaway would get through.
    Drill {
        /// As JSON
        #[arg(long)]
        json: bool,
    },
    /// Try the channels by which you are woken
    Notify {
        #[command(subcommand)]
        action: NotifyAction,
    },
    /// Save a login. Reads the URL from standard input, which keeps the token out of `ps`
    Login,
    /// Manage the plugin, by which the gates act inside the harness and with no console open
    Plugin {
        #[command(subcommand)]
        action: PluginAction,
    },
    /// Look at the process that guards in the background, or end it. It starts by itself when it is needed
    Daemon {
        #[command(subcommand)]
        action: DaemonAction,
    },
    /// Print a shell's completion script
    Completions {
        /// bash, zsh, fish, elvish or powershell
        #[arg(ignore_case = true, hide_possible_values = true)]
        shell: clap_complete::Shell,
    },
    /// Print the manual page. Read it with: dsh-watch man | man -l -
    Man,

    /// What --ssh runs on the other machine
    #[command(hide = true)]
    Bridge,
}

#[derive(Debug, clap::Args)]
pub struct SetupArgs {
    /// What all runs together may spend in 24 hours, like 20; 0 is no limit
    #[arg(long, value_name = "MONEY", visible_alias = "budget")]
    pub daily_budget: Option<String>,
    /// The ntfy server that reaches your phone, like https://ntfy.sh. `none` removes the saved one
    #[arg(long, value_name = "URL")]
    pub server: Option<String>,
    /// A file that holds that server's access token, if it needs one
    #[arg(long, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
    /// `full` sends commands and the agent's words to that server; `brief` does not
    #[arg(long, value_parser = ["full", "brief"], ignore_case = true)]
    pub detail: Option<String>,
    /// Whether what you type into the app answers and steers runs. Whoever can post to the topic could then do so too
    #[arg(long, value_name = "yes|no", num_args = 0..=1, default_missing_value = "yes")]
    pub text: Option<String>,
    /// Make new topics in place of the saved ones
    #[arg(long)]
    pub new_topics: bool,
    /// How long to wait for the tap on the test's button; 0 doesn't wait
    #[arg(long, value_name = "SECONDS", default_value_t = 180)]
    pub wait: u32,
    /// Ask nothing: what no flag gives stays as it is
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub struct RunArgs {
    /// The task; - is standard input
    #[arg(group = "what")]
    pub text: Vec<String>,
    /// A file that holds the task; - is standard input
    #[arg(long, group = "what", value_name = "FILE")]
    pub file: Option<String>,
    /// A TOML file with a [[task]] for each task. The other flags stand for the keys that a task lacks
    #[arg(long, group = "what", value_name = "FILE", conflicts_with = "title")]
    #[allow(rustdoc::broken_intra_doc_links, reason = "it is the help text")]
    pub tasks: Option<PathBuf>,
    /// The folder to work in, on the harness's machine. Without it, here
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<String>,
    /// The model for this run. The harness's default stays as it is
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<String>,
    /// Such as read-only, workspace-write or danger-full-access
    #[arg(long, value_name = "PRESET")]
    pub permission: Option<String>,
    /// The run's title
    #[arg(long)]
    pub title: Option<String>,
    /// Set it as a goal, which the agent works on in rounds
    #[arg(long)]
    pub goal: bool,
    /// Hold the run when it has spent this much, like 2 or 0.50
    #[arg(long, value_name = "AMOUNT", allow_hyphen_values = true)]
    pub budget: Option<String>,
    /// A command that must pass before the run is done. If it fails, the agent goes on. Needs the plugin
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<String>,
    /// Only once this run is done: its id, or a unique start of it
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub after: Option<String>,
    /// Not before then: a time like 01:30, a span like 2h, or off-peak
    #[arg(long, value_name = "WHEN", allow_hyphen_values = true)]
    pub at: Option<String>,
    /// Stay until it has ended, and exit with 0 only if it is done
    #[arg(long, conflicts_with = "dry_run")]
    pub wait: bool,
    /// A line of JSON for each task, with `session` and `state`
    #[arg(long)]
    pub json: bool,
    /// Only check the task, and show what it would be
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, clap::Subcommand)]
pub enum NotifyAction {
    /// Send a test on every channel, through the daemon, as at night. Exits with 1 if one fails
    Test,
}

#[derive(Clone, Copy, Debug, clap::Subcommand)]
pub enum DaemonAction {
    /// Print its process id, version, harnesses and clients. It starts none, and exits with 1 if none runs
    Status {
        /// As JSON
        #[arg(long)]
        json: bool,
    },
    /// End it in good order. A plugin, a console or a guard that needs one starts the next
    Stop,
    /// Run it in the foreground, for a service manager. It takes the place of one that runs
    Run {
        /// A client has started it, so it leaves when nothing needs it
        #[arg(long, hide = true)]
        on_demand: bool,
        /// The process id of the older daemon that it replaces
        #[arg(long, hide = true, value_name = "PID")]
        after: Option<u32>,
    },
    /// What the plugin runs: it starts the daemon if need be, and prints the way to it as JSON
    #[command(hide = true)]
    Start,
}

#[derive(Clone, Copy, Debug, clap::Subcommand)]
pub enum PluginAction {
    /// Install or upgrade it. A running harness takes it up within seconds
    Install,
    /// Remove all that install added
    Uninstall,
    /// Say whether it is installed, and whether a running harness has loaded it
    Status {
        /// Exit with 1 unless the plugin is loaded and working
        #[arg(long)]
        check: bool,
    },
}

#[derive(Debug, clap::Subcommand)]
pub enum Act {
    /// Send a message to the running turn. To a held run, it ends the hold. With --session, it can also start a turn
    Steer {
        /// The message, or one of the harness's commands, like /compact
        #[arg(required = true)]
        text: Vec<String>,
        /// Queue it for the next turn
        #[arg(long)]
        queue: bool,
        /// Add it as context, which starts no turn. Needs the plugin
        #[arg(long, conflicts_with = "queue")]
        inject: bool,
    },
    /// Answer the waiting question: an option's number or label, or free text
    Answer {
        /// The answer. For several questions, give one argument each; - skips one
        #[arg(required = true)]
        text: Vec<String>,
        #[command(flatten)]
        which: Which,
    },
    /// Allow the waiting approval, or approve the plan
    Approve {
        #[command(flatten)]
        which: Which,
    },
    /// Deny the waiting approval, or send the plan back
    Deny {
        /// Why, for the model to read
        #[arg(value_name = "REASON")]
        words: Vec<String>,
        /// The same, as a flag
        #[arg(long, value_name = "TEXT", conflicts_with = "words")]
        reason: Option<String>,
        #[command(flatten)]
        which: Which,
    },
    /// Release a held run. With --session, also resume a run that is not done, or start a queued task now
    Release {
        /// Allow only this much more money, like 1 or 2.50, and then hold again
        #[arg(long, value_name = "MONEY")]
        amount: Option<String>,
    },
    /// Stop a run, sub-agents included. With --session, also withdraw a queued task
    Stop,
    /// Mark a run that has ended as reviewed. It leaves the top of the list until it works again
    Review {
        /// Take the mark off
        #[arg(long)]
        undo: bool,
    },
}

#[derive(Debug, clap::Args)]
pub struct Which {
    /// Which one, when several wait: the start of its id
    #[arg(long, value_name = "ID")]
    pub request: Option<String>,
}

impl Which {
    pub fn names(&self, id: &str) -> bool {
        self.request.as_ref().is_none_or(|start| id.starts_with(&start.to_lowercase()))
    }
}

#[derive(Debug, clap::Args)]
pub struct DiffArgs {
    /// Only these files or folders
    pub paths: Vec<PathBuf>,
    /// Only this turn
    #[arg(long, value_name = "N")]
    pub turn: Option<u32>,
    /// A line for each file and commit, in place of the patch
    #[arg(long)]
    pub stat: bool,
}

#[derive(Debug, clap::Args)]
pub struct RewindArgs {
    /// Only these files or folders
    pub paths: Vec<PathBuf>,
    /// To before this turn. Without it, to before the run
    #[arg(long, value_name = "N")]
    pub turn: Option<u32>,
    /// To this checkpoint of --list, such as the one before a destructive command
    #[arg(long, value_name = "N", conflicts_with = "turn")]
    pub checkpoint: Option<usize>,
    /// List the run's checkpoints
    #[arg(long, conflicts_with_all = ["paths", "turn", "checkpoint", "undo"])]
    pub list: bool,
    /// Take back the run's last rewind
    #[arg(long, conflicts_with_all = ["paths", "turn", "checkpoint"])]
    pub undo: bool,
    /// Only show what it would do
    #[arg(long)]
    pub dry_run: bool,
    /// Don't ask
    #[arg(long, short)]
    pub yes: bool,
    /// Also overwrite files that have changed since the run left them
    #[arg(long)]
    pub force: bool,
    /// For another machine's question: only show the plan, and name it
    #[arg(long, hide = true)]
    pub preview: bool,
    /// Carry out only the plan with this name
    #[arg(long, hide = true, value_name = "DIGEST")]
    pub plan: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct ReportArgs {
    /// Logs, folders or exported ZIPs; - is standard input. Without any, all of $DSH_HOME/sessions
    pub paths: Vec<PathBuf>,
    /// Count only from then on: a span like 12h, or a date
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
    /// As JSON
    #[arg(long)]
    pub json: bool,
    /// Every run in full, as Markdown
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
    /// As data for the report of another machine, in its time zone
    #[arg(long, hide = true, value_name = "ZONE")]
    pub part: Option<String>,
    /// The language of that report, as JSON
    #[arg(long, hide = true, requires = "part", value_parser = |json: &str| serde_json::from_str::<Language>(json))]
    pub part_language: Option<Language>,
}
