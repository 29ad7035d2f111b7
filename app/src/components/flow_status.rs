//! The status of a flow or task, in the tones and icons of a session's.

use headway_model::flow::{Flow, FlowStatus, Task, TaskStatus};
use headway_model::session::ProgressState;
use leptos::prelude::*;

use super::icon;
use super::state::{state_icon, state_name};

pub fn flow_badge(flow: &Flow) -> AnyView {
    let tone = match flow.status {
        FlowStatus::Queued => ProgressState::Idle,
        FlowStatus::Running => ProgressState::Working,
        FlowStatus::Waiting if flow.gate().is_some() => ProgressState::NeedsYou,
        FlowStatus::Waiting => ProgressState::Paused,
        FlowStatus::Blocked => ProgressState::NeedsYou,
        FlowStatus::Succeeded => ProgressState::Done,
        FlowStatus::Failed | FlowStatus::Lost => ProgressState::Failed,
        FlowStatus::Cancelled => ProgressState::Stopped,
    };
    let is_at_gate =
        flow.gate().is_some() && flow.status == FlowStatus::Waiting && !flow.is_cancelling();
    badge(tone, &if is_at_gate { tone.label().to_owned() } else { flow.status_word().to_string() })
}

pub fn task_badge(task: &Task) -> AnyView {
    let tone = match task.status {
        TaskStatus::Queued => ProgressState::Idle,
        TaskStatus::Running => ProgressState::Working,
        TaskStatus::Succeeded if task.is_blocked() => ProgressState::NeedsYou,
        TaskStatus::Succeeded => ProgressState::Done,
        TaskStatus::Failed | TaskStatus::TimedOut | TaskStatus::Lost => ProgressState::Failed,
        TaskStatus::Cancelled => ProgressState::Stopped,
    };
    badge(tone, task.status_word())
}

/// `word` is spelled as on the wire.
pub fn badge(tone: ProgressState, word: &str) -> AnyView {
    view! {
        <span class="state" data-state=state_name(tone)>
            {icon(state_icon(tone))}
            <span>{capitalised(word)}</span>
        </span>
    }
    .into_any()
}

pub fn capitalised(word: &str) -> String {
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    first.to_uppercase() + &rest.replace('_', " ")
}
