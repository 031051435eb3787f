//! Lets a test kill the daemon at each moment where a crash could lose or repeat something.

use rustix::process::{Signal, getpid, kill_process};
use std::sync::{
    LazyLock,
    atomic::{AtomicU64, Ordering},
};

/// In a debug build with `LEADHAND_CRASH_AT=N`, the Nth call of any name kills this process.
pub fn reached(name: &str) {
    static FATAL: LazyLock<Option<u64>> =
        LazyLock::new(|| std::env::var("LEADHAND_CRASH_AT").ok()?.parse().ok());
    static CALLS: AtomicU64 = AtomicU64::new(1);
    if cfg!(debug_assertions) && *FATAL == Some(CALLS.fetch_add(1, Ordering::SeqCst)) {
        tracing::warn!(name, "crashing as LEADHAND_CRASH_AT asks");
        kill_process(getpid(), Signal::KILL).expect("a process may signal itself");
    }
}
