//! The HTML document around a page. Style and boot script are inline, so that one round trip
//! paints the card.

use axum::http::header;
use axum::response::{Html, IntoResponse, Response};
use headway_app::Snapshot;
use headway_gateway::config::Origin;
use headway_model::wire::json;
use tokio::sync::Semaphore;
use uuid::Uuid;

use super::assets::{BOOT_SCRIPT, STYLE, bundle_url};

const MAX_RENDERS_AT_ONCE: usize = 4;
const NO_BUNDLE: &str = r#"<p class="problem" role="alert">This build's WASM bundle is missing, so the page will not update. Build Headway with scripts/start.</p>"#;

pub struct Page {
    title: String,
    body: String,
}

impl Page {
    /// A long transcript takes a while, in which the runtime has other requests to serve.
    pub async fn of(snapshot: Snapshot) -> Self {
        static RENDERERS: Semaphore = Semaphore::const_new(MAX_RENDERS_AT_ONCE);
        let turn = RENDERERS.acquire().await;
        let rendered = tokio::task::spawn_blocking(move || (Self::render(snapshot), turn)).await;
        rendered.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())).0
    }

    /// Hands the boot script the key of a sign-in that this response begins.
    pub fn with_key(mut self, key: Option<String>) -> Self {
        self.body.extend(key.map(|key| format!(r#"<data id="sign-in-key" value="{key}"></data>"#)));
        self
    }

    fn render(snapshot: Snapshot) -> Self {
        // An escaped `<` means the same to JSON, and cannot end the script element.
        let state = json::encode(&snapshot).replace('<', r"\u003c");
        let (title, root) = headway_app::render(snapshot);
        let (notice, bundle) = bundle_url().map_or((NO_BUNDLE, String::new()), |url| ("", url));
        let body = format!(
            r#"{notice}<div id="root">{root}</div><script id="snapshot" type="application/json" data-bundle="{bundle}">{state}</script>"#
        );
        Self { title, body }
    }

    pub fn sign_in(refusal: Option<String>) -> Self {
        Self { title: "Sign in · Headway".to_owned(), body: headway_app::render_sign_in(refusal) }
    }

    pub fn embed_refusal(refusal: Option<String>) -> Self {
        Self { title: "Headway".to_owned(), body: headway_app::render_embed_refusal(refusal) }
    }

    /// For an embed's boot script to put into the document that it already has.
    pub fn body_only(self) -> Response {
        ([(header::CACHE_CONTROL, "no-store")], self.body).into_response()
    }

    /// Only `frame_ancestors` may frame it.
    pub fn document(self, frame_ancestors: &[Origin]) -> Response {
        let (nonce, title, body) =
            (Uuid::new_v4().simple(), html_escape::encode_text(&self.title), &self.body);
        let html = format!(
            r#"<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover"><title>{title}</title><link rel="icon" href="/favicon.svg"><link rel="apple-touch-icon" href="/icon-192.png"><link rel="preload" href="/inter.woff2" as="font" type="font/woff2" crossorigin><link rel="manifest" href="/manifest.webmanifest"><style nonce="{nonce}">{STYLE}</style><script nonce="{nonce}">{BOOT_SCRIPT}</script></head><body>{body}</body></html>"#
        );
        let ancestors = match frame_ancestors {
            [] => "'none'".to_owned(),
            origins => origins.iter().map(Origin::as_str).collect::<Vec<_>>().join(" "),
        };
        let policy = format!(
            "default-src 'none'; script-src 'nonce-{nonce}' 'self' 'wasm-unsafe-eval'; style-src 'nonce-{nonce}'; img-src 'self'; \
             font-src 'self'; manifest-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors {ancestors}"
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
}
