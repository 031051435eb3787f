//! Having the operating system hold a process, and all that it starts, to a fence.

#[cfg(target_os = "linux")]
mod bubblewrap;
#[cfg(target_os = "linux")]
mod landlock;
mod needs;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod platform;

pub use needs::for_builds;
pub use platform::{Enclosure, available};

use serde::{Deserialize, Serialize};
use std::{fmt, io, path::Path, process::Command};

/// What enforces a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Bubblewrap,
    Landlock,
    Seatbelt,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "Landlock",
            Self::Seatbelt => "Seatbelt",
        })
    }
}

/// Has `wrapper` run `command`, which inherits no variables, in its directory.
fn wrap(mut wrapper: Command, command: &Command) -> io::Result<Command> {
    let directory = command.get_current_dir().unwrap_or(Path::new("/"));
    let variables = || command.get_envs().filter_map(|(name, value)| Some((name, value?)));
    // The wrapper's own exit status would hide that the program is missing.
    if let Some((_, path)) = variables().find(|(name, _)| *name == "PATH") {
        which::which_in(command.get_program(), Some(path), directory).map_err(io::Error::other)?;
    }
    wrapper.arg("--").arg(command.get_program()).args(command.get_args());
    wrapper.env_clear().envs(variables()).current_dir(directory);
    Ok(wrapper)
}
