//! `headway tasks`.

mod flow;
mod source;
mod text;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use headway_model::flow::Task;
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use serde::Serialize;
use serde_json::json;

use self::source::Source;
use super::output;
use super::remote::Remote;

#[derive(Args)]
pub struct Tasks {
    #[command(subcommand)]
    command: Option<TasksCommand>,
    #[command(flatten)]
    filter: Filter,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

/// Filters are text here, since a bad one has to exit 1 and not as a usage error.
#[derive(Args)]
struct Filter {
    /// subagent, acp, cli or cron
    #[arg(long)]
    runtime: Option<String>,
    /// queued, running, succeeded, blocked, failed, timed_out, cancelled or lost
    #[arg(long)]
    status: Option<String>,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Subcommand)]
enum TasksCommand {
    /// List tasks, newest first
    List(Filter),
    /// Print a task, found by its id, its run id or its session's key
    Show { lookup: String },
    /// Ask a task to stop
    Cancel { lookup: String },
    /// Set when a task's requester is told: done_only, state_changes or silent
    Notify { lookup: String, policy: String },
    /// List, show and cancel flows
    #[command(subcommand)]
    Flow(flow::FlowCommand),
    /// Report tasks and flows that look stuck, lost or inconsistent
    Audit {
        /// warn or error
        #[arg(long)]
        severity: Option<String>,
        /// Only findings with this code, such as stale_running
        #[arg(long)]
        code: Option<String>,
        /// Show at most N findings
        #[arg(long, value_name = "N", allow_hyphen_values = true)]
        limit: Option<String>,
    },
    /// Show what the next sweep would end and delete
    Maintenance {
        /// Do it now
        #[arg(long)]
        apply: bool,
    },
}

/// Where flows and tasks come from, and the form in which to print them.
struct Output {
    source: Source,
    is_json: bool,
}

impl Tasks {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let Filter { runtime, status, limit } = &self.filter;
        anyhow::ensure!(
            self.command.is_none() || (runtime.is_none() && status.is_none() && limit.is_none()),
            "put --runtime, --status and --limit after the command"
        );
        let mut out = Output { source: Source::open(remote).await?, is_json: self.json };
        let outcome =
            self.command.unwrap_or(TasksCommand::List(self.filter)).execute(&mut out).await;
        if let (Err(error), true) = (&outcome, self.json) {
            output::print_json(
                &json!({ "ok": false, "error": { "type": "cli_error", "message": error.to_string() } }),
            )?;
        }
        out.source.close().await.and(outcome)
    }
}

impl TasksCommand {
    async fn execute(self, out: &mut Output) -> Result<()> {
        match self {
            Self::List(Filter { runtime, status, limit }) => {
                let (runtime, status) =
                    (parse_flag("--runtime", runtime)?, parse_flag("--status", status)?);
                let page = |limit, cursor| QueryTasks {
                    runtime,
                    status,
                    limit,
                    cursor,
                    ..QueryTasks::default()
                };
                let tasks =
                    out.source.all(limit, page, |page| (page.tasks, page.next_cursor)).await?;
                out.print(
                    &json!({
                        "count": tasks.len(),
                        "runtime": runtime,
                        "status": status,
                        "tasks": tasks,
                    }),
                    |_| text::tasks(&tasks),
                )
            }
            Self::Show { lookup } => {
                let task = out.task(lookup).await?;
                out.print(&task, text::fields)
            }
            Self::Cancel { lookup } => {
                let task_id = out.task(lookup).await?.task_id;
                let answer =
                    out.source.call(CancelTask { task_id: task_id.clone(), reason: None }).await?;
                match &answer.reason {
                    Some(reason) => bail!("task {task_id} is not cancelled. {reason}"),
                    None => {
                        out.print(&answer, |_| format!("Cancelled task {}.", text::clean(&task_id)))
                    }
                }
            }
            Self::Notify { lookup, policy } => {
                let (notify_policy, task_id) = (policy.parse()?, out.task(lookup).await?.task_id);
                let TaskRecord { task } =
                    out.source.call(SetTaskNotify { task_id, notify_policy }).await?;
                out.print(&task, |task| {
                    format!("Task {} now notifies as {notify_policy}.", text::clean(&task.task_id))
                })
            }
            Self::Flow(command) => command.execute(out).await,
            Self::Audit { severity, code, limit } => {
                let params = AuditTasks {
                    severity: parse_flag("--severity", severity)?,
                    code: parse_flag("--code", code)?,
                    limit: parse_flag("--limit", limit)?,
                };
                let audit = out.source.call(params).await?;
                out.print(&audit, text::audit)
            }
            Self::Maintenance { apply } => {
                let maintenance = out.source.call(MaintainTasks { apply: Some(apply) }).await?;
                out.print(&maintenance, |maintenance| text::maintenance(maintenance, apply))
            }
        }
    }
}

impl Output {
    async fn task(&mut self, lookup: String) -> Result<Task> {
        let mut found = self
            .source
            .call(QueryTasks { lookup: Some(lookup.clone()), ..QueryTasks::default() })
            .await?;
        Ok(found.tasks.pop().ok_or_else(|| {
            Error::invalid(format!("no task has the id, run id or session {lookup:?}"))
        })?)
    }

    fn print<T: Serialize>(&self, answer: &T, describe: impl FnOnce(&T) -> String) -> Result<()> {
        if self.is_json { output::print_json(answer) } else { output::print(&describe(answer)) }
    }
}

fn parse_flag<T: std::str::FromStr<Err: std::fmt::Display>>(
    flag: &str,
    text: Option<String>,
) -> Result<Option<T>> {
    text.map(|text| text.parse().map_err(|error| anyhow::anyhow!("{flag}: {error}"))).transpose()
}
