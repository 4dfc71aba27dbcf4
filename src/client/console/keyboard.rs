//! Reads the terminal on threads that nobody waits for: crossterm spins once its terminal has vanished.

use std::io;
use std::time::Duration;

use crossterm::event::{self, Event, KeyEventKind};
use rustix::event::{PollFd, PollFlags, poll};
use tokio::sync::mpsc::UnboundedSender;

use super::{Clock, Message};
use crate::app::bursts::pause_that_ends;
use crate::system::clock::duration;

pub(super) fn listen(clock: Clock, messages: UnboundedSender<Message>) {
    let on_hangup = messages.clone();
    std::thread::spawn(move || {
        // With no event asked for, this wakes only for a hang-up, which is not always signalled.
        let stdin = std::io::stdin();
        let mut terminal = [PollFd::new(&stdin, PollFlags::empty())];
        while poll(&mut terminal, None) == Err(rustix::io::Errno::INTR) {}
        // On macOS it can return at once, since `poll` doesn't take every terminal there.
        if terminal[0].revents().intersects(PollFlags::HUP | PollFlags::ERR) {
            let _ = on_hangup.send(Message::TerminalGone);
        }
    });
    std::thread::spawn(move || {
        let _ = read_all(&clock, &messages);
        let _ = messages.send(Message::TerminalGone);
    });
}

/// Pauses are timed here, since the console's loop may be busy and take keys that came apart at one time.
fn read_all(clock: &Clock, messages: &UnboundedSender<Message>) -> io::Result<()> {
    let (send, mut keys_in_a_row) = (|message| drop(messages.send(message)), 0);
    loop {
        if keys_in_a_row > 0 && !event::poll(duration(pause_that_ends(keys_in_a_row)))? {
            keys_in_a_row = 0;
            send(Message::KeysPaused(clock()));
        }
        let (mut next, read_at, mut keys) = (event::read()?, clock(), Vec::new());
        let other = loop {
            match next {
                Event::Key(key) => keys.extend((key.kind != KeyEventKind::Release).then_some(key)),
                other => break Some(other),
            }
            // With no time at all, crossterm would not even look at the keys that it has read.
            if !event::poll(Duration::from_millis(1))? {
                break None;
            }
            next = event::read()?;
        };
        keys_in_a_row += keys.len();
        if !keys.is_empty() {
            send(Message::Keys(keys, read_at));
        }
        // A marked paste follows the keys before it, and must not overtake them.
        if matches!(other, Some(Event::Paste(_))) {
            keys_in_a_row = 0;
            send(Message::KeysPaused(read_at));
        }
        other.into_iter().for_each(|other| send(Message::Terminal(other, read_at)));
    }
}
