//! The daemon's own log: JSON lines, a file a day, for a week.

use crate::adapters::home::Home;
use anyhow::Context;
use tracing_appender::rolling::{RollingFileAppender, Rotation};

const DAYS_KEPT: usize = 7;

pub fn keep_log(home: &Home) -> anyhow::Result<()> {
    let failed = || format!("cannot write a log in {}", home.logs().display());
    std::fs::create_dir_all(home.logs()).with_context(failed)?;
    let files = RollingFileAppender::builder()
        .rotation(Rotation::DAILY)
        .filename_prefix("daemon")
        .filename_suffix("jsonl")
        .max_log_files(DAYS_KEPT)
        .build(home.logs())
        .with_context(failed)?;
    tracing_subscriber::fmt().json().flatten_event(true).with_writer(files).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "panicked")));
    Ok(())
}
