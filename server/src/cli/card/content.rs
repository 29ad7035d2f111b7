//! The options of `card set` that say what the card holds.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use headway_markdown::split_task_list;
use headway_model::card::tool::Arguments;
use headway_model::card::{Bar, Content, Step, StepStatus};
use headway_model::wire::json;
use headway_system::text_file;
use serde_json::{Value, json};

const STEP_FLAGS: [(&str, StepStatus, &str); 3] = [
    ("done", StepStatus::Completed, "A completed step; steps keep the order they are given in"),
    ("doing", StepStatus::InProgress, "The step in progress"),
    ("todo", StepStatus::Pending, "A step still to do"),
];

#[derive(Args)]
pub struct ContentOptions {
    /// The note, in Markdown
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    markdown: Option<String>,
    /// A bar to lead the note, such as "Files checked=7/20"
    #[arg(long, value_name = "LABEL=N/TOTAL", value_parser = parse_bar)]
    bar: Option<Bar>,
    #[command(flatten)]
    steps: Steps,
    /// The steps as JSON: [{"step": "…", "status": "pending"}]
    #[arg(long, value_name = "JSON", conflicts_with_all = ["done", "doing", "todo"])]
    plan: Option<String>,
    /// The tool's JSON arguments, or Markdown whose task list is the plan; - for stdin
    #[arg(long, value_name = "PATH", conflicts_with_all = ["markdown", "plan", "done", "doing", "todo"])]
    file: Option<PathBuf>,
}

impl ContentOptions {
    pub fn read(self) -> Result<Arguments> {
        let mut arguments = match (&self.file, &self.plan) {
            (Some(path), _) => {
                read_file(path).with_context(|| format!("--file {}", path.display()))?
            }
            (None, Some(plan)) => {
                let plan = json::parse(plan)
                    .and_then(|plan| json::decode::<Arguments>(json!({ "plan": plan })));
                Arguments {
                    markdown: self.markdown,
                    ..plan.map_err(|fault| anyhow!("--plan: {fault}"))?
                }
            }
            (None, None) => Arguments { markdown: self.markdown, plan: Some(self.steps.0) },
        };
        if let Some(bar) = self.bar {
            let parts: Vec<_> = std::iter::once(bar.to_html())
                .chain(arguments.markdown.filter(|note| !note.is_empty()))
                .collect();
            arguments.markdown = Some(parts.join("\n\n"));
        }
        // Scripts pass on coloured tool output.
        for text in arguments
            .markdown
            .iter_mut()
            .chain(arguments.plan.iter_mut().flatten().map(|step| &mut step.step))
        {
            *text = console::strip_ansi_codes(text).into_owned();
        }
        // An empty variable in a script must not wipe the card.
        let content = Content::new(arguments.markdown.clone(), arguments.plan.clone())?;
        ensure!(
            !content.is_empty(),
            "the card has no content; give a note, a bar or steps, or remove it with `headway card clear`"
        );
        Ok(arguments)
    }
}

fn read_file(path: &Path) -> Result<Arguments> {
    let text = if path == Path::new("-") {
        text_file::read(std::io::stdin())?
    } else {
        text_file::read(File::open(path)?)?
    };
    let opening: String = text.chars().filter(|c| !c.is_whitespace()).take(2).collect();
    if opening.starts_with('{')
        || opening == "[{"
        || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    {
        let as_arguments =
            |value: Value| if value.is_array() { json!({ "plan": value }) } else { value };
        return json::parse(&text)
            .map(as_arguments)
            .and_then(json::decode)
            .map_err(|fault| anyhow!("invalid JSON arguments: {fault}"));
    }
    let (steps, note) = split_task_list(&text);
    Ok(Arguments { markdown: Some(note), plan: Some(steps) })
}

fn parse_bar(text: &str) -> Result<Bar, &'static str> {
    let parse = || {
        let (label, amount) = text.rsplit_once('=')?;
        let (value, max) = amount.split_once('/')?;
        let (label, value, max) =
            (label.trim(), value.trim().parse().ok()?, max.trim().parse().ok()?);
        (!label.is_empty()).then(|| Bar::counting(format!("{label} · {value}/{max}"), value, max))
    };
    parse().ok_or("expected a label and two whole numbers, like \"Files checked=7/20\"")
}

/// `--done`, `--doing` and `--todo`, in the order they were given.
struct Steps(Vec<Step>);

impl Args for Steps {
    fn augment_args(command: Command) -> Command {
        command.args(STEP_FLAGS.map(|(flag, _, help)| {
            Arg::new(flag)
                .long(flag)
                .value_name("STEP")
                .help(help)
                .action(ArgAction::Append)
                .allow_hyphen_values(true)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Steps {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut steps = Vec::new();
        for (flag, status, _) in STEP_FLAGS {
            let texts = matches.get_many::<String>(flag).into_iter().flatten();
            let positions = matches.indices_of(flag).into_iter().flatten();
            steps.extend(
                positions
                    .zip(texts)
                    .map(|(position, text)| (position, Step { step: text.clone(), status })),
            );
        }
        steps.sort_by_key(|(position, _)| *position);
        Ok(Self(steps.into_iter().map(|(_, step)| step).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|steps| *self = steps)
    }
}
