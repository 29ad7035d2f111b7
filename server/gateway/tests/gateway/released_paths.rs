//! The Rust paths that a release exported. This stops compiling when one of them is gone.
#![expect(unused_imports, reason = "naming them is the test")]

use headway_gateway::access::Caller;
use headway_gateway::backup::write;
use headway_gateway::client::Client;
use headway_gateway::clock::{duration, now};
use headway_gateway::config::{
    Acp, Agent, Api, Cards, ChannelConfig, Config, Exec, LineLimits, ModelName, Network, Origin,
    Provider, Runs, StreamingMode, Tools,
};
use headway_gateway::doctor::{Check, Examination, Status};
use headway_gateway::health::snapshot;
use headway_gateway::http::{Bearer, Refused, SignInCookie, Site};
use headway_gateway::mcp::{CallContext, CardServer, CardSink, codex_session};
use headway_gateway::pipelines::{Checked, Diagnostic, Severity, check_file};
use headway_gateway::renderers::pair;
use headway_gateway::rpc::{Served, call};
use headway_gateway::state_dir::StateDir;
use headway_gateway::text_file::read;
use headway_gateway::{Gateway, HOSTED_VARIABLE, Offline, Options, Server};
use headway_model::channel::{Chat, Destination};
use headway_model::wire::methods::MAX_LEDGER_PAGE;

const _: fn(&Chat) -> String = Chat::lane;
const _: fn(&Destination) -> String = Destination::lane;
