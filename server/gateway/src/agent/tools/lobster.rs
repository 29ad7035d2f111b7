//! `lobster`: a pipeline in the workspace. Its card stays the agent's, and its gates are a person's.

use headway_model::text::{shorten, strip_invisible};
use headway_model::wire::methods::{CancelFlow, Envelope, PipelineErrorType};
use headway_model::wire::{Error, json};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Definition, MAX_OUTPUT_BYTES, Output, define, exec, files};
use crate::Gateway;
use crate::access::Caller;
use crate::flows::{cancel, changes};
use crate::pipelines::{self, Launch};
use crate::sessions::TurnWriter;

const MAX_ARGS_BYTES: usize = 16 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    file: String,
    #[serde(default)]
    args: Map<String, Value>,
}

pub fn definition() -> Definition {
    define(
        "Run a pipeline file (.lobster) in the workspace, until it ends or stops at an approval gate or an input. Only the user can answer those, on the flow's page.",
        &["file"],
        json!({
            "file": { "type": "string" },
            "args": { "type": "object", "description": "Values for the pipeline's arguments." },
        }),
    )
}

pub async fn run(
    writer: &TurnWriter,
    Arguments { file, args }: Arguments,
) -> Result<Output, Error> {
    let (gateway, folder, written) =
        (&writer.gateway, files::workspace(writer)?, json::encode(&args));
    if written.len() > MAX_ARGS_BYTES || strip_invisible(&written) != written {
        return Err(Error::invalid(format!(
            "args must hold at most {MAX_ARGS_BYTES} bytes, and no invisible characters"
        )));
    }
    // What is approved is what was read now, whatever becomes of the file.
    let checked = pipelines::load(files::locate(writer, &file)?).await?;
    let mut envelope = match checked.sound() {
        Err(faults) => Envelope::failure(PipelineErrorType::Parse, faults),
        Ok(workflow) => {
            let is_listed = gateway.config.tools.lobster.allow.iter().any(|allowed| {
                folder.join(allowed).canonicalize().is_ok_and(|allowed| allowed == checked.file)
            });
            if !is_listed || workflow.pastes_any(&args) {
                exec::get_approval(writer, strip_invisible(&format!("lobster {file} {written}")))
                    .await?;
            }
            let launch = Launch {
                flow_id: changes::new_id(),
                args,
                session: Some(writer.address.clone()),
                keeps_card: false,
                folder: Some(folder.to_owned()),
                initiator: format!("agent:{}", writer.address.agent_id()),
            };
            let flow_id = pipelines::start(gateway, &checked, launch).await?;
            let mut guard = CancelWhenDropped(gateway.clone(), Some(flow_id.clone()));
            pipelines::envelope(gateway, &flow_id, true).await.inspect(|_| guard.1 = None)?
        }
    };
    if let Some(Some(request)) = &mut envelope.requires_approval {
        (request.resume_token, request.approval_id) = (None, None);
    }
    if let Some(Some(request)) = &mut envelope.requires_input {
        (request.resume_token, request.approval_id) = (None, None);
    }
    Ok(Output {
        texts: vec![shorten(&json::encode(&envelope), MAX_OUTPUT_BYTES)],
        details: Some(json!(envelope)),
    })
}

/// Stopping the agent stops the pipeline that it waits for.
struct CancelWhenDropped(Gateway, Option<String>);

impl Drop for CancelWhenDropped {
    fn drop(&mut self) {
        let (gateway, Some(flow_id)) = (self.0.clone(), self.1.take()) else { return };
        self.0.spawn(tracing::info_span!("cancel", flow = flow_id), async move {
            _ = cancel::cancel_flow(
                &gateway,
                &Caller::owner(),
                CancelFlow { flow_id, session_key: None },
            )
            .await
        });
    }
}
