//! The built-in stages of a `pipeline` step.

mod exec;
mod filters;
mod model;
mod options;
mod person;
mod predicate;
mod reshape;
mod state;
mod table;
mod template;
#[cfg(test)]
mod tests;
mod words;

use headway_model::flow::StepResult;

pub use self::exec::{Command, Exec};
pub use self::model::{AgentTurn, Ask};
use self::options::{Fault, Options, Written};
pub use self::person::{Consent, Question};
pub use self::reshape::Reshape;
pub use self::state::StateKey;
use crate::provenance::{self, OnStale};
use crate::values::MAX_FILLED_BYTES;
use crate::{Json, Values};

const MAX_STAGES: usize = 64;

/// A stage with its references filled in.
pub enum Order {
    Reshape(Reshape),
    /// A template whose text is in this file.
    TemplateFile(String),
    /// It takes the items, and adds to the step's output.
    Print(fn(&[Json]) -> Result<String, String>),
    Exec(Exec),
    GetState(StateKey),
    SetState(StateKey),
    DiffLast(StateKey),
    Ask(Question),
    Approve(Consent),
    Invoke {
        ask: Ask,
        retries: u32,
        keeps_provenance: bool,
    },
    Task(Ask),
    Agent(AgentTurn),
    Provenance(provenance::Rule),
}

#[derive(Default)]
pub struct Stages {
    pub text: String,
    pub list: Vec<Stage>,
}

/// Its options may still hold references.
pub struct Stage {
    kind: &'static Kind,
    written: Written,
}

struct Kind {
    name: &'static str,
    nature: Nature,
    /// With blanks between them.
    options: &'static str,
    /// How many of the words that are no option it reads.
    words: usize,
    read: Reader,
}

type Reader = fn(&Options) -> Result<Order, Fault>;

#[derive(Clone, Copy, PartialEq)]
enum Nature {
    Pure,
    /// It has no effect either, but takes only items with their sources.
    Checks,
    Stores,
    AsksPerson,
    AsksModel,
    /// It starts a command or an agent.
    Acts,
}

const ALL: usize = usize::MAX;
const INVOKE_OPTIONS: &str = "prompt provider model output-schema max-validation-retries keep-provenance timeout-ms temperature max-output-tokens disable-cache refresh";

const fn kind(
    name: &'static str,
    nature: Nature,
    options: &'static str,
    words: usize,
    read: Reader,
) -> Kind {
    Kind { name, nature, options, words, read }
}

static KINDS: [Kind; 22] = [
    kind("exec", Nature::Acts, "json shell stdin", ALL, exec::read),
    kind("where", Nature::Pure, "", 1, reshape::filter),
    kind("pick", Nature::Pure, "", 1, reshape::pick),
    kind("head", Nature::Pure, "n", 0, reshape::head),
    kind("map", Nature::Pure, "wrap unwrap", ALL, reshape::map),
    kind("sort", Nature::Pure, "key desc", 0, reshape::sort),
    kind("dedupe", Nature::Pure, "key", 0, reshape::dedupe),
    kind("groupBy", Nature::Pure, "key", 0, reshape::group_by),
    kind("template", Nature::Pure, "text file", ALL, reshape::template),
    kind("json", Nature::Pure, "", 0, |_| {
        Ok(Order::Print(|items| Ok(Json::Array(items.to_vec()).pretty() + "\n")))
    }),
    kind("table", Nature::Pure, "", 0, |_| Ok(Order::Print(table::render))),
    kind("state.get", Nature::Pure, "", 1, state::get),
    kind("state.set", Nature::Stores, "", 1, state::set),
    kind("diff.last", Nature::Stores, "key", 1, state::diff),
    kind(
        "ask",
        Nature::AsksPerson,
        "prompt schema subject-from-stdin subjectFromStdin emit",
        0,
        person::question,
    ),
    kind(
        "approve",
        Nature::AsksPerson,
        "prompt preview-from-stdin previewFromStdin limit preview-limit emit",
        0,
        person::consent,
    ),
    kind(
        "openclaw.agent",
        Nature::Acts,
        "agent prompt message session-key sessionKey session-id sessionId timeout local",
        ALL,
        model::agent_turn,
    ),
    kind("llm.invoke", Nature::AsksModel, INVOKE_OPTIONS, ALL, model::invoke),
    kind("llm_task.invoke", Nature::AsksModel, INVOKE_OPTIONS, ALL, model::invoke),
    kind("openclaw.invoke", Nature::AsksModel, "tool action args-json", 0, model::task),
    kind("clawd.invoke", Nature::AsksModel, "tool action args-json", 0, model::task),
    kind("provenance.check", Nature::Checks, "max-age on-stale", 0, provenance_rule),
];

/// How much a stage may still add to its items.
struct Room(usize);

impl Stages {
    pub fn parse(text: String) -> Result<Self, String> {
        let stages = words::split(&text)?;
        if stages.len() > MAX_STAGES {
            return Err(format!("a pipeline has at most {MAX_STAGES} stages"));
        }
        Ok(Self { list: stages.into_iter().map(Stage::parse).collect::<Result<_, _>>()?, text })
    }

