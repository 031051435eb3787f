//! A fence made of mounts. Processes and the network stay shared, so ids and ports mean the same inside.

use super::needs;
use crate::{
    adapters::files,
    domain::{
        environment::Environment,
        fence::{Reach, Zones},
    },
};
use rustix::io::{FdFlags, fcntl_setfd};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    os::{fd::AsRawFd, unix::fs::FileTypeExt},
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, PoisonError},
};

const TMP: &str = "/tmp";

/// What root keeps: enough to build and test, and not enough to change a mount.
const ROOT_POWERS: &[&str] = &[
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_FOWNER",
    "CAP_KILL",
    "CAP_NET_BIND_SERVICE",
    "CAP_SETFCAP",
    "CAP_SETGID",
    "CAP_SETUID",
];

pub fn find(env: &Environment) -> io::Result<PathBuf> {
    which::which_in("bwrap", env.get("PATH"), "/").map_err(io::Error::other)
}

/// Containers and AppArmor may block it. Each program is tried once.
pub fn works(program: &Path) -> bool {
    static TRIED: Mutex<BTreeMap<PathBuf, bool>> = Mutex::new(BTreeMap::new());
    let mut tried = TRIED.lock().unwrap_or_else(PoisonError::into_inner);
    *tried.entry(program.to_owned()).or_insert_with(|| {
        let ran = base(program).args(["/bin/sh", "-c", ":"]).env_clear().output();
        ran.is_ok_and(|output| output.status.success())
    })
}

pub fn wrap(program: &Path, zones: &Zones, command: &Command) -> io::Result<(Command, Report)> {
    let mut wrapper = base(program);
    for device in needs::special_devices() {
        wrapper.arg("--dev-bind-try").args([&device, &device]);
    }
    if !zones.keys().any(|path| Path::new(TMP).starts_with(path)) {
        wrapper.args(["--perms", "1777", "--tmpfs", TMP]);
        for path in wanted_from_tmp(zones, command) {
            wrapper.arg("--ro-bind-try").args([&path, &path]);
        }
    }
    for (path, reach) in zones {
        match reach {
            Reach::Hidden if path.is_dir() => wrapper.arg("--tmpfs").arg(path),
            Reach::Hidden => wrapper.args(["--ro-bind", "/dev/null"]).arg(path),
            Reach::Read => wrapper.arg("--ro-bind").args([path, path]),
            Reach::Write => wrapper.arg("--bind").args([path, path]),
        };
    }
    // Only now, since the mounts inside need their folders made.
    for (path, _) in zones.iter().filter(|(_, reach)| **reach == Reach::Hidden) {
        wrapper.arg("--remount-ro").arg(path);
    }
    let report = Report::create()?;
    wrapper.arg("--json-status-fd").arg(report.0.as_raw_fd().to_string());
    wrapper.arg("--chdir").arg(command.get_current_dir().unwrap_or(Path::new("/")));
    Ok((super::wrap(wrapper, command)?, report))
}

fn base(program: &Path) -> Command {
    let mut wrapper = Command::new(program);
    wrapper.args(["--ro-bind", "/", "/", "--dev", "/dev", "--bind", "/proc", "/proc"]);
    if rustix::process::getuid().is_root() {
        wrapper.args(["--cap-drop", "ALL"]);
        wrapper.args(ROOT_POWERS.iter().flat_map(|power| ["--cap-add", power]));
    }
    wrapper
}

/// The step has a /tmp of its own. Into it go the servers' sockets, and whatever the step refers to.
fn wanted_from_tmp(zones: &Zones, command: &Command) -> Vec<PathBuf> {
    let values = command.get_envs().filter_map(|(_, value)| value);
    let words = values.chain([command.get_program()]).chain(command.get_args());
    let words = words.chain(zones.keys().map(|path| path.as_os_str()));
    let said: String =
        words.map(|word| word.to_string_lossy()).filter(|w| w.contains(TMP)).collect();
    let is_wanted = |entry: &fs::DirEntry| {
        entry.file_type().is_ok_and(|kind| kind.is_socket())
            || entry.file_name() == ".X11-unix"
            || said.contains(&*entry.path().to_string_lossy())
    };
    files::entries(Path::new(TMP)).filter(is_wanted).map(|entry| entry.path()).collect()
}

/// Where bubblewrap tells of its child, in JSON. It gives an exit code only if the command ran.
pub struct Report(File);

impl Report {
    fn create() -> io::Result<Self> {
        let file = rustix::fs::memfd_create("report", rustix::fs::MemfdFlags::CLOEXEC)?;
        // A keeper starts one process at a time, so no other inherits it.
        fcntl_setfd(&file, FdFlags::empty())?;
        Ok(Self(file.into()))
    }

    pub fn number(&self, name: &str) -> Option<i32> {
        let text = fs::read(format!("/proc/self/fd/{}", self.0.as_raw_fd())).ok()?;
        let objects = serde_json::Deserializer::from_slice(&text).into_iter::<Value>();
        objects.map_while(Result::ok).find_map(|object| object[name].as_i64()?.try_into().ok())
    }
}
