//! `headway token`.

use anyhow::Result;
use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use headway_model::access::Scope;
use headway_model::text::one_line;
use headway_model::wire::methods::{
    CreateToken, ListTokens, RevokeToken, TokenInfo, TokenList, UpdateToken,
};

use super::output::{self, Format};
use super::remote::Remote;

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Make a token and print it, this once
    Create {
        name: String,
        /// What it may do; `view` reads only current cards
        #[arg(long, value_parser = scope_parser())]
        scope: Scope,
        /// Limit it to a key, or to a prefix ending in `*`; repeatable
        #[arg(long = "session", value_name = "KEY")]
        sessions: Option<Vec<String>>,
        #[command(flatten)]
        format: Format,
    },
    /// List the tokens, without their secrets
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Replace the sessions that a token is limited to
    Update {
        name: String,
        /// A key, or a prefix ending in `*`; repeatable
        #[arg(long = "session", value_name = "KEY", required = true)]
        sessions: Vec<String>,
    },
    /// Revoke a token and close its connections
    Revoke { name: String },
}

impl TokenCommand {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let mut client = remote.connect().await?;
        match self {
            Self::Create { name, scope, sessions, format } => {
                format
                    .show(&mut client, CreateToken { name, scope, sessions }, |created| {
                        created.token
                    })
                    .await
            }
            Self::List { format } => format.show(&mut client, ListTokens {}, describe).await,
            Self::Update { name, sessions } => {
                let token = client.call(UpdateToken { name, sessions }).await?;
                output::print(&format!(
                    "Token {} is limited to {}",
                    one_line(&token.name),
                    sessions_of(&token)
                ))
            }
            Self::Revoke { name } => {
                client.call(RevokeToken { name: name.clone() }).await?;
                output::print(&format!("Token {name} revoked"))
            }
        }
    }
}

pub fn scope_parser() -> impl TypedValueParser<Value = Scope> {
    PossibleValuesParser::new(Scope::ALL.map(Scope::name))
        .try_map(|name| serde_json::from_value::<Scope>(name.into()))
}

fn describe(TokenList { tokens }: TokenList) -> String {
    if tokens.is_empty() {
        return "No tokens besides the owner's. Make one with `headway token create`.".to_owned();
    }
    let row = |token: &TokenInfo| {
        [
            one_line(&token.name),
            token.scope.name().to_owned(),
            output::local_time(token.created_at),
            sessions_of(token),
        ]
    };
    output::table(["Name", "Scope", "Created", "Sessions"], tokens.iter().map(row).collect())
}

fn sessions_of(token: &TokenInfo) -> String {
    one_line(&token.sessions_in_words())
}
