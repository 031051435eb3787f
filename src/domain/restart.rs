//! How often to try again, and after how long.

use super::job::SetbackKind;
use backoff::{ExponentialBackoffBuilder, backoff::Backoff};
use std::time::Duration;

const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);

/// The wait before retry number `retry`, from 1: `first`, then twice as long each time.
pub fn wait(first: Duration, retry: u32) -> Duration {
    // No jitter and no deadline, so that the result depends on the arguments alone.
    let mut waits = ExponentialBackoffBuilder::new()
        .with_initial_interval(first)
        .with_multiplier(2.0)
        .with_randomization_factor(0.0)
        .with_max_interval(LONGEST_WAIT.max(first))
        .with_max_elapsed_time(None)
        .build();
    (0..retry).filter_map(|_| waits.next_backoff()).last().unwrap_or(first)
}

/// The wait after a lane's setback number `count`, or `None` when it is time to ask the user.
pub fn after_setback(kind: SetbackKind, count: u32, first_wait: Duration) -> Option<Duration> {
    let (retries, first_wait) = match kind {
        SetbackKind::Overrun => (1, Duration::ZERO),
        SetbackKind::NoAnswer => (2, Duration::ZERO),
        SetbackKind::Lost => (5, Duration::ZERO),
        SetbackKind::Fault => (2, first_wait / 5),
        // About forty minutes by default: an outage at night should not cost the night.
        SetbackKind::ProviderDown => (10, first_wait),
        _ => return None,
    };
    (count <= retries)
        .then(|| if first_wait.is_zero() { first_wait } else { wait(first_wait, count) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_ten_minutes() {
        let seconds = |retry| wait(Duration::from_secs(5), retry).as_secs();
        assert_eq!([1, 2, 3, 7, 8, 50].map(seconds), [5, 10, 20, 320, 600, 600]);
    }

    #[test]
    fn only_the_first_overrun_is_retried() {
        let after = |count| after_setback(SetbackKind::Overrun, count, Duration::from_secs(5));
        assert_eq!((after(1), after(2)), (Some(Duration::ZERO), None));
    }
}
