//! `headway mcp`: the `progress_card` tool on stdio. Each call makes its own connection, so the
//! server outlives any restart of the gateway.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use headway_companion::clients::{CLIENTS, Client};
use headway_companion::hook;
use headway_companion::hook::messages::{GivenName, Request};
use headway_companion::watch::processes;
use headway_mcp::{BoxedSink, CallContext, CardSink, codex_session};
use headway_model::address::Address;
use headway_model::card::tool::{self, Arguments};
use headway_model::session::{MAX_LABEL_BYTES, ReportedState, Source};
use headway_model::text::shorten;
use headway_model::wire::methods::{ListSessions, Origin, ReportCard, ReportRun, ReportedCard};
use tokio::sync::Mutex;
use tokio::time::timeout;
use uuid::Uuid;

use super::card::write;
use super::remote::{OptionalSession, Remote, SessionName, working_folder};
use super::signals;

const COMPANION_TIME: Duration = Duration::from_secs(2);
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
        _ = timeout(FAREWELL_TIME, conversation.end_implicit_runs()).await;
        outcome
    }
}

impl Conversation {
    /// The session that this conversation's hooks keep, if it has any. Only the companion knows
    /// when the user has cleared or resumed, since a server keeps the id that it was started with.
    async fn session(&self, context: &CallContext) -> Result<SessionName> {
        let of_codex = codex_session(context).zip(Client::named("codex"));
        let conversation = of_codex.map(|(id, codex)| codex.session(id));
        let request = Request::Card { conversation: conversation.clone() };
        let ask = async { hook::ask(&self.remote.companion_dir().ok()?, &request).await };
        let known = timeout(COMPANION_TIME, ask).await.ok().flatten().unwrap_or_default();
        ensure!(!known.is_subagent, tool::SUBAGENT_REFUSAL);

        let given = self.named.given();
        let is_foreign = given.is_inherited && processes::is_own_client_a_daemon();
        let GivenName { session, agent, .. } =
            if is_foreign { GivenName::default() } else { given };
        let of_variable = |client: &Client| {
            let id = std::env::var(client.conversation_variable?).ok()?;
            (!id.is_empty()).then(|| client.session(&id))
        };
        let session = session.or(known.session).or(conversation);
        let session = session.or_else(|| CLIENTS.into_iter().find_map(of_variable));
        Ok(SessionName {
            session: session.unwrap_or_else(|| self.own_session.clone()),
            agent: agent.or(known.agent),
        })
    }

    async fn report(&self, arguments: Arguments, context: &CallContext) -> Result<ReportedCard> {
        let mut written = self.written.lock().await;
        let (mut client, address) = self.remote.connect_to(&self.session(context).await?).await?;
        // Only a new session is labelled, so that a rename stands.
        let is_new = self.named.session().is_none()
            && client.call(ListSessions::only(&address)).await?.sessions.is_empty();
        let folder = working_folder();
        let origin = Origin {
            source: Source::Mcp,
            label: folder.as_deref().filter(|_| is_new).and_then(label),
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

fn label(folder: &str) -> Option<String> {
    Some(shorten(Path::new(folder).file_name()?.to_str()?, MAX_LABEL_BYTES / 2))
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
        self.report(arguments, context).await.map_err(|error| format!("{error:#}"))
    }
}
