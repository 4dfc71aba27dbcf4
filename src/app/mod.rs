//! What the operator sees and is doing. It decides nothing about a run, and touches nothing outside.

mod agreement;
pub mod answer_form;
pub mod away;
pub mod browse;
pub mod bursts;
mod cards;
pub mod changes;
pub mod editor;
pub mod hunks;
mod input;
mod intent;
pub mod keys;
pub mod modes;
pub mod outbox;
mod pasted;
pub mod scroll;
pub mod task_form;
mod together;

use std::collections::HashMap;

use jiff::tz::TimeZone;

use self::away::Away;
use self::bursts::Burst;
use self::cards::Cards;
use self::changes::{Review, Workspace};
pub use self::intent::Intent;
use self::keys::Keys;
use self::modes::list::Selection;
use self::modes::run::Stream;
pub use self::modes::{Mode, Page};
use self::outbox::Outbox;
use self::task_form::TaskForm;
use crate::domain::catalog::SlashCommand;
use crate::domain::notify::NotifySettings;
use crate::domain::text::one_line;
use crate::domain::ui::UiSettings;
use crate::domain::wakeup::Wakeup;
use crate::domain::{MINUTE, Millis, SECOND, SessionId};
use crate::engine::Waiting;
use crate::guards::entry::Entry;
use crate::words::{Language, speaking, tr};

use crate::board::Board;
use crate::board::fleet::Fleet;
use crate::follow::run::Run;
use crate::protocol::protection::{By, Level};
use crate::protocol::view::{Condition, Plugin, RunView};
use crate::transcript::Transcript;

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

/// The screen's settings, from the operator's files.
#[derive(Debug, Default)]
pub struct Preferences {
    pub ui: UiSettings,
    pub language: Language,
    pub notify: NotifySettings,
    /// The words that a setting takes, where it is a choice.
    pub setting_choices: HashMap<String, Vec<String>>,
    /// Errors in those files, each with what is used in the file's place.
    pub problems: Vec<String>,
}

#[derive(Debug)]
pub struct App {
    /// One for each harness. The screen only reads them; the host drives them.
    pub boards: Vec<Board>,
    pub keys: Keys,
    pub preferences: Preferences,
    pub zone: TimeZone,
    pub is_demo: bool,
    /// Set where the run is a stored log.
    pub playback: Option<Playback>,
    /// The run on screen; without one, the list of sessions.
    pub open: Option<SessionId>,
    pub mode: Mode,
    pub list: Selection,
    pub stream: Stream,
    pub cards: Cards,
    pub away: Away,
    /// Rows and runs that are usually folded away are shown.
    pub is_verbose: bool,
    pub workspace: Workspace,
    /// The changes of the run in focus have the screen.
    pub review: Option<Review>,
    /// Kept here and not in the mode, so that a task that was begun outlasts Esc.
    pub task_form: TaskForm,
    /// The slash commands of the harness in focus, fetched once a draft begins with a slash.
    pub slash_commands: Vec<SlashCommand>,
    /// Where the console was started, if that is on the harness's machine too.
    pub own_folder: Option<String>,
    /// In a replay: what the gates really did.
    pub journal: Vec<Entry>,
    /// The first line of each row or session in the last frame, for the mouse.
    pub places: Vec<(u16, usize)>,
    /// Text that the terminal has yet to copy.
    pub clipboard: Option<String>,
    /// Wake-ups that the terminal has yet to ring for and announce.
    pub alerts: Vec<Wakeup>,
    outboxes: HashMap<SessionId, Outbox>,
    burst: Burst,
    flash: Option<Flash>,
}

impl App {
    pub fn new(board: Board, zone: TimeZone) -> Self {
        Self {
            boards: vec![board],
            keys: Keys::default(),
            preferences: Preferences::default(),
            zone,
            is_demo: false,
            playback: None,
            open: None,
            mode: Mode::Browse,
            list: Selection::default(),
            stream: Stream::default(),
            cards: Cards::default(),
            away: Away::default(),
            is_verbose: false,
            workspace: Workspace::default(),
            review: None,
            task_form: TaskForm::default(),
            slash_commands: Vec::new(),
            own_folder: None,
            journal: Vec::new(),
            places: Vec::new(),
            clipboard: None,
            alerts: Vec::new(),
            outboxes: HashMap::new(),
            burst: Burst::default(),
            flash: None,
        }
    }

