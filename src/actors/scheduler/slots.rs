//! The machine's limits on agent steps and checks, shared fairly among goals.

use crate::domain::settings::Limits;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

#[derive(Default)]
pub struct StepSlots {
    agents: Permits,
    checks: Permits,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind {
    Agent,
    Check,
    /// A check that no other may run beside.
    LoneCheck,
}

/// A goal sends one step at a time to wait for the machine, so that goals take turns however many steps each has.
#[derive(Default)]
pub struct Turnstiles {
    agents: tokio::sync::Mutex<()>,
    checks: tokio::sync::Mutex<()>,
}

pub type Slot = OwnedSemaphorePermit;

impl StepSlots {
    pub async fn take(&self, kind: StepKind, limits: &Limits, turnstiles: &Turnstiles) -> Slot {
        let _turn = if kind == StepKind::Agent {
            turnstiles.agents.lock()
        } else {
            turnstiles.checks.lock()
        }
        .await;
        let (semaphore, count) = self.need(kind, limits);
        semaphore.acquire_many_owned(count).await.expect("the semaphore is never closed")
    }

    /// For a step that is running already, and so cannot wait.
    pub fn take_if_free(&self, kind: StepKind, limits: &Limits) -> Option<Slot> {
        let (semaphore, count) = self.need(kind, limits);
        semaphore.try_acquire_many_owned(count).ok()
    }

    fn need(&self, kind: StepKind, limits: &Limits) -> (Arc<Semaphore>, u32) {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        match kind {
            StepKind::Agent => self.agents.share(limits.agent_steps),
            StepKind::Check => self.checks.share(limits.check_steps.unwrap_or_else(cores)),
            StepKind::LoneCheck => self.checks.share(1),
        }
    }
}

/// A fair semaphore whose limit comes with each request, since every goal has settings of its own.
#[derive(Clone)]
pub struct Permits(Arc<Semaphore>);

const WHOLE: u32 = 1 << 28;

impl Default for Permits {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(WHOLE as usize)))
    }
}

impl Permits {
    /// The semaphore, and how much of it to take so that `limit` holders fit at once.
    pub fn share(&self, limit: usize) -> (Arc<Semaphore>, u32) {
        (self.0.clone(), WHOLE / limit.clamp(1, 10_000) as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::{FutureExt, poll};

    #[tokio::test]
    async fn goals_take_turns_and_a_lone_check_waits_for_the_rest() {
        let (slots, limits) =
            (StepSlots::default(), Limits { check_steps: Some(2), ..Limits::default() });
        let (greedy, modest) = (Turnstiles::default(), Turnstiles::default());
        let take = |kind, goal| slots.take(kind, &limits, goal).boxed();
        let running = [take(StepKind::Check, &greedy).await, take(StepKind::Check, &greedy).await];
        let (mut third, mut fourth) =
            (take(StepKind::Check, &greedy), take(StepKind::Check, &greedy));
        let mut lone = take(StepKind::LoneCheck, &modest);
        assert!(
            poll!(&mut third).is_pending()
                && poll!(&mut fourth).is_pending()
                && poll!(&mut lone).is_pending()
        );

        drop(running);
        let third = third.await;
        assert!(poll!(&mut fourth).is_pending() && poll!(&mut lone).is_pending());
        drop(third);
        let _alone = lone.await;
        assert!(poll!(&mut fourth).is_pending());
    }
}
