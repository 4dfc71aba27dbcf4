//! The channels: wake-ups become letters in their outboxes, and the outboxes' jobs become calls.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Supervisor;
use super::messages::{ConnectionId, Output};
use super::records::Records;
use super::typed::{Receipt, Typed};
use crate::delivery::error::CallError;
use crate::delivery::letter::{Button, Letter, Purpose};
use crate::delivery::ntfy::{Heard, Inbox};
use crate::delivery::outbox::{Item, Job, Outbox};
use crate::domain::notify::{Channel, NotifySettings, Ntfy};
use crate::domain::record::{Row, Table, mark_key};
use crate::domain::text::{capitalized, one_line};
use crate::domain::wakeup::{Announcement, Deed, Kind, Mark, Matter, hashed};
use crate::domain::{DAY, Millis, SessionId};
use crate::protocol::{ChannelTrial, Files, Reply, Role};
use crate::words::{Language, phrase, speaking, tr};

/// A hold that stands this long is announced again by the next daemon.
const MARKS_KEPT: Millis = 14 * DAY;

/// A channel that some settings name.
pub(super) struct Line {
    pub channel: Channel,
    pub settings: NotifySettings,
    /// The server that is being listened to.
    listening: Option<Ntfy>,
    /// For each of that server's topics that can't be listened to, the reason.
    listen_errors: BTreeMap<Inbox, CallError>,
}

/// A letter that gets one try on each of these channels.
pub(super) struct Trial {
    letter: String,
    channels: Vec<String>,
}

/// What a person did on their phone to give an order.
pub(super) enum Cause {
    /// On a button of this letter.
    Tap(Box<Letter>),
    /// The receipt is sent if the order works.
    Text(Receipt),
}

struct ClientsTrial {
    client: ConnectionId,
    trial: Trial,
    is_told: bool,
}

/// Channels are named by the hash of their identity, which is a secret.
#[derive(Default)]
pub(super) struct Post {
    pub lines: BTreeMap<String, Line>,
    /// Also those of channels that no settings name now.
    pub outboxes: BTreeMap<String, Outbox>,
    /// Each outbox's own row, as it was last saved.
    saved: BTreeMap<String, Row>,
    marks: BTreeSet<String>,
    unsaved_marks: Vec<Row>,
    /// Taps that have not become an order yet, with their channel.
    pub taps: Vec<(String, Heard)>,
    pub typed: Vec<Typed>,
    /// By its id, each order from a phone that has no outcome yet, and its channel.
    pub ordered: BTreeMap<u64, (String, Cause)>,
    trials: Vec<ClientsTrial>,
    /// Something has happened that may give an outbox a job.
    pub has_news: bool,
}

pub(super) fn id_of(channel: &Channel) -> String {
    hashed(&channel.identity().0)
}

