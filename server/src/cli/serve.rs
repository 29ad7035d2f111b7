//! `headway serve`.

use std::io::IsTerminal;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::pin::pin;

use anyhow::Result;
use clap::Args;
use futures::StreamExt;
use futures::future::select;
use headway_client::DEFAULT_PORT;
use headway_companion::hook;
use headway_companion::service::has_saved_conversations;
use headway_gateway::config::Config;
use headway_gateway::{Options, Server};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};

use super::log::LogFormat;
use super::remote::{Remote, token_from_environment};
use super::{output, signals};
use crate::web;

const ESCAPED_IN_LINK: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

#[derive(Args)]
pub struct Serve {
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,
    /// The IP address to listen on
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDR")]
    bind: IpAddr,
    /// The config file [default: headway.toml in the state directory, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// Wherever its output goes.
fn has_terminal() -> bool {
    std::fs::File::open("/dev/tty").is_ok()
}

impl Serve {
    pub async fn execute(self, remote: &Remote, log_format: LogFormat) -> Result<()> {
        let state_dir = remote.state_dir()?;
        let is_nohup = signals::is_ignored(Signal::HUP);
        let config = Config::find(self.config.as_deref(), &state_dir)?;
        // Each reader holds a file descriptor, and the usual soft limit is 1,024.
        let limit = getrlimit(Resource::Nofile);
        _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });

        let (stop, mut hangups) = (signals::stop_request()?, signals::catch(&[Signal::HUP])?);
        let ends_with_terminal = has_terminal() && !is_nohup;
        let address = SocketAddr::new(self.bind, self.port);
        let options = Options {
            address,
            state_dir: state_dir.clone(),
            config,
            database_url: remote.database_url().map(str::to_owned),
            owner_token: token_from_environment(),
        };
        let server = Server::start(options).await?;
        let (url, token) =
            (server.url(), utf8_percent_encode(server.owner_token(), ESCAPED_IN_LINK));
        // Whoever gave the token has it already, and a service's output ends up in a log.
        let is_shown = token_from_environment().is_none() || std::io::stdout().is_terminal();
        let sign_in =
            if is_shown { format!("#token={token}") } else { " (with HEADWAY_TOKEN)".to_owned() };
        output::print(&format!("Headway is listening on {url}\nSign in: {url}/{sign_in}"))?;
        if log_format == LogFormat::Json {
            tracing::info!(url, "listening");
        }
        if has_saved_conversations(&state_dir) {
            // It left while the gateway was away, with reports to deliver.
            _ = hook::start(&state_dir);
        }
        let reload = server.reloader();
        let reloading = async {
            // The same signal says that the terminal has closed, which then is none any more.
            while hangups.next().await.is_some() && (!ends_with_terminal || has_terminal()) {
                match reload().await {
                    Ok(reloaded) => tracing::warn!("{reloaded}"),
                    Err(refusal) => tracing::error!("{refusal}"),
                }
            }
        };
        server.run(web::router(), async { _ = select(pin!(stop), pin!(reloading)).await }).await
    }
}
