//! What a gate asks, and who may answer it.

use headway_model::text::{shorten, strip_invisible};
use headway_model::wire::Error;
use headway_model::wire::methods::ApprovalRequest;
use headway_pipeline_language::Approval;
use headway_pipeline_language::references::{Values, items_of, json_of};
use serde_json::Value;
use uuid::Uuid;

use crate::access::generate_token;

const MAX_PROMPT_BYTES: usize = 4096;

pub fn request(
    step_id: &str,
    approval: &Approval,
    output: Option<&str>,
    values: &Values,
) -> ApprovalRequest {
    let json = output.and_then(json_of).unwrap_or_default();
    let said = |field: &str| {
        json["requiresApproval"].get(field).or(json.get(field).filter(|_| field == "prompt"))
    };
    let text = |field, written: &Option<String>| {
        said(field)
            .and_then(Value::as_str)
            .map(str::to_owned)
            .or_else(|| values.fill(written.as_ref()?).ok())
    };
    let prompt = text("prompt", &approval.prompt)
        .filter(|prompt| !prompt.trim().is_empty())
        .unwrap_or_else(|| format!("Approve {step_id}?"));
    let items = said("items").and_then(Value::as_array).or(approval.items.as_ref()).cloned();
    let preview = text("preview", &approval.preview).or(output.map(str::to_owned));
    let long_prompt = (prompt.len() > MAX_PROMPT_BYTES).then(|| format!("{prompt}\n\n"));
    ApprovalRequest {
        r#type: "approval_request".to_owned(),
        prompt: shorten(&strip_invisible(&prompt), MAX_PROMPT_BYTES),
        items: items.unwrap_or_else(|| items_of(output.filter(|_| !json.is_null()))),
        preview: Some(long_prompt.into_iter().chain(preview).collect::<String>())
            .filter(|it| !it.is_empty()),
        resume_token: Some(generate_token().replace("hw_", "resume_")),
        approval_id: Some(Uuid::new_v4().simple().to_string()[..12].to_owned()),
    }
}

pub fn check_approver(
    approval: &Approval,
    values: &Values,
    initiator: &str,
    approver: &str,
) -> Result<(), Error> {
    let name = |written: &Option<String>| {
        written.as_ref().map(|name| values.fill(name)).transpose().map_err(Error::invalid)
    };
    if let Some(required) =
        name(&approval.required_approver)?.filter(|required| required != approver)
    {
        return Err(Error::invalid(format!(
            "only the token named {required:?} may answer this gate, and this one is {approver:?}"
        )));
    }
    if approval.require_different_approver
        && name(&approval.initiated_by)?.as_deref().unwrap_or(initiator) == approver
    {
        return Err(Error::invalid(format!(
            "this gate needs another approver than {approver:?}, who started the run"
        )));
    }
    Ok(())
}
