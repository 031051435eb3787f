//! Publishing a goal through git and `gh`. Nothing here asks a question, and all is safe to repeat.

mod gh;
mod pull_request;
mod site;

pub use crate::domain::github::{Delivered, Delivery, PullRequest};

use super::git::{Remote, Repo};
use crate::domain::{environment::Environment, github::is_same_account, refusal::Refusal, text};
use anyhow::Result;
use gh::Gh;
use site::Site;
use std::path::Path;

/// Refuses now what [`deliver`] would refuse after the money is spent.
pub async fn preflight(
    repo: &Repo,
    env: &Environment,
    target: Option<&str>,
    account: Option<&str>,
    wants_pr: bool,
) -> Result<()> {
    let Cleared { remote, .. } = clear(repo, env, target, account, wants_pr).await?;
    let has_target = remote.has_branch(target.unwrap_or("HEAD")).await?;
    match target.filter(|_| wants_pr && !has_target && remote.upstream.is_none()) {
        Some(target) => Err(Refusal::new(
            format!("a pull request needs {target} on {}, and it is not there", remote.name),
            format!("Run `git push {} {target}` first.", remote.name),
        )
        .into()),
        None => Ok(()),
    }
}

/// Checks the account, pushes the commit and its notes, and opens or updates the pull request.
pub async fn deliver(repo: &Repo, env: &Environment, delivery: &Delivery) -> Result<Delivered> {
    let (target, account) = (delivery.target.as_deref(), delivery.account.as_deref());
    let Cleared { remote, site, pusher } =
        clear(repo, env, target, account, delivery.pull_request.is_some()).await?;
    remote.push_branch(delivery).await?;
    // Some servers take only branches and tags.
    let warning = remote.push_notes(delivery).await.err().map(|error| {
        let why = text::line(&env.secrets().mask(&error.to_string()), 400);
        format!("The proof's notes were not pushed: {why}")
    });
    let mut url = None;
    if let Some((site, wanted)) = site.zip(delivery.pull_request.as_ref()) {
        let wanted = wanted.fit_to_send(&env.secrets());
        url = Some(pull_request::offer(&Gh::find(env)?, &site, delivery, &wanted).await?);
    }
    Ok(Delivered { pushed_as: pusher, remote: remote.name, url, warning })
}

/// An issue's title and body, as a goal's text.
pub async fn issue(folder_root: &Path, env: &Environment, number: u64) -> Result<String> {
    let issue = Gh::find(env)?.issue(folder_root, number).await?;
    let part = |name: &str| text::plain(issue[name].as_str().unwrap_or_default()).into_owned();
    Ok(format!("{}\n\n{}", part("title").trim(), part("body")).trim_end().to_owned())
}

/// A remote on which nobody but the chosen account would act.
struct Cleared {
    remote: Remote,
    site: Option<Site>,
    pusher: Option<String>,
}

async fn clear(
    repo: &Repo,
    env: &Environment,
    target: Option<&str>,
    account: Option<&str>,
    wants_pr: bool,
) -> Result<Cleared> {
    let mut remote = repo.remote(env, target).await?;
    let Some(site) = Site::of(&remote, env).await else {
        if wants_pr || account.is_some() {
            let fix = "For GitHub Enterprise, run `gh auth login --hostname HOST`. \
                Elsewhere, use `--deliver push` with no `github_account`.";
            let reason = format!("the remote {} is not a repository on GitHub", remote.name);
            return Err(Refusal::new(reason, fix).into());
        }
        return Ok(Cleared { remote, site: None, pusher: None });
    };
    let pusher = match site.pusher(&mut remote, env).await {
        Err(_) if account.is_none() => None,
        pusher => Some(pusher?),
    };
    if let Some(pusher) = &pusher {
        let fix = "Sign git in as that account (with gh: `gh auth switch`, `gh auth setup-git`)";
        require(account, "git would push", pusher, fix)?;
    }
    if wants_pr {
        let author = Gh::find(env)?.login(&site.host, None).await?;
        let fix = "Run `gh auth switch`, or set GH_TOKEN to that account's token";
        require(account, "gh would open the pull request", &author, fix)?;
    }
    Ok(Cleared { remote, site: Some(site), pusher })
}

fn require(account: Option<&str>, action: &str, actor: &str, fix: &str) -> Result<(), Refusal> {
    match account.filter(|account| !is_same_account(account, actor)) {
        Some(account) => Err(Refusal::new(
            format!("this folder's GitHub account is {account}, but {action} as {actor}"),
            format!("{fix}, or change `github_account`."),
        )),
        None => Ok(()),
    }
}
