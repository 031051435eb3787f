//! Where a command runs, and how it speaks.

use super::Exit;
use crate::{
    adapters::{daemon::Program, home::Home, system},
    api::{
        client::{Client, Daemon},
        wire::GoalQuery,
    },
    domain::{environment::Environment, refusal::Refusal, status::Status},
};
use anyhow::Result;
use serde::Serialize;
use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
};

pub struct Context {
    pub directory: PathBuf,
    pub json: bool,
    /// Lines of progress instead of the live view.
    pub plain: bool,
    pub environment: Environment,
    pub daemon: Daemon,
}

#[derive(clap::Args)]
pub struct GoalArg {
    /// An id or its start; by default the folder's one likely goal
    pub goal: Option<String>,
}

impl Context {
    /// As in git, each `-C` starts from the one before.
    pub fn new(directories: &[PathBuf], json: bool) -> Result<Self> {
        let named = directories.iter().fold(PathBuf::from("."), |so_far, next| so_far.join(next));
        let refuse = |why: &dyn std::fmt::Display| {
            Refusal::new(
                format!("Cannot work in {}: {why}", named.display()),
                "Name a directory with -C",
            )
        };
        let directory = named.canonicalize().map_err(|error| refuse(&error))?;
        if !directory.is_dir() || directory.to_str().is_none() {
            return Err(refuse(&"it is not a directory with a UTF-8 path").into());
        }
        let daemon = Daemon { home: Home::locate()?, program: Program::current()? };
        Ok(Self { directory, json, plain: false, environment: system::own_environment(), daemon })
    }

    pub async fn goal(&self, GoalArg { goal }: GoalArg) -> Result<(Client, Status)> {
        let client = self.daemon.connect().await?;
        let goal = client
            .find_goal(&GoalQuery { directory: self.directory.clone(), prefix: goal })
            .await?;
        Ok((client, goal))
    }

    /// Whether a person is there to read and to answer.
    pub fn has_terminal(&self) -> bool {
        !self.json && io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    /// Whether the live view can be shown, and is wanted.
    pub fn has_screen(&self) -> bool {
        self.has_terminal()
            && !self.plain
            && self.environment.get("TERM") != Some("dumb")
            && crossterm::terminal::window_size().is_ok_and(|size| size.columns > 0)
    }

    pub fn print(&self, line: &str) -> Result<()> {
        Ok(writeln!(anstream::stdout(), "{line}")?)
    }

    /// Prints `value` as JSON or as `words` have it.
    pub fn report<T: Serialize>(
        &self,
        value: &T,
        words: impl FnOnce(&T) -> String,
    ) -> Result<Exit> {
        match self.json {
            true => writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?,
            false => self.print(&words(value))?,
        }
        Ok(Exit::Done)
    }

    pub fn confirm(&self, question: &str) -> Result<bool> {
        write!(anstream::stdout(), "{question} [y/N] ")?;
        io::stdout().flush()?;
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
    }
}
