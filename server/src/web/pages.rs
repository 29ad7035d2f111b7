//! Serves a page to a signed-in browser, and the sign-in form to any other.

use axum::Form;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use headway_gateway::http::Site;
use headway_gateway::renderers;
use headway_model::viewer::route::Route;
use headway_model::wire::Error;
use serde::Deserialize;

use super::{document, snapshot};

#[derive(Deserialize)]
pub struct Credentials {
    token: String,
}

pub async fn show(State(site): State<Site>, uri: Uri, request: HeaderMap) -> Response {
    let route = route(&site, &uri);
    let status = if route == Route::NotFound { StatusCode::NOT_FOUND } else { StatusCode::OK };
    let Some(token) = site.sign_in_cookie().token(&request) else {
        return (status, document::sign_in(None)).into_response();
    };
    match site.admit(&token).await {
        Ok(caller) => (status, document::page(snapshot::read(&site.gateway, &caller, route).await))
            .into_response(),
        Err(error) if error.retryable => refusal(&error),
        Err(_) => (site.sign_in_cookie().remove(), document::sign_in(None)).into_response(),
    }
}

/// The form and a `#token=` link both post to the page that was asked for.
pub async fn sign_in(
    State(site): State<Site>,
    uri: Uri,
    request: HeaderMap,
    Form(Credentials { token }): Form<Credentials>,
) -> Response {
    let token = token.trim();
    // Only one of our own pages, so that the form cannot be made to lead elsewhere.
    let page = uri
        .path_and_query()
        .filter(|_| route(&site, &uri) != Route::NotFound)
        .map_or("/", |page| page.as_str());
    match site.admit(token).await {
        Ok(_) => {
            renderers::pair(&site.gateway).await;
            (site.sign_in_cookie().set(token.to_owned(), &request), Redirect::to(page))
                .into_response()
        }
        Err(error) => refusal(&error),
    }
}

fn refusal(error: &Error) -> Response {
    let status =
        if error.retryable { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::UNAUTHORIZED };
    (status, document::sign_in(Some(format!("Not signed in: {error}.")))).into_response()
}

fn route(site: &Site, uri: &Uri) -> Route {
    Route::parse(uri.path(), uri.query().unwrap_or_default(), site.gateway.config.home_agent())
}
