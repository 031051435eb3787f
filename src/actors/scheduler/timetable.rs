//! Starts the goals that are scheduled. Starting one takes processes, so that is done beside the actor.

use crate::{
    actors::{Hub, call, root, tell},
    adapters::{config, git},
    domain::{
        environment::Environment,
        goal::Charter,
        ids::GoalId,
        refusal::Refusal,
        request::NewGoal,
        schedule::{Schedule, ScheduleView, Timing},
        status::GoalState,
    },
};
use anyhow::{Result, bail};
use jiff::{Timestamp, tz::TimeZone};
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use std::collections::{BTreeMap, HashSet};

const KIND: &str = "schedule";

pub struct Timetable;

pub enum Message {
    Add(Box<Schedule>, RpcReplyPort<Result<ScheduleView>>),
    Remove(String, RpcReplyPort<Result<ScheduleView>>),
    List(RpcReplyPort<Vec<ScheduleView>>),
    Ran(GoalId, Result<GoalId, String>),
    Tick,
}

pub struct State {
    hub: Hub,
    schedules: BTreeMap<GoalId, Schedule>,
    starting: HashSet<GoalId>,
    _alarm: Option<tokio_util::sync::DropGuard>,
}

impl Actor for Timetable {
    type Msg = Message;
    type State = State;
    type Arguments = Hub;

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        hub: Hub,
    ) -> Result<State, ActorProcessingErr> {
        let stored = hub.store().records::<Schedule>(KIND).await?;
        let schedules = stored.into_iter().map(|(id, schedule)| (id.into(), schedule)).collect();
        let mut state = State { hub, schedules, starting: HashSet::new(), _alarm: None };
        state.start_due(&myself);
        Ok(state)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Add(schedule, reply) => {
                let view = schedule.view.clone();
                _ = reply.send(state.put(&view.id.clone(), Some(*schedule)).await.map(|()| view));
            }
            Message::Remove(prefix, reply) => _ = reply.send(state.remove(&prefix).await),
            Message::List(reply) => {
                _ = reply
                    .send(state.schedules.values().map(|schedule| schedule.view.clone()).collect())
            }
            Message::Ran(id, started) => {
                state.starting.remove(&id);
                if let Some(mut schedule) = state.schedules.get(&id).cloned() {
                    schedule.record_run(started, &TimeZone::system(), Timestamp::now());
                    // One that is over stays only to say why it did not start.
                    state
                        .put(
                            &id,
                            Some(schedule).filter(|left| {
                                left.view.next.is_some() || left.view.problem.is_some()
                            }),
                        )
                        .await?;
                }
            }
            Message::Tick => {}
        }
        state.start_due(&myself);
        Ok(())
    }
}

impl State {
    fn start_due(&mut self, myself: &ActorRef<Message>) {
        for (id, schedule) in &self.schedules {
            if let Some(request) =
                schedule.due_request(Timestamp::now()).filter(|_| self.starting.insert(id.clone()))
            {
                let (hub, schedule, myself) = (self.hub.clone(), schedule.clone(), myself.clone());
                tokio::spawn(async move {
                    let started =
                        start(&hub, &schedule, request).await.map_err(|error| format!("{error:#}"));
                    tell(&myself, Message::Ran(schedule.view.id, started));
                });
            }
        }
        let next = self
            .schedules
            .iter()
            .filter(|(id, _)| !self.starting.contains(*id))
            .filter_map(|(_, schedule)| schedule.view.next)
            .min();
        self.hub.shared.set_busy(&KIND.into(), next.is_some() || !self.starting.is_empty());
        self._alarm = next.map(|next| crate::actors::alarm(myself, next, Message::Tick));
    }

    async fn remove(&mut self, prefix: &str) -> Result<ScheduleView> {
        let named: Vec<_> = self
            .schedules
            .values()
            .map(|schedule| schedule.view.clone())
            .filter(|view| view.id.starts_with(prefix))
            .collect();
        let Ok([view]) = <[_; 1]>::try_from(named) else {
            bail!(Refusal::new(
                format!("`{prefix}` does not name one schedule"),
                "`leadhand schedule list` shows their ids"
            ));
        };
        self.put(&view.id, None).await.map(|()| view)
    }

    async fn put(&mut self, id: &GoalId, schedule: Option<Schedule>) -> Result<()> {
        self.hub.store().put(KIND, id, schedule.as_ref()).await?;
        match schedule {
            Some(schedule) => _ = self.schedules.insert(id.clone(), schedule),
            None => {
                self.schedules.remove(id);
                self.hub.shared.forget_environment(id);
            }
        }
        Ok(())
    }
}

async fn start(hub: &Hub, schedule: &Schedule, mut request: NewGoal) -> Result<GoalId> {
    if let Some(last) = &schedule.view.last_goal
        && !matches!(hub.overview(last).await?.state, GoalState::Completed | GoalState::Stopped)
    {
        bail!("its last run, {last}, had not ended");
    }
    let (stored, open) = (&schedule.environment, Environment(schedule.environment.open.clone()));
    let root = git::locate(&request.directory, &open).await?.root;
    let from_file = || {
        stored.restore(&config::env_file(&config::load(Some(&root), &open, &request.flags).ok()?)?)
    };
    let whole = hub.shared.environment(&schedule.view.id).or_else(from_file);
    // Without its secrets the goal starts all the same, and waits to be resumed from a shell that has them.
    request.withheld = if whole.is_some() { Vec::new() } else { stored.withheld.clone() };
    request.environment = whole.unwrap_or(open);
    Ok(hub.start_goal(request).await?.id)
}

impl Hub {
    /// Whatever would refuse the goal at night refuses the schedule now.
    pub async fn add_schedule(
        &self,
        mut request: NewGoal,
        timing: Timing,
        zone: Option<TimeZone>,
    ) -> Result<ScheduleView> {
        Charter::check_text(&request.text)?;
        let (environment, secrets) = (request.environment.clone(), request.environment.secrets());
        request
            .constraints
            .iter_mut()
            .chain([&mut request.text])
            .for_each(|words| *words = secrets.mask(words).into_owned());
        request.token = fastrand::u64(..);
        let id: GoalId = format!("{}-s", Charter::id_for(&request.text, fastrand::u16(..))).into();
        let schedule = Schedule::new(
            id.clone(),
            request.clone(),
            timing,
            zone,
            &TimeZone::system(),
            Timestamp::now(),
        )?;
        crate::actors::charter::draw_up(&self.shared, id.clone(), &request)
            .await?
            .1
            .forget(&id)
            .await?;
        self.shared.set_environment(&id, environment);
        call(&self.root, |reply| root::Message::Timetable(Message::Add(Box::new(schedule), reply)))
            .await?
    }

    pub async fn remove_schedule(&self, prefix: String) -> Result<ScheduleView> {
        call(&self.root, |reply| root::Message::Timetable(Message::Remove(prefix, reply))).await?
    }

    pub async fn schedules(&self) -> Result<Vec<ScheduleView>> {
        call(&self.root, |reply| root::Message::Timetable(Message::List(reply))).await
    }
}
