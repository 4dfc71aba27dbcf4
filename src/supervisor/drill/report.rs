//! The words for how a drill went.

use super::play::Mark;
use crate::domain::Millis;
use crate::domain::drill::Scene;
use crate::domain::lack::Flaw;
use crate::domain::secret::masked;
use crate::domain::text::one_line;
use crate::protocol::ChannelTrial;
use crate::protocol::drill::{DrillLine, DrillReport};
use crate::words::tr;

const WAKE_UP: &str = "wake-up";

/// `tried` is `None` where a channel has not answered in time.
pub fn of_wakeup(tried: Option<&[ChannelTrial]>, millis: Millis) -> DrillLine {
    let line = |passed, text| DrillLine { name: WAKE_UP.into(), passed, text };
    let Some(tried) = tried else { return line(Some(false), tr("drill-wake-up-got-no-answer").into()) };
    let names = Vec::from_iter(tried.iter().map(|trial| &*trial.channel)).join(tr("between-names-and"));
    match tried.iter().find_map(|trial| Some((&trial.channel, trial.failure.as_ref()?))) {
        Some((channel, why)) => line(Some(false), tr!("channel-tried-by-daemon-why-check", channel, why)),
        None if tried.is_empty() => line(None, tr("drill-has-no-channel").into()),
        None => line(Some(true), tr!("drill-channels-took-it-in-millis", names, millis)),
    }
}

/// `harness` names it with its version.
pub fn report(
    harness: &str,
    version: Option<String>,
    marks: &[(Scene, Mark)],
    wakeup: Option<DrillLine>,
) -> DrillReport {
    let line = |(scene, mark): &(Scene, Mark)| {
        let (passed, text) = match mark {
            Mark::Passed(text) => (Some(true), text.clone()),
            Mark::Skipped(text) => (None, text.clone()),
            Mark::Loose(text) => (Some(false), text.clone()),
            // A flaw may quote the harness.
            Mark::Broken(flaw) => (Some(false), one_line(&masked(&flaw.to_string()), 400)),
        };
        DrillLine { name: scene.name().into(), passed, text }
    };
    let drills = Vec::from_iter(marks.iter().map(line).chain(wakeup));
    let passed = drills.iter().all(|drill| drill.passed != Some(false));
    let text = if marks.iter().all(|(_, mark)| matches!(mark, Mark::Broken(Flaw::Unstaged(_)) | Mark::Skipped(_)))
        && !passed
    {
        tr!("drill-harness-started-no-session", harness)
    } else if marks.iter().any(|(_, mark)| matches!(mark, Mark::Broken(_))) {
        tr!("drill-harness-failed", harness)
    } else if marks.iter().any(|(_, mark)| matches!(mark, Mark::Loose(_))) {
        tr!("drill-settings-let-runaway-through", harness)
    } else if !passed {
        tr!("drill-harness-is-guarded-but-wakes-nobody", harness)
    } else {
        tr!("drill-harness-is-guarded", harness)
    };
    DrillReport { version, passed, text, drills }
}
