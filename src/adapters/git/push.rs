//! Pushing a goal's commit and its notes, and never over anyone else's.

use super::{
    command::lossy,
    objects::as_ourselves,
    remote::{CHECKED, Remote},
};
use crate::{
    adapters::failpoint,
    domain::{github::Delivery, ids::Oid, refusal::Refusal, text},
};
use anyhow::Result;
use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

const NOTES: &str = "refs/notes/leadhand";
/// Someone else may push notes between our fetch and our push.
const NOTE_TRIES: usize = 3;
const LISTING_PATIENCE: Duration = Duration::from_secs(120);

impl Remote {
    /// Shows that the remote can be reached, and whether it has this branch.
    pub async fn has_branch(&self, branch: &str) -> Result<bool> {
        Ok(self.tip(&format!("refs/heads/{branch}")).await?.is_some())
    }

    pub async fn push_branch(&self, delivery: &Delivery) -> Result<()> {
        let Delivery { commit, branch, previously_pushed, .. } = delivery;
        let name = format!("refs/heads/{branch}");
        let tip = self.fetch(&name).await?;
        if let Some(tip) = &tip {
            let is_ours = previously_pushed.as_ref() == Some(tip);
            if tip == commit || (!is_ours && self.repo.is_ancestor(commit, tip).await?) {
                return Ok(());
            }
            if !is_ours && !self.repo.is_ancestor(tip, commit).await? {
                let reason =
                    format!("{branch} on {} has commits that are not the goal's", self.name);
                let fix =
                    format!("Merge {} into that branch yourself, or rename it.", commit.short());
                return Err(Refusal::new(reason, fix).into());
            }
        }
        // Large files go up in a pre-push hook, and no hook runs here.
        if self.repo.common_dir().join("lfs/objects").exists() {
            self.git(&["lfs", "push", CHECKED, commit]).run().await?;
        }
        self.swap(&name, tip.as_ref(), commit).await
    }

    /// Adds the notes of the delivered commits to the remote's. Those of other goals stay private.
    pub async fn push_notes(&self, delivery: &Delivery) -> Result<()> {
        let commit = &delivery.commit;
        let unpublished = self.repo.git(&["rev-list", commit, "--not", "--remotes"]).text().await?;
        let unpublished: HashSet<_> = unpublished.lines().collect();
        let mut ours = self.notes(NOTES).await?;
        ours.retain(|noted, _| noted == commit || unpublished.contains(&**noted));
        if ours.is_empty() {
            return Ok(());
        }
        let draft = format!("refs/notes/leadhand-outgoing/{}", delivery.goal);
        let mut pushed = self.add_notes(&ours, &draft).await;
        for _ in 1..NOTE_TRIES {
            if pushed.is_err() {
                pushed = self.add_notes(&ours, &draft).await;
            }
        }
        self.repo.update_refs(format!("delete {draft}\n")).await.and(pushed)
    }

    async fn add_notes(&self, ours: &HashMap<Oid, Oid>, draft: &str) -> Result<()> {
        let tip = self.fetch(NOTES).await?;
        let start =
            tip.as_ref().map_or(format!("delete {draft}"), |tip| format!("update {draft} {tip}"));
        self.repo.update_refs(start + "\n").await?;
        let theirs = self.notes(draft).await?;
        for (commit, note) in ours {
            let merged = match theirs.get(commit) {
                Some(other) => self.merged_note(other, note).await?,
                None => note.clone(),
            };
            if theirs.get(commit) != Some(&merged) {
                let words = ["notes", "--ref", draft, "add", "--force", "--allow-empty", "-C"];
                as_ourselves(self.repo.git(&words).args([&*merged, commit])).run().await?;
            }
        }
        let new = self.repo.git(&["rev-parse", "--verify", draft]).oid().await?;
        if tip.as_ref() == Some(&new) { Ok(()) } else { self.swap(NOTES, tip.as_ref(), &new).await }
    }

    /// An earlier note of ours gives way. Anyone else's words stay.
    async fn merged_note(&self, theirs: &Oid, ours: &Oid) -> Result<Oid> {
        let search = format!("--find-object={theirs}");
        let was_ours = self.repo.git(&["log", "-1", "--format=%H", &search, NOTES, "--"]);
        if theirs == ours || !was_ours.run().await?.is_empty() {
            return Ok(ours.clone());
        }
        let texts = self.repo.blobs(&[theirs.clone(), ours.clone()]).await?;
        if lossy(&texts[0]).contains(lossy(&texts[1]).trim_end()) {
            return Ok(theirs.clone());
        }
        self.repo.write_blob(&texts.join(&b'\n')).await
    }

    /// Each note's blob, by the commit that it is about.
    async fn notes(&self, name: &str) -> Result<HashMap<Oid, Oid>> {
        let listed = self.repo.git(&["notes", "--ref", name, "list"]).text().await?;
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(blob, commit)| (commit.into(), blob.into())).collect())
    }

    /// Moves the remote's ref only if it is still at `from`.
    async fn swap(&self, name: &str, from: Option<&Oid>, to: &Oid) -> Result<()> {
        let lease = format!("--force-with-lease={name}:{}", from.map_or("", |from| from));
        let git = self.git(&["push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed"]);
        failpoint::reached("push");
        git.args(["--recurse-submodules=no", &lease, CHECKED, &format!("{to}:{name}")])
            .run()
            .await?;
        failpoint::reached("push");
        Ok(())
    }

    /// Where the remote's ref is. Its objects are fetched, and none of the user's refs moves.
    async fn fetch(&self, name: &str) -> Result<Option<Oid>> {
        let Some(tip) = self.tip(name).await? else { return Ok(None) };
        if self.repo.revision(&tip).await?.is_none() {
            let git = self.git(&["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"]);
            git.args(["--no-recurse-submodules", CHECKED, name]).run().await?;
        }
        Ok(Some(tip))
    }

    async fn tip(&self, name: &str) -> Result<Option<Oid>> {
        let git = self.git(&["ls-remote", CHECKED, name]).patience(LISTING_PATIENCE);
        let listed = git.text().await.map_err(|error| {
            let said = self.program.env.secrets().mask(&error.to_string()).into_owned();
            Refusal::new(
                format!("cannot reach the remote {}: {}", self.name, text::line(&said, 600)),
                format!("See that `git ls-remote {}` works without asking anything.", self.name),
            )
        })?;
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.find(|(_, listed)| *listed == name).map(|(tip, _)| tip.into()))
    }
}
