//! What the Lead is told.

use super::ids::PartId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct News {
    pub kind: Topic,
    pub part: Option<PartId>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Start,
    Message,
    Answer,
    StageEnded,
    FailingTests,
    Blocked,
    /// A result waits for an amendment to its part.
    Referral,
    Excluded,
    /// The user wants a proposal changed.
    Revision,
    HelperReport,
    Warning,
    /// A result repeats an earlier one.
    Loop,
    CrossCheck,
    ReplyRejected,
    Stalled,
    /// Worth knowing, and no reason to wake the Lead.
    Note,
}

impl News {
    pub fn new(kind: Topic, text: impl Into<String>) -> Self {
        Self { kind, part: None, text: text.into() }
    }

    pub fn about(part: &PartId, kind: Topic, text: impl Into<String>) -> Self {
        Self { kind, part: Some(part.clone()), text: text.into() }
    }

    pub fn wakes(&self) -> bool {
        self.kind != Topic::Note
    }
}
