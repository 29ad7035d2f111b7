//! `tasks.audit` and `tasks.maintenance`.

use headway_model::access::Scope;
use headway_model::flow::audit::{self, AuditSummary, Finding};
use headway_model::wire::methods::*;
use headway_model::wire::{Code, Error, json};
use headway_store::{FlowFilter, TaskFilter, TaskSort, Window};

use super::{queries, sweep};
use crate::Gateway;
use crate::access::Caller;

/// Further findings carry their records abridged.
const WHOLE_RECORD_BYTES: usize = 4 << 20;

pub async fn audit(
    gateway: &Gateway,
    caller: &Caller,
    AuditTasks { severity, code, limit }: AuditTasks,
) -> Result<Audit, Error> {
    let most = Error::check_range("limit", limit.unwrap_or(i64::MAX), 1..=i64::MAX)?;
    let mut findings = findings(gateway, caller).await?;
    let (count, summary) = (findings.len(), AuditSummary::of(&findings));
    findings.retain(|finding| {
        severity.is_none_or(|wanted| finding.severity == wanted)
            && code.is_none_or(|wanted| finding.code == wanted)
    });
    let filtered_count = findings.len();
    findings.truncate(most as usize);
    Ok(Audit {
        count,
        filtered_count,
        displayed: findings.len(),
        filters: AuditFilters { severity, code, limit },
        summary,
        findings,
    })
}

pub async fn maintain(
    gateway: &Gateway,
    caller: &Caller,
    params: MaintainTasks,
) -> Result<Maintenance, Error> {
    let applies = params.apply == Some(true);
    if applies {
        caller.require(Scope::Write)?;
    }
    if caller.sessions().is_some() {
        return Err(Error::new(
            Code::Forbidden,
            "maintenance covers every session, and this token is limited to some",
        ));
    }
    let summary =
        |findings: &[Finding]| AuditSummary { combined: None, ..AuditSummary::of(findings) };
    let mut found = findings(gateway, caller).await?;
    let (audit_before, maintenance) = (summary(&found), sweep::once(gateway, applies).await?);
    if applies {
        found = findings(gateway, caller).await?;
    }
    let audit_after = summary(&found);
    let stale = found
        .into_iter()
        .filter(|finding| finding.code == audit::Code::StaleRunning)
        .filter_map(|finding| finding.task);
    Ok(Maintenance {
        mode: if applies { "apply" } else { "preview" }.to_owned(),
        maintenance,
        tasks: gateway.store.task_summary().await?,
        diagnostics: Diagnostics { stale_running_tasks: stale.collect() },
        audit_before,
        audit_after,
    })
}

async fn findings(gateway: &Gateway, caller: &Caller) -> Result<Vec<Finding>, Error> {
    let (now, patterns) = (gateway.clock.now(), caller.sessions());
    let (mut findings, mut bytes) = (Vec::new(), 0);
    let mut add = |mut finding: Finding| {
        if bytes <= WHOLE_RECORD_BYTES {
            bytes += json::encode(&finding).len();
        }
        if bytes > WHOLE_RECORD_BYTES {
            finding.abridge();
        }
        findings.push(finding);
    };
    let first = Some(Window::new(MAX_RECORDS_PER_PAGE, None)?);
    let after = |cursor: Option<String>| {
        cursor.map(|cursor| Window::new(MAX_RECORDS_PER_PAGE, Some(&cursor))).transpose()
    };
    let mut next = first;
    while let Some(window) = next {
        let filter = TaskFilter { patterns, only_suspect: true, ..TaskFilter::default() };
        let page = gateway.store.tasks(filter, TaskSort::Created, window).await?;
        page.items.iter().flat_map(|task| audit::of_task(task, now)).for_each(&mut add);
        next = after(page.next_cursor)?;
    }
    next = first;
    while let Some(window) = next {
        let filter = FlowFilter { patterns, only_suspect: true, ..FlowFilter::default() };
        let mut page = gateway.store.flows(filter, window).await?;
        page.unreadable.iter().for_each(|row| add(audit::of_unreadable_flow(&row.id, &row.fault)));
        // Children only ever explain a finding away, so only flows that have one need theirs read.
        page.items.retain(|flow| !audit::of_flow(flow, &[], now).is_empty());
        let children = gateway.store.outlines_of_children(&queries::ids_of(&page.items)).await?;
        let children = queries::by_flow(children);
        for flow in &page.items {
            let children = children.get(&flow.flow_id).map_or(&[][..], Vec::as_slice);
            audit::of_flow(flow, children, now).into_iter().for_each(&mut add);
        }
        next = after(page.next_cursor)?;
    }
    audit::sort(&mut findings);
    Ok(findings)
}
