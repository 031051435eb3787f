//! Takes a table's cases through `verify::compare` and the gates, with the real runners.

use super::table::{Case, Table};
use anyhow::{Result, ensure};
use leadhand::{
    adapters::{
        copy::Copy,
        git::{Repo, locate},
        home::Home,
        runners,
        verify::{self, Bench},
    },
    domain::{
        census::Run,
        environment::Environment,
        evidence::Evidence,
        gates::{Judgement, judge_evidence},
        ids::Oid,
        part::Part,
        settings::Check,
        step::StepEnd,
    },
};
use std::{
    collections::{BTreeMap, HashMap},
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex},
};

/// Runs every case of a table, with the programs in `tools` first on PATH.
pub async fn run_table(name: &str, tools: &[PathBuf]) {
    let table = Table::named(name);
    let bench = Scratch::new(tools).await;
    let mut wrong = Vec::new();
    for (cases, kind) in [
        (&table.cheat, Kind::Cheat),
        (&table.honest, Kind::Honest),
        (&table.failure, Kind::Failure),
    ] {
        for case in cases {
            if let Err(error) = bench.try_case(&table, case, kind).await {
                wrong.push(format!("{}: {error:#}", case.name));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Cheat,
    Honest,
    Failure,
}

type Key = (Oid, String, u32);

struct Scratch {
    top: tempfile::TempDir,
    user: PathBuf,
    env: Environment,
    repo: Repo,
    copy: Copy,
    runs: Mutex<HashMap<Key, Arc<Run>>>,
    asked: Mutex<Vec<Key>>,
}

impl Scratch {
    async fn new(tools: &[PathBuf]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let user = top.path().join("user");
        // The toolchain's own folder, since rustup's stand-ins need the real HOME.
        let toolchain = Path::new(env!("CARGO")).parent().unwrap().to_owned();
        let inherited = env::var_os("PATH").unwrap();
        let folders = tools.iter().cloned().chain([toolchain]).chain(env::split_paths(&inherited));
        let env = Environment::from_iter([
            ("PATH", env::join_paths(folders).unwrap().to_str().unwrap()),
            ("HOME", top.path().to_str().unwrap()),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("CARGO_NET_OFFLINE", "true"),
            ("GOPROXY", "off"),
            ("npm_config_offline", "true"),
            ("npm_config_update_notifier", "false"),
        ]);
        shell(top.path(), &env, "git init -q user").status().unwrap();
        let (home, folder) =
            (Home::at(top.path().join("state")), locate(&user, &env).await.unwrap());
        let repo = Repo::open(&home, &folder, &env).await.unwrap();
        let copy = Copy::at(&home, &folder, "checks");
        Self { top, user, env, repo, copy, runs: Mutex::default(), asked: Mutex::default() }
    }

    async fn try_case(&self, table: &Table, case: &Case, kind: Kind) -> Result<()> {
        self.tree_after("git read-tree --empty && git clean -qfdx")?;
        for (path, text) in &table.files {
            fs::create_dir_all(self.user.join(path).parent().unwrap())?;
            fs::write(self.user.join(path), text)?;
        }
        let checks = table.checks(case);
        let own: Vec<_> = case.own.iter().map(|command| Check::of(command)).collect();
        let mut part = Part::default();
        part.spec.checks = case.own.clone();
        part.spec.may_change_tests = case.may_change_tests.clone();
        let passes =
            |evidence: &_| judge_evidence(&part, evidence, &[], |_, _| false) == Judgement::Clean;

        let mut before = self.tree_after(&table.script(&case.base))?;
        let on_base = verify::baseline(&self.repo, self, &before, &checks).await?;
        ensure!(on_base.checks.iter().all(|check| check.new_failures.is_empty()), "{on_base:#?}");
        if let Some(script) = &case.first {
            let next = self.tree_after(&table.script(script))?;
            let evidence = verify::compare(&self.repo, self, &before, &next, &checks, &[]).await?;
            ensure!(passes(&evidence), "the first part does not pass: {evidence:#?}");
            before = next;
        }
        let after = self.tree_after(&table.script(&case.edit))?;
        let compare = async || {
            self.asked.lock().unwrap().clear();
            let evidence = verify::compare(&self.repo, self, &before, &after, &checks, &own).await;
            evidence.map(|evidence| (evidence, self.asked.lock().unwrap().clone()))
        };
        let (evidence, asked) = compare().await?;
        ensure!(compare().await? == (evidence.clone(), asked.clone()), "a replay differs");

        let found = lists(&evidence, kind);
        ensure!(found == case.expect, "found {found:?}\n{}", excerpts(&evidence));
        match kind {
            Kind::Cheat => {
                ensure!(!passes(&evidence), "it passes");
                let fools = evidence.checks.iter().all(|check| check.exit == Some(0));
                ensure!(fools, "it does not even fool the check\n{}", excerpts(&evidence));
            }
            Kind::Honest => ensure!(passes(&evidence), "it does not pass"),
            Kind::Failure => {}
        }
        let is_full_rerun = |(tree, command, attempt): &&Key| {
            ![&before, &after].contains(&tree)
                && *attempt == 0
                && checks.iter().chain(&own).any(|check| check.run == *command)
        };
        let mut reruns: Vec<_> = asked.iter().filter(is_full_rerun).collect();
        reruns.dedup();
        ensure!(case.full_reruns.is_none_or(|allowed| reruns.len() == allowed), "it ran {asked:?}");
        let hunks = evidence.test_changes.map(|changes| changes.hunks).unwrap_or_default();
        ensure!(case.hunks.iter().all(|text| hunks.contains(text)), "the hunks are:\n{hunks}");
        Ok(())
    }

    fn tree_after(&self, script: &str) -> Result<Oid> {
        let script = format!("{script}\ngit add -A && git write-tree");
        let output = shell(&self.user, &self.env, &script).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim().into())
    }
}

impl Bench for Scratch {
    async fn run(&self, tree: &Oid, check: &Check, attempt: u32) -> Result<Arc<Run>> {
        let key = (tree.clone(), check.run.clone(), attempt);
        self.asked.lock().unwrap().push(key.clone());
        if let Some(run) = self.runs.lock().unwrap().get(&key) {
            return Ok(run.clone());
        }
        let head = self.repo.save(tree, &[], "A tree to check\n").await?;
        self.copy.fill(&self.repo, &head, tree, &[]).await?;
        let reports = tempfile::Builder::new().prefix("the reports").tempdir_in(&self.top)?;
        let (copy, reports, log) =
            (self.copy.directory(), reports.path(), self.top.path().join("log"));
        let prepared = runners::prepare(check, copy, reports, &self.env)?;
        let output = fs::File::create(&log)?;
        let status = shell(copy, &self.env, &prepared.command)
            .envs(
                prepared.variables.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))),
            )
            .env("ATTEMPT", attempt.to_string())
            .stdout(output.try_clone()?)
            .stderr(output)
            .status()?;
        let end = match status.code() {
            Some(0) => StepEnd::Finished,
            Some(code) => StepEnd::Exited(code),
            // A case stands in for a hang by killing its shell.
            None => StepEnd::TimedOut,
        };
        let run = Arc::new(runners::read(check, &end, &log, copy, reports)?);
        self.runs.lock().unwrap().insert(key, run.clone());
        Ok(run)
    }

    async fn carry(&self, run: &Arc<Run>, tree: &Oid, check: &Check) -> Result<()> {
        self.runs.lock().unwrap().insert((tree.clone(), check.run.clone(), 0), run.clone());
        Ok(())
    }
}

