//! From launch to the tail on screen, and the memory then, on the real harness of dsh 0.1.0.

use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::figures::*;
use crate::process::Process;
use crate::support::*;

const LAUNCHES: usize = 15;
const LAST_WORDS: &str = "ZZ-the-last-words";
/// What the console asks for first.
const TAIL_MESSAGES: usize = 20;

struct Run {
    dsh: Harness,
    session: String,
    operator: Operator,
    steps: usize,
}

#[derive(Default)]
struct Samples {
    /// By a program that is launched as the console is.
    fetch: Vec<f64>,
    /// The request alone.
    request: Vec<f64>,
    /// The request for the list of sessions, which comes before it.
    list: Vec<f64>,
    tail: Vec<f64>,
    totals: Vec<f64>,
}

pub fn measure(other_client: Option<&Path>) {
    Release::V0_1_0.choose();
    let short = Run::of(301);
    // The long run takes minutes to make; what can't be measured is to fail before that.
    short.sample(&mut Samples::default());
    other_client.iter().for_each(|path| drop(launch(&short.other(path))));
    let runs = [short, Run::of(3_000)];
    let (mut samples, mut others) = ([Samples::default(), Samples::default()], Vec::new());
    // In turns, so that whatever disturbs the machine disturbs all alike.
    for _ in 0..LAUNCHES {
        runs.iter().zip(&mut samples).for_each(|(run, samples)| run.sample(samples));
        others.extend(other_client.map(|path| launch(&runs[0].other(path)).1));
    }

    let [short, long] = [&samples[0], &samples[1]].map(|samples| median(&samples.tail));
    let other = (!others.is_empty()).then(|| median(&others));
    let work = "Start to the tail, 301 steps";
    if let Some(other) = other {
        let measured = format!("{short:.1} ms, {:.2}× the other client's {other:.0} ms", short / other);
        target(work, measured, "≤ 1/3", short <= other / 3.0);
    }
    let fetch = median(&samples[0].fetch);
    let measured = format!("{short:.1} ms, {:.2}× curl's fetch of that page, {fetch:.1} ms", short / fetch);
    target(work, measured, "≤ 2×", short <= 2.0 * fetch);
    let request = median(&samples[0].request);
    aside(work, format!("{:.2}× that request alone, with no program to launch, {request:.1} ms", short / request));
    let measured =
        format!("{long:.1} ms, {:.2}× that at 301; curl takes {:.1} ms", long / short, median(&samples[1].fetch));
    target("Start to the tail, 3,000 steps", measured, "No slower", long <= short);
    let [at_301, at_3000] = [&samples[0], &samples[1]].map(|samples| median(&samples.request) + median(&samples.list));
    let measured = format!("The list and the page alone take the harness {at_3000:.1} ms, and {at_301:.1} ms at 301");
    aside("Start to the tail, 3,000 steps", measured);
    let [short, long] = [&samples[0], &samples[1]].map(|samples| median(&samples.totals));
    aside("Start to complete totals", format!("{short:.0} ms at 301 steps, {long:.0} ms at 3,000"));

    let own = settled_mb(&runs[0].console());
    let other = other_client.map(|path| settled_mb(&runs[0].other(path)));
    let compared = other.map(|other| format!(", {:.2}× the other client's {other:.1} MB", own / other));
    let is_met = own <= 18.0 && other.is_none_or(|other| own <= other / 2.0);
    target("Peak memory, 301 steps", format!("{own:.1} MB{}", compared.unwrap_or_default()), "≤ 18 MB, ≤ 1/2", is_met);
}

fn launch(command: &Command) -> (Screen, f64) {
    // The harness may still be answering the client before.
    sleep(Duration::from_millis(500));
    let began = Instant::now();
    let screen = Screen::open(command, 120, 40);
    let millis = millis_between(began, screen.time_of(LAST_WORDS));
    (screen, millis)
}

fn settled_mb(command: &Command) -> f64 {
    let (screen, _) = launch(command);
    sleep(Duration::from_secs(5));
    Process(screen.pid()).peak_mb().unwrap()
}

impl Run {
    fn of(steps: usize) -> Self {
        let dsh = Harness::start();
        let calls = (1..steps).map(|step| bash(format!("echo step {step}")).saying(format!("Now step {step}.")));
        dsh.model.script("long", calls.chain([say(LAST_WORDS)]));
        let session = dsh.create();
        dsh.prompt(&session, "[[long]] go");
        let mut requests = 0;
        while requests < steps {
            sleep(Duration::from_millis(200));
            requests += dsh.model.forget_requests("long");
        }
        dsh.wait_turn_ends(&session, 1);
        Self { dsh, session, operator: Operator::new(), steps }
    }

    fn console(&self) -> Command {
        self.operator.command(&["--url", &self.dsh.url(), "--session", &self.session])
    }

    fn other(&self, path: &Path) -> Command {
        let mut command = self.operator.program(path, &["--port", &self.dsh.port().to_string()]);
        command.env("DSH_TUI_SKIP_ONBOARDING", "1");
        command
    }

    fn sample(&self, samples: &mut Samples) {
        let wire = Wire::log_in(&self.dsh.url());
        let payload = json!({"sessionId": self.session, "maxMessages": TAIL_MESSAGES});
        let call = json!({"type": "client-request", "rpcId": "1", "method": "session.history", "payload": payload});
        sleep(Duration::from_millis(500));
        let list = json!({"type": "client-request", "rpcId": "1", "method": "session.list", "payload": {}});
        samples.list.push(millis_of(|| assert!(wire.post_for_text("session.list", &list).contains(&self.session))));
        sleep(Duration::from_millis(500));
        samples.request.push(millis_of(|| assert!(wire.post_for_text("session.history", &call).contains(LAST_WORDS))));
        let (url, body) = (format!("http://127.0.0.1:{}/api/session.history", self.dsh.port()), call.to_string());
        let curl =
            ["-sf", "-o", "/dev/null", "-w", LAST_WORDS, "-H", "content-type: application/json", "-d", &body, &url];
        samples.fetch.push(launch(&self.operator.program("curl", &curl)).1);

        let (screen, tail) = launch(&self.console());
        let rest = millis_between(Instant::now(), screen.time_of(&format!("{}, {}", self.steps, self.steps - 1)));
        samples.tail.push(tail);
        samples.totals.push(tail + rest);
    }
}
