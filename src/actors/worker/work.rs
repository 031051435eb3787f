//! One try at a part: the worker, the repository's commit hooks, and the snapshot.

use crate::{
    actors::workshop::{Desk, Site},
    adapters::project,
    domain::{
        brief::Brief,
        change,
        job::{Output, Setback},
        order::{View, Work},
        part::Offer,
        reply::{self, WorkerReply},
        step::StepEnd,
        text,
    },
};
use anyhow::Result;

pub async fn perform(site: &Site, mut work: Work) -> Result<Output> {
    let start =
        site.files_to_go_on_from(&work.on, work.saved.as_ref(), work.merges.as_ref()).await?;
    let view = View { on: work.on.clone(), tree: start.tree };
    let desk = site
        .agent_desk(if work.brief.is_some() { "worker" } else { "hooks" }, &work.part, &view)
        .await?;
    let mut brief = work.brief.take();
    if let Some(brief) = &mut brief {
        if !start.conflicts.is_empty() {
            brief.add(
                "Conflicts to resolve, keeping what both sides meant. These files have markers",
                &start.conflicts.join("\n"),
            );
        }
        match desk.setup_failure.clone() {
            // Earlier work may have broken the setup, and only a worker can mend that.
            Some(failure) if view.tree != view.on.tree => {
                brief.add("Setup fails on these files", &failure.message)
            }
            Some(failure) => return Err(failure.into()),
            None => {}
        }
    }
    let tried = try_part(&desk, &work, brief).await;
    if work.read_only {
        return tried;
    }

    // However the try ended, its files are saved before the copy is given back.
    let snapshot = desk.save(&work.part, &work.on, work.merges.as_ref()).await?;
    let mut offer = match tried? {
        Output::Offered(offer) if snapshot.problems.is_empty() => offer,
        Output::Offered(_) => return Ok(Output::Rejected(snapshot.problems)),
        other => return Ok(other),
    };
    offer.changed = !snapshot.changes.is_empty();
    offer.only_documentation =
        snapshot.changes.iter().all(|change| change::is_documentation(&change.path));
    if let Some(tree) = snapshot.tree.filter(|_| work.finds_checks) {
        offer.found_checks =
            project::detect(site.repo().await?, &tree, site.environment()).await?.checks;
        offer.found_checks.retain(|found| !work.known_checks.contains(&found.run));
    }
    Ok(Output::Offered(offer))
}

async fn try_part(desk: &Desk<'_>, work: &Work, brief: Option<Brief>) -> Result<Output> {
    let mut offer = Offer { message: work.message.clone(), ..Offer::default() };
    if let Some(brief) = brief {
        let outcome = desk.ask(brief).await?;
        // A worker owes no reply, so whatever else it printed is no fault.
        let reply: WorkerReply = reply::read(outcome.reply.as_ref()).unwrap_or_default();
        let given = |words: Option<String>| words.filter(|words| !words.trim().is_empty());
        if let Some(why) = given(reply.blocked) {
            return Ok(Output::Blocked(why));
        }
        offer.message =
            given(reply.commit_message).filter(|_| work.hooks_objected).unwrap_or(offer.message);
        offer.report = given(reply.report).or(Some(outcome.text)).filter(|_| work.read_only);
    }
    let hooks = match () {
        _ if work.read_only => None,
        // They are adopted as they are, and their copy is not prepared a second time.
        _ if desk.site.has_started("hooks") => Some(String::new()),
        _ => desk.copy.commit_hooks(desk.site.repo().await?, &offer.message)?,
    };
    if let Some(hooks) = hooks {
        let outcome = desk.shell("hooks", hooks, Default::default()).await?;
        if let StepEnd::Exited(_) = outcome.end {
            let output = text::fenced(&text::tail(&outcome.text, 8_000));
            return Ok(Output::Rejected(vec![format!("a commit hook turned it down:\n{output}")]));
        }
        Setback::of(&outcome).map_or(Ok(()), Err)?;
        offer.message = desk.copy.hooked_message()?;
    }
    Ok(Output::Offered(offer))
}
