//! A night with nobody there: the guard, the journal, wake-ups, single commands, and faults.

mod commands;
mod guard;
mod outages;
mod terminal;
mod wakeups;
