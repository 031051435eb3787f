//! Applies each folder's auto mode. A change is stored, then shown to the goals, and only then answered.

use super::State;
use crate::domain::{
    ids::{GoalId, PartId},
    refusal::Refusal,
    round::{AutoMode, LimitChanges, Worker},
    usage::{Capabilities, Windows},
};
use anyhow::Result;
use std::path::Path;

pub const KIND: &str = "auto_mode";

pub enum Command {
    Enable(Worker, Capabilities, LimitChanges, Windows),
    Resume(Capabilities, LimitChanges, Windows),
    Set(LimitChanges),
    Disable,
    /// With a fresh reading of the worker's windows, or why there is none.
    Dispatch(GoalId, PartId, Result<Windows, String>),
}

impl State {
    /// Returns whether a dispatch may go ahead.
    pub(super) async fn command(&mut self, folder: &Path, command: Command) -> Result<bool> {
        self.change_auto_mode(folder, |auto| match command {
            Command::Enable(worker, can, changes, now) => {
                auto.enable(worker, can, changes, &now).map(|()| true)
            }
            Command::Resume(can, changes, now) => auto.resume(can, changes, &now).map(|()| true),
            Command::Set(changes) => auto.set(changes).map(|()| true),
            Command::Disable => {
                auto.disable();
                Ok(true)
            }
            Command::Dispatch(goal, part, reading) => {
                auto.take_reading(reading);
                Ok(auto.dispatch(&goal, &part))
            }
        })
        .await
    }

    /// Usage is the account's, so every round that works on it takes the reading.
    pub(super) async fn observe(&mut self, account: &str, readings: &[Windows]) -> Result<()> {
        for folder in self.shared.folders_in_rounds() {
            let observe = |auto: &mut AutoMode| {
                readings.iter().for_each(|windows| auto.observe(account, windows));
                Ok(())
            };
            self.change_auto_mode(&folder, observe).await?;
        }
        Ok(())
    }

    async fn change_auto_mode<T>(
        &mut self,
        folder: &Path,
        change: impl FnOnce(&mut AutoMode) -> Result<T, Refusal>,
    ) -> Result<T> {
        let before = self.shared.auto_mode(folder, AutoMode::clone);
        let mut after = before.clone();
        let answer = change(&mut after)?;
        if after != before {
            self.shared.store.put(KIND, &folder.to_string_lossy(), Some(&after)).await?;
            self.shared.set_auto_mode(folder.into(), after);
            self.admitted.keys().for_each(|goal| self.shared.changed(goal));
        }
        Ok(answer)
    }
}
