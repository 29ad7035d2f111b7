//! `headway mcp`: the `progress_card` tool on stdio. Each call makes its own connection, so the
//! server outlives any restart of the gateway.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use headway_mcp::{BoxedSink, CallContext, CardSink, codex_session};
use headway_model::address::Address;
use headway_model::card::tool::{self, Arguments};
use headway_model::session::{ReportedState, Source};
use headway_model::wire::methods::{ListSessions, Origin, ReportCard, ReportRun, ReportedCard};
use tokio::sync::Mutex;
use uuid::Uuid;

use super::card::write;
use super::clients::HookedClient;
use super::clients::process::ClientProcess;
use super::remote::{OptionalSession, Remote, SessionName, working_folder};
use super::{hook, signals};

const FAREWELL_TIME: Duration = Duration::from_millis(1500);

#[derive(Args)]
pub struct Mcp {
    #[command(flatten)]
    named: OptionalSession,
}

#[derive(Clone)]
struct Conversation {
    remote: Remote,
    named: OptionalSession,
    /// For a client that names no conversation.
    own_session: String,
    /// The implicit run that is open in each session written to. Locked for a whole write, so
    /// that cards land in the order of their calls.
    written: Arc<Mutex<HashMap<Address, Option<String>>>>,
}

impl Mcp {
    pub async fn execute(self, remote: Remote) -> Result<()> {
        let conversation = Conversation {
            remote,
            named: self.named,
            own_session: format!("mcp:{}", Uuid::new_v4()),
            written: Arc::default(),
        };
        let stop = signals::stop_request()?;
        let outcome = tokio::select! {
            outcome = headway_mcp::serve_stdio(BoxedSink::new(conversation.clone())) => outcome,
            () = stop => Ok(()),
        };
        // If the gateway cannot be told, the run's lease ends it.
        _ = tokio::time::timeout(FAREWELL_TIME, conversation.end_implicit_runs()).await;
        outcome
    }
}

impl Conversation {
    /// The session that this conversation's hooks keep, if it has any.
    fn session(&self, context: &CallContext) -> String {
        let of_codex = || Some(HookedClient::Codex.session(codex_session(context)?));
        let noted = || ClientProcess::find(&self.remote.state_dir().ok()?).ok()?.session();
        let of_claude = || {
            Some(HookedClient::Claude.session(
                &std::env::var("CLAUDE_CODE_SESSION_ID").ok().filter(|id| !id.is_empty())?,
            ))
        };
        let of_claude = || of_claude().map(|first| noted().unwrap_or(first));
        self.named
            .session()
            .map(str::to_owned)
            .or_else(of_codex)
            .or_else(of_claude)
            .unwrap_or_else(|| self.own_session.clone())
    }

    async fn report(&self, arguments: Arguments, session: String) -> Result<ReportedCard> {
        let mut written = self.written.lock().await;
        let (mut client, address) = self
            .remote
            .connect_to(&SessionName { session, agent: self.named.agent.clone() })
            .await?;
        // Only a new session is labelled, so that a rename stands.
        let is_new = self.named.session().is_none()
            && client.call(ListSessions::only(&address)).await?.sessions.is_empty();
        let folder = working_folder();
        let origin = Origin {
            source: Source::Mcp,
            label: folder.as_deref().filter(|_| is_new).and_then(hook::label),
            folder,
        };
        let reported =
            write::report(&mut client, ReportCard::new(&address, arguments, origin)).await?;
        written.insert(address, reported.implicit_run_id.clone());
        Ok(reported)
    }

    async fn end_implicit_runs(&self) -> Result<()> {
        for (address, run_id) in self.written.lock().await.iter() {
            if let Some(run_id) = run_id {
                self.remote
                    .connect()
                    .await?
                    .call(ReportRun {
                        if_active: Some(true),
                        ..ReportRun::new(address, run_id, ReportedState::Done)
                    })
                    .await?;
            }
        }
        Ok(())
    }
}

impl CardSink for Conversation {
    /// Offered while the gateway is away: it may well be up by the first call.
    async fn is_tool_offered(&self) -> bool {
        let is_disabled = |name: &String| name == tool::NAME;
        !self
            .remote
            .connect()
            .await
            .is_ok_and(|client| client.hello.snapshot.health.disabled_tools.iter().any(is_disabled))
    }

    async fn write(
        &self,
        arguments: Arguments,
        context: &CallContext,
    ) -> Result<ReportedCard, String> {
        self.report(arguments, self.session(context)).await.map_err(|error| format!("{error:#}"))
    }
}
