//! The audit's findings.

use headway_model::MINUTE;
use headway_model::flow::audit::{Finding, Severity};
use headway_model::session::ProgressState;
use headway_model::time::duration_words;
use headway_model::viewer::route::Route;
use headway_model::wire::methods::AuditTasks;
use leptos::prelude::*;

use crate::components::badge;
use crate::live::{Clock, Query};

const SHOWN: i64 = 20;

/// An audit reads every flow, so it is made once a minute and not at each change.
#[component]
pub fn Findings() -> AnyView {
    let clock = expect_context::<Clock>();
    let minute = Memo::new(move |_| clock.now() / MINUTE);
    let audit = Query::new(None, move || {
        minute.with(|_| Some(AuditTasks { limit: Some(SHOWN), ..AuditTasks::default() }))
    });
    let section = move || {
        let audit = audit.value.get().filter(|audit| audit.count > 0)?;
        let rest = (audit.count > audit.displayed).then(|| {
            view! {
                <p class="hint">
                    <code>"headway tasks audit"</code>
                    " lists the rest."
                </p>
            }
        });
        Some(view! {
            <section class="group" aria-label="Audit findings">
                <h2>"Audit findings "<span class="count">{audit.count}</span></h2>
                <ul class="entries">{audit.findings.into_iter().map(line).collect_view()}</ul>
                {rest}
            </section>
        })
    };
    section.into_any()
}

fn line(finding: Finding) -> AnyView {
    let mark = if finding.severity == Severity::Error {
        badge(ProgressState::Failed, "error")
    } else {
        badge(ProgressState::NeedsYou, "warning")
    };
    let (name, flow_id) = match (finding.flow, finding.task) {
        (Some(flow), _) => (flow.goal, Some(flow.flow_id)),
        (_, Some(task)) => (task.title().to_owned(), task.parent_flow_id),
        _ => (finding.token, None),
    };
    let subject = match flow_id {
        Some(id) => view! {
            <a href=Route::Flow(id).href() dir="auto">
                {name}
            </a>
        }
        .into_any(),
        None => view! { <bdi>{name}</bdi> }.into_any(),
    };
    view! {
        <li>
            {mark}
            <div>
                {subject}
                <p class="hint">{finding.detail}" · "<code>{finding.code.as_str()}</code></p>
            </div> <span class="hint">{finding.age_ms.map(duration_words)}</span>
        </li>
    }
    .into_any()
}
