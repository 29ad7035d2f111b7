//! What in a session can be worth an alert.

use serde::{Deserialize, Serialize};

use super::AlertKind;
use crate::Millis;
use crate::session::{Run, RunState, Session};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Occasion {
    /// By its id.
    Request(String),
    /// The id of a run that waits and does not say for what.
    Wait(String),
    End {
        run_id: String,
        has_failed: bool,
        length: Millis,
    },
}

impl Occasion {
    /// Those that a change brought about.
    pub fn begun(before: Option<&Session>, after: &Session) -> Vec<Self> {
        let earlier = before.map(Self::all_in).unwrap_or_default();
        let is_news = |occasion: &Self| match occasion {
            // Its end was told of as the question that its reply ends in.
            Self::End { run_id, .. } => {
                !(before.into_iter().flat_map(Session::own_prompts))
                    .any(|prompt| prompt.can_dismiss && prompt.run_id == *run_id)
                    && !earlier.iter().any(|known| known.is_same_end(occasion))
            }
            _ => !earlier.contains(occasion),
        };
        Self::all_in(after).into_iter().filter(is_news).collect()
    }

    /// Those that no longer hold after a change. An end is taken back only by its run going on.
    pub fn ended(before: &Session, after: &Session) -> Vec<Self> {
        let standing = Self::all_in(after);
        let is_over = |occasion: &Self| match occasion {
            Self::End { run_id, .. } => {
                after.run(run_id).is_some() && !standing.iter().any(|it| it.is_same_end(occasion))
            }
            _ => !standing.contains(occasion),
        };
        Self::all_in(before).into_iter().filter(is_over).collect()
    }

    pub fn kind(&self) -> AlertKind {
        match self {
            Self::Request(_) | Self::Wait(_) => AlertKind::NeedsYou,
            Self::End { has_failed: true, .. } => AlertKind::Failed,
            Self::End { .. } => AlertKind::Done,
        }
    }

    /// Tells it from any other of its session.
    pub fn key(&self) -> String {
        match self {
            Self::Request(id) => format!("request {id}"),
            Self::Wait(run_id) => format!("wait {run_id}"),
            Self::End { run_id, .. } => format!("{} {run_id}", self.kind()),
        }
    }

    /// A report that is repeated may move the time of an end.
    fn is_same_end(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    fn all_in(session: &Session) -> Vec<Self> {
        let of_run = |run: &Run| match run.state {
            RunState::Waiting if session.own_prompts().all(|prompt| prompt.run_id != run.id) => {
                Some(Self::Wait(run.id.clone()))
            }
            // A subagent's end is a step of its parent's work.
            RunState::Done | RunState::Failed if session.parent.is_none() => Some(Self::End {
                run_id: run.id.clone(),
                has_failed: run.state == RunState::Failed,
                length: (run.ended_at? - run.started_at).max(0),
            }),
            _ => None,
        };
        let requests = session.own_prompts().map(|prompt| Self::Request(prompt.id.clone()));
        requests.chain(session.runs().iter().filter_map(of_run)).collect()
    }
}
