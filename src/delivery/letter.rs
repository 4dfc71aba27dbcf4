//! A wake-up on its way to a channel, with as much in it as the operator allows.

use serde::{Deserialize, Serialize};

use super::white_space::{hides_behind_white_space, without_gaps};
use crate::domain::columns::shortened;
use crate::domain::notify::Detail;
use crate::domain::result::RunResult;
use crate::domain::secret::{masked, masking_keeps_meaning};
use crate::domain::text::{project_of, safe};
use crate::domain::wakeup::{Announcement, Deed, Kind, Mark, Matter, Sheet, Urgency, Wakeup};
use crate::domain::{DAY, MINUTE, Millis};
use crate::words::tr;

/// The most of a text that is kept for sending. A channel may take less.
const TEXT_BYTES: usize = 2_500;
/// Each part of a heading is cut by itself, so that the sentence stays whole.
const TITLE_COLUMNS: usize = 48;
const NAME_COLUMNS: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub wakeup: Wakeup,
    /// What a person reads.
    pub text: String,
    /// What they read instead if `detail` is `brief` when the letter is sent.
    #[serde(default)]
    pub brief: String,
    /// These two follow the text. See [`Sheet`].
    #[serde(default)]
    pub background: String,
    #[serde(default)]
    pub footing: String,
    pub matter: Option<Matter>,
    pub buttons: Vec<Button>,
    pub urgency: Urgency,
    pub purpose: Purpose,
    /// This and `expires` are on the machine's clock.
    pub posted: Millis,
    pub expires: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    Wakeup,
    /// It gets one try, whose outcome somebody waits for.
    Test,
    /// The same, but nothing reaches a person: it only shows that the channel would take a wake-up.
    Probe,
    /// It answers what a person has typed. It gets one try, and goes by itself.
    Receipt,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    pub deed: Deed,
    /// Whoever knows it can press the button.
    pub code: String,
}

impl Letter {
    /// The letter's buttons have no codes yet: each channel gives them its own.
    pub fn new(Announcement { wakeup, sheet, .. }: &Announcement, detail: Detail, now: Millis) -> Self {
        let (text, can_be_agreed_to) = shown(sheet);
        let buttons = sheet.buttons.iter().filter(|(_, deed)| can_be_agreed_to || !deed.needs_text());
        let button =
            |(label, deed): &(String, Deed)| Button { label: masked(label).into(), deed: *deed, code: String::new() };
        let letter = Self {
            wakeup: Wakeup { title: masked(&wakeup.title).into(), text: masked(&wakeup.text).into(), ..wakeup.clone() },
            text,
            brief: masked(&sheet.brief).into(),
            background: sheet.background.clone(),
            footing: sheet.footing.clone(),
            matter: sheet.matter.clone(),
            buttons: buttons.map(button).collect(),
            urgency: sheet.urgency,
            purpose: Purpose::Wakeup,
            posted: now,
            // A request can outlast its countdown, so its letter is owed until the request is seen to be settled.
            expires: now + DAY,
        };
        letter.with_detail(detail)
    }

    /// With no more in it than `detail` allows. What was left out once does not come back.
    pub(super) fn with_detail(mut self, detail: Detail) -> Self {
        if detail == Detail::Brief {
            self.text = if self.brief.is_empty() { self.wakeup.kind.name().into() } else { self.brief.clone() };
            self.wakeup = without_harness_text(&self.wakeup, &self.text);
            self.background.clear();
            // The brief words of an ending have its cost already.
            if self.wakeup.result.is_some() {
                self.footing.clear();
            }
            self.buttons.retain(|button| !button.deed.needs_text());
            // In a plan review, the harness has worded this button.
            let refusals = self.buttons.iter_mut().filter(|button| button.deed == Deed::Deny);
            refusals.for_each(|button| button.label = tr("Deny").into());
        }
        self
    }

    /// `name` makes its id, and must be new.
    pub fn test(purpose: Purpose, text: &str, name: &str, machine: &str, now: Millis) -> Self {
        let wakeup = Wakeup { machine: machine.into(), ..Wakeup::new(Kind::Test, now, None, text) };
        let letter = Self::new(&Announcement::new(wakeup, Mark::Once(name.into()), text), Detail::Full, now);
        Self { purpose, urgency: Urgency::Urgent, expires: now + MINUTE, ..letter }
    }

    pub fn id(&self) -> &String {
        &self.wakeup.id
    }

    /// Names the run, its project and the machine.
    pub fn heading(&self) -> String {
        match &self.wakeup {
            Wakeup { session: Some(_), title, machine, cwd, .. } => {
                let (title, machine) = (shortened(title, TITLE_COLUMNS), shortened(machine, NAME_COLUMNS));
                match cwd.as_deref().map(|cwd| masked(&project_of(cwd)).into_owned()).filter(|it| !it.is_empty()) {
                    Some(project) => {
                        tr!("title-in-project-on-machine", title, project = shortened(&project, NAME_COLUMNS), machine)
                    }
                    None => tr!("title-on-machine", title, machine),
                }
            }
            Wakeup { kind: Kind::Link | Kind::Disk, machine, .. } => tr!("harness-on-machine", machine),
            Wakeup { machine, .. } => tr!("dsh-watch-on-machine", machine),
        }
    }
}

/// The first `bytes` of `text`, and the news that there is more.
pub(super) fn cut_short(text: &str, bytes: usize) -> String {
    let start = &text[..text.floor_char_boundary(bytes)];
    format!("{start}…\n\n{}", tr("this-is-cut-short"))
}

/// The text of a sheet as it may be sent, and whether a person could agree to it by that alone.
fn shown(sheet: &Sheet) -> (String, bool) {
    let (mut text, mut is_plain) = (safe(&masked(&sheet.full)).into_owned(), true);
    if sheet.buttons.iter().any(|(_, deed)| deed.needs_text()) {
        let note = if hides_behind_white_space(&text) {
            text = without_gaps(&text);
            Some(tr("white-space-hid-part"))
        } else if !masking_keeps_meaning(&sheet.full) {
            Some(tr("what-is-masked-here-may-matter"))
        } else {
            None
        };
        is_plain = note.is_none();
        text.extend(note.map(|note| format!("\n\n{note}")));
    }
    if text.len() > TEXT_BYTES { (cut_short(&text, TEXT_BYTES), false) } else { (text, is_plain) }
}

/// A title is a model's summary of the prompt, so the run's short id stands in for it.
fn without_harness_text(wakeup: &Wakeup, brief: &str) -> Wakeup {
    let bare = |result: &RunResult| RunResult { kind: result.kind, reason: String::new(), ..RunResult::crash() };
    Wakeup {
        title: wakeup.session.as_ref().map_or_else(|| wakeup.title.clone(), |root| root.short()),
        text: brief.into(),
        cwd: None,
        options: Vec::new(),
        result: wakeup.result.as_ref().map(bare),
        ..wakeup.clone()
    }
}
