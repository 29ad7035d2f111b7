//! `headway hook`: passes a coding agent's hook event to the gateway, and its answer back.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use headway_gateway::HOSTED_VARIABLE;
use headway_model::card::tool;
use headway_model::session::{Activity, MAX_LABEL_BYTES, Source};
use headway_model::text::{one_line, shorten};
use headway_model::wire::methods::{Origin, ReportActivity};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::clients::process::ClientProcess;
use super::clients::{HookEvent, HookedClient};
use super::output;
use super::remote::{OptionalSession, Remote};

/// The agent waits for its hooks, so this one gives up early.
const PATIENCE: Duration = Duration::from_millis(1500);
/// An event holds the whole result of a tool.
const MAX_EVENT_BYTES: u64 = 64 << 20;

#[derive(Args)]
pub struct Hook {
    client: HookedClient,
    /// When the agent stops with its checklist open, ask it once to go on or to say why not
    #[arg(long)]
    self_check: bool,
    #[command(flatten)]
    named: OptionalSession,
}

impl Hook {
    /// Never fails: an exit code could block the agent's action.
    pub async fn execute(self, remote: &Remote) {
        if std::env::var_os(HOSTED_VARIABLE).is_none() {
            let outcome =
                timeout(PATIENCE, self.pass_on(remote)).await.context("no answer in time");
            if let Err(error) = outcome.flatten() {
                eprintln!("headway: {}", one_line(&format!("{error:#}")));
            }
        }
    }

    async fn pass_on(&self, remote: &Remote) -> Result<()> {
        let event = spawn_blocking(read_event).await??;
        ensure!(!event.session_id.is_empty(), "the hook event has no session_id");
        if event.hook_event_name == "PreToolUse" && event.is_subagent() && event.is_card_tool() {
            return reply(
                &event,
                json!({ "permissionDecision": "deny", "permissionDecisionReason": tool::SUBAGENT_REFUSAL }),
            );
        }
        let Some(activity) = event.activity(self.client, self.self_check) else { return Ok(()) };
        let session = self
            .named
            .session()
            .map_or_else(|| self.client.session(&event.session_id), str::to_owned);
        let is_start = matches!(activity, Activity::Opened | Activity::Prompted);
        let left = is_start
            .then(|| ClientProcess::find(&remote.state_dir().ok()?).ok()?.enter(&session).ok()?)
            .flatten();
        let cleared = left
            .filter(|_| event.source.as_deref() == Some("clear"))
            .map(|previous| (previous, Activity::Cleared));
        let mut client = remote.connect().await?;
        let mut message = None;
        for (session, activity) in cleared.into_iter().chain([(session, activity)]) {
            let address = client.address(&session, self.named.agent.as_deref())?;
            let origin = Origin {
                source: Source::Hook,
                label: event
                    .cwd
                    .as_deref()
                    .and_then(label)
                    .map(|name| format!("{name} · {}", self.client.title())),
                folder: event.cwd.clone(),
            };
            let report = ReportActivity {
                session_key: address.key().to_owned(),
                agent_id: address.agent_param(),
                activity,
                origin: Some(origin),
            };
            message = client.call(report).await?.message;
        }
        match message {
            Some(reason) if event.hook_event_name == "Stop" => {
                output::print(&json!({ "decision": "block", "reason": reason }).to_string())
            }
            Some(context) => reply(&event, json!({ "additionalContext": context })),
            None => Ok(()),
        }
    }
}

/// In one go: Tokio's stdin would hand each small read to a thread, while the agent waits.
fn read_event() -> Result<HookEvent> {
    let mut input = Vec::new();
    std::io::stdin().take(MAX_EVENT_BYTES).read_to_end(&mut input)?;
    HookEvent::parse(&input).context("stdin holds no hook event of at most 64 MiB")
}

pub fn label(folder: &str) -> Option<String> {
    Some(shorten(Path::new(folder).file_name()?.to_str()?, MAX_LABEL_BYTES / 2))
}

fn reply(event: &HookEvent, mut fields: Value) -> Result<()> {
    fields["hookEventName"] = event.hook_event_name.as_str().into();
    output::print(&json!({ "hookSpecificOutput": fields }).to_string())
}
