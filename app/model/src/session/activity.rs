//! The events of `runs.observe`, for a client that has no companion. The session keeps its tracker.

use serde::{Deserialize, Serialize};

use super::{Cue, PlanChange, RunKind, Session};
use crate::Millis;
use crate::outside::{Call, Dialog, Event, MAIN_AGENT, Opening, Tracker};

/// These events do not tell subagents apart.
const SUBAGENT: &str = "subagent";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    tag = "kind",
    rename_all = "camelCase",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
pub enum Activity {
    Opened,
    Compacted,
    Prompted,
    ToolUsed {
        #[serde(skip_serializing_if = "Option::is_none")]
        plan: Option<PlanChange>,
        /// The call was `progress_card`, so the card is no further behind for it.
        #[serde(default)]
        is_card_write: bool,
    },
    SubagentToolUsed,
    SubagentEnded,
    Waiting {
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        #[serde(default)]
        is_subagent: bool,
    },
    Answered {
        /// The client lets us continue the turn.
        #[serde(default)]
        can_continue: bool,
        #[serde(default)]
        wants_self_check: bool,
    },
    Failed {
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Stopped,
    /// The user cleared the conversation.
    Cleared,
}

impl Session {
    /// `new_id` starts the names of the runs that this opens.
    pub fn observe(&mut self, activity: Activity, new_id: String, now: Millis) -> Option<Cue> {
        self.expire_leases(now);
        let (is_clear, opening) = (activity == Activity::Cleared, activity.opening());
        let mut tracker = self.take_tracker(new_id, now);
        activity.events().into_iter().for_each(|event| tracker.apply(event, now));
        while let Some((report, receipt)) = tracker.report().filter(|_| tracker.has_news()) {
            // Only the limit on active runs refuses one, and a later event tries again.
            _ = self.take_job(report, now);
            tracker.confirm(&receipt);
        }
        let cue = opening.and_then(|opening| self.cue(opening, tracker.job_id(), now));
        if cue.is_some() && matches!(opening, Some(Opening::AtEnd { .. })) {
            tracker.apply(Event::Resumed, now);
        }
        if is_clear {
            self.clear_conversation(now);
        }
        self.outside.get_or_insert_default().tracker = Some(tracker);
        cue
    }

    /// The run decides, since its lease or a final card may have ended it, and a release kept no tracker.
    fn take_tracker(&mut self, new_id: String, now: Millis) -> Tracker {
        let kept = self.outside.as_mut().and_then(|outside| outside.tracker.take());
        let run = self.active_runs().rfind(|run| run.kind == RunKind::Hooked);
        match (kept, run) {
            (Some(kept), run) if kept.is_active() == run.is_some() => kept,
            (_, Some(run)) => Tracker::within(run.id.clone(), now),
            (_, None) => Tracker::new(new_id),
        }
    }
}

impl Activity {
    fn events(self) -> Vec<Event> {
        let call = |is_subagent| Call {
            agent: if is_subagent { SUBAGENT } else { MAIN_AGENT }.to_owned(),
            ..Call::default()
        };
        match self {
            Self::Opened | Self::Compacted => Vec::new(),
            Self::Prompted => vec![Event::Prompted(None)],
            Self::ToolUsed { plan, is_card_write } => {
                let ended = Event::ToolEnded { call: call(false), is_card_write };
                [ended].into_iter().chain(plan.map(Event::Planned)).collect()
            }
            Self::SubagentToolUsed => {
                vec![Event::ToolEnded { call: call(true), is_card_write: false }]
            }
            Self::SubagentEnded => vec![Event::SubagentEnded(SUBAGENT.to_owned())],
            Self::Waiting { reason, is_subagent } => {
                vec![Event::Asked(Dialog { call: call(is_subagent), reason, ..Dialog::default() })]
            }
            // A sender need not report a subagent's end, so only one that waits outlasts the turn.
            Self::Answered { .. } => vec![Event::Subagents(Vec::new()), Event::Replied(None)],
            Self::Failed { reason } => vec![Event::Failed(reason)],
            Self::Stopped | Self::Cleared => vec![Event::Stopped],
        }
    }

    fn opening(&self) -> Option<Opening> {
        match *self {
            Self::Compacted => Some(Opening::AfterCompaction),
            Self::ToolUsed { .. } => Some(Opening::AfterTool),
            Self::Answered { can_continue: true, wants_self_check } => {
                Some(Opening::AtEnd { wants_self_check })
            }
            _ => None,
        }
    }
}
