//! Choosing one of the viewer's sessions.

use headway_model::address::Address;
use headway_model::wire::json;
use leptos::prelude::*;

use crate::live::Sessions;

/// While `chosen` is none of them, it becomes the first.
#[component]
pub fn SessionSelect(label: &'static str, chosen: RwSignal<Option<Address>>) -> AnyView {
    let sessions = expect_context::<Sessions>();
    // By name, so that the options stay put while sessions change state.
    let options = Memo::new(move |_| {
        let option = |row: &headway_model::session::SessionRow| {
            (row.display_name.clone(), row.address.clone())
        };
        let mut options: Vec<_> =
            sessions.ordered.read().iter().map(|(_, row)| option(&row.read())).collect();
        options.sort();
        options
    });
    Effect::new(move || {
        if !options
            .read()
            .iter()
            .any(|(_, address)| chosen.read_untracked().as_ref() == Some(address))
        {
            chosen.set(options.read().first().map(|(_, address)| address.clone()));
        }
    });
    let id = label.replace(' ', "-");
    let option = move |(name, address): (String, Address)| {
        let value = json::encode(&address);
        view! {
            <option value=value selected=move || chosen.read().as_ref() == Some(&address)>
                {name}
            </option>
        }
    };
    view! {
        <span class="field">
            <label for=id.clone()>{label}</label>
            <select
                id=id
                on:change=move |change| {
                    chosen.set(serde_json::from_str(&event_target_value(&change)).ok())
                }
            >
                <For each=move || options.get() key=Clone::clone children=option />
            </select>
        </span>
    }
    .into_any()
}
