//! The one pull request of a goal's branch.

use super::{Delivery, PullRequest, gh::Gh, site::Site};
use crate::adapters::failpoint;
use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

/// Marks a draft in a repository whose plan has none.
const DRAFT: &str = "Draft: ";
const MARK_READY: &str =
    "mutation($id:ID!){markPullRequestReadyForReview(input:{pullRequestId:$id}){clientMutationId}}";

/// Opens it or brings it up to date, and returns its address.
pub async fn offer(
    gh: &Gh,
    site: &Site,
    delivery: &Delivery,
    wanted: &PullRequest,
) -> Result<String> {
    let head = format!("{}:{}", site.owner, delivery.branch);
    let query = format!("state=all&head={}", utf8_percent_encode(&head, NON_ALPHANUMERIC));
    let listed = gh.get(&site.host, &format!("repos/{}/pulls?{query}", site.repository)).await;
    let listed = listed.context("cannot list the pull requests")?;
    let earlier = || listed.as_array().into_iter().flatten();

    let found = if let Some(open) = earlier().find(|one| one["state"] == "open") {
        update(gh, site, open, wanted).await.context("cannot update the pull request")?;
        open.clone()
    } else if let Some(closed) = earlier().find(|one| one["head"]["sha"] == *delivery.commit) {
        // Someone has merged this very work, or turned it down.
        closed.clone()
    } else {
        let opened = open(gh, site, &head, delivery.target.as_deref(), wanted).await;
        opened.context("cannot open a pull request")?
    };
    failpoint::reached("pull request");
    Ok(found["html_url"].as_str().context("GitHub gave the pull request no address")?.to_owned())
}

async fn open(
    gh: &Gh,
    site: &Site,
    head: &str,
    target: Option<&str>,
    PullRequest { title, body, draft }: &PullRequest,
) -> Result<Value> {
    let repository = format!("repos/{}", site.repository);
    let base = match target {
        Some(target) => target.into(),
        None => gh.get(&site.host, &repository).await?["default_branch"].take(),
    };
    let mut new = json!({"title": title, "body": body, "head": head, "base": base, "draft": draft});
    let path = format!("{repository}/pulls");
    match gh.send(&site.host, "POST", &path, &new).await {
        Err(error) if error.to_string().contains("Draft pull requests are not supported") => {
            (new["title"], new["draft"]) = (format!("{DRAFT}{title}").into(), false.into());
            gh.send(&site.host, "POST", &path, &new).await
        }
        opened => opened,
    }
}

/// A title that someone has changed stays, and what is ready never becomes a draft again.
async fn update(gh: &Gh, site: &Site, open: &Value, wanted: &PullRequest) -> Result<()> {
    let mut changes = json!({"body": wanted.body});
    if let Some(title) = open["title"].as_str().and_then(|title| title.strip_prefix(DRAFT))
        && !wanted.draft
    {
        changes["title"] = title.into();
    }
    let path = format!("repos/{}/pulls/{}", site.repository, open["number"]);
    gh.send(&site.host, "PATCH", &path, &changes).await?;
    if open["draft"] == true && !wanted.draft {
        let request = json!({"query": MARK_READY, "variables": {"id": open["node_id"]}});
        gh.send(&site.host, "POST", "graphql", &request).await?;
    }
    Ok(())
}
