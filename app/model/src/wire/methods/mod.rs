//! Methods, each declared once with its name, scope, params and result.

mod alerts;
mod boards;
mod cards;
mod channels;
mod chat;
mod flows;
mod gateway;
mod pipeline_steps;
mod pipelines;
mod schedules;
mod sessions;
mod tasks;
mod tokens;

pub use alerts::*;
pub use boards::*;
pub use cards::*;
pub use channels::*;
pub use chat::*;
pub use flows::*;
pub use gateway::*;
pub use pipeline_steps::*;
pub use pipelines::*;
pub use schedules::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use sessions::*;
pub use tasks::*;
pub use tokens::*;

use crate::access::Scope;
use crate::board::Board;
use crate::outside::{Diff, Output};
pub use crate::released::MAX_LEDGER_PAGE;
use crate::schedule::Job;

/// Implemented by a method's params.
pub trait Method: Serialize + DeserializeOwned + Send + 'static {
    const NAME: &'static str;
    /// `None` for a method that any connection may call.
    const SCOPE: Option<Scope>;
    type Output: Serialize + DeserializeOwned + Send + 'static;
}

macro_rules! methods {
    ($($name:literal, $scope:expr, $params:ty => $output:ty;)*) => {
        $(impl Method for $params {
            const NAME: &'static str = $name;
            const SCOPE: Option<Scope> = $scope;
            type Output = $output;
        })*
        /// Every method with the scope it needs.
        pub const ALL: &[(&str, Option<Scope>)] = &[$(($name, $scope)),*];
    };
}

const VIEW: Option<Scope> = Some(Scope::View);
const READ: Option<Scope> = Some(Scope::Read);
const WRITE: Option<Scope> = Some(Scope::Write);
const ADMIN: Option<Scope> = Some(Scope::Admin);

