//! Pipelines: `.lobster` files, run as flows.

mod attempt;
mod card;
mod controller;
mod display;
mod gate;
pub(crate) mod inspect;
mod levels;
pub(crate) mod upkeep;

use std::path::{Path, PathBuf};
use std::time::Duration;

use headway_model::address::Address;
use headway_model::flow::{Flow, NotifyPolicy, PIPELINE_CONTROLLER, check_value};
use headway_model::text::{one_line, shorten};
use headway_model::wire::Error;
use headway_model::wire::methods::{
    Envelope, GetPipeline, PipelineErrorType, PipelineStatus, ResumePipeline, RunPipeline,
};
pub use headway_pipeline_language::{Checked, Diagnostic, Severity, check_file};
use headway_store::{
    CheckedAddress, Checkpoint, Definition, GateKey, Halt, Progress, Tx, TxResult,
};
use serde_json::{Map, Value};
use tokio::time::sleep;

pub(crate) use self::controller::Answer;
use self::controller::Controller;
use crate::Gateway;
use crate::access::Caller;
use crate::flows::changes;

const MAX_NAME_BYTES: usize = 200;
const NO_GATE: &str = "no gate or input is open under that token or id: it is unknown, was answered, or its run was cancelled";
/// The run may go on in another gateway, so a caller that waits asks the store, ever less often.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(crate) struct Launch {
    pub flow_id: String,
    pub args: Map<String, Value>,
    /// Without it, the pipeline has a session of its own.
    pub session: Option<CheckedAddress>,
    pub keeps_card: bool,
    /// Without it, steps run beside the file.
    pub folder: Option<PathBuf>,
    pub initiator: String,
}

pub(crate) async fn run(
    gateway: &Gateway,
    caller: &Caller,
    params: RunPipeline,
) -> Result<Envelope, Error> {
    let session = match &params.session_key {
        Some(key) => Some(caller.address(gateway, key, params.agent_id.as_deref()).await?),
        None => None,
    };
    let launch = Launch {
        flow_id: changes::new_id(),
        args: params.args.unwrap_or_default(),
        session,
        keeps_card: true,
        folder: params.cwd.map(PathBuf::from),
        initiator: caller.token_name().to_owned(),
    };
    let checked = load(params.file.into()).await?;
    if let Err(faults) = checked.sound() {
        return Ok(Envelope::failure(PipelineErrorType::Parse, faults));
    }
    envelope(gateway, &start(gateway, &checked, launch).await?, params.wait.unwrap_or(true)).await
}

pub(crate) async fn resume(
    gateway: &Gateway,
    caller: &Caller,
    params: ResumePipeline,
) -> Result<Envelope, Error> {
    let ResumePipeline { token, approval_id, approve, response, cancel, flow_id, retry, wait } =
        params;
    let keys = Vec::from_iter(
        token.map(GateKey::Token).into_iter().chain(approval_id.map(GateKey::ApprovalId)),
    );
    let answers = [
        approve.map(Answer::Decision),
        response.map(Answer::Response),
        cancel.filter(|it| *it).map(|_| Answer::Cancel),
    ];
    let answers = Vec::from_iter(answers.into_iter().flatten());
    let answer = match (keys.len(), answers.len(), &flow_id, retry) {
        (1, 1, None, None) | (0, 0, Some(_), Some(true)) => keys.into_iter().zip(answers).next(),
        _ => {
            return Err(Error::invalid(
                "give token or approvalId with one of approve, response and cancel, or flowId with retry",
            ));
        }
    };
    let by = caller.answerer();
    let resumed = gateway.write(async move |gateway, tx| {
        let (controller, unknown) = match (&answer, flow_id) {
            (Some((key, _)), _) => (at_gate(gateway, tx, key).await?, NO_GATE),
            (None, id) => {
                (open(gateway, tx, id).await?, "there is no open pipeline with that flow id")
            }
        };
        let controller = controller.ok_or_else(|| Error::invalid(unknown))?;
        let flow_id = controller.checkpoint.flow_id.clone();
        let outcome = match answer {
            Some((_, answer)) => controller.answer(&by, answer).await,
            None => controller.retry().await,
        };
        let with_id = |refusal: Error| refusal.with("flowId", &flow_id);
        outcome.map_err(|error| error.map_refusal(with_id)).map(|()| flow_id)
    });
    match resumed.await {
        Ok(flow_id) => envelope(gateway, &flow_id, wait.unwrap_or(true)).await,
        Err(error) if error.retryable => Err(error),
        Err(Error { message, details, .. }) => Ok(Envelope {
            flow_id: details.get("flowId").and_then(Value::as_str).map(str::to_owned),
            ..Envelope::failure(PipelineErrorType::Runtime, message)
        }),
    }
}

pub(crate) async fn at_gate<'t>(
    gateway: &'t Gateway,
    tx: &'t mut Tx,
    key: &GateKey,
) -> TxResult<Option<Controller<'t>>> {
    let flow_id = tx.flow_at_gate(key).await?;
    open(gateway, tx, flow_id).await
}

