//! One step at a time through each real app.

mod conformance;
mod connections;
mod particulars;
mod windows;

use crate::{
    model::{
        Answer::{self, *},
        Request,
    },
    rig::{App, Rig},
    setup::configure,
};
use leadhand::{
    adapters::{home::Home, keeper::Steps},
    domain::{
        fence::Fence,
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
    fence: Option<Fence>,
    silence: Duration,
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
            budget_usd: None,
            denied_commands: Vec::new(),
            connections: Default::default(),
            own_tools: false,
        };
        Self {
            rig,
            call,
            copy,
            fence: None,
            silence: Duration::from_secs(90),
            cancel: CancellationToken::new(),
        }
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
            timeout: Duration::from_secs(240),
            silence: Some(self.silence),
            fence: self.fence.clone(),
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

    fn put_up_fence(&mut self) {
        let writable = vec![self.copy.clone(), self.rig.root().join("tmp")];
        let hidden = vec![self.rig.root().join("state")];
        self.fence = Some(Fence { writable, hidden, ..Fence::default() });
    }

    /// Codex loads the settings only of a project that the user trusts.
    fn trust_copy(&self) {
        configure(&self.rig.home().join(App::Codex.config()), |config| {
            config["projects"][self.copy.to_str().unwrap()]["trust_level"] = "trusted".into();
        });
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

impl App {
    /// As it appears among the tools that the model is offered.
    fn subagent_tool(self) -> &'static str {
        match self {
            Self::Claude | Self::Kimi => r#""name":"Agent""#,
            Self::Codex => "spawn_agent",
            Self::Qwen => r#""name":"agent""#,
            Self::Gemini => r#""name":"invoke_agent""#,
            Self::OpenCode => r#""name":"task""#,
        }
    }
}
