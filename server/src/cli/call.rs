//! `headway call`.

use anyhow::{Result, anyhow};
use clap::Args;
use headway_model::wire::json;
use serde_json::{Value, json};

use super::output;
use super::remote::Remote;

#[derive(Args)]
pub struct Call {
    /// A method such as `sessions.list`
    method: String,
    /// The params, as a JSON object
    #[arg(long, default_value = "{}", value_name = "JSON", value_parser = json::parse)]
    params: Value,
}

impl Call {
    pub async fn execute(self, remote: &Remote) -> Result<()> {
        let payload: Value =
            remote.connect().await?.request(&self.method, &self.params).await.map_err(|error| {
                let codes = [Some(&json!(error.code)), error.details.get("code")]
                    .map(|code| Some(code?.as_str()?.to_owned()));
                anyhow!("{error} ({})", codes.into_iter().flatten().collect::<Vec<_>>().join(", "))
            })?;
        output::print_json(&payload)
    }
}
