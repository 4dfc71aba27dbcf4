//! Carries out what a supervisor asks for, and gives it what the harness, the judge and the files say.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{join, join_all};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::connect::Access;
use super::history::read_history;
use super::local::Jumps;
use super::machine::Machine;
use super::notifier::{Notifier, SharedNotifier};
use super::settings::LiveSettings;
use super::task::Task;
use crate::config::ConfigError;
use crate::decode::unparsed_count;
use crate::delivery::outbox::Rank;
use crate::domain::command::Command;
use crate::domain::link::LinkEvent;
use crate::domain::setting::Change;
use crate::domain::wakeup::Wakeup;
use crate::domain::{Millis, SessionId};
use crate::protocol::{HeadlessRun, Role, ToJudge};
use crate::rpc::{Link, RpcError, plugin_state};
use crate::store;
use crate::supervisor::messages::{Input, Note, Output};
use crate::supervisor::{Connected, Supervisor};

/// A settings file must hold still for this long before it is loaded.
const CHORES_EVERY: Duration = Duration::from_millis(400);
const ROSTERS_EVERY: Duration = Duration::from_secs(2);

/// What a host may want to tell of.
#[derive(Debug)]
pub enum News {
    Note(Note),
    Woke(Box<Wakeup>),
    /// One has begun to fail, or works again.
    ChannelsChanged,
    /// They were reloaded, or their files have a new problem.
    SettingsChanged,
}

pub struct Driver {
    pub link: Link,
    pub settings: LiveSettings,
    access: Access,
    machine: Machine,
    pub notifier: SharedNotifier,
    inputs: UnboundedSender<Input>,
    to_judge: UnboundedSender<ToJudge>,
    tasks: HashMap<SessionId, RunTasks>,
    last_chores: Instant,
    jumps: Jumps,
    /// The harness's home, where that is known to be on this machine.
    local_home: Option<PathBuf>,
    last_rosters: Instant,
    _judge_line: Task,
}

#[derive(Default)]
struct RunTasks {
    feeds: Vec<Task>,
    rebuild: Option<Task>,
}

/// A supervisor of a harness that has just answered, its driver, and what arrives for them.
pub struct Started {
    pub supervisor: Supervisor,
    pub driver: Driver,
    pub inputs: UnboundedReceiver<Input>,
}

impl Driver {
    pub async fn start(
        access: Access,
        settings: LiveSettings,
        role: Role,
        notifier: SharedNotifier,
    ) -> Result<Started, RpcError> {
        let (inputs, receiver) = unbounded_channel();
        let sink = inputs.clone();
        let opening = Link::open(access.http.clone(), move |event| drop(sink.send(Input::Link(event))));
        let ((link, greeting), plugin) = tokio::try_join!(opening, plugin_state(&access.http))?;
        let address = access.http.endpoint().to_string();
        tracing::info!(?role, address, release = greeting.peer.name, plugin = ?plugin, "connected");
        if role != Role::OneShot {
            settings.remember();
        }

        let ((to_judge, outgoing), sink) = (unbounded_channel(), inputs.clone());
        let judge_line =
            link.clone().judge(plugin.is_some(), outgoing, move |event| drop(sink.send(Input::Judge(event))));
        let mut supervisor =
            Supervisor::new(role, settings.setup(), Connected { address, greeting, plugin }, link.http.now());
        supervisor.board.name.clone_from(&access.name);
        let nudges = inputs.clone();
        notifier.make_once(|| {
            let nudge = Arc::new(move || drop(nudges.send(Input::Tick)));
            let mut notifier = Notifier::new(access.state_dir.as_deref(), &settings.config.notify, nudge);
            match role {
                Role::Courier => notifier.take_part(Rank::Judge),
                Role::Guard => notifier.take_part(Rank::Guard),
                Role::Console => notifier.take_part(Rank::Console),
                Role::OneShot => {}
            }
            notifier
        });
        let mut driver = Self {
            local_home: access.local_home(supervisor.board.roots().map(|root| &root.id).take(20)).map(Path::to_owned),
            last_rosters: Instant::now(),
            machine: Machine::new(access.state_dir.as_deref()),
            notifier,
            jumps: Jumps::from(link.http.now()),
            link,
            settings,
            access,
            inputs,
            to_judge,
            tasks: HashMap::new(),
            last_chores: Instant::now(),
            _judge_line: Task::spawn(judge_line),
        };
        supervisor.board.set_headless(driver.headless_runs());
        Ok(Started { supervisor, driver, inputs: receiver })
    }

