//! A program in a pseudo-terminal, seen as a person would see it.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZero;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::fs::OFlags;
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::LocalModes;

use super::operator::Home;
use super::typing;
use super::wait::{Finding, PATIENCE, within};

const FRAME_BEGINS: &[u8] = b"\x1b[?2026h";
const FRAME_ENDS: &[u8] = b"\x1b[?2026l";

pub struct Screen {
    child: Mutex<Box<dyn Child + Send + Sync>>,
    pty: Box<dyn MasterPty + Send>,
    terminal: Arc<Terminal>,
    reader: JoinHandle<()>,
    home: Option<Arc<Home>>,
}

struct Terminal {
    parser: Mutex<vt100::Parser>,
    output: Mutex<Output>,
    keyboard: Mutex<Box<dyn Write + Send>>,
    paused: AtomicBool,
}

#[derive(Default)]
struct Output {
    raw: Vec<u8>,
    /// How much of it the parser has had. The rest is a frame that has not ended.
    shown: usize,
    is_in_frame: bool,
}

impl Screen {
    /// The program gets only the variables that `command` sets.
    pub fn open(command: &Command, columns: u16, rows: u16) -> Self {
        let mut program = CommandBuilder::new(command.get_program());
        program.args(command.get_args());
        program.env_clear();
        for (key, value) in command.get_envs() {
            program.env(key, value.unwrap_or_default());
        }
        if let Some(folder) = command.get_current_dir() {
            program.cwd(folder);
        }
        let pair = native_pty_system().openpty(size(columns, rows)).expect("open a pseudo-terminal");
        let child = pair.slave.spawn_command(program).expect("start the program");
        let terminal = Arc::new(Terminal {
            parser: Mutex::new(vt100::Parser::new(cells(rows), cells(columns), 0)),
            output: Mutex::default(),
            keyboard: Mutex::new(pair.master.take_writer().unwrap()),
            paused: AtomicBool::new(false),
        });
        let (output, shared) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&terminal));
        let reader = thread::spawn(move || shared.display(output));
        Self { child: Mutex::new(child), pty: pair.master, terminal, reader, home: None }
    }

    /// Lets `Operator::new().console(..)` outlive its operator.
    pub(super) fn keeping(mut self, home: Arc<Home>) -> Self {
        self.home = Some(home);
        self
    }

    /// One line a row. A frame between synchronized-update marks shows whole or not at all.
    pub fn text(&self) -> String {
        let parser = self.terminal.parser.lock().unwrap();
        let (_, columns) = parser.screen().size();
        parser.screen().rows(0, columns.get()).map(|row| format!("{}\n", row.trim_end())).collect()
    }

    /// Every byte that the program has written.
    pub fn raw(&self) -> Vec<u8> {
        self.terminal.output.lock().unwrap().raw.clone()
    }

    pub fn bytes_written(&self) -> usize {
        self.terminal.output.lock().unwrap().raw.len()
    }

    /// When it showed, to a tenth of a millisecond.
    #[track_caller]
    pub fn time_of(&self, needle: &str) -> Instant {
        let (began, mut looked_at) = (Instant::now(), 0);
        loop {
            let (now, written) = (Instant::now(), self.bytes_written());
            if std::mem::replace(&mut looked_at, written) != written && self.text().contains(needle) {
                return now;
            }
            assert!(now - began < 10 * PATIENCE, "no {needle:?} on the screen:\n{}", self.text());
            thread::sleep(Duration::from_micros(if now - began < Duration::from_secs(1) { 100 } else { 10_000 }));
        }
    }

    pub fn is_raw(&self) -> bool {
        !rustix::termios::tcgetattr(self.programs_side())
            .unwrap()
            .local_modes
            .contains(LocalModes::ICANON | LocalModes::ECHO)
    }

    /// Not kept open, since the output would then never end.
    fn programs_side(&self) -> File {
        let flags = OFlags::NOCTTY.bits().cast_signed();
        File::options().read(true).custom_flags(flags).open(self.pty.tty_name().unwrap()).expect("open the terminal")
    }

    pub fn in_alternate_screen(&self) -> bool {
        self.terminal.parser.lock().unwrap().screen().alternate_screen()
    }

    /// Returns the screen that showed it.
    #[track_caller]
    pub fn wait_for(&self, needle: &str) -> String {
        self.wait_for_all(&[needle])
    }

    /// Returns the screen that showed them all at once. They may have come in different frames.
    #[track_caller]
    pub fn wait_for_all(&self, needles: &[&str]) -> String {
        self.wait_for_text(&format!("{needles:?}"), |text| needles.iter().all(|needle| text.contains(needle)))
    }

    /// Returns the screen that showed the one and not the other.
    #[track_caller]
    pub fn wait_for_without(&self, needle: &str, gone: &str) -> String {
        self.wait_for_text(&format!("{needle:?} without {gone:?}"), |text| {
            text.contains(needle) && !text.contains(gone)
        })
    }

    #[track_caller]
    pub fn wait_for_text(&self, what: &str, is_it: impl Fn(&str) -> bool) -> String {
        self.wait(what, || Some(self.text()).filter(|text| is_it(text)))
    }

    #[track_caller]
    pub fn wait_gone(&self, needle: &str) {
        self.wait(&format!("{needle:?} to go"), || !self.text().contains(needle));
    }

    /// As `until`, but a failure prints the screen.
    #[track_caller]
    pub fn wait<F: Finding>(&self, what: &str, probe: impl FnMut() -> F) -> F::Value {
        match within(PATIENCE, probe) {
            Some(value) => value,
            None => panic!("waited {PATIENCE:?} in vain for {what}; the screen:\n{}", self.text()),
        }
    }

    /// Types as a person does: one key at a time, each about 50 ms after the program has read the last.
    #[track_caller]
    pub fn press(&self, keys: &str) {
        for key in typing::keys(keys) {
            self.send_and_pause(key);
        }
    }

    /// One burst, with no wait after it.
    pub fn send(&self, bytes: impl AsRef<[u8]>) {
        self.terminal.send(bytes.as_ref()).expect("type into the terminal");
    }

    #[track_caller]
    fn send_and_pause(&self, text: &str) {
        let terminal = self.programs_side();
        self.send(text);
        self.wait(&format!("{text:?} to be read"), || {
            !typing::has_unread_input(&terminal) || self.exit_code().is_some()
        });
        typing::pause_after_key(self.pid());
    }

    pub fn enter(&self) {
        self.press("\r");
    }

    pub fn escape(&self) {
        self.press("\x1b");
    }

    /// Bracketed only if the program asked for that, as in a real terminal.
    pub fn paste(&self, text: &str) {
        let bracketed = self.terminal.parser.lock().unwrap().screen().bracketed_paste();
        let (start, end) = if bracketed { ("\x1b[200~", "\x1b[201~") } else { ("", "") };
        self.send_and_pause(&format!("{start}{text}{end}"));
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.terminal.parser.lock().unwrap().screen_mut().set_size(cells(rows), cells(columns));
        self.pty.resize(size(columns, rows)).expect("resize the terminal");
    }

    /// Stalls the terminal: the program's writes block once the kernel's buffer is full.
    pub fn pause_reading(&self) {
        self.terminal.paused.store(true, Ordering::SeqCst);
    }

    pub fn resume_reading(&self) {
        self.terminal.paused.store(false, Ordering::SeqCst);
    }

    pub fn pid(&self) -> u32 {
        self.child.lock().unwrap().process_id().expect("a process id")
    }

    pub fn signal(&self, signal: Signal) {
        assert!(self.exit_code().is_none(), "the program has exited:\n{}", self.text());
        kill_process(Pid::from_raw(self.pid().try_into().unwrap()).unwrap(), signal).expect("send the signal");
    }

    /// The exit code, or -1 if a signal ended it. Its last output is on the screen by then, unless reading is paused.
    #[track_caller]
    pub fn wait_exit(&self) -> i32 {
        let code = self.wait("the program to exit", || self.exit_code());
        within(Duration::from_secs(2), || self.reader.is_finished());
        code
    }

    fn exit_code(&self) -> Option<i32> {
        let status = self.child.lock().unwrap().try_wait().ok()??;
        Some(if status.signal().is_some() { -1 } else { status.exit_code().cast_signed() })
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.resume_reading();
        if self.exit_code().is_none() {
            let _ = Pid::from_raw(self.pid().cast_signed()).map(|pid| kill_process(pid, Signal::KILL));
            let _ = self.child.lock().unwrap().wait();
        }
    }
}

