//! The supervision tree. Messages come in, the domain decides, the journal records, then effects run.
//!
//! ```text
//! Root ─┬─ Scheduler
//!       ├─ Inbox
//!       └─ Folder ── Goal ─┬─ Lead
//!                          ├─ Observer
//!                          └─ Worker
//! ```

mod auto;
mod charter;
mod crew;
mod folder;
mod goal;
mod hub;
mod inbox;
mod lead;
mod observer;
mod root;
mod scheduler;
mod shared;
mod worker;
mod workshop;

pub use auto::AutoAction;
pub use hub::{Hub, Watcher};

use anyhow::{Result, anyhow};
use ractor::{ActorRef, Message, RpcReplyPort, rpc::CallResult};
use std::time::Duration;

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
