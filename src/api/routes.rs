//! The routes. Each one translates, and decides nothing.

use super::{
    proposals, reads, schedules,
    wire::{Answer, FromShell, Problem, Say},
};
use crate::{
    actors::{Hub, Reclaimed},
    domain::{
        card, design_review::Remark, goal::Steer, ids::GoalId, refusal::Refusal, request::NewGoal,
        status::Status,
    },
};
use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};

/// Room for the longest goal, however it is escaped.
pub(super) const LARGEST_REQUEST: usize = 32 << 20;

pub(super) type Reply<T> = Result<T, Failure>;
pub(super) type Steered = Reply<Json<Status>>;

pub fn router(hub: Hub) -> Router {
    let plainly = |steer: Steer| {
        post(async move |State(hub): State<Hub>, Path(id): Path<GoalId>| {
            Steered::Ok(Json(hub.steer(&id, steer, None).await?))
        })
    };
    Router::new()
        .route("/goals", get(reads::goals).post(start))
        .route("/goal", get(reads::likely_goal))
        .route("/goals/{id}", get(reads::status))
        .route("/goals/{id}/events", get(reads::events))
        .route("/goals/{id}/steps", get(reads::steps))
        .route("/goals/{id}/steps/{step}/log", get(reads::log))
        .route("/goals/{id}/diff", get(reads::diff))
        .route("/goals/{id}/proof", get(reads::proof))
        .route("/goals/{id}/say", post(say))
        .route("/goals/{id}/take-over", plainly(Steer::TakeOver))
        .route("/goals/{id}/pause", plainly(Steer::Pause))
        .route("/goals/{id}/stop", plainly(Steer::Stop))
        .route("/goals/{id}/resume", post(resume))
        .route("/goals/{id}/land", post(land))
        .route("/goals/{id}/attach", post(attach))
        .route("/goals/{id}/proposals", get(proposals::of_goal).post(proposals::rule))
        .route("/proposals", get(proposals::list))
        .route("/auto", get(proposals::auto_status).post(proposals::change_auto_mode))
        .route("/cards/{id}/remarks", post(remarks))
        .route("/schedules", get(schedules::list).post(schedules::add))
        .route("/schedules/{id}/remove", post(schedules::remove))
        .route("/metrics", get(super::metrics::scrape))
        .route("/cards", get(reads::cards))
        .route("/cards/{id}/answer", post(answer))
        .route("/cards/{id}/dismiss", post(dismiss))
        .route("/gc", post(gc))
        .route("/suggestion", get(reads::suggestion))
        .merge(super::live::routes())
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .with_state(hub)
}

async fn start(State(hub): State<Hub>, Json(request): Json<NewGoal>) -> Steered {
    Ok(Json(hub.start_goal(request).await?))
}

async fn say(
    State(hub): State<Hub>,
    Path(id): Path<GoalId>,
    Json(Say { text }): Json<Say>,
) -> Steered {
    Ok(Json(hub.steer(&id, Steer::Say(text), None).await?))
}

async fn resume(
    State(hub): State<Hub>,
    Path(id): Path<GoalId>,
    Json(shell): Json<FromShell>,
) -> Steered {
    Ok(Json(
        hub.steer(&id, Steer::Resume(shell.environment.stored()), Some(shell.environment)).await?,
    ))
}

async fn land(
    State(hub): State<Hub>,
    Path(id): Path<GoalId>,
    Json(shell): Json<FromShell>,
) -> Steered {
    Ok(Json(
        hub.steer(&id, Steer::Land(shell.environment.stored()), Some(shell.environment)).await?,
    ))
}

async fn attach(
    State(hub): State<Hub>,
    Path(id): Path<GoalId>,
    Json(shell): Json<FromShell>,
) -> Steered {
    Ok(Json(hub.attach(&id, shell.environment).await?))
}

async fn answer(
    State(hub): State<Hub>,
    Path(id): Path<String>,
    Json(Answer { answer, text }): Json<Answer>,
) -> Steered {
    let (goal, card) = card_named(&id)?;
    Ok(Json(hub.steer(&goal, Steer::Answer { card, answer, words: text }, None).await?))
}

async fn dismiss(State(hub): State<Hub>, Path(id): Path<String>) -> Steered {
    let (goal, card) = card_named(&id)?;
    Ok(Json(hub.steer(&goal, Steer::Dismiss(card), None).await?))
}

async fn remarks(
    State(hub): State<Hub>,
    Path(id): Path<String>,
    Json(remarks): Json<Vec<Remark>>,
) -> Steered {
    let (goal, card) = card_named(&id)?;
    Ok(Json(hub.steer(&goal, Steer::Remarks { card, remarks }, None).await?))
}

async fn gc(State(hub): State<Hub>, Json(shell): Json<FromShell>) -> Reply<Json<Reclaimed>> {
    Ok(Json(hub.gc(shell.environment).await?))
}

fn card_named(id: &str) -> Result<(GoalId, u32), Refusal> {
    card::split_id(id).ok_or_else(|| {
        Refusal::new(format!("There is no card {id}"), "`leadhand needs` lists the open cards")
    })
}

pub(super) struct Failure(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match self.0.downcast::<Refusal>() {
            Ok(Refusal { reason, fix }) => {
                (StatusCode::UNPROCESSABLE_ENTITY, Json(Problem { reason, fix: Some(fix) }))
            }
            Err(fault) => (
                StatusCode::INTERNAL_SERVER_ERROR,
                Json(Problem { reason: format!("{fault:#}"), fix: None }),
            ),
        }
        .into_response()
    }
}
