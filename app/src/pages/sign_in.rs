//! Sign-in: a form that posts to the page that was asked for.

use leptos::prelude::*;

use crate::components::{Empty, Icon, icon};

#[component]
pub fn SignIn(refusal: Option<String>) -> AnyView {
    view! {
        <main class="sign-in">
            <form method="post">
                <span class="brand">{icon(Icon::Logo)}</span>
                <h1>"Sign in to Headway"</h1>
                <p>
                    "Open the link that "<code>"headway serve"</code>" printed, or paste a token."
                </p>
                {refusal
                    .map(|refusal| {
                        view! {
                            <p class="problem" role="alert">
                                {refusal}
                            </p>
                        }
                    })}
                <label for="token">"Token"</label>
                <input
                    id="token"
                    name="token"
                    type="password"
                    autocomplete="current-password"
                    required
                    autofocus
                />
                <button class="button primary" type="submit">
                    "Sign in"
                </button>
                <p class="hint">
                    "The owner token is in "<code>"owner.token"</code>
                    " in the gateway's state directory."
                </p>
            </form>
        </main>
    }
    .into_any()
}

/// An embed has no form, since it sets no cookie.
#[component]
pub fn EmbedRefusal(refusal: Option<String>) -> AnyView {
    view! {
        <main class="page">
            <h1 class="visually-hidden">"Headway"</h1>
            <Empty title="This view needs a token">
                <p role="alert">
                    {refusal.map(|refusal| refusal + " ")}"Ask whoever shared it for a new link."
                </p>
            </Empty>
        </main>
    }
    .into_any()
}
