//! Gates and inputs: waiting for a person, and going on with the answer.

use headway_model::chat::{Answerer, Decision, Resolution};
use headway_model::flow::{Blocker, GateAnswer, StepResult, check_value};
use headway_model::wire::methods::{ApprovalRequest, InputRequest};
use headway_model::wire::{Error, json};
use headway_pipeline_language::{Input, Json, Values, input};
use headway_store::{Continuation, Halt, TxResult};
use serde_json::{Value, json};

use super::Controller;
use crate::pipelines::attempt::Asked;
use crate::pipelines::{display, gate};

const OLD_PREVIEW_CHARS: usize = 2000;

#[derive(Clone)]
pub enum Answer {
    /// To a gate.
    Decision(bool),
    /// To an input.
    Response(Value),
    /// To an input, from where there is only text.
    Words(String),
    Cancel,
}

impl Controller<'_> {
    /// That of the current step, which holds its `result` until it is approved.
    pub(super) async fn open_gate(&mut self, result: StepResult) -> TxResult<()> {
        let (steps, position) = self.current();
        let values = self.values_for(&steps[position]).await?;
        // Any stage that asked has been answered.
        self.checkpoint.progress.continuation = None;
        if let Some(approval) = &steps[position].approval {
            self.hold_gate(gate::request(&steps[position].id, approval, &result, &values), result);
        }
        Ok(())
    }

    pub(super) async fn ask_input(
        &mut self,
        input: &Input,
        values: &Values,
    ) -> TxResult<Result<(), String>> {
        let last = self.last_result().await?;
        let item = self
            .step_at(self.depth().saturating_sub(1))
            .variables()
            .first()
            .map(|it| it.to_string());
        let last = match (last, item) {
            (None, Some(item)) => self.result_in_item(&item).await?,
            (last, _) => last,
        };
        let subject = match &self.step().stdin {
            Some(stdin) => values.value_of(stdin).map(|it| it.map(|it| it.into_owned())),
            None => Ok(Some(last.and_then(|it| it.value().cloned()).unwrap_or(Json::Null))),
        };
        Ok(subject.and_then(|subject| {
            let held =
                StepResult { subject: subject.as_ref().map(Json::encode), ..StepResult::default() };
            let request =
                gate::input(&values.fill(&input.prompt)?, input.response_schema.clone(), subject);
            self.hold_input(InputRequest { defaults: input.defaults.clone(), ..request }, held);
            Ok(())
        }))
    }

    pub(super) fn hold_stage(&mut self, continuation: Continuation, asked: Asked) {
        self.checkpoint.progress.continuation = Some(continuation);
        match asked {
            Asked::Approval(request) => self.hold_gate(request, StepResult::default()),
            Asked::Input(request) => self.hold_input(request, StepResult::default()),
        }
    }

    fn hold_gate(&mut self, request: ApprovalRequest, held: StepResult) {
        let wait = json!({ "kind": "approval", "prompt": request.prompt, "approvalId": request.approval_id });
        self.park(wait, Blocker::NONE);
        self.checkpoint.halt = Some(Halt::Gate(request, held));
    }

    fn hold_input(&mut self, request: InputRequest, held: StepResult) {
        let wait =
            json!({ "kind": "input", "prompt": request.prompt, "approvalId": request.approval_id });
        self.park(wait, Blocker::NONE);
        self.checkpoint.halt = Some(Halt::Input(request, held));
    }

    /// An answer that is refused changes nothing.
    pub async fn answer(mut self, by: &Answerer, answer: Answer) -> TxResult<()> {
        let prompt = self
            .checkpoint
            .gate(self.tx.now)
            .ok_or_else(|| Error::invalid("the run waits at no gate"))?;
        let (resolution, result) = match (self.checkpoint.halt.take(), answer) {
            (Some(Halt::Gate(request, held)), answer @ (Answer::Decision(_) | Answer::Cancel)) => {
                self.check_approver(&request, &by.token_name).await?;
                let is_approved = matches!(answer, Answer::Decision(true));
                let result =
                    StepResult { approved: true, approved_by: Some(by.token_name.clone()), ..held };
                (
                    Resolution::Decided(if is_approved { Decision::Allow } else { Decision::Deny }),
                    is_approved.then_some(result),
                )
            }
            (Some(Halt::Input(request, held)), answer) => {
                match response(&request, answer)?.map(|it| json::encode(&it)) {
                    Some(response) => (
                        Resolution::Answered(response.clone()),
                        Some(StepResult { response: Some(response), ..held }),
                    ),
                    None => (Resolution::Skipped, None),
                }
            }
            _ => Err(Error::invalid("the run waits at a gate, which takes --approve yes or no"))?,
        };
        self.flow.note_gate_answer(GateAnswer {
            step: self.path(),
            prompt: prompt.ask.line(),
            approved: result.is_some(),
            is_input: !prompt.ask.is_approval(),
            by: by.clone(),
            at: self.tx.now,
        });
        self.answered = Some((prompt, resolution, by.clone()));
        match (result, &mut self.checkpoint.progress.continuation) {
            (None, _) => self.cancel().await?,
            (Some(result), None) => self.record(result),
            (Some(result), Some(continuation)) => {
                result.response.into_iter().for_each(|it| continuation.items = format!("[{it}]"));
                continuation.approved_by = result.approved_by.or(continuation.approved_by.take());
                // The rest of its stages is no new attempt.
                self.frame_mut().attempts -= 1;
            }
        }
        if !self.is_cancelled() {
            self.go_on().await?;
        }
        self.save().await
    }

    async fn check_approver(&mut self, request: &ApprovalRequest, approver: &str) -> TxResult<()> {
        let (steps, position) = self.current();
        let values = self.values_for(&steps[position]).await?;
        // A gate that the first release opened does not say who may answer it.
        let approval = steps[position]
            .approval
            .as_ref()
            .filter(|_| self.checkpoint.progress.continuation.is_none());
        let request = approval
            .map_or(request.clone(), |it| gate::with_approvers(request.clone(), it, &values));
        Ok(gate::check_approver(&request, &self.checkpoint.initiator, approver)?)
    }

    /// The first release also kept only the start of the output to judge it by.
    pub async fn list_gate(mut self) -> TxResult<()> {
        if let Some(Halt::Gate(request, StepResult { stdout: Some(output), .. })) =
            &mut self.checkpoint.halt
            && request
                .preview
                .as_ref()
                .is_some_and(|start| start.len() >= OLD_PREVIEW_CHARS && output.starts_with(start))
        {
            request.preview = Some(output.clone());
        }
        self.tx.save_checkpoint(&self.checkpoint);
        display::list_gate(self.gateway, self.tx, &self.checkpoint, self.flow.updated_at).await
    }
}

/// `None` cancels the run.
fn response(request: &InputRequest, answer: Answer) -> Result<Option<Value>, Error> {
    let schema = &request.response_schema;
    let response = match answer {
        Answer::Cancel => return Ok(None),
        Answer::Decision(_) => {
            Err("the run waits for an input, which takes --response-json or --cancel".to_owned())
        }
        Answer::Response(value) => {
            check_value("the response", Some(&value))?;
            input::check_response(schema, &value).map(|()| value)
        }
        Answer::Words(words) => input::response_in(schema, &words),
    };
    response.map(Some).map_err(Error::invalid)
}
