//! The supervision tree. Messages come in, the domain decides, the journal records, then effects run.
//!
//! ```text
//! Root ─┬─ Scheduler
//!       ├─ Timetable
//!       ├─ Inbox
//!       └─ Folder ── Goal ─┬─ Lead
//!                          ├─ Observer
//!                          └─ Worker
//! ```

mod auto;
mod charter;
mod crew;
mod folder;
mod gc;
mod goal;
mod hub;
mod inbox;
mod lead;
mod observer;
mod root;
mod scheduler;
mod scrapes;
mod shared;
mod worker;
mod workshop;

pub use auto::AutoAction;
pub use gc::Reclaimed;
pub use hub::{Hub, Watcher};

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use ractor::{ActorRef, Message, RpcReplyPort, rpc::CallResult};
use std::time::Duration;
use tokio_util::sync::{CancellationToken, DropGuard};

/// No handler waits on a process, so only a fault keeps a reply this long.
const PATIENCE: Duration = Duration::from_secs(60);

async fn call<M: Message, T: Send + 'static>(
    actor: &ActorRef<M>,
    message: impl FnOnce(RpcReplyPort<T>) -> M,
) -> Result<T> {
    match actor.call(message, Some(PATIENCE)).await {
        Ok(CallResult::Success(reply)) => Ok(reply),
        _ => Err(anyhow!("a part of the daemon failed before it answered; its log has the cause")),
    }
}

/// An actor that has ended needs no news: whatever replaces it starts from the journal.
fn tell<M: Message>(actor: &ActorRef<M>, message: M) {
    let _ = actor.cast(message);
}

/// Sends `message` by `when`, unless the guard is dropped first. A timer may not count the machine's sleep, so a long
/// wait is cut short, and the actor reads the wall clock again.
fn alarm<M: Message>(actor: &ActorRef<M>, when: Timestamp, message: M) -> DropGuard {
    let wait = Duration::try_from(when.duration_since(Timestamp::now()))
        .unwrap_or_default()
        .min(Duration::from_secs(60));
    let (actor, dropped) = (actor.clone(), CancellationToken::new());
    tokio::spawn(dropped.clone().run_until_cancelled_owned(async move {
        tokio::time::sleep(wait).await;
        tell(&actor, message);
    }));
    dropped.drop_guard()
}

fn count_restart(actor: &str) {
    crate::adapters::metrics::record(&crate::domain::metrics::RESTARTS.sample(&[actor], 1.0));
}
