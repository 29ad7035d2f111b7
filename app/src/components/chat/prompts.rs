//! The questions and approvals that a run waits for.

use headway_model::access::Scope;
use headway_model::chat::{Ask, Decision, Prompt};
use headway_model::wire::methods::{AnswerQuestion, ResolveApproval};
use leptos::prelude::*;

use super::terminal_request::TerminalRequest;
use crate::components::{Icon, IconButton, icon};
use crate::live::browser::focus;
use crate::live::{Connection, Conversation, Notices};

/// An expanded question takes the place of `children`, which stay as they are behind it, and sets `is_covering`.
#[component]
pub fn Prompts(
    conversation: Conversation,
    #[prop(optional)] is_covering: RwSignal<bool>,
    #[prop(optional)] children: Option<Children>,
) -> AnyView {
    let Conversation { question, approvals, terminal_requests, row, .. } = conversation;
    let collapsed_id = RwSignal::new(None::<String>);
    let expanded = Memo::new(move |_| {
        question.get().filter(|prompt| collapsed_id.read().as_ref() != Some(&prompt.id))
    });
    Effect::new(move || is_covering.set(expanded.read().is_some()));
    let shape = Memo::new(move |_| (expanded.read().is_some(), approvals.read().len()));
    Effect::watch(move || shape.get(), |_, _, _| request_animation_frame(catch_focus), false);
    view! {
        <div class="chat-foot">
            <For each=move || terminal_requests.get() key=|prompt| prompt.id.clone() let:prompt>
                <TerminalRequest prompt row />
            </For>
            <For each=move || approvals.get() key=|prompt| prompt.id.clone() let:prompt>
                <Approval prompt />
            </For>
            {move || expanded.get().map(|prompt| view! { <Question prompt collapsed_id /> })}
            <Show when=move || question.read().is_some() && expanded.read().is_none()>
                <button class="button show-question" on:click=move |_| collapsed_id.set(None)>
                    {icon(Icon::Attention)}
                    "Show question"
                </button>
            </Show>
            <div class="chat-input" hidden=move || expanded.read().is_some()>
                {children.map(|children| children())}
            </div>
        </div>
    }
    .into_any()
}

/// Keeps a keyboard user's place when the control that had the focus has gone or was hidden.
fn catch_focus() {
    let is_lost = |active: web_sys::Element| active.matches("body, [hidden] *").unwrap_or(false);
    if document().has_focus().unwrap_or(false) && document().active_element().is_none_or(is_lost) {
        focus(".chat-input:not([hidden]) textarea, .prompt[aria-label=Question]");
    }
}

#[component]
fn Question(prompt: Prompt, collapsed_id: RwSignal<Option<String>>) -> AnyView {
    let Ask::Question { question, options } = prompt.ask.clone() else { return ().into_any() };
    let (connection, notices, id) = (
        expect_context::<Connection>(),
        expect_context::<Notices>(),
        StoredValue::new(prompt.id.clone()),
    );
    let answer = move |answer| {
        notices.attempt(connection.call(AnswerQuestion { id: id.get_value(), answer }))
    };
    let typed = RwSignal::new(String::new());
    let option = move |option: String| {
        view! {
            <button class="button" type="button" on:click=move |_| answer(Some(option.clone()))>
                {option.clone()}
            </button>
        }
    };
    let ways = move || match options.is_empty() {
        true => view! {
            <input aria-label="Your answer" required bind:value=typed />
            <button class="button primary" type="submit">
                "Answer"
            </button>
        }
        .into_any(),
        false => options.iter().cloned().map(option).collect_view().into_any(),
    };
    view! {
        <div class="prompt" role="group" aria-label="Question" tabindex="-1">
            <div class="prompt-head">
                {heading(&prompt, "asks")}
                <IconButton
                    icon=Icon::Down
                    label="Collapse question"
                    on_press=move || collapsed_id.set(Some(id.get_value()))
                />
            </div>
            <p class="prompt-text" dir="auto">
                {question}
            </p>
            <Show
                when=move || connection.may(Scope::Write)
                fallback=|| {
                    view! { <p class="hint">"Someone with write access can answer this."</p> }
                }
            >
                <form
                    class="actions"
                    on:submit=move |submit| {
                        submit.prevent_default();
                        answer(Some(typed.get()))
                    }
                >
                    {ways()}
                    <button class="link" type="button" on:click=move |_| answer(None)>
                        "Skip"
                    </button>
                </form>
            </Show>
        </div>
    }
    .into_any()
}

#[component]
fn Approval(prompt: Prompt) -> AnyView {
    let Ask::Approval { command, folder } = prompt.ask.clone() else { return ().into_any() };
    let (connection, notices, id) = (
        expect_context::<Connection>(),
        expect_context::<Notices>(),
        StoredValue::new(prompt.id.clone()),
    );
    let decide = move |decision| {
        notices.attempt(connection.call(ResolveApproval { id: id.get_value(), decision }))
    };
    view! {
        <div class="prompt" role="group" aria-label="Approval">
            <div class="prompt-head">{heading(&prompt, "wants to run a command")}</div>
            <pre>{command}</pre>
            <p class="hint">"In "{folder}</p>
            <Show
                when=move || connection.may(Scope::Admin)
                fallback=|| view! { <p class="hint">"An admin can allow or deny this."</p> }
            >
                <p class="actions">
                    <button class="button primary" on:click=move |_| decide(Decision::Allow)>
                        "Allow"
                    </button>
                    <button class="button" on:click=move |_| decide(Decision::Deny)>
                        "Deny"
                    </button>
                </p>
            </Show>
        </div>
    }
    .into_any()
}

fn heading(prompt: &Prompt, deed: &str) -> AnyView {
    let asker = if prompt.parent_session_key.is_some() { "A subagent" } else { "The agent" };
    view! {
        <span class="state" data-state="needs-you">
            {icon(Icon::Attention)}
            {format!("{asker} {deed}")}
        </span>
    }
    .into_any()
}
