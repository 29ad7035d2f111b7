//! Tokens in HTTP requests, and refusals as HTTP responses.

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::{Cookie, SameSite};
use headway_model::wire::{Cause, Code, Error};
use serde_json::json;

use super::Site;
use crate::access::Caller;

/// The caller behind an `Authorization: Bearer` header. The cookie never counts here, so no other
/// site can make a signed-in browser call a method.
pub struct Bearer(pub Caller);

impl FromRequestParts<Site> for Bearer {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, site: &Site) -> Result<Self, Refused> {
        let header = parts
            .headers
            .get(header::AUTHORIZATION)
            .and_then(|value| str::from_utf8(value.as_bytes()).ok());
        let (_, token) = header
            .and_then(|header| header.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(|| {
                Error::invalid("send a token as `Authorization: Bearer TOKEN`")
                    .because(Cause::AuthTokenMismatch)
            })?;
        Ok(Self(site.admit(token.trim()).await?))
    }
}

/// The cookie of a signed-in browser. Browsers share cookies between ports, so its name has ours.
pub struct SignInCookie(String);

impl SignInCookie {
    pub(super) fn for_port(port: u16) -> Self {
        Self(format!("headway_{port}"))
    }

    pub fn token(&self, headers: &HeaderMap) -> Option<String> {
        CookieJar::from_headers(headers).get(&self.0).map(|cookie| cookie.value().to_owned())
    }

    /// `Lax` keeps a link from a chat app signed in; pages only read, and sockets check `Origin`.
    pub fn set(self, secret: String, request: &HeaderMap) -> CookieJar {
        // A request for a page has no `Origin`, so there only the proxy can tell.
        let scheme = request.get(header::ORIGIN).or(request.get("x-forwarded-proto"));
        let is_https = scheme.is_some_and(|scheme| scheme.as_bytes().starts_with(b"https"));
        let cookie = Cookie::build((self.0, secret))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(is_https);
        CookieJar::new().add(cookie.permanent())
    }

    pub fn remove(self) -> CookieJar {
        CookieJar::new().add(Cookie::build(self.0).path("/").removal())
    }
}

pub struct Refused(pub Error);

impl From<Error> for Refused {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let body = Json(json!({ "ok": false, "error": self.0 }));
        let status = match self.0.code {
            _ if self.0.cause() == Some(Cause::AuthTokenMismatch) => {
                return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], body)
                    .into_response();
            }
            Code::InvalidRequest => StatusCode::BAD_REQUEST,
            Code::Forbidden | Code::NotPaired => StatusCode::FORBIDDEN,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, body).into_response()
    }
}
