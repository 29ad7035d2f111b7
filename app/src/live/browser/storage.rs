//! A signal that is kept in this browser, and shared by its tabs.

use headway_model::wire::json;
use leptos::ev;
use leptos::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::on_window;

const DRAFT_PREFIX: &str = "headway.draft.";

/// Holds `T::default()` on the server and in the first render; the stored value follows in an effect.
/// Where a browser denies storage, as to a framed page, the value lasts until reload.
pub fn stored<T>(name: &'static str) -> RwSignal<T>
where
    T: Serialize + DeserializeOwned + Default + PartialEq + Send + Sync + 'static,
{
    let signal = RwSignal::new(T::default());
    let storage = || window().local_storage().ok().flatten();
    let text = move || storage()?.get_item(name).ok()?;
    let load =
        move || text().and_then(|text| serde_json::from_str::<T>(&text).ok()).unwrap_or_default();
    Effect::new(move |previous: Option<()>| {
        if previous.is_none() {
            signal.set(load());
        }
        if *signal.read() != load() {
            _ = storage()
                .map(|storage| storage.set_item(name, &json::encode(&*signal.read_untracked())));
        }
    });
    on_window(ev::storage, move |change| {
        if change.key().is_none_or(|key| key == name) {
            signal.set(load());
        }
    });
    signal
}

/// What is being typed. It stays with this tab, also through a reload, while it differs from `untouched`.
/// What was kept follows in an effect, so a control must track the signal.
pub fn draft<T>(name: &str, untouched: T) -> RwSignal<T>
where
    T: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync + 'static,
{
    let (typed, name) = (RwSignal::new(untouched.clone()), format!("{DRAFT_PREFIX}{name}"));
    Effect::new(move |previous: Option<()>| {
        let Ok(Some(storage)) = window().session_storage() else { return };
        if previous.is_none()
            && *typed.read_untracked() == untouched
            && let Ok(Some(kept)) = storage.get_item(&name)
            && let Ok(kept) = serde_json::from_str(&kept)
        {
            typed.set(kept);
        }
        _ = match *typed.read() == untouched {
            true => storage.remove_item(&name),
            false => storage.set_item(&name, &json::encode(&*typed.read())),
        };
    });
    typed
}

pub fn forget_draft(name: &str) {
    _ = window()
        .session_storage()
        .ok()
        .flatten()
        .map(|it| it.remove_item(&format!("{DRAFT_PREFIX}{name}")));
}
