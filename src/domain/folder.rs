//! Where goals run: a git repository, however it is reached, or a plain directory.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder {
    /// The same from every subfolder, link and worktree: the common git directory, or the plain directory.
    pub key: PathBuf,
    /// The top of the checkout that the user was in.
    pub root: PathBuf,
    /// That checkout's own git directory. None for a plain directory.
    pub git_dir: Option<PathBuf>,
}
