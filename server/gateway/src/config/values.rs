//! Config values with a syntax of their own.

use headway_model::{DAY, HOUR, MINUTE, Millis, SECOND};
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

pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Millis, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    let text = value.as_str().unwrap_or_default().trim().to_lowercase();
    [("ms", 1), ("s", SECOND), ("m", MINUTE), ("h", HOUR), ("d", DAY)]
        .into_iter()
        .find_map(|(suffix, unit)| {
            Some(Millis::from(text.strip_suffix(suffix)?.trim_end().parse::<u32>().ok()?) * unit)
        })
        .filter(|duration| *duration > 0)
        .ok_or_else(|| {
            Error::custom(
                "expected a duration like \"10m\": a positive whole number with ms, s, m, h or d",
            )
        })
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
