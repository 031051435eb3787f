//! One for each folder: supervises its goals, lends its copies, and holds its one queue for landing.

mod pool;

pub use pool::{Holder, Lease, Purpose, Stock, Wish};

use super::{
    gc::Sweep,
    goal::{self, GoalActor, Request},
    scheduler,
    shared::Context,
    tell,
};
use crate::domain::{environment::Environment, folder::Folder, ids::GoalId, job::JobId, restart};
use pool::Pool;
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort, SupervisionEvent};
use std::{collections::HashMap, sync::Arc, time::Duration};
use tokio::sync::Mutex;

/// How often a goal is restarted before it is left until someone addresses it.
const RESTARTS: u32 = 7;

pub struct FolderActor;

pub enum Message {
    /// Starts the goal's actor if need be.
    Forward(GoalId, Request),
    Wake(GoalId),
    /// The goal has nothing to do, after this many requests.
    Idle(GoalId, u64),
    Borrow(Wish, RpcReplyPort<Lease>),
    Return(Holder),
    /// The copy holds work that could not be saved, so it is never lent again.
    Impound(Holder),
    /// The goal's other jobs have ended, and their copies are free.
    OpenJobs(GoalId, Vec<JobId>),
    Stock(RpcReplyPort<Vec<Stock>>),
    /// Replies whether the copy was idle. If so it is the caller's to remove.
    Condemn(String, RpcReplyPort<bool>),
    Removed(String),
    /// The sweep that followed this goal's rest is over.
    Swept(GoalId),
}

pub struct State {
    context: Context,
    pool: Pool,
    /// Fair, so goals land in the order in which they ask.
    landing: Arc<Mutex<()>>,
    goals: HashMap<GoalId, Child>,
    failures: HashMap<GoalId, u32>,
    /// The goals that have used copies since their last rest, with their ceiling in MB and their secrets.
    borrowers: HashMap<GoalId, (u64, Environment)>,
}

struct Child {
    actor: ActorRef<goal::Message>,
    requests: u64,
}

impl Actor for FolderActor {
    type Msg = Message;
    type State = State;
    type Arguments = (Context, Folder);

    async fn pre_start(
        &self,
        _: ActorRef<Message>,
        (context, folder): Self::Arguments,
    ) -> Result<State, ActorProcessingErr> {
        let pool = Pool::open(&context.shared.home, folder, &context.shared.store.live().await?);
        Ok(State {
            context,
            pool,
            landing: Arc::default(),
            goals: HashMap::new(),
            failures: HashMap::new(),
            borrowers: HashMap::new(),
        })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Forward(id, request) => {
                if let Some(child) = state.child(&myself, &id).await {
                    child.requests += 1;
                    tell(&child.actor, goal::Message::Request(request));
                }
            }
            Message::Wake(id) => _ = state.child(&myself, &id).await,
            // A request that is still on its way to the goal keeps it.
            Message::Idle(id, requests)
                if state.goals.get(&id).is_some_and(|child| child.requests == requests) =>
            {
                state.goals.remove(&id).into_iter().for_each(|child| child.actor.stop(None));
                state.failures.remove(&id);
                state.sweep_after(&myself, id);
            }
            Message::Idle(..) => {}
            Message::Swept(id) => state.context.shared.set_busy(&id, state.goals.contains_key(&id)),
            Message::Stock(reply) => _ = reply.send(state.pool.stock()),
            Message::Condemn(name, reply) => _ = reply.send(state.pool.condemn(&name)),
            Message::Removed(name) => state.pool.forget(&name),
            Message::Borrow(wish, reply) => {
                let (goal, shared) = (&wish.holder.goal, &state.context.shared);
                let terms = || (wish.disk_ceiling_mb, shared.environment(goal).unwrap_or_default());
                state.borrowers.entry(goal.clone()).or_insert_with(terms);
                crate::adapters::failpoint::may_panic("folder", goal);
                state.pool.borrow(wish, reply);
            }
            Message::Return(holder) => state.pool.take_back(|held| *held == holder),
            Message::Impound(holder) => state.pool.impound(&holder),
            Message::OpenJobs(goal, jobs) => {
                state.pool.take_back(|held| held.goal == goal && !jobs.contains(&held.job))
            }
        }
        Ok(())
    }

    /// A goal that fails starts again from its journal, and disturbs no other.
    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(cell, error) = event
            && let Some((id, _)) =
                state.goals.extract_if(|_, child| child.actor.get_id() == cell.get_id()).next()
        {
            state.restart_later(&myself, id, &error.to_string());
        }
        Ok(())
    }
}

impl State {
    async fn child(&mut self, myself: &ActorRef<Message>, id: &GoalId) -> Option<&mut Child> {
        if !self.goals.contains_key(id) {
            self.context.shared.set_busy(id, true);
            self.context.shared.given_up.remove(id);
            let place = goal::Place {
                context: self.context.clone(),
                folder: myself.clone(),
                landing: self.landing.clone(),
            };
            match Actor::spawn_linked(None, GoalActor, (place, id.clone()), myself.get_cell()).await
            {
                Ok((actor, _)) => drop(self.goals.insert(id.clone(), Child { actor, requests: 0 })),
                Err(error) => self.restart_later(myself, id.clone(), &error.to_string()),
            }
        }
        self.goals.get_mut(id)
    }

    /// Copies are measured only when a goal rests, so no part waits for it. The daemon stays until that is over.
    fn sweep_after(&mut self, myself: &ActorRef<Message>, id: GoalId) {
        let (Some((megabytes, secrets)), Some(root)) =
            (self.borrowers.remove(&id), myself.try_get_supervisor())
        else {
            return self.context.shared.set_busy(&id, false);
        };
        let sweep = Sweep { root: root.into(), shared: self.context.shared.clone(), secrets };
        let myself = myself.clone();
        tokio::spawn(async move {
            if let Err(error) = sweep.down_to(megabytes.saturating_mul(1 << 20)).await {
                tracing::warn!("cannot keep the copies under their ceiling: {error:#}");
            }
            tell(&myself, Message::Swept(id));
        });
    }

    fn restart_later(&mut self, myself: &ActorRef<Message>, id: GoalId, error: &str) {
        tracing::error!(goal = %id, error, "a goal's actor failed");
        super::count_restart("goal");
        let failures = self.failures.entry(id.clone()).or_default();
        *failures += 1;
        if *failures <= RESTARTS {
            myself.send_after(restart::wait(Duration::from_millis(100), *failures), || {
                Message::Wake(id)
            });
        } else {
            self.failures.remove(&id);
            self.context.shared.given_up.insert(id.clone(), error.into());
            self.context.shared.changed(&id);
            self.context.shared.set_busy(&id, false);
            tell(&self.context.scheduler, scheduler::Message::KeepAwake(id.clone(), false));
            tell(&self.context.scheduler, scheduler::Message::Leave(id));
        }
    }
}
