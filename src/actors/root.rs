//! The top of the tree: routes requests to folders, and takes up unfinished goals whenever a child has been lost.

use super::{
    Hub,
    folder::{self, FolderActor},
    goal::Request,
    inbox::{self, Inbox},
    scheduler::{
        self, Scheduler,
        timetable::{self, Timetable},
    },
    shared::{Context, Shared},
    tell,
};
use crate::domain::{folder::Folder, goal::Admission, ids::GoalId, restart};
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

pub struct Root;

pub enum Message {
    Goal(Folder, GoalId, Request),
    Folder(Folder, folder::Message),
    Scheduler(scheduler::Message),
    Inbox(inbox::Message),
    Timetable(timetable::Message),
    Rebuild,
}

pub struct State {
    shared: Arc<Shared>,
    /// `None` between a failure and the rebuild.
    context: Option<Context>,
    folders: HashMap<PathBuf, ActorRef<folder::Message>>,
    timetable: Option<ActorRef<timetable::Message>>,
    failures: u32,
}

impl Actor for Root {
    type Msg = Message;
    type State = State;
    type Arguments = Arc<Shared>;

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        shared: Arc<Shared>,
    ) -> Result<State, ActorProcessingErr> {
        let mut state =
            State { shared, context: None, folders: HashMap::new(), timetable: None, failures: 0 };
        state.context(&myself).await?;
        Ok(state)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let context = state.context(&myself).await?;
        match message {
            Message::Goal(folder, goal, request) => {
                tell(
                    &state.folder(&myself, &context, &folder).await?,
                    folder::Message::Forward(goal, request),
                );
            }
            Message::Folder(folder, message) => {
                tell(&state.folder(&myself, &context, &folder).await?, message)
            }
            Message::Scheduler(message) => tell(&context.scheduler, message),
            Message::Inbox(message) => tell(&context.inbox, message),
            Message::Timetable(message) => {
                if let Some(timetable) = &state.timetable {
                    tell(timetable, message);
                }
            }
            Message::Rebuild => {}
        }
        Ok(())
    }

    /// These children hold what the goals share, so all start again together. Steps run on and are adopted.
    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(_, error) = event {
            tracing::error!(%error, "an actor under the root failed");
            super::count_restart("root");
            for child in myself.get_children() {
                let _ = child.kill_and_wait(Some(super::PATIENCE)).await;
            }
            (state.context, state.failures) = (None, state.failures + 1);
            state.folders.clear();
            myself.send_after(restart::wait(Duration::from_millis(100), state.failures), || {
                Message::Rebuild
            });
        }
        Ok(())
    }
}

impl State {
    async fn context(&mut self, myself: &ActorRef<Message>) -> Result<Context, ActorProcessingErr> {
        if let Some(context) = &self.context {
            return Ok(context.clone());
        }
        let shared = self.shared.clone();
        let (scheduler, _) =
            Actor::spawn_linked(None, Scheduler, shared.clone(), myself.get_cell()).await?;
        let (inbox, _) =
            Actor::spawn_linked(None, Inbox, shared.clone(), myself.get_cell()).await?;
        let context = Context { shared, scheduler, inbox };
        self.take_up_goals(myself, &context).await?;
        let hub = Hub { root: myself.clone(), shared: self.shared.clone() };
        self.timetable =
            Some(Actor::spawn_linked(None, Timetable, hub, myself.get_cell()).await?.0);
        Ok(self.context.insert(context).clone())
    }

    async fn take_up_goals(
        &mut self,
        myself: &ActorRef<Message>,
        context: &Context,
    ) -> Result<(), ActorProcessingErr> {
        let mut goals = Vec::new();
        for id in self.shared.store.live().await? {
            match self.shared.store.goal(&id).await {
                Ok(goal) => goals.extend(goal),
                Err(error) => tracing::error!(goal = %id, "{error:#}"),
            }
        }
        // Those that had a slot get it back first, and the queue keeps its order.
        goals.sort_by_key(|goal| {
            if let Admission::Queued(since) = goal.admission { Some(since) } else { None }
        });
        for goal in goals {
            self.shared.set_busy(&goal.charter.id, true);
            let folder = self.folder(myself, context, &goal.charter.folder).await?;
            tell(&folder, folder::Message::Wake(goal.charter.id.clone()));
        }
        Ok(())
    }

    async fn folder(
        &mut self,
        myself: &ActorRef<Message>,
        context: &Context,
        folder: &Folder,
    ) -> Result<ActorRef<folder::Message>, ActorProcessingErr> {
        if let Some(actor) = self.folders.get(&folder.key) {
            return Ok(actor.clone());
        }
        let (actor, _) = Actor::spawn_linked(
            None,
            FolderActor,
            (context.clone(), folder.clone()),
            myself.get_cell(),
        )
        .await?;
        self.folders.insert(folder.key.clone(), actor.clone());
        Ok(actor)
    }
}
