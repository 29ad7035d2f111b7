//! Serves a page to a browser that has a token, and a way to give one to any other.

use axum::Form;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use headway_gateway::access::{Caller, SignInSecrets};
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
        return embed(&site, route, &uri, &request, bearer).await;
    }
    let status = if route == Route::NotFound { StatusCode::NOT_FOUND } else { StatusCode::OK };
    let cookie = site.sign_in_cookie().token(&request);
    let admitted = match (bearer, &cookie) {
        (Ok(Bearer(caller)), _) => {
            return (status, page(&site, &caller, route, &uri).await.document(&[])).into_response();
        }
        // A proxy may have set a header of its own.
        (Err(_), Some(cookie)) => site.admit_page(cookie).await,
        (Err(Refused(error)), None) if has_bearer(&request) => return refusal(&error),
        (Err(_), None) => return (status, Page::sign_in(None).document(&[])).into_response(),
    };
    match admitted {
        Ok(caller) => {
            let page = page(&site, &caller, route, &uri).await;
            // If this fails, the cookie works on as it is.
            let replaced = match cookie.filter(|cookie| SignInSecrets::is_token(cookie)) {
                Some(token) => site.sign_in(&token, None).await.ok(),
                None => None,
            };
            let (cookie, key) = replaced.map(|secrets| (secrets.cookie, secrets.key)).unzip();
            let cookie = cookie.map(|cookie| site.sign_in_cookie().set(cookie, &request));
            (status, cookie, page.with_key(key).document(&[])).into_response()
        }
        Err(error) if error.retryable => refusal(&error),
        Err(_) => {
            (site.sign_in_cookie().remove(), Page::sign_in(None).document(&[])).into_response()
        }
    }
}

async fn page(site: &Site, caller: &Caller, route: Route, uri: &Uri) -> Page {
    Page::of(snapshot::read(&site.gateway, caller, route, uri.query().unwrap_or_default()).await)
        .await
}

fn has_bearer(request: &HeaderMap) -> bool {
    let scheme = request.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().get(..7));
    scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"bearer "))
}

/// A link's token never reaches the server with the document, so the boot script asks again with it
/// and gets the body. With no token, a signed-in browser's cookie will do. No cookie is ever set.
async fn embed(
    site: &Site,
    route: Route,
    uri: &Uri,
    request: &HeaderMap,
    bearer: Result<Bearer, Refused>,
) -> Response {
    let page_for = async |caller| page(site, &caller, route, uri).await;
    match bearer {
        Ok(Bearer(caller)) => return page_for(caller).await.body_only(),
        Err(Refused(error)) if error.retryable => return Refused(error).into_response(),
        Err(Refused(error)) if request.contains_key(header::AUTHORIZATION) => {
            return Page::embed_refusal(Some(format!("Not shown: {error}."))).body_only();
        }
        Err(_) => {}
    }
    let caller = match site.sign_in_cookie().token(request) {
        Some(cookie) => site.admit_page(&cookie).await.ok(),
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
    match site.sign_in(token, site.sign_in_cookie().token(&request).as_deref()).await {
        Ok(SignInSecrets { cookie, key }) => {
            first_viewer::note(&site.gateway).await;
            let page = Redirect::to(&format!("{page}#key={key}"));
            (site.sign_in_cookie().set(cookie, &request), page).into_response()
        }
        Err(error) => refusal(&error),
    }
}

pub async fn sign_out(State(site): State<Site>, request: HeaderMap) -> Response {
    if let Some(cookie) = site.sign_in_cookie().token(&request)
        && let Err(error) = site.sign_out(&cookie).await
    {
        return (StatusCode::SERVICE_UNAVAILABLE, format!("Not signed out: {error}."))
            .into_response();
    }
    (site.sign_in_cookie().remove(), Redirect::to("/")).into_response()
}

fn refusal(error: &Error) -> Response {
    let status =
        if error.retryable { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::UNAUTHORIZED };
    (status, Page::sign_in(Some(format!("Not signed in: {error}."))).document(&[])).into_response()
}

fn route(site: &Site, uri: &Uri) -> Route {
    Route::parse(uri.path(), uri.query().unwrap_or_default(), site.gateway.config.home_agent())
}
