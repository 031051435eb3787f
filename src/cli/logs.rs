//! `leadhand logs`

use super::{
    Context, Exit, GoalArg,
    show::{STRONG, paint},
};
use crate::{
    api::client::Text,
    domain::{refusal::Refusal, text},
};
use anyhow::Result;
use std::io::{BufWriter, Write};
use tokio::io::{AsyncBufReadExt, AsyncReadExt};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    goal: GoalArg,
    /// Only this part's steps, or only this step
    part: Option<String>,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let (client, goal) = context.goal(args.goal).await?;
    let mut steps = client.steps(&goal.id).await?;
    if let Some(name) = &args.part {
        steps.retain(|step| step.part.as_deref() == Some(name) || *step.id == **name);
        let parts = || goal.parts.iter().flatten().map(|part| &part.id);
        if steps.is_empty() && parts().all(|part| **part != **name) {
            return Err(Refusal::new(
                format!("{} has no part {name}", goal.id),
                format!("Name one of: {}", text::some_of(parts(), 20)),
            )
            .into());
        }
    }
    for step in steps {
        let mut log = client.log(&goal.id, &step.id).await?;
        if context.json {
            let (mut entry, mut bytes) = (serde_json::json!(step), Vec::new());
            log.read_to_end(&mut bytes).await?;
            entry["log"] = String::from_utf8_lossy(&bytes).into();
            context.report(&entry, |_| String::new())?;
        } else {
            let part = step.part.map(|part| format!("{part}: ")).unwrap_or_default();
            context.print(&paint(STRONG, &format!("── {part}{} ({})", step.label, step.id)))?;
            print_plainly(log).await?;
        }
    }
    Ok(Exit::Done)
}

/// Line by line, with nothing left in it that a terminal would act on.
pub async fn print_plainly(mut source: Text) -> Result<()> {
    let (mut out, mut line) = (BufWriter::with_capacity(1 << 16, std::io::stdout()), Vec::new());
    while source.read_until(b'\n', &mut line).await? > 0 {
        writeln!(out, "{}", text::plain(&String::from_utf8_lossy(&line)).trim_end_matches('\n'))?;
        line.clear();
    }
    Ok(out.flush()?)
}
