//! The one line that a status bar and the phone get.

use std::collections::{BTreeMap, BTreeSet};

use super::fleet::Fleet;
use crate::domain::lack::Lack;
use crate::domain::text::countdown;
use crate::domain::{Millis, SessionId};
use crate::protocol::protection::State;
use crate::protocol::view::{Condition, Plugin, RunView};
use crate::words::tr;

/// Of the runs that lack protection in one way.
const NAMED_AT_MOST: usize = 3;

impl Fleet<'_> {
    /// Of the harness's text it holds only letters and digits of ids, since tmux would act on a `#` in it.
    pub fn status_line(&self, rows: &[&RunView], named: Option<&SessionId>, now: Millis) -> String {
        let (boards, down) = (|| self.0.iter().copied(), Vec::from_iter(self.down().map(|(name, _)| name.to_owned())));
        let mut parts = Vec::from_iter((!down.is_empty()).then(|| counted_and_named(tr("UNREACHABLE"), &down)));
        parts.extend(
            (rows.iter().all(|row| row.condition.is_idle() || row.is_reviewed) && down.len() < self.0.len())
                .then(|| tr("idle").to_owned()),
        );
        let unreviewed = Vec::from_iter(rows.iter().filter(|row| !row.is_reviewed || named.is_some()));
        for alike in unreviewed.chunk_by(|one, next| one.condition.name() == next.condition.name()) {
            let condition = alike[0].condition;
            let left =
                alike.iter().filter_map(|row| Some(row.countdown()? - now - self.board_of(row.id()).clock_ahead)).min();
            let left = left
                .filter(|_| condition == Condition::Waiting)
                .map(|left| format!(" {}", countdown(left)))
                .unwrap_or_default();
            // A status bar has little room, so runs that need nothing are counted only when one is asked about.
            if condition <= Condition::Running
                || condition.is_queued()
                || (named.is_some() && condition != Condition::Idle)
            {
                parts.push(format!("{} {}{left}", alike.len(), condition.name()));
            }
        }
        parts.extend(
            boards().any(|board| matches!(board.view.plugin, Plugin::Away(_))).then(|| tr("daemon-away").to_owned()),
        );
        parts.extend(unprotected(rows));
        let failed = boards().flat_map(|board| &board.view.lacks).filter_map(Lack::failed_subject);
        let failed = Vec::from_iter(BTreeSet::from_iter(failed)).join(", ");
        parts.extend((!failed.is_empty()).then(|| tr!("DRILL-FAILED-subjects", subjects = failed)));
        parts.extend(
            boards()
                .filter(|board| !board.view.store_problems.is_empty())
                .map(|board| board.view.is_journal_unwritten)
                .max()
                .map(|is_journal| if is_journal { tr("journal-not-written") } else { tr("record-problem") }.to_owned()),
        );
        parts.extend(
            boards().any(|board| !board.failing_channels().is_empty()).then(|| tr("wake-ups-failing").to_owned()),
        );
        match named.and_then(|root| self.board_of(root).rows.get(root)?.cost_words()) {
            Some(cost) => parts.push(cost),
            None if boards()
                .all(|board| board.states().next().is_none() && board.view.day.cost == Default::default()) => {}
            None => parts.push(self.day_cost()),
        }
        format!("dsh: {}", parts.join(" · "))
    }
}

/// Like `2 UNGUARDED (3f2a1b9c 77d0e4aa)`.
fn unprotected(rows: &[&RunView]) -> Vec<String> {
    let mut by_word = BTreeMap::<_, Vec<String>>::new();
    for RunView { condition, listing, protection, .. } in rows {
        if protection.needs_mention(*condition) {
            // The line has said that the daemon is away, which leaves these runs unguarded.
            let word =
                if matches!(protection.state, State::DaemonAway(_)) { tr("UNGUARDED") } else { protection.mention() };
            by_word
                .entry(word)
                .or_default()
                .push(listing.id.short().replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
        }
    }
    by_word.into_iter().map(|(word, ids)| counted_and_named(word, &ids)).collect()
}

fn counted_and_named(word: &str, names: &[String]) -> String {
    let more = if names.len() > NAMED_AT_MOST { " …" } else { "" };
    format!("{} {word} ({}{more})", names.len(), names[..names.len().min(NAMED_AT_MOST)].join(" "))
}
