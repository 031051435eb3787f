//! The Observer: reads a digest, and says whether the goal is on track.

use super::{crew::Trade, workshop::Site};
use crate::domain::{job::Output, order::Order};
use anyhow::Result;

pub struct Observer;

impl Trade for Observer {
    async fn perform(site: &Site, order: Order) -> Result<Output> {
        let Order::Observe { brief, view } = order else {
            unreachable!("the Observer was given {order:?}")
        };
        let desk = site.agent_desk("observer", &brief, &view).await?;
        Ok(Output::Observed(desk.ask_for(brief).await?.0))
    }
}
