//! Settings: this browser's preferences, its connection, and for admins alerts, pairing and tokens.

mod alerts;
mod appearance;
mod connection;
mod pairing;
mod tokens;

use headway_model::access::Scope;
use leptos::prelude::*;

use crate::live::Connection;

#[component]
pub fn Settings() -> AnyView {
    let connection = expect_context::<Connection>();
    view! {
        <main id="main" class="page settings">
            <div class="page-head">
                <h1>"Settings"</h1>
            </div>
            <Show when=move || connection.may(Scope::Admin)>
                <alerts::Alerts />
                <pairing::PairPhone />
            </Show>
            <appearance::Appearance />
            <connection::ConnectionSettings />
            <Show when=move || connection.may(Scope::Admin)>
                <tokens::Access />
            </Show>
        </main>
    }
    .into_any()
}
