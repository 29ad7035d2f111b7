//! The one dispatcher behind the WebSocket, `POST /rpc` and in-process callers.

use std::sync::atomic::{AtomicU64, Ordering};

use futures::future::BoxFuture;
use headway_model::access::Scope;
use headway_model::wire::methods::*;
use headway_model::wire::{Error, json};
use tracing::Instrument;

use crate::access::{Caller, pairing, tokens};
use crate::agent::tools;
use crate::cards::dashboards;
use crate::{
    Gateway, alerts, cards, channels, chat, flows, health, pipelines, requests, runs, schedules,
    sessions,
};

type Reply<'a, T> = BoxFuture<'a, Result<T, Error>>;
/// Serves one method, with params and result as JSON.
type Handler = for<'a> fn(&'a Gateway, &'a Caller, &'a str) -> Reply<'a, String>;

/// A method with the service that answers it.
pub trait Served: Method {
    #[doc(hidden)]
    fn serve<'a>(self, gateway: &'a Gateway, caller: &'a Caller) -> Reply<'a, Self::Output>;
}

macro_rules! services {
    ($($params:ty => $service:path,)*) => {
        $(impl Served for $params {
            fn serve<'a>(self, gateway: &'a Gateway, caller: &'a Caller) -> Reply<'a, Self::Output> {
                Box::pin($service(gateway, caller, self))
            }
        })*

        pub(crate) fn may_write(method: &str) -> bool {
            method == MaintainTasks::NAME || match method {
                $(<$params>::NAME => <$params>::SCOPE >= Some(Scope::Write),)*
                _ => false,
            }
        }

        fn route(method: &str) -> Option<(&'static str, Handler)> {
            match method {
                $(<$params>::NAME => Some((<$params>::NAME, decode_and_serve::<$params>)),)*
                _ => None,
            }
        }
    };
}

services! {
    GetHealth => health::get,
    GetCard => cards::get,
    GetCardHistory => cards::history,
    PutCard => cards::put,
    ReportCard => cards::report,
    RefreshCard => chat::refresh::refresh,
    ReportRun => runs::report,
    ReportActivity => runs::activity::observe,
    SyncJob => runs::jobs::sync,
    GetDiff => runs::jobs::diff,
    GetOutput => runs::jobs::output,
    ListSessions => sessions::list,
    Subscribe => sessions::subscribe,
    CreateSession => sessions::create,
    PatchSession => sessions::patch,
    ArchiveSessions => sessions::archive,
    ResetSession => sessions::reset,
    DeleteSession => sessions::delete,
    PruneSessions => sessions::pruning::prune,
    ReloadConfig => super::reload::reload,
    ListAgents => chat::list_agents,
    GetChatHistory => chat::history,
    SendChat => chat::send,
    AbortChat => chat::abort,
    ListQuestions => requests::list_questions,
    AnswerQuestion => requests::answer,
    ListApprovals => requests::list_approvals,
    ResolveApproval => requests::decide,
    GetBoard => dashboards::get,
    PutWidget => dashboards::put_widget,
    RemoveWidget => dashboards::remove_widget,
    CreateFlow => flows::control::create,
    GetFlow => flows::queries::get_flow,
    ListFlows => flows::queries::list_flows,
    QueryFlows => flows::queries::query_flows,
    SetFlowWaiting => flows::control::set_waiting,
    ResumeFlow => flows::control::resume,
    FinishFlow => flows::control::finish,
    FailFlow => flows::control::fail,
    RequestFlowCancel => flows::control::request_cancel,
    CancelFlow => flows::cancel::cancel_flow,
    RunTask => flows::tasks::run_task,
    SignalFlow => flows::control::signal,
    CreateTask => flows::tasks::create,
    ReportTask => flows::tasks::report,
    ListTasks => flows::queries::list_tasks,
    QueryTasks => flows::queries::query_tasks,
    GetTask => flows::queries::get_task,
    CancelTask => flows::cancel::cancel_task,
    RetryDeliveries => flows::notices::retry,
    DismissDeliveries => flows::notices::dismiss,
    SetTaskNotify => flows::notices::set_policy,
    AuditTasks => flows::audit::audit,
    MaintainTasks => flows::audit::maintain,
    RunPipeline => pipelines::run,
    ResumePipeline => pipelines::resume,
    GetPipeline => pipelines::get,
    GetPipelineSteps => pipelines::inspect::steps,
    GetPipelineItems => pipelines::inspect::items,
    GetPipelineOutput => pipelines::inspect::output,
    AddJob => schedules::jobs::add,
    ListJobs => schedules::jobs::list,
    GetJob => schedules::jobs::get,
    UpdateJob => schedules::jobs::update,
    RemoveJob => schedules::jobs::remove,
    RunJob => schedules::jobs::run_now,
    ListJobRuns => schedules::jobs::runs,
    GetCronStatus => schedules::jobs::status,
    Follow => channels::follows::follow,
    Unfollow => channels::follows::unfollow,
    AddAlert => alerts::rules::add,
    ListAlerts => alerts::rules::list,
    RemoveAlert => alerts::rules::remove,
    TestAlert => alerts::rules::test,
    PairDevice => pairing::pair,
    CreateToken => tokens::create,
    ListTokens => tokens::list,
    UpdateToken => tokens::update,
    RevokeToken => tokens::revoke,
    InvokeTool => tools::invoke::invoke,
}

/// Calls a method from inside the process, with the same checks as over the wire.
pub async fn call<M: Served>(
    gateway: &Gateway,
    caller: &Caller,
    params: M,
) -> Result<M::Output, Error> {
    check_scope::<M>(caller)?;
    observed(gateway, caller, M::NAME, params.serve(gateway, caller)).await
}

/// Calls a method by name, with params and result as JSON.
pub(crate) async fn dispatch(
    gateway: &Gateway,
    caller: &Caller,
    method: &str,
    params: &str,
) -> Result<String, Error> {
    gateway.metrics.requests.inc();
    let outcome = match route(method) {
        Some((name, handler)) => {
            observed(gateway, caller, name, handler(gateway, caller, params)).await
        }
        None => caller
            .require(Scope::Admin)
            .and(Err(Error::invalid(format!("unknown method: {method}")))),
    };
    outcome.inspect_err(|_| gateway.metrics.refusals.inc())
}

/// Times a call, and has whatever it logs say which call that was.
async fn observed<T>(
    gateway: &Gateway,
    caller: &Caller,
    method: &'static str,
    reply: Reply<'_, T>,
) -> Result<T, Error> {
    static CALLS: AtomicU64 = AtomicU64::new(1);
    let id = CALLS.fetch_add(1, Ordering::Relaxed);
    let span =
        tracing::info_span!(parent: None, "request", id, method, token = caller.token_name());
    let _timer = gateway.metrics.request_seconds.with_label_values(&[method]).start_timer();
    reply.instrument(span).await
}

fn decode_and_serve<'a, M: Served>(
    gateway: &'a Gateway,
    caller: &'a Caller,
    params: &'a str,
) -> Reply<'a, String> {
    Box::pin(async move {
        check_scope::<M>(caller)?;
        let _room = gateway.request_room.try_acquire_many(params.len() as u32).map_err(|_| {
            Error::temporary("the gateway has too many large requests in hand; try again")
        })?;
        let params: M = json::params(M::NAME, params)?;
        Ok(json::encode(&params.serve(gateway, caller).await?))
    })
}

fn check_scope<M: Method>(caller: &Caller) -> Result<(), Error> {
    M::SCOPE.map_or(Ok(()), |scope| caller.require(scope))
}
