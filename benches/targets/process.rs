//! What a running process uses.

use std::fs;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    /// `None` once it has ended.
    pub fn peak_mb(self) -> Option<f64> {
        self.status_mb("VmHWM:")
    }

    pub fn resident_mb(self) -> f64 {
        self.status_mb("VmRSS:").expect("a running process")
    }

    pub fn descriptors(self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.0)).unwrap().count()
    }

    /// The share of one core that it takes while `meanwhile` runs, in percent.
    pub fn core_pct(self, meanwhile: impl FnOnce()) -> f64 {
        let (began, before) = (Instant::now(), self.cpu_time());
        meanwhile();
        100.0 * self.cpu_time().saturating_sub(before).as_secs_f64() / began.elapsed().as_secs_f64()
    }

    /// In the kernel and out of it, to a hundredth of a second.
    fn cpu_time(self) -> Duration {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0)).unwrap();
        let ticks =
            stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap());
        Duration::from_millis(10 * ticks.sum::<u64>())
    }

    fn status_mb(self, key: &str) -> Option<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0)).ok()?;
        let kibibytes: f64 =
            status.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()?;
        Some(kibibytes * 1024.0 / 1e6)
    }
}
