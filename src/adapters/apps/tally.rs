//! What one turn has spent, from an app that counts over the whole conversation.

use super::{Event, Turn, sum};
use crate::domain::{
    step::{Conversation, FaultKind, StepOutcome, Usage},
    usage::Windows,
};
use serde_json::Value;
use std::path::PathBuf;

#[derive(Default)]
pub struct Tally {
    /// As it was before this turn.
    conversation: Option<Conversation>,
    directory: PathBuf,
    has_begun: bool,
    totals: Option<Usage>,
    first_windows: Windows,
    windows: Windows,
    pub context_tokens: u64,
}

impl Tally {
    pub fn new(turn: &Turn) -> Self {
        let conversation = turn.follow_up.map(|follow_up| follow_up.conversation.clone());
        let context_tokens = conversation.as_ref().map_or(0, |earlier| earlier.context_tokens);
        let directory = turn.spec.directory.clone();
        Self { conversation, directory, context_tokens, ..Self::default() }
    }

    pub fn begin(&mut self, id: &str) -> Event {
        let resumed = self.conversation.take().filter(|earlier| earlier.id == id);
        let (id, directory) = (id.to_owned(), self.directory.clone());
        let conversation = Conversation { id, directory, ..resumed.unwrap_or_default() };
        self.has_begun = true;
        Event::Began(self.conversation.insert(conversation).clone())
    }

    /// The conversation's id, once the app has taken it up.
    pub fn id(&self) -> Option<&str> {
        self.conversation.as_ref().filter(|_| self.has_begun).map(|begun| begun.id.as_str())
    }

    pub fn report(&mut self, totals: Usage) {
        self.totals = Some(totals);
    }

    /// For an app that counts each request or turn by itself.
    pub fn add(&mut self, spent: Usage) {
        *self.totals.get_or_insert(self.before()) += spent;
    }

    pub fn report_cost(&mut self, total_usd: Option<f64>) {
        let totals = self.totals.get_or_insert(self.before());
        totals.cost_usd = total_usd.or(totals.cost_usd);
    }

    pub fn see(&mut self, windows: Windows) {
        self.first_windows = self.first_windows.or(windows);
        self.windows = windows.or(self.windows);
    }

    /// An app that never took up the conversation has turned down its command line, or lost it.
    pub fn fault_without_result(&self) -> FaultKind {
        if self.has_begun { FaultKind::Crashed } else { FaultKind::NotStarted }
    }

    /// An outcome with its conversation and usage filled in.
    pub fn outcome(&self) -> StepOutcome {
        let before = self.before();
        let conversation = self.conversation.clone().map(|earlier| Conversation {
            spent: self.totals.unwrap_or(before),
            context_tokens: self.context_tokens,
            ..earlier
        });
        let usage = self.totals.map(|totals| since(before, totals)).unwrap_or_default();
        let Self { windows, first_windows, .. } = *self;
        StepOutcome { conversation, usage, windows, first_windows, ..StepOutcome::default() }
    }

    fn before(&self) -> Usage {
        self.conversation.as_ref().map(|earlier| earlier.spent).unwrap_or_default()
    }
}

pub fn usage(counts: &Value) -> Usage {
    let count = |kind| sum(counts, &[kind]);
    Usage {
        input_tokens: count("input_tokens"),
        output_tokens: count("output_tokens"),
        cost_usd: None,
    }
}

fn since(before: Usage, totals: Usage) -> Usage {
    // Totals that have fallen were counted from zero again.
    let Some(input_tokens) = totals.input_tokens.checked_sub(before.input_tokens) else {
        return totals;
    };
    Usage {
        input_tokens,
        output_tokens: totals.output_tokens.saturating_sub(before.output_tokens),
        cost_usd: totals.cost_usd.map(|cost| (cost - before.cost_usd.unwrap_or(0.0)).max(0.0)),
    }
}
