//! Gives the supervisor its inputs, and carries out its outputs. Nothing here waits.

use std::collections::HashMap;
use std::path::PathBuf;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc::{Sender, UnboundedReceiver, unbounded_channel};

use super::connection::{self, Message, Services};
use super::reports::Reports;
use super::settings::SettingsFiles;
use super::wire::{self, Wire};
use super::writer::Writer;
use super::{Event, Sink, calls, homes, log};
use crate::decode::unparsed_count;
use crate::domain::link::LinkEvent;
use crate::protocol::Files;
use crate::rpc::RpcError;
use crate::store::checkpoints::Checkpoints;
use crate::supervisor::messages::{ConnectionId, HarnessId, Input, Output};
use crate::supervisor::{Machine, Supervisor, files_named_in};
use crate::system::clock::{Jumps, duration, machine_name, now};
use crate::system::task::Task;

/// Inputs of one kind that are taken in one go, so that a flood over a wire leaves room for the plugins' asks.
const BATCH: usize = 64;

pub struct Driver {
    pub supervisor: Supervisor,
    pub services: Services,
    /// Someone has told the daemon to stop.
    pub is_told_to_stop: bool,
    events: UnboundedReceiver<Event>,
    wire_events: UnboundedReceiver<Event>,
    connections: HashMap<ConnectionId, Sender<Message>>,
    next_connection: ConnectionId,
    /// Each with how far its clock was last said to be ahead.
    wires: HashMap<HarnessId, (Wire, i64)>,
    listeners: HashMap<String, Task>,
    client: calls::Client,
    jumps: Jumps,
    checkpoints: Checkpoints,
    reports: Reports,
}

impl Driver {
    /// `own_files` name the channels on which wake-ups that are still owed go out.
    pub async fn start(state_dir: PathBuf, own_files: Files) -> Self {
        let ((first, events), (of_wires, wire_events)) = (unbounded_channel(), unbounded_channel());
        let sink = Sink { first, of_wires };
        let (writer, stored) = Writer::start(state_dir.clone(), sink.clone());
        let checkpoints = Checkpoints::in_state_dir(&state_dir);
        let reports = Reports::start(state_dir.clone(), writer.clone());
        let settings = SettingsFiles::start(state_dir, writer.clone(), sink.clone());
        for files in files_named_in(&stored.rows).into_iter().chain([own_files]) {
            settings.load(Some(files)).await;
        }
        sink.tell(Input::Stored(stored));
        let machine = Machine {
            name: machine_name(),
            new_code: Box::new(|| uuid::Uuid::new_v4().simple().to_string()),
            stagger_pct: (uuid::Uuid::new_v4().as_u128() % 101) as u8,
        };
        Self {
            supervisor: Supervisor::new(machine, now()),
            services: Services { sink, settings, writer },
            is_told_to_stop: false,
            events,
            wire_events,
            connections: HashMap::new(),
            next_connection: 0,
            wires: HashMap::new(),
            listeners: HashMap::new(),
            client: calls::Client::default(),
            jumps: Jumps::from(now()),
            checkpoints,
            reports,
        }
    }

    pub fn accept(&mut self, stream: impl AsyncRead + AsyncWrite + Send + 'static) {
        self.next_connection += 1;
        let id = self.next_connection;
        self.connections.insert(id, connection::serve(id, stream, self.services.clone()));
    }

    /// Waits for inputs or the supervisor's deadline, and handles what has come. It can be cancelled while it waits.
    pub async fn step(&mut self) {
        let first = tokio::select! {
            biased;
            event = self.events.recv() => event,
            event = self.wire_events.recv() => event,
            () = tokio::time::sleep(duration((self.supervisor.deadline() - now()).min(1_000))) => None,
        };
        let mut batch = Vec::from_iter(first);
        batch.extend(std::iter::from_fn(|| self.events.try_recv().ok()).take(BATCH));
        batch.extend(std::iter::from_fn(|| self.wire_events.try_recv().ok()).take(BATCH));
        let mut skews = Vec::new();
        for (id, (wire, told)) in &mut self.wires {
            wire.start_reads();
            skews.extend((std::mem::replace(told, wire.http.skew()) != *told).then_some(Input::Skew(*id, *told)));
        }
        skews.into_iter().for_each(|skew| self.handle(skew));
        for event in batch {
            match event {
                Event::Input(input, _permit) => self.handle(*input),
                Event::Stop => self.is_told_to_stop = true,
            }
        }
        self.handle(Input::Unparsed(unparsed_count()));
        self.handle(Input::Tick);
    }

