//! The gateway's HTTP face: the socket, `POST /rpc`, MCP, readiness and metrics.

mod credentials;
mod guard;
mod site;

use axum::Router;
use axum::extract::rejection::StringRejection;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, Request, State, WebSocketUpgrade};
use axum::http::header;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
pub use credentials::{Bearer, SignInCookie};
use headway_model::wire::Error;
use headway_model::wire::json::MAX_PARAMS_BYTES;
pub use site::Site;

use self::credentials::Refused;
use crate::rpc::socket;
use crate::{health, mcp, rpc};

/// Small, because thousands of readers each have one; a larger message grows it.
const SOCKET_READ_BUFFER: usize = 4096;

pub(crate) fn router(site: Site, pages: Router<Site>) -> Router {
    let mcp = mcp::http::service(site.gateway.clone());
    Router::new()
        .route("/readyz", get(async || "ready\n"))
        .route("/metrics", get(metrics))
        .route("/rpc/{method}", post(call).layer(DefaultBodyLimit::max(MAX_PARAMS_BYTES)))
        .route(
            "/mcp",
            axum::routing::any(async move |Bearer(caller), request| {
                mcp::http::handle(&mcp, caller, request).await
            }),
        )
        .merge(pages)
        .layer(from_fn_with_state(site.clone(), upgrade_sockets))
        .layer(from_fn_with_state(site.clone(), guard::check_host_and_origin))
        .with_state(site)
}

/// The protocol shares `/` with the overview page.
async fn upgrade_sockets(State(site): State<Site>, request: Request, next: Next) -> Response {
    let is_socket = request
        .headers()
        .get(header::UPGRADE)
        .is_some_and(|kind| kind.as_bytes().eq_ignore_ascii_case(b"websocket"));
    if request.uri().path() != "/" || !is_socket {
        return next.run(request).await;
    }
    let (mut parts, _) = request.into_parts();
    let upgrade = match WebSocketUpgrade::from_request_parts(&mut parts, &()).await {
        Ok(upgrade) => upgrade,
        Err(rejection) => return rejection.into_response(),
    };
    let Ok(place) = site.socket_places.clone().try_acquire_owned() else {
        return Refused(Error::temporary("the gateway has too many connections")).into_response();
    };
    let cookie = site
        .sign_in_cookie()
        .token(&parts.headers)
        .filter(|_| guard::is_same_origin(&parts.headers));
    let tasks = site.gateway.tasks.clone();
    upgrade
        .read_buffer_size(SOCKET_READ_BUFFER)
        .max_message_size(socket::MAX_MESSAGE_BYTES)
        .max_frame_size(socket::MAX_MESSAGE_BYTES)
        .on_upgrade(move |socket| {
            tasks.track_future(async move {
                socket::serve(site.gateway.clone(), &site.doorman, socket, cookie).await;
                drop(place);
            })
        })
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
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
        health::metrics(&site.gateway, &caller).await?,
    ))
}
