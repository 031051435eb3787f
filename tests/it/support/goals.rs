//! Several goals in one world.

use super::World;
use serde_json::Value;

/// For a snippet: sets `$name` to the text of a goal that [`World::start`] started.
pub const NAMED: &str = "name=${LEADHAND_GOAL%-*}\n";

impl World {
    /// Starts a goal in the background, and returns its id. `name` is one word.
    pub fn start(&self, name: &str, flags: &[&str]) -> String {
        self.json(&[&["run", "--detach", name], flags].concat())["id"].as_str().unwrap().to_owned()
    }

    /// Runs a goal to a verified end, and returns its id.
    pub fn complete(&self, name: &str) -> String {
        let goal = self.start(name, &[]);
        self.watch(&goal).expect(0);
        goal
    }

    pub fn status_of(&self, goal: &str) -> Value {
        self.json(&["status", goal])
    }

    pub fn check(&self, run: &str) -> &Self {
        self.configure(&format!("[[checks]]\nname = 'tests'\nrun = '''{run} '''"))
    }
}
