//! Whether an agent could start work now. Finding out spends no turn.

use super::{base_command, find, names};
use crate::domain::{environment::Environment, refusal::Refusal, settings::Agent, text};
use std::{process::Stdio, time::Duration};

const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct LoginProbe {
    /// The app exits 0 on these if it is logged in.
    pub arguments: &'static [&'static str],
    pub fix: &'static str,
}

pub async fn readiness(agent: &Agent, environment: &Environment) -> Result<(), Refusal> {
    let name = &agent.app;
    let app = find(name).ok_or_else(|| {
        let fix = format!("Set `app` to one of {}.", text::some_of(names(), usize::MAX));
        Refusal::new(format!("there is no app called `{name}`"), fix)
    })?;
    let command = base_command(app, agent, environment).ok_or_else(|| {
        let fix = "Give it one, as in `command = [\"./agent.sh\"]`.";
        Refusal::new(format!("an agent with `app = \"{name}\"` names no program"), fix)
    })?;

    let program = command.get_program().to_string_lossy().into_owned();
    if which::which_in(&program, environment.get("PATH"), "/").is_err() {
        let fix = match app.package().filter(|_| agent.command.is_empty()) {
            Some(package) => format!("Install it with `{}`.", package.install),
            None => "Correct the agent's `command`, or make the file executable.".to_owned(),
        };
        let lack =
            if program.contains('/') { "is not an executable file" } else { "is not on PATH" };
        return Err(Refusal::new(format!("`{program}` {lack}"), fix));
    }

    let Some(probe) = app.login_probe(environment) else { return Ok(()) };
    let mut command = tokio::process::Command::from(command);
    command.args(probe.arguments).current_dir("/").stdin(Stdio::null()).kill_on_drop(true);
    let asked = format!("`{program} {}`", probe.arguments.join(" "));
    let by_hand = format!("Run {asked} yourself to see what is wrong.");
    match tokio::time::timeout(PATIENCE, command.output()).await {
        Ok(Ok(output)) if output.status.success() => Ok(()),
        Ok(Ok(output)) => {
            let said = [output.stdout, output.stderr].concat();
            let said =
                text::line(&environment.secrets().mask(&String::from_utf8_lossy(&said)), 100);
            Err(Refusal::new(format!("{name} is not logged in: {asked} says {said}"), probe.fix))
        }
        Ok(Err(error)) => Err(Refusal::new(format!("cannot run {asked}: {error}"), by_hand)),
        Err(_) => Err(Refusal::new(format!("{asked} gave no answer in {PATIENCE:?}"), by_hand)),
    }
}
