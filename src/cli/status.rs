//! `leadhand status`

use super::{Context, Exit, GoalArg, show};

pub async fn run(context: &Context, goal: GoalArg) -> anyhow::Result<Exit> {
    context.report(&context.goal(goal).await?.1, show::status)
}
