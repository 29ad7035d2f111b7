//! The command line. Commands are clients of a gateway; `doctor` and `tasks` also work without one.

mod alerts;
mod call;
mod card;
mod chat;
mod config_file;
mod connect;
mod cron;
mod demo;
mod doctor;
mod follow;
mod hook;
mod inbox;
mod log;
mod mcp;
mod model;
mod output;
mod pair;
mod pipeline;
mod remote;
mod request;
mod run;
mod serve;
mod sessions;
mod signals;
mod status;
mod stop;
mod tasks;
mod token;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use headway_companion::script::monitor;
use headway_model::text::one_line;
use headway_model::wire::methods::ReloadConfig;

use self::log::LogFormat;
use self::remote::Remote;

/// Shows what AI agents are doing without making anyone read a transcript.
#[derive(Parser)]
#[command(name = "headway", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    remote: Remote,
    /// How to write the log on stderr
    #[arg(
        long,
        global = true,
        value_enum,
        value_name = "FORMAT",
        default_value = "text",
        hide_short_help = true
    )]
    log_format: LogFormat,
}

#[derive(Subcommand)]
enum Command {
    /// Run the gateway and its web UI
    Serve(serve::Serve),
    /// Serve a made-up day of work to click through; it touches none of your state
    Demo(demo::Demo),
    /// Show the conversations of Claude Code, Codex, opencode, Gemini CLI, Copilot CLI or Cursor
    Connect(connect::Connect),
    /// Set up a model for the built-in agent
    #[command(subcommand)]
    Model(model::ModelCommand),
    /// Have the running gateway read headway.toml again
    Reload,
    /// Write, read and watch a session's progress card
    #[command(subcommand)]
    Card(card::CardCommand),
    /// List the open requests, and in a terminal answer them
    Inbox(inbox::Inbox),
    /// Send a message to an agent; of the built-in one, stream the reply and the card
    Chat(chat::ChatCommand),
    /// Stop an agent's turn
    Stop(stop::Stop),
    /// Be told when any session needs you, fails or finishes
    Alerts(alerts::Alerts),
    /// Show a QR code that signs a phone in
    Pair(pair::Pair),
    /// List the sessions, with those that need you first
    Status(status::Status),
    /// Delete old sessions
    #[command(subcommand)]
    Sessions(sessions::SessionsCommand),
    /// Run a command, and show its state, its progress and the end of its output
    Run(run::Run),
    #[command(name = monitor::COMMAND, hide = true)]
    LeadTerminal {
        #[arg(required = true, last = true)]
        command: Vec<std::ffi::OsString>,
    },
    /// Mirror a session's card to Telegram, Slack or Discord
    Follow(follow::FollowCommand),
    /// Serve the progress_card tool to an agent, over MCP on stdio
    Mcp(mcp::Mcp),
    /// Report a coding agent's hook event, read from stdin
    Hook(hook::Hook),
    /// Watch the coding agents on this machine; their first hook starts this
    Companion {
        /// Add each sign of a client to this file, prompts and tool calls included
        #[arg(long, value_name = "FILE")]
        record: Option<std::path::PathBuf>,
    },
    /// List, inspect, cancel and audit tasks and flows
    Tasks(tasks::Tasks),
    /// Check, run and resume pipelines
    #[command(subcommand)]
    Pipeline(pipeline::PipelineCommand),
    /// Schedule messages, commands and pipelines
    Cron(cron::Cron),
    /// Check the config, the database, the models and the coding agents, and import OpenClaw's flows and tasks
    Doctor(doctor::Doctor),
    /// Copy the SQLite store to a new file, also while the gateway runs
    Backup { file: std::path::PathBuf },
    /// Copy the SQLite store into an empty PostgreSQL database, while no gateway runs
    Migrate {
        /// The database's postgres:// URL
        #[arg(long, value_name = "URL")]
        to: String,
    },
    /// Create, list, limit and revoke tokens
    #[command(subcommand)]
    Token(token::TokenCommand),
    /// Call any gateway method and print its payload
    Call(call::Call),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // The exit code of a usage error would make a coding agent block the user's prompt.
        Err(error) if std::env::args_os().nth(1).is_some_and(|command| command == "hook") => {
            _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    let is_closed_pipe = |error: &anyhow::Error| {
        error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    };
    let log_format = cli.log_format;
    log_format.start();
    match start(cli) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            log_format.report_fatal(&error);
            ExitCode::FAILURE
        }
    }
}

fn start(cli: Cli) -> Result<ExitCode> {
    let mut runtime = match cli.command {
        Command::Serve(_) | Command::Demo(_) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = runtime.enable_all().build()?;
    let outcome = runtime.block_on(execute(cli));
    // A thread that is blocked on stdin must not keep the process alive.
    runtime.shutdown_background();
    outcome
}

async fn execute(Cli { command, remote, log_format }: Cli) -> Result<ExitCode> {
    match command {
        Command::Run(run) => return run.execute(&remote).await,
        Command::LeadTerminal { command } => monitor::lead(&command)?,
        Command::Serve(serve) => serve.execute(&remote, log_format).await?,
        Command::Demo(demo) => demo.execute().await?,
        Command::Doctor(doctor) => return doctor.execute(&remote).await,
        Command::Tasks(tasks) => tasks.execute(&remote).await?,
        Command::Connect(connect) => connect.execute(&remote)?,
        Command::Model(model) => model.execute(&remote).await?,
        Command::Reload => {
            let reloaded = remote.connect().await?.call(ReloadConfig {}).await?;
            output::print(&one_line(&reloaded.to_string()))?;
        }
        Command::Hook(hook) => hook.execute(&remote).await,
        Command::Companion { record } => {
            let stop = signals::stop_request()?;
            headway_companion::service::serve(remote.state_dir()?, record.as_deref(), stop).await?
        }
        Command::Follow(follow) => follow.execute(&remote).await?,
        Command::Pipeline(pipeline) => return pipeline.execute(&remote).await,
        Command::Cron(cron) => return cron.execute(&remote).await,
        Command::Migrate { to } => {
            let done =
                headway_gateway::ops::migrate::to_postgres(&remote.state_dir()?, &to).await?;
            output::print(&one_line(&done))?;
        }
        Command::Backup { file } => {
            headway_gateway::ops::backup::write(&remote.state_dir()?, remote.database_url(), &file)
                .await?;
            output::print(&one_line(&format!("Wrote {}", file.display())))?;
        }
        Command::Card(card) => card.execute(&remote).await?,
        Command::Chat(chat) => chat.execute(&remote).await?,
        Command::Inbox(inbox) => inbox.execute(&remote).await?,
        Command::Stop(stop) => stop.execute(&remote).await?,
        Command::Alerts(alerts) => alerts.execute(&remote).await?,
        Command::Pair(pair) => pair.execute(&remote).await?,
        Command::Status(status) => status.execute(&remote).await?,
        Command::Sessions(sessions) => sessions.execute(&remote).await?,
        Command::Mcp(mcp) => mcp.execute(remote).await?,
        Command::Token(token) => token.execute(&remote).await?,
        Command::Call(call) => call.execute(&remote).await?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "headway", &mut script);
            output::print(String::from_utf8(script)?.trim_end())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
