//! `leadhand doctor`

use super::{
    Context, Exit,
    show::{self, BAD, FAINT, GOOD, paint},
};
use crate::{
    adapters::{apps, definitions, git, sandbox},
    domain::{refusal::Refusal, request::Flags, text},
};
use serde::Serialize;

#[derive(Serialize)]
struct Examination {
    git: Finding,
    sandbox: Finding,
    daemon: Finding,
    agents: Vec<apps::Examined>,
}

#[derive(Serialize)]
struct Finding {
    found: Option<String>,
    problem: Option<Refusal>,
}

pub async fn run(context: &Context) -> anyhow::Result<Exit> {
    let environment = &context.environment;
    let root = git::locate(&context.directory, environment)
        .await
        .map_or(context.directory.clone(), |folder| folder.root);
    let rules = definitions::load_rules(&root, environment, &Flags::default())?;
    let daemon = context
        .daemon
        .running()
        .await?
        .map(|client| format!("running as process {}", client.identity.pid));
    let examination = Examination {
        git: Finding::of(git::version(environment).await),
        sandbox: Finding::of(
            sandbox::available(environment).map(|kind| kind.to_string()).map_err(Into::into),
        ),
        daemon: Finding::of(Ok(daemon.unwrap_or("not running; any command starts it".into()))),
        agents: apps::examine(&rules.settings, environment).await,
    };
    context.report(&examination, describe)?;
    let works =
        examination.git.problem.is_none() && examination.agents.iter().any(|agent| agent.ready);
    Ok(if works { Exit::Done } else { Exit::Refused })
}

impl Finding {
    fn of(result: anyhow::Result<String>) -> Self {
        let refusal = |error: anyhow::Error| {
            error.downcast().unwrap_or_else(|error| Refusal::new(format!("{error:#}"), ""))
        };
        match result {
            Ok(found) => Self { found: Some(found), problem: None },
            Err(error) => Self { found: None, problem: Some(refusal(error)) },
        }
    }
}

fn describe(Examination { git, sandbox, daemon, agents }: &Examination) -> String {
    let row = |name: &str, found: String, problem: &Option<Refusal>| match problem {
        None => format!("{} {name:10} {found}", paint(GOOD, "✓")),
        Some(Refusal { reason, fix }) => format!(
            "{} {name:10} {}\n{:13}{}",
            paint(BAD, "✗"),
            text::line(reason, 300),
            "",
            paint(FAINT, &text::line(fix, 300))
        ),
    };
    let basics = [("git", git), ("sandbox", sandbox), ("daemon", daemon)];
    let basics = basics.map(|(name, finding)| {
        row(name, finding.found.clone().unwrap_or_default(), &finding.problem)
    });
    let agents = agents.iter().map(|apps::Examined { name, inspection, .. }| {
        let can = serde_json::json!(inspection.capabilities);
        let can = can
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, can)| **can == true)
            .map(|(what, _)| what.replace('_', " "));
        let facts = [
            inspection.version.as_ref().map(|version| text::line(version, 80)),
            inspection.logged_in.map(|_| "logged in".into()),
            Some(format!("billing {}", show::name(&inspection.billing))),
            Some(text::some_of(can, 20)).filter(|can| !can.is_empty()),
        ];
        row(name, facts.into_iter().flatten().collect::<Vec<_>>().join(" · "), &inspection.problem)
    });
    basics.into_iter().chain(agents).collect::<Vec<_>>().join("\n")
}
