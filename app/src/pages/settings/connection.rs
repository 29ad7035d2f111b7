//! Who this browser is signed in as, and where.

use headway_model::access::Scope;
use headway_model::viewer::route::SIGN_OUT_PATH;
use leptos::prelude::*;

use crate::live::Connection;
use crate::live::browser::storage::draft;

#[component]
pub fn ConnectionSettings() -> AnyView {
    let viewer = expect_context::<Connection>().viewer;
    let address = draft("gateway", String::new());
    let open = move |submit: leptos::ev::SubmitEvent| {
        submit.prevent_default();
        _ = window().location().assign(&address.get());
    };
    view! {
        <section>
            <h2>"Connection"</h2>
            <div class="panel">
                <form class="actions" method="post" action=SIGN_OUT_PATH>
                    <p class="field">
                        <span>
                            "Signed in as "<strong>{move || viewer.get().token_name}</strong>
                            ", with "{move || viewer.read().scope.map_or("no", Scope::name)}
                            " access."
                        </span>
                    </p>
                    <button class="button" type="submit">
                        "Sign out"
                    </button>
                </form>
                <form class="actions" method="post">
                    <label class="field">
                        "Token"<input name="token" type="password" autocomplete="off" required />
                    </label>
                    <button class="button" type="submit">
                        "Switch token"
                    </button>
                </form>
                <form class="actions" on:submit=open>
                    <label class="field">
                        "Gateway address"
                        <input
                            type="url"
                            pattern="https?://.+"
                            placeholder="https://status.example.org"
                            required
                            bind:value=address
                        />
                    </label>
                    <button class="button" type="submit">
                        "Open"
                    </button>
                </form>
            </div>
        </section>
    }
    .into_any()
}
