//! `headway mcp`: the `progress_card` tool on stdio. Each call makes its own connection, so the
//! server outlives any restart of the gateway.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use headway_gateway::mcp::{CallContext, CardServer, CardSink};
use headway_model::card::Card;
use headway_model::card::tool::{self, Arguments};
use headway_model::session::{ReportedState, Source};
use headway_model::wire::methods::{Origin, ReportCard, ReportRun};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::card::write;
use super::remote::{Remote, SessionName, working_folder};
use super::signals;

const FAREWELL_TIME: Duration = Duration::from_millis(1500);

#[derive(Args)]
pub struct Mcp {
    /// The session to write to [default: a new one, labelled after the working folder]
    #[arg(long, short, env = "HEADWAY_SESSION")]
    session: Option<String>,
    /// The agent that a bare name or the raw key `global` belongs to
    #[arg(long, env = "HEADWAY_AGENT")]
    agent: Option<String>,
}

#[derive(Clone)]
struct Conversation {
    remote: Remote,
    name: SessionName,
    /// Locked for a whole write, so that cards land in the order of their calls.
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Sent with the first write only, so that a rename stands.
    label: Option<String>,
    implicit_run_id: Option<String>,
}

impl Mcp {
    pub async fn execute(self, remote: Remote) -> Result<()> {
        let named = self.session.filter(|session| !session.is_empty());
        let folder_name = || Some(std::env::current_dir().ok()?.file_name()?.display().to_string());
        let state =
            State { label: named.is_none().then(folder_name).flatten(), implicit_run_id: None };
        let name = SessionName {
            session: named.unwrap_or_else(|| format!("mcp:{}", Uuid::new_v4())),
            agent: self.agent,
        };
        let conversation = Conversation { remote, name, state: Arc::new(state.into()) };

        let stop = signals::stop_request()?;
        let serve = async {
            match CardServer(conversation.clone()).serve(rmcp::transport::stdio()).await {
                Ok(server) => _ = server.waiting().await?,
                Err(ServerInitializeError::ConnectionClosed(_)) => {}
                Err(error) => return Err(error.into()),
            }
            Ok(())
        };
        let outcome = tokio::select! {
            outcome = serve => outcome,
            () = stop => Ok(()),
        };
        // If the gateway cannot be told, the run's lease ends it.
        _ = tokio::time::timeout(FAREWELL_TIME, conversation.end_implicit_run()).await;
        outcome
    }
}

impl Conversation {
    async fn report(&self, arguments: Arguments) -> Result<Option<Card>> {
        let mut state = self.state.lock().await;
        let (mut client, address) = self.remote.connect_to(&self.name).await?;
        let origin =
            Origin { source: Source::Mcp, label: state.label.clone(), folder: working_folder() };
        let written =
            write::report(&mut client, ReportCard::new(&address, arguments, origin)).await?;
        *state = State {
            label: state.label.take().filter(|_| written.card.is_none()),
            implicit_run_id: written.implicit_run_id,
        };
        Ok(written.card)
    }

    async fn end_implicit_run(&self) -> Result<()> {
        let Some(run_id) = self.state.lock().await.implicit_run_id.take() else { return Ok(()) };
        let (mut client, address) = self.remote.connect_to(&self.name).await?;
        client
            .call(ReportRun {
                if_active: Some(true),
                ..ReportRun::new(&address, &run_id, ReportedState::Done)
            })
            .await?;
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

    async fn write(&self, arguments: Arguments, _: &CallContext) -> Result<Option<Card>, String> {
        self.report(arguments).await.map_err(|error| format!("{error:#}"))
    }
}
