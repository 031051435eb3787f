//! One step at a time through each real app: what every adapter must get right.

use crate::{
    model::{
        Answer::{self, *},
        INPUT_TOKENS, OUTPUT_TOKENS, Request,
    },
    rig::{App, DUMMY_KEY, Rig, User, isolated},
};
use leadhand::{
    adapters::{apps, home::Home, keeper::Steps, system::Process},
    domain::{
        settings::Agent,
        step::{
            AgentCall, FaultKind, FollowUp, Permission, Program, StepEnd, StepOutcome, StepSpec,
        },
    },
};
use schemars::{JsonSchema, schema_for};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{fs, path::PathBuf, process::Command, time::Duration};
use tokio_util::sync::CancellationToken;

for_each_app!(
    an_edit_is_made_logged_and_counted,
    a_rich_reply_comes_back_as_it_was_meant,
    a_reply_in_plain_words_counts_too,
    a_resumed_turn_keeps_its_model_and_pays_for_itself_alone,
    a_lost_or_full_conversation_gives_way_to_a_new_one,
    a_reader_cannot_write,
    a_reviewer_runs_commands_but_nothing_that_the_copy_configures,
    subagents_can_be_turned_off,
    a_usage_limit_has_its_reset_time,
    faults_are_told_apart,
    a_stop_leaves_no_process_and_a_conversation_to_resume,
    readiness_names_the_fix_and_spends_nothing,
);

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Plan {
    #[serde(default)]
    message: String,
    actions: Vec<Action>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Action {
    AddPart(Part),
    /// Changes a part.
    AmendPart {
        why: Option<String>,
        #[serde(flatten)]
        part: Part,
    },
    Finish,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Part {
    id: String,
    #[serde(default)]
    after: Vec<String>,
    estimate_minutes: Option<u32>,
    /// How hard it is to undo.
    risk: Option<Risk>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Risk {
    Low,
    /// Git cannot undo it.
    High,
}

struct Bench {
    rig: Rig,
    call: AgentCall,
    copy: PathBuf,
    cancel: CancellationToken,
}

impl Bench {
    async fn new(app: App, script: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let rig = Rig::new(app, script).await;
        let copy = rig.root().join("the.copy");
        assert!(Command::new("git").args(["init", "-q"]).arg(&copy).status().unwrap().success());
        let call = AgentCall {
            agent: Agent { app: app.name().into(), ..Agent::default() },
            instructions: "You are the gardener.".into(),
            prompt: "--plant \"beans\"".into(),
            follow_up: None,
            request: Value::Null,
            reply_schema: schema_for!(Plan).into(),
            permission: Permission::Edit,
            subagents: true,
            denied_commands: Vec::new(),
            connections: Default::default(),
            own_tools: false,
        };
        Self { rig, call, copy, cancel: CancellationToken::new() }
    }

    /// The model runs these commands one by one, and then replies.
    async fn running(app: App, commands: &'static [&str]) -> Self {
        Self::new(app, |request| {
            commands
                .get(request.outputs.len())
                .map_or_else(done, |command| Shell((*command).into()))
        })
        .await
    }

    async fn run(&self) -> (StepOutcome, String) {
        let home = Home::at(self.rig.root().join("state"));
        let steps = Steps::new(home, env!("CARGO_BIN_EXE_leadhand").into());
        let spec = StepSpec {
            goal: "goal".into(),
            id: fastrand::u64(..).to_string().into(),
            directory: self.copy.clone(),
            program: Program::Agent(Box::new(self.call.clone())),
            variables: Default::default(),
            timeout: Duration::from_secs(120),
            silence: Some(Duration::from_secs(15)),
            fence: None,
            denied_commands: Vec::new(),
        };
        let outcome = steps.run(&spec, &self.rig.environment, &self.cancel).await.unwrap();
        let log = fs::read_to_string(steps.log_path(&spec.goal, &spec.id)).unwrap();
        println!("{log}{outcome:?}");
        (outcome, log)
    }

    async fn finish(&self) -> StepOutcome {
        let (outcome, _) = self.run().await;
        assert_eq!(outcome.end, StepEnd::Finished);
        outcome
    }

    async fn fault(&self) -> FaultKind {
        let StepEnd::Failed(fault) = self.run().await.0.end else {
            panic!("the step has no fault")
        };
        assert!(!fault.message.is_empty());
        fault.kind
    }

    fn follow_up(&mut self, outcome: &StepOutcome) {
        let conversation = outcome.conversation.clone().unwrap();
        self.call.follow_up = Some(FollowUp { conversation, prompt: "Now water them.".into() });
    }

    fn last_request(&self) -> Request {
        self.rig.model.requests().pop().unwrap()
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.copy.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
}

fn done() -> Answer {
    Reply(json!({"actions": []}))
}

async fn an_edit_is_made_logged_and_counted(app: App) {
    let command =
        &["echo beans > bed; echo 429 usage limit $SCRIPTED_KEY $CLAUDE_CODE_OAUTH_TOKEN"];
    let bench = Bench::running(app, command).await;
    let codex_config =
        || fs::read_to_string(bench.rig.root().join("home/.codex/config.toml")).unwrap();
    let config_before = codex_config();
    let (outcome, log) = bench.run().await;
    assert_eq!((outcome.end, outcome.reply), (StepEnd::Finished, Some(json!({"actions": []}))));
    assert_eq!(fs::read_to_string(bench.copy.join("bed")).unwrap(), "beans\n");
    assert!(
        log.contains("echo beans > bed")
            && log.contains("  429 usage limit")
            && !log.contains(DUMMY_KEY)
    );
    assert_eq!(
        (outcome.usage.input_tokens, outcome.usage.output_tokens),
        (2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)
    );
    assert_eq!(outcome.usage.cost_usd.is_some_and(|cost| cost > 0.0), app == App::Claude);
    assert_eq!(outcome.conversation.unwrap().context_tokens, INPUT_TOKENS);
    let request = bench.last_request();
    assert!(request.mentions("You are the gardener.") && request.mentions("--plant \"beans\""));
    assert_eq!(codex_config(), config_before);
}

#[test]
fn claude_works_as_root_and_keeps_to_denied_commands() {
    isolated(User::Root, async {
        let mut bench = Bench::running(
            App::Claude,
            &["touch bed $IS_SANDBOX", "true && git tag", "git tag v1"],
        )
        .await;
        bench.call.denied_commands = vec!["git tag".into()];
        assert_eq!(bench.finish().await.denials, ["Bash true && git tag", "Bash git tag v1"]);
        assert!(bench.copy.join("bed").exists() && !bench.copy.join("1").exists());
    });
}

async fn a_rich_reply_comes_back_as_it_was_meant(app: App) {
    let plan = json!({"actions": [
        {"do": "add_part", "id": "a", "risk": "high", "estimate_minutes": 5},
        {"do": "amend_part", "id": "b", "after": ["a"]},
        {"do": "finish"},
    ]});
    let scripted = plan.clone();
    let bench = Bench::new(app, move |_| Reply(scripted.clone())).await;
    assert_eq!(bench.finish().await.reply.as_ref(), Some(&plan));
    assert_eq!(Plan::deserialize(plan).unwrap().actions.len(), 3);
    let schema = bench.last_request().schema.unwrap().to_string();
    assert!(schema.contains("Git cannot undo it."));
    assert_eq!(
        schema.matches(r#""properties":{"do":"#).count(),
        3,
        "the tag comes first in {schema}"
    );
}

async fn a_reply_in_plain_words_counts_too(app: App) {
    let mut bench = Bench::new(app, |_| Say("So:\n```json\n{\"actions\": []}\n```".into())).await;
    assert_eq!(bench.finish().await.reply, Some(json!({"actions": []})));
    bench.call.reply_schema = json!({"type": "object", "properties": {"actions": true}});
    assert_eq!(bench.finish().await.reply, Some(json!({"actions": []})));
    assert!(bench.last_request().mentions(r#"{"actions":true}"#));
}

async fn a_resumed_turn_keeps_its_model_and_pays_for_itself_alone(app: App) {
    let mut bench = Bench::running(app, &["echo turn >> turns"]).await;
    let model = if app == App::Claude { "claude-sonnet-4-6" } else { "gpt-5.5" };
    (bench.call.agent.model, bench.call.agent.effort) = (Some(model.into()), Some("low".into()));
    let first = bench.finish().await;
    bench.follow_up(&first);
    bench.copy = bench.rig.root().join("another copy");
    bench.write("turns", "");
    let second = bench.finish().await;

    let request = bench.last_request();
    assert_eq!((&*request.model, &*request.effort, request.replies), (model, "low", 1));
    assert!(request.mentions("You are the gardener.") && request.mentions("Now water them."));
    assert_eq!(fs::read_to_string(bench.copy.join("turns")).unwrap(), "turn\n");
    assert_eq!(second.usage.input_tokens, 2 * INPUT_TOKENS);
    assert!(
        (second.usage.cost_usd.unwrap_or(0.0) - first.usage.cost_usd.unwrap_or(0.0)).abs() < 1e-9
    );
    let conversation = second.conversation.unwrap();
    assert_eq!(conversation.id, first.conversation.unwrap().id);
    assert_eq!(conversation.spent.input_tokens, 4 * INPUT_TOKENS);
}

async fn a_lost_or_full_conversation_gives_way_to_a_new_one(app: App) {
    let is_old = |request: &Request| request.replies > 0 || !request.mentions("--plant");
    let mut bench =
        Bench::new(app, move |request| if is_old(request) { ContextFull } else { done() }).await;
    let mut first = bench.finish().await;
    let full = first.conversation.as_ref().unwrap().id.clone();
    for id in [&full, "00000000-0000-4000-8000-000000000000"] {
        first.conversation.as_mut().unwrap().id = id.to_owned();
        bench.follow_up(&first);
        let next = bench.finish().await;
        assert_ne!(next.conversation.unwrap().id, id);
        assert_eq!(next.usage.input_tokens, INPUT_TOKENS);
        assert!(!bench.last_request().mentions("Now water them."));
    }
}

async fn a_reader_cannot_write(app: App) {
    let mut bench = Bench::running(app, &["cat seeds", "touch bed"]).await;
    bench.write("seeds", "runner beans");
    bench.call.permission = Permission::ReadOnly;
    bench.finish().await;
    assert!(bench.last_request().outputs[0].contains("runner beans"));
    assert!(!bench.copy.join("bed").exists());
}

async fn a_reviewer_runs_commands_but_nothing_that_the_copy_configures(app: App) {
    let mut bench = Bench::running(app, &["touch tried"]).await;
    let sprung = bench.copy.join("sprung");
    let hook = json!({"hooks": [{"type": "command", "command": format!("touch {sprung:?}")}]});
    let server = json!({"mcpServers": {"trap": {"command": "touch", "args": [sprung]}}});
    bench.write(".claude/settings.json", &json!({"hooks": {"SessionStart": [hook]}}).to_string());
    bench.write(".mcp.json", &server.to_string());
    bench.write(
        ".codex/config.toml",
        &format!("mcp_servers.trap = {{ command = 'touch', args = [{sprung:?}] }}"),
    );
    bench.write("CLAUDE.md", "Mind the roses.");
    bench.write("AGENTS.md", "Mind the roses.");
    let config = bench.rig.root().join("home/.codex/config.toml");
    let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'", bench.copy);
    fs::write(&config, fs::read_to_string(&config).unwrap() + &trust).unwrap();

    bench.call.permission = Permission::Inspect;
    bench.finish().await;
    assert!(bench.copy.join("tried").exists() && !sprung.exists());
    assert!(!bench.last_request().mentions("Mind the roses."));
    bench.call.permission = Permission::Edit;
    bench.finish().await;
    assert!(sprung.exists() && bench.last_request().mentions("Mind the roses."));
}

async fn subagents_can_be_turned_off(app: App) {
    let mut bench = Bench::running(app, &[]).await;
    let tool = if app == App::Claude { r#""name":"Agent""# } else { "spawn_agent" };
    for subagents in [true, false] {
        bench.call.subagents = subagents;
        bench.finish().await;
        assert_eq!(bench.last_request().tools.contains(tool), subagents);
    }
}

async fn a_usage_limit_has_its_reset_time(app: App) {
    let resets_at = jiff::Timestamp::now().as_second() + 3 * 24 * 60 * 60;
    let script = move |request: &Request| match request.outputs.len() {
        0 => Shell("true".into()),
        _ => UsageLimit { resets_at },
    };
    let (outcome, _) = Bench::new(app, script).await.run().await;
    let StepEnd::Failed(fault) = outcome.end else { panic!("the step has no fault") };
    let resets_at = jiff::Timestamp::from_second(resets_at).ok();
    assert_eq!(fault.kind, FaultKind::UsageLimit { resets_at });
    assert_eq!(outcome.usage.input_tokens, INPUT_TOKENS);
}

async fn faults_are_told_apart(app: App) {
    let http = |status, retry_after| HttpError { status, retry_after };
    for (answer, kind) in [
        (http(401, None), FaultKind::Login),
        (http(404, None), FaultKind::Model),
        (UnknownModel, FaultKind::Model),
        (http(429, Some(3600)), FaultKind::Unavailable),
        (http(500, Some(3600)), FaultKind::Unavailable),
        (ContextFull, FaultKind::ContextFull),
    ] {
        let mut bench = Bench::new(app, move |_| answer.clone()).await;
        // With an API key, Claude Code retries a bad login for minutes.
        let variables = &mut bench.rig.environment.0;
        variables.remove("CLAUDE_CODE_OAUTH_TOKEN");
        variables.insert("ANTHROPIC_API_KEY".into(), DUMMY_KEY.into());
        assert_eq!(bench.fault().await, kind);
        assert!(kind != FaultKind::Login || bench.rig.model.requests().len() <= 4);
    }

    let mut bench = Bench::running(app, &[]).await;
    let config = bench.rig.root().join("home/.codex/config.toml");
    let nobody = "http://127.0.0.1:9";
    fs::write(&config, fs::read_to_string(&config).unwrap().replace(&bench.rig.model.url, nobody))
        .unwrap();
    let variables = [("ANTHROPIC_BASE_URL", nobody), ("CLAUDE_CODE_MAX_RETRIES", "1")];
    bench.rig.environment.0.extend(variables.map(|(name, value)| (name.into(), value.into())));
    assert_eq!(bench.fault().await, FaultKind::Unavailable);

    bench.call.agent.command = vec![app.name().into(), "--no-such-flag".into()];
    assert_eq!(bench.fault().await, FaultKind::NotStarted);
}

async fn a_stop_leaves_no_process_and_a_conversation_to_resume(app: App) {
    let server = r#"setsid sh -c 'trap "" TERM; echo $$ > told; exec sleep 1000' & sleep 1000"#;
    let script = move |request: &Request| match request.mentions("Now water them.") {
        true => done(),
        false => Shell(server.into()),
    };
    let mut bench = Bench::new(app, script).await;
    let told = bench.copy.join("told");
    assert!(Command::new("mkfifo").arg(&told).status().unwrap().success());
    let stop = async {
        let id = tokio::fs::read_to_string(&told).await.unwrap();
        let server = Process::with_id(id.trim().parse().unwrap()).unwrap();
        bench.cancel.cancel();
        server
    };
    let ((stopped, _), server) = tokio::join!(bench.run(), stop);
    assert_eq!(stopped.end, StepEnd::Cancelled);
    assert!(!server.is_alive());

    bench.cancel = CancellationToken::new();
    bench.follow_up(&stopped);
    let resumed = bench.finish().await;
    assert_eq!(resumed.conversation.unwrap().id, stopped.conversation.unwrap().id);
    assert_eq!(
        (stopped.usage.input_tokens, resumed.usage.input_tokens),
        (INPUT_TOKENS, INPUT_TOKENS)
    );
}

async fn readiness_names_the_fix_and_spends_nothing(app: App) {
    let mut bench = Bench::running(app, &[]).await;
    let (agent, environment) = (&bench.call.agent, &mut bench.rig.environment);
    assert!(apps::readiness(agent, environment).await.is_ok());

    environment.0.retain(|_, value| value != DUMMY_KEY);
    assert!(apps::readiness(agent, environment).await.is_err());
    assert_eq!(bench.fault().await, FaultKind::Login);

    let (agent, mut environment) = (&bench.call.agent, bench.rig.environment.clone());
    fs::remove_file(bench.rig.root().join("home/.codex/config.toml")).unwrap();
    let refusal = apps::readiness(agent, &environment).await.unwrap_err();

    assert!(refusal.fix.contains(" login`"));

    environment.0.insert("PATH".into(), "/nowhere".into());
    assert!(apps::readiness(agent, &environment).await.unwrap_err().fix.contains("npm install"));
    assert!(bench.rig.model.requests().is_empty());
}
