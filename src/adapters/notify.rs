//! Sends a notice to the desktop, a webhook and the user's command. A failure is a line in the log, and no more.

use super::config;
use crate::domain::{environment::Environment, notice::Notice};
use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;
use std::{process::Stdio, time::Duration};
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

const PATIENCE: Duration = Duration::from_secs(10);

/// A program, and what it is given on standard input.
type Way = (Command, String);

/// The settings are read now, so that a webhook is never stored with a goal, and a new one serves running goals.
pub async fn send(notice: Notice, environment: &Environment) {
    let settings = config::notify(environment).unwrap_or_else(|_| {
        // The reason may quote the webhook's address.
        tracing::warn!("the configuration has a mistake, so only the desktop is notified");
        Default::default()
    });
    let secrets = environment.secrets();
    let mask = |words: &str| secrets.mask(words).into_owned();
    let notice = Notice { title: mask(&notice.title), message: mask(&notice.message), ..notice };
    let ways = [
        ("desktop", settings.desktop.then(|| desktop(&notice))),
        ("webhook", settings.webhook.map(|url| webhook(&url, &notice))),
        ("command", settings.command.map(|script| command(&script, &notice))),
    ];
    let goal = &notice.goal;
    let tries = ways.into_iter().map(async |(name, way)| {
        if let Some(way) = way
            && let Err(error) = run(way, environment).await
        {
            tracing::warn!(%goal, way = name, "a notification failed: {error:#}");
        }
    });
    futures::future::join_all(tries).await;
}

fn desktop(notice: &Notice) -> Way {
    let mut program;
    if cfg!(target_os = "macos") {
        program = Command::new("osascript");
        let show = "display notification (item 2 of argv) with title (item 1 of argv)";
        program.args(["-e", "on run argv", "-e", show, "-e", "end run"]);
        program.args([&notice.title, &notice.message]);
    } else {
        program = Command::new("notify-send");
        // In the body, notify-send reads backslash escapes and the desktop reads markup.
        let body = without_markup(&notice.message).replace('\\', r"\\");
        program.args(["--app-name=leadhand", "--", &notice.title, &body]);
    }
    (program, String::new())
}

/// One request suits all: Slack shows `text`, and the headers have ntfy show `title` and `message`.
fn webhook(url: &str, notice: &Notice) -> Way {
    let Notice { goal, event, title, message } = notice;
    let text = without_markup(&format!("{title}\n{message}"));
    let body = json!({"event": event, "goal": goal, "title": title, "message": message,
                      "text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
    let options = [
        ("url", url),
        ("header", "Content-Type: application/json"),
        ("header", "X-Template: yes"),
        ("header", "X-Title: {{.title}}"),
        ("header", "X-Message: {{.message}}"),
        ("data-raw", &body.to_string()),
    ];
    let quoted = |value: &str| value.replace('\\', r"\\").replace('"', "\\\"");
    let lines = options.iter().map(|(name, value)| format!("{name} = \"{}\"\n", quoted(value)));
    let mut program = Command::new("curl");
    program.args(["--disable", "--silent", "--fail", "--globoff", "--config", "-"]);
    (program, lines.collect())
}

fn command(script: &str, notice: &Notice) -> Way {
    let Notice { goal, event, title, message } = notice;
    let mut program = Command::new("sh");
    program.args(["-c", script]).env("LEADHAND_GOAL", &**goal).env("LEADHAND_EVENT", event);
    program.env("LEADHAND_TITLE", title).env("LEADHAND_MESSAGE", message);
    (program, format!("{title}\n{message}\n"))
}

/// Slack and the desktop escape the same three characters.
fn without_markup(words: &str) -> String {
    words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// What the program prints is dropped, since it may name the webhook.
async fn run((mut program, input): Way, environment: &Environment) -> Result<()> {
    let own =
        program.as_std().get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
    let own: Vec<(std::ffi::OsString, std::ffi::OsString)> = own.collect();
    program.env_clear().envs(&environment.0).envs(own).process_group(0);
    program.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let name = program.as_std().get_program().to_string_lossy().into_owned();
    let mut child = program.spawn().with_context(|| format!("cannot run {name}"))?;
    let (mut pipe, group) = (child.stdin.take().expect("it is piped"), child.id());
    let ended = timeout(PATIENCE, async {
        // It need not read what it is given.
        _ = pipe.write_all(input.as_bytes()).await;
        drop(pipe);
        child.wait().await
    });
    let Ok(status) = ended.await else {
        _ = group
            .and_then(|id| Pid::from_raw(id as i32))
            .map(|id| kill_process_group(id, Signal::KILL));
        anyhow::bail!("{name} took over {PATIENCE:?}");
    };
    let status = status?;
    ensure!(status.success(), "{name} ended with {status}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_program_that_hangs_is_given_up() {
        let mut program = Command::new("sh");
        program.args(["-c", "sleep 600"]);
        let environment = Environment::from_iter([("PATH", "/usr/bin:/bin")]);
        let error = run((program, String::new()), &environment).await.unwrap_err();
        assert_eq!(error.to_string(), "sh took over 10s");
    }
}
