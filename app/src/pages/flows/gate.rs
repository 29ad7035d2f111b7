//! What a pipeline waits for a person to decide: a gate, an input, or a blocked step.

use headway_model::access::Scope;
use headway_model::chat::{Prompt, Request};
use headway_model::flow::{Flow, FlowStatus, GateAnswer};
use headway_model::outside::Identity;
use headway_model::wire::methods::{PipelineSteps, ResumePipeline};
use leptos::prelude::*;

use crate::components::{LocalTime, RequestView};
use crate::live::{ClickGuard, Connection, Notices};

#[component]
pub fn Gate(flow: Memo<Option<Flow>>, run: RwSignal<Option<PipelineSteps>>) -> AnyView {
    let (connection, notices) = (expect_context::<Connection>(), expect_context::<Notices>());
    let open = Memo::new(move |_| {
        flow.get().filter(|flow| flow.is_pipeline() && !flow.is_cancelling() && !flow.is_terminal())
    });
    let gate = Memo::new(move |_| open.get()?.gate());
    let resume = move |params: ResumePipeline| {
        let call = connection.call(ResumePipeline { wait: Some(false), ..params });
        notices.attempt(async move {
            call.await.map(|envelope| envelope.error.map(|error| notices.say(error.message)))
        });
    };
    // An admin sees the gate only together with what there is to judge it by.
    let prompt = Memo::new(move |_| {
        let (flow, (id, words)) = (open.get()?, gate.get()?);
        if connection.may(Scope::Admin) {
            return run.read().as_ref()?.request.clone().filter(|it| it.id == id);
        }
        let request = match flow.waits_for_input() {
            true => Request::question(words, Vec::new(), false),
            false => Request::approval("pipeline", &words, None, ""),
        };
        let prompt = Prompt::new(id, flow.owner_key, flow.flow_id.clone(), 0, request);
        Some(Prompt { flow_id: Some(flow.flow_id), ..prompt })
    });
    let asked = move || {
        prompt.get().map(|prompt| {
            view! {
                <div class="group">
                    <RequestView prompt identity=Identity::default() />
                </div>
            }
        })
    };
    let blocked = move || {
        let flow = open
            .get()
            .filter(|flow| flow.status == FlowStatus::Blocked && connection.may(Scope::Admin))?;
        let guard = ClickGuard::watch();
        let retry = move |_| {
            if !guard.is_open() {
                return;
            }
            guard.hold();
            resume(ResumePipeline {
                flow_id: Some(flow.flow_id.clone()),
                retry: Some(true),
                ..ResumePipeline::default()
            })
        };
        Some(view! {
            <section class="request group" aria-label="Blocked step">
                <h2 class="request-text">"Run the blocked step again?"</h2>
                <p class="actions">
                    <button
                        class="button primary"
                        disabled=move || !connection.is_ready()
                        aria-disabled=move || (!guard.is_open()).then_some("true")
                        on:click=retry
                    >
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

/// Who answered each gate so far.
pub fn answers(flow: &Flow) -> AnyView {
    let line = |answer: GateAnswer| {
        let (verdict, GateAnswer { prompt, at, .. }) = (verdict(&answer), answer);
        view! {
            <li>
                <bdi>{prompt}</bdi>
                " "
                <p class="hint">{verdict}", "<LocalTime at /></p>
            </li>
        }
    };
    let lines: Vec<_> = flow.gate_answers().into_iter().map(line).collect();
    let count = lines.len();
    let section = (count > 0).then(|| {
        view! {
            <section class="group" aria-label="Gates answered">
                <h2>"Gates answered "<span class="count">{count}</span></h2>
                <ul class="run-answers">{lines}</ul>
            </section>
        }
    });
    section.into_any()
}

pub fn verdict(answer: &GateAnswer) -> String {
    let verb = match (answer.approved, answer.is_input) {
        (true, true) => "Answered",
        (true, false) => "Approved",
        (false, _) => "Refused",
    };
    format!("{verb} {}", answer.by)
}
