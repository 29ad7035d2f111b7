//! What an outside agent's hooks tell of it, in terms that no one client owns.

use serde::{Deserialize, Serialize};

use super::{RunKind, RunState, Session};
use crate::Millis;
use crate::card::{Content, ItemStatus, MAX_STEP_BYTES, PlanItem};
use crate::text::{one_line, shorten};

const MAX_TASKS: usize = 200;
const MAX_ID_BYTES: usize = 64;
const MAX_REASON_BYTES: usize = 300;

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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", deny_unknown_fields)]
pub enum PlanChange {
    Whole {
        items: Vec<PlanItem>,
        #[serde(skip_serializing_if = "Option::is_none")]
        explanation: Option<String>,
    },
    /// The whole of a list whose items later change one by one.
    Tasks {
        tasks: Vec<PlanTask>,
    },
    Add {
        task: PlanTask,
    },
    Update {
        id: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        status: Option<ItemStatus>,
    },
    Remove {
        id: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanTask {
    pub id: String,
    #[serde(flatten)]
    pub item: PlanItem,
}

/// What the agent should be told in return.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cue {
    Card,
    Refresh,
    SelfCheck,
}

impl Session {
    /// `new_id` names the run, if this opens one.
    pub fn observe(&mut self, activity: Activity, new_id: String, now: Millis) -> Option<Cue> {
        self.expire_leases(now);
        let is_subagents = matches!(
            activity,
            Activity::SubagentToolUsed
                | Activity::SubagentEnded
                | Activity::Waiting { is_subagent: true, .. }
        );
        let was_delegated = self.hooked_run().is_none_or(|run| run.is_delegated);
        let cue = self.apply(activity, new_id, now);
        if let Some(id) = self.hooked_run().map(|run| run.id.clone()) {
            self.run_mut(&id)?.is_delegated = was_delegated && is_subagents;
        }
        cue
    }

    fn apply(&mut self, activity: Activity, new_id: String, now: Millis) -> Option<Cue> {
        match activity {
            Activity::SubagentEnded if self.hooked_run().is_some_and(|run| run.is_delegated) => {
                self.end_hooked_run(RunState::Done, None, now)
            }
            Activity::SubagentEnded => {}
            Activity::Opened => {}
            Activity::Compacted => return self.card.is_some().then_some(Cue::Card),
            Activity::Prompted => {
                // No hook told of an earlier run's end, so how it ended is not known.
                self.end_hooked_run(RunState::Lost, None, now);
                if !self.plan_tasks.iter().any(|task| task.item.status.is_open()) {
                    self.plan_tasks.clear();
                }
                self.hear(new_id, RunState::Running, None, now);
            }
            Activity::ToolUsed { plan, is_card_write } => {
                let id = self.hear(new_id, RunState::Running, None, now);
                self.count_tool_call(&id, is_card_write);
                if let Some(content) = plan.and_then(|change| self.change_plan(change)) {
                    self.write_plan(&id, content, now);
                }
                return self.relay_refreshes().then_some(Cue::Refresh);
            }
            Activity::SubagentToolUsed if self.hooked_run().is_some_and(|run| run.is_own_wait) => {}
            Activity::SubagentToolUsed => drop(self.hear(new_id, RunState::Running, None, now)),
            // A notification repeats the request before it, and says less.
            Activity::Waiting { reason: None, .. }
                if self.hooked_run().is_some_and(|run| run.state == RunState::Waiting) => {}
            Activity::Waiting { reason, is_subagent } => {
                let was_own = self.hooked_run().is_some_and(|run| run.is_own_wait);
                let id = self.hear(new_id, RunState::Waiting, reason, now);
                self.run_mut(&id)?.is_own_wait = was_own || !is_subagent;
            }
            Activity::Answered { can_continue, wants_self_check } => {
                let cue = can_continue.then(|| self.last_word(wants_self_check)).flatten();
                match cue {
                    Some(_) => drop(self.hear(new_id, RunState::Running, None, now)),
                    None => self.end_hooked_run(RunState::Done, None, now),
                }
                return cue;
            }
            Activity::Failed { reason } => {
                self.hear(new_id, RunState::Running, None, now);
                self.end_hooked_run(RunState::Failed, reason, now);
            }
            Activity::Stopped => self.end_hooked_run(RunState::Stopped, None, now),
            Activity::Cleared => {
                self.end_hooked_run(RunState::Stopped, None, now);
                self.plan_tasks.clear();
                self.clear_card(now);
            }
        }
        None
    }

