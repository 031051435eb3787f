//! Fenced steps and denied commands, in real copies under the real keeper.

use super::{Work, World};
use leadhand::{
    adapters::{
        home::Home,
        keeper::Steps,
        sandbox,
        system::{Process, descends_from_keeper},
    },
    domain::{
        settings::Agent,
        step::{AgentCall, FaultKind, Permission, Program, StepEnd, StepOutcome, StepSpec},
    },
};
use serde_json::Value;
use std::{fs, time::Duration};
use tokio_util::sync::CancellationToken;

/// The machine's best fence, and the one that is left when bubblewrap is blocked.
const MACHINES: [&str; 2] = [":", "program ../bin/bwrap 'exit 1'"];

impl Work<'_> {
    fn step(&self, script: &str) -> StepSpec {
        let script = format!(
            "no() {{ if (eval \"$1\") 2>/dev/null; then echo \"could $1\"; fi; }}\nset -e\n{script}"
        );
        StepSpec {
            goal: "goal".into(),
            id: fastrand::u64(..).to_string().into(),
            directory: self.copy.directory().to_owned(),
            program: Program::Shell(script),
            variables: self.copy.variables(self.repo.folder(), &self.world.env),
            timeout: Duration::from_secs(300),
            silence: None,
            fence: None,
            denied_commands: Vec::new(),
        }
    }

    fn fenced(&self, script: &str, granted: &[&str]) -> StepSpec {
        let granted: Vec<_> = granted.iter().map(|path| self.world.top.join(path)).collect();
        let fence = self.copy.fence(&self.world.home, self.repo.folder(), &granted);
        StepSpec { fence: Some(fence), ..self.step(script) }
    }

    async fn run(&self, spec: &StepSpec) -> StepOutcome {
        let steps = Steps::new(self.world.home.clone(), env!("CARGO_BIN_EXE_leadhand").into());
        steps.run(spec, &self.world.env, &CancellationToken::new()).await.unwrap()
    }

    /// Asserts what the step prints or, on a machine with no fence, that it is not started.
    async fn assert_prints(&self, spec: &StepSpec, expected: &str) {
        let outcome = self.run(spec).await;
        match sandbox::available(&self.world.env) {
            Ok(kind) => {
                assert_eq!(
                    (outcome.text.trim(), outcome.end),
                    (expected, StepEnd::Finished),
                    "{kind}"
                );
            }
            Err(refusal) => {
                assert!(never_started(&outcome) && outcome.text.contains(&refusal.reason));
            }
        }
    }
}

fn never_started(outcome: &StepOutcome) -> bool {
    matches!(&outcome.end, StepEnd::Failed(fault) if fault.kind == FaultKind::NotStarted)
}

#[tokio::test]
async fn a_fenced_step_works_in_its_copy_and_changes_nothing_else() {
    for machine in MACHINES {
        let world = World::new(&format!("{machine}; echo mine >.env; echo 1 >../notes"));
        let work = world.work().await;
        world.sh("echo journal >../state/state.db");
        let before = world.fingerprint();
        let script = r#"
            echo 3 >a; mkdir new; mv src/b new/; git diff --name-only -- a; git log --format=%s
            git add -A; git commit -qm mine
            touch "$TMPDIR/x" "$LEADHAND_ARTIFACTS/x" ~/.cache/x; echo >/dev/null; cat ~/notes
            no 'echo 2 >~/notes'; no 'rm ~/notes'; no 'touch ~/new'; no 'mv ~/notes .'
            no 'ln -s ~/notes link; echo 2 >link'
            no 'touch ~/user/new'; no 'cat ~/user/.env'; no 'cat ~/user/.git/config'
            no 'touch ~/user/.git/objects/new'
            no 'cat ~/state/state.db'; no 'touch ~/state/new'; no 'cat ../index'
            no 'touch "$LEADHAND_ARTIFACTS/../outcome.json"'"#;
        work.assert_prints(&work.fenced(script, &[]), "a\nsaved\n1").await;
        assert_eq!((world.fingerprint(), &*world.sh("cat ../notes")), (before, "1"));
    }
}

#[tokio::test]
async fn a_grant_opens_its_path_but_never_the_state() {
    for machine in MACHINES {
        let world = World::new(&format!("{machine}; mkdir ../data"));
        let work = world.work().await;
        let script = "touch ~/data/x ~/new/out/x ~/user/src/x; echo 1 >~/report.txt
            no 'touch ~/user/x'; no 'touch ~/state/goals/x'";
        let granted = ["data", "new/out", "report.txt", "user/src", "state", "state/goals"];
        work.assert_prints(&work.fenced(script, &granted), "").await;

        let script = "touch ~/data/y; no 'touch ~/user/x'; no 'touch ~/state/x'";
        work.assert_prints(&work.fenced(script, &[""]), "").await;
    }
}

#[tokio::test]
async fn a_plain_directory_is_fenced_too() {
    let world = World::bare("echo 1 >a");
    let work = world.work().await;
    let script = "echo 2 >a; git diff --name-only; git show HEAD:a; no 'cat ~/user/a'";
    work.assert_prints(&work.fenced(script, &[]), "a\n1").await;
}

