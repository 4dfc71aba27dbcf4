//! A terminal that stalls, vanishes, or is left in any way.

use std::io::Read;
use std::time::Duration;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::night::*;
use crate::support::*;

#[test]
fn with_the_terminal_never_read_the_fuse_still_stops_at_720k() {
    // Enough text, and for long enough, to fill the terminal's buffer and outlast the harness's patience.
    let flood = (0..70).map(|step| bash(format!("sleep 0.1 # {step}")).saying(format!("{step:03}x").repeat(600)));
    let night = Night::with(flood.chain(runaway()).map(|step| step.delay(Duration::from_millis(20))));
    let screen = night.attach(&[]);
    screen.pause_reading();
    night.start();
    night.wait_steps(70);
    assert_eq!(night.endings(1), ["aborted"]);
    assert_eq!(night.billed(), 70 * 1_000 + 720_000);
    assert!(night.journal("gap").is_empty());
    screen.resume_reading();
    screen.wait_for("Cost fuse: run stopped");
}

#[test]
fn signals_and_ctrl_z_leave_the_terminal_usable() {
    let night = Night::with([bash("sleep 60")]);
    night.start();
    for signal in [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT] {
        let screen = night.attach(&[]);
        screen.signal(signal);
        assert_eq!((screen.wait_exit(), screen.in_alternate_screen(), screen.is_raw()), (0, false, false));
    }

    let screen = night.attach(&[]);
    screen.press("\x1a");
    screen.wait("the terminal to be given back", || !screen.in_alternate_screen() && !screen.is_raw());
    linger();
    assert_eq!(night.row(&night.session)["protection"]["level"], "enforced");
    let _guard = night.guard(&[]);
    screen.signal(Signal::CONT);
    screen.wait_for("ARMED (wire)");
    assert!(screen.is_raw());
    // The guard has the run guarded too, so the console quits without a question.
    screen.press("q");
    assert_eq!(screen.wait_exit(), 0);
}

#[test]
fn when_the_terminal_vanishes_unsignalled_it_exits_with_its_state_saved() {
    let night = Night::with([]);
    let command = night.operator.command(&["--url", &night.dsh.url(), "--session", &night.session]);
    let mut program = CommandBuilder::new(command.get_program());
    program.args(command.get_args());
    command.get_envs().for_each(|(key, value)| program.env(key, value.unwrap()));
    // Without a controlling terminal no SIGHUP comes, as when it is ignored.
    program.set_controlling_tty(false);
    let pair = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut child = pair.slave.spawn_command(program).unwrap();
    let (mut output, mut keyboard) = (pair.master.try_clone_reader().unwrap(), pair.master.take_writer().unwrap());
    output.read_exact(&mut [0; 64]).unwrap();
    keyboard.write_all(b"!").unwrap();
    until("the entry", || night.journal("disarmed").len() == 1);

    drop((output, keyboard, pair));
    assert!(until("the exit", || child.try_wait().unwrap()).success());
    night.attach(&[]).wait_for("DISARMED");
}