    fn hooked_run(&self) -> Option<&super::Run> {
        self.active_runs().rfind(|run| run.kind == RunKind::Hooked)
    }

    /// Renews the run, which it opens if need be, and returns its id.
    fn hear(
        &mut self,
        new_id: String,
        state: RunState,
        reason: Option<String>,
        now: Millis,
    ) -> String {
        let id = self.hooked_run().map_or(new_id, |run| run.id.clone());
        self.mark_run(&id, RunKind::Hooked, state, reason.map(brief), now);
        id
    }

    fn end_hooked_run(&mut self, state: RunState, reason: Option<String>, now: Millis) {
        // An MCP write between two prompts opened a run that no later hook would end.
        let is_ours = |run: &&super::Run| matches!(run.kind, RunKind::Hooked | RunKind::Implicit);
        let ours = self.active_runs().rfind(is_ours).map(|run| (run.id.clone(), run.kind));
        if let Some((id, kind)) = ours {
            self.mark_run(&id, kind, state, reason.map(brief), now);
        }
    }

    fn last_word(&mut self, wants_self_check: bool) -> Option<Cue> {
        let id = self.hooked_run()?.id.clone();
        let has_open_steps = self
            .card
            .as_ref()
            .is_some_and(|card| card.run_id.as_ref() == Some(&id) && card.current_step().is_some());
        let is_checked = wants_self_check
            && has_open_steps
            && !std::mem::replace(&mut self.run_mut(&id)?.was_checked, true);
        let wants_refresh = self.relay_refreshes();
        is_checked.then_some(Cue::SelfCheck).or(wants_refresh.then_some(Cue::Refresh))
    }

    /// `None` if the change says nothing new.
    fn change_plan(&mut self, change: PlanChange) -> Option<Content> {
        let before = self.plan_tasks.clone();
        let tasks = &mut self.plan_tasks;
        match change {
            PlanChange::Whole { items, explanation } => {
                return Some(Content::fitted(&items, explanation.as_deref()));
            }
            PlanChange::Tasks { tasks: listed } => *tasks = listed,
            PlanChange::Add { task } => {
                tasks.retain(|other| other.id != task.id);
                tasks.push(task);
            }
            PlanChange::Update { id, text, status } => {
                let item = &mut tasks.iter_mut().find(|task| task.id == id)?.item;
                *item = PlanItem {
                    text: text.unwrap_or(item.text.clone()),
                    status: status.unwrap_or(item.status),
                };
            }
            PlanChange::Remove { id } => tasks.retain(|task| task.id != id),
        }
        let mut surplus = tasks.len().saturating_sub(MAX_TASKS);
        tasks.retain(|task| {
            let is_dropped = surplus > 0 && !task.item.status.is_open();
            surplus -= usize::from(is_dropped);
            !is_dropped
        });
        tasks.truncate(MAX_TASKS);
        for task in tasks.iter_mut() {
            // Twice a step's length, so that fitting still sees that it was too long.
            (task.id, task.item.text) =
                (shorten(&task.id, MAX_ID_BYTES), shorten(&task.item.text, 2 * MAX_STEP_BYTES));
        }
        let items: Vec<_> = tasks.iter().map(|task| task.item.clone()).collect();
        (*tasks != before).then(|| Content::fitted(&items, None))
    }
}

fn brief(reason: String) -> String {
    shorten(&one_line(&reason), MAX_REASON_BYTES)
}
