//! A modal form with one action.

use leptos::html;
use leptos::prelude::*;

/// Opens when it is mounted. `on_close` follows the action, Cancel and Escape alike. An empty
/// `dismissal` leaves that button out.
#[component]
pub fn Dialog(
    title: &'static str,
    action: &'static str,
    #[prop(default = "Cancel")] dismissal: &'static str,
    #[prop(into)] on_action: Callback<()>,
    #[prop(into)] on_close: Callback<()>,
    children: Children,
) -> AnyView {
    let dialog = NodeRef::<html::Dialog>::new();
    Effect::new(move || _ = dialog.get().map(|dialog| dialog.show_modal()));
    let close = move || _ = dialog.get_untracked().map(|dialog| dialog.close());
    view! {
        <dialog node_ref=dialog aria-labelledby="dialog-title" on:close=move |_| on_close.run(())>
            <form on:submit=move |submit| {
                submit.prevent_default();
                submit.stop_propagation();
                on_action.run(());
                close()
            }>
                <h2 id="dialog-title">{title}</h2>
                {children()}
                <p class="actions">
                    {(!dismissal.is_empty())
                        .then(|| {
                            view! {
                                <button class="button" type="button" on:click=move |_| close()>
                                    {dismissal}
                                </button>
                            }
                        })} <button class="button primary" type="submit">
                        {action}
                    </button>
                </p>
            </form>
        </dialog>
    }
    .into_any()
}
