//! Tasks, flows and findings as terminal text.

use console::{strip_ansi_codes, truncate_str};
use headway_model::flow::audit::Finding;
use headway_model::flow::{FlowEntry, Task};
use headway_model::text::one_line;
use headway_model::time::duration_words;
use headway_model::wire::methods::{Audit, Maintenance, Swept};
use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::output;

const SUMMARY_COLUMNS: usize = 80;

pub fn clean(stored: &str) -> String {
    one_line(&strip_ansi_codes(stored))
}

pub fn tasks(tasks: &[Task]) -> String {
    let line = |task: &Task| {
        let summary = task
            .summary()
            .map_or(task.title().to_owned(), |summary| format!("{}: {summary}", task.title()));
        let [run, child] =
            [&task.run_id, &task.child_session_key].map(|text| text.as_deref().unwrap_or("-"));
        [
            &task.task_id,
            task.runtime.as_str(),
            task.status_word(),
            task.delivery_status.as_str(),
            run,
            child,
            &summary,
        ]
        .map(cell)
    };
    list(
        "tasks",
        ["Task", "Kind", "Status", "Delivery", "Run", "Child Session", "Summary"],
        tasks.iter().map(line).collect(),
    )
}

pub fn flows(entries: &[FlowEntry]) -> String {
    let line = |FlowEntry { flow, task_summary, .. }: &FlowEntry| {
        let (revision, tasks, controller) =
            (flow.revision.to_string(), task_summary.to_string(), flow.controller_id.as_deref());
        [
            &flow.flow_id,
            flow.sync_mode.as_str(),
            &flow.status_word(),
            &revision,
            controller.unwrap_or("-"),
            &tasks,
            &flow.goal,
        ]
        .map(cell)
    };
    list(
        "flows",
        ["TaskFlow", "Mode", "Status", "Rev", "Controller", "Tasks", "Goal"],
        entries.iter().map(line).collect(),
    )
}

/// One line for each field of a record.
pub fn fields(record: &impl Serialize) -> String {
    let line = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name}: {}", clean(text)),
        Value::Number(at) if name.ends_with("At") || name.ends_with("After") => {
            format!("{name}: {}", output::local_time(at.as_i64().unwrap_or(0)))
        }
        other => format!("{name}: {}", clean(&other.to_string())),
    };
    json!(record).as_object().into_iter().flatten().map(line).collect::<Vec<_>>().join("\n")
}

pub fn audit(audit: &Audit) -> String {
    let line = |finding: &Finding| {
        let age = finding.age_ms.map_or("-".to_owned(), duration_words);
        [
            finding.severity.as_str(),
            finding.code.as_str(),
            finding.kind.as_str(),
            &finding.token,
            &finding.status,
            &age,
            &finding.detail,
        ]
        .map(cell)
    };
    let table = list(
        "findings",
        ["Severity", "Code", "Kind", "Id", "Status", "Age", "Detail"],
        audit.findings.iter().map(line).collect(),
    );
    if audit.displayed == audit.count {
        table
    } else {
        format!("{table}\nShowing {} of {} findings.", audit.displayed, audit.count)
    }
}

pub fn maintenance(report: &Maintenance, is_applied: bool) -> String {
    let Swept { tasks, task_flows, sessions } = &report.maintenance;
    format!(
        "{}\nTasks: {} ended, {} given a cleanup date, {} deleted\nFlows: {} ended, {} deleted\nSessions of scheduled runs: {} deleted\nAudit findings: {}",
        if is_applied {
            "Maintenance applied."
        } else {
            "Preview; nothing was changed. Pass --apply to do this."
        },
        tasks.reconciled,
        tasks.cleanup_stamped,
        tasks.pruned,
        task_flows.reconciled,
        task_flows.pruned,
        sessions.pruned,
        report.audit_after.tasks.total + report.audit_after.task_flows.total,
    )
}

fn cell(stored: &str) -> String {
    truncate_str(&clean(stored), SUMMARY_COLUMNS, "…").into_owned()
}

fn list<const COLUMNS: usize>(
    what: &str,
    headings: [&str; COLUMNS],
    rows: Vec<[String; COLUMNS]>,
) -> String {
    if rows.is_empty() { format!("No {what} found.") } else { output::table(headings, rows) }
}
