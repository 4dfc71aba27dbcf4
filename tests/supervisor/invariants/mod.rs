//! What must be true after every step of a night.
//!
//! 1. Where the plugin is loaded, a client guards or has been lost, or a view says ARMED, a runaway is stopped within
//!    the documented bound. A release widens that bound by what it allows, and an automatic "Continue" not at all.
//! 2. Every hold, request, time-out and ending is announced, and only once for each place that wake-ups go.
//! 3. A decision acts on its own target or on nothing, and only a person makes one. No hold or countdown is lost or
//!    doubled.
//! 4. Totals equal an independent sum, and all harnesses of a home keep one daily budget.
//! 5. No resume is lost or doubled, none passes a hold, and none takes up what a person or a gate has ended.
//! 6. A held run and a request have a notification on the phone. Each wake-up reaches it, and twice only where the
//!    daemon died in that call. No secret does.
//! 7. The alarm of a harness rings if that dies under its work, and never without an accident.
//! 8. The daemon lets no call go that could write before its turn has a checkpoint, and closes each when the run rests.
//! 9. A task that the daemon has confirmed starts once, when its terms are met and its folder is free.
//!
//! None of them is waived for a full disk, until a daemon dies with records that the disk has refused.

mod alarms;
mod announcements;
mod checkpoints;
mod decisions;
mod deliveries;
mod protection;
mod resumes;
mod tasks;
mod totals;

use dsh_watch::domain::SECOND;

pub use self::announcements::Announced;
pub use self::deliveries::Posted;
pub use self::protection::Promisor;
pub use self::tasks::TaskFacts;
use crate::client::Client;
use crate::clock::START;
use crate::daemon::Daemon;
use crate::home::Home;
use crate::ledger::Ledger;
use crate::phone::Phone;
use crate::plugin::Plugin;

macro_rules! occasions {
    ($($name:ident,)*) => {
        /// What a check needs in order to say anything. Each must come up often, or the nights prove nothing.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Occasion {
            $($name,)*
        }

        impl Occasion {
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

occasions! {
    LastResendUnderArmed,
    LastResendUnderPluginAlone,
    ResendAfterRelease,
    AutomaticContinue,
    KeptAfterLostClient,
    HoldAnnounced,
    HeadlessHoldAnnounced,
    RequestAnnounced,
    EndingAnnounced,
    LostLinkAnnounced,
    StaleDecision,
    HoldEnded,
    HoldOnFullDisk,
    Expiry,
    TotalsCompared,
    DayCompared,
    DailyHoldWithTwoHarnesses,
    Resume,
    DeliveredAfterFailure,
    Tap,
    AlarmAfterCrash,
    AlarmWithdrawn,
    KilledBetweenOutputs,
    KilledWhileNewsWaited,
    Upgrade,
    ClockSetBack,
    CallAfterCheckpoint,
}

impl Ledger {
    pub fn check(
        &mut self,
        home: &Home,
        plugins: &[Plugin],
        clients: &[Client],
        phone: &mut Phone,
        daemon: Option<&Daemon>,
    ) {
        self.take_stock(home, plugins, clients, daemon);
        self.note_promises(home, clients);
        self.check_alarms(home, phone);
        // The other checks are of what is overdue by seconds.
        if self.now >= self.next_look {
            self.next_look = self.now + SECOND / 2;
            self.check_recovered(home, clients);
            self.check_announced(home, clients);
            self.check_holds_shown(home, clients);
            self.check_countdowns(home);
            clients.iter().for_each(|client| self.check_totals(client, home));
            self.check_resumed(home);
            self.check_checkpoints_closed(home);
            self.check_phone(home, phone);
        }
    }

    pub fn fail(&mut self, invariant: u8, text: String) {
        self.tell(format!("BREACH: {text}"));
        self.breach.get_or_insert(format!("invariant {invariant} at {} ms: {text}", self.now - START));
    }
}
