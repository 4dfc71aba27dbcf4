//! What the operator sees and is doing. It decides nothing about a run, and touches nothing outside.

pub mod answer_form;
pub mod away;
pub mod board;
pub mod browse;
pub mod diff;
pub mod editor;
mod input;
mod inspector;
mod intent;
pub mod keys;
pub mod menus;
pub mod outbox;
mod overlay;
mod requests;
pub mod scroll;
pub mod sessions;
pub mod transcript;
pub mod wakeups;
pub mod watched;

use std::collections::HashMap;

use jiff::tz::TimeZone;

use self::answer_form::AnswerForm;
use self::away::Away;
use self::board::Board;
use self::browse::{Filter, Search};
pub use self::intent::{Intent, Order};
use self::keys::Keys;
use self::outbox::Outbox;
pub use self::overlay::{Overlay, Page};
use self::scroll::Scroll;
use self::transcript::Transcript;
use self::watched::Watched;
use crate::domain::catalog::PluginRow;
use crate::domain::text::one_line;
use crate::domain::ui::{Language, UiSettings};
use crate::domain::usage::Route;
use crate::domain::wakeup::{NotifySettings, Wakeup};
use crate::domain::words::{speaking, tr};
use crate::domain::{MINUTE, Millis, SECOND, SessionId};
use crate::engine::{Engine, Waiting};

const FLASH_FOR: Millis = 5 * SECOND;

#[derive(Clone, Copy, Debug)]
pub struct Playback {
    pub is_playing: bool,
    pub speed: u32,
    pub is_over: bool,
}

/// A line that answers a key, for a few seconds.
#[derive(Clone, Debug)]
pub struct Flash {
    pub text: String,
    pub is_error: bool,
    until: Millis,
}

#[derive(Debug)]
pub struct App {
    pub board: Board,
    pub keys: Keys,
    pub zone: TimeZone,
    pub is_demo: bool,
    /// Set where the run is a stored log.
    pub playback: Option<Playback>,
    /// Stays up until the settings load cleanly.
    pub settings_problem: Option<String>,
    pub ui: UiSettings,
    pub language: Language,
    /// A fault in the theme or the key file; the defaults stand in.
    pub looks_problems: Vec<String>,
    /// The words that a setting takes, where it is a choice.
    pub setting_choices: HashMap<String, Vec<String>>,
    /// The setting whose words are listed.
    pub choosing: String,
    /// As the harness last gave them.
    pub models: Option<Result<Vec<Route>, String>>,
    pub plugins: Option<Result<Vec<PluginRow>, String>>,
    pub filter: Filter,
    pub search: Search,
    pub away: Away,
    /// For the terminal to copy.
    pub clipboard: Option<String>,
    /// The first line of each row or session in the last frame, for the mouse.
    pub places: Vec<(u16, usize)>,
    /// For the terminal to ring and announce.
    pub alerts: Vec<Wakeup>,
    pub notify: NotifySettings,
    /// The run on screen; without one, the list of sessions.
    pub open: Option<SessionId>,
    /// Esc leads back to the list only where the run was opened from it.
    pub came_from_list: bool,
    pub list: sessions::Selection,
    pub scroll: Scroll,
    pub overlay: Overlay,
    outboxes: HashMap<SessionId, Outbox>,
    /// Answers begun, by request. They outlast Esc and a reconnect.
    pub forms: HashMap<String, AnswerForm>,
    /// The request that the operator chose among several.
    chosen_request: Option<String>,
    /// The request whose card is on screen, and since when.
    card_shown: Option<(String, Millis)>,
    /// Part of that card did not fit.
    pub card_is_cut: bool,
    /// A decision by one key, and when it is sent unless that key turns out to begin a word.
    deciding: Option<(Intent, Millis)>,
    flash: Option<Flash>,
}

impl App {
    pub fn new(board: Board, zone: TimeZone) -> Self {
        Self {
            board,
            keys: Keys::default(),
            zone,
            is_demo: false,
            playback: None,
            settings_problem: None,
            ui: UiSettings::default(),
            language: Language::default(),
            looks_problems: Vec::new(),
            setting_choices: HashMap::new(),
            choosing: String::new(),
            models: None,
            plugins: None,
            filter: Filter::default(),
            search: Search::default(),
            away: Away::default(),
            clipboard: None,
            places: Vec::new(),
            alerts: Vec::new(),
            notify: NotifySettings::default(),
            open: None,
            came_from_list: false,
            list: Default::default(),
            scroll: Scroll::default(),
            overlay: Overlay::None,
            outboxes: HashMap::new(),
            forms: HashMap::new(),
            chosen_request: None,
            card_shown: None,
            card_is_cut: false,
            deciding: None,
            flash: None,
        }
    }

    pub fn watched(&self) -> Option<&Watched> {
        self.board.runs.get(self.open.as_ref()?)
    }

    pub fn transcript(&self) -> Option<&Transcript> {
        self.watched()?.transcript.as_ref()
    }

    pub fn outbox(&self) -> Option<&Outbox> {
        self.outboxes.get(self.open.as_ref()?)
    }

    pub fn outbox_of(&mut self, root: &SessionId) -> &mut Outbox {
        self.outboxes.entry(root.clone()).or_default()
    }

    pub fn message_arrived(&mut self, root: &SessionId, request_id: &str, now: Millis) {
        if self.outbox_of(root).arrived(request_id) {
            self.tell(tr("The message that seemed to fail did arrive"), now);
        }
    }

    pub fn waiting(&self) -> &[Waiting] {
        self.watched().map_or(&[], |watched| watched.engine.waiting())
    }

