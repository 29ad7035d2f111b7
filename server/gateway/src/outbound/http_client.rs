//! The HTTP client for the gateway's own requests.

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, redirect};

/// Built at the first request, since loading certificates would slow every start.
static CLIENT: LazyLock<Result<Client, String>> =
    LazyLock::new(|| builder().build().map_err(cause));

pub fn client() -> Result<&'static Client, String> {
    CLIENT.as_ref().map_err(String::clone)
}

/// Follows no redirect, which could carry a secret to another host.
pub fn builder() -> ClientBuilder {
    headway_system::tls::install_provider();
    Client::builder()
        .redirect(redirect::Policy::none())
        .user_agent(concat!("headway/", env!("CARGO_PKG_VERSION")))
        .timeout(Duration::from_secs(15))
}

/// The root of a failure, without the URL, which may hold a token.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
