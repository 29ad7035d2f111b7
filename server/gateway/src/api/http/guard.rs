//! Keeps other websites, and names that merely resolve to this machine, away from the gateway.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, header};
use axum::middleware::Next;
use axum::response::Response;
use headway_model::wire::{Code, Error};

use super::Site;
use super::credentials::Refused;
use crate::config::Origin;

pub async fn check_host_and_origin(
    State(site): State<Site>,
    request: Request,
    next: Next,
) -> Result<Response, Refused> {
    let (host, origin) =
        (text(request.headers(), header::HOST), text(request.headers(), header::ORIGIN));
    check(
        site.address,
        &site.gateway.config.gateway.allowed_origins,
        host.unwrap_or_default(),
        origin,
    )?;
    Ok(next.run(request).await)
}

pub fn is_same_origin(headers: &HeaderMap) -> bool {
    text(headers, header::ORIGIN)
        .zip(text(headers, header::HOST))
        .is_some_and(|(origin, host)| is_origin_of(origin, host))
}

fn check(
    own: SocketAddr,
    allowed: &[Origin],
    host: &str,
    origin: Option<&str>,
) -> Result<(), Error> {
    let refuse = |what: &str, value: &str| {
        Err(Error::new(
            Code::Forbidden,
            format!("the {what} {value:?} is not this gateway's; add it to gateway.allowedOrigins"),
        ))
    };
    // Any port will do for the host, since a tunnel or a container changes it.
    let is_own_host = |ip: IpAddr| ip.is_loopback() || ip == own.ip() || own.ip().is_unspecified();
    if !numeric(host).is_some_and(|(ip, _)| is_own_host(ip))
        && !allowed.iter().any(|origin| origin.authority().eq_ignore_ascii_case(host))
    {
        return refuse("host", host);
    }
    let Some(origin) = origin else { return Ok(()) };
    let is_own_origin = match origin.strip_prefix("http://").and_then(numeric) {
        Some((ip, port)) => {
            is_origin_of(origin, host) || (ip.is_loopback() && port == Some(own.port()))
        }
        None => false,
    };
    if is_own_origin || allowed.iter().any(|allowed| allowed.as_str() == origin) {
        Ok(())
    } else {
        refuse("origin", origin)
    }
}

/// The address in an authority that no DNS answer can change.
fn numeric(authority: &str) -> Option<(IpAddr, Option<u16>)> {
    let authority: Authority = authority.parse().ok()?;
    let host = authority.host().trim_matches(['[', ']']);
    let host = if host.eq_ignore_ascii_case("localhost") { "127.0.0.1" } else { host };
    Some((host.parse().ok()?, authority.port_u16()))
}

fn is_origin_of(origin: &str, host: &str) -> bool {
    origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host))
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_and_listed_names_pass() {
        let allowed = [Origin::try_from("https://Status.example.org/".to_owned()).unwrap()];
        for (bound, host, origin, passes) in [
            ("127.0.0.1:80", "127.0.0.1:80", None, true),
            ("127.0.0.1:80", "[::1]:80", Some("http://localhost:80"), true),
            ("127.0.0.1:80", "localhost:9000", Some("http://localhost:9000"), true),
            ("127.0.0.1:80", "status.example.org", Some("https://status.example.org"), true),
            ("0.0.0.0:80", "192.0.2.7:80", Some("http://192.0.2.7:80"), true),
            ("127.0.0.1:80", "192.0.2.7:80", None, false),
            ("0.0.0.0:80", "other.example:80", None, false),
            ("0.0.0.0:80", "192.0.2.7:80", Some("http://192.0.2.8:80"), false),
            ("127.0.0.1:80", "", None, false),
            ("127.0.0.1:80", "127.0.0.1:80", Some("http://127.0.0.1:81"), false),
            ("127.0.0.1:80", "127.0.0.1:80", Some("null"), false),
            ("127.0.0.1:80", "status.example.org", Some("http://status.example.org"), false),
        ] {
            assert_eq!(
                check(bound.parse().unwrap(), &allowed, host, origin).is_ok(),
                passes,
                "{host} {origin:?}"
            );
        }
    }
}