#[tokio::test]
async fn a_submodule_keeps_its_history_inside_a_fence() {
    let world = World::new(
        "git clone -q . ../library; git submodule -q add ../library vendor/library; save",
    );
    let work = world.work().await;
    let script =
        "git -C vendor/library show HEAD:a; no 'cat ~/user/.git/modules/vendor/library/config'";
    work.assert_prints(&work.fenced(script, &[]), "1").await;
}

#[tokio::test]
async fn a_fenced_reader_has_its_script_and_request_and_cannot_write_its_copy() {
    for machine in MACHINES {
        let agent = r#"cat "$LEADHAND_REQUEST" a; ! rm -f a 2>/dev/null"#;
        let world = World::new(&format!("{machine}; program agent '{agent}'"));
        let work = world.work().await;
        let mut spec = work.fenced("", &[]);
        let call = |program: &str| {
            let command = vec![world.user.join(program).display().to_string()];
            Program::Agent(Box::new(AgentCall {
                agent: Agent { app: "command".into(), command, ..Agent::default() },
                instructions: String::new(),
                prompt: String::new(),
                follow_up: None,
                request: 7.into(),
                reply_schema: Value::Null,
                permission: Permission::ReadOnly,
                subagents: false,
                budget_usd: None,
                connections: Default::default(),
                own_tools: false,
                denied_commands: Vec::new(),
            }))
        };
        spec.program = call("agent");
        work.assert_prints(&spec, "71").await;
        assert!(never_started(
            &work.run(&StepSpec { program: call("gone"), ..work.fenced("", &[]) }).await
        ));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_fence_that_fails_to_go_up_starts_nothing() {
    let world = World::new(
        r#"program ../bin/bwrap 'case "$*" in *--chdir*) echo "bwrap: no mounts"; exit 1; esac'"#,
    );
    let work = world.work().await;
    assert_eq!(sandbox::available(&world.env), Ok(sandbox::Kind::Bubblewrap));
    let outcome = work.run(&work.fenced("touch ran", &[])).await;
    assert!(never_started(&outcome) && outcome.text.contains("no mounts"), "{outcome:?}");
    assert!(!work.copy.directory().join("ran").exists());
}

#[tokio::test]
async fn what_a_fenced_step_leaves_running_is_ended() {
    for machine in MACHINES {
        let world = World::new(machine);
        let work = world.work().await;
        let script =
            "mkfifo up; $(command -v setsid) sh -c 'echo $$ >up; exec sleep 1000' & cat up >left";
        work.assert_prints(&work.fenced(script, &[]), "").await;
        let left = fs::read_to_string(work.copy.directory().join("left")).unwrap_or_default();
        assert_eq!(left.trim().parse().ok().and_then(Process::with_id), None);
    }
}

#[tokio::test]
async fn a_denied_command_is_stopped_at_its_name_and_others_run() {
    let world = World::new(r#"program ../bin/terraform 'echo "ran $*"'"#);
    let work = world.work().await;
    let script = r#"
        git commit -q --allow-empty -m tag; git log -1 --format=%s; terraform plan 'a  b'
        no 'git -C . tag v1'; no 'sh -c "env git tag v1"'; no 'terraform -chdir=x apply'
        missing 2>&1 || echo $?; git tag v1 2>&1 | cut -d. -f1; ls .git/refs"#;
    let denied_commands =
        ["git tag", "git push", "terraform apply", "missing x"].map(String::from).to_vec();
    let expected = "tag\nran plan a  b\nleadhand: missing: command not found\n127\n\
        leadhand: the user's deny rules forbid `git tag`";
    let open = StepSpec { denied_commands: denied_commands.clone(), ..work.step(script) };
    let outcome = work.run(&open).await;
    assert_eq!(outcome.text.trim(), expected);
    assert_eq!(outcome.denials, ["git tag", "terraform apply"]);
    work.assert_prints(&StepSpec { denied_commands, ..work.fenced(script, &[]) }, expected).await;

    let plain = work.run(&work.step(r#"echo "$PATH${BASH_ENV-}""#)).await;
    assert_eq!(Some(plain.text.trim()), world.env.get("PATH"));
}

#[tokio::test]
async fn a_step_is_known_to_its_own_state_folder_even_with_its_variables_cleared() {
    let world = World::new("");
    let work = world.work().await;
    work.sh("mkfifo told go");
    let spec = work.step("env -i /bin/sh -c 'echo $$ >told; read x <go'; :");
    let judge = async {
        let fifo = |name| work.copy.directory().join(name);
        let id = tokio::fs::read_to_string(fifo("told")).await.unwrap().trim().parse().unwrap();
        assert!(descends_from_keeper(&world.home, id));
        assert!(!descends_from_keeper(&Home::at(world.top.join("other")), id));
        assert!(!descends_from_keeper(&world.home, std::process::id()));
        tokio::fs::write(fifo("go"), "\n").await.unwrap();
    };
    assert_eq!(tokio::join!(work.run(&spec), judge).0.end, StepEnd::Finished);
}
