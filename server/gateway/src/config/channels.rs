//! The config of chat channels.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use headway_model::channel::Channel;
use serde::Deserialize;
use url::Url;

use super::values;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ChannelConfig {
    token: Option<String>,
    pub(super) token_env: Option<String>,
    #[serde(default, deserialize_with = "values::optional_base_url")]
    api_base: Option<Url>,
    /// The Telegram users who may talk to the agent.
    #[serde(default)]
    pub allow_from: Vec<i64>,
    #[serde(default)]
    pub rich_messages: bool,
    #[serde(default)]
    pub streaming: Streaming,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Streaming {
    pub mode: StreamingMode,
    pub progress: LineLimits,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StreamingMode {
    Off,
    Partial,
    Block,
    #[default]
    Progress,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct LineLimits {
    pub max_lines: NonZeroUsize,
    pub max_line_chars: NonZeroUsize,
}

impl ChannelConfig {
    pub(super) fn settle(&mut self, channel: Channel) -> Result<()> {
        let token = values::secret(self.token.take(), self.token_env.as_deref())?
            .context("it needs token or tokenEnv")?;
        // It goes into a path or a header.
        ensure!(
            token.chars().all(|c| c.is_ascii_alphanumeric() || ":-_.".contains(c)),
            "its token holds a character that no token has"
        );
        ensure!(
            channel == Channel::Telegram || (self.allow_from.is_empty() && !self.rich_messages),
            "allowFrom and richMessages are for Telegram alone"
        );
        self.token = Some(token);
        Ok(())
    }

    pub fn token(&self) -> &str {
        self.token.as_deref().unwrap_or_default()
    }

    /// Ends in a slash.
    pub fn api_base<'a>(&'a self, usual: &'a str) -> &'a str {
        self.api_base.as_ref().map_or(usual, Url::as_str)
    }
}

impl Default for LineLimits {
    fn default() -> Self {
        let count = |number| NonZeroUsize::new(number).expect("defaults are not zero");
        Self { max_lines: count(8), max_line_chars: count(120) }
    }
}
