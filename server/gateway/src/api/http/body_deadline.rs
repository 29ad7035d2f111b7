//! A request's body has a bounded time to arrive, however it trickles.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use tokio::sync::oneshot;

const BODY_TIME: Duration = Duration::from_secs(30);

pub async fn limit_body_time(request: Request, next: Next) -> Response {
    if request.body().is_end_stream() {
        return next.run(request).await;
    }
    // The sender goes when the body has ended, or when nobody wants the rest of it.
    let (arriving, arrived) = oneshot::channel::<()>();
    let end = futures::stream::once(async move { drop(arriving) }).filter_map(async |()| None);
    let request = request.map(|body| Body::from_stream(body.into_data_stream().chain(end)));
    tokio::select! {
        response = next.run(request) => response,
        Err(_) = tokio::time::timeout(BODY_TIME, arrived) => {
            let why = format!("the body did not arrive within {} seconds\n", BODY_TIME.as_secs());
            (StatusCode::REQUEST_TIMEOUT, why).into_response()
        }
    }
}
