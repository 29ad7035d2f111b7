//! `tools.invoke`: a tool run with no model.

use headway_model::address::Address;
use headway_model::card::tool::{self, Arguments, Receipt};
use headway_model::wire::methods::{InvokeTool, InvokedTool, PutCard, ToolFailure};
use headway_model::wire::{Cause, Error, json};
use serde_json::{Value, json};

use crate::Gateway;
use crate::access::Caller;

pub async fn invoke(
    gateway: &Gateway,
    caller: &Caller,
    params: InvokeTool,
) -> Result<InvokedTool, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    let outcome =
        run(gateway, caller, &address, &params.name, params.args.unwrap_or(json!({}))).await;
    let (output, error) = match outcome {
        Ok(output) => (Some(output), None),
        Err(error) if error.retryable => return Err(error),
        Err(error) => {
            let code = if error.cause() == Some(Cause::ToolDisabled) {
                "not_found"
            } else {
                "validation_error"
            };
            (None, Some(ToolFailure { code: code.to_owned(), message: error.message }))
        }
    };
    Ok(InvokedTool { ok: error.is_none(), tool_name: params.name, output, error })
}

async fn run(
    gateway: &Gateway,
    caller: &Caller,
    address: &Address,
    name: &str,
    arguments: Value,
) -> Result<Value, Error> {
    if name != tool::NAME {
        return Err(
            Error::invalid(format!("there is no tool named {name:?}")).because(Cause::ToolDisabled)
        );
    }
    super::check_tool_is_offered(gateway, address)?;
    let Arguments { markdown, plan } = json::decode(arguments).map_err(Error::invalid)?;
    let written =
        super::put(gateway, caller, PutCard { markdown, plan, ..PutCard::clearing(address, None) })
            .await?;
    let receipt = Receipt::of(written.card.as_ref());
    Ok(
        json!({ "content": receipt.texts().map(|text| json!({ "type": "text", "text": text })), "details": receipt }),
    )
}
