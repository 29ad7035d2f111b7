//! What a pipeline waits for a person to decide: a gate, or a blocked step.

use headway_model::access::Scope;
use headway_model::flow::{Flow, FlowStatus};
use headway_model::wire::methods::{GetPipeline, ResumePipeline};
use leptos::prelude::*;

use crate::live::{Connection, Notices, Query};

#[component]
pub fn Gate(flow: Memo<Option<Flow>>) -> AnyView {
    let (connection, notices) = (expect_context::<Connection>(), expect_context::<Notices>());
    let open = Memo::new(move |_| {
        flow.get().filter(|flow| flow.is_pipeline() && !flow.is_cancelling() && !flow.is_terminal())
    });
    let gate = Memo::new(move |_| open.get()?.gate());
    let details = Query::new(None, move || {
        gate.read()
            .as_ref()
            .filter(|_| connection.may(Scope::Admin))
            .and(open.get())
            .map(|flow| GetPipeline { flow_id: flow.flow_id })
    });
    let resume = move |params: ResumePipeline| {
        let call = connection.call(ResumePipeline { wait: Some(false), ..params });
        notices.attempt(async move {
            call.await.map(|envelope| envelope.error.map(|error| notices.say(error.message)))
        });
    };
    let asked = move || {
        let (approval_id, prompt) = gate.get()?;
        let id = StoredValue::new(approval_id);
        let preview = move || {
            let envelope = details.value.get()?;
            let request =
                envelope.request().filter(|request| request.approval_id == Some(id.get_value()))?;
            let text = request.preview.clone().or((!request.items.is_empty())
                .then(|| format!("{:#}", serde_json::json!(request.items))))?;
            Some(view! {
                <pre class="sheet" tabindex="0" dir="auto">
                    {text}
                </pre>
            })
        };
        let answer = move |approve| {
            resume(ResumePipeline {
                approval_id: Some(id.get_value()),
                approve: Some(approve),
                ..ResumePipeline::default()
            })
        };
        Some(view! {
            <section class="gate group" aria-label="Approval">
                <h2 dir="auto">{prompt}</h2>
                {preview}
                <Show
                    when=move || connection.may(Scope::Admin)
                    fallback=|| view! { <p class="hint">"Answering needs an admin's token."</p> }
                >
                    <p class="actions">
                        <button class="button primary" on:click=move |_| answer(true)>
                            "Approve"
                        </button>
                        <button class="button" on:click=move |_| answer(false)>
                            "Refuse"
                        </button>
                    </p>
                </Show>
            </section>
        })
    };
    let blocked = move || {
        let flow = open
            .get()
            .filter(|flow| flow.status == FlowStatus::Blocked && connection.may(Scope::Admin))?;
        let retry = move |_| {
            resume(ResumePipeline {
                flow_id: Some(flow.flow_id.clone()),
                retry: Some(true),
                ..ResumePipeline::default()
            })
        };
        Some(view! {
            <section class="gate group" aria-label="Blocked step">
                <h2>"Run the blocked step again?"</h2>
                <p class="actions">
                    <button class="button primary" on:click=retry>
                        "Retry"
                    </button>
                </p>
            </section>
        })
    };
    view! {
        {asked}
        {blocked}
    }
    .into_any()
}
