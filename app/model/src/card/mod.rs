//! The progress card: an ordered plan, a Markdown note, or both.

mod bar;
mod content;
mod native_plan;
pub mod tool;

pub use bar::{Amount, Bar};
pub use content::{Content, MAX_NOTE_BYTES, MAX_STEP_BYTES, MAX_STEPS};
pub use native_plan::{ItemStatus, PlanItem};
use serde::{Deserialize, Serialize};

use crate::Millis;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    pub session_key: String,
    pub revision: i64,
    pub updated_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub markdown: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    // OpenClaw's gateway sends neither of these two.
    #[serde(default)]
    pub first_revision: i64,
    #[serde(default)]
    pub created_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub step: String,
    pub status: StepStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    InProgress,
    Completed,
}

/// Identifies a card from its first write to its clear. Revisions compare only within one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lifetime(i64, Millis);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepCount {
    pub completed: usize,
    pub total: usize,
}

/// One entry of a session's card history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Revision {
    Written(Card),
    Cleared { revision: i64, updated_at: Millis, cleared: bool },
}

/// Marks a card wherever it is shown beside a later job.
pub const EARLIER_JOB: &str = "From an earlier job";

impl Card {
    pub fn lifetime(&self) -> Lifetime {
        Lifetime(self.first_revision, self.created_at)
    }

    pub fn count(&self) -> Option<StepCount> {
        let completed =
            self.steps.iter().filter(|step| step.status == StepStatus::Completed).count();
        (!self.steps.is_empty()).then_some(StepCount { completed, total: self.steps.len() })
    }

    /// The step in progress, else the next one to do.
    pub fn current_step(&self) -> Option<&Step> {
        let first = |status| self.steps.iter().find(|step| step.status == status);
        first(StepStatus::InProgress).or_else(|| first(StepStatus::Pending))
    }

    pub fn leading_bar(&self) -> Option<Bar> {
        Bar::leading(self.markdown.as_deref()?).map(|(bar, _)| bar)
    }

    /// Whether a step is open or the leading bar is not full.
    pub fn is_unfinished(&self) -> bool {
        self.current_step().is_some() || self.leading_bar().is_some_and(|bar| !bar.is_full())
    }
}

impl Revision {
    pub fn number(&self) -> i64 {
        match self {
            Self::Written(Card { revision, .. }) | Self::Cleared { revision, .. } => *revision,
        }
    }

    pub fn time(&self) -> Millis {
        match self {
            Self::Written(Card { updated_at, .. }) | Self::Cleared { updated_at, .. } => {
                *updated_at
            }
        }
    }

    pub fn card(&self) -> Option<&Card> {
        match self {
            Self::Written(card) => Some(card),
            Self::Cleared { .. } => None,
        }
    }
}

impl std::fmt::Display for StepCount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.completed, self.total)
    }
}
