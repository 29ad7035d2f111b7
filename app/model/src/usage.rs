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
