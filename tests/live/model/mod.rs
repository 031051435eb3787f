//! A model server for both wire formats, which answers from a script that names neither.

mod anthropic;
mod openai;
mod strict;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{AppendHeaders, IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

/// What every answer is said to have cost.
pub const INPUT_TOKENS: u64 = 100;
pub const OUTPUT_TOKENS: u64 = 10;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub model: String,
    pub effort: String,
    /// The system and developer prompts.
    pub system: String,
    /// Every text in the user's name, the app's own additions included.
    pub user: Vec<String>,
    /// What the model's commands have printed since its last reply.
    pub outputs: Vec<String>,
    /// How many times the model has replied in this conversation.
    pub replies: usize,
    /// The tools on offer, as JSON.
    pub tools: String,
    /// What the reply must fit, as the app sent it.
    pub schema: Option<Value>,
}

impl Request {
    /// Whether the model has been told this, as an instruction or in a prompt.
    pub fn mentions(&self, words: &str) -> bool {
        self.system.contains(words) || self.user.iter().any(|text| text.contains(words))
    }

    fn end_turn(&mut self) {
        self.replies += 1;
        self.outputs.clear();
    }
}

#[derive(Clone, Debug)]
pub enum Answer {
    Say(String),
    Shell(String),
    /// A structured reply. Fields that it leaves out become null where the provider is strict.
    Reply(Value),
    UsageLimit {
        resets_at: i64,
    },
    ContextFull,
    UnknownModel,
    HttpError {
        status: u16,
        retry_after: Option<u32>,
    },
}

pub struct Model {
    pub url: String,
    shared: Arc<Shared>,
}

struct Shared {
    script: Box<dyn Fn(&Request) -> Answer + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    script_failed: Mutex<bool>,
}

impl Model {
    pub async fn serve(script: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let (requests, script_failed) = Default::default();
        let shared = Arc::new(Shared { script: Box::new(script), requests, script_failed });
        let routes = Router::new()
            .route("/v1/messages", post(messages))
            .route("/v1/responses", post(responses))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { url, shared }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let failed = *self.shared.script_failed.lock().unwrap();
        assert!(!failed || std::thread::panicking(), "the model's script panicked");
    }
}

async fn messages(State(shared): State<Arc<Shared>>, Json(body): Json<Value>) -> Response {
    answer(shared, anthropic::read(&body), anthropic::write).await
}

async fn responses(State(shared): State<Arc<Shared>>, Json(body): Json<Value>) -> Response {
    let request = openai::read(&body);
    match request.schema.as_ref().map(strict::check) {
        Some(Err(broken_rule)) => {
            error(400, Vec::new(), json!({"code": "invalid_json_schema", "message": broken_rule}))
        }
        _ => answer(shared, request, openai::write).await,
    }
}

async fn answer(
    shared: Arc<Shared>,
    request: Request,
    write: fn(&Request, Answer) -> Response,
) -> Response {
    shared.requests.lock().unwrap().push(request.clone());
    let scripted = shared.clone();
    let answered =
        tokio::task::spawn_blocking(move || write(&request, (scripted.script)(&request)));
    answered.await.unwrap_or_else(|_| {
        *shared.script_failed.lock().unwrap() = true;
        error(
            400,
            Vec::new(),
            json!({"type": "invalid_request_error", "message": "the script panicked"}),
        )
    })
}

fn stream(events: impl IntoIterator<Item = Value>) -> Response {
    let frame = |event: Value| format!("event: {}\ndata: {event}\n\n", text(&event["type"]));
    ([(CONTENT_TYPE, "text/event-stream")], events.into_iter().map(frame).collect::<String>())
        .into_response()
}

fn error(status: u16, headers: Vec<(&'static str, String)>, error: Value) -> Response {
    let body = Json(json!({"type": "error", "error": error}));
    (StatusCode::from_u16(status).unwrap(), AppendHeaders(headers), body).into_response()
}

fn http_error(status: u16, retry_after: Option<u32>) -> Response {
    let kind = match status {
        401 => "authentication_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        _ => "api_error",
    };
    let headers = retry_after.iter().map(|seconds| ("retry-after", seconds.to_string())).collect();
    error(status, headers, json!({"type": kind, "message": "as scripted"}))
}

fn new_id(prefix: &str) -> String {
    format!("{prefix}_{:016x}", fastrand::u64(..))
}

/// A string, or the texts in a list of blocks.
fn text(content: &Value) -> String {
    let blocks =
        || items(content).filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
    content.as_str().map_or_else(blocks, str::to_owned)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
