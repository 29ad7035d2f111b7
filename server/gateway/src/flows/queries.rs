//! Reading flows and tasks.

use std::collections::HashMap;

use headway_model::address::Address;
use headway_model::flow::{Flow, FlowEntry, Task};
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use headway_store::{CheckedAddress, FlowFilter, Owner, TaskFilter, TaskSort, Window};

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
        Some(FlowEntry { flow, tasks, task_summary }) => {
            FoundFlow { flow: Some(flow), tasks: Some(tasks), task_summary: Some(task_summary) }
        }
        None => FoundFlow { flow: None, tasks: None, task_summary: None },
    })
}

pub async fn list_flows(
    gateway: &Gateway,
    caller: &Caller,
    params: ListFlows,
) -> Result<FlowList, Error> {
    let owner = optional_owner(gateway, caller, params.session_key).await?;
    let filter = FlowFilter {
        patterns: caller.sessions().filter(|_| owner.is_none()),
        owner: owner.as_ref().map(Owner::Session),
        status: params.status,
        controller_id: params.controller_id.as_deref(),
        only_open: false,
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
    let FlowList { flows, next_cursor } = match lookup {
        Some(lookup) => FlowList {
            flows: Vec::from_iter(look_up_flow(gateway, caller, lookup.trim()).await?),
            next_cursor: None,
        },
        None => {
            list_flows(
                gateway,
                caller,
                ListFlows { session_key, status, controller_id: None, limit, cursor },
            )
            .await?
        }
    };
    let mut flows = with_tasks(gateway, flows).await?;
    for entry in flows.iter_mut().filter(|_| brief == Some(true)) {
        (entry.flow.state_json, entry.tasks) = (None, Vec::new());
    }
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
    let filter = TaskFilter {
        patterns: caller.sessions(),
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

pub(super) async fn with_tasks(
    gateway: &Gateway,
    flows: Vec<Flow>,
) -> Result<Vec<FlowEntry>, Error> {
    if flows.is_empty() {
        return Ok(Vec::new());
    }
    let mut children = HashMap::<String, Vec<Task>>::new();
    for task in gateway
        .store
        .children(&flows.iter().map(|flow| flow.flow_id.as_str()).collect::<Vec<_>>())
        .await?
    {
        children.entry(task.parent_flow_id.clone().unwrap_or_default()).or_default().push(task);
    }
    let entry = |flow: Flow| {
        let tasks = children.remove(&flow.flow_id).unwrap_or_default();
        FlowEntry::new(flow, tasks)
    };
    Ok(flows.into_iter().map(entry).collect())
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
