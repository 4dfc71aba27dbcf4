//! The daemon: the one process of a user and a machine that decides and writes. It only moves bytes between the
//! supervisor and the plugins, the clients, the harnesses, the channels and the state folder.

mod calls;
mod connection;
mod driver;
mod folders;
mod homes;
pub mod launch;
mod log;
mod place;
mod proxy;
mod reports;
mod settings;
mod wire;
mod writer;

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, SystemTime};

use color_eyre::eyre::{Result, bail};
use tokio::net::UnixListener;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::{Instant, sleep, timeout};

use self::driver::Driver;
use self::launch::Found;
use self::place::Place;
use crate::protocol::Files;
use crate::supervisor::LINGER;
use crate::supervisor::messages::Input;
use crate::system::clock::duration;
use crate::words::tr;

/// How long a daemon that stops stays for the calls that are on their way.
const LAST_CALLS: Duration = Duration::from_secs(2);
const SIGN_OF_LIFE_EVERY: Duration = Duration::from_millis(400);

enum Event {
    /// A connection's line comes with the room that it takes up.
    Input(Box<Input>, Option<OwnedSemaphorePermit>),
    Stop,
}

/// The way into the daemon's loop. What comes over a wire has a queue of its own, which yields to the other.
#[derive(Clone)]
struct Sink {
    first: UnboundedSender<Event>,
    of_wires: UnboundedSender<Event>,
}

impl Sink {
    fn send(&self, event: Event) {
        let _ = self.first.send(event);
    }

    fn tell(&self, input: Input) {
        self.send(Event::Input(input.into(), None));
    }

    fn tell_of_wire(&self, input: Input) {
        let _ = self.of_wires.send(Event::Input(input.into(), None));
    }
}

pub struct Options {
    /// A client has started it. It then gives way to one that runs already, and leaves when nothing needs it.
    pub is_on_demand: bool,
    /// The process id of an older daemon that is about to stop.
    pub after: Option<u32>,
}

/// Until it is told to stop, or `ending` is ready.
pub async fn run(state_dir: PathBuf, own_files: Files, options: Options, ending: impl Future) -> Result<()> {
    let mut ending = std::pin::pin!(ending);
    let Some((place, lock)) = take_place(&state_dir, &options).await? else { return Ok(()) };
    // A log that can't be written must not cost the night its guard.
    let _ = crate::system::log::start(Some(place.log()));
    let _ = fs::remove_file(place.socket());
    let mut driver = Driver::start(state_dir, own_files).await;
    lock.set_modified(SystemTime::now())?;
    let listener = UnixListener::bind(place.socket())?;
    fs::set_permissions(place.socket(), fs::Permissions::from_mode(0o600))?;
    let alive = show_signs_of_life(&place, lock.try_clone()?, driver.services.sink.clone())?;

    let (mut needed_at, own_user) = (Instant::now(), rustix::process::getuid().as_raw());
    while !driver.is_told_to_stop && (!options.is_on_demand || needed_at.elapsed() < duration(LINGER)) {
        tokio::select! {
            () = driver.step() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) if stream.peer_cred().is_ok_and(|peer| peer.uid() == own_user) => driver.accept(stream),
                Ok(_) => {}
                // Out of file descriptors, most likely; asking again at once would spin.
                Err(_) => driver.step().await,
            },
            _ = &mut ending => break,
        }
        if alive.try_send(()).is_ok() && driver.supervisor.is_needed() {
            needed_at = Instant::now();
        }
    }
    tracing::info!("stopping");
    drop(listener);
    driver.handle(Input::Stopping);
    driver.handle(Input::Tick);
    let last_calls = async {
        while driver.supervisor.has_calls_under_way() {
            driver.step().await;
        }
    };
    let _ = timeout(LAST_CALLS, last_calls).await;
    driver.services.writer.flushed().await;
    Ok(())
}

/// Takes the lock that makes this the only daemon. `None` where another one runs, and is to stay.
async fn take_place(state_dir: &Path, options: &Options) -> Result<Option<(Place, File)>> {
    let mut opened =
        Vec::from_iter(Place::all(state_dir).into_iter().map(|place| place.open_lock().map(|lock| (place, lock))));
    let (place, lock) = opened.swap_remove(opened.iter().position(Result::is_ok).unwrap_or(0))?;
    while lock.try_lock().is_err() {
        match launch::find(state_dir).await {
            Found::Running(other) if options.after == Some(other.greeting.pid) => {}
            Found::Running(_) if options.is_on_demand => return Ok(None),
            Found::Running(other) if other.is_newer() => {
                bail!(tr!("newer-dsh-watch-is-daemon-already", pid = other.greeting.pid))
            }
            Found::Running(other) => other.stop().await?,
            Found::Frozen(pid) => launch::kill(pid),
            Found::Nothing => {}
        }
        sleep(Duration::from_millis(1)).await;
    }
    Ok(Some((place, lock)))
}

/// Dates the lock while the loop sends on the channel that this gives, and stops the daemon when its socket is deleted.
fn show_signs_of_life(place: &Place, lock: File, sink: Sink) -> Result<SyncSender<()>> {
    let ((alive, signs), socket) = (sync_channel(0), place.socket());
    let inode = fs::metadata(&socket)?.ino();
    std::thread::spawn(move || {
        while signs.recv().is_ok() {
            let _ = lock.set_modified(SystemTime::now());
            if !fs::metadata(&socket).is_ok_and(|now_there| now_there.ino() == inode) {
                sink.send(Event::Stop);
            }
            std::thread::sleep(SIGN_OF_LIFE_EVERY);
        }
    });
    Ok(alive)
}
