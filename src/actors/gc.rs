//! Gives disk space back: all that can go for `gc`, and enough to stay under the ceiling when a goal comes to rest.

use super::{
    Hub, call,
    folder::{self, Stock},
    root,
    shared::Shared,
    tell,
};
use crate::{
    adapters::{copy::Copy, files, recheck, store::Filter},
    domain::{environment::Environment, folder::Folder, status::GoalState, text},
};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use ractor::ActorRef;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::HashSet, path::PathBuf, sync::Arc};

const LOGS_ARE_KEPT: SignedDuration = SignedDuration::from_hours(30 * 24);

/// `POST /gc`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Reclaimed {
    pub removed: Vec<String>,
    /// What was kept or went wrong, and why.
    pub notes: Vec<String>,
    pub freed_bytes: u64,
}

pub struct Sweep {
    pub root: ActorRef<root::Message>,
    pub shared: Arc<Shared>,
    /// Where teardowns find the secret values that were not stored.
    pub secrets: Environment,
}

impl Hub {
    pub async fn gc(&self, secrets: Environment) -> Result<Reclaimed> {
        let sweep = Sweep { root: self.root.clone(), shared: self.shared.clone(), secrets };
        // A client that hangs up must not cut a removal short.
        tokio::spawn(sweep.everything()).await?
    }
}

impl Sweep {
    /// Removes idle copies, the least recently used first, while all copies take more than `ceiling` bytes.
    pub async fn down_to(self, ceiling: u64) -> Result<()> {
        let _alone = self.shared.sweeping.lock().await;
        let (stock, mut reclaimed) = (self.stock().await?, Reclaimed::default());
        let mut total: u64 = stock.iter().map(|(.., bytes)| bytes).sum();
        for (folder, stock, bytes) in stock.into_iter().filter(|(_, stock, _)| stock.is_idle()) {
            if (total > ceiling || stock.is_condemned())
                && self.remove_copy(&folder, &stock.copy, bytes, &mut reclaimed).await?
            {
                total -= bytes;
            }
        }
        reclaimed.notes.iter().for_each(|note| tracing::warn!("{note}"));
        Ok(())
    }

    async fn everything(self) -> Result<Reclaimed> {
        let _alone = self.shared.sweeping.lock().await;
        let mut reclaimed = Reclaimed::default();
        for (folder, stock, bytes) in self.stock().await? {
            if stock.is_impounded() && stock.copy.directory().exists() {
                let place = stock.copy.directory().display();
                reclaimed.notes.push(format!("kept {place}: its work could not be saved"));
            }
            self.remove_copy(&folder, &stock.copy, bytes, &mut reclaimed).await?;
        }

        let all = Filter { limit: usize::MAX, ..Filter::default() };
        let (goals, home) = (self.shared.store.overviews(all).await?, self.shared.home.clone());
        let (completed, unfinished): (Vec<_>, Vec<_>) =
            goals.into_iter().partition(|goal| goal.state == GoalState::Completed);
        let in_use: HashSet<_> = unfinished.into_iter().map(|goal| goal.folder_key).collect();
        let long_ago = Timestamp::now() - LOGS_ARE_KEPT;
        files::blocking(move || {
            let beside_copies = Copy::folders(&home)
                .into_iter()
                .filter(|folder| !in_use.contains(&folder.key))
                .flat_map(|folder| Copy::leftovers(&home, &folder));
            let of_old_goals = completed
                .iter()
                .filter(|goal| goal.updated_at < long_ago)
                .map(|goal| home.goal(&goal.id))
                .filter(|goal| !goal.is_symlink())
                .flat_map(|goal| ["steps", "reports", "runs"].map(|name| goal.join(name)));
            let paths = beside_copies.chain(of_old_goals).chain(recheck::abandoned(&home));
            paths.filter(|path| path.exists()).for_each(|path| reclaimed.remove(path));
            Ok(reclaimed)
        })
        .await
    }

    /// Every copy of every folder with its size, the least recently used first.
    async fn stock(&self) -> Result<Vec<(Folder, Stock, u64)>> {
        let (home, mut all) = (self.shared.home.clone(), Vec::new());
        for folder in files::blocking(move || Ok(Copy::folders(&home))).await? {
            let ask = |reply| root::Message::Folder(folder.clone(), folder::Message::Stock(reply));
            all.extend(call(&self.root, ask).await?.into_iter().map(|one| (folder.clone(), one)));
        }
        all.sort_by_key(|(_, stock)| stock.last_used);
        let measured = |(folder, stock): (Folder, Stock)| {
            let Stock { copy, last_used, .. } = &stock;
            let bytes = if stock.is_idle() { copy.size(*last_used) } else { copy.known_size() };
            (folder, stock, bytes)
        };
        files::blocking(move || Ok(all.into_iter().map(measured).collect())).await
    }

    /// Returns whether the copy is gone. Its Folder has the last word on whether it is idle.
    async fn remove_copy(
        &self,
        folder: &Folder,
        copy: &Copy,
        bytes: u64,
        reclaimed: &mut Reclaimed,
    ) -> Result<bool> {
        let (name, place) = (copy.name().to_owned(), copy.state_dir().display());
        let to_folder = |message| root::Message::Folder(folder.clone(), message);
        let condemn = |reply| to_folder(folder::Message::Condemn(name.clone(), reply));
        if !call(&self.root, condemn).await? {
            return Ok(false);
        }
        // It goes all the same, or a mistyped command would hold the disk for ever.
        if let Err(error) = copy.tear_down(&self.shared.steps, &self.secrets).await {
            let (label, why) = (copy.label(), text::line(&format!("{error:#}"), 300));
            reclaimed.notes.push(format!("teardown failed for LEADHAND_COPY={label}: {why}"));
        }
        if let Err(error) = copy.remove().await {
            reclaimed.notes.push(format!("{error:#}"));
            return Ok(false);
        }
        tell(&self.root, to_folder(folder::Message::Removed(name)));
        reclaimed.removed.push(place.to_string());
        reclaimed.freed_bytes += bytes;
        Ok(true)
    }
}

impl Reclaimed {
    fn remove(&mut self, path: PathBuf) {
        let bytes = files::disk_use(&path);
        match files::remove(&path) {
            Ok(()) => {
                tracing::info!(path = %path.display(), "removed");
                self.removed.push(path.display().to_string());
                self.freed_bytes += bytes;
            }
            Err(error) => self.notes.push(format!("{error:#}")),
        }
    }
}
