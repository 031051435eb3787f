//! What the Lead, the Observer and the Workers have in common: each runs its jobs in tasks, and reports to its Goal.

use super::{goal, tell, workshop::Site};
use crate::domain::{
    job::{JobId, Output, Report},
    order::Order,
};
use futures::FutureExt;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use std::{marker::PhantomData, panic::AssertUnwindSafe};
use tokio::task::JoinSet;
use tracing::Instrument;

pub trait Trade: Send + Sync + 'static {
    fn perform(site: &Site, order: Order) -> impl Future<Output = anyhow::Result<Output>> + Send;
}

pub struct Hand<T>(PhantomData<T>);

pub enum Message {
    Run(Box<Site>, Box<Order>),
    /// With no report if the job panicked.
    Done(JobId, Option<Box<Report>>),
}

pub struct State {
    goal: ActorRef<goal::Message>,
    /// Dropping these ends no process: a step stays adoptable.
    tasks: JoinSet<()>,
}

impl<T: Trade> Hand<T> {
    pub async fn spawn(
        goal: &ActorRef<goal::Message>,
    ) -> Result<ActorRef<Message>, ractor::SpawnErr> {
        Ok(Actor::spawn_linked(None, Self(PhantomData), goal.clone(), goal.get_cell()).await?.0)
    }
}

impl<T: Trade> Actor for Hand<T> {
    type Msg = Message;
    type State = State;
    type Arguments = ActorRef<goal::Message>;

    async fn pre_start(
        &self,
        _: ActorRef<Message>,
        goal: Self::Arguments,
    ) -> Result<State, ActorProcessingErr> {
        Ok(State { goal, tasks: JoinSet::new() })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Run(site, order) => {
                while state.tasks.try_join_next().is_some() {}
                let (job, span) = (site.job, site.span());
                let run = async move {
                    let result = T::perform(&site, *order).await;
                    crate::adapters::failpoint::may_panic("hand", &site.charter().id);
                    Box::new(site.report(result).await)
                };
                let report = AssertUnwindSafe(run.instrument(span)).catch_unwind();
                state.tasks.spawn(
                    report.map(move |report| tell(&myself, Message::Done(job, report.ok()))),
                );
            }
            Message::Done(job, Some(report)) => {
                tell(&state.goal, goal::Message::Finished(job, report))
            }
            Message::Done(job, None) => return Err(format!("job {} panicked", job.0).into()),
        }
        Ok(())
    }
}
