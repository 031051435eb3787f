//! GitHub on loopback: as much of its API as leadhand uses, and git over HTTP on a bare repository.
//!
//! gh speaks plain HTTP to `github.localhost`, and both it and git reach this server as their proxy.

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Query, State},
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::{
    collections::HashMap,
    io::{Seek, Write},
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex, MutexGuard},
};

pub const REMOTE: &str = "http://github.localhost/una/garden.git";
const REPOSITORY: &str = "/repos/una/garden";

/// The token that stands for `login`.
pub fn token(login: &str) -> String {
    format!("made-up-token-of-{login}")
}

pub struct GitHub {
    proxy: String,
    records: Arc<Mutex<Records>>,
}

#[derive(Default)]
pub struct Records {
    pub bare: PathBuf,
    pub pulls: Vec<Value>,
    pub issues: HashMap<u64, Value>,
    /// Who made each push.
    pub pushers: Vec<String>,
    pub refuses_drafts: bool,
    /// Opens the next pull request, but answers with an error.
    pub loses_an_answer: bool,
}

impl GitHub {
    /// Makes the empty repository behind [`REMOTE`] in `folder`. Its default branch is `main`.
    pub async fn serve(folder: &Path) -> Self {
        let bare = folder.join("una/garden.git");
        let made =
            Command::new("git").args(["init", "-q", "--bare", "-b", "main"]).arg(&bare).status();
        assert!(made.unwrap().success());
        let records = Arc::new(Mutex::new(Records { bare, ..Records::default() }));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = format!("http://{}", listener.local_addr().unwrap());
        let routes = Router::new().fallback(answer).with_state(records.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { proxy, records }
    }

    /// What sends git and gh here, with gh logged in as `login`.
    pub fn variables(&self, login: &str) -> [(String, String); 3] {
        [
            ("http_proxy", self.proxy.clone()),
            ("GH_HOST", "github.localhost".into()),
            ("GH_TOKEN", token(login)),
        ]
        .map(|(name, value)| (name.to_owned(), value))
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }
}

async fn answer(
    State(records): State<Arc<Mutex<Records>>>,
    Query(query): Query<HashMap<String, String>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    body: Bytes,
) -> Response {
    let mut records = records.lock().unwrap();
    let Some(login) = login(&headers) else {
        let challenge = [("www-authenticate", "Basic realm=\"GitHub\"")];
        return (challenge, error(401, "Bad credentials")).into_response();
    };
    if uri.path().contains(".git/") {
        records.pushers.extend(uri.path().ends_with("receive-pack").then(|| login.clone()));
        return records.git(&method, &uri, &headers, &body, &login);
    }
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let path = uri.path().trim_start_matches(REPOSITORY);
    match (method.as_str(), path) {
        ("POST", "/graphql") => Json(records.graphql(&body, &login)).into_response(),
        ("GET", "") => Json(json!({"default_branch": "main"})).into_response(),
        ("GET", "/pulls") => {
            let state = query.get("state").map_or("open", String::as_str);
            let pulls = records.pulls.iter().filter(|pull| pull["head"]["label"] == query["head"]);
            let pulls = pulls.filter(|pull| state == "all" || pull["state"] == state);
            Json(pulls.collect::<Vec<_>>()).into_response()
        }
        ("POST", "/pulls") => records.open(body, &login),
        ("PATCH", _) => {
            let number: usize = path.trim_start_matches("/pulls/").parse().unwrap();
            let pull = &mut records.pulls[number - 1];
            for field in ["title", "body"].into_iter().filter(|field| body[field].is_string()) {
                pull[field] = body[field].clone();
            }
            Json(&*pull).into_response()
        }
        _ => error(404, "Not Found"),
    }
}

impl Records {
    fn open(&mut self, mut pull: Value, login: &str) -> Response {
        let label = pull["head"].as_str().unwrap().to_owned();
        let sha = self.tip(label.trim_start_matches("una:"));
        let too_long = pull["body"].as_str().unwrap().chars().count() > 65_536;
        if sha.is_none() || self.tip(pull["base"].as_str().unwrap()).is_none() || too_long {
            return error(422, "Validation Failed");
        } else if self.refuses_drafts && pull["draft"] == true {
            return error(422, "Draft pull requests are not supported in this repository.");
        }
        let number = self.pulls.len() + 1;
        let more = json!({
            "number": number, "node_id": format!("PR_{number}"), "state": "open",
            "html_url": format!("http://github.localhost/una/garden/pull/{number}"),
            "head": {"label": label, "sha": sha}, "user": {"login": login},
        });
        pull.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.pulls.push(pull.clone());
        if std::mem::take(&mut self.loses_an_answer) {
            return error(502, "Bad Gateway");
        }
        (StatusCode::CREATED, Json(pull)).into_response()
    }

    fn graphql(&mut self, request: &Value, login: &str) -> Value {
        let (query, variables) = (request["query"].as_str().unwrap(), &request["variables"]);
        if query.contains("markPullRequestReadyForReview") {
            let pull = self.pulls.iter_mut().find(|pull| pull["node_id"] == variables["id"]);
            pull.unwrap()["draft"] = false.into();
            return json!({"data": {}});
        }
        match variables["number"].as_u64().map(|number| self.issues.get(&number)) {
            None => json!({"data": {"viewer": {"login": login}}}),
            Some(Some(issue)) => {
                json!({"data": {"repository": {"hasIssuesEnabled": true, "issue": issue}}})
            }
            Some(None) => {
                json!({"errors": [{"type": "NOT_FOUND", "message": "Could not resolve to an issue"}]})
            }
        }
    }

    fn tip(&self, branch: &str) -> Option<String> {
        let mut git = Command::new("git");
        let found =
            git.arg("-C").arg(&self.bare).args(["rev-parse", "--verify", branch]).output().unwrap();
        found.status.success().then(|| String::from_utf8_lossy(&found.stdout).trim().to_owned())
    }

    /// Through git's own CGI program.
    fn git(
        &self,
        method: &Method,
        uri: &Uri,
        headers: &HeaderMap,
        body: &[u8],
        login: &str,
    ) -> Response {
        let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(body).and_then(|()| input.rewind()).unwrap();
        let variables = [
            ("GIT_PROJECT_ROOT", self.bare.ancestors().nth(2).unwrap().to_str().unwrap()),
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", login),
            ("REQUEST_METHOD", method.as_str()),
            ("PATH_INFO", uri.path()),
            ("QUERY_STRING", uri.query().unwrap_or_default()),
            ("CONTENT_TYPE", header("content-type")),
            ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ];
        let said = Command::new("git")
            .arg("http-backend")
            .envs(variables)
            .stdin(input)
            .output()
            .unwrap()
            .stdout;
        let (head, content) =
            said.split_at(said.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
        let head = String::from_utf8_lossy(head);
        let kind = head.lines().find_map(|line| line.strip_prefix("Content-Type: ")).unwrap();
        ([("content-type", kind)], content.to_vec()).into_response()
    }
}

fn login(headers: &HeaderMap) -> Option<String> {
    let [given] = headers.get_all("authorization").iter().collect::<Vec<_>>()[..] else {
        return None;
    };
    let given = given.to_str().ok()?.split_once(' ')?.1;
    let given =
        BASE64_STANDARD.decode(given).map_or(given.into(), |pair| String::from_utf8(pair).unwrap());
    Some(given.split_once(&token(""))?.1.to_owned())
}

fn error(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"message": message}))).into_response()
}
