//! Needs you: the open cards of every goal in every folder, and notifications for a user who is not watching.

use super::{
    shared::{Context, Shared},
    tell,
};
use crate::{
    adapters::{notify, store::Filter},
    domain::{
        environment::Environment,
        goal::{Entry, Event, Goal},
        ids::GoalId,
        notice::{self, Notice, Topic},
        status::CardView,
    },
};
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};
use tokio::sync::OwnedRwLockReadGuard;

pub struct Inbox;

pub enum Message {
    Cards(GoalId, Vec<CardView>),
    News(Box<News>),
    /// Oldest first.
    List(RpcReplyPort<Vec<CardView>>),
}

pub struct News {
    goal: Goal,
    topics: BTreeSet<Topic>,
    is_watched: bool,
    environment: Option<Environment>,
    /// Keeps the daemon from exiting.
    errand: Option<OwnedRwLockReadGuard<()>>,
}

pub struct State {
    cards: HashMap<GoalId, Vec<CardView>>,
    /// What came up on the user's screen. They may have left the desk by then, so it is told if it outlasts the watching.
    untold: HashMap<GoalId, BTreeSet<Topic>>,
}

/// Tells the Inbox of entries that are now in the journal, if any concerns it.
pub fn report(context: &Context, goal: &Goal, entries: &[Entry]) {
    let (shared, id, topics) = (&context.shared, &goal.charter.id, notice::topics(goal, entries));
    if topics.is_empty() && !entries.iter().any(|entry| entry.event == Event::WatchedSet(false)) {
        return;
    }
    let news = News {
        goal: goal.clone(),
        topics,
        is_watched: shared.is_watched(id),
        environment: shared.environment(id),
        errand: shared.notifying.clone().try_read_owned().ok(),
    };
    tell(&context.inbox, Message::News(Box::new(news)));
}

impl Actor for Inbox {
    type Msg = Message;
    type State = State;
    type Arguments = Arc<Shared>;

    async fn pre_start(
        &self,
        _: ActorRef<Message>,
        shared: Arc<Shared>,
    ) -> Result<State, ActorProcessingErr> {
        let goals = shared
            .store
            .overviews(Filter { unfinished: true, limit: usize::MAX, ..Filter::default() })
            .await?;
        let cards = goals.into_iter().filter(|goal| !goal.cards.is_empty());
        Ok(State {
            cards: cards.map(|goal| (goal.id, goal.cards)).collect(),
            untold: HashMap::new(),
        })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Cards(goal, cards) if cards.is_empty() => drop(state.cards.remove(&goal)),
            Message::Cards(goal, cards) => drop(state.cards.insert(goal, cards)),
            Message::News(news) => state.hear(*news),
            Message::List(reply) => {
                let mut cards: Vec<_> = state.cards.values().flatten().cloned().collect();
                cards.sort_by(|a, b| (a.opened_at, &a.goal).cmp(&(b.opened_at, &b.goal)));
                let _ = reply.send(cards);
            }
        }
        Ok(())
    }
}

impl State {
    fn hear(&mut self, news: News) {
        let News { goal, mut topics, is_watched, environment, errand } = news;
        topics.extend(self.untold.remove(&goal.charter.id).unwrap_or_default());
        if is_watched {
            // An end closes the view, and leaves its summary on the screen.
            if !topics.contains(&Topic::End) {
                self.untold.insert(goal.charter.id.clone(), topics);
            }
        } else if let Some(notice) = Notice::of(&goal, &topics) {
            let environment = environment.unwrap_or(Environment(goal.environment.open));
            tokio::spawn(async move {
                notify::send(notice, &environment).await;
                drop(errand);
            });
        }
    }
}
