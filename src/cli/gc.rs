//! `leadhand gc`

use super::{Context, Exit};
use crate::domain::text;

pub async fn run(context: &Context) -> anyhow::Result<Exit> {
    context.report(&context.daemon.connect().await?.gc().await?, |reclaimed| {
        let removed: String = reclaimed
            .removed
            .iter()
            .map(|what| format!("removed {}\n", text::line(what, 500)))
            .collect();
        format!("{removed}Freed {} MB", reclaimed.freed_bytes >> 20)
    })
}
