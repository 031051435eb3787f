//! `leadhand down` and `daemon-status`

use super::{Context, Exit};
use anyhow::Result;
use serde_json::json;

pub async fn down(context: &Context) -> Result<Exit> {
    let pid = context.daemon.down().await?;
    context.report(&json!({"pid": pid}), |_| {
        "The daemon is down, and every goal is saved. `leadhand resume` lists them.".into()
    })
}

pub async fn status(context: &Context) -> Result<Exit> {
    let (identity, home) =
        (context.daemon.running().await?.map(|client| client.identity), context.daemon.home.root());
    let version = identity.as_ref().map(|daemon| &daemon.build.version);
    context.report(&json!({"pid": identity.as_ref().map(|daemon| daemon.pid), "version": version, "home": home}), |_| match &identity {
        Some(daemon) => format!("leadhand {} runs as process {}, with its state in {}", daemon.build.version, daemon.pid, home.display()),
        None => format!("No daemon runs for {}", home.display()),
    })
}
