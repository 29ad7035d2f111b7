//! A run as its page shows it. Nothing here changes the run.

use headway_model::flow::{Flow, GateAnswer, Task};
use headway_model::text::{one_line, shorten};
use headway_model::wire::Error;
use headway_model::wire::methods::{
    GetPipelineOutput, GetPipelineSteps, PipelineArgument, PipelineAttempt, PipelineOutput,
    PipelineStep, PipelineStepState as State, PipelineSteps,
};
use headway_pipeline_language::references::as_text;
use headway_store::{Checkpoint, Halt, Mark};
use serde_json::Value;

use crate::Gateway;
use crate::access::Caller;

const MAX_GIST_BYTES: usize = 160;
const MAX_ARGUMENT_BYTES: usize = 500;
const MAX_TEXT_BYTES: usize = 8 << 10;
const MAX_OUTPUT_BYTES: usize = 64 << 10;
const MAX_ATTEMPTS: i64 = 20;
const COMMAND_KEYS: [&str; 3] = ["run", "command", "pipeline"];

pub(crate) async fn steps(
    gateway: &Gateway,
    _: &Caller,
    params: GetPipelineSteps,
) -> Result<PipelineSteps, Error> {
    let flow_id = params.flow_id;
    let flow = gateway.store.flow(&flow_id).await?.ok_or_else(|| unknown(&flow_id))?;
    let (checkpoint, written) = load(gateway, &flow_id).await?;
    let marks = marks(gateway, &checkpoint).await?;
    let (attempts, answers) =
        (gateway.store.attempts_by_step(&flow_id).await?, flow.gate_answers());
    let goes_on = checkpoint.is_open() && !flow.is_terminal() && !flow.is_cancelling();
    let (mut steps, mut reached_at) = (Vec::new(), flow.created_at);
    for (position, step) in written.iter().enumerate() {
        let id = as_text(&step["id"]);
        let (tried, answer) = (attempts.get(&id), answers.iter().find(|it| it.step == id));
        let state = match marks.get(position) {
            Some(Mark::Done) => State::Done,
            Some(Mark::Skipped) => State::Skipped,
            Some(Mark::Failed) => State::Failed,
            None if position == marks.len() => {
                let has_begun = tried.is_some() || flow.current_step.as_ref() == Some(&id);
                current_state(&checkpoint, &flow, answer, has_begun)
            }
            None if goes_on => State::ToCome,
            None => State::NotRun,
        };
        let ended_at = match state {
            State::Cancelled => flow.ended_at,
            _ if state.is_under_way() => None,
            _ => answer.map(|it| it.at).or(tried.map(|it| it.last_at)),
        };
        // A bare gate has no task, so it begins where the step before it ended.
        let was_reached = ended_at.is_some() || state.is_under_way();
        let started_at = tried.map(|it| it.first_at).or(was_reached.then_some(reached_at));
        reached_at = ended_at.unwrap_or(reached_at);
        let gist = |text: String| shorten(&one_line(&text), MAX_GIST_BYTES);
        steps.push(PipelineStep {
            id,
            state,
            attempts: tried.map_or(0, |it| it.count),
            has_gate: !matches!(step["approval"], Value::Null | Value::Bool(false)),
            command: text_of(step, &COMMAND_KEYS).map(gist),
            condition: text_of(step, &["when", "condition"]).map(gist),
            started_at,
            ended_at,
        });
    }
    let args = checkpoint.args.iter().map(|(name, value)| PipelineArgument {
        name: shorten(name, MAX_GIST_BYTES),
        value: shorten(&as_text(value), MAX_ARGUMENT_BYTES),
    });
    Ok(PipelineSteps {
        flow_id,
        file: checkpoint.file.display().to_string(),
        initiator: checkpoint.initiator.clone(),
        args: args.collect(),
        steps,
    })
}

