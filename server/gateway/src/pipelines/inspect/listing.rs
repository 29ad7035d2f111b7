//! Every step of a run with its state, each followed by those within it.

use std::collections::HashMap;

use headway_model::Millis;
use headway_model::flow::{Flow, GateAnswer};
use headway_model::text::{one_line, shorten};
use headway_model::wire::Error;
use headway_model::wire::methods::{
    LoopCount, PipelineStep, PipelineStepKind as Kind, PipelineStepState as State,
};
use headway_pipeline_language::{Action, Step, Steps, include_path};
use headway_store::{Attempts, BranchState, Checkpoint, Frame, Halt, Mark, Within};

use crate::pipelines::levels::Level;

const MAX_GIST_BYTES: usize = 160;
/// Beyond so many, a sub-workflow lists its steps only while it runs.
const MAX_ROWS: usize = 2000;

pub struct Row {
    pub listed: PipelineStep,
    pub steps: Steps,
    pub position: usize,
    /// Of its result, if it has one.
    pub slot: Option<usize>,
    /// The run stands at it, and not within it.
    pub is_innermost: bool,
    pub inner: Option<Frame>,
    /// Within a loop: its attempts so far, if the latest item is at it.
    item_attempts: Option<u32>,
}

impl Row {
    /// Attempts and times are counted over all items, and would mislead beside one item's state.
    pub fn shown(self) -> PipelineStep {
        match self.item_attempts {
            Some(attempts) => PipelineStep {
                attempts: attempts.into(),
                started_at: None,
                ended_at: None,
                ..self.listed
            },
            None => self.listed,
        }
    }
}

struct Listing<'a> {
    checkpoint: &'a Checkpoint,
    flow: &'a Flow,
    attempts: &'a HashMap<String, Attempts>,
    answers: Vec<GateAnswer>,
    rows: Vec<Row>,
    /// When the step before ended.
    reached_at: Millis,
}

/// A list of steps, and how far the run has come in it.
#[derive(Clone, Copy)]
struct Place<'a> {
    prefix: &'a str,
    frame: Option<&'a Frame>,
    /// The frame's, if the run is within it.
    depth: Option<usize>,
    /// The run can still reach the steps that it has not.
    goes_on: bool,
    /// Of the workflow's results, which those of branches are among.
    first_slot: usize,
}

pub fn rows(
    checkpoint: &Checkpoint,
    flow: &Flow,
    attempts: &HashMap<String, Attempts>,
) -> Result<Vec<Row>, Error> {
    let mut listing = Listing {
        checkpoint,
        flow,
        attempts,
        answers: flow.gate_answers(),
        rows: Vec::new(),
        reached_at: flow.created_at,
    };
    let goes_on = checkpoint.is_open() && !flow.is_terminal() && !flow.is_cancelling();
    let place = Place {
        prefix: "",
        frame: checkpoint.progress.frames.first(),
        depth: Some(0),
        goes_on,
        first_slot: 0,
    };
    listing.list(&Level::root(checkpoint)?, place)?;
    Ok(listing.rows)
}

