//! An outside agent's own plan, which may arrive an item at a time.

use serde::{Deserialize, Serialize};

use super::Session;
use crate::card::{Content, ItemStatus, MAX_STEP_BYTES, PlanItem};
use crate::text::shorten;

const MAX_TASKS: usize = 200;
const MAX_ID_BYTES: usize = 64;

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

impl Session {
    /// `None` if the change says nothing new.
    pub(super) fn change_plan(&mut self, change: PlanChange) -> Option<Content> {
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
