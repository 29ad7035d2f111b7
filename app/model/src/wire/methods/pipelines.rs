//! Running pipelines, and answering their gates.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{params, results};
use crate::Millis;
use crate::chat::form::Form;
use crate::chat::{MAX_DETAIL_BYTES, Prompt, Request};
use crate::text::reveal_invisible;
use crate::vocabulary::vocabulary;
use crate::wire::json;

vocabulary! {
    /// `Running` is answered only to a call that does not wait.
    PipelineStatus {
        Running = "running", Ok = "ok", NeedsApproval = "needs_approval",
        NeedsInput = "needs_input", Cancelled = "cancelled"
    }
    PipelineErrorType { Parse = "parse_error", Runtime = "runtime_error" }
}

params! {
    /// `file` and `cwd` are absolute paths on the gateway's machine.
    RunPipeline {
        file: String;
        args: Map<String, Value>, session_key: String, agent_id: String, cwd: String, wait: bool
    }
    /// Either `token` or `approvalId` with `approve`, `response` or `cancel`, or `flowId` with `retry`.
    #[derive(Default)]
    ResumePipeline {
        ; token: String, approval_id: String, approve: bool, flow_id: String, retry: bool,
        response: Value, cancel: bool, wait: bool
    }
    GetPipeline { flow_id: String }
}

results! {
    /// A success has `status`, `output` and both requests, the unused ones as null. A failure has `error`.
    Envelope {
        protocol_version: u32, ok: bool;
        status: PipelineStatus, output: Vec<Value>, requires_approval: Option<ApprovalRequest>,
        requires_input: Option<InputRequest>, error: PipelineError, flow_id: String,
        warnings: Vec<String>
    }
    #[derive(Default)]
    ApprovalRequest {
        r#type: String, prompt: String, items: Vec<Value>;
        preview: String, resume_token: String, approval_id: String, initiated_by: String,
        required_approver: String, require_different_approver: bool
    }
    PipelineError { r#type: PipelineErrorType, message: String }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InputRequest {
    pub r#type: String,
    pub prompt: String,
    pub response_schema: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defaults: Option<Value>,
    /// What the question is about, which may be null.
    #[serde(deserialize_with = "json::present", skip_serializing_if = "Option::is_none")]
    pub subject: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume_token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<String>,
}

impl InputRequest {
    /// The input as a request.
    pub fn prompt(&self, flow_id: &str, session_key: String, since: Millis) -> Prompt {
        let form = Form::new(&self.response_schema, self.defaults.as_ref());
        let subject = self.subject.as_ref().filter(|subject| !subject.is_null());
        let text = |it: &Value| it.as_str().map_or_else(|| format!("{it:#}"), str::to_owned);
        let mut request = Request::question(self.prompt.clone(), form.options(), false);
        request.detail = subject.map(|subject| reveal_invisible(&text(subject)));
        request.fit(MAX_DETAIL_BYTES);
        let id = self.approval_id.clone().unwrap_or_default();
        let prompt = Prompt::new(id, session_key, flow_id.to_owned(), since, request);
        Prompt { flow_id: Some(flow_id.to_owned()), form: Some(form.into()), ..prompt }
    }
}

impl ApprovalRequest {
    /// The gate as a request, with all that there is to judge it by.
    pub fn prompt(&self, flow_id: &str, session_key: String, since: Millis) -> Prompt {
        let items = Value::from(self.items.clone());
        let says_items = |preview: &&str| {
            serde_json::from_str(preview).is_ok_and(|it: Value| it == items || self.items == [it])
        };
        let preview = self.preview.as_deref().filter(|preview| !says_items(preview));
        let items = (!self.items.is_empty()).then(|| format!("{items:#}"));
        let detail = Vec::from_iter(preview.into_iter().chain(items.as_deref())).join("\n\n");
        let detail = Some(detail.as_str()).filter(|detail| !detail.is_empty());
        let request = Request::approval("pipeline", &self.prompt, detail, "");
        let id = self.approval_id.clone().unwrap_or_default();
        let prompt = Prompt::new(id, session_key, flow_id.to_owned(), since, request);
        Prompt { flow_id: Some(flow_id.to_owned()), ..prompt }
    }
}

impl Envelope {
    pub fn of(
        status: PipelineStatus,
        output: Vec<Value>,
        request: Option<ApprovalRequest>,
    ) -> Self {
        Self {
            protocol_version: 1,
            ok: true,
            status: Some(status),
            output: Some(output),
            requires_approval: Some(request),
            requires_input: Some(None),
            error: None,
            flow_id: None,
            warnings: None,
        }
    }

    pub fn failure(r#type: PipelineErrorType, message: impl Into<String>) -> Self {
        let error = Some(PipelineError { r#type, message: message.into() });
        Self {
            protocol_version: 1,
            ok: false,
            status: None,
            output: None,
            requires_approval: None,
            requires_input: None,
            error,
            flow_id: None,
            warnings: None,
        }
    }

    pub fn is_running(&self) -> bool {
        self.status == Some(PipelineStatus::Running)
    }

    pub fn request(&self) -> Option<&ApprovalRequest> {
        self.requires_approval.as_ref()?.as_ref()
    }

    pub fn input(&self) -> Option<&InputRequest> {
        self.requires_input.as_ref()?.as_ref()
    }
}
