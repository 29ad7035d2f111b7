//! Files that the binary embeds. The bundle is compressed at build time and named by its content.

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use headway_gateway::api::http::Site;

pub const STYLE: &str = include_str!(concat!(env!("OUT_DIR"), "/style.css"));
pub const BOOT_SCRIPT: &str = include_str!("../../../public/boot.js");
const BUNDLE_HASH: &str = env!("HEADWAY_BUNDLE_HASH");

struct BundleFile {
    name: &'static str,
    media_type: &'static str,
    /// By content coding, the smallest first.
    encodings: [(&'static str, &'static [u8]); 3],
}

macro_rules! bundle_file {
    ($name:literal, $media_type:literal) => {
        BundleFile {
            name: $name,
            media_type: $media_type,
            encodings: [
                ("br", include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".br"))),
                ("gzip", include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".gz"))),
                ("identity", include_bytes!(concat!(env!("OUT_DIR"), "/", $name))),
            ],
        }
    };
}

macro_rules! public_file {
    ($path:literal, $media_type:literal) => {
        ($path, $media_type, include_bytes!(concat!("../../../public", $path)))
    };
}

static PUBLIC: [(&str, &str, &[u8]); 7] = [
    public_file!("/favicon.svg", "image/svg+xml"),
    public_file!("/icon-192.png", "image/png"),
    public_file!("/icon-512.png", "image/png"),
    public_file!("/inter-license.txt", "text/plain; charset=utf-8"),
    public_file!("/inter.woff2", "font/woff2"),
    public_file!("/manifest.webmanifest", "application/manifest+json"),
    public_file!("/service-worker.js", "text/javascript"),
];

static BUNDLE: [BundleFile; 2] = [
    bundle_file!("headway.js", "text/javascript"),
    bundle_file!("headway_bg.wasm", "application/wasm"),
];

/// `None` in a debug build made without the WASM target.
pub fn bundle_url() -> Option<String> {
    let [script, _] = &BUNDLE;
    script
        .encodings
        .iter()
        .all(|(_, content)| !content.is_empty())
        .then(|| format!("/assets/{BUNDLE_HASH}/{}", script.name))
}

pub async fn bundle_file(
    Path((hash, name)): Path<(String, String)>,
    request: HeaderMap,
) -> Response {
    let Some(file) = BUNDLE.iter().find(|file| file.name == name && hash == BUNDLE_HASH) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let accepted = request
        .get(header::ACCEPT_ENCODING)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let [compressed @ .., plain] = &file.encodings;
    let (coding, content) = compressed
        .iter()
        .find(|(coding, _)| accepted.split(',').any(|name| name.trim() == *coding))
        .unwrap_or(plain);
    let headers = [
        (header::CONTENT_TYPE, file.media_type),
        (header::CONTENT_ENCODING, coding),
        (header::VARY, "accept-encoding"),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
    ];
    (headers, *content).into_response()
}

pub fn public_files() -> Router<Site> {
    PUBLIC.iter().fold(Router::new(), |router, &(path, media_type, content)| {
        // A browser must find a new service worker at once.
        let caching = if path.ends_with(".js") { "no-cache" } else { "public, max-age=86400" };
        let headers = [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, caching)];
        router.route(path, get(async move || (headers, content)))
    })
}
