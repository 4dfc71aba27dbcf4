//! Finds the machine of a session.

use std::time::Duration;

use color_eyre::eyre::{Result, eyre};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, timeout_at};

use crate::domain::text::one_line;
use crate::follow::sessions::{Sessions, Unresolved};
use crate::harness::access::Access;
use crate::words::tr;

/// Once the session is found, the other machines have this long to show that its id is ambiguous.
const SECOND_OPINION: Duration = Duration::from_millis(300);
const PATIENCE: Duration = Duration::from_secs(25);

/// The place in `machines` of the one that has the `wanted` session, to which it is then logged in.
pub async fn locate(machines: &[Access], wanted: &str) -> Result<usize> {
    let mut answers = vec![Err(tr("no-answer-yet").to_owned()); machines.len()];
    let resolve = |answers: &[Result<Sessions, String>]| {
        Sessions::from_iter(answers.iter().flatten().flat_map(|sessions| sessions.all().cloned())).resolve(wanted)
    };
    let ask = async |(at, access): (usize, &Access)| (at, access.listed().await);
    let mut asked: FuturesUnordered<_> = machines.iter().enumerate().map(ask).collect();
    let mut end = Instant::now() + PATIENCE;
    while let Ok(Some((at, answer))) = timeout_at(end, asked.next()).await {
        answers[at] = answer.map_err(|error| one_line(&error.to_string(), 400));
        if resolve(&answers).is_ok() {
            end = end.min(Instant::now() + SECOND_OPINION);
        }
    }
    match resolve(&answers) {
        Ok(root) => {
            // A home that was copied has the same sessions as its original. The harness that has loaded one is its own.
            let places =
                answers.iter().enumerate().filter_map(|(at, it)| Some((!it.as_ref().ok()?.get(&root)?.loaded, at)));
            Ok(places.min().map_or(0, |(_, at)| at))
        }
        Err(error @ Unresolved::Unknown(_)) => {
            let down = answers
                .iter()
                .zip(machines)
                .filter_map(|(answer, access)| Some((access.label(), answer.as_ref().err()?)));
            let down = down.map(|(name, why)| format!("\n{}", tr!("name-could-not-be-asked-why", name, why)));
            Err(eyre!("{error}{}", down.collect::<String>()))
        }
        Err(error) => Err(error.into()),
    }
}
