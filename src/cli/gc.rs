//! `leadhand gc`

use super::{Context, Exit};
use crate::domain::text;

pub async fn run(context: &Context) -> anyhow::Result<Exit> {
    let reclaimed = context.daemon.connect().await?.gc(context.environment.clone()).await?;
    context.report(&reclaimed, |reclaimed| {
        let removed = reclaimed.removed.iter().map(|what| format!("removed {what}"));
        let lines = removed.chain(reclaimed.notes.iter().cloned());
        let lines: String = lines.map(|line| format!("{}\n", text::line(&line, 500))).collect();
        format!("{lines}Freed {} MB", reclaimed.freed_bytes >> 20)
    })
}