    pub fn now(&self) -> Millis {
        self.link.http.now()
    }

    /// The cold runs whose journal ends in a hold.
    pub fn may_be_held(&self, supervisor: &Supervisor) -> Vec<SessionId> {
        let roots = supervisor.board.roots().map(|root| &root.id);
        roots.filter(|root| self.machine.may_hold(root)).cloned().collect()
    }

    /// Passes on a batch of inputs and then a tick, and carries out all that follows from them.
    pub fn handle(&mut self, supervisor: &mut Supervisor, inputs: impl IntoIterator<Item = Input>) -> Vec<News> {
        let mut news = Vec::new();
        let chores = self.chores(supervisor, &mut news);
        for input in inputs.into_iter().chain(chores).chain([Input::Tick]) {
            super::log::input(&input);
            if let Input::Link(LinkEvent::Down(why)) = &input
                && let Some(address) = self.access.look_again(why)
            {
                self.pass(supervisor, Input::Moved(address));
            }
            self.pass(supervisor, input);
            self.carry_out(supervisor, &mut news);
        }
        let own_home = self.settings.sources.dsh_home.as_deref().filter(|_| supervisor.board.role == Role::Courier);
        let problems = self.notifier.with(|notifier| {
            notifier.work(Some(supervisor), own_home.map(store::home_id));
            notifier.problems()
        });
        if problems != supervisor.board.channel_problems {
            self.pass(supervisor, Input::ChannelProblems(problems));
            news.push(News::ChannelsChanged);
        }
        self.carry_out(supervisor, &mut news);
        news
    }

    fn pass(&mut self, supervisor: &mut Supervisor, input: Input) {
        let now = self.now();
        self.jumps.check(now).into_iter().for_each(|by| supervisor.handle(Input::ClockSet(by), now));
        supervisor.handle(input, now);
    }

    /// Gives up our leases at once.
    pub fn stand_down(&mut self, supervisor: &mut Supervisor) {
        supervisor.stand_down();
        self.carry_out(supervisor, &mut Vec::new());
    }

    /// Returns the input that puts it in force.
    pub fn save_setting(&mut self, change: &Change, is_one_of_several: bool) -> Result<Input, ConfigError> {
        self.settings.save(change, is_one_of_several)?;
        self.notifier.with(|notifier| notifier.configure(&self.settings.config.notify));
        Ok(Input::Settings(Box::new(self.settings.setup())))
    }

    /// Looks at what no message tells of.
    fn chores(&mut self, supervisor: &Supervisor, news: &mut Vec<News>) -> Vec<Input> {
        let mut inputs = Vec::new();
        inputs.extend((unparsed_count() != supervisor.board.unparsed).then(|| Input::Unparsed(unparsed_count())));
        let mut spent = self.machine.read_spending(self.now());
        // Each of many harnesses would otherwise keep the records of all.
        spent.retain(|record| self.access.name.is_none() || supervisor.board.listings.contains_key(&record.root));
        inputs.extend((!spent.is_empty()).then_some(Input::Spent(spent)));
        if self.last_chores.elapsed() < CHORES_EVERY || supervisor.board.role == Role::OneShot {
            return inputs;
        }
        self.last_chores = Instant::now();
        if self.settings.poll() {
            inputs.push(Input::Settings(Box::new(self.settings.setup())));
            self.notifier.with(|notifier| notifier.configure(&self.settings.config.notify));
            news.push(News::SettingsChanged);
        }
        if supervisor.board.plugin.guards() {
            self.access.compare_with_discovery();
        }
        if self.last_rosters.elapsed() >= ROSTERS_EVERY {
            self.last_rosters = Instant::now();
            self.local_home = self.local_home.take().or_else(|| self.access.discovered_home().map(Path::to_owned));
            inputs.extend(
                Some(self.headless_runs()).filter(|runs| *runs != supervisor.board.headless).map(Input::Headless),
            );
        }
        inputs
    }

