//! Reads the terminal on threads that nobody waits for: crossterm spins once its terminal has vanished.

use rustix::event::{PollFd, PollFlags, poll};
use tokio::sync::mpsc::UnboundedSender;

use super::{Clock, Message};

pub(super) fn listen(clock: Clock, messages: UnboundedSender<Message>) {
    let on_hangup = messages.clone();
    std::thread::spawn(move || {
        // With no event asked for, this wakes only for a hang-up, which is not always signalled.
        let stdin = std::io::stdin();
        while poll(&mut [PollFd::new(&stdin, PollFlags::empty())], None) == Err(rustix::io::Errno::INTR) {}
        let _ = on_hangup.send(Message::TerminalGone);
    });
    std::thread::spawn(move || {
        while let Ok(event) = crossterm::event::read() {
            let _ = messages.send(Message::Terminal(event, clock()));
        }
        let _ = messages.send(Message::TerminalGone);
    });
}
