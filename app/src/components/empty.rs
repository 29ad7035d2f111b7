//! A place with nothing in it, which says why and what to do next.

use leptos::prelude::*;

use crate::live::Query;

#[component]
pub fn Empty(title: &'static str, children: Children) -> AnyView {
    view! {
        <div class="empty">
            <h2>{title}</h2>
            {children()}
        </div>
    }
    .into_any()
}

#[component]
pub fn NoAccess() -> AnyView {
    view! {
        <Empty title="This session is not shared with you">
            <p>"Pick another session, or ask an admin to change its sharing."</p>
        </Empty>
    }
    .into_any()
}

/// Shows why `query` has no answer, if it has none.
#[component]
pub fn ReadFailure<T: Send + Sync + 'static>(title: &'static str, query: Query<T>) -> AnyView {
    let failure = move || {
        let error = query.error.get().filter(|_| query.value.read().is_none())?;
        let retry = error.retryable.then(|| {
            view! {
                <button class="button" on:click=move |_| query.read_again()>
                    "Retry"
                </button>
            }
        });
        Some(view! {
            <Empty title>
                <p>{error.message}</p>
                {retry}
            </Empty>
        })
    };
    failure.into_any()
}
