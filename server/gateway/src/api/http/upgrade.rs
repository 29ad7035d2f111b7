//! Turns a request for `/` into the protocol's WebSocket, which shares that path with the overview.

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::listen::Place;
use super::{Site, guard};
use crate::api::websocket;

pub async fn upgrade_sockets(
    State(site): State<Site>,
    mut request: Request,
    next: Next,
) -> Response {
    let is_socket = request
        .headers()
        .get(header::UPGRADE)
        .is_some_and(|kind| kind.as_bytes().eq_ignore_ascii_case(b"websocket"));
    if request.uri().path() != "/" || !is_socket {
        return next.run(request).await;
    }
    let response = match create_response_with_body(&request, axum::body::Body::empty) {
        Ok(response) => response,
        Err(fault) => return (StatusCode::BAD_REQUEST, fault.to_string()).into_response(),
    };
    let cookie = site
        .sign_in_cookie()
        .token(request.headers())
        .filter(|_| guard::is_same_origin(request.headers()));
    let (place, upgrade) =
        (request.extensions_mut().remove::<Place>(), hyper::upgrade::on(request));
    site.gateway.background.clone().spawn(async move {
        if let Ok(upgraded) = upgrade.await {
            websocket::serve(site.gateway.clone(), &site.authenticator, upgraded, cookie).await;
        }
        drop(place);
    });
    response
}
