//! Everything that is found out before a goal starts, so that a refusal costs nothing.

use crate::{
    adapters::{
        apps, config,
        git::{self, Repo},
        home::Home,
        project,
    },
    domain::{
        environment::Environment, goal::Charter, refusal::Refusal, reply::Role, request::NewGoal,
        settings::Settings,
    },
};
use anyhow::Result;
use futures::future::{join_all, try_join_all};
use std::collections::{BTreeMap, BTreeSet};

pub async fn draw_up(home: &Home, request: &NewGoal) -> Result<(Charter, Repo)> {
    Charter::check_text(&request.text)?;
    let (environment, secrets) = (&request.environment, request.environment.secrets());
    let text = secrets.mask(request.text.trim()).into_owned();
    let ids = std::iter::repeat_with(|| Charter::id_for(&text, fastrand::u16(..)));
    let id = ids
        .take(1_000)
        .find(|id| !home.goal(id).exists())
        .unwrap_or_else(|| format!("goal-{:08x}", fastrand::u32(..)).into());

    let folder = git::locate(&request.directory, environment).await?;
    let mut settings = config::load(Some(&folder.root), environment, &request.flags)?;
    let repo = Repo::open(home, &folder, environment).await?;
    let branch = async {
        anyhow::Ok(if folder.git_dir.is_some() { Some(repo.branch_for(&id).await?) } else { None })
    };
    let (cast, start, branch) =
        tokio::try_join!(cast(&settings, environment), repo.start(request.with_edits), branch)?;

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
        .collect();
    let constraints = request
        .constraints
        .iter()
        .map(|constraint| secrets.mask(constraint).into_owned())
        .collect();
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
        from_nothing,
        warnings,
    };
    if charter.settings.deliver == crate::domain::settings::Deliver::Merge
        && charter.target.is_none()
    {
        repo.forget(&charter.id).await?;
        return Err(Refusal::new(
            "There is no branch to merge into",
            "Check out a branch, or use `--deliver branch`",
        )
        .into());
    }
    Ok((charter, repo))
}

/// Gives each role an agent that is ready.
async fn cast(settings: &Settings, environment: &Environment) -> Result<BTreeMap<Role, String>> {
    let readiness = |name: &str| apps::readiness(&settings.agents[name], environment);
    let named: BTreeSet<_> = settings.agent.iter().chain(settings.roles.values()).collect();
    try_join_all(named.into_iter().map(|name| readiness(name))).await?;

    let all_named = settings.agent.is_some()
        || Role::ALL.iter().all(|role| settings.roles.contains_key(role.name()));
    let candidates: Vec<_> =
        apps::names().filter(|app| !all_named && !apps::needs_command(app)).collect();
    let answers = join_all(candidates.iter().map(|app| readiness(app))).await;
    let ready: Vec<_> = candidates
        .iter()
        .zip(&answers)
        .filter(|(_, answer)| answer.is_ok())
        .map(|(app, _)| (*app).to_owned())
        .collect();
    Charter::cast(settings, &ready).ok_or_else(|| {
        let fixes = answers
            .into_iter()
            .filter_map(Result::err)
            .map(|refusal| format!("{}. {}\n", refusal.reason, refusal.fix));
        Refusal::new(
            "No agent app is ready",
            fixes.collect::<String>() + "`leadhand demo` needs none",
        )
        .into()
    })
}
