//! A step's limits on time and on silence. Neither counts the time that the machine sleeps.

use crate::domain::step::StepEnd;
use std::time::{Duration, Instant, SystemTime};

/// When the wall clock gains this much on the monotonic one, the machine has slept.
const SLEEP: Duration = Duration::from_secs(30);

/// Processes that use one part in this many of a core are working. An idle app uses far less.
const WORKING_SHARE: u32 = 20;

#[derive(Clone, Copy)]
pub struct Moment {
    /// Stands still during sleep, on Linux and on macOS.
    pub awake: Instant,
    wall: SystemTime,
}

impl Moment {
    pub fn now() -> Self {
        Self { awake: Instant::now(), wall: SystemTime::now() }
    }
}

pub struct Limits {
    start: Instant,
    timeout: Duration,
    silence: Option<Duration>,
    /// A limit on silence that holds as well, while an app may be waiting to retry.
    pub patience: Option<Duration>,
    last_sign: Moment,
    /// The processor time used by halfway through the present silence.
    cpu_halfway: Option<Duration>,
}

impl Limits {
    pub fn new(timeout: Duration, silence: Option<Duration>, now: Moment) -> Self {
        Self {
            start: now.awake,
            timeout,
            silence,
            patience: None,
            last_sign: now,
            cpu_halfway: None,
        }
    }

    pub fn sign_of_life(&mut self, now: Moment) {
        (self.last_sign, self.cpu_halfway) = (now, None);
    }

    /// How long until [`Self::overrun`] has something to do.
    pub fn left(&self, now: Moment) -> Duration {
        let total = self.timeout.saturating_sub(now.awake - self.start);
        self.silence_left(now).map_or(total, |silence| silence.min(total))
    }

    /// The end that a limit calls for. `cpu` is asked only when the step has long been quiet.
    pub fn overrun(&mut self, now: Moment, cpu: impl FnOnce() -> Duration) -> Option<StepEnd> {
        if now.awake - self.start >= self.timeout {
            return Some(StepEnd::TimedOut);
        }
        if !self.silence_left(now)?.is_zero() {
            return None;
        }
        let cpu = cpu();
        let halfway = self.cpu_halfway.replace(cpu)?;
        // The sum falls when a process ends, which is activity too.
        if cpu.abs_diff(halfway) > self.silence()? / 2 / WORKING_SHARE {
            self.sign_of_life(now);
            return None;
        }
        let by_the_wall = now.wall.duration_since(self.last_sign.wall).unwrap_or_default();
        let slept = by_the_wall > now.awake - self.last_sign.awake + SLEEP;
        Some(if slept { StepEnd::Lost } else { StepEnd::Silent })
    }

    fn silence(&self) -> Option<Duration> {
        self.silence.into_iter().chain(self.patience).min()
    }

    fn silence_left(&self, now: Moment) -> Option<Duration> {
        let due = if self.cpu_halfway.is_some() { self.silence()? } else { self.silence()? / 2 };
        Some(due.saturating_sub(now.awake - self.last_sign.awake))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    /// How a quiet step ends, and after how many waking minutes, with an hour and ten minutes as limits.
    fn quiet_step(slept: Duration, percent_of_a_core: u32) -> (StepEnd, u64) {
        let start = Moment::now();
        let mut limits = Limits::new(60 * MINUTE, Some(10 * MINUTE), start);
        let mut now = Moment { wall: start.wall + slept, ..start };
        loop {
            let awake = now.awake - start.awake;
            if let Some(end) = limits.overrun(now, || awake * percent_of_a_core / 100) {
                return (end, awake.as_secs() / 60);
            }
            let wait = limits.left(now);
            now = Moment { awake: now.awake + wait, wall: now.wall + wait };
        }
    }

    #[test]
    fn an_idle_step_is_silent_and_a_working_one_gets_all_its_time() {
        assert_eq!(quiet_step(Duration::ZERO, 1), (StepEnd::Silent, 10));
        assert_eq!(quiet_step(Duration::ZERO, 50), (StepEnd::TimedOut, 60));
    }

    #[test]
    fn an_app_that_waits_to_retry_gets_little_patience() {
        let now = Moment::now();
        let mut limits = Limits::new(60 * MINUTE, None, now);
        assert_eq!(limits.left(now), 60 * MINUTE);
        limits.patience = Some(MINUTE);
        assert!(limits.left(now) <= MINUTE);
    }

    #[test]
    fn sleep_uses_up_no_limit_and_silence_after_it_is_nobodys_fault() {
        assert_eq!(quiet_step(8 * 60 * MINUTE, 0), (StepEnd::Lost, 10));
        assert_eq!(quiet_step(8 * 60 * MINUTE, 50), (StepEnd::TimedOut, 60));
    }
}
