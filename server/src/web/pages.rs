//! Serves a page to a browser that has a token, and a way to give one to any other.

use axum::Form;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use headway_gateway::api::http::{Bearer, Refused, Site};
use headway_gateway::cards::first_viewer;
use headway_model::viewer::route::Route;
use headway_model::wire::Error;
use serde::Deserialize;

use super::document::Page;
use super::snapshot;

#[derive(Deserialize)]
pub struct Credentials {
    token: String,
}

pub async fn show(
    State(site): State<Site>,
    uri: Uri,
    request: HeaderMap,
    bearer: Result<Bearer, Refused>,
) -> Response {
    let route = route(&site, &uri);
    if route.is_embed() {
        return embed(&site, route, &request, bearer).await;
    }
    let status = if route == Route::NotFound { StatusCode::NOT_FOUND } else { StatusCode::OK };
    let Some(token) = site.sign_in_cookie().token(&request) else {
        return (status, Page::sign_in(None).document(&[])).into_response();
    };
    match site.admit(&token).await {
        Ok(caller) => {
            (status, Page::of(snapshot::read(&site.gateway, &caller, route).await).document(&[]))
                .into_response()
        }
        Err(error) if error.retryable => refusal(&error),
        Err(_) => {
            (site.sign_in_cookie().remove(), Page::sign_in(None).document(&[])).into_response()
        }
    }
}

/// A link's token never reaches the server with the document, so the boot script asks again with it
/// and gets the body. With no token, a signed-in browser's cookie will do. No cookie is ever set.
async fn embed(
    site: &Site,
    route: Route,
    request: &HeaderMap,
    bearer: Result<Bearer, Refused>,
) -> Response {
    let page_for = async |caller| Page::of(snapshot::read(&site.gateway, &caller, route).await);
    match bearer {
        Ok(Bearer(caller)) => return page_for(caller).await.body_only(),
        Err(Refused(error)) if error.retryable => return Refused(error).into_response(),
        Err(Refused(error)) if request.contains_key(header::AUTHORIZATION) => {
            return Page::embed_refusal(Some(format!("Not shown: {error}."))).body_only();
        }
        Err(_) => {}
    }
    let caller = match site.sign_in_cookie().token(request) {
        Some(token) => site.admit(&token).await.ok(),
        None => None,
    };
    let page = match caller {
        Some(caller) => page_for(caller).await,
        None => Page::embed_refusal(None),
    };
    page.document(&site.gateway.config.gateway.frame_ancestors)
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
            first_viewer::note(&site.gateway).await;
            (site.sign_in_cookie().set(token.to_owned(), &request), Redirect::to(page))
                .into_response()
        }
        Err(error) => refusal(&error),
    }
}

pub async fn sign_out(State(site): State<Site>) -> impl IntoResponse {
    (site.sign_in_cookie().remove(), Redirect::to("/"))
}

fn refusal(error: &Error) -> Response {
    let status =
        if error.retryable { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::UNAUTHORIZED };
    (status, Page::sign_in(Some(format!("Not signed in: {error}."))).document(&[])).into_response()
}

fn route(site: &Site, uri: &Uri) -> Route {
    Route::parse(uri.path(), uri.query().unwrap_or_default(), site.gateway.config.home_agent())
}
