//! How a key and an optional agent name one session.

use serde::{Deserialize, Serialize};

use crate::text::check_identifier;
use crate::wire::Error;

pub const MAX_KEY_BYTES: usize = 512;
pub const MAIN: &str = "main";
const GLOBAL: &str = "global";

/// One session. `key` is `agent:<agent>:<name>`, or the raw key `global`, which each agent has once.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    key: String,
    agent_id: String,
}

impl Address {
    /// Reads a key as a caller typed it. A bare key goes to `agent_id`, else to `default_agent`.
    pub fn parse(
        key: &str,
        agent_id: Option<&str>,
        default_agent: Option<&str>,
    ) -> Result<Self, Error> {
        let key = key.trim().to_lowercase();
        check_identifier("session key", &key, MAX_KEY_BYTES)?;
        let agent_id = agent_id.map(|id| id.trim().to_lowercase()).filter(|id| !id.is_empty());
        let Some(qualified) = key.strip_prefix("agent:") else {
            let agent_id = agent_id.as_deref().or(default_agent).ok_or_else(|| {
                Error::invalid(format!(
                    "session key {key:?} needs an agentId: there are several agents and no default"
                ))
            })?;
            let address = Self::named(agent_id, &key);
            check_identifier("session key", &address.key, MAX_KEY_BYTES)?;
            return Ok(if key == GLOBAL { Self { key, ..address } } else { address });
        };
        let (owner, name) = qualified
            .split_once(':')
            .filter(|(owner, name)| !owner.is_empty() && !name.is_empty())
            .ok_or_else(|| Error::invalid(format!("malformed session key {key:?}")))?;
        match agent_id {
            Some(id) if id != owner => {
                Err(Error::invalid(format!("agentId {id:?} does not match session key {key:?}")))
            }
            _ => Ok(Self::named(owner, name)),
        }
    }

    /// The session `agent:<agent_id>:<name>`; both parts must be canonical already.
    pub fn named(agent_id: &str, name: &str) -> Self {
        Self { key: format!("agent:{agent_id}:{name}"), agent_id: agent_id.to_owned() }
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn agent_id(&self) -> &str {
        &self.agent_id
    }

    /// The `agentId` to send with `key()`: only a raw key needs one.
    pub fn agent_param(&self) -> Option<String> {
        self.is_global().then(|| self.agent_id.clone())
    }

    /// The key shown in cards and events. It is ambiguous for `global`, so never address by it.
    pub fn display_key(&self) -> String {
        if self.is_global() { Self::named(&self.agent_id, GLOBAL).key } else { self.key.clone() }
    }

    /// The key without its agent.
    pub fn name(&self) -> &str {
        self.key.splitn(3, ':').nth(2).unwrap_or(&self.key)
    }

    pub fn is_global(&self) -> bool {
        self.key == GLOBAL
    }

    pub fn is_main(&self) -> bool {
        self.name() == MAIN
    }

    pub fn is_subagent(&self) -> bool {
        self.name().starts_with("subagent:")
    }
}

/// The agent that the command line, MCP and pages use for a bare name.
pub fn home_agent<'a>(
    default: Option<&'a str>,
    agents: impl Iterator<Item = &'a str> + Clone,
) -> &'a str {
    default
        .or_else(|| agents.clone().find(|id| *id == MAIN))
        .or_else(|| agents.clone().next())
        .unwrap_or(MAIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_resolve() {
        for (key, agent, default, expected) in [
            (" Agent:Main:Build ", None, None, Ok(("agent:main:build", "main"))),
            ("build", Some(" Research"), Some("main"), Ok(("agent:research:build", "research"))),
            ("main", None, Some("main"), Ok(("agent:main:main", "main"))),
            ("global", Some("research"), None, Ok(("global", "research"))),
            ("global", None, None, Err("needs an agentId")),
            ("agent:main:x", Some("research"), None, Err("does not match")),
            ("agent:main", None, None, Err("malformed")),
            ("agent:main:", None, None, Err("malformed")),
            ("agent::x", None, None, Err("malformed")),
            (" ", None, Some("main"), Err("must not be empty")),
            ("a\u{1b}b", None, Some("main"), Err("control characters")),
            (&"k".repeat(510), None, Some("main"), Err("exceeds 512")),
        ] {
            match (Address::parse(key, agent, default), expected) {
                (Ok(address), Ok(expected)) => {
                    assert_eq!((address.key(), address.agent_id()), expected)
                }
                (Err(error), Err(expected)) => {
                    assert!(error.message.contains(expected), "{key}: {error}")
                }
                (got, _) => panic!("{key}: {got:?}"),
            }
        }
    }

    #[test]
    fn global_shows_like_its_namesake_but_is_another_session() {
        let global = Address::parse("global", Some("main"), None).unwrap();
        let namesake = Address::named("main", "global");
        assert_eq!(global.display_key(), namesake.display_key());
        assert_ne!(global, namesake);
    }

    #[test]
    fn home_is_the_default_else_main_else_the_first() {
        assert_eq!(home_agent(Some("b"), ["main", "b"].into_iter()), "b");
        assert_eq!(home_agent(None, ["b", "main"].into_iter()), "main");
        assert_eq!(home_agent(None, ["b", "a"].into_iter()), "b");
    }
}