impl Post {
    pub fn configure<'a>(
        &mut self,
        all: impl Iterator<Item = &'a NotifySettings>,
        outputs: &mut VecDeque<Output>,
        machine: &str,
        now: Millis,
    ) {
        let mut earlier = std::mem::take(&mut self.lines);
        for (settings, channel) in
            all.flat_map(|settings| settings.channels().into_iter().map(move |it| (settings, it)))
        {
            let (id, settings) = (id_of(&channel), settings.clone());
            let known = earlier.remove(&id).or_else(|| self.lines.remove(&id));
            let (listening, listen_errors) = known.map(|line| (line.listening, line.listen_errors)).unwrap_or_default();
            self.lines.insert(id, Line { channel, settings, listening, listen_errors });
        }
        for (id, Line { channel, settings, .. }) in earlier {
            // Nothing will put off the alarms on a channel that the settings no longer name, so they would ring.
            let outbox = self.outboxes.entry(id.clone()).or_default();
            outbox.end_alarms(|_| true);
            for job in Vec::from_iter(outbox.withdrawals(now)) {
                let parcel =
                    speaking(settings.language, || outbox.parcel(&channel, &job, settings.detail, machine, now));
                let Some(parcel) = parcel else { continue };
                outbox.begin(&job, now);
                outputs.push_back(Output::Call(id.clone(), job, parcel));
            }
            outputs.push_back(Output::Listen(id, None));
        }
        self.has_news = true;
    }

    pub fn load(&mut self, row: &Row, records: &mut Records, now: Millis) {
        let channel = row.key.split(' ').next().unwrap_or_default().to_owned();
        match row.table {
            Table::Announced => match records.parse::<Millis>(row) {
                Some(time) if now - time >= MARKS_KEPT => records.delete(row.table, &row.key),
                _ => _ = self.marks.insert(row.key.clone()),
            },
            Table::Channels => {
                let outbox = self.outboxes.entry(channel).or_default();
                records.parse(row).into_iter().for_each(|stored| outbox.merge(stored, now));
            }
            _ => {
                let (outbox, item) = (self.outboxes.entry(channel).or_default(), records.parse::<Item>(row));
                if let Some(item) = item.filter(|item| outbox.item(item.letter.id()).is_none()) {
                    let at = outbox.items.partition_point(|older| older.letter.posted <= item.letter.posted);
                    outbox.items.insert(at, item);
                }
            }
        }
        self.has_news = true;
    }

    pub fn take_unsaved(&mut self) -> Vec<Row> {
        let mut rows = std::mem::take(&mut self.unsaved_marks);
        for (channel, outbox) in &mut self.outboxes {
            for id in std::mem::take(&mut outbox.unsaved) {
                rows.push(Row::new(Table::Letters, format!("{channel} {id}"), outbox.item(&id)));
            }
            let row = Row::new(Table::Channels, channel, Some(outbox));
            if self.saved.insert(channel.clone(), row.clone()).as_ref() != Some(&row) {
                rows.push(row);
            }
        }
        rows
    }

    /// Returns whether the channel had not been told this yet.
    pub fn change_mark(&mut self, channel: &str, mark: &Mark, now: Millis) -> bool {
        let Some(line) = self.lines.get(channel) else { return false };
        let (Mark::Once(name) | Mark::Begin(name) | Mark::End(name)) = mark;
        let (key, is_end) = (mark_key(&line.channel.identity().0, name), matches!(mark, Mark::End(_)));
        let has_changed = if is_end { self.marks.remove(&key) } else { self.marks.insert(key.clone()) };
        if has_changed {
            self.unsaved_marks.push(Row::new(Table::Announced, key, (!is_end).then_some(&now)));
        }
        has_changed
    }

    pub fn on_called(&mut self, channel: &str, job: &Job, outcome: Result<String, CallError>, now: Millis) {
        let redacted = |why: &str| self.lines.get(channel).map(|line| one_line(&line.channel.redact(why), 300));
        let outcome = outcome.map_err(|why| why.cleaned(&|why| redacted(why).unwrap_or_default()));
        self.outboxes.entry(channel.into()).or_default().finish(job, outcome, now);
        self.has_news = true;
    }

    /// Anything but one of our codes is passed over.
    pub fn on_tap(&mut self, channel: &str, tap: Heard) {
        let is_ours = self.outboxes.get(channel).is_some_and(|outbox| outbox.button(&tap.message).is_some());
        if is_ours && self.taps.iter().all(|(_, waiting)| waiting.message != tap.message) {
            self.taps.push((channel.into(), tap));
            self.has_news = true;
        }
    }

    pub fn on_listening(&mut self, channel: &str, inbox: Inbox, trouble: Option<CallError>) {
        let Some(line) = self.lines.get_mut(channel) else { return };
        line.listen_errors.remove(&inbox);
        line.listen_errors
            .extend(trouble.map(|why| (inbox, why.cleaned(&|why| one_line(&line.channel.redact(why), 200)))));
    }

    pub fn close(&mut self, channel: &str, matter: &Matter) {
        self.outboxes.entry(channel.into()).or_default().close(matter);
        self.has_news = true;
    }

    pub fn end_alarm(&mut self, alarm: &str) {
        for outbox in self.outboxes.values_mut() {
            self.has_news |= outbox.end_alarms(|name| name == alarm);
        }
    }

    pub fn clock_was_set(&mut self, by: Millis) {
        self.outboxes.values_mut().for_each(|outbox| outbox.clock_was_set(by));
        self.has_news = true;
    }

    pub fn language_of_order(&self, order: u64) -> Language {
        self.ordered.get(&order).map(|(channel, _)| self.language_of(channel)).unwrap_or_default()
    }

    pub fn language_of(&self, channel: &str) -> Language {
        self.lines.get(channel).map(|line| line.settings.language).unwrap_or_default()
    }

    pub fn channels(&self) -> Vec<Channel> {
        self.lines.values().map(|line| line.channel.clone()).collect()
    }

    /// Why wake-ups or taps don't get through on these channels. Each stands until a later try works.
    pub fn problems(&self, channels: &[Channel], now: Millis) -> Vec<String> {
        let problem = |channel: &Channel| {
            let (id, name) = (id_of(channel), channel.name());
            let failure = self.outboxes.get(&id).and_then(|outbox| outbox.failure.as_ref());
            let of_calls = failure.map(|it| tr!("channel-failed-why", channel = capitalized(&name), why = it.why));
            let listen_errors = self.lines.get(&id).and_then(|line| line.listen_errors.first_key_value());
            let listen_errors = listen_errors.map(|(inbox, why)| match inbox {
                Inbox::Taps => tr!("taps-on-buttons-of-channel-cant-arrive", channel = name, why),
                Inbox::Text => tr!("text-typed-into-channel-cant-arrive", channel = name, why),
            });
            let is_low = self.outboxes.get(&id).is_some_and(|it| it.allowance.is_down_to_reserve(channel, now));
            of_calls.or(listen_errors).or(is_low.then(|| tr!("channel-is-down-to-its-reserve", channel = name)))
        };
        channels.iter().filter_map(problem).collect()
    }

    /// `None` until each channel has had its try.
    pub fn tried(&self, trial: &Trial) -> Option<Vec<ChannelTrial>> {
        let tried = |id: &String| {
            let (channel, outbox) = (&self.lines.get(id)?.channel, self.outboxes.get(id)?);
            Some(ChannelTrial {
                channel: channel.name(),
                takes_wakeups: channel.takes_wakeups(),
                failure: outbox.item(&trial.letter)?.outcome.clone()?.err(),
                standing_failure: outbox.failure.as_ref().map(|failure| failure.why.clone()),
            })
        };
        trial.channels.iter().map(tried).collect()
    }

    pub fn undelivered(&self, now: Millis) -> usize {
        let owed =
            |(id, line): (&String, &Line)| self.outboxes.get(id).map_or(0, |it| it.owed(&line.channel, now).count());
        self.lines.iter().map(owed).sum()
    }

    pub fn has_calls_under_way(&self) -> bool {
        self.outboxes.values().any(|outbox| !outbox.under_way.is_empty())
    }
}

