//! Tokens.

use super::{params, results};
use crate::Millis;
use crate::access::{Scope, SessionPatterns};

params! {
    CreateToken { name: String, scope: Scope; sessions: Vec<String> }

    ListTokens {}

    UpdateToken { name: String, sessions: Vec<String> }

    RevokeToken { name: String }

    /// `url` is where the caller reaches the gateway. `gateway.publicUrl` comes before it.
    #[derive(Default)]
    PairDevice { ; name: String, scope: Scope, url: String }
}

results! {
    CreatedToken { token: String }

    TokenInfo {
        name: String, scope: Scope, created_at: Millis;
        /// Absent for a token that participates in every session.
        sessions: SessionPatterns
    }

    TokenList { tokens: Vec<TokenInfo> }

    RevokedToken { revoked: bool }

    /// `name` is that of the token which the device gets.
    Pairing {
        link: String, qr_svg: String, name: String, expires_at: Millis, is_reachable: bool;
        /// What will not work at this address, and the shortest way out.
        advice: String
    }
}

impl TokenInfo {
    pub fn sessions_in_words(&self) -> String {
        match self.sessions.as_ref().map(SessionPatterns::as_slice) {
            None => "all sessions".to_owned(),
            Some([]) => "no session".to_owned(),
            Some(patterns) => patterns.join(", "),
        }
    }
}
