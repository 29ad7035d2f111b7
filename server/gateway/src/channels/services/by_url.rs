//! Posting to a place that a user named by its URL: a webhook, an ntfy topic, a push service.

use std::net::SocketAddr;

use headway_model::channel::Destination;
use headway_model::wire::Error;
use reqwest::{Client, StatusCode};
use serde_json::Value;
use url::Url;

use super::{Fault, exchange};
use crate::Gateway;
use crate::config::Config;
use crate::outbound::web_push::{self, VapidKey};
use crate::outbound::{address_policy, http_client};

/// How long a push service keeps an alert for a phone that is off.
const PUSH_SECONDS: u32 = 12 * 3600;

pub async fn post(gateway: &Gateway, to: &Destination, body: &Value) -> Result<(), Fault> {
    let mut url = address_policy::check(&gateway.config, &to.queue())?;
    let client = pinned_client(&gateway.config, &url).await?;
    let field = |name: &str| body[name].as_str().unwrap_or_default();
    let request = match to {
        Destination::Ntfy(_) => {
            let (priority, tags) = match field("event") {
                "needs_you" => ("high", "warning"),
                "failed" => ("high", "x"),
                "done" => ("default", "white_check_mark"),
                _ => ("default", ""),
            };
            // A header could not hold every title.
            let fields = [
                ("title", field("title")),
                ("click", field("url")),
                ("priority", priority),
                ("tags", tags),
            ];
            url.query_pairs_mut().extend_pairs(fields.iter().filter(|(_, it)| !it.is_empty()));
            client.post(url).body(field("text").to_owned())
        }
        Destination::Push(subscription) => {
            let authorization = VapidKey::of(gateway).await?.authorization(gateway, &url)?;
            (client.post(url).header("Authorization", authorization))
                .header("Content-Encoding", "aes128gcm")
                .header("Content-Type", "application/octet-stream")
                .header("TTL", PUSH_SECONDS)
                .header("Urgency", "high")
                .body(web_push::encrypt(subscription, &body.to_string())?)
        }
        Destination::Webhook(_) | Destination::Chat(_) => client.post(url).json(body),
    };
    match exchange(request).await?.status {
        status if status.is_success() => Ok(()),
        StatusCode::NOT_FOUND | StatusCode::GONE if matches!(to, Destination::Push(_)) => {
            Err(Fault::Gone)
        }
        status => Err(Fault::Lasting(format!("it answers {status}"))),
    }
}

/// The addresses that were checked are the ones that it uses.
async fn pinned_client(config: &Config, url: &Url) -> Result<Client, Fault> {
    let mut client = http_client::builder().no_proxy();
    if let Some(name) = url.domain() {
        let found = tokio::net::lookup_host((name, 0))
            .await
            .map_err(|error| Fault::Passing(format!("its host is unknown: {error}")))?;
        let addresses: Vec<SocketAddr> = found.collect();
        address_policy::check_addresses(config, url, &addresses)?;
        client = client.resolve_to_addrs(name, &addresses);
    }
    client.build().map_err(|error| Fault::Lasting(http_client::cause(error)))
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        if error.retryable { Self::Passing(error.message) } else { Self::Lasting(error.message) }
    }
}
