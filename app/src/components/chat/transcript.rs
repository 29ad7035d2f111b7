//! The scrolling log of messages.

use headway_model::chat::Body;
use leptos::prelude::*;

use super::message::{MessageView, Prose};
use crate::components::card::LiveCard;
use crate::components::{Empty, Icon, ReadFailure, Reason, Results, icon};
use crate::live::{Conversation, Following, Scroll};

#[component]
pub fn TranscriptView(
    live: LiveCard,
    conversation: Conversation,
    following: Following,
    #[prop(optional, into)] on_scroll: Option<Callback<Scroll>>,
) -> AnyView {
    let Conversation { transcript, latest_read, draft, .. } = conversation;
    // A result shows inside its call.
    let shown = Memo::new(move |_| {
        let transcript = transcript.read();
        let messages =
            transcript.settled().filter(|message| !matches!(message.body, Body::ToolResult { .. }));
        messages.filter_map(|message| Some((message.seq?, message.timestamp))).collect::<Vec<_>>()
    });
    let waiting = Memo::new(move |_| transcript.read().waiting().to_vec());
    let is_empty = move || {
        latest_read.value.read().is_some()
            && shown.read().is_empty()
            && transcript.read().earlier_before().is_none()
    };
    let read_earlier = move || conversation.read_earlier(move || following.hold_place());
    let scrolled = move |_| {
        let Some(scroll) = following.scrolled() else { return };
        if scroll.is_near_start && scroll.up > 0.0 {
            read_earlier();
        }
        on_scroll.inspect(|on_scroll| on_scroll.run(scroll));
    };
    let settled = move |(seq, _)| {
        transcript
            .read_untracked()
            .get(seq)
            .cloned()
            .map(|message| view! { <MessageView message transcript row=live.row /> })
    };
    view! {
        <div class="transcript-frame">
            <div
                class="transcript"
                role="log"
                aria-label="Transcript"
                tabindex="0"
                node_ref=following.scroller
                on:scroll=scrolled
            >
                <div class="column" node_ref=following.content>
                    <ReadFailure title="The conversation cannot be shown" query=latest_read />
                    <Show when=is_empty>
                        <Empty title="No messages yet">
                            <p>
                                "Say what you need. For longer work, the agent keeps a progress card."
                            </p>
                        </Empty>
                    </Show>
                    <Show when=move || transcript.read().earlier_before().is_some()>
                        <button
                            class="button earlier"
                            on:click=move |_| {
                                following.pause();
                                read_earlier()
                            }
                        >
                            "Show earlier messages"
                        </button>
                    </Show>
                    <For each=move || shown.get() key=|key| *key children=settled />
                    // Read out once it is whole, and not at every word.
                    <Show when=move || draft.read().is_some()>
                        <div class="message" aria-busy="true">
                            <Prose text=Signal::derive(move || draft.get().unwrap_or_default()) />
                        </div>
                    </Show>
                    <For
                        each=move || waiting.get()
                        key=|message| message.run_id.clone()
                        let:message
                    >
                        <MessageView message transcript row=live.row />
                    </For>
                    <Reason row=live.row />
                    <Results live />
                </div>
            </div>
            <Show when=move || !following.is_following.get()>
                <button class="button latest" on:click=move |_| following.resume()>
                    {icon(Icon::Down)}
                    "Latest"
                </button>
            </Show>
        </div>
    }
    .into_any()
}
