//! Troubles of the harness as a whole. Each is announced when it has lasted, and again when it is over.

use crate::domain::wakeup::{Announcement, Kind, Mark, Urgency, Wakeup};
use crate::domain::words::tr;
use crate::domain::{Millis, SECOND};
use crate::supervisor::board::{Board, Plugin};

/// A trouble that is over sooner was no news.
const LASTING: Millis = 5 * SECOND;
/// The machine's other processes reconnect within this time. One that came later would announce the loss again.
const RECOVERY: Millis = 2 * SECOND;
/// Another process may have announced a trouble and died. Its mark would silence the next one, so we look this often.
const ABANDONED_EVERY: Millis = 10 * SECOND;

#[derive(Debug, Default)]
pub(super) struct Troubles {
    link: Trouble,
    judge: Trouble,
    plugin: Trouble,
}

#[derive(Debug, Default)]
struct Trouble {
    /// Whether it is failing, and since when that has been so.
    state: Option<(bool, Millis)>,
    /// The mark under which this process has announced it.
    announced: Option<String>,
    next_look_for_abandoned: Millis,
}

/// What is wrong, and since when.
type Failure = Option<(String, Millis)>;

impl Troubles {
    pub fn due(&mut self, board: &Board, now: Millis) -> Vec<Announcement> {
        let mut due = Vec::new();
        let mut watch = |trouble: &mut Trouble, name, failure, recovery| {
            due.extend(trouble.update(|| format!("{name} {}", board.address), failure, recovery, now));
        };
        let outage = board.outage.as_ref();
        let lost = outage
            .map(|outage| (tr!("The link to the harness is lost: {why}", why = outage.why), outage.failing_since));
        watch(&mut self.link, "link", lost, tr("The link to the harness is back"));
        if outage.is_some() {
            // Nothing is known of the plugin meanwhile, and its time starts anew with the link.
            self.judge.state = None;
            return due;
        }
        let since = self.judge.state.filter(|(is_failing, _)| *is_failing).map_or(now, |(_, since)| since);
        let away = match &board.plugin {
            Plugin::Away(why) => Some((tr!("The plugin's judge is away: {why}", why), since)),
            Plugin::Unreached { .. } => {
                Some((tr("The plugin's judge can't be reached, so its holds can't be seen").into(), since))
            }
            _ => None,
        };
        if board.plugin.guards() {
            watch(&mut self.judge, "judge", away, tr("The plugin's judge is back"));
        }
        if board.plugin != Plugin::Absent {
            let gone = tr("The plugin is gone: the gates act after the fact, and no plan gate asks");
            let since = self.plugin.state.filter(|(is_failing, _)| *is_failing).map_or(now, |(_, since)| since);
            watch(
                &mut self.plugin,
                "plugin",
                (!board.plugin.guards()).then(|| (gone.into(), since)),
                tr("The plugin is back"),
            );
        }
        due
    }
}

impl Trouble {
    fn update(
        &mut self,
        mark: impl Fn() -> String,
        failure: Failure,
        recovery: &str,
        now: Millis,
    ) -> Option<Announcement> {
        let announcement = |text: &str, mark, is_for_terminal| {
            let urgency = if matches!(mark, Mark::Own(_)) { Urgency::Trouble } else { Urgency::Quiet };
            // The cause, after the colon, may quote the harness.
            let brief = text.split([':', '：']).next().unwrap_or(text);
            let mut announcement = Announcement::new(Wakeup::new(Kind::Link, now, None, text), mark, brief);
            announcement.sheet.urgency = urgency;
            Some(Announcement { is_for_terminal, ..announcement })
        };
        if let Some((text, since)) = failure {
            self.state = Some((true, since));
            if now - since < LASTING || self.announced.is_some() {
                return None;
            }
            return announcement(&text, Mark::Own(self.announced.insert(mark()).clone()), true);
        }
        let since = self.state.filter(|(is_failing, _)| !is_failing).map_or(now, |(_, since)| since);
        self.state = Some((false, since));
        if now - since < RECOVERY {
            return None;
        }
        match self.announced.take() {
            Some(mark) => announcement(recovery, Mark::Clear(mark), true),
            None if now >= self.next_look_for_abandoned => {
                self.next_look_for_abandoned = now + ABANDONED_EVERY;
                announcement(recovery, Mark::ClearAbandoned(mark()), false)
            }
            None => None,
        }
    }
}
