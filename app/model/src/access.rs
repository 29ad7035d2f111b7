//! What a token allows.

use serde::{Deserialize, Serialize};

use crate::address::{Address, MAX_KEY_BYTES};
use crate::text::check_identifier;
use crate::wire::Error;

const MAX_PATTERNS: usize = 256;

/// A token's scope, or what a method needs. Each includes the ones before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Current cards and session rows only.
    View,
    Read,
    Write,
    Admin,
}

impl Scope {
    pub const ALL: [Self; 4] = [Self::View, Self::Read, Self::Write, Self::Admin];

    pub fn name(self) -> &'static str {
        match self {
            Self::View => "view",
            Self::Read => "read",
            Self::Write => "write",
            Self::Admin => "admin",
        }
    }

    /// The protocol has no name for `View`; it travels as read.
    pub fn wire_name(self) -> &'static str {
        match self {
            Self::View | Self::Read => "operator.read",
            Self::Write => "operator.write",
            Self::Admin => "operator.admin",
        }
    }

    /// The names among `asked` that this token may have, and the scope that they add up to.
    pub fn grant(self, asked: &[String]) -> (Vec<String>, Option<Scope>) {
        let mut names: Vec<String> = Vec::new();
        let mut granted = None;
        for name in asked {
            let scope = [Self::Read, Self::Write, Self::Admin]
                .into_iter()
                .find(|scope| scope.wire_name() == name);
            if scope <= Some(self.max(Self::Read)) && !names.contains(name) {
                names.push(name.clone());
                granted = granted.max(scope);
            }
        }
        (names, granted.map(|scope| scope.min(self)))
    }
}

/// The sessions that a limited token participates in: canonical keys, or prefixes ending in `*`.
/// A key that has a `*` of its own starts with `=`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SessionPatterns(Vec<String>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pattern<'a> {
    Key(&'a str),
    Prefix(&'a str),
}

impl<'a> Pattern<'a> {
    fn read(text: &'a str) -> Self {
        let prefix = || text.strip_suffix('*').map(Self::Prefix);
        text.strip_prefix('=').map(Self::Key).or_else(prefix).unwrap_or(Self::Key(text))
    }

    /// The text that stands for this key and no other.
    pub fn exactly(display_key: &str) -> String {
        format!("{}{display_key}", if display_key.contains('*') { "=" } else { "" })
    }
}

impl SessionPatterns {
    pub fn parse(patterns: &[String]) -> Result<Self, Error> {
        if patterns.len() > MAX_PATTERNS {
            return Err(Error::invalid(format!("sessions exceeds {MAX_PATTERNS} entries")));
        }
        let parse_one = |(index, pattern): (usize, &String)| {
            let field = format!("sessions[{index}]");
            let pattern = pattern.trim().to_lowercase();
            check_identifier(&field, pattern.strip_prefix('=').unwrap_or(&pattern), MAX_KEY_BYTES)?;
            let is_canonical = match Pattern::read(&pattern) {
                Pattern::Prefix(prefix) => {
                    !prefix.contains('*')
                        && (prefix.starts_with("agent:") || "agent:".starts_with(prefix))
                }
                Pattern::Key(key) => {
                    (pattern.starts_with('=') || !key.contains('*'))
                        && Address::parse(key, None, None).is_ok()
                }
            };
            if !is_canonical {
                return Err(Error::invalid(format!(
                    "{field} must be a key like agent:main:build, or a prefix ending in *"
                )));
            }
            Ok(pattern)
        };
        patterns.iter().enumerate().map(parse_one).collect::<Result<_, _>>().map(Self)
    }

    pub fn matches(&self, display_key: &str) -> bool {
        self.iter().any(|pattern| match pattern {
            Pattern::Prefix(prefix) => display_key.starts_with(prefix),
            Pattern::Key(key) => display_key == key,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Pattern<'_>> {
        self.0.iter().map(|text| Pattern::read(text))
    }

    /// Whether it had that key. A prefix that matches it stays.
    pub fn remove_key(&mut self, display_key: &str) -> bool {
        self.0.extract_if(.., |text| Pattern::read(text) == Pattern::Key(display_key)).count() > 0
    }

    pub fn as_slice(&self) -> &[String] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strings(items: &[&str]) -> Vec<String> {
        items.iter().map(|item| item.to_string()).collect()
    }

    #[test]
    fn a_connection_gets_what_it_asks_for_and_its_token_allows() {
        let all = ["operator.read", "operator.write", "operator.admin"];
        for (token, asked, names, scope) in [
            (Scope::Admin, &all[..], &all[..], Some(Scope::Admin)),
            (Scope::Write, &all, &all[..2], Some(Scope::Write)),
            (Scope::View, &all, &all[..1], Some(Scope::View)),
            (Scope::Read, &all[1..], &[], None),
            (
                Scope::Admin,
                &["x", "x", "operator.read"],
                &["x", "operator.read"],
                Some(Scope::Read),
            ),
        ] {
            assert_eq!(token.grant(&strings(asked)), (strings(names), scope));
        }
    }

    #[test]
    fn patterns_match_whole_keys_or_prefixes() {
        let patterns =
            SessionPatterns::parse(&strings(&["Agent:Main:Build", "agent:main:ci-*"])).unwrap();
        assert!(patterns.matches("agent:main:build") && patterns.matches("agent:main:ci-7"));
        assert!(!patterns.matches("agent:main:build-2") && !patterns.matches("agent:other:ci-7"));
        assert!(!SessionPatterns::parse(&[]).unwrap().matches("agent:main:build"));
    }

    #[test]
    fn a_key_with_a_star_can_be_named_exactly() {
        for key in ["agent:main:ci-*", "agent:main:*x", "agent:main:plain"] {
            let mut patterns = SessionPatterns::parse(&[Pattern::exactly(key)]).unwrap();
            assert!(patterns.matches(key) && !patterns.matches("agent:main:ci-7"));
            assert!(patterns.remove_key(key) && !patterns.matches(key));
        }
    }

    #[test]
    fn a_pattern_that_could_never_match_is_refused() {
        for pattern in ["build", "ci-*", "agent:*:build", "agent:main", ""] {
            assert!(SessionPatterns::parse(&strings(&[pattern])).is_err(), "{pattern}");
        }
    }
}
