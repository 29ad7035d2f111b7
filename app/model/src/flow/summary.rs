//! A flow with its tasks, and tasks in numbers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Flow, Runtime, Task, TaskStatus};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FlowEntry {
    #[serde(flatten)]
    pub flow: Flow,
    /// Newest first.
    pub tasks: Vec<Task>,
    pub task_summary: TaskSummary,
    /// If the tasks are too large for one answer, `tasks.query` goes on from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks_cursor: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskSummary {
    pub total: i64,
    pub active: i64,
    pub terminal: i64,
    pub failures: i64,
    pub by_status: BTreeMap<TaskStatus, i64>,
    pub by_runtime: BTreeMap<Runtime, i64>,
}

impl FlowEntry {
    pub fn new(flow: Flow, tasks: Vec<Task>) -> Self {
        let task_summary = TaskSummary::of(tasks.iter().map(|task| (task.status, task.runtime, 1)));
        Self { flow, tasks, task_summary, tasks_cursor: None }
    }
}

impl TaskSummary {
    /// From counts of tasks with the same status and runtime.
    pub fn of(counts: impl IntoIterator<Item = (TaskStatus, Runtime, i64)>) -> Self {
        let mut by_status: BTreeMap<_, _> =
            TaskStatus::ALL.iter().map(|status| (*status, 0)).collect();
        let mut by_runtime: BTreeMap<_, _> =
            Runtime::ALL.iter().map(|runtime| (*runtime, 0)).collect();
        for (status, runtime, count) in counts {
            *by_status.entry(status).or_default() += count;
            *by_runtime.entry(runtime).or_default() += count;
        }
        let sum = |counts: fn(TaskStatus) -> bool| {
            by_status.iter().filter(|(status, _)| counts(**status)).map(|(_, count)| count).sum()
        };
        let (total, active, failures) =
            (sum(|_| true), sum(TaskStatus::is_active), sum(TaskStatus::is_failure));
        Self { total, active, terminal: total - active, failures, by_status, by_runtime }
    }
}

impl std::fmt::Display for TaskSummary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} active/{} total", self.active, self.total)
    }
}
