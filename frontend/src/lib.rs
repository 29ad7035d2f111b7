//! The WASM entry point, and nothing else.
#![cfg(target_arch = "wasm32")]

#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate(token: Option<String>) {
    console_error_panic_hook::set_once();
    headway_app::hydrate(token);
}
