//! A run as its page shows it. Nothing here changes the run.

mod listing;

use headway_model::flow::{StepResult, Task};
use headway_model::text::shorten;
use headway_model::wire::Error;
use headway_model::wire::methods::{
    GetPipelineItems, GetPipelineOutput, GetPipelineSteps, ItemResult, LOOP_ITEMS_PAGE,
    PipelineArgument, PipelineAttempt, PipelineItem, PipelineItems, PipelineOutput,
    PipelineStepState as State, PipelineSteps,
};
use headway_pipeline_language::references::as_text;
use headway_store::{Checkpoint, Halt, Mark, Within};

use self::listing::{Row, gist, state_of_mark};
use crate::Gateway;
use crate::access::Caller;

const MAX_ARGUMENT_BYTES: usize = 500;
const MAX_TEXT_BYTES: usize = 8 << 10;
const MAX_OUTPUT_BYTES: usize = 64 << 10;
const MAX_ATTEMPTS: i64 = 20;

pub(crate) async fn steps(
    gateway: &Gateway,
    _: &Caller,
    params: GetPipelineSteps,
) -> Result<PipelineSteps, Error> {
    let (checkpoint, rows) = load(gateway, &params.flow_id).await?;
    let args = checkpoint.args.iter().map(|(name, value)| PipelineArgument {
        name: gist(name),
        value: shorten(&as_text(value), MAX_ARGUMENT_BYTES),
    });
    Ok(PipelineSteps {
        flow_id: params.flow_id,
        file: checkpoint.file.display().to_string(),
        args: args.collect(),
        request: checkpoint.gate(checkpoint.progress.halted_at.unwrap_or_default()),
        initiator: checkpoint.initiator,
        steps: rows.into_iter().map(Row::shown).collect(),
        warnings: checkpoint.progress.warnings,
    })
}

pub(crate) async fn output(
    gateway: &Gateway,
    _: &Caller,
    params: GetPipelineOutput,
) -> Result<PipelineOutput, Error> {
    let (store, GetPipelineOutput { flow_id, step }) = (&gateway.store, params);
    let (checkpoint, rows) = load(gateway, &flow_id).await?;
    let row = find(rows, &step)?;
    let result = match (checkpoint.halt, row.slot) {
        (Some(Halt::Gate(_, held)), _) if row.is_innermost => Some(held),
        (_, Some(slot)) => store.step_results(&flow_id, slot..slot + 1).await?.remove(&slot),
        _ => None,
    };
    let tasks = store.latest_attempts(&flow_id, &step, MAX_ATTEMPTS).await?;
    let (output, is_cut) = match result.as_ref().and_then(StepResult::text) {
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
    let numbers = row.listed.attempts - tasks.len() as i64 + 1..;
    Ok(PipelineOutput {
        attempts: tasks.iter().rev().zip(numbers).map(attempt).collect(),
        is_cut,
        command: row.steps[row.position].command().map(|it| shorten(it, MAX_TEXT_BYTES)),
        output: output.filter(|output| !output.is_empty()),
        error: result.and_then(|it| it.error_message).filter(|_| tasks.is_empty()),
    })
}

pub(crate) async fn items(
    gateway: &Gateway,
    _: &Caller,
    params: GetPipelineItems,
) -> Result<PipelineItems, Error> {
    let row = find(load(gateway, &params.flow_id).await?.1, &params.step)?;
    let steps = row.steps[row.position].inner();
    let Some((frame, Within::Loop(looping))) = row.inner.as_ref().map(|it| (it, &it.within)) else {
        return Ok(PipelineItems { from: 0, begun: 0, items: Vec::new() });
    };
    let last_page = looping.begun.saturating_sub(1) / LOOP_ITEMS_PAGE * LOOP_ITEMS_PAGE;
    let from = params.from.unwrap_or(last_page).min(looping.begun);
    let (to, slot) =
        (looping.begun.min(from + LOOP_ITEMS_PAGE), |index| frame.item_slot(index, steps.len()));
    let stored = gateway.store.step_results(&params.flow_id, slot(from)..slot(to)).await?;
    let text =
        |it: &StepResult| gist(it.error_message.as_deref().or(it.text()).unwrap_or_default());
    let item = |index: usize| {
        let results = steps.iter().zip(slot(index) + 1..).filter_map(|(step, slot)| {
            let result = stored.get(&slot)?;
            Some(ItemResult {
                step: step.id.clone(),
                state: state_of_mark(Mark::of(result)),
                text: text(result),
            })
        });
        let results = Vec::from_iter(results);
        let state = match results.iter().any(|it| it.state == State::Failed) {
            _ if index >= looping.done => row.listed.state,
            true => State::Failed,
            false if results.iter().all(|it| it.state == State::Skipped) => State::Skipped,
            false => State::Done,
        };
        PipelineItem {
            index,
            value: stored.get(&slot(index)).map(text).unwrap_or_default(),
            state,
            results,
        }
    };
    Ok(PipelineItems { from, begun: looping.begun, items: (from..to).map(item).collect() })
}

fn attempt((task, number): (&Task, i64)) -> PipelineAttempt {
    let error = if task.is_blocked() { &task.terminal_summary } else { &task.error };
    PipelineAttempt {
        number,
        label: task.title().to_owned(),
        status: task.status_word().to_owned(),
        started_at: task.started_at.unwrap_or(task.created_at),
        ended_at: task.ended_at,
        error: error.as_ref().map(|error| shorten(error, MAX_TEXT_BYTES)),
    }
}

async fn load(gateway: &Gateway, flow_id: &str) -> Result<(Checkpoint, Vec<Row>), Error> {
    let (store, unknown) = (&gateway.store, || {
        Error::invalid(format!("there is no pipeline with the flow id {flow_id:?}"))
    });
    let flow = store.flow(flow_id).await?.ok_or_else(unknown)?;
    let checkpoint = store.checkpoint_of(flow_id).await?.ok_or_else(unknown)?;
    let rows = listing::rows(&checkpoint, &flow, &store.attempts_by_step(flow_id).await?)?;
    Ok((checkpoint, rows))
}

fn find(rows: Vec<Row>, path: &str) -> Result<Row, Error> {
    let found = rows.into_iter().find(|row| row.listed.path == path);
    found.ok_or_else(|| Error::invalid(format!("the pipeline has no step {path:?}")))
}
