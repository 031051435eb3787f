//! Asking a program something outside a step: briefly, and leaving nothing running.

use crate::domain::{environment::Environment, text};
use anyhow::{Context, Result, anyhow};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use std::{
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Child,
};

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Probe {
    child: Child,
    group: Group,
    /// The command line, to name it by.
    pub asked: String,
}

pub struct Answer {
    pub succeeded: bool,
    pub output: String,
    pub errors: String,
}

/// Many apps are launchers, whose death alone would leave the real program running.
struct Group(Option<Pid>);

impl Probe {
    pub fn start(command: Command, directory: &Path) -> Result<Self> {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
        let asked = format!("`{}`", words.join(" "));
        let mut command = tokio::process::Command::from(command);
        command.current_dir(directory).env("PWD", directory).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.spawn().with_context(|| format!("cannot run {asked}"))?;
        let group = Group(child.id().and_then(|id| Pid::from_raw(id as i32)));
        Ok(Self { child, group, asked })
    }

    pub async fn finish(self) -> Result<Answer> {
        let Self { child, group: _group, asked } = self;
        let output = patiently(&asked, async { Ok(child.wait_with_output().await?) }).await?;
        let words = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let succeeded = output.status.success();
        Ok(Answer { succeeded, output: words(&output.stdout), errors: words(&output.stderr) })
    }

    /// Sends each request as a line, and returns the first message that `read` makes something of.
    pub async fn converse<T>(
        mut self,
        requests: &[Value],
        read: fn(&Value) -> Option<T>,
    ) -> Result<T> {
        let pipes = self.child.stdin.as_mut().zip(self.child.stdout.as_mut());
        let (input, output) = pipes.expect("a probe has pipes");
        patiently(&self.asked, async {
            let lines: String = requests.iter().map(|request| format!("{request}\n")).collect();
            input.write_all(lines.as_bytes()).await?;
            let mut lines = BufReader::new(output).lines();
            while let Some(line) = lines.next_line().await? {
                if let Some(answer) = read(&serde_json::from_str(&line).unwrap_or_default()) {
                    return Ok(answer);
                }
            }
            Err(anyhow!("it ended"))
        })
        .await
    }
}

impl Answer {
    /// All that it said, fit for a message.
    pub fn summary(&self, environment: &Environment) -> String {
        text::line(&environment.secrets().mask(&format!("{} {}", self.output, self.errors)), 100)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

async fn patiently<T>(asked: &str, answer: impl Future<Output = Result<T>>) -> Result<T> {
    let answer = tokio::time::timeout(PATIENCE, answer).await;
    answer
        .unwrap_or_else(|_| Err(anyhow!("it took over {PATIENCE:?}")))
        .with_context(|| format!("{asked} gave no answer"))
}
