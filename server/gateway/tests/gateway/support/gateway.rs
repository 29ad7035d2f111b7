use headway_gateway::config::Config;
use headway_gateway::{Options, Server};
use headway_system::clock::{Clock, ManualClock};
use headway_system::state_dir::StateDir;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::{KEY, Peer, fresh_database, side_door};

pub const OWNER_TOKEN: &str = "the-owner-token";
pub const TWO_AGENTS: &str = "[agents.main]\n[agents.research]\n";

pub struct TestGateway {
    pub url: String,
    pub state_dir: TempDir,
    config: String,
    clock: Clock,
    pub database_url: Option<String>,
    running: (oneshot::Sender<()>, JoinHandle<anyhow::Result<()>>),
}

/// A gateway with the session `KEY`, and its owner.
pub async fn start() -> (TestGateway, Peer) {
    start_with(TWO_AGENTS).await
}

pub async fn start_with(config: &str) -> (TestGateway, Peer) {
    start_on(fresh_database().await, Clock::SYSTEM, config).await
}

pub async fn start_with_clock(clock: &ManualClock, config: &str) -> (TestGateway, Peer) {
    start_on(fresh_database().await, clock.clock(), config).await
}

pub async fn start_on(
    database_url: Option<String>,
    clock: Clock,
    config: &str,
) -> (TestGateway, Peer) {
    let gateway =
        TestGateway::launch(TempDir::new().unwrap(), config.to_owned(), clock, database_url).await;
    let mut owner = gateway.owner().await;
    owner.ok("sessions.create", json!({ "key": KEY })).await;
    (gateway, owner)
}

impl TestGateway {
    async fn launch(
        state_dir: TempDir,
        config: String,
        clock: Clock,
        database_url: Option<String>,
    ) -> Self {
        let options = Options {
            address: "127.0.0.1:0".parse().unwrap(),
            state_dir: StateDir::locate(Some(state_dir.path().into())).unwrap(),
            config: Config::parse(&config).unwrap(),
            database_url: database_url.clone(),
            owner_token: Some(OWNER_TOKEN.to_owned()),
        };
        let server = Server::start_with_clock(options, clock.clone()).await.unwrap();
        let (url, (stop, stopped)) = (server.url(), oneshot::channel());
        let serving = tokio::spawn(server.run(axum::Router::new(), async { _ = stopped.await }));
        Self { url, state_dir, config, clock, database_url, running: (stop, serving) }
    }

    /// Another gateway on the same database, if that can be shared.
    pub async fn peer(&self) -> Option<Self> {
        let (config, url) = (self.config.clone(), Some(self.database_url.clone()?));
        Some(Self::launch(TempDir::new().unwrap(), config, self.clock.clone(), url).await)
    }

    pub async fn restart(self) -> (Self, Peer) {
        self.restart_after(|| ()).await
    }

    /// `downtime` happens while no gateway runs.
    pub async fn restart_after(self, downtime: impl FnOnce()) -> (Self, Peer) {
        let (stop, serving) = self.running;
        stop.send(()).unwrap();
        serving.await.unwrap().unwrap();
        downtime();
        let gateway =
            Self::launch(self.state_dir, self.config, self.clock, self.database_url).await;
        let owner = gateway.owner().await;
        (gateway, owner)
    }

    pub async fn owner(&self) -> Peer {
        Peer::connect(&self.url, OWNER_TOKEN).await
    }

    /// Makes a token from `tokens.create` params.
    pub async fn token(&self, params: Value) -> String {
        self.owner().await.ok("tokens.create", params).await["token"].as_str().unwrap().to_owned()
    }

    pub async fn holder_of(&self, params: Value) -> Peer {
        Peer::connect(&self.url, &self.token(params).await).await
    }

    pub async fn side_door(&self) -> sqlx::AnyConnection {
        side_door(self.database_url.as_deref(), self.state_dir.path()).await
    }

    /// Changes the store behind the gateway's back.
    pub async fn sql(&self, sql: &str) {
        sqlx::raw_sql(sqlx::AssertSqlSafe(sql)).execute(&mut self.side_door().await).await.unwrap();
    }

    /// The status and body of one request, such as `GET /readyz`.
    pub async fn http(&self, request: &str, headers: &[&str], body: &str) -> (u16, String) {
        let address = self.url.trim_start_matches("http://");
        let own_host = format!("Host: {address}");
        let host =
            (!headers.iter().any(|header| header.starts_with("Host"))).then_some(own_host.as_str());
        let headers: String =
            headers.iter().copied().chain(host).map(|header| format!("{header}\r\n")).collect();
        let mut stream = TcpStream::connect(address).await.unwrap();
        let request =
            format!("{request} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }
}