methods! {
    "health", None, GetHealth => Health;
    "progressCard.get", VIEW, GetCard => CurrentCard;
    "progressCard.history", READ, GetCardHistory => CardHistory;
    "progressCard.put", WRITE, PutCard => CurrentCard;
    "progressCard.report", WRITE, ReportCard => ReportedCard;
    "progressCard.refresh", WRITE, RefreshCard => RefreshAccepted;
    "runs.report", WRITE, ReportRun => ReportedRun;
    "runs.observe", WRITE, ReportActivity => ReportedActivity;
    "runs.sync", WRITE, SyncJob => SyncedJob;
    "sessions.list", VIEW, ListSessions => SessionList;
    "sessions.subscribe", VIEW, Subscribe => Subscribed;
    "sessions.create", WRITE, CreateSession => CreatedSession;
    "sessions.patch", WRITE, PatchSession => SessionEntry;
    "sessions.archive", WRITE, ArchiveSessions => ArchivedSessions;
    "sessions.reset", ADMIN, ResetSession => SessionEntry;
    "sessions.delete", ADMIN, DeleteSession => DeletedSession;
    "sessions.prune", ADMIN, PruneSessions => PrunedSessions;
    "sessions.diff", READ, GetDiff => Diff;
    "sessions.output", READ, GetOutput => Output;
    "config.reload", ADMIN, ReloadConfig => Reloaded;
    "agents.list", READ, ListAgents => AgentList;
    "chat.history", READ, GetChatHistory => ChatHistory;
    "chat.send", WRITE, SendChat => ChatSent;
    "chat.abort", WRITE, AbortChat => ChatAborted;
    "questions.list", READ, ListQuestions => QuestionList;
    "questions.answer", WRITE, AnswerQuestion => Resolved;
    "approvals.list", READ, ListApprovals => ApprovalList;
    "approvals.resolve", ADMIN, ResolveApproval => Resolved;
    "board.get", READ, GetBoard => Board;
    "board.widget.put", WRITE, PutWidget => Board;
    "board.widget.remove", WRITE, RemoveWidget => Board;
    "flows.createManaged", WRITE, CreateFlow => CreatedFlow;
    "flows.get", READ, GetFlow => FoundFlow;
    "flows.list", READ, ListFlows => FlowList;
    "flows.query", READ, QueryFlows => FlowEntries;
    "flows.setWaiting", WRITE, SetFlowWaiting => Transitioned;
    "flows.resume", WRITE, ResumeFlow => Transitioned;
    "flows.finish", WRITE, FinishFlow => Transitioned;
    "flows.fail", WRITE, FailFlow => Transitioned;
    "flows.requestCancel", WRITE, RequestFlowCancel => Transitioned;
    "flows.cancel", WRITE, CancelFlow => CancelledFlow;
    "flows.runTask", WRITE, RunTask => StartedTask;
    "flows.signal", WRITE, SignalFlow => Signalled;
    "tasks.create", WRITE, CreateTask => TaskRecord;
    "tasks.report", WRITE, ReportTask => ReportedTask;
    "tasks.list", READ, ListTasks => TaskList;
    "tasks.query", READ, QueryTasks => TaskRecords;
    "tasks.get", READ, GetTask => FoundTask;
    "tasks.cancel", WRITE, CancelTask => CancelledTask;
    "tasks.retry", WRITE, RetryDeliveries => DeliveryResults;
    "tasks.dismiss", WRITE, DismissDeliveries => DeliveryResults;
    "tasks.notify", WRITE, SetTaskNotify => TaskRecord;
    "tasks.audit", READ, AuditTasks => Audit;
    "tasks.maintenance", READ, MaintainTasks => Maintenance;
    "pipelines.run", ADMIN, RunPipeline => Envelope;
    "pipelines.resume", ADMIN, ResumePipeline => Envelope;
    "pipelines.get", ADMIN, GetPipeline => Envelope;
    "pipelines.items", ADMIN, GetPipelineItems => PipelineItems;
    "pipelines.steps", ADMIN, GetPipelineSteps => PipelineSteps;
    "pipelines.output", ADMIN, GetPipelineOutput => PipelineOutput;
    "cron.add", ADMIN, AddJob => Job;
    "cron.list", ADMIN, ListJobs => JobList;
    "cron.get", ADMIN, GetJob => Job;
    "cron.update", ADMIN, UpdateJob => Job;
    "cron.remove", ADMIN, RemoveJob => RemovedJob;
    "cron.run", ADMIN, RunJob => StartedJob;
    "cron.runs", ADMIN, ListJobRuns => JobRuns;
    "cron.status", ADMIN, GetCronStatus => CronStatus;
    "channels.follow", ADMIN, Follow => Following;
    "channels.unfollow", ADMIN, Unfollow => Following;
    "alerts.add", ADMIN, AddAlert => AddedAlert;
    "alerts.list", ADMIN, ListAlerts => AlertList;
    "alerts.remove", ADMIN, RemoveAlert => RemovedAlert;
    "alerts.test", ADMIN, TestAlert => TestedAlert;
    "tokens.pair", ADMIN, PairDevice => Pairing;
    "tokens.create", ADMIN, CreateToken => CreatedToken;
    "tokens.list", ADMIN, ListTokens => TokenList;
    "tokens.update", ADMIN, UpdateToken => TokenInfo;
    "tokens.revoke", ADMIN, RevokeToken => RevokedToken;
    "tools.invoke", ADMIN, InvokeTool => InvokedTool;
}

/// Declares params: a closed object in camel case, whose fields after `;` are optional.
macro_rules! params {
    ($($(#[$doc:meta])* $name:ident {
        $($(#[$required_doc:meta])* $required:ident: $required_type:ty),*
        $(; $($(#[$optional_doc:meta])* $optional:ident: $optional_type:ty),*)?
    })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$required_doc])* pub $required: $required_type,)*
            $($($(#[$optional_doc])* #[serde(default, deserialize_with = "crate::wire::json::present", skip_serializing_if = "Option::is_none")]
                pub $optional: Option<$optional_type>,)*)?
        }
    )*};
}
pub(crate) use params;

/// Declares results: like params, but open, so that a client outlives a gateway's additions.
macro_rules! results {
    ($($(#[$doc:meta])* $name:ident {
        $($(#[$required_doc:meta])* $required:ident: $required_type:ty),*
        $(; $($(#[$optional_doc:meta])* $optional:ident: $optional_type:ty),*)?
    })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $($(#[$required_doc])* pub $required: $required_type,)*
            $($($(#[$optional_doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $optional: Option<$optional_type>,)*)?
        }
    )*};
}
pub(crate) use results;
