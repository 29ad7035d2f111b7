//! Running pipelines, and answering their gates.

use serde_json::{Map, Value};

use super::{params, results};
use crate::Millis;
use crate::chat::{Prompt, Request};
use crate::vocabulary::vocabulary;

vocabulary! {
    /// `Running` is answered only to a call that does not wait.
    PipelineStatus {
        Running = "running", Ok = "ok", NeedsApproval = "needs_approval", Cancelled = "cancelled"
    }
    PipelineErrorType { Parse = "parse_error", Runtime = "runtime_error" }
}

params! {
    /// `file` and `cwd` are absolute paths on the gateway's machine.
    RunPipeline {
        file: String;
        args: Map<String, Value>, session_key: String, agent_id: String, cwd: String, wait: bool
    }
    /// Either `token` or `approvalId` with `approve`, or `flowId` with `retry`.
    #[derive(Default)]
    ResumePipeline {
        ; token: String, approval_id: String, approve: bool, flow_id: String, retry: bool,
        wait: bool
    }
    GetPipeline { flow_id: String }
}

results! {
    /// A success has `status`, `output` and both requests, the unused ones as null. A failure has `error`.
    Envelope {
        protocol_version: u32, ok: bool;
        status: PipelineStatus, output: Vec<Value>, requires_approval: Option<ApprovalRequest>,
        requires_input: Option<Value>, error: PipelineError, flow_id: String
    }
    #[derive(Default)]
    ApprovalRequest {
        r#type: String, prompt: String, items: Vec<Value>;
        preview: String, resume_token: String, approval_id: String
    }
    PipelineError { r#type: PipelineErrorType, message: String }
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
        }
    }

    pub fn is_running(&self) -> bool {
        self.status == Some(PipelineStatus::Running)
    }

    pub fn request(&self) -> Option<&ApprovalRequest> {
        self.requires_approval.as_ref()?.as_ref()
    }
}
