//! The questions and approvals that a run waits for.

use headway_model::chat::Prompt;
use leptos::prelude::*;

use crate::components::{Icon, IconButton, RequestView, icon};
use crate::live::Conversation;
use crate::live::browser::focus;

/// An expanded question takes the place of `children`, which stay as they are behind it, and sets `is_covering`.
#[component]
pub fn Prompts(
    conversation: Conversation,
    #[prop(optional)] is_covering: RwSignal<bool>,
    #[prop(optional)] children: Option<Children>,
) -> AnyView {
    let Conversation { question, other_requests, row, .. } = conversation;
    let identity = move || row.get_untracked().map(|row| row.identity).unwrap_or_default();
    let collapsed_id = RwSignal::new(None::<String>);
    let expanded = Memo::new(move |_| {
        question.get().filter(|prompt| collapsed_id.read().as_ref() != Some(&prompt.id))
    });
    Effect::new(move || is_covering.set(expanded.read().is_some()));
    let shape = Memo::new(move |_| (expanded.read().is_some(), other_requests.read().len()));
    Effect::watch(move || shape.get(), |_, _, _| request_animation_frame(catch_focus), false);
    let covering = move |prompt: Prompt| {
        let id = prompt.id.clone();
        view! {
            <RequestView prompt identity=identity()>
                <IconButton
                    icon=Icon::Down
                    label="Collapse question"
                    on_press=move || collapsed_id.set(Some(id.clone()))
                />
            </RequestView>
        }
    };
    view! {
        <div class="chat-foot">
            <For
                each=move || other_requests.get()
                key=|it| (it.id.clone(), it.can_answer)
                let:prompt
            >
                <RequestView prompt identity=identity() />
            </For>
            {move || expanded.get().map(covering)}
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
        focus(".chat-input:not([hidden]) textarea, .request[aria-label=Question]");
    }
}
