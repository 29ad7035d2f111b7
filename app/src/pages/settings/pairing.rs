//! A QR code that signs a phone in.

use headway_model::wire::methods::{PairDevice, Pairing};
use leptos::prelude::*;

use crate::live::{Clock, Connection, Notices};

#[component]
pub fn PairPhone() -> AnyView {
    let (connection, notices, clock) =
        (expect_context::<Connection>(), expect_context::<Notices>(), expect_context::<Clock>());
    let made = RwSignal::new(None::<Pairing>);
    let current = Memo::new(move |_| made.get().filter(|it| clock.now() < it.expires_at));
    let pair = move |_| {
        let params = PairDevice { url: window().location().origin().ok(), ..PairDevice::default() };
        notices
            .attempt(async move { connection.call(params).await.map(|it| made.try_set(Some(it))) });
    };
    let code = |Pairing { link, qr_svg, name, advice, .. }| {
        view! {
            <div class="pairing">
                {advice
                    .map(|advice| {
                        view! {
                            <p class="warning" role="status">
                                {advice}
                            </p>
                        }
                    })} <div class="qr-code" role="img" aria-label="QR code" inner_html=qr_svg />
                <label class="field secret">
                    "Pairing link"
                    <input readonly value=link on:focus:target=|focus| focus.target().select() />
                </label>
                <p class="hint">
                    {format!("The device gets the admin token {name}, which you can revoke below.")}
                </p>
            </div>
        }
    };
    view! {
        <section>
            <h2>"Phone"</h2>
            <div class="panel">
                <div class="actions">
                    <p class="field">
                        "A code signs one device in. It works once, for five minutes."
                    </p>
                    <button class="button" disabled=move || !connection.is_ready() on:click=pair>
                        "Pair a phone"
                    </button>
                </div>
                {move || current.get().map(code)}
            </div>
        </section>
    }
    .into_any()
}
