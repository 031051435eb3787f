//! The state folder, and where things are in it.

use crate::domain::{
    ids::{GoalId, StepId},
    refusal::Refusal,
};
use anyhow::Context;
use etcetera::{BaseStrategy, base_strategy::Xdg};
use std::{
    env, fs, io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{self, Path, PathBuf},
};

/// Names the state folder.
pub const VARIABLE: &str = "LEADHAND_HOME";

const PRIVATE: u32 = 0o700;
/// Marks a folder that is meant to be shared, such as /tmp.
const STICKY: u32 = 0o1000;

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(root: PathBuf) -> Self {
        Self(root)
    }

    /// The state folder that this process is told to use. It may not exist yet.
    pub fn locate() -> anyhow::Result<Self> {
        if let Some(root) = env::var_os(VARIABLE).filter(|root| !root.is_empty()) {
            return Ok(Self(path::absolute(root)?));
        }
        let state = Xdg::new().ok().and_then(|folders| folders.state_dir());
        let state = state.with_context(|| format!("there is no home folder: set {VARIABLE}"))?;
        Ok(Self(path::absolute(state.join("leadhand"))?))
    }

    /// Makes the folder and closes it to other users, since whoever reaches its socket can run commands.
    pub fn create(&self) -> Result<Self, Refusal> {
        let create = || {
            fs::DirBuilder::new().recursive(true).mode(PRIVATE).create(&self.0)?;
            let found = fs::metadata(&self.0)?;
            if found.uid() != rustix::process::geteuid().as_raw() || found.mode() & STICKY != 0 {
                return Err(io::Error::other("it is shared, or belongs to another user"));
            }
            if found.mode() & 0o777 != PRIVATE {
                fs::set_permissions(&self.0, fs::Permissions::from_mode(PRIVATE))?;
            }
            self.0.canonicalize()
        };
        create().map(Self).map_err(|error| {
            Refusal::new(
                format!("cannot keep state in {}: {error}", self.0.display()),
                format!("Set {VARIABLE} to a folder of your own."),
            )
        })
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("state.db")
    }

    pub fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    /// Holds one folder of copies for each of the user's folders.
    pub fn copies(&self) -> PathBuf {
        self.0.join("copies")
    }

    pub fn goal(&self, goal: &GoalId) -> PathBuf {
        self.0.join("goals").join(&**goal)
    }

    pub fn steps(&self, goal: &GoalId) -> PathBuf {
        self.goal(goal).join("steps")
    }

    pub fn step(&self, goal: &GoalId, step: &StepId) -> PathBuf {
        self.steps(goal).join(&**step)
    }
}
