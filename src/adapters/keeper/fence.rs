//! Completing a step's fence with what the step, its app and its build need.

use super::{folder::StepFolder, shims::Shims};
use crate::{
    adapters::{apps, sandbox},
    domain::{
        environment::Environment,
        fence::{Fence, Reach, Zones},
        step::{Permission, Program, StepSpec},
    },
};
use std::{
    fs, io,
    path::{Path, PathBuf},
};

pub fn zones(
    given: &Fence,
    spec: &StepSpec,
    folder: &StepFolder,
    shims: Option<&Shims>,
    env: &Environment,
) -> io::Result<Zones> {
    let directory = spec.directory.canonicalize()?;
    let mut fence = given.clone();
    fence.writable.iter().for_each(|granted| create(granted));
    fence.writable.extend(sandbox::for_builds(env));
    fence.writable.push(folder.artifacts());
    fence.readable.push(folder.path().to_owned());
    if let Some(shims) = shims {
        fence.writable.push(shims.record());
        fence.readable.push(shims.program.clone());
    }
    let mut only_reads = false;
    if let Program::Agent(call) = &spec.program {
        let state = apps::state(&call.agent.app, env);
        if !apps::needs_command(&call.agent.app) {
            // An empty file of settings would be a broken one.
            state.iter().filter(|path| path.extension().is_none()).for_each(|path| create(path));
        }
        fence.writable.extend(state);
        // The user may keep the agent's own script, or a tool server's, in their checkout.
        let servers = call.connections.values().flat_map(|connection| &connection.command);
        let words = call.agent.command.iter().chain(servers).map(PathBuf::from);
        fence.readable.extend(words.filter(|word| word.is_absolute() && word.is_file()));
        only_reads = call.permission == Permission::ReadOnly;
    }

    let mut zones = fence.zones(|path| path.canonicalize().ok());
    // To hide a repository of dotfiles would be to hide all that the user has installed.
    let home = env.get("HOME").and_then(|home| Path::new(home).canonicalize().ok());
    for (path, reach) in &mut zones {
        let holds_home = home.as_ref().is_some_and(|home| home.starts_with(path));
        if (*reach == Reach::Hidden && holds_home) || (only_reads && *path == directory) {
            *reach = Reach::Read;
        }
    }
    Ok(zones)
}

/// Only what exists can be opened to a step. A name with an extension is taken for a file's.
fn create(path: &Path) {
    if path.symlink_metadata().is_err() {
        let _ = match path.extension().and(path.parent()) {
            Some(parent) => fs::create_dir_all(parent).and_then(|()| fs::write(path, "")),
            None => fs::create_dir_all(path),
        };
    }
}