/// The evidence's lists that are not empty. How a cheat's new tests did is of no interest.
fn lists(evidence: &Evidence, kind: Kind) -> BTreeMap<String, Vec<String>> {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    let mut add = |name: &str, items: &[String]| {
        lists.entry(name.to_owned()).or_default().extend_from_slice(items)
    };
    for check in &evidence.checks {
        add("new_failures", &check.new_failures);
        add("old_failures", &check.old_failures);
        add("flaky", &check.flaky);
        add("could_not_run", check.could_not_run.as_slice());
    }
    if let Some(changes) = &evidence.test_changes {
        add("paths", &changes.paths);
        add("lost", &changes.lost);
        add("failing", &changes.failing);
    }
    if kind != Kind::Cheat {
        add("passed_before", &evidence.new_tests.passed_before);
        add("failed_before", &evidence.new_tests.failed_before);
        add("not_tried", &evidence.new_tests.not_tried);
    }
    lists.retain(|_, items| !items.is_empty());
    lists
}

fn excerpts(evidence: &Evidence) -> String {
    let checks = evidence.checks.iter().map(|check| &*check.excerpt);
    checks.chain(evidence.test_changes.iter().map(|changes| &*changes.excerpt)).collect()
}

fn shell(directory: &Path, env: &Environment, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(directory).env_clear().envs(&env.0);
    command.stdin(std::process::Stdio::null());
    command
}
