//! When the next frame may be drawn, so that a busy run suits a slow link.

use std::time::{Duration, Instant};

const BYTES_A_SECOND: u32 = 4_000;
const FRAME_GAP: Duration = Duration::from_millis(50);
/// A quiet spell saves up this much, so that news after it shows at once.
const SAVED_AT_MOST: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Pace {
    next_frame: Option<Instant>,
}

impl Pace {
    pub fn next_frame(&self, now: Instant) -> Instant {
        self.next_frame.map_or(now, |next| next.max(now))
    }

    pub fn spend(&mut self, bytes: usize, now: Instant) {
        let cost = FRAME_GAP.max(Duration::from_secs(bytes as u64) / BYTES_A_SECOND);
        let saved_since = now.checked_sub(SAVED_AT_MOST).unwrap_or(now);
        self.next_frame = Some(self.next_frame.map_or(saved_since, |next| next.max(saved_since)) + cost);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_held_to_the_rates_and_a_quiet_spell_is_not() {
        for (bytes, frames_a_minute) in [(10, 20 * 62), (2_000, 2 * 62), (8_000, 31)] {
            let (mut pace, began) = (Pace::default(), Instant::now());
            let frames = std::iter::successors(Some(began), |now| {
                pace.spend(bytes, *now);
                Some(pace.next_frame(*now)).filter(|next| *next < began + Duration::from_secs(60))
            });
            assert_eq!(frames.count(), frames_a_minute, "{bytes}");
            let later = began + Duration::from_secs(70);
            pace.spend(bytes, later);
            assert_eq!(pace.next_frame(later), later);
        }
    }
}
