//! Which repository on GitHub a remote is, and whom GitHub would take a push to it for.

use super::gh::Gh;
use crate::{
    adapters::git::{Output, Program, Remote},
    domain::{
        environment::Environment,
        github::{Address, greeted, known_host},
        refusal::Refusal,
        text,
    },
};
use anyhow::{Context, Result};
use std::{path::Path, time::Duration};

const SSH_PATIENCE: Duration = Duration::from_secs(60);

pub struct Site {
    pub host: String,
    /// Of the repository that is pushed to.
    pub owner: String,
    /// `owner/name` of the one that takes the pull request. They differ for a fork.
    pub repository: String,
    /// `None` if the user's rules send the push somewhere else than GitHub.
    direct: Option<Address>,
}

impl Site {
    pub async fn of(remote: &Remote, env: &Environment) -> Option<Self> {
        let actual = Address::parse(&remote.url);
        for (address, is_direct) in [(&actual, true), (&remote.written, false)] {
            if let Some(address) = address
                && let Some(own) = address.repository()
                && let Some(host) = host_of(address, remote, env).await
            {
                let upstream = remote.upstream.as_ref().and_then(Address::repository);
                let (owner, name) = upstream.unwrap_or(own);
                let (repository, direct) =
                    (format!("{owner}/{name}"), is_direct.then(|| address.clone()));
                return Some(Self { host, owner: own.0.to_owned(), repository, direct });
            }
        }
        None
    }

    /// Where git has no password of its own, it is given gh's.
    pub async fn pusher(&self, remote: &mut Remote, env: &Environment) -> Result<String> {
        let address = match &self.direct {
            Some(address) if !address.is_http() => return greeting(address, remote, env).await,
            address => address,
        };
        let (gh, mut token) = (Gh::find(env)?, None);
        if address.is_some() {
            token = remote.settle_token().await?;
            if token.is_none()
                && let Some(own) = gh.token(&self.host).await
            {
                remote.use_token(&own);
            }
        }
        gh.login(&self.host, token.as_deref()).await
    }
}

async fn host_of(address: &Address, remote: &Remote, env: &Environment) -> Option<String> {
    let mut host = address.host.clone();
    if known_host(&host, env).is_none() && address.scheme == "ssh" {
        // People with two accounts give GitHub two names in SSH's settings.
        let settings = ssh("-G", address, remote, env).await.ok()?.stdout;
        let settings = String::from_utf8_lossy(&settings);
        let real = settings.lines().find_map(|line| line.strip_prefix("hostname "));
        host = real.map_or(host, str::to_owned);
    }
    match known_host(&host, env) {
        None => Gh::find(env).ok()?.knows(&host).await.then_some(host),
        known => known,
    }
}

async fn greeting(address: &Address, remote: &Remote, env: &Environment) -> Result<String> {
    let said = ssh("-T", address, remote, env).await?.stderr;
    let name = greeted(&said).ok_or_else(|| {
        Refusal::new(
            format!(
                "cannot tell whom SSH signs in to {} as: {}",
                address.host,
                text::line(&said, 300)
            ),
            format!("See that `ssh -T git@{}` greets you without asking anything.", address.host),
        )
    })?;
    Ok(name.to_owned())
}

async fn ssh(mode: &str, address: &Address, remote: &Remote, env: &Environment) -> Result<Output> {
    let shell = Program::named("sh", env).context("sh is not on PATH")?;
    let user = address.user.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
    let script = format!("{} \"$@\"", remote.ssh_command());
    let run = shell.within(Path::new("/")).args(["-c", &script, "ssh", mode]);
    let run = run.args(address.port.iter().flat_map(|port| ["-p", port]));
    run.args(["--", &(user + &address.host)]).patience(SSH_PATIENCE).output().await
}
