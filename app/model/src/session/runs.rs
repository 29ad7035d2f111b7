//! Runs: the evidence that work is going on.

use serde::{Deserialize, Serialize};

use super::Session;
use super::jobs::JobMarks;
use crate::usage::Spending;
use crate::wire::Error;
use crate::{DAY, MINUTE, Millis};

pub const DEFAULT_LEASE: Millis = 30 * MINUTE;
const WAITING_LEASE: Millis = DAY;
const MAX_ACTIVE_RUNS: usize = 32;
/// Enough to recognise a report that arrives after its run ended.
const ENDED_RUNS_KEPT: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: String,
    pub kind: RunKind,
    pub state: RunState,
    pub started_at: Millis,
    pub ended_at: Option<Millis>,
    pub reason: Option<String>,
    pub tool_calls: u32,
    pub tool_calls_since_write: u32,
    /// It ended with the claim that the whole job is done, not merely that it is over.
    pub is_final: bool,
    /// The card changed after it ended, so its outcome no longer describes the session.
    pub is_superseded: bool,
    /// A final card ended it, while the run itself may have more to say.
    #[serde(default)]
    pub(super) was_ended_by_card: bool,
    /// Its agent wrote or cleared the card itself, which a native plan then leaves alone.
    #[serde(default)]
    pub has_own_card: bool,
    /// Its last call of `progress_card` was refused.
    #[serde(default)]
    pub has_failed_write: bool,
    /// It writes over MCP, whose results can carry a request to its agent.
    #[serde(default)]
    pub(super) takes_requests: bool,
    /// Set if it is a job of a coding agent or of `headway run`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) job: Option<JobMarks>,
    /// Of a run of the built-in agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spending: Option<Spending>,
    /// It started a subagent, whose result may come only after its own end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_spawned: bool,
    #[serde(default)]
    pub(super) was_checked: bool,
    pub(super) lease_ms: Millis,
    pub(super) heard_at: Millis,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunKind {
    /// An agent that the gateway itself runs. It needs no lease.
    Hosted,
    Reported,
    /// Told of by an outside agent's hooks.
    Hooked,
    /// It lasts as long as its flow, and needs no lease.
    Pipeline,
    /// Inferred from an unfinished card.
    Implicit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    Running,
    Waiting,
    Done,
    Failed,
    Stopped,
    /// Not heard from within its lease.
    Lost,
}

/// The states that a run may claim for itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReportedState {
    Running,
    Waiting,
    Done,
    Failed,
    Stopped,
}

#[derive(Debug, Clone)]
pub struct Report {
    pub run_id: String,
    pub state: ReportedState,
    pub reason: Option<String>,
    pub lease_ms: Option<Millis>,
    pub is_final: bool,
}

impl Session {
    /// Applies a report, unless it comes too late to be true.
    pub fn report_run(&mut self, report: Report, now: Millis) -> Result<(), Error> {
        self.expire_leases(now);
        let state = RunState::from(report.state);
        let known = self.runs.iter().position(|run| run.id == report.run_id);
        if known.is_some_and(|index| self.runs[index].kind.is_own()) {
            return Err(Error::invalid(
                "runId names a run of the gateway's own; stop it with chat.abort or flows.cancel",
            ));
        }
        if known.is_some_and(|index| !self.runs[index].may_become(state)) {
            return Ok(());
        }
        let was_active = known.is_some_and(|index| self.runs[index].state.is_active());
        if state.is_active() && !was_active {
            self.check_room_for_run()?;
        }
        let is_known = known.is_some();
        self.drop_guesses_but(&report.run_id);
        let run = match self.runs.iter().position(|run| run.id == report.run_id) {
            Some(index) => &mut self.runs[index],
            None => self.open_run(report.run_id, RunKind::Reported, now),
        };
        let is_news = !is_known || run.state != state || run.reason != report.reason;
        run.lease_ms = report.lease_ms.unwrap_or(if run.state == state {
            run.lease_ms
        } else {
            state.usual_lease()
        });
        run.heard_at = now;
        run.state = state;
        run.ended_at = (!state.is_active()).then_some(now);
        run.reason = report.reason;
        run.is_final = report.is_final && state == RunState::Done;
        (run.is_superseded, run.was_ended_by_card) = (false, false);
        if is_news {
            self.updated_at = now;
        }
        Ok(())
    }

