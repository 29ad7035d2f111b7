//! Posting to a webhook.

use std::net::SocketAddr;

use serde_json::Value;

use super::{Fault, exchange};
use crate::config::Config;
use crate::outbound::{address_policy, http_client};

pub async fn post(config: &Config, url: &str, body: &Value) -> Result<(), Fault> {
    let url = address_policy::check(config, url).map_err(|error| Fault::Lasting(error.message))?;
    let mut client = http_client::builder().no_proxy();
    if let Some(name) = url.domain() {
        let found = tokio::net::lookup_host((name, 0))
            .await
            .map_err(|error| Fault::Passing(format!("its host is unknown: {error}")))?;
        let addresses: Vec<SocketAddr> = found.collect();
        address_policy::check_addresses(config, &url, &addresses)
            .map_err(|error| Fault::Lasting(error.message))?;
        // The addresses that were checked are the ones that are used.
        client = client.resolve_to_addrs(name, &addresses);
    }
    let client = client.build().map_err(|error| Fault::Lasting(http_client::cause(error)))?;
    let status = exchange(client.post(url).json(body)).await?.status;
    if status.is_success() { Ok(()) } else { Err(Fault::Lasting(format!("it answers {status}"))) }
}
