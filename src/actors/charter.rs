//! Everything that is found out before a goal starts, so that a refusal costs nothing.

use super::shared::Shared;
use crate::{
    adapters::{
        apps, definitions,
        git::{self, Repo},
        github, project, sandbox,
    },
    domain::{
        environment::Environment,
        goal::Charter,
        ids::GoalId,
        refusal::Refusal,
        reply::Role,
        request::NewGoal,
        round::AutoMode,
        settings::{Access, Deliver, Settings},
        usage::Billing,
    },
};
use anyhow::Result;
use futures::future::try_join_all;
use std::collections::{BTreeMap, BTreeSet};

pub async fn draw_up(shared: &Shared, id: GoalId, request: &NewGoal) -> Result<(Charter, Repo)> {
    let home = &shared.home;
    let (environment, secrets) = (&request.environment, request.environment.secrets());
    let text = secrets.mask(request.text.trim()).into_owned();

    let folder = git::locate(&request.directory, environment).await?;
    let rules = definitions::load_rules(&folder.root, environment, &request.flags)?;
    let (mut settings, terms) =
        (rules.settings.clone(), shared.auto_mode(&folder.key, AutoMode::terms));
    if let Some(locked) = terms
        .worker
        .as_ref()
        .filter(|locked| request.flags.agent.as_ref().is_some_and(|name| *name != locked.name))
    {
        let reason =
            format!("Auto mode is on in this folder, and its worker is locked to {}", locked.name);
        return Err(Refusal::new(
            reason,
            "Leave out --agent, or run `leadhand auto disable` first",
        )
        .into());
    }
    let repo = Repo::open(home, &folder, environment).await?;
    let branch = async {
        anyhow::Ok(if folder.git_dir.is_some() { Some(repo.branch_for(&id).await?) } else { None })
    };
    let ((cast, billing), start, branch) =
        tokio::try_join!(cast(&settings, environment), repo.start(request.with_edits), branch)?;

    let unmeasured = check_money_cap(&settings, &cast, billing)?;
    check_reach(&settings, &repo, start.target.as_deref(), environment).await?;

    let detect = async {
        let undecided =
            folder.git_dir.is_some() && (settings.checks.is_empty() || settings.setup.is_none());
        if undecided {
            project::detect(&repo, &start.base.tree, environment).await
        } else {
            Ok(Default::default())
        }
    };
    let shares_database = project::shares_database(&repo, &settings.include);
    let (found, shares_database, ()) =
        tokio::try_join!(detect, shares_database, repo.keep(&id, "base", &start.base.commit))?;
    settings.setup = settings.setup.or(found.setup);
    if settings.checks.is_empty() {
        settings.checks = found.checks;
    }
    if folder.git_dir.is_none() {
        settings.checks.clear();
    }
    settings
        .checks
        .iter_mut()
        .for_each(|check| check.alone = check.alone.or(Some(shares_database)));

    let left_out = "Your uncommitted edits are left out; `--with-edits` starts from them";
    let warnings = start
        .edits_left_out
        .then(|| left_out.to_owned())
        .into_iter()
        .chain(start.warnings)
        .chain(unmeasured)
        .collect();
    let constraints = request
        .constraints
        .iter()
        .map(|constraint| secrets.mask(constraint).into_owned())
        .collect();
    let billed = cast.values().cloned().collect();
    let from_nothing = start.base.is_empty();
    let charter = Charter {
        id,
        text,
        constraints,
        folder,
        base: start.base,
        target: start.target,
        branch,
        settings,
        cast,
        rules,
        flags: request.flags.clone(),
        manual: request.manual,
        token: request.token,
        billing,
        billed,
        terms,
        uncommitted: start.uncommitted,
        issue: request.issue,
        from_nothing,
        warnings,
    };
    Ok((charter, repo))
}

/// A cap that the user has set must hold for the worker at least. Returns what it does not cover.
fn check_money_cap(
    settings: &Settings,
    cast: &BTreeMap<Role, String>,
    billing: Billing,
) -> Result<Option<String>, Refusal> {
    let is_silent = |name: &&String| !apps::reports_cost(&settings.agents[*name].app, billing);
    let fix = "Bound the goal with --max-time or --max-tasks instead";
    if let Some(worker) =
        Some(&cast[&Role::Worker]).filter(is_silent).filter(|_| settings.limits.max_cost.is_some())
    {
        return Err(Refusal::new(
            format!("`max_cost` cannot be enforced: {worker} does not report what it costs"),
            fix,
        ));
    }
    let silent = cast
        .values()
        .find(is_silent)
        .filter(|_| settings.limits.money_cap(billing == Billing::Metered).is_some());
    Ok(silent
        .map(|name| format!("{name} reports no cost, so the money cap does not cover it. {fix}")))
}

/// Whether the access and the delivery that are asked for can be had.
async fn check_reach(
    settings: &Settings,
    repo: &Repo,
    target: Option<&str>,
    environment: &Environment,
) -> Result<()> {
    if settings.access == Access::Copy {
        sandbox::available(environment)?;
    }
    match settings.deliver {
        _ if repo.folder().git_dir.is_none() => Ok(()),
        Deliver::Merge if target.is_none() => Err(Refusal::new(
            "There is no branch to merge into",
            "Check out a branch, or use `--deliver branch`",
        )
        .into()),
        Deliver::Branch | Deliver::Merge => Ok(()),
        way => {
            github::preflight(
                repo,
                environment,
                target,
                settings.github_account.as_deref(),
                way == Deliver::Pr,
            )
            .await
        }
    }
}

/// Gives each role an agent that is ready. The goal is metered if any of them is.
async fn cast(
    settings: &Settings,
    environment: &Environment,
) -> Result<(BTreeMap<Role, String>, Billing)> {
    let readiness = |name: &str| apps::readiness(&settings.agents[name], environment);
    let named: BTreeSet<_> =
        settings.agent.iter().chain(settings.roles.values()).map(String::as_str).collect();
    let answers: Vec<_> = named.iter().map(|name| readiness(name)).collect();
    let answers = try_join_all(answers).await?;
    let mut billings: BTreeMap<_, _> = named.into_iter().zip(answers).collect();

    let (mut ready, mut fixes) = (Vec::new(), String::new());
    let all_named = settings.agent.is_some()
        || Role::ALL.iter().all(|role| settings.roles.contains_key(role.name()));
    let candidates: Vec<_> =
        apps::names().filter(|app| !all_named && !apps::needs_command(app)).collect();
    // Two are enough, one to work and one to review, and asking an app takes a while.
    for pair in candidates.chunks(2) {
        let answers: Vec<_> = pair.iter().map(|app| readiness(app)).collect();
        let answers = futures::future::join_all(answers).await;
        for (app, answer) in pair.iter().zip(answers) {
            match answer {
                Ok(billing) => {
                    ready.push((*app).to_owned());
                    billings.insert(app, billing);
                }
                Err(refusal) => fixes += &format!("{}. {}\n", refusal.reason, refusal.fix),
            }
        }
        if ready.len() >= 2 {
            break;
        }
    }
    let cast = Charter::cast(settings, &ready).ok_or_else(|| {
        Refusal::new("No agent app is ready", fixes + "`leadhand demo` needs none")
    })?;
    let metered = cast.values().any(|name| billings[name.as_str()] == Billing::Metered);
    let billing = if metered { Billing::Metered } else { billings[cast[&Role::Worker].as_str()] };
    Ok((cast, billing))
}
