//! `headway tasks flow`.

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use headway_model::flow::{FlowEntry, FlowStatus};
use headway_model::wire::methods::{CancelFlow, QueryFlows};
use serde::Serialize;

use super::{Output, parse_flag, text};

#[derive(Subcommand)]
pub enum FlowCommand {
    /// List flows, newest first
    List {
        /// queued, running, waiting, blocked, succeeded, failed, cancelled or lost
        #[arg(long)]
        status: Option<String>,
        /// Only the newest N
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Print a flow with its tasks, found by its id or its owner's key
    Show { lookup: String },
    /// Cancel a flow and its active tasks
    Cancel { lookup: String },
}

#[derive(Serialize)]
struct Listing {
    count: usize,
    status: Option<FlowStatus>,
    flows: Vec<FlowEntry>,
}

impl FlowCommand {
    pub(super) async fn execute(self, out: &mut Output) -> Result<()> {
        match self {
            Self::List { status, limit } => {
                let status = parse_flag("--status", status)?;
                let page =
                    |limit, cursor| QueryFlows { status, limit, cursor, ..QueryFlows::default() };
                let flows =
                    out.source.all(limit, page, |page| (page.flows, page.next_cursor)).await?;
                out.print(&Listing { count: flows.len(), status, flows }, |listing| {
                    text::flows(&listing.flows)
                })
            }
            Self::Show { lookup } => {
                let entry = find(out, lookup).await?;
                out.print(&entry, |entry| {
                    let left_out = entry.task_summary.total - entry.tasks.len() as i64;
                    let more = entry
                        .tasks_cursor
                        .as_ref()
                        .map(|_| format!("\n{left_out} earlier tasks did not fit in the answer."));
                    format!(
                        "{}\n\n{}{}",
                        text::fields(&entry.flow),
                        text::tasks(&entry.tasks),
                        more.unwrap_or_default()
                    )
                })
            }
            Self::Cancel { lookup } => {
                let flow_id = find(out, lookup).await?.flow.flow_id;
                let answer = out
                    .source
                    .call(CancelFlow { flow_id: flow_id.clone(), session_key: None })
                    .await?;
                match &answer.reason {
                    Some(reason) => bail!("flow {flow_id} is not cancelled by this call. {reason}"),
                    None => {
                        out.print(&answer, |_| format!("Cancelled flow {}.", text::clean(&flow_id)))
                    }
                }
            }
        }
    }
}

async fn find(out: &mut Output, lookup: String) -> Result<FlowEntry> {
    let mut found = out
        .source
        .call(QueryFlows { lookup: Some(lookup.clone()), ..QueryFlows::default() })
        .await?;
    found.flows.pop().with_context(|| format!("no flow has the id or owner {lookup:?}"))
}
