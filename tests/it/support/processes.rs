//! The world's processes, and scripted Leads: for tests that kill, signal and steer.

use super::{LEADHAND, World, running::WATCHDOG, write};
use leadhand::adapters::system::Process;
use rustix::process::Signal;
use serde_json::Value;
use std::fs;

impl World {
    /// Starts a daemon with a variable that no later daemon inherits.
    pub fn daemon_with(&self, variable: &str, value: &str) -> Process {
        let mut command = self.command(LEADHAND);
        super::Running::start(command.env(variable, value).arg("needs")).finish().expect(0);
        self.daemon_process()
    }

    pub fn daemon_process(&self) -> Process {
        let id = self.json(&["daemon-status"])["pid"].as_u64().expect("a daemon runs");
        Process::with_id(id as u32).unwrap()
    }

    /// Those still alive of the processes whose ids snippets have written to `$WORLD/NAME`.
    pub fn noted_processes(&self, name: &str) -> Vec<Process> {
        let is_ours = |process: &Process| {
            let world = process.environment().and_then(|all| all.get("WORLD").map(str::to_owned));
            world.is_some_and(|world| self.repo.starts_with(world))
        };
        let ids = fs::read_to_string(self.path(name)).unwrap();
        let ids = ids.split_whitespace().map(|id| id.parse().unwrap());
        ids.filter_map(Process::with_id).filter(is_ours).collect()
    }

    /// The Lead gives these lists of actions in its first turns, and then behaves as by default.
    pub fn lead_acts(&self, turns: &[Value]) -> &Self {
        for (turn, actions) in (1..).zip(turns) {
            write(&self.path(&format!("turns/{turn}")), &format!(r#"{{"actions": {actions}}}"#));
        }
        self.role("lead", "cat $WORLD/turns/$turn 2>/dev/null || plan")
    }

    /// The part and the try of each of a role's calls, such as `a1 a2 b1`.
    pub fn tries(&self, role: &str) -> String {
        let mut tries: Vec<_> =
            self.calls(role).into_iter().map(|call| call.part + &call.attempt).collect();
        tries.sort();
        tries.join(" ")
    }

    /// A file on the branch of the goal with this status.
    pub fn delivered(&self, goal: &Value, file: &str) -> String {
        self.sh(&format!("git show {}:{file}", goal["branch"].as_str().unwrap()))
    }
}

pub fn kill_and_wait(process: &Process) {
    process.signal(Signal::KILL);
    wait_for_end(process);
}

pub fn wait_for_end(process: &Process) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let ended = runtime.block_on(async { tokio::time::timeout(WATCHDOG, process.ended()).await });
    ended.expect("the process lives on").unwrap();
}