    pub fn fleet(&self) -> Fleet<'_> {
        Fleet::of(&self.boards)
    }

    /// The place among the boards of the run in focus, or else of the first harness that is connected.
    pub fn machine(&self) -> usize {
        if self.boards.len() == 1 {
            return 0;
        }
        let of_focus = self.focus().and_then(|root| self.fleet().place_of(root));
        of_focus.or_else(|| self.boards.iter().position(|board| board.outage().is_none())).unwrap_or(0)
    }

    /// The board of the run in focus.
    pub fn board(&self) -> &Board {
        &self.boards[self.machine()]
    }

    fn open_rows(&self) -> impl Iterator<Item = &RunView> {
        self.boards.iter().flat_map(|board| board.rows.open())
    }

    pub fn note_key(&mut self, was_away: bool, now: Millis) {
        self.away.on_key(&Fleet::of(&self.boards), was_away, now);
    }

    pub fn run(&self) -> Option<&Run> {
        self.board().runs.get(self.open.as_ref()?)
    }

    /// The session that keys act on: the open one, or else the one that is selected in the list.
    pub fn focus(&self) -> Option<&SessionId> {
        self.open.as_ref().or(self.list.id.as_ref())
    }

    pub fn focused_row(&self) -> Option<&RunView> {
        self.board().rows.get(self.focus()?)
    }

    pub fn focused_run(&self) -> Option<&Run> {
        self.board().runs.get(self.focus()?)
    }

    pub fn transcript(&self) -> Option<&Transcript> {
        self.run()?.transcript.as_ref()
    }

    pub fn outbox(&self) -> Option<&Outbox> {
        self.outboxes.get(self.focus()?)
    }

    /// Whether an entry on screen is only what the present settings would have done.
    pub fn is_what_if(&self, entry: &Entry) -> bool {
        self.playback.is_some() && !entry.happened_in(&self.journal)
    }

    pub fn outbox_of(&mut self, root: &SessionId) -> &mut Outbox {
        self.outboxes.entry(root.clone()).or_default()
    }

    pub fn message_arrived(&mut self, root: &SessionId, request_id: &str, now: Millis) {
        if self.outbox_of(root).arrived(request_id) {
            self.tell(tr("message-that-seemed-to-fail-did-arrive"), now);
        }
    }

    pub fn waiting(&self) -> &[Waiting] {
        self.focused_run().map_or(&[], |run| run.engine.waiting())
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
        self.stream.scroll.top = locate(self, self.stream.scroll.top).unwrap_or(0);
        self.stream.scroll.cursor = self.stream.scroll.cursor.and_then(|index| locate(self, index));
        if let Mode::Page { page: Page::Row { index, .. }, .. } = self.mode {
            match (locate(self, index), &mut self.mode) {
                (Some(found), Mode::Page { page: Page::Row { index, .. }, .. }) => *index = found,
                (_, mode) => *mode = Mode::Browse,
            }
        }
    }

    /// Closes what was open for a request that no longer waits. What was typed for it becomes a draft steer.
    pub fn forget_settled(&mut self, now: Millis) {
        // A daemon that is starting again has not heard of the requests yet, and an answer that was begun must outlast that.
        // The answer that the operator has just sent settles its request too, and its form must not become a draft.
        if self.boards.iter().any(|board| board.is_catching_up() || board.has_orders_in_flight()) {
            return;
        }
        let waits = |id: &String| self.boards.iter().flat_map(Board::waiting).any(|waiting| waiting.request.id == *id);
        if matches!(&self.mode, Mode::Page { page: Page::Request(request), .. } if !waits(request)) {
            self.mode = Mode::Browse;
        }
        if let Mode::Reason(modes::reason::Denial { request, editor, .. }) = &self.mode
            && !waits(request)
        {
            let (typed, root) = (editor.text(), self.focus().cloned().unwrap_or_default());
            // An editor stays open, or the rest of the sentence would be taken for keys.
            self.mode = if typed.is_empty() { Mode::Browse } else { Mode::Steer };
            self.outboxes.entry(root).or_default().draft.append(&typed);
            self.flash =
                Some(Flash { text: tr("that-request-no-longer-waits").into(), is_error: true, until: Millis::MAX });
        }
        self.cards.ends_shown.retain(|request, _| waits(request));
        for (request, form) in self.cards.forms.extract_if(|request, _| !waits(request)).collect::<Vec<_>>() {
            let (typed, was_open) =
                (form.typed(), matches!(&self.mode, Mode::Answer { request: open } if *open == request));
            if was_open {
                // An editor stays open, or the rest of the sentence would be taken for keys.
                self.mode = if typed.is_empty() { Mode::Browse } else { Mode::Steer };
                self.tell(tr("that-request-no-longer-waits"), now);
            }
            if !typed.is_empty() {
                self.outbox_of(&form.root).draft.append(&typed);
                self.complain(tr("that-request-no-longer-waits-what"));
            }
        }
    }

    /// For the terminal's title: the worst that is going on.
    pub fn headline(&self, now: Millis) -> String {
        speaking(self.preferences.language, || self.worst_news(now))
    }

    fn worst_news(&self, now: Millis) -> String {
        let fleet = self.fleet();
        let is_shown = |row: &&RunView| {
            row.state.is_some()
                && !row.is_reviewed
                && self.open.as_ref().is_none_or(|open| self.stream.came_from_list || open == row.id())
        };
        let worst = fleet.ranked(now).into_iter().find(is_shown);
        let is_seen_in_need =
            worst.is_some_and(|row| row.needs_person() && fleet.board_of(row.id()).outage().is_none());
        match worst {
            _ if fleet.down().next().is_some() && !is_seen_in_need => tr("disconnected-dsh-watch").to_owned(),
            Some(RunView { condition, listing, .. }) => {
                let state = if condition.needs_person() {
                    condition.name().to_uppercase()
                } else {
                    condition.name().to_owned()
                };
                format!("{state}: {} - dsh-watch", one_line(&listing.title, 40))
            }
            None => "dsh-watch".to_owned(),
        }
    }

    /// What happened since the last key, once that is long enough ago.
    pub fn news(&self, now: Millis) -> Vec<(Condition, String)> {
        if self.is_away(now) { self.away.since_last_key.news(&self.fleet(), now) } else { Vec::new() }
    }

    fn is_away(&self, now: Millis) -> bool {
        let (after, last_key) = (self.preferences.ui.away_after_ms, self.away.since_last_key.time);
        after > 0 && last_key > 0 && now - last_key >= after
    }

    /// Whether a run that works, waits or is held is guarded only for a console's sake.
    pub fn guards_open_work(&self) -> bool {
        let is_guarded = |row: &RunView| row.protection.by == Some(By::Console) && row.protection.level() != Level::Off;
        let is_ours = |row: &RunView| self.fleet().board_of(row.id()).guards(row.id());
        !self.is_demo && self.open_rows().any(|row| !row.is_stopped_by_operator() && is_guarded(row) && is_ours(row))
    }

    /// A value that changes whenever something begins or ceases to need a person, or the protection on screen changes.
    pub fn alarms(&self) -> impl PartialEq + use<> {
        let (requests, held) =
            (self.open_rows().flat_map(RunView::waiting).count(), self.open_rows().filter_map(RunView::hold).count());
        let card = self.card().map(|waiting| (waiting.request.id.clone(), waiting.call.is_some()));
        let of_focus = self.focused_run().map(|run| run.engine.target());
        let protection = self.open.as_ref().map(|root| self.board().protection(root));
        let down = self.boards.iter().filter_map(Board::outage).count();
        (requests, card, held, of_focus, down, protection, self.alerts.len())
    }

    /// Whether the screen changes each second. Ages and the burn rate of an idle run can wait for the slow tick.
    pub fn is_ticking(&self, now: Millis) -> bool {
        let is_busy = |Board { rows, .. }: &Board| {
            rows.open().next().is_some() || (0..3 * SECOND).contains(&(now - rows.last_active()))
        };
        let has_flash = self.flash(now).is_some_and(|flash| !flash.is_error);
        let is_about_to_sum_up = self.preferences.ui.away_after_ms < MINUTE
            && now - self.away.since_last_key.time < self.preferences.ui.away_after_ms;
        let is_cut_off =
            |board: &Board| board.outage().is_some() || matches!(board.view.plugin, Plugin::Unreached { .. });
        has_flash || is_about_to_sum_up || self.boards.iter().any(is_cut_off) || self.boards.iter().any(is_busy)
    }
}
