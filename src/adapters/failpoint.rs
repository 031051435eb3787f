//! Lets a test kill the daemon, or one of its actors, where a crash could lose or repeat something.

use rustix::process::{Signal, getpid, kill_process};
use std::{
    env,
    sync::{
        LazyLock,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

/// In a debug build with `LEADHAND_CRASH_AT=N`, the Nth call of any name kills this process.
pub fn reached(name: &str) {
    static FATAL: LazyLock<Option<u64>> =
        LazyLock::new(|| env::var("LEADHAND_CRASH_AT").ok()?.parse().ok());
    static CALLS: AtomicU64 = AtomicU64::new(1);
    if cfg!(debug_assertions) && *FATAL == Some(CALLS.fetch_add(1, Ordering::SeqCst)) {
        tracing::warn!(name, "crashing as LEADHAND_CRASH_AT asks");
        kill_process(getpid(), Signal::KILL).expect("a process may signal itself");
    }
}

/// In a debug build with `LEADHAND_PANIC_IN=ACTOR:PREFIX`, that actor panics once, for a goal whose id starts so.
pub fn may_panic(actor: &str, goal: &str) {
    static VICTIM: LazyLock<Option<String>> = LazyLock::new(|| env::var("LEADHAND_PANIC_IN").ok());
    static SPENT: AtomicBool = AtomicBool::new(false);
    if cfg!(debug_assertions)
        && VICTIM.as_ref().is_some_and(|victim| format!("{actor}:{goal}").starts_with(victim))
        && !SPENT.swap(true, Ordering::SeqCst)
    {
        panic!("as LEADHAND_PANIC_IN asks");
    }
}
