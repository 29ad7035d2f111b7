//! `headway pair`.

use anyhow::Result;
use clap::Args;
use console::style;
use headway_model::access::Scope;
use headway_model::text::one_line;
use headway_model::wire::methods::{PairDevice, Pairing};
use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;

use super::output::Format;
use super::remote::Remote;
use super::token::scope_parser;

#[derive(Args)]
pub struct Pair {
    /// The name of the device's token [default: phone- and four characters]
    name: Option<String>,
    /// What the device may do; answering needs admin
    #[arg(long, value_parser = scope_parser(), default_value = "admin")]
    scope: Scope,
    #[command(flatten)]
    format: Format,
}

impl Pair {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let mut client = remote.connect().await?;
        let url = Some(
            client.url.strip_prefix("ws").map_or(client.url.clone(), |it| format!("http{it}")),
        );
        let params = PairDevice { name: self.name, scope: Some(self.scope), url };
        self.format.show(&mut client, params, |pairing| describe(pairing, self.scope)).await
    }
}

fn describe(Pairing { link, name, advice, .. }: Pairing, scope: Scope) -> String {
    let code = QrCode::new(&link).map(|code| code.render::<Dense1x2>().build()).unwrap_or_default();
    // Dark on light, whatever the terminal's own colours.
    let rows = code.lines().map(|row| style(row).color256(16).on_color256(231).to_string());
    let (link, name, scope) = (one_line(&link), one_line(&name), scope.name());
    let words = [
        format!("\nScan this with the phone, or open {link}"),
        format!("It works once, for five minutes, and gives the device the {scope} token {name}."),
        format!("`headway token revoke {name}` takes that back."),
    ];
    let advice = advice.map(|advice| format!("\n{}", style(one_line(&advice)).yellow()));
    Vec::from_iter(rows.chain(words).chain(advice)).join("\n")
}