    pub(super) fn check_room_for_run(&self) -> Result<(), Error> {
        if self.active_runs().count() >= MAX_ACTIVE_RUNS {
            return Err(Error::invalid(format!(
                "a session can have at most {MAX_ACTIVE_RUNS} active runs"
            )));
        }
        Ok(())
    }

    /// Gives a run the state that the gateway knows it to have, and opens it if it is new.
    pub fn mark_run(
        &mut self,
        id: &str,
        kind: RunKind,
        state: RunState,
        reason: Option<String>,
        now: Millis,
    ) {
        if self.run(id).is_none_or(|run| (run.state, &run.reason) != (state, &reason)) {
            self.updated_at = now;
        }
        let run = match self.runs.iter().position(|run| run.id == id) {
            Some(index) => &mut self.runs[index],
            None => self.open_run(id.to_owned(), kind, now),
        };
        run.lease_ms = state.usual_lease();
        (run.state, run.reason, run.heard_at) = (state, reason, now);
        run.ended_at = (!state.is_active()).then_some(now);
    }

    /// Adds a model request to the run of the turn, if that is a run.
    pub fn spend(&mut self, more: Option<Spending>) {
        let id = self.turn().map(|turn| turn.id.clone());
        if let Some((run, more)) = id.and_then(|id| self.run_mut(&id)).zip(more) {
            run.spending = Some(run.spending.map_or(more, |so_far| so_far.and(more)));
        }
    }

    pub(super) fn count_tool_call(&mut self, id: &str, is_card_write: bool) {
        if let Some(run) = self.run_mut(id) {
            run.tool_calls += 1;
            run.tool_calls_since_write += u32::from(!is_card_write);
        }
    }

    /// Ends as lost every run that was not heard from in time.
    pub fn expire_leases(&mut self, now: Millis) {
        for run in &mut self.runs {
            if let Some(end) = run.lease_end().filter(|end| *end <= now) {
                run.give_up(end);
            }
        }
        self.expire_listeners(now);
    }

    /// After the clock has gone back, a lease would last that much longer.
    pub fn pull_back_leases(&mut self, now: Millis) {
        for run in self.runs.iter_mut().filter(|run| run.lease_end().is_some()) {
            run.heard_at = run.heard_at.min(now);
        }
        self.move_listeners_end(|end| end.min(now + super::JOB_LEASE));
    }

    pub fn next_lease_end(&self) -> Option<Millis> {
        self.runs.iter().filter_map(Run::lease_end).chain(self.listeners_end()).min()
    }

