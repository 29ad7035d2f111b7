//! Config values with a syntax of their own.

use std::num::NonZeroU32;

use anyhow::{Context, ensure};
use headway_model::Millis;
use headway_model::time::parse_duration;
use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

const MAX_AGENT_ID_BYTES: usize = 64;

/// A web origin in the form that browsers send: scheme, host, and the port unless it is the usual one.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin(String);

impl Origin {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The part that a `Host` header holds.
    pub fn authority(&self) -> &str {
        self.0.split_once("://").map_or(&self.0, |(_, authority)| authority)
    }
}

impl TryFrom<String> for Origin {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_plain =
            |host: &str| host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c));
        Url::parse(&text)
            .ok()
            .filter(|url| {
                matches!(url.scheme(), "http" | "https")
                    && url.path() == "/"
                    && url.host_str().is_some_and(is_plain)
            })
            .map(|url| Self(url.origin().ascii_serialization()))
            .ok_or_else(|| format!("{text:?} is no origin like \"https://status.example.org\""))
    }
}

pub fn count(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).expect("defaults are not zero")
}

/// A secret given as text, or by the name of its variable.
pub fn secret(text: Option<String>, variable: Option<&str>) -> anyhow::Result<Option<String>> {
    ensure!(text.is_none() || variable.is_none(), "give the secret or its variable, not both");
    let from_variable = variable.map(|name| {
        std::env::var(name).ok().with_context(|| format!("the variable {name} is not set"))
    });
    Ok(text
        .or(from_variable.transpose()?)
        .map(|secret| secret.trim().to_owned())
        .filter(|secret| !secret.is_empty()))
}

/// Ends in a slash, so that joining a path keeps its last part.
pub fn base_url<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
    let url = Url::parse(&String::deserialize(deserializer)?)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url =
        url.ok_or_else(|| Error::custom("expected a URL like \"http://127.0.0.1:8080/v1/\""))?;
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(url)
}

pub fn optional_base_url<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Url>, D::Error> {
    base_url(deserializer).map(Some)
}

pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Millis, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    parse_duration(value.as_str().unwrap_or_default()).map_err(Error::custom)
}

pub fn optional_duration<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Millis>, D::Error> {
    duration(deserializer).map(Some)
}

pub fn optional_agent_id<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    agent_id(&String::deserialize(deserializer)?).map(Some)
}

pub fn by_agent_id<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<IndexMap<String, T>, D::Error> {
    let mut agents = IndexMap::new();
    for (id, agent) in IndexMap::<String, T>::deserialize(deserializer)? {
        if agents.insert(agent_id(&id)?, agent).is_some() {
            return Err(Error::custom(format!(
                "the agent {id:?} is listed twice; ids ignore letter case"
            )));
        }
    }
    Ok(agents)
}

fn agent_id<E: Error>(text: &str) -> Result<String, E> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !is_plain || !(1..=MAX_AGENT_ID_BYTES).contains(&text.len()) {
        return Err(E::custom(format!(
            "{text:?} is no agent id: use 1 to {MAX_AGENT_ID_BYTES} letters, digits, - and _"
        )));
    }
    Ok(text.to_lowercase())
}
