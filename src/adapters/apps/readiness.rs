//! Whether an agent could start work now, and what it could do. Finding out spends no turn.

use super::{App, base_command, find, names, probe::Probe};
use crate::domain::{
    environment::Environment,
    refusal::Refusal,
    settings::Agent,
    text,
    usage::{Billing, Capabilities},
};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    pub app: String,
    pub found: Option<PathBuf>,
    pub version: Option<String>,
    /// `None` if only a turn can tell. An expired login counts as one.
    pub logged_in: Option<bool>,
    pub billing: Billing,
    /// As they are for this agent and its login.
    pub capabilities: Capabilities,
    /// Why the agent is not ready.
    pub problem: Option<Refusal>,
}

/// What an app's files and variables show of its login.
pub(super) enum Login {
    Present(Billing),
    Absent {
        fix: String,
    },
    Unknown,
    /// The app is logged in if it exits 0 on `arguments`, and `read` makes something of its words.
    Ask {
        arguments: &'static [&'static str],
        read: fn(&str) -> Option<Billing>,
        fix: &'static str,
    },
}

pub async fn readiness(agent: &Agent, environment: &Environment) -> Result<Billing, Refusal> {
    let installed = Installed::find(agent, environment)?;
    Ok(installed.login().await?.unwrap_or_default())
}

pub async fn inspect(agent: &Agent, environment: &Environment) -> Inspection {
    let mut inspection = Inspection { app: agent.app.clone(), ..Inspection::default() };
    match Installed::find(agent, environment) {
        Err(refusal) => inspection.problem = Some(refusal),
        Ok(installed) => {
            let (version, login) = tokio::join!(installed.version(), installed.login());
            inspection.logged_in = login.as_ref().map_or(Some(false), |login| login.map(|_| true));
            inspection.billing = login.clone().ok().flatten().unwrap_or_default();
            inspection.problem = login.err();
            (inspection.found, inspection.version) = (Some(installed.path), version);
        }
    }
    let capabilities = &mut inspection.capabilities;
    *capabilities =
        find(&agent.app).map_or(*capabilities, |app| app.capabilities(inspection.billing));
    if !agent.usage_command.is_empty() {
        (capabilities.five_hour, capabilities.weekly) = (true, true);
    }
    inspection
}

struct Installed<'a> {
    app: &'static dyn App,
    agent: &'a Agent,
    environment: &'a Environment,
    path: PathBuf,
}

impl<'a> Installed<'a> {
    fn find(agent: &'a Agent, environment: &'a Environment) -> Result<Self, Refusal> {
        let name = &agent.app;
        let app = find(name).ok_or_else(|| {
            let fix = format!("Set `app` to one of {}.", text::some_of(names(), usize::MAX));
            Refusal::new(format!("there is no app called `{name}`"), fix)
        })?;
        let command = base_command(app, agent, environment).ok_or_else(|| {
            let fix = "Give it one, as in `command = [\"./agent.sh\"]`.";
            Refusal::new(format!("an agent with `app = \"{name}\"` names no program"), fix)
        })?;

        let program = command.get_program().to_string_lossy();
        let path = which::which_in(&*program, environment.get("PATH"), "/").map_err(|_| {
            let fix = match app.package().filter(|_| agent.command.is_empty()) {
                Some(package) => format!("Install it with `{}`.", package.install),
                None => "Correct the agent's `command`, or make the file executable.".to_owned(),
            };
            let lack =
                if program.contains('/') { "is not an executable file" } else { "is not on PATH" };
            Refusal::new(format!("`{program}` {lack}"), fix)
        })?;
        Ok(Self { app, agent, environment, path })
    }

    /// `None` if only a turn can tell.
    async fn login(&self) -> Result<Option<Billing>, Refusal> {
        let absent = format!("{} is not logged in", self.app.name());
        let (arguments, read, fix) = match self.app.login(self.environment) {
            Login::Present(billing) => return Ok(Some(billing)),
            Login::Absent { fix } => return Err(Refusal::new(absent, fix)),
            Login::Unknown => return Ok(None),
            Login::Ask { arguments, read, fix } => (arguments, read, fix),
        };
        let unanswered = |error: anyhow::Error| {
            Refusal::new(format!("{error:#}"), "Run it yourself to see what is wrong.")
        };
        let probe = self.ask(arguments).map_err(unanswered)?;
        let asked = probe.asked.clone();
        let answer = probe.finish().await.map_err(unanswered)?;
        let billing = read(&format!("{}\n{}", answer.errors, answer.output));
        billing.filter(|_| answer.succeeded).map(Some).ok_or_else(|| {
            Refusal::new(
                format!("{absent}: {asked} says {}", answer.summary(self.environment)),
                fix,
            )
        })
    }

    /// Only a known app is asked: any other program might take the question for work.
    async fn version(&self) -> Option<String> {
        self.app.package()?;
        let answer = self.ask(&["--version"]).ok()?.finish().await.ok()?;
        let mut words = answer.output.split_whitespace().filter(|_| answer.succeeded);
        let version = words.find(|word| word.starts_with(|first: char| first.is_ascii_digit()))?;
        Some(text::line(version, 40))
    }

    fn ask(&self, arguments: &[&str]) -> anyhow::Result<Probe> {
        let mut command = base_command(self.app, self.agent, self.environment)
            .expect("the program has been found");
        command.args(arguments);
        Probe::start(command, Path::new("/"))
    }
}
