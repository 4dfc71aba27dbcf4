//! Troubles of a harness as a whole. Each is announced when it has lasted, and again when it is over.

use crate::domain::wakeup::{Announcement, Kind, Mark, Urgency, Wakeup};
use crate::domain::{Millis, SECOND};
use crate::protocol::view::{HarnessView, Plugin};
use crate::words::tr;

/// A trouble that is over sooner was no news.
const LASTING: Millis = 5 * SECOND;
/// A link that is back for less may only flicker.
const RECOVERY: Millis = 2 * SECOND;

#[derive(Debug, Default)]
pub(in crate::supervisor) struct Troubles {
    link: Trouble,
    daemon: Trouble,
    plugin: Trouble,
}

#[derive(Debug, Default)]
struct Trouble {
    /// Whether it is failing, and since when that has been so.
    state: Option<(bool, Millis)>,
    /// Whether the last word was that it fails. It is `None` where only an earlier daemon can have said anything.
    told: Option<bool>,
}

impl Troubles {
    pub fn clock_was_set(&mut self, by: Millis) {
        let states = [&mut self.link, &mut self.daemon, &mut self.plugin].into_iter().flat_map(|it| &mut it.state);
        states.for_each(|(_, since)| *since += by);
    }

    /// Takes back the word that the link is lost, if that was given.
    pub fn link_is_back(self, address: &str, now: Millis) -> Option<Announcement> {
        let back = || announcement(tr("link-to-harness-is-back"), Mark::End(mark_name("link", address)), true, now);
        (self.link.told == Some(true)).then(back)
    }

    pub fn due(&mut self, view: &HarnessView, now: Millis) -> Vec<Announcement> {
        let mark = |trouble| mark_name(trouble, &view.address);
        let lost = view.outage.as_ref().map(|outage| tr!("link-to-harness-is-lost-why", why = outage.why));
        self.link.state = view.outage.as_ref().map(|outage| (true, outage.failing_since)).or(self.link.state);
        let mut due = Vec::from_iter(self.link.update(mark("link"), lost, tr("link-to-harness-is-back"), now));
        if view.outage.is_some() || view.plugin == Plugin::Unknown {
            // Nothing is known of the plugin meanwhile, and its time starts anew with the link.
            (self.daemon.state, self.plugin.state) = (None, None);
            return due;
        }
        let away = match &view.plugin {
            Plugin::Away(why) => Some(tr!("plugin-has-lost-its-daemon-why-sentence", why)),
            Plugin::Unreached { .. } => Some(tr("plugin-daemon-cant-be-reached").into()),
            _ => None,
        };
        if view.plugin.guards() {
            due.extend(self.daemon.update(mark("daemon"), away, tr("plugin-daemon-is-back"), now));
        }
        let gone = match view.is_guarded {
            true => tr("plugin-is-gone"),
            false => tr("plugin-is-gone-and-nothing"),
        };
        if view.plugin != Plugin::Absent {
            let failure = (!view.plugin.guards()).then(|| gone.into());
            due.extend(self.plugin.update(mark("plugin"), failure, tr("plugin-is-back"), now));
        }
        due
    }
}

impl Trouble {
    fn update(&mut self, mark: String, failure: Option<String>, recovery: &str, now: Millis) -> Option<Announcement> {
        let is_failing = failure.is_some();
        let since = self.state.filter(|(was_failing, _)| *was_failing == is_failing).map_or(now, |(_, since)| since);
        self.state = Some((is_failing, since));
        if self.told == Some(is_failing) || now - since < if is_failing { LASTING } else { RECOVERY } {
            return None;
        }
        let is_for_terminal = self.told.replace(is_failing).is_some() || is_failing;
        Some(match &failure {
            Some(text) => announcement(text, Mark::Begin(mark), is_for_terminal, now),
            None => announcement(recovery, Mark::End(mark), is_for_terminal, now),
        })
    }
}

fn mark_name(trouble: &str, address: &str) -> String {
    format!("{trouble} {address}")
}

fn announcement(text: &str, mark: Mark, is_for_terminal: bool, now: Millis) -> Announcement {
    let urgency = if matches!(mark, Mark::End(_)) { Urgency::Quiet } else { Urgency::Trouble };
    // The cause, after the colon, may quote the harness.
    let brief = text.split([':', '：']).next().unwrap_or(text);
    let mut announcement = Announcement::new(Wakeup::new(Kind::Link, now, None, text), mark, brief);
    announcement.sheet.urgency = urgency;
    Announcement { is_for_terminal, ..announcement }
}
