//! What a gate or an input asks, and who may answer a gate.

use headway_model::flow::StepResult;
use headway_model::text::{shorten, strip_invisible};
use headway_model::wire::Error;
use headway_model::wire::methods::{ApprovalRequest, InputRequest};
use headway_pipeline_language::{Approval, Json, Results, Values};
use serde_json::Value;
use uuid::Uuid;

use crate::access::generate_token;

const MAX_PROMPT_BYTES: usize = 4096;

/// A step's output that has a prompt of its own speaks for the file.
pub fn request(
    step_id: &str,
    approval: &Approval,
    result: &StepResult,
    values: &Values,
) -> ApprovalRequest {
    let results = Results::new(step_id, result.clone());
    let json = results.json();
    let has_prompt =
        |it: &&Json| it.get("prompt").and_then(Json::as_str).is_some_and(|it| !it.is_empty());
    let own = json
        .and_then(|it| it.get("requiresApproval"))
        .filter(has_prompt)
        .or(json.filter(has_prompt));
    let said = |names: &[&str]| names.iter().find_map(|name| own?.get(name));
    let said_text = |names: &[&str]| {
        said(names).and_then(Json::as_str).filter(|it| !it.trim().is_empty()).map(str::to_owned)
    };
    let filled = |written: &Option<String>| values.fill(written.as_ref()?).ok();
    let prompt = said_text(&["prompt"])
        .or_else(|| filled(&approval.prompt))
        .filter(|it| !it.trim().is_empty());
    let items_of =
        |list: &Json| list.clone().into_items().into_iter().map(Json::into_value).collect();
    let items = said(&["items"]).map(items_of).or(approval.items.clone());
    let items = items.or_else(|| json.filter(|_| own.is_none()).map(items_of)).unwrap_or_default();
    let preview = said_text(&["preview"]).or_else(|| filled(&approval.preview));
    let preview = preview.unwrap_or_else(|| results.stdout().trim().to_owned());
    let request = ApprovalRequest {
        initiated_by: said_text(&["initiatedBy", "initiated_by"]),
        required_approver: said_text(&["requiredApprover", "required_approver"]),
        require_different_approver: said(&[
            "requireDifferentApprover",
            "require_different_approver",
        ])
        .is_some_and(|it| *it == Json::Bool(true))
        .then_some(true),
        ..approval_of(
            &prompt.unwrap_or_else(|| format!("Approve {step_id}?")),
            items,
            Some(preview),
        )
    };
    with_approvers(request, approval, values)
}

pub fn approval_of(prompt: &str, items: Vec<Value>, preview: Option<String>) -> ApprovalRequest {
    let long_prompt = (prompt.len() > MAX_PROMPT_BYTES).then(|| format!("{prompt}\n\n"));
    ApprovalRequest {
        r#type: "approval_request".to_owned(),
        prompt: shown(prompt),
        items,
        preview: Some(long_prompt.into_iter().chain(preview).collect::<String>())
            .filter(|it| !it.is_empty()),
        resume_token: Some(new_resume_token()),
        approval_id: Some(new_approval_id()),
        ..ApprovalRequest::default()
    }
}

pub fn input(prompt: &str, response_schema: Value, subject: Option<Json>) -> InputRequest {
    InputRequest {
        r#type: "input_request".to_owned(),
        prompt: shown(prompt),
        response_schema,
        defaults: None,
        subject: subject.map(Json::into_value),
        resume_token: Some(new_resume_token()),
        approval_id: Some(new_approval_id()),
    }
}

/// What the file asks of the approver wins over what an output does.
pub fn with_approvers(
    request: ApprovalRequest,
    approval: &Approval,
    values: &Values,
) -> ApprovalRequest {
    let name = |written: &Option<String>| {
        written
            .as_ref()
            .map(|name| values.fill(name).unwrap_or_else(|_| name.clone()).trim().to_owned())
    };
    ApprovalRequest {
        initiated_by: name(&approval.initiated_by)
            .or(request.initiated_by.filter(|_| !approval.require_different_approver)),
        required_approver: name(&approval.required_approver).or(request.required_approver),
        require_different_approver: approval
            .require_different_approver
            .then_some(true)
            .or(request.require_different_approver),
        ..request
    }
}

pub fn check_approver(
    request: &ApprovalRequest,
    initiator: &str,
    approver: &str,
) -> Result<(), Error> {
    if let Some(required) = request.required_approver.as_ref().filter(|it| *it != approver) {
        return Err(Error::invalid(format!(
            "only the token named {required:?} may answer this gate, and this one is {approver:?}"
        )));
    }
    if request.require_different_approver == Some(true)
        && request.initiated_by.as_deref().unwrap_or(initiator) == approver
    {
        return Err(Error::invalid(format!(
            "this gate needs another approver than {approver:?}, who started the run"
        )));
    }
    Ok(())
}

fn shown(prompt: &str) -> String {
    shorten(&strip_invisible(prompt), MAX_PROMPT_BYTES)
}

fn new_resume_token() -> String {
    generate_token().replace("hw_", "resume_")
}

fn new_approval_id() -> String {
    Uuid::new_v4().simple().to_string()[..12].to_owned()
}
