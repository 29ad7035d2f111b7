//! What a reader is told about a session. Every view takes it from here.

use serde::{Deserialize, Serialize};

use super::{RunKind, RunState, Session, SessionRow};
use crate::card::Card;

/// Ordered by how much a session deserves attention.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProgressState {
    NeedsYou,
    Failed,
    Working,
    Stopped,
    Paused,
    Done,
    Idle,
}

impl Session {
    pub fn progress_state(&self) -> ProgressState {
        let run = self.current_run().filter(|run| !run.is_superseded);
        let card = self.card.as_ref().filter(|_| !self.is_card_earlier());
        match (run.map(|run| run.state), card) {
            _ if self.prompts().next().is_some() => ProgressState::NeedsYou,
            (Some(RunState::Waiting), _) => ProgressState::NeedsYou,
            (Some(RunState::Running), _) => ProgressState::Working,
            (Some(RunState::Failed), _) => ProgressState::Failed,
            (Some(RunState::Stopped), _) => ProgressState::Stopped,
            (_, Some(card)) if self.is_left_unfinished(card) => ProgressState::Paused,
            (Some(RunState::Done), _) if run.is_some_and(|run| run.job.is_some()) => {
                ProgressState::Done
            }
            (_, Some(card))
                if !card.steps.is_empty()
                    || (run.is_some_and(|run| run.is_final) && !self.has_failed(card)) =>
            {
                ProgressState::Done
            }
            _ => ProgressState::Idle,
        }
    }

    /// Whether a later job has begun than the one that wrote the card.
    pub fn is_card_earlier(&self) -> bool {
        let job = self.current_run().filter(|run| run.job.is_some() && !run.is_superseded);
        self.card.as_ref().zip(job).is_some_and(|(card, run)| {
            let writer = card.run_id.as_deref().and_then(|id| self.run(id));
            let is_of_ended_job =
                writer.is_some_and(|it| it.job.is_some() && !it.state.is_active());
            card.run_id.as_ref() != Some(&run.id)
                && (is_of_ended_job || card.updated_at <= run.started_at)
        })
    }

    /// A bar that was read from a command's output often stops short of its end.
    fn is_left_unfinished(&self, card: &Card) -> bool {
        let was_read = card.run_id.as_deref().and_then(|id| self.run(id)).is_some_and(|run| {
            (run.kind, run.state, run.has_own_card) == (RunKind::Reported, RunState::Done, false)
        });
        card.is_unfinished() && !was_read
    }

    /// A later success says nothing about the note of a run that failed.
    fn has_failed(&self, card: &Card) -> bool {
        card.run_id
            .as_deref()
            .and_then(|id| self.run(id))
            .is_some_and(|run| matches!(run.state, RunState::Failed | RunState::Stopped))
    }

    /// The state of the card's own work. A run that has not written the card does not vouch for it.
    pub fn card_state(&self) -> ProgressState {
        let Some(card) = &self.card else { return ProgressState::Idle };
        match card.run_id.as_deref().and_then(|id| self.run(id)).map(|run| run.state) {
            Some(RunState::Running | RunState::Waiting) => self.progress_state(),
            Some(RunState::Failed) => ProgressState::Failed,
            Some(RunState::Stopped) => ProgressState::Stopped,
            _ if self.is_left_unfinished(card) => ProgressState::Paused,
            _ if !card.steps.is_empty() || self.progress_state() == ProgressState::Done => {
                ProgressState::Done
            }
            _ => ProgressState::Idle,
        }
    }
}

impl ProgressState {
    /// The state of the work on `card`. Card and row arrive apart, and the row of another revision
    /// must not call an unfinished card done.
    pub fn of_shown(card: &Card, row: Option<&SessionRow>) -> Self {
        let summary = row.and_then(|row| row.card.as_ref());
        summary.map_or(Self::Idle, |summary| summary.state).unless_behind(card, row)
    }

    /// The session's own state, as every place shows it beside `card`.
    pub fn beside(card: Option<&Card>, row: Option<&SessionRow>) -> Self {
        let state = row.map_or(Self::Idle, |row| row.progress_state);
        card.map_or(state, |card| state.unless_behind(card, row))
    }

    fn unless_behind(self, card: &Card, row: Option<&SessionRow>) -> Self {
        let summary = row.and_then(|row| row.card.as_ref());
        let is_other = summary.is_none_or(|summary| summary.revision != card.revision);
        match self {
            Self::Done | Self::Idle if is_other && card.is_unfinished() => Self::Paused,
            state => state,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::NeedsYou => "Needs you",
            Self::Failed => "Failed",
            Self::Working => "Working",
            Self::Stopped => "Stopped",
            Self::Paused => "Paused",
            Self::Done => "Done",
            Self::Idle => "Idle",
        }
    }

    pub fn is_active(self) -> bool {
        matches!(self, Self::NeedsYou | Self::Working)
    }
}