impl Terminal {
    fn display(&self, mut output: Box<dyn Read + Send>) {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = output.read(&mut buffer) {
            while self.paused.load(Ordering::SeqCst) {
                thread::sleep(Duration::from_millis(10));
            }
            // Cut after each byte that may end a query or a frame's mark, so that it acts on the screen as it then was.
            for piece in buffer[..length].split_inclusive(|byte| matches!(byte, b'n' | b'c' | b'h' | b'l')) {
                if let Some(answer) = self.show(piece) {
                    let _ = self.send(answer.as_bytes());
                }
            }
        }
    }

    /// Returns the answer if these bytes complete a query that programs wait on.
    fn show(&self, bytes: &[u8]) -> Option<String> {
        let (mut parser, mut output) = (self.parser.lock().unwrap(), self.output.lock().unwrap());
        let Output { raw, shown, is_in_frame } = &mut *output;
        raw.extend_from_slice(bytes);
        *is_in_frame &= !raw.ends_with(FRAME_ENDS);
        if !*is_in_frame {
            parser.process(&raw[std::mem::replace(shown, raw.len())..]);
        }
        *is_in_frame |= raw.ends_with(FRAME_BEGINS);
        if raw.ends_with(b"\x1b[6n") {
            let (row, column) = parser.screen().cursor_position();
            return Some(format!("\x1b[{};{}R", row + 1, column + 1));
        }
        raw.ends_with(b"\x1b[c").then(|| "\x1b[?6c".to_owned())
    }

    fn send(&self, bytes: &[u8]) -> std::io::Result<()> {
        let mut keyboard = self.keyboard.lock().unwrap();
        keyboard.write_all(bytes)?;
        keyboard.flush()
    }
}

fn size(columns: u16, rows: u16) -> PtySize {
    PtySize { rows, cols: columns, ..PtySize::default() }
}

fn cells(count: u16) -> NonZero<u16> {
    NonZero::new(count).expect("a terminal has at least one row and one column")
}