    /// The items that the step's `stdin` gives. Only a model or a check reads text as JSON.
    pub fn items(&self, input: Option<Json>) -> Vec<Json> {
        let reads_json = self
            .list
            .first()
            .is_some_and(|it| matches!(it.kind.nature, Nature::AsksModel | Nature::Checks));
        match input {
            Some(Json::Text(text)) if reads_json => {
                crate::Results::new("", StepResult::printed(text)).items()
            }
            input => input.map_or_else(Vec::new, Json::into_items),
        }
    }

    /// The step's result, from the items that are left and what `json` and `table` printed.
    pub fn result(&self, items: Vec<Json>, printed: String) -> StepResult {
        if self.list.last().is_some_and(|stage| stage.kind.nature == Nature::Checks) {
            return StepResult::printed(Json::Array(items).encode());
        }
        let texts: Option<Vec<_>> = items.iter().map(Json::as_str).collect();
        match texts.map(|texts| texts.join("\n")) {
            _ if items.is_empty() => StepResult::printed(printed),
            _ if !printed.is_empty() => Json::gathered(items).into_result(printed),
            Some(lines) => Json::gathered(items).into_result(lines),
            None => {
                let value = Json::gathered(items);
                let stdout = value.to_text();
                value.into_result(stdout)
            }
        }
    }

    pub(crate) fn have_no_effect(&self) -> bool {
        !self.any(&[Nature::Acts, Nature::AsksModel])
    }

    pub fn call_an_agent(&self) -> bool {
        self.list.iter().any(|stage| stage.kind.name == "openclaw.agent")
    }

    pub(crate) fn ask_a_person(&self) -> bool {
        self.any(&[Nature::AsksPerson])
    }

    /// Whether what is pasted into them could choose a command, an agent's task or a file.
    pub(crate) fn reach_outside(&self) -> bool {
        self.any(&[Nature::Acts])
            || self.list.iter().any(|it| it.written.options.contains_key("file"))
    }

    fn any(&self, natures: &[Nature]) -> bool {
        self.list.iter().any(|stage| natures.contains(&stage.kind.nature))
    }

    /// What Lobster passes over in silence, and so do we when it runs.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        self.list.iter().flat_map(|stage| {
            let name = stage.kind.name;
            let advice = if name == "exec" { "; to pass it on, use --shell" } else { "" };
            let options = stage
                .unknown_options()
                .map(move |option| format!("{name} ignores --{option}{advice}"));
            let words = stage.written.words.iter().skip(stage.kind.words);
            options.chain(words.map(move |word| format!("{name} ignores {:?}", word.written())))
        })
    }
}

impl Stage {
    fn parse(words: Vec<words::Word>) -> Result<Self, String> {
        let mut words = words.into_iter();
        let name = words.next().ok_or("the pipeline has an empty stage")?.written();
        let kind = KINDS.iter().find(|kind| kind.name == name).ok_or_else(|| {
            let names = Vec::from_iter(KINDS.iter().map(|kind| kind.name)).join(", ");
            format!("the stage {name} is not supported; there are {names}")
        })?;
        let stage = Self { kind, written: Written::read(&name, words) };
        if let Some(option) = stage
            .unknown_options()
            .next()
            .filter(|_| matches!(kind.nature, Nature::AsksModel | Nature::Checks))
        {
            return Err(format!("{name} does not support --{option}"));
        }
        let is_known_later =
            |option: Option<&str>| match option.and_then(|it| stage.written.options.get(it)) {
                Some(value) => {
                    option != Some("tool") && value.as_ref().is_some_and(words::Word::has_reference)
                }
                None => {
                    stage
                        .written
                        .words
                        .iter()
                        .chain(stage.written.options.values().flatten())
                        .any(words::Word::has_reference)
                        && option.is_none()
                }
            };
        match stage.read(&Values::default()) {
            Err(fault) if !is_known_later(fault.0) => Err(stage.explain(fault)),
            _ => Ok(stage),
        }
    }

    pub fn order(&self, values: &Values) -> Result<Order, String> {
        self.read(values).map_err(|fault| self.explain(fault))
    }

    fn read(&self, values: &Values) -> Result<Order, Fault> {
        (self.kind.read)(&Options { written: &self.written, values })
    }

    fn explain(&self, Fault(option, fault): Fault) -> String {
        format!(
            "{}{}: {fault}",
            self.kind.name,
            option.map(|it| format!(" --{it}")).unwrap_or_default()
        )
    }

    fn unknown_options(&self) -> impl Iterator<Item = &String> {
        self.written
            .options
            .keys()
            .filter(|name| self.kind.options.split_whitespace().all(|known| known != *name))
    }
}

fn provenance_rule(options: &Options) -> Result<Order, Fault> {
    Ok(Order::Provenance(provenance::Rule {
        max_age: options
            .required("max-age", |text| Ok(headway_model::time::parse_duration(text)?))?,
        on_stale: options.read("on-stale", OnStale::parse)?.unwrap_or(OnStale::Reject),
    }))
}

impl Room {
    fn take(&mut self, bytes: usize) -> Result<(), String> {
        let left = self.0.checked_sub(bytes);
        left.map(|left| self.0 = left)
            .ok_or_else(|| format!("a stage makes more than {MAX_FILLED_BYTES} bytes"))
    }
}

impl Default for Room {
    fn default() -> Self {
        Self(MAX_FILLED_BYTES)
    }
}
