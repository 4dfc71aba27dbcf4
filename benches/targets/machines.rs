//! Many harnesses on one screen, and one at the end of a slow SSH link.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant, SystemTime};

use crate::figures::*;
use crate::process::Process;
use crate::simulated::*;
use crate::support::*;

const HARNESSES: usize = 20;
const SESSIONS_EACH: usize = 50;
const BUSY_EACH: usize = 10;
const KEYS: usize = 300;
const ONE_WAY: Duration = Duration::from_millis(100);

pub fn measure() {
    measure_many();
    measure_far();
}

fn measure_many() {
    let (harnesses, operator) = (Vec::from_iter((0..HARNESSES).map(|_| Simulated::start())), Operator::new());
    let mut config = String::new();
    for (number, Simulated { sim, .. }) in harnesses.iter().enumerate() {
        config += &format!("[harnesses.box-{number}]\nurl = '{}'\n", sim.url());
        for session in 0..SESSIONS_EACH {
            let id =
                sim.add_session_with_history(&format!("Task {session}"), history(10), paced(1, u64::MAX, ordinary).0);
            assert!(session >= BUSY_EACH || sim.prompt(&id, "go"));
        }
    }
    operator.write_config(&config);
    let (began, screen) = (Instant::now(), operator.console_sized(&[], 120, 40));
    let listed = millis_between(began, screen.time_of(&format!("All {} loaded", HARNESSES * SESSIONS_EACH)));
    let work = format!("{HARNESSES} harnesses, {} sessions, {} busy", HARNESSES * SESSIONS_EACH, HARNESSES * BUSY_EACH);
    target(format!("{work}: the whole list"), format!("{listed:.0} ms"), "≤ 1 s", listed <= 1e3);

    sleep(Duration::from_secs(5));
    screen.press("s");
    sleep(Duration::from_secs(1));
    let mut random = fastrand::Rng::with_seed(1);
    let press = |key: char| {
        sleep(Duration::from_millis(random.u64(40..140)));
        let pressed = Instant::now();
        screen.send(key.to_string());
        millis_between(pressed, screen.time_of(&key.to_string()))
    };
    let (process, mut millis) = (Process(screen.pid()), Vec::new());
    let core = process.core_pct(|| millis.extend(('一'..).take(KEYS).map(press)));
    let daemon = Process::daemon_of(&operator).peak_mb().unwrap();
    let (p99, peak) = (percentile(&millis, 99), process.peak_mb().unwrap() + daemon);
    target(
        format!("{work}: key press to screen"),
        format!("p99 {p99:.1} ms, median {:.1} ms", median(&millis)),
        "p99 < 50 ms",
        p99 < 50.0,
    );
    target(
        format!("{work}: peak memory"),
        format!("{peak:.1} MB, {daemon:.1} of them the daemon's; {core:.0}% of a core while typing"),
        "< 64 MB",
        peak < 64.0,
    );
}

fn measure_far() {
    let dsh = Harness::start();
    let there = Operator::new().env("DSH_HOME", dsh.home());
    assert_eq!(there.run(&["plugin", "install"]).code, 0);
    until("the daemon", || there.run(&["--url", &dsh.url(), "plugin", "status"]).stdout.contains("its daemon is"));
    dsh.model.script("bench", (0..20).map(|step| bash(format!("echo {step}"))).chain([say("The last words")]));
    let session = dsh.create();
    dsh.prompt(&session, "[[bench]] go");
    dsh.wait_turn_ends(&session, 1);

    // ssh runs this command as soon as it has logged in.
    let (server, stamp) = (Sshd::start(dsh.home()), there.home().join("logged-in"));
    let marking = format!("LocalCommand touch {}", stamp.display());
    let laptop = Sshd::laptop(&[server.alias("far", slow_link(server.port), &marking)]);
    // dsh-watch turns local commands off, and of two values ssh takes the first.
    let wrapper = laptop.home().join("bin/ssh");
    let script = std::fs::read_to_string(&wrapper).unwrap();
    std::fs::write(wrapper, script.replace(" -F ", " -o PermitLocalCommand=yes -F ")).unwrap();
    let round = |_| {
        let screen = laptop.console(&["--ssh", "far", "--session", &session]);
        let since_shown = screen.time_of("The last words").elapsed();
        let shown = SystemTime::now() - since_shown;
        shown.duration_since(std::fs::metadata(&stamp).unwrap().modified().unwrap()).unwrap().as_secs_f64() * 1e3
    };
    let millis = median(&Vec::from_iter((0..5).map(round)));
    target(
        "SSH login to a session's tail, 200 ms of round trip",
        format!("{millis:.0} ms"),
        "≤ 1.5 s",
        millis <= 1500.0,
    );
    // Before the operator goes, or its plugin would start another daemon.
    drop(dsh);
}

/// A port that leads to `port`, and delays each byte by half a round trip.
fn slow_link(port: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = listener.local_addr().unwrap().port();
    let carry = |mut from: TcpStream, mut to: TcpStream| {
        let (sender, pieces) = std::sync::mpsc::channel();
        to.set_nodelay(true).unwrap();
        spawn(move || {
            let mut buffer = [0; 64 * 1024];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                let _ = sender.send((Instant::now() + ONE_WAY, buffer[..length].to_vec()));
            }
        });
        spawn(move || {
            for (due, piece) in pieces {
                sleep(due.saturating_duration_since(Instant::now()));
                let _ = to.write_all(&piece);
            }
            to.shutdown(std::net::Shutdown::Both)
        });
    };
    spawn(move || {
        for near in listener.incoming().flatten() {
            let far = TcpStream::connect(("127.0.0.1", port)).unwrap();
            carry(near.try_clone().unwrap(), far.try_clone().unwrap());
            carry(far, near);
        }
    });
    own
}
