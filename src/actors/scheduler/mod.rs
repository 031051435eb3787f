//! Who may start now: each folder's goals in order of arrival, its round, the accounts, and the machine's steps.

mod accounts;
mod rounds;
mod slots;
pub mod timetable;

pub use accounts::Entry;
pub use rounds::Command;
pub use slots::{Slot, StepKind, StepSlots, Turnstiles};

use super::{goal, shared::Shared, tell};
use crate::{
    adapters::system,
    domain::{ids::GoalId, usage::Windows},
};
use dashmap::DashMap;
use indexmap::IndexMap;
use jiff::Timestamp;
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use slots::Permits;
use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};
use tokio::sync::OwnedSemaphorePermit;

pub struct Scheduler;

pub enum Message {
    /// Replies whether the goal has a slot. If not, it is told when it has. Safe to repeat.
    Admit(Applicant, RpcReplyPort<bool>),
    /// Gives up the goal's slot or its place.
    Leave(GoalId),
    /// Each queued goal's place in its folder, from 1.
    Places(RpcReplyPort<HashMap<GoalId, usize>>),
    KeepAwake(GoalId, bool),
    Round(PathBuf, Command, RpcReplyPort<anyhow::Result<bool>>),
    /// A step is about to use this account.
    Enter(String, RpcReplyPort<Entry>),
    Spent(Spent, RpcReplyPort<()>),
    /// Lets one step try a held account now.
    TryAgain(String),
}

/// What a step has learnt about its account.
pub struct Spent {
    pub account: String,
    pub readings: [Windows; 2],
    /// It met the usage limit, which resets then if the app said so.
    pub limit: Option<Option<Timestamp>>,
    pub got_through: bool,
}

const HELD_ACCOUNT: &str = "held_account";

pub struct Applicant {
    pub goal: GoalId,
    pub folder: PathBuf,
    pub goals_per_folder: usize,
    pub actor: ActorRef<goal::Message>,
}

pub struct State {
    shared: Arc<Shared>,
    folders: DashMap<PathBuf, Permits>,
    /// Held here and not by the goal's actor, so that a goal that restarts keeps its slot.
    admitted: HashMap<GoalId, OwnedSemaphorePermit>,
    queue: IndexMap<GoalId, Applicant>,
    accounts: accounts::Accounts,
    wakeful: HashSet<GoalId>,
    awake: Option<system::Guard>,
}

impl Actor for Scheduler {
    type Msg = Message;
    type State = State;
    type Arguments = Arc<Shared>;

    async fn pre_start(
        &self,
        _: ActorRef<Message>,
        shared: Arc<Shared>,
    ) -> Result<State, ActorProcessingErr> {
        let (folders, admitted, queue, wakeful) = Default::default();
        for (folder, auto) in shared.store.records(rounds::KIND).await? {
            shared.set_auto_mode(folder.into(), auto);
        }
        let mut accounts = accounts::Accounts::default();
        accounts.held.extend(shared.store.records::<Timestamp>(HELD_ACCOUNT).await?);
        Ok(State { shared, folders, admitted, queue, accounts, wakeful, awake: None })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Admit(applicant, reply) => {
                let goal = applicant.goal.clone();
                if !state.admitted.contains_key(&goal) {
                    state.queue.insert(goal.clone(), applicant);
                    state.admit(Some(&goal));
                }
                let _ = reply.send(state.admitted.contains_key(&goal));
            }
            Message::Leave(goal) => {
                state.admitted.remove(&goal);
                state.queue.shift_remove(&goal);
                state.admit(None);
                state.queue.keys().for_each(|goal| state.shared.changed(goal));
            }
            Message::Places(reply) => {
                let mut lengths = HashMap::<_, usize>::new();
                let place = |waiting: &'_ Applicant| {
                    let length = lengths.entry(waiting.folder.clone()).or_default();
                    *length += 1;
                    (waiting.goal.clone(), *length)
                };
                let _ = reply.send(state.queue.values().map(place).collect());
            }
            Message::Round(folder, command, reply) => {
                _ = reply.send(state.command(&folder, command).await)
            }
            Message::Enter(account, reply) => {
                _ = reply.send(state.accounts.enter(&account, Timestamp::now()))
            }
            Message::TryAgain(account) => state
                .accounts
                .held
                .get_mut(&account)
                .into_iter()
                .for_each(|until| *until = Timestamp::now()),
            Message::Spent(spent, reply) => {
                state.record(spent).await?;
                _ = reply.send(());
            }
            Message::KeepAwake(goal, wanted) => {
                let was_wanted = !state.wakeful.is_empty();
                let _ =
                    if wanted { state.wakeful.insert(goal) } else { state.wakeful.remove(&goal) };
                if was_wanted == state.wakeful.is_empty() {
                    state.awake = if was_wanted { None } else { system::keep_awake() };
                }
            }
        }
        Ok(())
    }
}

impl State {
    async fn record(
        &mut self,
        Spent { account, readings, limit, got_through }: Spent,
    ) -> anyhow::Result<()> {
        let now = Timestamp::now();
        limit.into_iter().for_each(|resets_at| self.accounts.hold(&account, resets_at, now));
        if limit.is_some() || got_through && self.accounts.got_through(&account, now) {
            self.shared.store.put(HELD_ACCOUNT, &account, self.accounts.held.get(&account)).await?;
        }
        self.observe(&account, &readings).await
    }

    /// Admits whoever is first in each folder. `asking` hears of it by its reply.
    fn admit(&mut self, asking: Option<&GoalId>) {
        let mut full = HashSet::new();
        self.queue.retain(|goal, applicant| {
            if full.contains(&applicant.folder) {
                return true;
            }
            let (semaphore, share) = self
                .folders
                .entry(applicant.folder.clone())
                .or_default()
                .share(applicant.goals_per_folder);
            let Ok(permit) = semaphore.try_acquire_many_owned(share) else {
                return full.insert(applicant.folder.clone());
            };
            self.admitted.insert(goal.clone(), permit);
            if asking != Some(goal) {
                tell(&applicant.actor, goal::Message::Tick);
            }
            false
        });
    }
}
