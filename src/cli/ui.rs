//! `leadhand ui`: the page.

use super::{Context, Exit};
use crate::api::page::Open;
use serde_json::json;

pub async fn run(context: &Context) -> anyhow::Result<Exit> {
    let open =
        Open { directory: context.directory.clone(), environment: context.environment.clone() };
    let address = context.daemon.connect().await?.open_page(&open).await?;
    let exit = context.report(&json!({"url": address.url}), |_| address.url.clone())?;
    if context.has_terminal() && open::that_detached(&address.ticket_url).is_err() {
        context.print("No browser could be started, so open that address in one.")?;
    }
    Ok(exit)
}
