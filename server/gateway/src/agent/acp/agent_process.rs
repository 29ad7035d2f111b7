//! One agent process, with the one conversation that it holds for us.

use std::path::PathBuf;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{
    Agent, ByteStreams, Client, JsonRpcRequest, UntypedMessage, on_receive_notification,
    on_receive_request,
};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join, maybe_done};
use headway_model::text::one_line;
use headway_model::wire::Error;
use serde_json::Value;
use tokio::process::Child;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, info_span};

use super::card_call;
use crate::config::{self, Acp};
use crate::runtime::process::{self, Ending, Excerpt, Finished, HOSTED_VARIABLE};
use crate::runtime::process_group::Group;
use crate::sessions::TurnWriter;

const WAITING_EVENTS: usize = 256;
const MAX_STDERR_BYTES: usize = 600;
const LAST_WORDS_TIME: Duration = Duration::from_secs(1);
/// Without it, Codex's adapter drops our MCP server for the one that `headway connect` named alike.
const CODEX_TAKES_OUR_SERVER: &str = "DISABLE_MCP_CONFIG_FILTERING";

pub struct AgentProcess {
    pub connection: ConnectionTo<Agent>,
    pub events: mpsc::Receiver<Event>,
    /// Resolves to the reason once the process is gone.
    pub gone: Shared<BoxFuture<'static, Error>>,
    pub session_id: String,
    pub folder: PathBuf,
    /// What the agent calls itself.
    pub name: String,
    pub has_card_server: bool,
    /// Those that it was started with.
    pub settings: &'static config::Agent,
}

pub enum Event {
    /// Untyped, since agents send statuses that the protocol's types refuse.
    Update(Value),
    /// Dropping the sender answers that the request was cancelled.
    Permission(Box<RequestPermissionRequest>, oneshot::Sender<PermissionOptionId>),
}

impl AgentProcess {
    /// Starts the agent, and continues the conversation `earlier` if it can.
    pub async fn open(
        writer: &TurnWriter,
        settings: &'static config::Agent,
        earlier: Option<&str>,
    ) -> Result<Self, Error> {
        let mut agent = Self::spawn(writer, settings).await?;
        let hello = InitializeRequest::new(ProtocolVersion::V1)
            .client_info(Implementation::new("headway", env!("CARGO_PKG_VERSION")));
        let greeting = agent.request(hello).await?;
        let able = greeting.agent_capabilities;
        agent.name = greeting.agent_info.map(|info| info.name).unwrap_or_default();
        let (folder, servers) = (agent.folder.clone(), Vec::from_iter(card_server(writer)));
        agent.has_card_server = !servers.is_empty();
        let continued = match earlier.map(str::to_owned) {
            Some(id) if able.session_capabilities.resume.is_some() => agent
                .request(
                    ResumeSessionRequest::new(id.clone(), &folder).mcp_servers(servers.clone()),
                )
                .await
                .ok()
                .map(|_| id),
            Some(id) if able.load_session => agent
                .request(LoadSessionRequest::new(id.clone(), &folder).mcp_servers(servers.clone()))
                .await
                .ok()
                .map(|_| id),
            _ => None,
        };
        agent.session_id = match continued {
            Some(id) => id,
            None => agent
                .request(NewSessionRequest::new(folder).mcp_servers(servers))
                .await?
                .session_id
                .to_string(),
        };
        Ok(agent)
    }

    /// What the agent said outside a turn, such as replayed history, must write nothing.
    pub fn forget_events(&mut self) {
        while self.events.try_recv().is_ok() {}
    }

    pub fn is_alive(&self) -> bool {
        self.gone.clone().now_or_never().is_none()
    }

    /// The answer, or why there is none.
    pub fn send<R: JsonRpcRequest>(
        &self,
        request: R,
    ) -> impl Future<Output = Result<R::Response, Error>> + use<R> {
        let (answer, gone) = (self.connection.send_request(request), self.gone.clone());
        async move {
            let refusal = tokio::select! {
                biased;
                answer = answer.block_task() => match answer {
                    Ok(response) => return Ok(response),
                    Err(error) => Error::invalid(format!("The agent answered with an error: {error}")),
                },
                reason = gone.clone() => return Err(reason),
            };
            // A crash first shows as a broken connection, and its cause says more.
            Err(timeout(2 * LAST_WORDS_TIME, gone).await.unwrap_or(refusal))
        }
    }

    async fn request<R: JsonRpcRequest>(&mut self, request: R) -> Result<R::Response, Error> {
        let mut answer = pin!(self.send(request));
        loop {
            tokio::select! {
                answer = &mut answer => return answer,
                Some(_) = self.events.recv() => {}
            }
        }
    }

