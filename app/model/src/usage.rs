//! The tokens that a model was given and wrote, and what they cost.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// The cached ones too.
    pub input_tokens: u64,
    /// Reasoning too.
    pub output_tokens: u64,
    /// Read from the provider's cache.
    pub cached_tokens: u64,
}

/// Dollars for a million tokens.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// Without it, cached tokens cost as much as any.
    pub cached_input: Option<f64>,
}

/// What a run has used so far.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spending {
    pub usage: Usage,
    /// Only while every model that was asked has a price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

/// A cost is never NaN, since prices are checked.
impl Eq for Spending {}

impl Spending {
    /// `None` if the service did not count.
    pub fn of(usage: Usage, price: Option<Price>) -> Option<Self> {
        (usage != Usage::default())
            .then(|| Self { usage, cost_usd: price.map(|it| it.of(usage).min(f64::MAX)) })
    }

    pub fn and(mut self, more: Self) -> Self {
        self.usage += more.usage;
        Self {
            cost_usd: self
                .cost_usd
                .zip(more.cost_usd)
                .map(|(one, other)| (one + other).min(f64::MAX)),
            ..self
        }
    }

    /// "$0.53", or "under $0.01".
    pub fn cost_words(self) -> Option<String> {
        let cents = (self.cost_usd? * 100.0).round() as u64;
        Some(if cents == 0 && self.cost_usd > Some(0.0) {
            "under $0.01".to_owned()
        } else {
            format!("${}.{:02}", cents / 100, cents % 100)
        })
    }
}

/// "2,200 in (900 cached), 70 out"
impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let cached = if self.cached_tokens > 0 {
            format!(" ({} cached)", grouped(self.cached_tokens))
        } else {
            String::new()
        };
        write!(f, "{} in{cached}, {} out", grouped(self.input_tokens), grouped(self.output_tokens))
    }
}

fn grouped(count: u64) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", grouped(count / 1000), count % 1000)
    }
}

impl Price {
    pub fn is_valid(self) -> bool {
        [self.input, self.output]
            .into_iter()
            .chain(self.cached_input)
            .all(|it| it.is_finite() && it >= 0.0)
    }

    /// In dollars.
    pub fn of(self, usage: Usage) -> f64 {
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens) as f64 * self.input;
        let cached = usage.cached_tokens as f64 * self.cached_input.unwrap_or(self.input);
        (fresh + cached + usage.output_tokens as f64 * self.output) / 1e6
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
    }
}
