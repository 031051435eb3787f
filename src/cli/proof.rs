//! `leadhand proof`

use super::{
    Context, Exit, GoalArg,
    follow::Interrupts,
    show::{BAD, GOOD, paint},
};
use crate::{
    adapters::{
        git::{self, Repo},
        recheck::{self, Recheck},
    },
    domain::{folder::Folder, proof::Proof, refusal::Refusal, text},
};
use anyhow::Result;
use tokio_util::sync::CancellationToken;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    goal: GoalArg,
    /// Run the checks again in a new copy, and fail if the branch no longer matches its evidence
    #[arg(long)]
    recheck: bool,
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let here = git::locate(&context.directory, &context.environment).await?;
    let (folder, proof) = find(context, here, args.goal).await?;
    if !args.recheck {
        return context.report(&proof, |proof| proof.page().trim_end().into());
    }
    let (mut interrupts, cancel) = (Interrupts::catch()?, CancellationToken::new());
    let on_interrupt = cancel.clone().drop_guard();
    tokio::spawn(async move {
        interrupts.next().await;
        drop(on_interrupt);
    });
    let (home, keeper) = (context.daemon.home.create()?, context.daemon.program.path.clone());
    let recheck =
        recheck::recheck(&home, &folder, &context.environment, &proof, keeper, cancel).await?;
    context.report(&recheck, |Recheck { departures, checks, .. }| match departures.is_empty() {
        true => format!(
            "{} {} still matches its evidence: {} ran again",
            paint(GOOD, "✓"),
            proof.goal,
            text::count(checks.len(), "check")
        ),
        false => departures
            .iter()
            .map(|why| format!("{} {}", paint(BAD, "✗"), text::line(why, 1_000)))
            .collect::<Vec<_>>()
            .join("\n"),
    })?;
    Ok(if recheck.matches { Exit::Done } else { Exit::Fault })
}

/// From this machine's journal or, in another clone, from the note that came with the commits.
async fn find(context: &Context, here: Folder, goal: GoalArg) -> Result<(Folder, Proof)> {
    let prefix = goal.goal.clone().unwrap_or_default();
    match context.goal(goal).await {
        Ok((client, goal)) => {
            let is_a_clone = here.git_dir.is_some()
                && (here.key == goal.folder_key
                    || open(context, &here).await?.revision(&goal.base).await?.is_some());
            let folder = if is_a_clone {
                here
            } else {
                git::locate(&goal.folder, &context.environment).await?
            };
            Ok((folder, client.proof(&goal.id).await?))
        }
        Err(error) if here.git_dir.is_some() && error.is::<Refusal>() => {
            let fix = "In a clone, fetch the proofs first: git fetch origin refs/notes/leadhand:refs/notes/leadhand";
            let proof = recheck::find_proof(&open(context, &here).await?, &prefix).await?;
            Ok((here, proof.ok_or_else(|| Refusal::new(error.to_string(), fix))?))
        }
        Err(error) => Err(error),
    }
}

async fn open(context: &Context, folder: &Folder) -> Result<Repo> {
    Repo::open(&context.daemon.home, folder, &context.environment).await
}
