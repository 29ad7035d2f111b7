//! Where the user writes. Text that the gateway does not take stays in the box.

use headway_model::access::Scope;
use headway_model::text::is_blank;
use headway_model::wire::methods::{AbortChat, SendChat};
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::KeyboardEvent;

use crate::components::card::LiveCard;
use crate::components::{Icon, icon};
use crate::live::browser::{focus, random_id};
use crate::live::{Connection, Following, Notices, Panes};

#[component]
pub fn Composer(live: LiveCard, following: Following) -> AnyView {
    let (connection, notices) = (expect_context::<Connection>(), expect_context::<Notices>());
    let text = expect_context::<Panes>().of(&live.address.read_value()).unsent;
    // A message whose answer was lost may have arrived, so sending it again reuses its key.
    let failed = RwSignal::new(None::<(SendChat, String)>);
    let send = move || {
        let message = text.get_untracked();
        if is_blank(&message) {
            return;
        }
        let earlier = failed
            .write()
            .take()
            .map(|(params, _)| params)
            .filter(|params| params.message == message);
        let params = earlier
            .unwrap_or_else(|| SendChat::new(&live.address.read_value(), message, random_id()));
        text.set(String::new());
        following.resume();
        spawn_local(async move {
            if let Err(error) = connection.call(params.clone()).await {
                text.update(|typed| {
                    *typed = if typed.is_empty() {
                        params.message.clone()
                    } else {
                        format!("{}\n{typed}", params.message)
                    }
                });
                failed.try_set(Some((params, error.message)));
            }
        });
    };
    let on_key = move |key: KeyboardEvent| {
        if key.key() == "Enter" && !key.shift_key() && !key.is_composing() {
            key.prevent_default();
            send();
        }
    };
    let can_stop = move || live.row.read().as_ref().is_some_and(|row| row.can_stop);
    let stop = move |_| {
        notices.attempt(connection.call(AbortChat::of(&live.address.read_value())));
        focus(".composer textarea");
    };
    view! {
        <Show
            when=move || connection.may(if live.is_outside() { Scope::Admin } else { Scope::Write })
            fallback=|| {
                view! {
                    <p class="hint read-only">
                        "You can read this conversation, but not write to it."
                    </p>
                }
            }
        >
            {move || {
                failed
                    .get()
                    .map(|(_, cause)| {
                        view! {
                            <p class="problem" role="alert">
                                "Not sent. "
                                {cause}
                            </p>
                        }
                    })
            }}
            <div class="composer">
                <textarea
                    aria-label="Message"
                    placeholder="Message the agent"
                    rows="1"
                    dir="auto"
                    bind:value=text
                    on:keydown=on_key
                ></textarea>
                <Show when=can_stop>
                    <button class="button" on:click=stop>
                        {icon(Icon::Stopped)}
                        "Stop"
                    </button>
                </Show>
                <button
                    class="button primary"
                    aria-label="Send"
                    title="Send"
                    on:click=move |_| send()
                >
                    {icon(Icon::Up)}
                </button>
            </div>
        </Show>
    }
    .into_any()
}