    async fn spawn(writer: &TurnWriter, settings: &'static config::Agent) -> Result<Self, Error> {
        let not_hosted =
            || Error::invalid("The agent is no longer hosted over ACP; send the message again.");
        let Acp { command: argv, env } = settings.acp.as_ref().ok_or_else(not_hosted)?;
        let cannot = |error| {
            Error::invalid(format!(
                "Cannot start the agent {:?}: {error}. Check acp.command and workspace.",
                argv[0]
            ))
        };
        let folder =
            settings.workspace.clone().map_or_else(std::env::current_dir, Ok).map_err(cannot)?;
        let mut command = process::command(&writer.gateway.config, &argv[0]);
        command.args(&argv[1..]).current_dir(&folder).env(HOSTED_VARIABLE, "1");
        if std::env::var_os(CODEX_TAKES_OUR_SERVER).is_none() {
            command.env(CODEX_TAKES_OUR_SERVER, "true");
        }
        command.envs(env.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        let (group, child) = Group::spawn(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()),
        )
        .map_err(cannot)?;
        let ((events_in, events), (connected, connection)) =
            (mpsc::channel(WAITING_EVENTS), oneshot::channel());
        let life = live(group, child, events_in, connected)
            .instrument(info_span!(parent: None, "acp_process"));
        let life = AbortOnDropHandle::new(tokio::spawn(life));
        let gone = life
            .map(|reason| {
                Error::invalid(format!("The agent's process ended. {}", reason.unwrap_or_default()))
            })
            .boxed()
            .shared();
        match connection.await {
            Ok(connection) => Ok(Self {
                connection,
                events,
                gone,
                session_id: String::new(),
                folder,
                name: String::new(),
                has_card_server: false,
                settings,
            }),
            Err(_) => Err(gone.await),
        }
    }
}

/// Speaks with the process for as long as it lives, and says how it ended.
async fn live(
    group: Group,
    mut child: Child,
    events: mpsc::Sender<Event>,
    connected: oneshot::Sender<ConnectionTo<Agent>>,
) -> String {
    let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
    let requests = events.clone();
    let talk = Client
        .v1()
        .on_receive_notification(
            async move |mut notice: UntypedMessage, _: ConnectionTo<Agent>| {
                if let Some(update) =
                    notice.params.get_mut("update").filter(|_| notice.method == "session/update")
                {
                    _ = events.send(Event::Update(update.take())).await;
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest,
                        responder,
                        connection: ConnectionTo<Agent>| {
                let (choose, choice) = oneshot::channel();
                _ = requests.send(Event::Permission(Box::new(request), choose)).await;
                connection.spawn(async move {
                    let selected =
                        |id| RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(id));
                    responder.respond(RequestPermissionResponse::new(
                        choice.await.map_or(RequestPermissionOutcome::Cancelled, selected),
                    ))
                })
            },
            on_receive_request!(),
        )
        .connect_with(
            ByteStreams::new(stdin.compat_write(), stdout.compat()),
            async move |connection: ConnectionTo<Agent>| {
                _ = connected.send(connection);
                std::future::pending::<agent_client_protocol::Result<()>>().await
            },
        );
    let mut stderr = Excerpt::new(MAX_STDERR_BYTES);
    let status = {
        let mut streams = pin!(maybe_done(stderr.collect(child.stderr.take(), None)));
        let status = tokio::select! {
            status = child.wait() => status.ok(),
            (_, ()) = join(talk, &mut streams) => timeout(LAST_WORDS_TIME, child.wait()).await.ok().and_then(Result::ok),
        };
        group.end(Duration::ZERO).await;
        _ = timeout(LAST_WORDS_TIME, streams).await;
        status
    };
    let stderr = one_line(&stderr.text());
    let failure = status.and_then(|status| {
        Finished {
            ending: Ending::Exited(status),
            stdout: String::new(),
            is_stdout_altered: false,
            stderr: stderr.clone(),
        }
        .failure()
    });
    failure.unwrap_or(stderr)
}

/// Our own `headway mcp`, which finds address and token in the state directory.
fn card_server(writer: &TurnWriter) -> Option<McpServer> {
    crate::cards::check_tool_is_offered(&writer.gateway, &writer.address).ok()?;
    let (address, state_dir) = (&writer.address, writer.gateway.state_dir.to_str()?);
    let arguments = [
        "mcp",
        "--session",
        address.key(),
        "--agent",
        address.agent_id(),
        "--state-dir",
        state_dir,
    ];
    Some(McpServer::Stdio(
        McpServerStdio::new(card_call::SERVER, std::env::current_exe().ok()?)
            .args(arguments.map(str::to_owned).into()),
    ))
}