    /// The active runs and the last few that ended.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    pub fn run(&self, id: &str) -> Option<&Run> {
        self.runs.iter().find(|run| run.id == id)
    }

    /// The first run to fail after `time`, of the few that are kept.
    pub fn failure_after(&self, time: Millis) -> Option<&Run> {
        self.runs
            .iter()
            .filter(|run| run.state == RunState::Failed && run.ended_at > Some(time))
            .min_by_key(|run| run.ended_at)
    }

    pub fn active_runs(&self) -> impl DoubleEndedIterator<Item = &Run> {
        self.runs.iter().filter(|run| run.state.is_active())
    }

    /// The newest active run, which a card write joins.
    pub fn active_run(&self) -> Option<&Run> {
        self.active_runs().next_back()
    }

    /// The run that speaks for the session: one that waits, else one that runs, else the last to end.
    pub fn current_run(&self) -> Option<&Run> {
        let waiting = self.active_runs().rfind(|run| run.state == RunState::Waiting);
        waiting.or_else(|| self.active_run()).or_else(|| self.last_outcome())
    }

    /// A pipeline that ends well does not hide one that failed beside it.
    fn last_outcome(&self) -> Option<&Run> {
        let last = self.runs.iter().max_by_key(|run| run.ended_at)?;
        let failure = self.pipelines_beside(last).find(|run| run.state == RunState::Failed);
        Some(
            failure
                .filter(|_| (last.kind, last.state) == (RunKind::Pipeline, RunState::Done))
                .unwrap_or(last),
        )
    }

    /// The other pipelines that have run at the same time as `run`, the oldest first.
    pub fn pipelines_beside(&self, run: &Run) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(move |other| {
            other.kind == RunKind::Pipeline
                && other.id != run.id
                && other.ended_at.is_none_or(|end| end > run.started_at)
        })
    }

    pub(super) fn run_mut(&mut self, id: &str) -> Option<&mut Run> {
        self.runs.iter_mut().find(|run| run.id == id)
    }

    /// An agent's write is its own run's, also while a pipeline that it started is open.
    pub(super) fn active_run_mut(&mut self) -> Option<&mut Run> {
        self.runs
            .iter_mut()
            .filter(|run| run.state.is_active())
            .max_by_key(|run| run.kind != RunKind::Pipeline)
    }

    /// An implicit run is a guess, which word from any real run replaces.
    fn drop_guesses_but(&mut self, id: &str) {
        self.runs
            .retain(|run| run.id == id || run.kind != RunKind::Implicit || !run.state.is_active());
    }

    pub(super) fn open_run(&mut self, id: String, kind: RunKind, now: Millis) -> &mut Run {
        self.drop_guesses_but(&id);
        self.runs.retain(|run| run.id != id);
        let mut surplus =
            (self.runs.len() - self.active_runs().count()).saturating_sub(ENDED_RUNS_KEPT);
        self.runs.retain(|run| {
            let is_dropped = surplus > 0 && !run.state.is_active();
            surplus -= usize::from(is_dropped);
            !is_dropped
        });
        self.runs.push_mut(Run {
            id,
            kind,
            state: RunState::Running,
            started_at: now,
            ended_at: None,
            reason: None,
            tool_calls: 0,
            tool_calls_since_write: 0,
            is_final: false,
            is_superseded: false,
            was_ended_by_card: false,
            has_own_card: false,
            has_failed_write: false,
            takes_requests: kind == RunKind::Hooked,
            job: None,
            spending: None,
            has_spawned: false,
            was_checked: false,
            lease_ms: DEFAULT_LEASE,
            heard_at: now,
        })
    }
}

impl Run {
    pub(super) fn note_card_write(&mut self, now: Millis) {
        self.heard_at = now;
        self.tool_calls_since_write = 0;
    }

    pub(super) fn end(&mut self, state: RunState, now: Millis) {
        self.state = state;
        self.ended_at = Some(now);
    }

    /// Ends it with no word of how. Of one that had replied, that is known.
    pub(super) fn give_up(&mut self, now: Millis) {
        let has_replied = self.job.as_ref().is_some_and(|job| job.has_replied);
        self.end(if has_replied { RunState::Done } else { RunState::Lost }, now);
        self.reason = None;
    }

    /// An ended run stays ended, except that a lost one may turn up and a success may be taken back.
    fn may_become(&self, next: RunState) -> bool {
        match self.state {
            RunState::Running | RunState::Waiting | RunState::Lost => true,
            RunState::Done => {
                self.was_ended_by_card || matches!(next, RunState::Failed | RunState::Stopped)
            }
            RunState::Failed | RunState::Stopped => false,
        }
    }

    fn lease_end(&self) -> Option<Millis> {
        (self.state.is_active() && !self.kind.is_own()).then_some(self.heard_at + self.lease_ms)
    }
}

impl RunKind {
    /// The gateway itself does the work, and so knows when it ends.
    pub(super) fn is_own(self) -> bool {
        matches!(self, Self::Hosted | Self::Pipeline)
    }
}

impl RunState {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }

    fn usual_lease(self) -> Millis {
        if self == Self::Waiting { WAITING_LEASE } else { DEFAULT_LEASE }
    }
}

impl From<ReportedState> for RunState {
    fn from(state: ReportedState) -> Self {
        match state {
            ReportedState::Running => Self::Running,
            ReportedState::Waiting => Self::Waiting,
            ReportedState::Done => Self::Done,
            ReportedState::Failed => Self::Failed,
            ReportedState::Stopped => Self::Stopped,
        }
    }
}
