//! A fence made of the kernel's own access rules, which need no program and no privilege.

use super::needs;
use crate::{
    adapters::files,
    domain::fence::{Reach, Zones},
};
use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError,
};
use std::{io, path::Path, sync::LazyLock, thread};

/// Linux 6.2. Before it, any file could be truncated.
const OLDEST: ABI = ABI::V3;

/// Written to by ordinary programs, and no files in the usual sense.
const DEVICES: &[&str] = &[
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/shm",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
    "/proc",
];

pub fn works() -> bool {
    static WORKS: LazyLock<bool> = LazyLock::new(|| ruleset().is_ok());
    *WORKS
}

/// Calls `spawn` on a thread that has given up all that lies outside the zones. Its children inherit that.
pub fn within<T: Send>(
    zones: &Zones,
    spawn: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    let fenced = || {
        rules(zones).and_then(RulesetCreated::restrict_self).map_err(io::Error::other)?;
        spawn()
    };
    thread::scope(|scope| scope.spawn(fenced).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn reading() -> BitFlags<AccessFs> {
    AccessFs::ReadFile | AccessFs::ResolveUnix
}

fn ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(OLDEST))?
        // Only newer kernels can refuse a socket.
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(reading())?
        .create()
}

fn rules(zones: &Zones) -> Result<RulesetCreated, RulesetError> {
    let mut all = Zones::from([("/".into(), Reach::Read)]);
    let devices = DEVICES.iter().map(Into::into).chain(needs::special_devices());
    all.extend(devices.map(|device| (device, Reach::Write)).chain(zones.clone()));

    let mut ruleset = ruleset()?;
    for (least, rights) in [(Reach::Read, reading()), (Reach::Write, AccessFs::from_write(OLDEST))]
    {
        let (open, closed): (Vec<_>, Vec<_>) = all.iter().partition(|(_, reach)| **reach >= least);
        for (path, _) in open {
            let closed = closed.iter().map(|(closed, _)| closed.as_path());
            let inside: Vec<_> = closed.filter(|closed| closed.starts_with(path)).collect();
            allow(&mut ruleset, path, rights, &inside)?;
        }
    }
    Ok(ruleset)
}

/// A rule covers all that is under its path, so to leave something out takes a rule for each neighbour.
fn allow(
    ruleset: &mut RulesetCreated,
    path: &Path,
    rights: BitFlags<AccessFs>,
    closed: &[&Path],
) -> Result<(), RulesetError> {
    if !closed.iter().any(|closed| closed.starts_with(path)) {
        if let Ok(opened) = PathFd::new(path) {
            ruleset.add_rule(PathBeneath::new(opened, rights))?;
        }
    } else if !closed.contains(&path) {
        // A link is judged by where it leads.
        let is_real =
            |entry: &std::fs::DirEntry| entry.file_type().is_ok_and(|it| !it.is_symlink());
        for entry in files::entries(path).filter(is_real) {
            allow(ruleset, &entry.path(), rights, closed)?;
        }
    }
    Ok(())
}
