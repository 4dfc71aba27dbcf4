//! What a running process uses.

use std::fs;
use std::time::{Duration, Instant};

use crate::support::Operator;

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    pub fn daemon_of(operator: &Operator) -> Self {
        Self(operator.daemon().pid().expect("a running daemon").as_raw_nonzero().get().unsigned_abs())
    }

    /// What decides for the operator's plugin: the daemon, or in the last release the judge.
    pub fn deciding_for(operator: &Operator) -> Self {
        if operator.daemon().pid().is_some() {
            return Self::daemon_of(operator);
        }
        let is_judge = |pid: &u32| {
            let read = |file| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
            read("cmdline").ends_with("\0judge\0") && read("environ").contains(operator.home().to_str().unwrap())
        };
        let mut pids = fs::read_dir("/proc").unwrap().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
        Self(pids.find(is_judge).expect("a running judge"))
    }

    /// `None` once it has ended.
    pub fn peak_mb(self) -> Option<f64> {
        self.megabytes("status", "VmHWM:")
    }

    /// Its own memory, and its share of what it has in common with other processes.
    pub fn proportional_mb(self) -> f64 {
        self.megabytes("smaps_rollup", "Pss:").expect("a running process")
    }

    pub fn resident_mb(self) -> f64 {
        self.megabytes("status", "VmRSS:").expect("a running process")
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

    /// In the kernel and out of it. `/proc` has only hundredths of a second, which is too coarse for an idle process.
    fn cpu_time(self) -> Duration {
        let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: each call only fills in the variable that it is given.
        let failures = unsafe {
            [libc::clock_getcpuclockid(self.0.cast_signed(), &mut clock), libc::clock_gettime(clock, &mut time)]
        };
        assert_eq!(failures, [0, 0], "a running process");
        Duration::new(time.tv_sec.cast_unsigned(), time.tv_nsec as u32)
    }

    fn megabytes(self, file: &str, key: &str) -> Option<f64> {
        let status = fs::read_to_string(format!("/proc/{}/{file}", self.0)).ok()?;
        let kibibytes: f64 =
            status.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()?;
        Some(kibibytes * 1024.0 / 1e6)
    }
}
