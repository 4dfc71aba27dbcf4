//! The daemon's link to one harness: keeping it up, asking the plugin's route, reading runs and sending commands.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, join_all};
use tokio::sync::watch;
use tokio::time::timeout;

use super::writer::Writer;
use super::{Sink, folders};
use crate::domain::SessionId;
use crate::domain::command::Command;
use crate::domain::link::LinkEvent;
use crate::domain::queue::{Launch, Launched, Offer};
use crate::follow::ReadRequest;
use crate::harness::kept_link::KeptLink;
use crate::harness::reader::Reader;
use crate::protocol::Location;
use crate::rpc::{Endpoint, Http, Link, RpcError, plugin_state};
use crate::supervisor::messages::{ConnectionId, HarnessId, Input};
use crate::system::task::Task;

const PROBE_EVERY: Duration = Duration::from_secs(1);
/// A proxy may swallow the question.
const PROBE_PATIENCE: Duration = Duration::from_secs(3);
const OFFER_PATIENCE: Duration = Duration::from_secs(15);

pub struct Wire {
    id: HarnessId,
    pub http: Arc<Http>,
    link: KeptLink,
    /// Changes when the link comes up, so that the route is asked at once.
    linked: watch::Receiver<()>,
    reader: Reader,
    /// Those that came before the link.
    postponed: Vec<(SessionId, ReadRequest, Option<PathBuf>)>,
    probe: Option<Task>,
    method_check: Option<Task>,
    sink: Sink,
}

impl Wire {
    pub fn open(id: HarnessId, location: &Location, sink: Sink) -> Result<Self, RpcError> {
        let endpoint = Endpoint::parse(&location.url.0).map_err(|error| RpcError::Other(error.to_string()))?;
        let http = Arc::new(Http::new(endpoint, location.cookie.clone())?);
        let (on_linked, linked) = watch::channel(());
        let events = sink.clone();
        let link = KeptLink::open(http.clone(), move |event| {
            if matches!(event, LinkEvent::Up(_)) {
                on_linked.send_replace(());
            }
            events.tell_of_wire(Input::Link(id, event));
        });
        Ok(Self {
            id,
            http,
            link,
            linked,
            reader: Reader::default(),
            postponed: Vec::new(),
            probe: None,
            method_check: None,
            sink,
        })
    }

    /// A harness that was restarted has a new token, and a client may have a newer cookie.
    pub fn renew_login(&self, location: &Location) {
        Endpoint::parse(&location.url.0).into_iter().for_each(|endpoint| self.http.move_to(endpoint));
        location.cookie.iter().for_each(|cookie| self.http.set_cookie(cookie.clone()));
    }

    pub fn reconnect(&self) {
        self.link.get().into_iter().for_each(Link::reconnect);
    }

    pub fn set_probing(&mut self, is_on: bool) {
        let (id, http, sink, mut linked) = (self.id, self.http.clone(), self.sink.clone(), self.linked.clone());
        self.probe = is_on.then(|| {
            Task::spawn(async move {
                loop {
                    if let Ok(Ok(state)) = timeout(PROBE_PATIENCE, plugin_state(&http)).await {
                        sink.tell_of_wire(Input::Probed(id, state));
                    }
                    let _ = timeout(PROBE_EVERY, linked.changed()).await;
                }
            })
        });
    }

    pub fn check_methods(&mut self) {
        let Some(link) = self.link.get().cloned() else { return };
        let (id, sink) = (self.id, self.sink.clone());
        self.method_check = Some(Task::spawn(async move {
            if let Ok(lacking) = link.lacking_methods().await {
                sink.tell_of_wire(Input::MethodsChecked(id, lacking));
            }
        }));
    }

    pub fn read(&mut self, root: SessionId, request: ReadRequest, home: Option<PathBuf>) {
        self.postponed.push((root, request, home));
        self.start_reads();
    }

    pub fn start_reads(&mut self) {
        let Some(link) = self.link.get() else { return };
        for (root, request, home) in self.postponed.drain(..) {
            let sink = self.sink.clone();
            self.reader.start(link, home, root, request, move |root, read| sink.tell_of_wire(Input::Read(root, read)));
        }
    }

    pub fn link(&self) -> Option<Link> {
        self.link.get().cloned()
    }

    /// Cancels go out at once and side by side, as each millisecond lets more through. The rest keep their order.
    pub fn execute(&self, root: SessionId, commands: Vec<Command>) {
        let (link, sink) = (self.link.get().cloned(), self.sink.clone());
        tokio::spawn(async move {
            let run = async |command: Command| {
                let outcome = match &link {
                    Some(link) => link.execute(&command).await,
                    None => Err(RpcError::Down),
                };
                sink.tell_of_wire(Input::Executed(root.clone(), command, outcome));
            };
            let is_cancel = |command: &Command| matches!(command, Command::Cancel { .. } | Command::KillJob { .. });
            let (cancels, others): (Vec<_>, Vec<_>) = commands.into_iter().partition(is_cancel);
            let in_order = async {
                for command in others {
                    run(command).await;
                }
            };
            join(in_order, join_all(cancels.into_iter().map(&run))).await;
        });
    }
}

pub async fn read_offer(link: Option<Link>, client: ConnectionId, wanted: Vec<String>, sink: Sink) {
    let offer = async {
        let offer = link.ok_or(RpcError::Down)?.offer().await?;
        let folders = tokio::task::spawn_blocking(|| folders::look_at(wanted)).await.unwrap_or_default();
        Ok(Offer { folders, ..offer })
    };
    sink.tell(Input::Offered(client, timeout(OFFER_PATIENCE, offer).await.unwrap_or(Err(RpcError::Down))));
}

pub async fn launch(link: Option<Link>, task: Box<Launch>, writer: Writer, sink: Sink) {
    writer.flushed().await;
    let folder = PathBuf::from(&task.cwd);
    let has_folder = tokio::task::spawn_blocking(move || folder.is_dir()).await.unwrap_or_default();
    let launched = match link {
        Some(link) => link.launch(&task, has_folder).await,
        None => Launched::Interrupted(RpcError::Down),
    };
    sink.tell_of_wire(Input::Launched(task.id, launched));
}
