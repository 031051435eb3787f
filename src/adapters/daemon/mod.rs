//! The daemon as a process: one for each state folder, started by whoever needs it first.
//!
//! Two file locks decide that. The daemon holds its [`Seat`] for life. Whoever starts, replaces or
//! stops a daemon holds the [`Turn`] meanwhile, so a wait for the seat is only ever a wait for a
//! daemon that is on its way out.

mod log;
pub mod socket;

pub use log::keep_log;

use super::home::{self, Home};
use crate::domain::refusal::Refusal;
use anyhow::{Context, anyhow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
    process::Stdio,
    time::{Duration, SystemTime},
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

/// How long a daemon may take to start, to answer or to leave.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Steps get their client's environment, so the daemon keeps only what describes the machine.
const KEPT_VARIABLES: &[&str] = &["PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR", "TZ"];
const KEPT_PREFIXES: &[&str] = &["LEADHAND_", "XDG_", "LC_", "DBUS_", "RUST_BACKTRACE"];

/// This binary, as it was found when the process began: an upgrade may replace the file later.
#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    pub build: Build,
}

/// Orders binaries by release, and builds of one release by their files' age.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Build {
    #[schemars(with = "String")]
    pub version: semver::Version,
    #[schemars(with = "String")]
    pub built: jiff::Timestamp,
}

impl Program {
    pub fn current() -> anyhow::Result<Self> {
        let path = env::current_exe().context("cannot find leadhand's own program")?;
        let modified: SystemTime = fs::metadata(&path)?.modified()?;
        let version = env!("CARGO_PKG_VERSION").parse()?;
        Ok(Self { path, build: Build { version, built: modified.try_into()? } })
    }
}

/// The right to start, replace or stop the daemon.
pub struct Turn(File);

impl Turn {
    pub async fn wait(home: &Home) -> anyhow::Result<Self> {
        lock(home.create()?.root().join("turn.lock")).await.map(Self)
    }

    /// Starts a daemon in the background, and returns once it has said that it is ready.
    pub async fn start_daemon(&self, home: &Home, program: &Program) -> anyhow::Result<()> {
        // A pipe left open in the daemon would hold up whoever waits for its end.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        let kept = env::vars_os().filter(|(name, _)| {
            let name = name.to_str().unwrap_or_default();
            KEPT_VARIABLES.contains(&name) || KEPT_PREFIXES.iter().any(|p| name.starts_with(p))
        });
        let mut daemon = Command::new(&program.path)
            .args(["serve", "--background"])
            .env_clear()
            .envs(kept)
            .env(home::VARIABLE, home.root())
            .current_dir("/")
            // Sharing the lock keeps the turn held until the daemon is ready, even if we die.
            .stdin(self.0.try_clone()?)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .with_context(|| format!("cannot start {}", program.path.display()))?;
        let mut lines = BufReader::new(daemon.stdout.take().expect("it is piped")).lines();
        let failure = match lines.next_line().await? {
            Some(line) => match serde_json::from_str(&line)? {
                Start::Ready => return Ok(()),
                Start::Refused(refusal) => return Err(refusal.into()),
                Start::Failed(cause) => anyhow!(cause),
            },
            None => anyhow!("{}; its log is in {}", daemon.wait().await?, home.logs().display()),
        };
        Err(failure.context("the daemon could not start"))
    }
}

/// Held by the one daemon of a state folder.
pub struct Seat(File);

impl Seat {
    pub async fn wait(home: &Home) -> anyhow::Result<Self> {
        lock(home.root().join("daemon.lock")).await.map(Self)
    }

    /// Only the end of the process frees the seat, so that two daemons never overlap.
    pub fn keep_for_life(self) {
        std::mem::forget(self.0);
    }
}

async fn lock(path: PathBuf) -> anyhow::Result<File> {
    let failed = || format!("cannot lock {}", path.display());
    let file = File::options().append(true).create(true).open(&path).with_context(failed)?;
    if file.try_lock().is_ok() {
        return Ok(file);
    }
    let locked = tokio::task::spawn_blocking(move || file.lock().map(|()| file));
    let locked = tokio::time::timeout(PATIENCE, locked).await;
    let locked = locked.map_err(|_| anyhow!("another leadhand process does not let go of it"));
    locked.with_context(failed)??.with_context(failed)
}

/// The one line that a background daemon prints.
#[derive(Serialize, Deserialize)]
enum Start {
    Ready,
    Refused(Refusal),
    Failed(String),
}

/// Leaves the terminal's session, whose signals are not meant for the daemon.
pub fn leave_session() -> io::Result<()> {
    Ok(rustix::process::setsid().map(drop)?)
}

/// Tells [`Turn::start_daemon`] how the start went, and lets go of its pipe and its lock.
pub fn report_start(failure: Option<&anyhow::Error>) -> io::Result<()> {
    let start = match failure {
        None => Start::Ready,
        Some(error) => match error.downcast_ref::<Refusal>() {
            Some(refusal) => Start::Refused(refusal.clone()),
            None => Start::Failed(format!("{error:#}")),
        },
    };
    if let Err(error) = writeln!(io::stdout(), "{}", serde_json::to_string(&start)?) {
        tracing::info!(%error, "the command that started the daemon has left");
    }
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    Ok(rustix::stdio::dup2_stdout(&null)?)
}