    /// The request whose card is in front.
    pub fn card(&self) -> Option<&Waiting> {
        let chosen = self.waiting().iter().find(|waiting| Some(&waiting.request.id) == self.chosen_request.as_ref());
        chosen.or(self.waiting().first())
    }

    /// A frame with this request's card, or with none, has reached the terminal.
    pub fn note_card_shown(&mut self, request: Option<String>, now: Millis) {
        if self.card_shown.as_ref().map(|(id, _)| id) != request.as_ref() {
            self.card_shown = request.map(|id| (id, now));
        }
    }

    pub fn flash(&self, now: Millis) -> Option<&Flash> {
        self.flash.as_ref().filter(|flash| now < flash.until)
    }

    pub fn tell(&mut self, text: impl Into<String>, now: Millis) {
        self.flash = Some(Flash { text: text.into(), is_error: false, until: now + FLASH_FOR });
    }

    /// An error stays until the next key: the operator may have looked away.
    pub fn complain(&mut self, text: impl Into<String>) {
        self.flash = Some(Flash { text: text.into(), is_error: true, until: Millis::MAX });
    }

    /// The whole history has replaced the tail; the operator stays on the same row.
    pub fn transcript_replaced(&mut self, earlier: &Transcript) {
        let locate = |app: &Self, index| app.transcript()?.locate(earlier, index);
        self.scroll.top = locate(self, self.scroll.top).unwrap_or(0);
        self.scroll.cursor = self.scroll.cursor.and_then(|index| locate(self, index));
        if let Overlay::Page { page: Page::Row { index, .. }, .. } = self.overlay {
            match (locate(self, index), &mut self.overlay) {
                (Some(found), Overlay::Page { page: Page::Row { index, .. }, .. }) => *index = found,
                (_, overlay) => *overlay = Overlay::None,
            }
        }
    }

    /// Closes what was open for a request that no longer waits. What was typed for it becomes a draft steer.
    pub fn forget_settled(&mut self, now: Millis) {
        let waits =
            |id: &String| self.board.runs.values().flat_map(|run| run.engine.waiting()).any(|w| w.request.id == *id);
        if matches!(&self.overlay, Overlay::Page { page: Page::Request(request), .. } if !waits(request)) {
            self.overlay = Overlay::None;
        }
        for (request, form) in self.forms.extract_if(|request, _| !waits(request)).collect::<Vec<_>>() {
            let (typed, was_open) =
                (form.typed(), matches!(&self.overlay, Overlay::Answer { request: open } if *open == request));
            if was_open {
                // An editor stays open, or the rest of the sentence would be taken for keys.
                self.overlay = if typed.is_empty() { Overlay::None } else { Overlay::Steer };
                self.tell(tr("That request no longer waits"), now);
            }
            if !typed.is_empty() {
                self.outbox_of(&form.root).draft.append(&typed);
                self.complain(tr("That request no longer waits. What you typed for it is now a draft steer"));
            }
        }
    }

    /// For the terminal's title: the worst that is going on.
    pub fn headline(&self, now: Millis) -> String {
        speaking(self.language, || self.worst_news(now))
    }

    fn worst_news(&self, now: Millis) -> String {
        let rows = sessions::ranked(&self.board, now);
        let worst = rows.iter().find(|(_, listing)| self.board.runs.contains_key(&listing.id));
        match worst {
            _ if self.board.outage.is_some() => tr("DISCONNECTED - dsh-watch").to_owned(),
            Some((activity, listing)) => {
                let state =
                    if activity.needs_person() { activity.name().to_uppercase() } else { activity.name().to_owned() };
                format!("{state}: {} - dsh-watch", one_line(&self.board.title(&listing.id), 40))
            }
            None => "dsh-watch".to_owned(),
        }
    }

    /// What happened since the last key, once that is long enough ago.
    pub fn news(&self, now: Millis) -> Vec<String> {
        let is_away =
            self.ui.away_after_ms > 0 && self.away.last_key > 0 && now - self.away.last_key >= self.ui.away_after_ms;
        if is_away { self.away.news(&self.board) } else { Vec::new() }
    }

    /// Whether quitting would leave a running turn without its gates, or a stop without its latch.
    pub fn is_needed(&self) -> bool {
        let needs = |engine: &Engine| engine.hold().is_some() || (engine.is_armed() && engine.run().is_running());
        !self.is_demo
            && self.playback.is_none()
            && self.board.runs.values().any(|watched| watched.engine.is_enforcing() && needs(&watched.engine))
    }

    /// It changes whenever something begins or ceases to need a person.
    pub fn alarms(&self) -> impl PartialEq + use<> {
        let held = self.board.runs.values().filter(|watched| watched.engine.hold().is_some()).count();
        let card = self.card().map(|waiting| (waiting.request.id.clone(), waiting.call.is_some()));
        (self.board.requests.len(), card, held, self.board.outage.is_some(), self.alerts.len())
    }

    /// Whether the screen changes each second. Ages and the burn rate of an idle run can wait for the slow tick.
    pub fn is_ticking(&self, now: Millis) -> bool {
        let is_busy = |watched: &Watched| {
            let engine = &watched.engine;
            engine.run().is_running() || engine.hold().is_some() || !engine.waiting().is_empty()
        };
        let has_flash = self.flash(now).is_some_and(|flash| !flash.is_error);
        let is_about_to_sum_up = self.ui.away_after_ms < MINUTE && now - self.away.last_key < self.ui.away_after_ms;
        has_flash || is_about_to_sum_up || self.board.outage.is_some() || self.board.runs.values().any(is_busy)
    }
}
