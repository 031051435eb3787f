//! `leadhand say`, `take-over`, `pause`, `resume`, `stop` and `land`

use super::{
    Context, Exit, GoalArg,
    follow::{self, Follower, Interrupts},
    goals, show,
};
use crate::{
    api::{
        client::{Handover, Steer},
        wire::{GoalsQuery, Update},
    },
    domain::{refusal::Refusal, status::GoalState, text},
};
use anyhow::Result;

#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
pub struct SayArgs {
    #[command(flatten)]
    goal: GoalArg,
    text: String,
    /// Wait for the Lead's answer even without a terminal
    #[arg(long)]
    wait: bool,
}

#[derive(clap::Args)]
pub struct FollowedArgs {
    #[command(flatten)]
    goal: GoalArg,
    /// Print the status and leave the goal running
    #[arg(long, conflicts_with = "wait")]
    detach: bool,
    /// Keep following while the goal waits for you
    #[arg(long)]
    wait: bool,
}

#[derive(clap::Args)]
pub struct StopArgs {
    #[command(flatten)]
    goal: GoalArg,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

/// How long a script waits for the Lead's answer before it leaves that to `watch`.
const SCRIPTS_PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);

pub async fn say(context: &Context, args: SayArgs) -> Result<Exit> {
    let (client, goal) = context.goal(args.goal).await?;
    client.hand_over(&goal.id, Handover::Attach, context.environment.clone()).await?;
    let seq = client.last_seq(&goal.id).await?;
    let sent = client.say(&goal.id, args.text).await?;
    let mut answered = |update: &Update| match update {
        Update::Progress(progress) if progress.event == "lead_said" => {
            follow::tell(context, progress).map(|()| true)
        }
        Update::Progress(_) => Ok(false),
        Update::Status(goal) => Ok(goal.unanswered == 0 || goal.state != GoalState::Running),
    };
    let mut follower = Follower::new(context, client, goal.id, seq);
    let patience = if args.wait || context.has_terminal() {
        std::time::Duration::MAX
    } else {
        SCRIPTS_PATIENCE
    };
    let goal =
        tokio::time::timeout(patience, follower.until(&mut answered)).await.unwrap_or(Ok(sent))?;
    if context.json || goal.unanswered > 0 {
        context.report(&goal, |goal| {
            format!("The Lead has yet to answer; `leadhand watch {}` will show it.", goal.id)
        })?;
    }
    Ok(Exit::Done)
}

pub async fn take_over(context: &Context, goal: GoalArg) -> Result<Exit> {
    let (client, goal) = context.goal(goal).await?;
    context.report(&client.steer(&goal.id, Steer::TakeOver).await?, |goal| {
        format!(
            "The Lead's reply is ended. The goal goes on; steer it with: leadhand say {} \"…\"",
            goal.id
        )
    })
}

pub async fn pause(context: &Context, goal: GoalArg) -> Result<Exit> {
    let (client, goal) = context.goal(goal).await?;
    context.report(&client.steer(&goal.id, Steer::Pause).await?, |goal| {
        format!(
            "Paused: running work finishes, and nothing new starts. Go on with: leadhand resume {}",
            goal.id
        )
    })
}

pub async fn stop(context: &Context, args: StopArgs) -> Result<Exit> {
    let (client, goal) = context.goal(args.goal).await?;
    let ends = format!("Stopping {} will end {}", goal.id, text::count(goal.workflows, "workflow"));
    if !args.yes
        && goal.state != GoalState::Completed
        && !(context.has_terminal()
            && context.confirm(&format!("{ends}. Its work is saved. Stop it?"))?)
    {
        return Err(Refusal::new(ends, "Add --yes to stop it; its work is saved").into());
    }
    let seq = client.last_seq(&goal.id).await?;
    client.steer(&goal.id, Steer::Stop).await?;
    let mut stopped =
        |update: &Update| Ok(matches!(update, Update::Status(goal) if follow::is_over(goal)));
    let saved = Follower::new(context, client, goal.id, seq).until(&mut stopped).await?;
    context.report(&saved, |saved| {
        format!(
            "Ended {}, and saved the work.\n\n{}",
            text::count(goal.workflows, "workflow"),
            show::status(saved)
        )
    })
}

pub async fn resume(context: &Context, args: FollowedArgs) -> Result<Exit> {
    if args.goal.goal.is_some() {
        return go_on(context, args, Handover::Resume).await;
    }
    let query = GoalsQuery {
        directory: Some(context.directory.clone()),
        unfinished: true,
        limit: Some(1_000),
        before: None,
    };
    let mut saved = context.daemon.connect().await?.goals(&query).await?;
    saved.retain(|goal| {
        goal.paused || !matches!(goal.state, GoalState::Running | GoalState::Queued)
    });
    context.report(&saved, |saved| match saved.is_empty() {
        true => "This folder has no saved goal.".into(),
        false => format!("{}\n\nGo on with: leadhand resume GOAL", goals::table(saved)),
    })
}

pub async fn land(context: &Context, args: FollowedArgs) -> Result<Exit> {
    go_on(context, args, Handover::Land).await
}

async fn go_on(context: &Context, args: FollowedArgs, how: Handover) -> Result<Exit> {
    let (client, goal) = context.goal(args.goal).await?;
    let (seq, interrupts) = (client.last_seq(&goal.id).await?, Interrupts::catch()?);
    let goal = match (how, goal.state) {
        // It has got there meanwhile, which is what was asked for.
        (Handover::Resume, GoalState::Completed) => goal,
        _ => client.hand_over(&goal.id, how, context.environment.clone()).await?,
    };
    if args.detach {
        return context.report(&goal, show::status);
    }
    let exit = Follower::new(context, client, goal.id.clone(), seq)
        .until_rest(args.wait, Some(interrupts))
        .await?;
    Ok(match (how, exit) {
        (Handover::Land, Exit::Done | Exit::FellShort) => {
            match context.daemon.connect().await?.status(&goal.id).await?.landed {
                Some(_) => Exit::Done,
                None => Exit::NeedsYou,
            }
        }
        _ => exit,
    })
}