impl Supervisor {
    pub(super) fn post_to_channels(&mut self, files: &Files, announcement: &Announcement) {
        let Some(settings) = self.settings.get(files).map(|setup| setup.notify.clone()) else { return };
        if !settings.kinds.contains(&announcement.wakeup.kind) {
            return;
        }
        for id in settings.channels().iter().filter(|channel| channel.takes_wakeups()).map(id_of) {
            let (matter, items) = (&announcement.sheet.matter, self.post.outboxes.get(&id).map(|it| &it.items[..]));
            // The daily budget's holds have had other marks, so their letters tell too whether they were announced.
            let is_on_phone = matter.is_some()
                && !announcement.wakeup.reminder
                && announcement.wakeup.kind == Kind::Gate
                && items.unwrap_or_default().iter().any(|item| item.letter.matter == *matter);
            if self.post.change_mark(&id, &announcement.mark, self.now) && !is_on_phone {
                let mut letter = speaking(settings.language, || Letter::new(announcement, settings.detail, self.now));
                let can_be_answered = announcement.sheet.is_question && self.post.lines[&id].channel.takes_text();
                if can_be_answered && let Some(Matter { root, .. }) = matter {
                    letter.footing += &speaking(settings.language, || tr!("to-answer-send-id", id = root.short()));
                }
                self.post_letter(&id, letter);
            }
        }
    }

    /// The letter's buttons get fresh codes. On a channel by which no tap could come back, they are dropped.
    pub(super) fn post_letter(&mut self, channel: &str, mut letter: Letter) {
        if self.post.lines.get(channel).is_none_or(|line| line.channel.replies().is_none()) {
            letter.buttons.clear();
        }
        letter.buttons.iter_mut().for_each(|button| button.code = (self.machine.new_code)());
        self.post.outboxes.entry(channel.into()).or_default().post(letter);
        self.post.has_news = true;
    }

    pub(super) fn begin_trial(
        &mut self,
        client: ConnectionId,
        files: &Files,
        purpose: Purpose,
        button: Option<String>,
    ) {
        let trial = self.post_trial(files, purpose, phrase("this-is-test"), button, |_| true);
        self.post.trials.push(ClientsTrial { client, trial, is_told: false });
    }