    pub fn handle(&mut self, input: Input) {
        let time = now();
        if let Some(by) = self.jumps.check(time) {
            self.handle(Input::ClockSet(by));
        }
        if let Input::Closed(connection) = &input {
            self.connections.remove(connection);
        }
        log::input(&input);
        self.supervisor.handle(input, time);
        while let Some(output) = self.supervisor.poll_output() {
            log::output(&output);
            self.carry_out(output);
        }
    }

    fn send(&mut self, id: ConnectionId, message: Message) {
        if self.connections.get(&id).is_some_and(|connection| connection.try_send(message).is_err()) {
            self.connections.remove(&id);
            self.services.sink.tell(Input::Closed(id));
        }
    }

    fn wire(&mut self, id: HarnessId) -> Option<&mut Wire> {
        self.wires.get_mut(&id).map(|(wire, _)| wire)
    }

    fn carry_out(&mut self, output: Output) {
        let Services { sink, writer, .. } = &self.services;
        match output {
            Output::ToPlugin(id, message) => self.send(id, Message::ToPlugin(message)),
            Output::ToClient(id, reply) => self.send(id, Message::ToClient(reply)),
            Output::OpenLink(id, location) => match self.wires.get(&id) {
                Some((wire, _)) => wire.renew_login(&location),
                None => match Wire::open(id, &location, sink.clone()) {
                    Ok(wire) => _ = self.wires.insert(id, (wire, 0)),
                    Err(why) => sink.tell(Input::Link(id, LinkEvent::Down(why))),
                },
            },
            Output::Reconnect(id) => self.wire(id).into_iter().for_each(|wire| wire.reconnect()),
            Output::CloseLink(id) => _ = self.wires.remove(&id),
            Output::Probe(id, is_on) => self.wire(id).into_iter().for_each(|wire| wire.set_probing(is_on)),
            Output::CheckMethods(id) => self.wire(id).into_iter().for_each(|wire| wire.check_methods()),
            Output::Read { harness, root, request, home } => {
                _ = self.wire(harness).map(|it| it.read(root, request, home))
            }
            Output::Execute(id, root, commands) => match self.wires.get(&id) {
                Some((wire, _)) => wire.execute(root, commands),
                None => commands
                    .into_iter()
                    .for_each(|it| sink.tell(Input::Executed(root.clone(), it, Err(RpcError::Down)))),
            },
            Output::ReadOffer { harness, client, folders } => {
                let link = self.wires.get(&harness).and_then(|(wire, _)| wire.link());
                tokio::spawn(wire::read_offer(link, client, folders, sink.clone()));
            }
            Output::Launch(harness, task) => {
                let link = self.wires.get(&harness).and_then(|(wire, _)| wire.link());
                tokio::spawn(wire::launch(link, task, writer.clone(), sink.clone()));
            }
            Output::ReadJournal(root) => writer.read_journal(root),
            Output::Append(root, entry) => writer.append(root, entry),
            Output::Save(rows) => writer.save(rows),
            Output::Discovery(home, found) => writer.set_discovery(home, found.map(|(url, pid)| (url.0, pid))),
            Output::Checkpoint(job) => {
                let (checkpoints, sink) = (self.checkpoints.clone(), sink.clone());
                tokio::task::spawn_blocking(move || sink.tell(Input::Checkpoint(checkpoints.carry_out(job))));
            }
            Output::ScanHome(id, home) => {
                let sink = sink.clone();
                tokio::task::spawn_blocking(move || sink.tell(Input::HomeScanned(id, homes::scan(&home))));
            }
            Output::ReadStoredRun { harness, home, sessions, replay } => {
                let (sink, writer) = (sink.clone(), writer.clone());
                tokio::spawn(async move {
                    let (root, journal) = (sessions[0].clone(), writer.journal(sessions[0].clone()).await);
                    let read = tokio::task::spawn_blocking(move || homes::read_run(&home, &sessions, journal, replay));
                    sink.tell(Input::StoredRunRead(harness, root, read.await.ok().flatten()));
                });
            }
            Output::PrepareReport(run) => self.reports.prepare(run),
            Output::Call(channel, job, parcel) => {
                let (sink, writer, client) = (sink.clone(), writer.clone(), self.client.clone());
                tokio::spawn(async move {
                    writer.flushed().await;
                    sink.tell(Input::Called(channel, job, calls::deliver(&client, parcel).await));
                });
            }
            Output::Listen(channel, None) => _ = self.listeners.remove(&channel),
            Output::Listen(channel, Some(server)) => {
                let listening = calls::listen(self.client.clone(), channel.clone(), server, sink.clone());
                self.listeners.insert(channel, Task::spawn(listening));
            }
        }
    }
}
