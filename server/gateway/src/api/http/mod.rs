//! The gateway's HTTP face: the socket, `POST /rpc`, MCP, readiness and metrics.

mod body_deadline;
mod credentials;
mod guard;
mod listen;
mod site;
mod upgrade;

use std::sync::atomic::Ordering;

use axum::Router;
use axum::extract::rejection::StringRejection;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{StatusCode, header};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::IntoResponse;
use axum::routing::{get, post};
pub use credentials::{Bearer, Refused, SignInCookie};
use headway_model::wire::Error;
use headway_model::wire::json::MAX_PARAMS_BYTES;
pub(crate) use listen::listen;
pub use site::Site;

use crate::api::{mcp, rpc};
use crate::health;

pub(crate) fn router(site: Site, pages: Router<Site>) -> Router {
    let mcp = mcp::service(site.gateway.clone());
    Router::new()
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route("/rpc/{method}", post(call).layer(DefaultBodyLimit::max(MAX_PARAMS_BYTES)))
        .route(
            "/mcp",
            axum::routing::any(async move |Bearer(caller), request| {
                mcp::handle(&mcp, caller, request).await
            }),
        )
        .merge(pages)
        .layer(from_fn(body_deadline::limit_body_time))
        .layer(from_fn_with_state(site.clone(), upgrade::upgrade_sockets))
        .layer(from_fn_with_state(site.clone(), guard::check_host_and_origin))
        .with_state(site)
}

/// A balancer should prefer the gateways that still reach their database.
async fn readiness(State(site): State<Site>) -> impl IntoResponse {
    match site.gateway.is_cut_off.load(Ordering::Relaxed) {
        true => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
        false => (StatusCode::OK, "ready\n"),
    }
}

async fn call(
    State(site): State<Site>,
    Bearer(caller): Bearer,
    Path(method): Path<String>,
    body: Result<String, StringRejection>,
) -> Result<impl IntoResponse, Refused> {
    let unreadable = |_| {
        Error::invalid(format!(
            "invalid {method} params: the body must be UTF-8 JSON of at most {MAX_PARAMS_BYTES} bytes"
        ))
    };
    let body = body.map_err(unreadable)?;
    let params = Some(body.trim_start_matches('\u{feff}').trim())
        .filter(|params| !params.is_empty())
        .unwrap_or("{}");
    let payload = rpc::dispatch(&site.gateway, &caller, &method, params).await?;
    Ok((
        [(header::CONTENT_TYPE, "application/json")],
        format!(r#"{{"ok":true,"payload":{payload}}}"#),
    ))
}

async fn metrics(
    State(site): State<Site>,
    Bearer(caller): Bearer,
) -> Result<impl IntoResponse, Refused> {
    Ok((
        [(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)],
        health::metrics::text(&site.gateway, &caller).await?,
    ))
}