async fn open<'t>(
    gateway: &'t Gateway,
    tx: &'t mut Tx,
    flow_id: Option<String>,
) -> TxResult<Option<Controller<'t>>> {
    let Some(flow_id) = flow_id else { return Ok(None) };
    Ok(Controller::load(gateway, tx, &flow_id).await?.filter(|it| !it.is_cancelled()))
}

pub(crate) async fn get(
    gateway: &Gateway,
    _: &Caller,
    params: GetPipeline,
) -> Result<Envelope, Error> {
    envelope(gateway, &params.flow_id, false).await
}

pub(crate) async fn load(file: PathBuf) -> Result<Checked, Error> {
    if !file.is_absolute() {
        return Err(Error::invalid("file must be an absolute path on the gateway's machine"));
    }
    tokio::task::spawn_blocking(move || check_file(&file))
        .await
        .map_err(|error| Error::invalid(error.to_string()))
}

/// Returns the id of the run's flow.
pub(crate) async fn start(
    gateway: &Gateway,
    checked: &Checked,
    launch: Launch,
) -> Result<String, Error> {
    let workflow = checked.sound().map_err(Error::invalid)?;
    check_value("args", Some(&launch.args.clone().into()))?;
    let name = workflow.name.as_deref().map(one_line).filter(|name| !name.is_empty());
    let name = shorten(
        &name.unwrap_or_else(|| {
            one_line(&checked.file.file_stem().unwrap_or_default().to_string_lossy())
        }),
        MAX_NAME_BYTES,
    );
    let own_session = || {
        Address::parse(
            &format!("pipeline:{}", name.replace(['\u{200c}', '\u{200d}'], "")),
            None,
            Some(gateway.config.home_agent()),
        )
        .map(CheckedAddress::own)
    };
    let session = launch.session.map_or_else(own_session, Ok)?;
    gateway.config.agent(session.agent_id())?;
    let checkpoint = Checkpoint {
        flow_id: launch.flow_id,
        definition: Definition::new(levels::stored(&checked.definition)),
        real_file: checked.real_file.clone(),
        includes: checked.includes.iter().map(levels::included).collect(),
        file: checked.file.clone(),
        folder: launch
            .folder
            .unwrap_or_else(|| checked.file.parent().unwrap_or(Path::new("/")).to_owned()),
        args: workflow.arguments(launch.args),
        session,
        keeps_card: launch.keeps_card,
        initiator: launch.initiator,
        old_attempts: 0,
        task_id: None,
        halt: None,
        progress: Progress::start(),
    };
    let flow_id = checkpoint.flow_id.clone();
    let started = gateway.write(async move |gateway, tx| {
        let flow = Flow::new(
            checkpoint.flow_id.clone(),
            checkpoint.session.display_key(),
            Some(PIPELINE_CONTROLLER.to_owned()),
            name,
            tx.now,
        );
        Controller::start(
            gateway,
            tx,
            checkpoint,
            Flow { notify_policy: NotifyPolicy::Silent, ..flow },
        )
        .await
    });
    started.await.map(|()| flow_id)
}

/// How the run stands; if it `waits`, once the run has ended or needs a person.
pub(crate) async fn envelope(
    gateway: &Gateway,
    flow_id: &str,
    waits: bool,
) -> Result<Envelope, Error> {
    let mut pause = FIRST_PAUSE;
    loop {
        match gateway.store.checkpoint_of(flow_id).await {
            Ok(None) => {
                return Err(Error::invalid(format!(
                    "there is no pipeline with the flow id {flow_id:?}"
                )));
            }
            Ok(Some(checkpoint)) if !waits || checkpoint.halt.is_some() => {
                return Ok(envelope_of(checkpoint));
            }
            Err(error) if !waits => return Err(error),
            _ => sleep(pause).await,
        }
        pause = LONGEST_PAUSE.min(2 * pause);
    }
}

pub(crate) fn envelope_of(checkpoint: Checkpoint) -> Envelope {
    let envelope = match checkpoint.halt {
        None => Envelope::of(PipelineStatus::Running, Vec::new(), None),
        Some(Halt::Gate(request, _)) => {
            Envelope::of(PipelineStatus::NeedsApproval, Vec::new(), Some(request))
        }
        Some(Halt::Input(request, _)) => Envelope {
            requires_input: Some(Some(request)),
            ..Envelope::of(PipelineStatus::NeedsInput, Vec::new(), None)
        },
        Some(Halt::Finished(output)) => Envelope::of(PipelineStatus::Ok, output, None),
        Some(Halt::Cancelled) => Envelope::of(PipelineStatus::Cancelled, Vec::new(), None),
        Some(Halt::Failed(why) | Halt::Blocked(why)) => {
            Envelope::failure(PipelineErrorType::Runtime, why)
        }
    };
    let warnings = Some(checkpoint.progress.warnings).filter(|it| !it.is_empty());
    Envelope { flow_id: Some(checkpoint.flow_id), warnings, ..envelope }
}
