//! Says so when what the page shows may be out of date.

use leptos::prelude::*;

use crate::live::{Connection, Status};

#[component]
pub fn ConnectionNotice() -> AnyView {
    let status = expect_context::<Connection>().status;
    let is_lost = Memo::new(move |_| status.get() == Status::Reconnecting);
    view! {
        <div class="connection" role="status">
            <Show when=move || is_lost.get()>
                <p><strong>"Reconnecting"</strong>" This is the last known state."</p>
            </Show>
        </div>
    }
    .into_any()
}