impl Listing<'_> {
    fn list(&mut self, level: &Level, place: Place) -> Result<(), Error> {
        let progress = &self.checkpoint.progress;
        for (position, step) in level.steps.iter().enumerate() {
            let path = format!("{}{}", place.prefix, step.id);
            let is_current = place.depth.is_some()
                && place
                    .frame
                    .is_some_and(|it| it.branches().is_empty() && it.marks.len() == position);
            let depth =
                place.depth.map(|it| it + 1).filter(|it| is_current && *it < progress.frames.len());
            let inner = depth.map(|it| &progress.frames[it]).or(progress.left.get(&path));
            let state = match place
                .frame
                .map(|frame| (frame.branches().get(position), frame.marks.get(position)))
            {
                Some((Some(branch), _)) => self.branch_state(&branch.state),
                Some((_, Some(mark))) => state_of_mark(*mark),
                _ if is_current => {
                    self.current_state(&path, place.frame, inner.filter(|_| depth.is_some()))
                }
                _ if place.goes_on => State::ToCome,
                _ => State::NotRun,
            };
            let slot = place.frame.and_then(|frame| match frame.branches().get(position) {
                Some(branch) => (branch.state == BranchState::Done)
                    .then(|| place.first_slot + level.workflow.places[&step.id].0),
                None => {
                    (position < frame.marks.len()).then(|| frame.slot(position, level.steps.len()))
                }
            });
            let (at, reached_at) = (self.rows.len(), self.reached_at);
            let (listed, steps) = (self.listed(step, &path, state, inner), level.steps.clone());
            self.rows.push(Row {
                listed,
                steps,
                position,
                slot,
                is_innermost: is_current && depth.is_none(),
                inner: inner.cloned(),
                item_attempts: place
                    .frame
                    .filter(|it| matches!(it.within, Within::Loop(_)))
                    .map(|it| if is_current && step.command().is_some() { it.attempts } else { 0 }),
            });
            if let Some(level) = self
                .level_within(level, step, inner, state)
                .filter(|_| at < MAX_ROWS || depth.is_some())
            {
                let first_slot = inner
                    .filter(|it| matches!(it.within, Within::Workflow(_)))
                    .map_or(place.first_slot, |it| it.first_slot);
                let goes_on = place.goes_on && (state == State::ToCome || depth.is_some());
                self.list(
                    &level,
                    Place { prefix: &format!("{path}/"), frame: inner, depth, goes_on, first_slot },
                )?;
            }
            self.time(at, reached_at);
        }
        Ok(())
    }

    fn level_within(
        &self,
        level: &Level,
        step: &Step,
        frame: Option<&Frame>,
        state: State,
    ) -> Option<Level> {
        match (frame, &step.action) {
            (Some(frame), _) => level.within(step, frame, self.checkpoint).ok(),
            // How its steps ended was not kept.
            (None, _) if state == State::Done => None,
            (None, Some(Action::Workflow(sub))) => {
                Level::included(self.checkpoint, include_path(&level.file, &sub.path).to_str()?)
                    .ok()
            }
            (None, _) => Some(level.inner(step)),
        }
    }

    fn listed(&self, step: &Step, path: &str, state: State, inner: Option<&Frame>) -> PipelineStep {
        PipelineStep {
            id: step.id.clone(),
            path: path.to_owned(),
            kind: match &step.action {
                None => Kind::Gate,
                Some(Action::Shell(_) | Action::Stages(_)) => Kind::Command,
                Some(Action::Input(_)) => Kind::Input,
                Some(Action::Loop(_)) => Kind::Loop,
                Some(Action::Parallel(it)) => {
                    if it.is_race {
                        Kind::Race
                    } else {
                        Kind::Parallel
                    }
                }
                Some(Action::Workflow(_)) => Kind::Workflow,
            },
            state,
            attempts: self.attempts.get(path).map_or(0, |it| it.count),
            has_gate: step.approval.is_some(),
            command: step.command().map(gist),
            condition: step.condition.as_ref().map(|(text, _)| gist(text)),
            started_at: None,
            ended_at: None,
            items: inner.and_then(|frame| match &frame.within {
                Within::Loop(it) => Some(LoopCount { done: it.done, total: it.count }),
                _ => None,
            }),
        }
    }

    /// Of the row `at`, which all later rows are within.
    fn time(&mut self, at: usize, reached_at: Millis) {
        let (own, within) =
            (&self.rows[at].listed, self.rows[at + 1..].iter().map(|row| &row.listed));
        let (tried, answer) = (self.attempts.get(&own.path), self.answer(&own.path));
        let ends = within.clone().filter_map(|it| it.ended_at).chain(tried.map(|it| it.last_at));
        let ended_at = match own.state {
            State::Cancelled => tried.map(|it| it.last_at).or(self.flow.ended_at),
            state if state.is_under_way() => None,
            _ => ends.chain(answer.map(|it| it.at)).max(),
        };
        // A bare gate has no task, so it begins where the step before it ended.
        let was_reached = ended_at.is_some() || own.state.is_under_way();
        let starts = within.filter_map(|it| it.started_at).chain(tried.map(|it| it.first_at));
        let started_at = starts.min().or(was_reached.then_some(reached_at));
        self.reached_at = ended_at.unwrap_or(self.reached_at);
        (self.rows[at].listed.started_at, self.rows[at].listed.ended_at) = (started_at, ended_at);
    }

    /// Of the first step of `frame` that is not behind the run, which may be within it, in `inner`.
    fn current_state(&self, path: &str, frame: Option<&Frame>, inner: Option<&Frame>) -> State {
        let (checkpoint, flow) = (self.checkpoint, self.flow);
        let has_begun = frame.is_some_and(|it| it.attempts > 0)
            || matches!(checkpoint.halt, Some(Halt::Gate(..)));
        let is_pausing = |frame: &Frame| matches!(&frame.within, Within::Loop(it) if it.has_paused);
        match &checkpoint.halt {
            Some(Halt::Failed(_)) => State::Failed,
            _ if self.answer(path).is_some_and(|answer| !answer.approved) => State::Refused,
            _ if !has_begun && (self.is_over() || flow.is_cancelling()) => State::NotRun,
            _ if self.is_over() => State::Cancelled,
            Some(Halt::Gate(..)) => State::NeedsApproval,
            Some(Halt::Input(..)) => State::NeedsInput,
            Some(Halt::Blocked(_)) => State::Blocked,
            _ if inner.is_some_and(is_pausing) => State::Paused,
            _ if checkpoint.task_id.is_some() || inner.is_some() || flow.is_cancelling() => {
                State::Running
            }
            _ if has_begun => State::Retrying,
            _ => State::ToCome,
        }
    }

    fn branch_state(&self, state: &BranchState) -> State {
        match state {
            BranchState::Done => State::Done,
            BranchState::Failed(_) => State::Failed,
            BranchState::ToStart if self.is_over() => State::NotRun,
            BranchState::Stopped => State::Cancelled,
            _ if self.is_over() => State::Cancelled,
            BranchState::ToStart => State::ToCome,
            BranchState::Running { .. } => State::Running,
            BranchState::Blocked(_) => State::Blocked,
        }
    }

    /// The checkpoint learns of a cancel a moment after the flow.
    fn is_over(&self) -> bool {
        self.flow.is_terminal() || !self.checkpoint.is_open()
    }

    fn answer(&self, path: &str) -> Option<&GateAnswer> {
        self.answers.iter().rfind(|answer| answer.step == path)
    }
}

pub fn state_of_mark(mark: Mark) -> State {
    match mark {
        Mark::Done => State::Done,
        Mark::Skipped => State::Skipped,
        Mark::Failed => State::Failed,
    }
}

pub fn gist(text: &str) -> String {
    shorten(&one_line(&shorten(text.trim_start(), 8 * MAX_GIST_BYTES)), MAX_GIST_BYTES)
}
