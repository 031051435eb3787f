//! A model server for four wire formats, which answers from a script that names none.

mod anthropic;
mod chat;
mod google;
mod openai;
mod strict;
mod windows;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Path, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{AppendHeaders, IntoResponse, Response},
    routing::{get, post},
};
use leadhand::domain::usage::Windows;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex, OnceLock};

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
    /// What the model's tools have given since its last reply.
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
    /// The app's own tools for a file, by its absolute path.
    Read(String),
    Write(String),
    /// A tool of an MCP server, without arguments.
    Tool {
        server: String,
        tool: String,
    },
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

type Script = Arc<dyn Fn(&Request) -> Answer + Send + Sync>;

struct Shared {
    script: Mutex<Script>,
    windows: OnceLock<Box<dyn Fn(usize) -> Windows + Send + Sync>>,
    requests: Mutex<Vec<Request>>,
    script_failed: Mutex<bool>,
}

impl Model {
    pub async fn serve(script: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let (windows, requests, script_failed) = Default::default();
        let shared = Arc::new(Shared {
            script: Mutex::new(Arc::new(script)),
            windows,
            requests,
            script_failed,
        });
        let routes = Router::new()
            .route("/v1/messages", post(messages))
            .route("/v1/responses", post(responses))
            .route("/v1/chat/completions", post(completions))
            .route("/v1beta/models/{method}", post(generate))
            .route("/backend-api/wham/usage", get(account))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { url, shared }
    }

    pub fn rescript(&self, script: impl Fn(&Request) -> Answer + Send + Sync + 'static) {
        *self.shared.script.lock().unwrap() = Arc::new(script);
    }

    pub fn script_windows(&self, after: impl Fn(usize) -> Windows + Send + Sync + 'static) {
        assert!(self.shared.windows.set(Box::new(after)).is_ok(), "the windows have a script");
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }
}

impl Shared {
    fn windows(&self) -> Windows {
        let requests = self.requests.lock().unwrap().len();
        self.windows.get().map(|after| after(requests)).unwrap_or_default()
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

async fn completions(State(shared): State<Arc<Shared>>, Json(body): Json<Value>) -> Response {
    answer(shared, chat::read(&body), chat::write).await
}

async fn generate(
    State(shared): State<Arc<Shared>>,
    Path(method): Path<String>,
    Json(body): Json<Value>,
) -> Response {
    match method.strip_suffix(":streamGenerateContent") {
        Some(model) => answer(shared, google::read(model, &body), google::write).await,
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn account(State(shared): State<Arc<Shared>>) -> Json<Value> {
    Json(windows::account(shared.windows()))
}

async fn answer(
    shared: Arc<Shared>,
    request: Request,
    write: fn(&Request, Answer) -> Response,
) -> Response {
    shared.requests.lock().unwrap().push(request.clone());
    let script = shared.script.lock().unwrap().clone();
    let answered = tokio::task::spawn_blocking(move || write(&request, script(&request)));
    let mut response = answered.await.unwrap_or_else(|_| {
        *shared.script_failed.lock().unwrap() = true;
        error(
            400,
            Vec::new(),
            json!({"type": "invalid_request_error", "message": "the script panicked"}),
        )
    });
    windows::report(shared.windows(), &mut response);
    response
}

fn stream(events: impl IntoIterator<Item = Value>) -> Response {
    let frame = |event: Value| match (event["type"].as_str(), event.as_str()) {
        (Some(kind), _) => format!("event: {kind}\ndata: {event}\n\n"),
        (_, Some(plain)) => format!("data: {plain}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    ([(CONTENT_TYPE, "text/event-stream")], events.into_iter().map(frame).collect::<String>())
        .into_response()
}

fn error(status: u16, headers: Vec<(&'static str, String)>, error: Value) -> Response {
    let body = Json(json!({"type": "error", "error": error}));
    (StatusCode::from_u16(status).unwrap(), AppendHeaders(headers), body).into_response()
}

fn http_error(status: u16, retry_after: Option<u32>) -> Response {
    let (kind, message) = match status {
        401 => ("authentication_error", "Incorrect API key provided."),
        404 => ("not_found_error", "as scripted"),
        429 => ("rate_limit_error", "as scripted"),
        _ => ("api_error", "as scripted"),
    };
    let headers = retry_after.iter().map(|seconds| ("retry-after", seconds.to_string())).collect();
    error(status, headers, json!({"type": kind, "message": message}))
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
