//! Notices that float over the page, so that they move nothing.

use leptos::prelude::*;

use super::{Icon, IconButton};
use crate::live::{Connection, Notices, Status, Toast};

const READ_ONLY: &str =
    "Read only: this browser's site data was cleared. Enter your token in Settings.";

#[component]
pub fn ConnectionNotice() -> AnyView {
    let status = expect_context::<Connection>().status;
    let is_lost = Memo::new(move |_| status.get() == Status::Reconnecting);
    view! {
        <div class="connection" role="status">
            <Show when=move || is_lost.get()>
                <p>
                    <strong>"Reconnecting"</strong>
                    " This is the last known state."
                </p>
            </Show>
        </div>
    }
    .into_any()
}

#[component]
pub fn Toasts() -> AnyView {
    let toast = expect_context::<Notices>().toast;
    let lacks_key = expect_context::<Connection>().lacks_key;
    Effect::new(move || {
        if lacks_key.get() {
            toast.set(Some(Toast { text: READ_ONLY.to_owned(), undo: None }));
        }
    });
    let show = move |Toast { text, undo }| {
        let undo = undo.map(|undo| {
            view! {
                <button
                    class="link"
                    on:click=move |_| {
                        toast.set(None);
                        undo()
                    }
                >
                    "Undo"
                </button>
            }
        });
        view! {
            <p>
                <span>{text}</span>
                {undo}
                <IconButton
                    icon=Icon::Close
                    label="Close notice"
                    on_press=move || toast.set(None)
                />
            </p>
        }
    };
    view! {
        <div class="toast" role="status">
            {move || toast.get().map(show)}
        </div>
    }
    .into_any()
}
