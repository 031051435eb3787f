//! Letting an agent that may write to GitHub push from its copy.

use super::Copy;
use crate::{
    adapters::{files, git::Repo},
    domain::{environment::Environment, refusal::Refusal},
};
use anyhow::Result;
use std::fs;

impl Copy {
    /// Gives the copy's own `.git` the user's remote as `origin`, until the next fill.
    ///
    /// Returns the environment to run the step with: the goal's, and the repository's own ways to sign in.
    pub async fn allow_push(&self, repo: &Repo) -> Result<Environment> {
        let mut env = repo.env().clone();
        let remote = match repo.remote(&env, None).await {
            Err(error) if error.is::<Refusal>() => return Ok(env),
            remote => remote?,
        };
        let url = remote.url.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let origin = format!(
            "[remote \"origin\"]\n\turl = \"{url}\"\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n"
        );
        let config = std::path::Path::new(".git/config");
        anyhow::ensure!(
            !files::is_behind_link(&self.directory, config),
            "the copy's .git is a link"
        );
        files::remove(&self.directory.join(config))?;
        fs::write(self.directory.join(config), repo.config_for_copies() + &origin)?;
        env.0.extend(remote.sign_in_variables().await?);
        Ok(env)
    }
}
