//! A harness that is slow to give a run's past. Another plugin makes it so.

use super::*;
use crate::night::*;

/// The first read takes longer than the daemon may, and a listing never ends.
const SLOW: &str = r#"export const inject = ["sessionQuery"];
export function apply(ctx) {
  const query = Object.getPrototypeOf(ctx.sessionQuery);
  const { readSession } = query;
  query.listSessions = query.traceSession = () => new Promise(() => {});
  query.readSession = async function (id) {
    query.readSession = readSession;
    await new Promise((resolve) => setTimeout(resolve, 8000));
    return readSession.call(this, id);
  };
  process.stderr.write("reads are slow\n");
}"#;

#[test]
fn a_slow_read_is_not_blamed_on_the_daemon_and_a_new_session_needs_no_listing() {
    let night = Night::plugged("", [count()]);
    let (other, patch) = (night.dsh.home().join("slow.mjs"), night.dsh.home().join("cordis.patch.yml"));
    std::fs::write(&other, SLOW).unwrap();
    let row = json!({"insert": [{"id": "slow", "name": other}]});
    std::fs::write(&patch, format!("{}- {row}\n", std::fs::read_to_string(&patch).unwrap())).unwrap();
    until("the other plugin", || night.dsh.output().contains("reads are slow"));

    let (browser, start) = (night.dsh.client(), std::time::Instant::now());
    night.start();
    until("the call", || night.ran() == 1);
    assert!(start.elapsed().as_secs() >= 8);
    assert!(browser.frames().iter().all(|frame| frame["type"] != "waterfall"), "{:?}", browser.frames());
}
