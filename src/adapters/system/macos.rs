//! Processes on macOS. It has no subreaper, so an orphan is known only by the marker that it inherits.

use super::processes::Facts;
use rustix::{
    event::kqueue::{Event, EventFilter, EventFlags, ProcessEvents, kevent, kqueue},
    process::Pid,
};
use std::{io, os::fd::OwnedFd, path::PathBuf, ptr, time::Duration};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

pub const ADOPTS_ORPHANS: bool = false;

pub const KEEP_AWAKE: &[&str] = &["caffeinate", "-i"];

/// After an upgrade this names the newer program, which reads the records of older ones.
pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn become_keeper() -> io::Result<()> {
    Ok(())
}

/// Start times are dates here, which tell one boot from another by themselves.
pub fn boot() -> &'static str {
    ""
}

pub fn all() -> Vec<Facts> {
    living(ProcessesToUpdate::All)
}

pub fn facts(id: i32) -> Option<Facts> {
    living(ProcessesToUpdate::Some(&[sysinfo::Pid::from_u32(id.cast_unsigned())])).pop()
}

/// Each as `NAME=value`.
pub fn variables(id: i32) -> Vec<String> {
    let id = sysinfo::Pid::from_u32(id.cast_unsigned());
    let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let system = survey(ProcessesToUpdate::Some(&[id]), wanted);
    let variables = system.process(id).into_iter().flat_map(sysinfo::Process::environ);
    variables.map(|variable| variable.to_string_lossy().into_owned()).collect()
}

pub fn exit_notice(id: Pid) -> io::Result<OwnedFd> {
    let queue = kqueue()?;
    let exit = EventFilter::Proc { pid: id, flags: ProcessEvents::EXIT };
    let change = Event::new(exit, EventFlags::ADD, ptr::null_mut());
    let no_events: &mut [Event] = &mut [];
    #[expect(
        unsafe_code,
        reason = "the event names a process, and no descriptor that could close"
    )]
    unsafe { kevent(&queue, &[change], no_events, Some(Duration::ZERO)) }?;
    Ok(queue)
}

fn living(which: ProcessesToUpdate) -> Vec<Facts> {
    let system = survey(which, ProcessRefreshKind::nothing().with_cpu());
    let living = system.processes().values().filter(|one| one.status() != ProcessStatus::Zombie);
    let facts = |process: &sysinfo::Process| Facts {
        id: process.pid().as_u32().cast_signed(),
        parent: process.parent().map_or(0, |parent| parent.as_u32().cast_signed()),
        start: process.start_time(),
        cpu: Duration::from_millis(process.accumulated_cpu_time()),
    };
    living.map(facts).collect()
}

fn survey(which: ProcessesToUpdate, wanted: ProcessRefreshKind) -> System {
    let mut system = System::new();
    system.refresh_processes_specifics(which, true, wanted);
    system
}
