//! The coding agents that people run themselves. Each file holds all that is particular to one.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
pub mod setup;
mod shared_hooks;
mod tools;

use std::path::PathBuf;

use anyhow::Result;
use headway_model::outside::{Event, Opening, Tracker};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::setup::{Launch, Setup};
pub use self::tools::is_card_tool;

/// The field that is true in a hook's event of which something was left out.
pub const CUT_MARK: &str = "headway_is_cut";

pub const CLIENTS: [&Client; 6] = [
    &claude::CLIENT,
    &codex::CLIENT,
    &opencode::CLIENT,
    &gemini::CLIENT,
    &copilot::CLIENT,
    &cursor::CLIENT,
];

pub struct Client {
    pub name: &'static str,
    pub title: &'static str,
    /// It is installed if one of these is on the PATH.
    pub programs: &'static [&'static str],
    pub setup: fn(&Launch) -> Result<Setup>,
    /// Runs in the hook, with the client's environment. `None` if the event is another client's.
    pub heading: fn(&Value) -> Option<Heading>,
    pub read: fn(&Sign, &Context) -> Vec<Event>,
    /// What its hook prints, given any words for the agent.
    pub answer: fn(&Value, Option<&str>) -> Option<Value>,
    /// A line of its transcript is read only if it holds one of these.
    pub transcript_words: &'static [&'static str],
    /// Gives its MCP server the id of the conversation in which that was started.
    pub conversation_variable: Option<&'static str>,
    /// Stands for its activity while it works, if that may not be what it does.
    pub doubt: Option<&'static str>,
}

/// Where a hook event belongs, and what else is to be done about it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Heading {
    pub conversation: String,
    pub folder: Option<String>,
    /// The client's process, if it says.
    pub pid: Option<u32>,
    pub milestone: Option<Milestone>,
    pub opening: Option<Opening>,
    /// Absent in a subagent's event.
    pub sources: Option<Sources>,
    /// A SQLite file whose `todos` may have changed.
    pub todo_database: Option<PathBuf>,
    /// Its hook could wait for an order without holding anything up.
    pub may_stay: bool,
    pub inbox: Option<Inbox>,
}

/// A socket on which a client takes messages. It is never saved.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inbox {
    pub socket: PathBuf,
    pub token: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Milestone {
    Opened,
    /// In place of the one that its process was in.
    Switched,
    /// Likewise, but that one works on if it is at work.
    OpenedBeside,
    OpenedByClear,
    Cleared,
}

/// What tells of a conversation besides its hooks. None of it is a documented interface.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sources {
    /// Holds `<pid>.json` for each of the client's processes.
    pub status_folder: Option<PathBuf>,
    pub transcript: Option<PathBuf>,
    pub daemon_socket: Option<PathBuf>,
    /// Only its child processes show that a command was allowed, or runs on in the background.
    pub watches_commands: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Sign {
    Hook(Value),
    /// From a status file, a daemon or a database. Null once that is gone.
    Status(Value),
    Transcript(Value),
    TranscriptRewritten,
    CommandStarted(String),
    /// The commands that still run after the turn has ended.
    Shells(Vec<String>),
    ProcessEnded,
}

pub struct Context<'a> {
    pub conversation: &'a str,
    pub folder: &'a str,
    pub tracker: &'a Tracker,
}

impl Client {
    pub fn named(name: &str) -> Option<&'static Self> {
        CLIENTS.into_iter().find(|client| client.name.eq_ignore_ascii_case(name))
    }

    pub fn is_on_path(&self) -> bool {
        let has_program =
            |folder: PathBuf| self.programs.iter().any(|it| folder.join(it).is_file());
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(has_program)
    }

    /// The name of the session that follows one of its conversations.
    pub fn session(&self, conversation: &str) -> String {
        format!("{}:{conversation}", self.name)
    }

    pub fn events(&self, sign: &Sign, context: &Context) -> Vec<Event> {
        match sign {
            Sign::ProcessEnded => vec![Event::Gone],
            Sign::CommandStarted(command) => vec![Event::CommandStarted(command.clone())],
            Sign::Shells(commands) => vec![Event::Shells(commands.clone())],
            // A transcript may be written so late that the next job has begun.
            Sign::Transcript(line)
                if time_of(line).is_some_and(|at| Some(at) < context.tracker.job_start()) =>
            {
                Vec::new()
            }
            Sign::Hook(hook) if hook[CUT_MARK] == true => {
                let mut events = (self.read)(sign, context);
                for event in &mut events {
                    if let Event::Asked(dialog) = event {
                        dialog.requests.iter_mut().for_each(|request| request.is_cut = true);
                    }
                }
                events
            }
            sign => (self.read)(sign, context),
        }
    }
}

fn time_of(line: &Value) -> Option<headway_model::Millis> {
    Some(line["timestamp"].as_str()?.parse::<jiff::Timestamp>().ok()?.as_millisecond())
}

/// A field's text, unless it is empty or no text.
fn text(field: &Value) -> Option<String> {
    field.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// A field's text, to match on.
pub(crate) fn word(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

pub(crate) fn items(field: &Value) -> impl Iterator<Item = &Value> {
    field.as_array().into_iter().flatten()
}