    fn headless_runs(&mut self) -> BTreeMap<SessionId, HeadlessRun> {
        self.local_home.as_deref().map(|home| self.machine.headless_runs(home)).unwrap_or_default()
    }

    fn carry_out(&mut self, supervisor: &mut Supervisor, news: &mut Vec<News>) {
        while let Some(output) = supervisor.poll_output() {
            super::log::output(&output);
            if let Some(answer) = self.perform(output, news) {
                self.pass(supervisor, answer);
            }
        }
    }

    /// Returns the answer, where that is known at once.
    fn perform(&mut self, output: Output, news: &mut Vec<News>) -> Option<Input> {
        match output {
            Output::Look(roots) => {
                return Some(Input::Looked(roots.into_iter().map(|root| self.machine.look(root)).collect()));
            }
            Output::TakeLease(root, claim) => return Some(Input::Looked(vec![self.machine.take_lease(root, &claim)])),
            Output::Append(root, entry) => {
                let outcome = self.machine.append(&root, &entry);
                return Some(Input::Appended { root, entry, outcome });
            }
            Output::Spent(record) => self.machine.add_spending(record, self.now()),
            Output::UpdateClaim(root, claim) => self.machine.update_claim(&root, &claim),
            Output::DropLease(root) => self.machine.drop_lease(&root),
            Output::Typing(root, typing) => self.machine.tell_typing(&root, typing),
            Output::Feed { serial, root, listing, start } => {
                let (inputs, agent) = (self.inputs.clone(), listing.id.clone());
                let sink = move |event| drop(inputs.send(Input::Feed { serial, agent: agent.clone(), event }));
                self.tasks.entry(root).or_default().feeds.push(Task::spawn(self.link.feed(&listing, start, sink)));
            }
            Output::Rebuild { serial, root, logs, replay } => {
                let (link, inputs, id) = (self.link.clone(), self.inputs.clone(), root.clone());
                let dsh_home = self.settings.sources.dsh_home.clone();
                self.tasks.entry(id).or_default().rebuild = Some(Task::spawn(async move {
                    let progress = |pct| drop(inputs.send(Input::Progress { serial, root: root.clone(), pct }));
                    let outcome = read_history(&link, dsh_home.as_deref(), logs, replay, progress).await;
                    let _ = inputs.send(Input::Rebuilt { serial, root, outcome });
                }));
            }
            Output::Forget(root) => {
                self.tasks.remove(&root);
                self.machine.forget(&root);
            }
            Output::Execute { root, commands } => {
                drop(tokio::spawn(execute(self.link.clone(), root, commands, self.inputs.clone())))
            }
            Output::ToJudge(message) => drop(self.to_judge.send(message)),
            Output::Reconnect => self.link.reconnect(),
            Output::Wake(announcement) => {
                self.notifier.with(|notifier| notifier.announce(&announcement));
                news.extend(announcement.is_for_terminal.then(|| News::Woke(announcement.wakeup.into())));
            }
            Output::Note(note) => {
                self.notifier.with(|notifier| notifier.on_note(&note));
                news.push(News::Note(note));
            }
        }
        None
    }
}

/// Cancels go out at once and side by side, as each millisecond lets more through. The rest keep their order.
async fn execute(link: Link, root: SessionId, commands: Vec<Command>, inputs: UnboundedSender<Input>) {
    let run = async |command: Command| {
        let outcome = link.execute(&command).await;
        let _ = inputs.send(Input::Executed { root: root.clone(), command, outcome });
    };
    let (cancels, others): (Vec<_>, Vec<_>) =
        commands.into_iter().partition(|command| matches!(command, Command::Cancel { .. } | Command::KillJob { .. }));
    let in_order = async {
        for command in others {
            run(command).await;
        }
    };
    join(in_order, join_all(cancels.into_iter().map(&run))).await;
}
