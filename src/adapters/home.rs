//! The state folder, and where things are in it.

use crate::domain::ids::{GoalId, StepId};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(root: PathBuf) -> Self {
        Self(root)
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("state.db")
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
