//! `tools.invoke`: a tool run with no model.

use headway_model::chat::Part;
use headway_model::wire::methods::{InvokeTool, InvokedTool, ToolFailure};
use headway_model::wire::{Cause, Error};
use serde_json::json;

use super::Output;
use crate::Gateway;
use crate::access::Caller;
use crate::sessions::TurnWriter;

pub async fn invoke(
    gateway: &Gateway,
    caller: &Caller,
    params: InvokeTool,
) -> Result<InvokedTool, Error> {
    let address = caller.address(gateway, &params.session_key, params.agent_id.as_deref()).await?;
    let writer = TurnWriter::new(gateway.clone(), address, None);
    let (output, error) = match super::run(
        &writer,
        &mut Default::default(),
        &params.name,
        params.args.unwrap_or(json!({})),
    )
    .await
    {
        Ok(Output { texts, details }) => {
            let content: Vec<_> = texts.into_iter().map(|text| Part::Text { text }).collect();
            (Some(json!({ "content": content, "details": details })), None)
        }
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
