//! The API as the command line calls it.

mod daemon;
mod http;

pub use daemon::Daemon;
pub use http::{Disconnected, Text};

use super::{
    server::{DOWN_EVENT, Identity},
    wire::{
        Answer, AutoChange, EventsQuery, FromShell, GoalQuery, GoalsQuery, NewSchedule, Say,
        StepEntry, Update, Verdict,
    },
};
use crate::{
    actors::Reclaimed,
    adapters::home::Home,
    domain::{
        design_review::Remark,
        environment::Environment,
        ids::{GoalId, StepId},
        proof::Proof,
        request::NewGoal,
        round::AutoStatus,
        schedule::ScheduleView,
        status::{CardView, ProposalView, Status},
    },
};
use anyhow::Result;
use http::{Connection, segment};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{marker::PhantomData, path::Path};
use tokio::io::{AsyncBufReadExt, Lines};

/// A daemon that has greeted us, and stays for as long as this lives.
pub struct Client {
    home: Home,
    pub identity: Identity,
    _greeted: Connection,
}

/// What needs no more than the goal's id.
#[derive(Clone, Copy, Debug)]
pub enum Steer {
    TakeOver,
    Pause,
    Stop,
}

/// What gives the goal the environment of this shell.
#[derive(Clone, Copy)]
pub enum Handover {
    Resume,
    Land,
    Attach,
}

impl Client {
    pub async fn start_goal(&self, goal: &NewGoal) -> Result<Status> {
        self.post("/goals", goal).await
    }

    pub async fn goals(&self, query: &GoalsQuery) -> Result<Vec<Status>> {
        self.get(&with_query("/goals", query)?).await
    }

    pub async fn find_goal(&self, query: &GoalQuery) -> Result<Status> {
        self.get(&with_query("/goal", query)?).await
    }

    pub async fn status(&self, goal: &GoalId) -> Result<Status> {
        self.get(&format!("/goals/{goal}")).await
    }

    pub async fn proof(&self, goal: &GoalId) -> Result<Proof> {
        self.get(&format!("/goals/{goal}/proof")).await
    }

    pub async fn updates(&self, goal: &GoalId, query: &EventsQuery) -> Result<Updates> {
        Ok(Updates(
            self.text(&with_query(&format!("/goals/{goal}/events"), query)?).await?.lines(),
            PhantomData,
        ))
    }

    /// Names each goal that changes. With no name, which comes first, any may have.
    pub async fn changes(&self) -> Result<Updates<Option<GoalId>>> {
        Ok(Updates(self.text("/changes").await?.lines(), PhantomData))
    }

    /// The `seq` after which progress is new.
    pub async fn last_seq(&self, goal: &GoalId) -> Result<u64> {
        let (mut history, mut seq) = (self.updates(goal, &EventsQuery::default()).await?, 0);
        while let Some(Update::Progress(progress)) = history.next().await? {
            seq = progress.seq;
        }
        Ok(seq)
    }

    pub async fn steps(&self, goal: &GoalId) -> Result<Vec<StepEntry>> {
        self.get(&format!("/goals/{goal}/steps")).await
    }

    pub async fn log(&self, goal: &GoalId, step: &StepId) -> Result<Text> {
        self.text(&format!("/goals/{goal}/steps/{}/log", segment(step))).await
    }

    pub async fn diff(&self, goal: &GoalId) -> Result<Text> {
        self.text(&format!("/goals/{goal}/diff")).await
    }

    pub async fn say(&self, goal: &GoalId, text: String) -> Result<Status> {
        self.post(&format!("/goals/{goal}/say"), &Say { text }).await
    }

    pub async fn steer(&self, goal: &GoalId, steer: Steer) -> Result<Status> {
        let action = match steer {
            Steer::TakeOver => "take-over",
            Steer::Pause => "pause",
            Steer::Stop => "stop",
        };
        self.post(&format!("/goals/{goal}/{action}"), &()).await
    }

