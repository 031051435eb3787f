//! What differs between Linux and macOS. Each has one file, with the same few functions.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod platform;
mod processes;

pub use platform::{ADOPTS_ORPHANS, become_keeper, own_program};
pub use processes::{Family, Process, STATE_MARKER, descends_from_keeper, state_mark};

use std::{
    fs, io,
    os::{fd::RawFd, unix::process::CommandExt},
    path::Path,
    process::{Child, Command, Stdio},
};

/// Keeps the machine from sleeping until it is dropped, or this process dies.
pub struct Guard(Child);

/// `None` where the system's program for this is missing.
pub fn keep_awake() -> Option<Guard> {
    // The program lasts as long as `cat`, and `cat` as long as our end of its input.
    let mut command = Command::new(platform::KEEP_AWAKE[0]);
    command.args(&platform::KEEP_AWAKE[1..]).arg("cat").current_dir("/").process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().ok().map(Guard)
}

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The bytes that an ordinary user can still write to the file system that holds `path`.
pub fn free_space(path: &Path) -> io::Result<u64> {
    let usage = rustix::fs::statvfs(path)?;
    Ok(usage.f_bavail.saturating_mul(usage.f_frsize))
}

/// Closes every descriptor but the standard three. Call it first thing in a process.
pub fn close_inherited() {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let listed: Vec<RawFd> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // The listing names its own descriptor too, which is closed by now.
    let is_open = |number: &RawFd| fs::symlink_metadata(format!("/dev/fd/{number}")).is_ok();
    for number in listed.into_iter().filter(|number| *number > 2).filter(is_open) {
        #[expect(unsafe_code, reason = "nothing in this process owns an inherited descriptor")]
        unsafe {
            rustix::io::close(number);
        }
    }
}

/// This process's variables. One that is not UTF-8 is left out.
pub fn own_environment() -> crate::domain::environment::Environment {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    std::env::vars_os().filter_map(text).collect()
}

pub fn own_cpu_time() -> std::time::Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime)
        .try_into()
        .unwrap_or_default()
}

/// Resident bytes, where the system tells them as Linux does.
pub fn own_memory() -> Option<u64> {
    let pages: u64 =
        std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * rustix::param::page_size() as u64)
}
