//! The services and local servers that `headway model add` knows by name.

use anyhow::{Context, Result, ensure};
use headway_llm::{Api, Endpoint};
use headway_model::MINUTE;
use url::Url;

/// Name, API, address, and the variable that usually holds the key. Those without one are local.
const KNOWN: [(&str, Api, &str, Option<&str>); 11] = [
    ("ollama", Api::Openai, "http://127.0.0.1:11434/v1", None),
    ("llamacpp", Api::Openai, "http://127.0.0.1:8080/v1", None),
    ("lmstudio", Api::Openai, "http://127.0.0.1:1234/v1", None),
    ("openai", Api::OpenaiResponses, "https://api.openai.com/v1", Some("OPENAI_API_KEY")),
    ("anthropic", Api::Anthropic, "https://api.anthropic.com/v1", Some("ANTHROPIC_API_KEY")),
    (
        "gemini",
        Api::Gemini,
        "https://generativelanguage.googleapis.com/v1beta",
        Some("GEMINI_API_KEY"),
    ),
    ("deepseek", Api::Openai, "https://api.deepseek.com", Some("DEEPSEEK_API_KEY")),
    ("mistral", Api::Openai, "https://api.mistral.ai/v1", Some("MISTRAL_API_KEY")),
    ("openrouter", Api::Openai, "https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
    ("groq", Api::Openai, "https://api.groq.com/openai/v1", Some("GROQ_API_KEY")),
    ("xai", Api::Openai, "https://api.x.ai/v1", Some("XAI_API_KEY")),
];
const OLLAMA_PORT: u16 = 11434;

#[derive(Clone)]
pub struct Provider {
    pub name: String,
    pub api: Api,
    /// Ends in a slash.
    pub base_url: String,
    pub key_variable: Option<String>,
    pub key: Option<String>,
}

impl Provider {
    pub fn known(name: &str) -> Option<Self> {
        let plain = name.to_lowercase().replace(['.', '-', ' '], "");
        let (name, api, address, variable) =
            KNOWN.into_iter().find(|(known, ..)| *known == plain)?;
        let moved = (name == "ollama").then(ollama_address).flatten();
        let base_url = format!("{}/", moved.as_deref().unwrap_or(address));
        Some(Self {
            name: name.to_owned(),
            api,
            base_url,
            key_variable: variable.map(str::to_owned),
            key: None,
        })
    }

    /// The servers that may run on this machine.
    pub fn local() -> impl Iterator<Item = Self> {
        KNOWN
            .iter()
            .filter(|(.., variable)| variable.is_none())
            .filter_map(|(name, ..)| Self::known(name))
    }

    pub fn names() -> String {
        KNOWN.map(|(name, ..)| name).join(", ")
    }

    pub fn with_key(self) -> Result<Self> {
        let Some(variable) = &self.key_variable else { return Ok(self) };
        // A key that is given in its place must not be printed.
        let is_name =
            variable.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        let key = std::env::var(variable)
            .ok()
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty());
        ensure!(
            is_name || key.is_some(),
            "--key-env takes the name of a variable that is set, such as OPENAI_API_KEY, and not the key"
        );
        let key = key.with_context(|| format!("{variable} is not set. Put the key for {} in it, or name another variable with --key-env", self.name))?;
        Ok(Self { key: Some(key), ..self })
    }

    pub fn endpoint(&self) -> Endpoint<'_> {
        Endpoint {
            api: self.api,
            base_url: &self.base_url,
            api_key: self.key.as_deref(),
            max_tokens: None,
            timeout: 5 * MINUTE,
        }
    }
}

/// Ollama's own variable may lack the scheme and the port.
fn ollama_address() -> Option<String> {
    let host = std::env::var("OLLAMA_HOST")
        .ok()
        .filter(|host| !host.is_empty())?
        .replace("0.0.0.0", "127.0.0.1");
    let mut url =
        Url::parse(&if host.contains("://") { host.clone() } else { format!("http://{host}") })
            .ok()?;
    if !host.contains("://") && url.port().is_none() {
        url.set_port(Some(OLLAMA_PORT)).ok()?;
    }
    Some(format!("{}/v1", url.as_str().trim_end_matches('/')))
}
