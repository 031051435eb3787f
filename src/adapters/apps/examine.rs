//! Every agent that the settings offer, and whether it is ready.

use super::{Inspection, inspect, needs_command};
use crate::domain::{environment::Environment, settings::Settings};
use serde::Serialize;

#[derive(Serialize)]
pub struct Examined {
    pub name: String,
    pub ready: bool,
    #[serde(flatten)]
    pub inspection: Inspection,
}

pub async fn examine(settings: &Settings, environment: &Environment) -> Vec<Examined> {
    let runnable = settings
        .agents
        .iter()
        .filter(|(_, agent)| !agent.command.is_empty() || !needs_command(&agent.app));
    let examine = |(name, agent): (&String, _)| {
        let (name, inspection) = (name.clone(), inspect(agent, environment));
        async move {
            let inspection = inspection.await;
            Examined { name, ready: inspection.problem.is_none(), inspection }
        }
    };
    futures::future::join_all(runnable.map(examine).collect::<Vec<_>>()).await
}
