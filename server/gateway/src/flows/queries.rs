//! Reading flows and tasks.

use std::collections::HashMap;

use headway_model::address::Address;
use headway_model::flow::{Flow, FlowEntry, Task};
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use headway_store::{CheckedAddress, FlowDetail, FlowFilter, Owner, TaskFilter, TaskSort, Window};

use super::{Visible, unknown_task};
use crate::Gateway;
use crate::access::Caller;

const USUAL_PAGE: i64 = 100;

pub async fn get_flow(
    gateway: &Gateway,
    caller: &Caller,
    params: GetFlow,
) -> Result<FoundFlow, Error> {
    let visible = Visible::of(gateway, caller, params.session_key.as_deref()).await?;
    let flow = visible.flow(gateway.store.flow(&params.flow_id).await?);
    Ok(match with_tasks(gateway, Vec::from_iter(flow)).await?.pop() {
        Some(FlowEntry { flow, tasks, task_summary, tasks_cursor }) => FoundFlow {
            flow: Some(flow),
            tasks: Some(tasks),
            task_summary: Some(task_summary),
            tasks_cursor,
        },
        None => FoundFlow { flow: None, tasks: None, task_summary: None, tasks_cursor: None },
    })
}

pub async fn list_flows(
    gateway: &Gateway,
    caller: &Caller,
    params: ListFlows,
) -> Result<FlowList, Error> {
    page_of_flows(gateway, caller, params, FlowDetail::Whole).await
}

async fn page_of_flows(
    gateway: &Gateway,
    caller: &Caller,
    params: ListFlows,
    detail: FlowDetail,
) -> Result<FlowList, Error> {
    let owner = optional_owner(gateway, caller, params.session_key).await?;
    let filter = FlowFilter {
        patterns: caller.sessions().filter(|_| owner.is_none()),
        owner: owner.as_ref().map(Owner::Session),
        status: params.status,
        controller_id: params.controller_id.as_deref(),
        detail,
        ..FlowFilter::default()
    };
    let page = gateway.store.flows(filter, window(params.limit, params.cursor)?).await?;
    Ok(FlowList { flows: page.items, next_cursor: page.next_cursor })
}

pub async fn query_flows(
    gateway: &Gateway,
    caller: &Caller,
    params: QueryFlows,
) -> Result<FlowEntries, Error> {
    let QueryFlows { session_key, status, lookup, limit, cursor, brief } = params;
    let is_brief = brief == Some(true);
    let FlowList { flows, next_cursor } = match lookup {
        Some(lookup) => FlowList {
            flows: Vec::from_iter(look_up_flow(gateway, caller, lookup.trim()).await?),
            next_cursor: None,
        },
        None => {
            let params = ListFlows { session_key, status, controller_id: None, limit, cursor };
            let detail = if is_brief { FlowDetail::WithoutState } else { FlowDetail::WithTasks };
            let mut page = page_of_flows(gateway, caller, params, detail).await?;
            page.flows.iter_mut().filter(|_| is_brief).for_each(|flow| flow.state_json = None);
            page
        }
    };
    let flows = match is_brief {
        true => with_summaries(gateway, flows).await?,
        false => with_tasks(gateway, flows).await?,
    };
    Ok(FlowEntries { flows, next_cursor })
}

pub async fn get_task(
    gateway: &Gateway,
    caller: &Caller,
    GetTask { task_id }: GetTask,
) -> Result<FoundTask, Error> {
    let task = Visible::AllOf(caller.clone()).task(gateway.store.task(&task_id).await?);
    Ok(FoundTask { task: ListedTask::in_full(&task.ok_or_else(|| unknown_task(&task_id))?) })
}

pub async fn list_tasks(
    gateway: &Gateway,
    caller: &Caller,
    params: ListTasks,
) -> Result<TaskList, Error> {
    let (owner, statuses) = (
        optional_owner(gateway, caller, params.session_key).await?,
        params.status.map(|status| status.matching()),
    );
    let agent_id = params.agent_id.map(|id| id.trim().to_lowercase());
    let filter = TaskFilter {
        patterns: caller.sessions(),
        session: owner.as_ref().map(Owner::Session),
        agent_id: agent_id.as_deref(),
        statuses: statuses.as_deref(),
        ..TaskFilter::default()
    };
    let sort = if params.sort_by == Some(TaskOrder::EndedAt) {
        TaskSort::Ended
    } else {
        TaskSort::Updated
    };
    let page = gateway.store.tasks(filter, sort, window(params.limit, params.cursor)?).await?;
    Ok(TaskList {
        tasks: page.items.iter().map(ListedTask::of).collect(),
        next_cursor: page.next_cursor,
    })
}

