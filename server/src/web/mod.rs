//! The pages and their assets over HTTP.

mod assets;
mod document;
mod pages;
mod snapshot;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::response::Redirect;
use axum::routing::{get, post};
use headway_gateway::api::http::Site;
use headway_model::viewer::route::SIGN_OUT_PATH;
use tower_http::compression::CompressionLayer;

const MAX_FORM_BYTES: usize = 64 << 10;

pub fn router() -> Router<Site> {
    Router::new()
        .route("/assets/{hash}/{name}", get(assets::bundle_file))
        // A browser asks for this beside any answer that is no page, and so names no icon.
        .route("/favicon.ico", get(Redirect::temporary("/icon-192.png")))
        .merge(assets::public_files())
        .route(SIGN_OUT_PATH, post(pages::sign_out))
        .fallback(get(pages::show).post(pages::sign_in).layer(CompressionLayer::new()))
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
}