    /// `text` is the id of a message. It goes to those channels of `files` that `is_meant`.
    pub(super) fn post_trial(
        &mut self,
        files: &Files,
        purpose: Purpose,
        text: &'static str,
        button: Option<String>,
        is_meant: fn(&Channel) -> bool,
    ) -> Trial {
        let settings = self.settings.get(files).map(|setup| setup.notify.clone()).unwrap_or_default();
        let (name, machine) = ((self.machine.new_code)(), &self.machine.name);
        let mut letter = speaking(settings.language, || Letter::test(purpose, tr(text), &name, machine, self.now));
        letter.buttons.extend(button.map(|label| Button { label, deed: Deed::Confirm, code: String::new() }));
        let channels = Vec::from_iter(settings.channels().into_iter().filter(is_meant).map(|it| id_of(&it)));
        channels.iter().for_each(|channel| self.post_letter(channel, letter.clone()));
        self.post.has_news = true;
        Trial { letter: letter.id().clone(), channels }
    }

    /// Saves all records first, so that a wake-up is never sent without the mark that says so.
    pub(super) fn work_on_post(&mut self, is_sweep: bool, touched: &BTreeSet<SessionId>) {
        if is_sweep {
            self.wake_for_troubles();
            self.wake_for_relayed_troubles();
        }
        self.close_settled_matters(|root| is_sweep || touched.contains(root));
        let (has_news, mut calls) = (std::mem::take(&mut self.post.has_news), Vec::new());
        if is_sweep || has_news {
            self.judge_taps();
            self.judge_typed();
            self.tell_trials();
            self.listen_for_taps();
            calls = self.take_calls();
        }
        // The answer to a call is saved at once, or the next daemon would make that call again.
        if is_sweep || has_news || !self.records.unsaved.is_empty() || !self.post.unsaved_marks.is_empty() {
            self.save_records();
        }
        self.outputs.extend(calls);
    }

    fn take_calls(&mut self) -> Vec<Output> {
        let (pulses, now, mut calls) = (self.pulses(), self.now, Vec::new());
        for (id, Line { channel, settings, .. }) in &self.post.lines {
            let outbox = self.post.outboxes.entry(id.clone()).or_default();
            if self.is_stopping {
                outbox.end_alarms(|_| true);
            }
            let has_channel = |files: &Files| {
                self.settings.get(files).is_some_and(|setup| setup.notify.channels().iter().any(|it| id_of(it) == *id))
            };
            let own = Vec::from_iter(pulses.iter().filter(|(files, _)| has_channel(files)).map(|(_, pulse)| pulse));
            loop {
                let beats = Vec::from_iter(
                    own.iter().filter_map(|it| Some((outbox.next_beat(channel, settings, it, now)?, *it))),
                );
                let machine = beats.first().map_or(&self.machine.name, |(_, pulse)| &pulse.machine);
                let chore = beats.first().map(|(beat, _)| beat.clone()).or_else(|| outbox.withdrawals(now).next());
                let Some(job) = outbox.next_job(channel, chore, now) else { break };
                let parcel =
                    speaking(settings.language, || outbox.parcel(channel, &job, settings.detail, machine, now));
                let Some(parcel) = parcel else { break };
                outbox.begin(&job, now);
                calls.push(Output::Call(id.clone(), job, parcel));
            }
        }
        calls
    }

    /// A tap is listened for only while something could act on it, so a mere look opens no connection to the server.
    fn listen_for_taps(&mut self) {
        let is_wanted = !self.post.trials.is_empty()
            || self.clients.values().any(|client| client.role() != Role::Command)
            || self.harnesses.values().any(|harness| !harness.is_headless() && self.is_attended(harness));
        for (id, line) in &mut self.post.lines {
            let server = match &line.channel {
                Channel::Ntfy(server) if is_wanted && (server.replies.is_some() || server.takes_text) => {
                    Some(server.clone())
                }
                _ => None,
            };
            if line.listening != server {
                (line.listening, line.listen_errors) = (server.clone(), BTreeMap::new());
                self.outputs.push_back(Output::Listen(id.clone(), server));
            }
        }
    }

    fn tell_trials(&mut self) {
        let mut trials = std::mem::take(&mut self.post.trials);
        trials.retain_mut(|ClientsTrial { client: id, trial, is_told }| {
            let Some(client) = self.clients.get(id) else { return false };
            if !*is_told && let Some(all) = speaking(client.language(), || self.post.tried(trial)) {
                self.outputs.push_back(Output::ToClient(*id, Reply::Tried(all)));
                *is_told = true;
            }
            let mut items = self.post.outboxes.values().filter_map(|outbox| outbox.item(&trial.letter));
            let is_tapped = *is_told && items.any(|item| item.tap.is_some());
            self.outputs.extend(is_tapped.then_some(Output::ToClient(*id, Reply::Tapped)));
            !is_tapped
        });
        self.post.trials = trials;
    }
}
