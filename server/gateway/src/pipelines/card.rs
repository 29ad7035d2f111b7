//! The card of a run: a step for each of the workflow's, and a note of what goes on within one.
//! Share links show it, so it has the names of steps and nothing that they read or printed.

use headway_model::card::{Content, ItemStatus, PlanItem};
use headway_model::session::RunState;
use headway_model::text::escape_markdown;
use headway_model::viewer::route::Route;
use headway_model::wire::Error;
use headway_pipeline_language::Step;
use headway_store::{BranchState, Checkpoint, Frame, Mark, Within};

use super::display::state_of;
use super::levels::Level;

pub fn content(run: &Checkpoint, others: &[&Checkpoint]) -> Result<Content, Error> {
    let (levels, frames) = (Level::all(run)?, &run.progress.frames);
    let marks = &frames[0].marks;
    let item = |(position, step): (usize, &Step)| {
        let status = match marks.get(position) {
            Some(Mark::Skipped) => ItemStatus::Skipped,
            Some(Mark::Failed) => ItemStatus::Failed,
            Some(Mark::Done) => ItemStatus::Completed,
            None if position == marks.len() => ItemStatus::InProgress,
            None => ItemStatus::Pending,
        };
        PlanItem { text: step.id.clone(), status }
    };
    let plan = Vec::from_iter(levels[0].steps.iter().enumerate().map(item));
    let within = (1..frames.len()).filter(|_| run.is_open()).map(|depth| {
        let holder = &levels[depth - 1].steps[frames[depth - 1].marks.len()];
        frame_line(&holder.id, &frames[depth], &levels[depth].steps)
    });
    let warning = (!run.progress.warnings.is_empty())
        .then(|| "There is a warning about its cost on the run's page.".to_owned());
    let mut lines = Vec::from_iter(within.chain(warning));
    for other in others {
        lines.push(other_line(other)?);
    }
    Ok(Content::fitted(&plan, Some(&lines.join("\n\n"))))
}

fn frame_line(holder: &str, frame: &Frame, steps: &[Step]) -> String {
    let name = |step: &Step| escape_markdown(&step.id);
    let at =
        steps.get(frame.marks.len()).map(|step| format!(", at {}", name(step))).unwrap_or_default();
    let words = match &frame.within {
        Within::Workflow(_) => {
            format!("{} of {} steps behind it{at}", frame.marks.len(), steps.len())
        }
        Within::Loop(it) => format!(
            "{0} of {1} items done{at}\n<progress value=\"{0}\" max=\"{1}\" aria-label=\"{holder}\"></progress>",
            it.done, it.count
        ),
        Within::Parallel(it) => {
            let branches = steps.iter().zip(&it.branches).map(|(step, branch)| {
                let state = match branch.state {
                    BranchState::ToStart => "to come",
                    BranchState::Running { .. } => "running",
                    BranchState::Done => "done",
                    BranchState::Failed(_) => "failed",
                    BranchState::Blocked(_) => "blocked",
                    BranchState::Stopped => "stopped",
                };
                format!("{} {state}", name(step))
            });
            Vec::from_iter(branches).join(", ")
        }
    };
    format!("**{}**: {words}", escape_markdown(holder))
}

fn other_line(run: &Checkpoint) -> Result<String, Error> {
    let (steps, position) = (Level::root(run)?.steps, run.progress.frames[0].marks.len());
    let state = match state_of(run).0 {
        RunState::Running => "is working",
        RunState::Waiting => "needs you",
        RunState::Failed => "failed",
        RunState::Done => "is done",
        _ => "was stopped",
    };
    let at = steps.get(position).map(|it| {
        format!(" at {}, step {} of {}", escape_markdown(&it.id), position + 1, steps.len())
    });
    Ok(format!(
        "[Another run]({}) {state}{}.",
        Route::Flow(run.flow_id.clone()).href(),
        at.unwrap_or_default()
    ))
}
