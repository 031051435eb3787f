//! Runs the checks and the test guard on a tree, and gathers the evidence.
//!
//! The same trees and results always lead to the same runs in the same order, so a restart can replay them.

use super::git::Repo;
use crate::domain::{
    census::Run,
    change::Change,
    evidence::Evidence,
    guard::{self, Verdict},
    ids::Oid,
    settings::Check,
};
use anyhow::{Context, Result};
use globset::{Glob, GlobSetBuilder};
use std::sync::Arc;

/// Where checks run. It remembers each run by tree, command, setup, environment and attempt.
pub trait Bench: Sync {
    /// `attempt` is 0, or 1 for the re-run.
    fn run(
        &self,
        tree: &Oid,
        check: &Check,
        attempt: u32,
    ) -> impl Future<Output = Result<Arc<Run>>> + Send;

    /// Records an earlier run as the first attempt on `tree`.
    fn carry(
        &self,
        run: &Arc<Run>,
        tree: &Oid,
        check: &Check,
    ) -> impl Future<Output = Result<()>> + Send;
}

/// The checks on a tree that nothing is compared with, so every failure is old.
pub async fn baseline(
    _repo: &Repo,
    bench: &impl Bench,
    tree: &Oid,
    checks: &[Check],
) -> Result<Evidence> {
    let mut evidence = Evidence { tree: tree.clone(), ..Evidence::default() };
    for check in checks {
        evidence.checks.push(settle(bench, tree, check).await?.on_base(check));
    }
    Ok(evidence)
}

/// What the change from `before` to `after` does to `checks`, and whether `own` pass outright.
pub async fn compare(
    repo: &Repo,
    bench: &impl Bench,
    before: &Oid,
    after: &Oid,
    checks: &[Check],
    own: &[Check],
) -> Result<Evidence> {
    let changes = repo.changes(before, after).await?;
    let mut evidence = Evidence { tree: after.clone(), ..Evidence::default() };
    for check in checks {
        let was = settle(bench, before, check).await?;
        let is = if was.exists() && ignores_all(check, &changes)? {
            bench.carry(&was.run, after, check).await?;
            was.clone()
        } else {
            settle(bench, after, check).await?
        };
        evidence.checks.push(is.since(check, &was, &Default::default()));
    }
    for check in own {
        evidence.checks.push(settle(bench, after, check).await?.outright(check, None));
    }
    Ok(evidence)
}

async fn settle(bench: &impl Bench, tree: &Oid, check: &Check) -> Result<Verdict> {
    let first = bench.run(tree, check, 0).await?;
    let second = match guard::deserves_rerun(&first) {
        true => Some(bench.run(tree, check, 1).await?),
        false => None,
    };
    Ok(Verdict::of(check, first, second))
}

fn ignores_all(check: &Check, changes: &[Change]) -> Result<bool> {
    if check.ignore.is_empty() {
        return Ok(false);
    }
    let mut ignored = GlobSetBuilder::new();
    for pattern in &check.ignore {
        let path = pattern.trim_start_matches("./").trim_end_matches('/');
        for form in [path, &format!("{path}/**")] {
            ignored.add(Glob::new(form).with_context(|| {
                format!("{pattern:?} in the `ignore` of {} is not a valid pattern", check.name)
            })?);
        }
    }
    let ignored = ignored.build()?;
    Ok(changes.iter().all(|change| ignored.is_match(&change.path)))
}
