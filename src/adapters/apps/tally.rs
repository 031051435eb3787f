//! What one turn has spent, from an app that counts over the whole conversation.

use super::Event;
use crate::domain::{
    step::{Conversation, FaultKind, FollowUp, StepOutcome, Usage},
    usage::Windows,
};

#[derive(Default)]
pub struct Tally {
    /// As it was before this turn.
    conversation: Option<Conversation>,
    has_begun: bool,
    totals: Option<Usage>,
    first_windows: Windows,
    windows: Windows,
    pub context_tokens: u64,
}

impl Tally {
    pub fn new(follow_up: Option<&FollowUp>) -> Self {
        let conversation = follow_up.map(|follow_up| follow_up.conversation.clone());
        let context_tokens = conversation.as_ref().map_or(0, |earlier| earlier.context_tokens);
        Self { conversation, context_tokens, ..Self::default() }
    }

    pub fn begin(&mut self, id: &str) -> Event {
        let resumed = self.conversation.take().filter(|earlier| earlier.id == id);
        let conversation = resumed
            .unwrap_or_else(|| Conversation { id: id.to_owned(), ..Conversation::default() });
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
        let before = self.conversation.as_ref().map(|earlier| earlier.spent).unwrap_or_default();
        let conversation = self.conversation.clone().map(|earlier| Conversation {
            spent: self.totals.unwrap_or(before),
            context_tokens: self.context_tokens,
            ..earlier
        });
        let usage = self.totals.map(|totals| since(before, totals)).unwrap_or_default();
        let Self { windows, first_windows, .. } = *self;
        StepOutcome { conversation, usage, windows, first_windows, ..StepOutcome::default() }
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
