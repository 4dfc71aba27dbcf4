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

    /// Of its living threads. The process's own counter is too coarse: it moves in steps of 10 ms.
    fn cpu_time(self) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0)).unwrap().flatten();
        let nanos = |stat: String| stat.split(' ').next()?.parse::<u64>().ok();
        let times = threads.filter_map(|thread| nanos(fs::read_to_string(thread.path().join("schedstat")).ok()?));
        Duration::from_nanos(times.sum())
    }

    fn status_mb(self, key: &str) -> Option<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0)).ok()?;
        let kibibytes: f64 =
            status.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()?;
        Some(kibibytes * 1024.0 / 1e6)
    }
}