pub(crate) async fn output(
    gateway: &Gateway,
    _: &Caller,
    params: GetPipelineOutput,
) -> Result<PipelineOutput, Error> {
    let (store, GetPipelineOutput { flow_id, step }) = (&gateway.store, params);
    let (checkpoint, written) = load(gateway, &flow_id).await?;
    let position = written
        .iter()
        .position(|it| as_text(&it["id"]) == step)
        .ok_or_else(|| Error::invalid(format!("the pipeline has no step {step:?}")))?;
    let is_current = position == marks(gateway, &checkpoint).await?.len();
    let result = match checkpoint.halt {
        Some(Halt::Gate(_, held)) if is_current => Some(held),
        _ => store.step_result(&flow_id, position).await?,
    };
    let tasks = store.latest_attempts(&flow_id, &step, MAX_ATTEMPTS).await?;
    let count = store.attempts_by_step(&flow_id).await?.get(&step).map_or(0, |it| it.count);
    let (output, is_cut) = match result.and_then(|result| result.stdout) {
        // How a command ended says more than how it began.
        Some(whole) => {
            let start = whole.ceil_char_boundary(whole.len().saturating_sub(MAX_OUTPUT_BYTES));
            (Some(whole[start..].to_owned()), start > 0)
        }
        // A gate that was not passed drops its result, but the task has kept the start of it.
        None => {
            let last = tasks.first().filter(|task| !task.is_blocked());
            let start = last.and_then(|task| task.terminal_summary.clone());
            let is_cut = start.as_ref().is_some_and(|start| start.ends_with('…'));
            (start, is_cut)
        }
    };
    let numbers = count - tasks.len() as i64 + 1..;
    Ok(PipelineOutput {
        attempts: tasks.iter().rev().zip(numbers).map(attempt).collect(),
        is_cut,
        command: text_of(&written[position], &COMMAND_KEYS).map(|it| shorten(&it, MAX_TEXT_BYTES)),
        output: output.filter(|output| !output.is_empty()),
    })
}

/// Of the first step that is not behind the run.
fn current_state(
    checkpoint: &Checkpoint,
    flow: &Flow,
    answer: Option<&GateAnswer>,
    has_begun: bool,
) -> State {
    // The checkpoint learns of a cancel a moment after the flow.
    let is_over = flow.is_terminal() || !checkpoint.is_open();
    match &checkpoint.halt {
        Some(Halt::Failed(_)) => State::Failed,
        _ if answer.is_some_and(|answer| !answer.approved) => State::Refused,
        _ if !has_begun && (is_over || flow.is_cancelling()) => State::NotRun,
        _ if is_over => State::Cancelled,
        Some(Halt::Gate(..)) => State::NeedsApproval,
        Some(Halt::Blocked(_)) => State::Blocked,
        _ if checkpoint.task_id.is_some() || flow.is_cancelling() => State::Running,
        _ => State::Retrying,
    }
}

fn attempt((task, number): (&Task, i64)) -> PipelineAttempt {
    let error = if task.is_blocked() { &task.terminal_summary } else { &task.error };
    PipelineAttempt {
        number,
        status: task.status_word().to_owned(),
        started_at: task.started_at.unwrap_or(task.created_at),
        ended_at: task.ended_at,
        error: error.as_ref().map(|error| shorten(error, MAX_TEXT_BYTES)),
    }
}

/// With the steps as they were written: a `Workflow` keeps no text of a condition or of stages.
async fn load(gateway: &Gateway, flow_id: &str) -> Result<(Checkpoint, Vec<Value>), Error> {
    let checkpoint = gateway.store.checkpoint_of(flow_id).await?.ok_or_else(|| unknown(flow_id))?;
    let mut definition: Value = serde_json::from_str(checkpoint.definition.get())
        .map_err(|fault| Error::invalid(fault.to_string()))?;
    let steps = definition.get_mut("steps").and_then(Value::as_array_mut).map(std::mem::take);
    Ok((checkpoint, steps.unwrap_or_default()))
}

/// A run that an older version saved has only its results to tell them by.
async fn marks(gateway: &Gateway, checkpoint: &Checkpoint) -> Result<Vec<Mark>, Error> {
    let mut marks = checkpoint.marks.clone().unwrap_or_default();
    while checkpoint.marks.is_none()
        && let Some(result) = gateway.store.step_result(&checkpoint.flow_id, marks.len()).await?
    {
        marks.push(Mark::of(&result));
    }
    Ok(marks)
}

fn text_of(step: &Value, keys: &[&str]) -> Option<String> {
    let given = keys.iter().map(|key| &step[*key]).filter(|value| !value.is_null());
    given.map(as_text).find(|text| !text.trim().is_empty())
}

fn unknown(flow_id: &str) -> Error {
    Error::invalid(format!("there is no pipeline with the flow id {flow_id:?}"))
}