pub async fn query_tasks(
    gateway: &Gateway,
    caller: &Caller,
    params: QueryTasks,
) -> Result<TaskRecords, Error> {
    if let Some(lookup) = params.lookup {
        return Ok(TaskRecords {
            tasks: Vec::from_iter(look_up_task(gateway, caller, lookup.trim()).await?),
            next_cursor: None,
        });
    }
    let flow_id = params.flow_id.as_deref();
    let filter = TaskFilter {
        patterns: caller.sessions(),
        flow_ids: flow_id.as_ref().map(std::slice::from_ref),
        runtime: params.runtime,
        status: params.status,
        ..TaskFilter::default()
    };
    let page = gateway
        .store
        .tasks(filter, TaskSort::Created, window(params.limit, params.cursor)?)
        .await?;
    Ok(TaskRecords { tasks: page.items, next_cursor: page.next_cursor })
}

/// Of several flows, the page must have left room for their tasks.
pub(super) async fn with_tasks(
    gateway: &Gateway,
    flows: Vec<Flow>,
) -> Result<Vec<FlowEntry>, Error> {
    if flows.is_empty() {
        return Ok(Vec::new());
    }
    let ids = ids_of(&flows);
    let filter = TaskFilter { flow_ids: Some(&ids), ..TaskFilter::default() };
    let page = gateway.store.tasks(filter, TaskSort::Created, Window::CHILDREN).await?;
    let mut summaries = match page.next_cursor {
        Some(_) => gateway.store.summaries_of_children(&ids).await?,
        None => HashMap::new(),
    };
    let mut children = by_flow(page.items);
    let entry = |flow: Flow| {
        let (tasks, summary) = (children.remove(&flow.flow_id), summaries.remove(&flow.flow_id));
        let entry = FlowEntry::new(flow, tasks.unwrap_or_default());
        match summary {
            Some(task_summary) => {
                FlowEntry { task_summary, tasks_cursor: page.next_cursor.clone(), ..entry }
            }
            None => entry,
        }
    };
    Ok(flows.into_iter().map(entry).collect())
}

async fn with_summaries(gateway: &Gateway, flows: Vec<Flow>) -> Result<Vec<FlowEntry>, Error> {
    let mut summaries = gateway.store.summaries_of_children(&ids_of(&flows)).await?;
    let entry = |flow: Flow| {
        let entry = FlowEntry::new(flow, Vec::new());
        let task_summary = summaries.remove(&entry.flow.flow_id).unwrap_or(entry.task_summary);
        FlowEntry { task_summary, ..entry }
    };
    Ok(flows.into_iter().map(entry).collect())
}

pub(super) fn ids_of(flows: &[Flow]) -> Vec<&str> {
    flows.iter().map(|flow| flow.flow_id.as_str()).collect()
}

pub(super) fn by_flow(tasks: Vec<Task>) -> HashMap<String, Vec<Task>> {
    let mut children = HashMap::<String, Vec<Task>>::new();
    for task in tasks {
        children.entry(task.parent_flow_id.clone().unwrap_or_default()).or_default().push(task);
    }
    children
}

/// By id; else the owner's newest open flow, or its newest.
async fn look_up_flow(
    gateway: &Gateway,
    caller: &Caller,
    lookup: &str,
) -> Result<Option<Flow>, Error> {
    let mut found = Visible::AllOf(caller.clone()).flow(gateway.store.flow(lookup).await?);
    let owner = as_session_key(gateway, lookup);
    for only_open in [true, false] {
        if found.is_none() {
            let filter = FlowFilter {
                patterns: caller.sessions(),
                owner: Some(Owner::Lookup(&owner)),
                only_open,
                ..FlowFilter::default()
            };
            found = gateway.store.flows(filter, Window::FIRST_ONLY).await?.items.pop();
        }
    }
    Ok(found)
}

/// By id; else the latest of that run, or of that session.
async fn look_up_task(
    gateway: &Gateway,
    caller: &Caller,
    lookup: &str,
) -> Result<Option<Task>, Error> {
    let mut found = Visible::AllOf(caller.clone()).task(gateway.store.task(lookup).await?);
    let (visible, key) = (
        TaskFilter { patterns: caller.sessions(), ..TaskFilter::default() },
        as_session_key(gateway, lookup),
    );
    for filter in [
        TaskFilter { run_id: Some(lookup), ..visible },
        TaskFilter { session: Some(Owner::Lookup(&key)), ..visible },
    ] {
        if found.is_none() {
            found = gateway
                .store
                .tasks(filter, TaskSort::Created, Window::FIRST_ONLY)
                .await?
                .items
                .pop();
        }
    }
    Ok(found)
}

fn as_session_key(gateway: &Gateway, lookup: &str) -> String {
    match Address::parse(lookup, None, Some(gateway.config.home_agent())) {
        Ok(address) if !lookup.starts_with("system:") => address.display_key(),
        _ => lookup.to_owned(),
    }
}

async fn optional_owner(
    gateway: &Gateway,
    caller: &Caller,
    session_key: Option<String>,
) -> Result<Option<CheckedAddress>, Error> {
    match session_key {
        Some(key) => caller.address(gateway, &key, None).await.map(Some),
        None => Ok(None),
    }
}

fn window(limit: Option<i64>, cursor: Option<String>) -> Result<Window, Error> {
    Window::new(
        Error::check_range("limit", limit.unwrap_or(USUAL_PAGE), 1..=MAX_RECORDS_PER_PAGE)?,
        cursor.as_deref(),
    )
}
