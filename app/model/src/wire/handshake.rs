//! The `connect` request and its answer.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::methods::Health;
use crate::Millis;
use crate::access::Scope;

pub const CONNECT: &str = "connect";
pub const PROTOCOL: i64 = 4;
pub const AGENT_SCOPE_CAPABILITY: &str = "progress-card-agent-scope-v1";
/// The code with which a page's socket closes when its browser signs out.
pub const SIGNED_OUT: u16 = 4001;
pub const TICK_INTERVAL: Millis = 30 * crate::SECOND;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connect {
    pub min_protocol: i64,
    pub max_protocol: i64,
    pub client: ClientInfo,
    #[serde(default)]
    pub role: Role,
    #[serde(default)]
    pub scopes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<Auth>,
    #[serde(flatten)]
    others: serde_json::Map<String, Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClientInfo {
    pub id: String,
    pub version: String,
    pub platform: String,
    pub mode: ClientMode,
    #[serde(flatten)]
    others: serde_json::Map<String, Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClientMode {
    Cli,
    Backend,
    Ui,
    Webchat,
    Node,
    Worker,
    Probe,
    Test,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Operator,
    Node,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Auth {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    /// What a page has beside its cookie. Tabs that signed in at once leave more than one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sign_in_keys: Vec<String>,
}

impl Connect {
    /// How Headway's own clients connect: they ask for everything, and get what the token allows.
    pub fn own(id: &str, mode: ClientMode, platform: &str, token: Option<String>) -> Self {
        Self {
            min_protocol: PROTOCOL,
            max_protocol: PROTOCOL,
            client: ClientInfo {
                id: id.to_owned(),
                version: env!("CARGO_PKG_VERSION").to_owned(),
                platform: platform.to_owned(),
                mode,
                others: Default::default(),
            },
            role: Role::Operator,
            scopes: [Scope::Read, Scope::Write, Scope::Admin]
                .map(|scope| scope.wire_name().to_owned())
                .into(),
            auth: token.map(|token| Auth { token: Some(token), ..Auth::default() }),
            others: Default::default(),
        }
    }

    /// A field that is neither used here nor one of those that OpenClaw's clients may send.
    pub fn unknown_field(&self) -> Option<&str> {
        const IGNORED: &[&str] = &[
            "caps",
            "device",
            "commands",
            "permissions",
            "pathEnv",
            "locale",
            "userAgent",
            "modelCatalog",
        ];
        const IGNORED_OF_CLIENT: &[&str] = &[
            "displayName",
            "buildId",
            "deviceFamily",
            "modelIdentifier",
            "timeZone",
            "instanceId",
        ];
        let own = self.others.keys().filter(|name| !IGNORED.contains(&name.as_str()));
        let of_client =
            self.client.others.keys().filter(|name| !IGNORED_OF_CLIENT.contains(&name.as_str()));
        own.chain(of_client).next().map(String::as_str)
    }
}

/// The parts of `hello-ok` that our clients read. Other gateways may leave any of them out.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Hello {
    pub features: Features,
    pub snapshot: Snapshot,
    pub auth: Granted,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Features {
    pub methods: Vec<String>,
    pub events: Vec<String>,
    pub capabilities: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub health: Health,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Granted {
    pub role: Role,
    pub scopes: Vec<String>,
    pub token_name: String,
    /// What `scopes` add up to; unlike them it tells a view token from a read token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Scope>,
}
