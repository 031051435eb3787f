//! `leadhand diff`

use super::{Context, Exit, GoalArg, logs};
use std::io::IsTerminal;
use tokio::io::AsyncReadExt;

pub async fn run(context: &Context, goal: GoalArg) -> anyhow::Result<Exit> {
    let (client, goal) = context.goal(goal).await?;
    let mut diff = client.diff(&goal.id).await?;
    if context.json {
        let mut text = String::new();
        diff.read_to_string(&mut text).await?;
        return context.report(
            &serde_json::json!({"base": goal.base, "tip": goal.tip, "diff": text}),
            |_| String::new(),
        );
    }
    // In a pipe it stays as it is, so that it still applies.
    match std::io::stdout().is_terminal() {
        true => logs::print_plainly(diff).await?,
        false => _ = tokio::io::copy_buf(&mut diff, &mut tokio::io::stdout()).await?,
    }
    Ok(Exit::Done)
}
