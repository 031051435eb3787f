//! The world's `command` agent: one shell snippet for each role, and a record of every call.

use super::{World, running::WATCHDOG, write};
use serde_json::{Value, json};
use std::{fs, os::unix::fs::PermissionsExt, sync::mpsc, thread};

/// A snippet has `$part`, `$try`, `$prompt` (a file) and `$turn` (this role's calls for this goal and part, from 1).
/// `gate NAME` waits for the test, and `plan` is the default Lead. A call is recorded in the step's own folder of
/// artifacts, the one place outside its copy that a fenced step can write to.
const AGENT: &str = r#"#!/bin/sh
part=$LEADHAND_PART try=$LEADHAND_TRY prompt=$LEADHAND_ARTIFACTS/prompt
cat >"$prompt"
cp "$LEADHAND_REQUEST" "$LEADHAND_ARTIFACTS/request"
printf '%s %s %s %s\n' "$LEADHAND_ROLE" "$part" "$try" "$PWD" >>"$LEADHAND_ARTIFACTS/call"
turn=$(cat "$LEADHAND_ARTIFACTS"/../../*/artifacts/call 2>/dev/null | grep -c "^$LEADHAND_ROLE $part ")
gate() { echo >"$WORLD/gates/$1.reached"; read -r _ <"$WORLD/gates/$1.open"; }
plan() {
  if grep -q '"total":0,' "$LEADHAND_REQUEST"; then cat "$WORLD/plan.json"
  elif grep -Eq '"state":"(proposed|held|waiting|running|ready_to_verify|needs_repair)","lead_says' "$LEADHAND_REQUEST"; then echo '{}'
  else echo '{"actions": [{"do": "finish", "summary": "Done"}]}'; fi
}
. "$WORLD/roles/$LEADHAND_ROLE"
"#;

#[derive(Debug)]
pub struct Call {
    pub role: String,
    /// Empty where there is no part.
    pub part: String,
    pub attempt: String,
    pub directory: String,
    pub prompt: String,
    pub request: Value,
}

/// An `add_part` action with two requirements. `more` adds or replaces fields.
pub fn part(id: &str, more: Value) -> Value {
    let mut action = json!({"do": "add_part", "id": id, "title": format!("feat: add {id}"), "brief": "Do it",
                            "requirements": ["It works", "It is tidy"]});
    action.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    action
}

pub fn finish() -> Value {
    json!({"do": "finish", "summary": "Done"})
}

impl World {
    /// By default the Lead plans one part `a`, a worker writes `PART.txt`, and everyone approves.
    pub(super) fn install_agent(&self) {
        write(&self.path("home/agent.sh"), AGENT);
        fs::set_permissions(self.path("home/agent.sh"), fs::Permissions::from_mode(0o755)).unwrap();
        self.plan(&[part("a", json!({}))])
            .role("lead", "plan")
            .role("worker", r#"echo "$try" >"$part.txt""#);
        for role in ["reviewer", "tester", "observer", "helper"] {
            self.role(role, r#"echo '{"pass": true, "on_track": true, "report": "Looked"}'"#);
        }
    }

    pub fn role(&self, role: &str, snippet: &str) -> &Self {
        write(&self.path(&format!("roles/{role}")), snippet);
        self
    }

    /// The actions of the default Lead's first reply.
    pub fn plan(&self, actions: &[Value]) -> &Self {
        write(
            &self.path("plan.json"),
            &json!({"message": "Planned", "actions": actions}).to_string(),
        );
        self
    }

    /// A role's calls, in the order of their jobs within each goal.
    pub fn calls(&self, role: &str) -> Vec<Call> {
        let below = |folder: std::path::PathBuf| {
            fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
        };
        let mut steps: Vec<_> =
            below(self.path("state/goals")).flat_map(|goal| below(goal.join("steps"))).collect();
        steps.sort();
        let mut calls = Vec::new();
        for step in steps {
            let read =
                |name| fs::read_to_string(step.join("artifacts").join(name)).unwrap_or_default();
            for line in read("call").lines() {
                let [role, part, attempt, directory] =
                    line.splitn(4, ' ').map(str::to_owned).collect::<Vec<_>>().try_into().unwrap();
                calls.push(Call {
                    role,
                    part,
                    attempt,
                    directory,
                    prompt: read("prompt"),
                    request: read("request").parse().unwrap(),
                });
            }
        }
        calls.retain(|call| call.role == role);
        calls
    }

    /// Makes the gate that `gate NAME` waits at.
    pub fn gate(&self, name: &str) -> Gate {
        self.sh(&format!(
            "mkdir -p $WORLD/gates; cd $WORLD/gates; mkfifo {name}.reached {name}.open"
        ));
        Gate(self.path(&format!("gates/{name}")))
    }
}

pub struct Gate(std::path::PathBuf);

impl Gate {
    /// Returns once a step has come to the gate.
    pub fn reached(&self) {
        let fifo = self.0.with_extension("reached");
        patiently(move || fs::read(fifo).map(drop));
    }

    /// Lets through the step that has reached it.
    pub fn open(&self) {
        let fifo = self.0.with_extension("open");
        patiently(move || fs::write(fifo, "\n"));
    }
}

fn patiently(wait: impl FnOnce() -> std::io::Result<()> + Send + 'static) {
    let (sender, done) = mpsc::channel();
    thread::spawn(move || sender.send(wait()));
    done.recv_timeout(WATCHDOG).expect("no step came to the gate").unwrap();
}
