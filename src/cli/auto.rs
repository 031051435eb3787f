//! `leadhand auto`

use super::{Context, Exit};
use crate::{
    api::wire::{AutoAction, AutoChange},
    domain::{
        round::{AutoStatus, Change, LimitChanges},
        text,
    },
};
use std::str::FromStr;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a round for all of this folder's goals, present and new
    Enable {
        /// The worker for every part, locked until `auto disable`
        #[arg(long, value_name = "NAME")]
        agent: String,
        #[command(flatten)]
        limits: Limits,
    },
    /// Raise or remove the limits of an active round
    Set(Limits),
    /// Start a new round after a pause, counting from zero; a limit that is left out stays
    Resume(Limits),
    /// Show the round's counts, usage and reason for a pause
    Status,
    /// End automatic approval for this folder's unfinished goals; nothing is cancelled
    Disable,
}

#[derive(clap::Args, Default)]
pub struct Limits {
    /// Parts to dispatch, or `none`
    #[arg(long, value_name = "N", value_parser = change::<u32>, allow_negative_numbers = true)]
    max_tasks: Option<Change<u32>>,
    /// Percentage points of the provider's weekly window, or `none`
    #[arg(long, value_name = "P", value_parser = change::<f64>, allow_negative_numbers = true)]
    weekly_cap: Option<Change<f64>>,
    /// Percentage points of the provider's five-hour window, or `none`
    #[arg(long, value_name = "P", value_parser = change::<f64>, allow_negative_numbers = true)]
    five_hour_cap: Option<Change<f64>>,
}

pub async fn run(context: &Context, command: Command) -> anyhow::Result<Exit> {
    let client = context.daemon.connect().await?;
    let begins = matches!(command, Command::Enable { .. } | Command::Resume(_));
    let (action, limits) = match command {
        Command::Status => {
            return context.report(&client.auto_status(&context.directory).await?, |auto| {
                text::line(&auto.banner, 1_000)
            });
        }
        Command::Enable { agent, limits } => (AutoAction::Enable { agent }, limits),
        Command::Set(limits) => (AutoAction::Set, limits),
        Command::Resume(limits) => (AutoAction::Resume, limits),
        Command::Disable => (AutoAction::Disable, Limits::default()),
    };
    let limits = LimitChanges {
        max_tasks: limits.max_tasks.unwrap_or_default(),
        weekly_cap: limits.weekly_cap.unwrap_or_default(),
        five_hour_cap: limits.five_hour_cap.unwrap_or_default(),
    };
    let change = AutoChange {
        directory: context.directory.clone(),
        environment: context.environment.clone(),
        action,
        limits,
    };
    context.report(&client.change_auto_mode(&change).await?, |auto: &AutoStatus| {
        let can = auto
            .capabilities
            .zip(auto.agent.as_ref())
            .filter(|_| begins)
            .map(|(can, agent)| format!("\n{}", can.message(agent)));
        text::line(&auto.banner, 1_000) + &can.unwrap_or_default()
    })
}

fn change<T: FromStr + Into<f64> + Copy>(word: &str) -> Result<Change<T>, &'static str> {
    let number = word.parse().ok().filter(|number: &T| (*number).into().is_finite());
    if word == "none" {
        Ok(Change::None)
    } else {
        number.map(Change::To).ok_or("give a number above zero, or `none`")
    }
}
