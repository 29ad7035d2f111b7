//! A session as lists and events show it.

use serde::{Deserialize, Serialize};

use super::{Outside, ProgressState, Run, RunKind, RunState, Session, Source};
use crate::Millis;
use crate::address::Address;
use crate::card::{Bar, Card, StepCount};
use crate::outside::{Changes, Identity};
use crate::text::shorten;
use crate::time::duration_words;
use crate::usage::Spending;

const QUIET_AFTER_TOOL_CALLS: u32 = 20;
const EXCERPT_BYTES: usize = 400;
const BEFORE_CAUSE: &str = ": ";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionRow {
    #[serde(flatten)]
    pub address: Address,
    pub session_id: String,
    pub kind: String,
    pub source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub display_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    pub created_at: Millis,
    pub updated_at: Millis,
    pub progress_state: ProgressState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub card: Option<CardSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunSummary>,
    /// The open question or approval, a subagent's too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asks: Option<String>,
    #[serde(flatten)]
    pub identity: Identity,
    /// The tool call under way, or a script's last line of output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_reply: Option<String>,
    /// Commands that go on behind the agent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub background: Vec<String>,
    /// What the last job did to its Git work tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// Rises when `sessions.diff` or `sessions.output` has something new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results_revision: Option<i64>,
    /// The key of a subagent's parent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spawned_by: Option<String>,
    /// Whether `chat.abort` has anything to stop: a hosted run, subagents, a coding agent's job.
    #[serde(default)]
    pub can_stop: bool,
    /// Whether `chat.send` has an agent to reach.
    #[serde(default)]
    pub can_message: bool,
    /// An outside agent is at work whose next call can carry a refresh to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_requests: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_archived: bool,
    /// When a working card starts to admit that it may be behind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quiet_at: Option<Millis>,
    // The rest repeats `run` where OpenClaw's clients look for it.
    pub has_active_run: bool,
    pub active_run_ids: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RunState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Millis>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CardSummary {
    pub revision: i64,
    pub updated_at: Millis,
    pub state: ProgressState,
    pub completed: usize,
    pub total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bar: Option<Bar>,
    /// The opening of the note after its leading bar, as Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    /// An earlier job wrote it, so it says nothing of the current one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_earlier: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    pub id: String,
    pub state: RunState,
    pub started_at: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The end of `reason`, where that quotes a script or an API.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Set for a pipeline's run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow_id: Option<String>,
    pub tool_calls: u32,
    pub tool_calls_since_write: u32,
    #[serde(flatten)]
    pub spending: Option<Spending>,
}

impl Session {
    pub fn row(&self, quiet_after: Millis) -> SessionRow {
        let run = self.current_run();
        let progress_state = self.progress_state();
        let is_earlier = self.is_card_earlier();
        let working = (self.card.as_ref().zip(run))
            .filter(|_| progress_state == ProgressState::Working && !is_earlier);
        let nothing = Outside::default();
        let outside = self.outside.as_deref().unwrap_or(&nothing);
        let is_lost = run.is_some_and(|run| run.state == RunState::Lost);
        SessionRow {
            address: self.address.clone(),
            session_id: self.session_id.clone(),
            kind: if self.address.is_global() { "global" } else { "direct" }.to_owned(),
            source: self.source,
            label: self.label.clone(),
            display_name: display_name(self.label.as_ref(), &outside.identity, &self.address),
            folder: self.folder.clone(),
            created_at: self.created_at,
            updated_at: self.updated_at,
            progress_state,
            card: (self.card.as_ref())
                .map(|card| CardSummary::of(card, self.card_state(), is_earlier)),
            run: run.map(RunSummary::of),
            asks: self.prompts().next().map(|prompt| prompt.summary()),
            identity: outside.identity.clone(),
            activity: outside.activity.clone().filter(|_| !is_lost),
            last_reply: outside.last_reply.clone(),
            background: if is_lost { Vec::new() } else { outside.background.clone() },
            changes: outside.changes,
            results_revision: Some(outside.results_revision).filter(|revision| *revision > 0),
            spawned_by: self.parent.as_ref().map(Address::display_key),
            can_stop: self.active_runs().any(|run| run.kind == RunKind::Hosted)
                || !self.conversation.subagents.is_empty()
                || self.stoppable_job().is_some(),
            can_message: !self.source.is_outside() || self.can_message_agent(),
            takes_requests: self.takes_requests(),
            is_archived: self.is_archived(),
            quiet_at: working.map(|(card, run)| match run.tool_calls_since_write {
                QUIET_AFTER_TOOL_CALLS.. => card.updated_at,
                _ => card.updated_at.max(run.started_at) + quiet_after,
            }),
            has_active_run: self.active_run().is_some(),
            active_run_ids: self.active_runs().map(|run| run.id.clone()).collect(),
            status: run.map(|run| run.state),
            started_at: run.map(|run| run.started_at),
            ended_at: run.and_then(|run| run.ended_at),
        }
    }
}

/// A name that the user gave, as a label or as the key, wins over the title.
fn display_name(label: Option<&String>, identity: &Identity, address: &Address) -> String {
    let kind = address.name().split_once(':').map(|(kind, _)| kind);
    let is_made_up = kind == Some("run") || (kind.is_some() && kind == identity.client.as_deref());
    let own = || identity.title.clone().or_else(|| identity.plain_name()).filter(|_| is_made_up);
    label.cloned().or_else(own).unwrap_or_else(|| address.name().to_owned())
}

impl SessionRow {
    /// What a `view` token gets: nothing that a person or an agent said, ran or printed. Each field
    /// is named, so that a new one does not compile until it is decided on.
    pub fn for_viewers(self) -> Self {
        let Identity { client, client_name, title: _, project, branch, host } = self.identity;
        let identity = Identity { client, client_name, title: None, project, branch, host };
        // A subagent is named after its task.
        let label = self.label.filter(|_| self.spawned_by.is_none());
        Self {
            display_name: display_name(label.as_ref(), &identity, &self.address),
            identity,
            run: self.run.map(RunSummary::for_viewers),
            asks: None,
            activity: None,
            last_reply: None,
            background: Vec::new(),
            changes: None,
            results_revision: None,
            address: self.address,
            session_id: self.session_id,
            kind: self.kind,
            source: self.source,
            label,
            folder: self.folder,
            created_at: self.created_at,
            updated_at: self.updated_at,
            progress_state: self.progress_state,
            card: self.card,
            spawned_by: self.spawned_by,
            can_stop: self.can_stop,
            can_message: self.can_message,
            takes_requests: self.takes_requests,
            is_archived: self.is_archived,
            quiet_at: self.quiet_at,
            has_active_run: self.has_active_run,
            active_run_ids: self.active_run_ids,
            status: self.status,
            started_at: self.started_at,
            ended_at: self.ended_at,
        }
    }

    /// Whether it is a coding agent's that sends what was said.
    pub fn has_conversation(&self) -> bool {
        self.identity.client.is_some()
            && (self.identity.title.is_some() || self.last_reply.is_some() || self.can_message)
    }

    /// The card, unless an earlier job wrote it.
    pub fn current_card(&self) -> Option<&CardSummary> {
        self.card.as_ref().filter(|card| !card.is_earlier)
    }

    /// "No update for 12 min", once a working card may have fallen behind; or that its run was lost.
    pub fn quiet_warning(&self, now: Millis) -> Option<String> {
        let written_at = self.card.as_ref().map(|card| card.updated_at);
        if self.status == Some(RunState::Lost) && self.ended_at > written_at {
            return Some("Stopped reporting".to_owned());
        }
        let card = self.card.as_ref().filter(|_| self.quiet_at.is_some_and(|at| at <= now))?;
        let silence = duration_words(now - card.updated_at);
        Some(match self.run.as_ref().map_or(0, |run| run.tool_calls_since_write) {
            0 => format!("No update for {silence}"),
            1 => format!("No update for {silence} · 1 tool call"),
            calls => format!("No update for {silence} · {calls} tool calls"),
        })
    }

    /// Why the session needs its user, failed or stopped, if its run said.
    pub fn reason(&self) -> Option<&str> {
        use ProgressState::{Failed, NeedsYou, Stopped};
        let run = self
            .run
            .as_ref()
            .filter(|_| matches!(self.progress_state, NeedsYou | Failed | Stopped));
        self.asks.as_deref().or_else(|| run?.reason.as_deref())
    }

    pub fn count(&self) -> Option<StepCount> {
        let card = self.current_card().filter(|card| card.total > 0)?;
        Some(StepCount { completed: card.completed, total: card.total })
    }
}

impl CardSummary {
    fn of(card: &Card, state: ProgressState, is_earlier: bool) -> Self {
        let note = card.markdown.as_deref().unwrap_or_default();
        let (bar, rest) = Bar::leading(note).map_or((None, note), |(bar, rest)| (Some(bar), rest));
        Self {
            revision: card.revision,
            updated_at: card.updated_at,
            state,
            completed: card.count().map_or(0, |count| count.completed),
            total: card.steps.len(),
            step: card.current_step().map(|step| step.step.clone()),
            bar,
            excerpt: Some(excerpt(rest.trim())).filter(|excerpt| !excerpt.is_empty()),
            is_earlier,
        }
    }
}

/// Whole lines where possible, so that no markup is cut in half.
fn excerpt(note: &str) -> String {
    let short = shorten(note, EXCERPT_BYTES);
    short
        .rsplit_once('\n')
        .filter(|_| note.len() > EXCERPT_BYTES)
        .map_or(short.clone(), |(lines, _)| lines.to_owned())
}

impl RunSummary {
    /// A pipeline's reason quotes a gate's question or a step's output.
    pub fn for_viewers(self) -> Self {
        let own_words = |reason: String| match &self.cause {
            Some(cause) => Some(reason.strip_suffix(&format!("{BEFORE_CAUSE}{cause}"))?.to_owned()),
            None => Some(reason),
        };
        Self {
            reason: self.reason.filter(|_| self.flow_id.is_none()).and_then(own_words),
            cause: None,
            spending: None,
            id: self.id,
            state: self.state,
            started_at: self.started_at,
            ended_at: self.ended_at,
            flow_id: self.flow_id,
            tool_calls: self.tool_calls,
            tool_calls_since_write: self.tool_calls_since_write,
        }
    }

    pub fn of(run: &Run) -> Self {
        let cause = run.job.as_ref().and_then(|job| job.cause.clone());
        Self {
            id: run.id.clone(),
            state: run.state,
            started_at: run.started_at,
            ended_at: run.ended_at,
            reason: match (&run.reason, &cause) {
                (Some(reason), Some(cause)) => Some(format!("{reason}{BEFORE_CAUSE}{cause}")),
                (reason, cause) => reason.clone().or(cause.clone()),
            },
            cause,
            spending: run.spending,
            flow_id: (run.kind == RunKind::Pipeline).then(|| run.id.clone()),
            tool_calls: run.tool_calls,
            tool_calls_since_write: run.tool_calls_since_write,
        }
    }
}
