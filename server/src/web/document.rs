//! The HTML document around a page. Style and boot script are inline, so that one round trip
//! paints the card.

use axum::http::header;
use axum::response::{Html, IntoResponse, Response};
use headway_app::Snapshot;
use headway_model::wire::json;
use uuid::Uuid;

use super::assets::{BOOT_SCRIPT, STYLE, bundle_url};

const NO_BUNDLE: &str = r#"<p class="problem" role="alert">This build's WASM bundle is missing, so the page will not update. Build Headway with scripts/start.</p>"#;

pub fn page(snapshot: Snapshot) -> Response {
    // An escaped `<` means the same to JSON, and cannot end the script element.
    let state = json::encode(&snapshot).replace('<', r"\u003c");
    let (title, root) = headway_app::render(snapshot);
    let (notice, bundle) = bundle_url().map_or((NO_BUNDLE, String::new()), |url| ("", url));
    let body = format!(
        r#"{notice}<div id="root">{root}</div><script id="snapshot" type="application/json" data-bundle="{bundle}">{state}</script>"#
    );
    document(&title, &body)
}

pub fn sign_in(refusal: Option<String>) -> Response {
    document("Sign in · Headway", &headway_app::render_sign_in(refusal))
}

fn document(title: &str, body: &str) -> Response {
    let nonce = Uuid::new_v4().simple();
    let title = html_escape::encode_text(title);
    let html = format!(
        r#"<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1"><title>{title}</title><link rel="icon" href="/favicon.svg"><style nonce="{nonce}">{STYLE}</style><script nonce="{nonce}">{BOOT_SCRIPT}</script></head><body>{body}</body></html>"#
    );
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}' 'self' 'wasm-unsafe-eval'; style-src 'nonce-{nonce}'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    );
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy.as_str()),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // `no-referrer` would also blank the `Origin` of the sign-in form.
        (header::REFERRER_POLICY, "same-origin"),
    ];
    (headers, Html(html)).into_response()
}
