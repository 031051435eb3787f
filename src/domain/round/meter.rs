//! How much of a provider's window a round has used.

use crate::domain::usage::Window;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

/// A reset time that moves by less than this is the same window, told a little differently.
const SAME_WINDOW: SignedDuration = SignedDuration::from_secs(90);
/// One that moves by this much is a new window, even if more of it is used than of the old.
const NEW_WINDOW: SignedDuration = SignedDuration::from_mins(30);

/// Adds up what is used of a window, across its resets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    last: Option<Window>,
    pub points: f64,
}

impl Meter {
    pub fn starting_at(now: Option<Window>) -> Self {
        Self { last: now, points: 0.0 }
    }

    pub fn used(&self) -> Option<f64> {
        self.last.as_ref().map(|_| self.points)
    }

    pub fn observe(&mut self, new: Option<&Window>) {
        let Some(new) = new else { return };
        if let Some(last) = &self.last {
            let moved =
                new.resets_at.zip(last.resets_at).map(|(new, last)| new.duration_since(last));
            let growth = new.used_percent - last.used_percent;
            self.points += match moved {
                Some(moved) if moved >= NEW_WINDOW => new.used_percent,
                // Steps report out of order, and an older reading tells nothing new.
                Some(moved) if moved < -SAME_WINDOW || growth < 0.0 && moved <= SAME_WINDOW => {
                    return;
                }
                _ if growth < 0.0 => new.used_percent,
                _ => growth,
            };
        }
        self.last = Some(*new);
    }
}