    pub async fn hand_over(
        &self,
        goal: &GoalId,
        to: Handover,
        environment: Environment,
    ) -> Result<Status> {
        let action = match to {
            Handover::Resume => "resume",
            Handover::Land => "land",
            Handover::Attach => "attach",
        };
        self.post(&format!("/goals/{goal}/{action}"), &FromShell { environment }).await
    }

    pub async fn cards(&self) -> Result<Vec<CardView>> {
        self.get("/cards").await
    }

    pub async fn answer(&self, card: &str, answer: &Answer) -> Result<Status> {
        self.post(&format!("/cards/{}/answer", segment(card)), answer).await
    }

    pub async fn remarks(&self, card: &str, remarks: &[Remark]) -> Result<Status> {
        self.post(&format!("/cards/{}/remarks", segment(card)), &remarks).await
    }

    pub async fn proposals(&self, goal: &GoalId) -> Result<Vec<ProposalView>> {
        self.get(&format!("/goals/{goal}/proposals")).await
    }

    pub async fn proposals_in(&self, directory: &Path) -> Result<Vec<ProposalView>> {
        self.get(&with_query("/proposals", &[("directory", directory)])?).await
    }

    pub async fn rule(&self, goal: &GoalId, verdict: &Verdict) -> Result<Status> {
        self.post(&format!("/goals/{goal}/proposals"), verdict).await
    }

    pub async fn auto_status(&self, directory: &Path) -> Result<AutoStatus> {
        self.get(&with_query("/auto", &[("directory", directory)])?).await
    }

    pub async fn change_auto_mode(&self, change: &AutoChange) -> Result<AutoStatus> {
        self.post("/auto", change).await
    }

    pub async fn schedules(&self) -> Result<Vec<ScheduleView>> {
        self.get("/schedules").await
    }

    pub async fn add_schedule(&self, schedule: &NewSchedule) -> Result<ScheduleView> {
        self.post("/schedules", schedule).await
    }

    pub async fn remove_schedule(&self, id: &str) -> Result<ScheduleView> {
        self.post(&format!("/schedules/{}/remove", segment(id)), &()).await
    }

    pub async fn metrics(&self) -> Result<Text> {
        self.text("/metrics").await
    }

    pub async fn dismiss(&self, card: &str) -> Result<Status> {
        self.post(&format!("/cards/{}/dismiss", segment(card)), &()).await
    }

    pub async fn suggestion(&self, directory: &Path) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Suggestion {
            text: Option<String>,
        }
        let path = with_query("/suggestion", &[("directory", directory)])?;
        Ok(self.get::<Suggestion>(&path).await?.text)
    }

    pub async fn open_page(&self, open: &super::page::Open) -> Result<super::page::Address> {
        self.post("/page", open).await
    }

    pub async fn gc(&self, environment: Environment) -> Result<Reclaimed> {
        self.post("/gc", &FromShell { environment }).await
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        http::json(self.text(path).await?).await
    }

    async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        http::json(Connection::open(&self.home).await?.post(path, body).await?).await
    }

    async fn text(&self, path: &str) -> Result<Text> {
        Connection::open(&self.home).await?.get(path).await
    }
}

fn with_query(path: &str, query: &impl Serialize) -> Result<String> {
    Ok(format!("{path}?{}", serde_urlencoded::to_string(query)?))
}

/// Server-sent events.
pub struct Updates<T = Update>(Lines<Text>, PhantomData<T>);

impl<T: DeserializeOwned> Updates<T> {
    /// `None` after `leadhand down`. Any other end is [`Disconnected`].
    pub async fn next(&mut self) -> Result<Option<T>> {
        while let Ok(Some(line)) = self.0.next_line().await {
            if line == DOWN_EVENT {
                return Ok(None);
            }
            if let Some(data) = line.strip_prefix("data:") {
                return Ok(Some(serde_json::from_str(data)?));
            }
        }
        Err(Disconnected.into())
    }
}
