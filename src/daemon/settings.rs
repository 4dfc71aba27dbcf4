//! The thread that keeps up with each set of settings files that a plugin or a client has named.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::Sink;
use super::writer::Writer;
use crate::config::{LiveSettings, Sources};
use crate::protocol::Files;
use crate::supervisor::messages::{Input, Setup};

/// A file must hold still for this long before it is loaded.
const POLL_EVERY: Duration = Duration::from_millis(400);

#[derive(Clone)]
pub struct SettingsFiles(Sender<(Files, oneshot::Sender<()>)>);

impl SettingsFiles {
    pub fn start(state_dir: PathBuf, writer: Writer, sink: Sink) -> Self {
        let (wanted, queue) = channel::<(Files, oneshot::Sender<()>)>();
        let tell = move |files: &Files, settings: &LiveSettings| {
            writer.save(settings.last_good_row().into_iter().collect());
            sink.tell(Input::Settings(files.clone(), setup(settings).into()));
        };
        std::thread::spawn(move || {
            let (mut known, mut polled_at) = (BTreeMap::<Files, LiveSettings>::new(), Instant::now());
            loop {
                match queue.recv_timeout(POLL_EVERY.saturating_sub(polled_at.elapsed())) {
                    Ok((files, done)) => {
                        if let Some(settings) = known.get_mut(&files) {
                            settings.poll_at_once().then(|| tell(&files, settings));
                        // A bad file must not leave a harness unguarded, and only a flag could make this fail.
                        } else if let Ok(settings) =
                            LiveSettings::load_anyhow(&Sources::of(files.clone()), Some(state_dir.clone()))
                        {
                            tell(&files, &settings);
                            known.insert(files, settings);
                        }
                        let _ = done.send(());
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return,
                }
                if polled_at.elapsed() >= POLL_EVERY {
                    polled_at = Instant::now();
                    known.iter_mut().for_each(|(files, settings)| _ = settings.poll().then(|| tell(files, settings)));
                }
            }
        });
        Self(wanted)
    }

    /// Returns when what these files say now is on its way to the supervisor.
    pub async fn load(&self, files: Option<Files>) {
        let Some(files) = files else { return };
        let (done, is_done) = oneshot::channel();
        let _ = self.0.send((files, done));
        let _ = is_done.await;
    }
}

fn setup(settings: &LiveSettings) -> Setup {
    let LiveSettings { config, sources, .. } = settings;
    Setup {
        rules: config.rules().into(),
        notify: config.notify.clone(),
        discovery: config.discovery,
        drill: config.drill,
        problem: settings.problem(),
        paths: [sources.config_file.clone(), sources.harness_file()].into_iter().flatten().collect(),
    }
}
