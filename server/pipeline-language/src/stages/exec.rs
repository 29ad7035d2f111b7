//! The stage that runs a command.

use super::Order;
use super::options::{Fault, Options};
use crate::Json;

pub struct Exec {
    pub command: Command,
    stdin: Option<Encoding>,
    gives_json: bool,
}

pub enum Command {
    Shell(String),
    Program(String, Vec<String>),
}

#[derive(Clone, Copy)]
enum Encoding {
    Raw,
    Json,
    JsonLines,
}

pub(super) fn read(options: &Options) -> Result<Order, Fault> {
    let mut words = options.words()?.into_iter();
    let is_shell = options.is_on("shell")?;
    let command = match (options.text("shell")?.filter(|_| is_shell), words.next()) {
        (Some(line), _) => Command::Shell(line),
        (None, Some(line))
            if is_shell || (words.len() == 0 && line.contains(char::is_whitespace)) =>
        {
            Command::Shell(line)
        }
        (None, Some(program)) => Command::Program(program, words.collect()),
        (None, None) => return Err("it needs a command".to_owned().into()),
    };
    let stdin = options.read("stdin", |word| match word.to_lowercase().as_str() {
        "raw" => Ok(Encoding::Raw),
        "json" => Ok(Encoding::Json),
        "jsonl" => Ok(Encoding::JsonLines),
        _ => Err(format!("{word:?} is not raw, json or jsonl")),
    })?;
    Ok(Order::Exec(Exec { command, stdin, gives_json: options.is_on("json")? }))
}

impl Exec {
    pub fn input(&self, items: Vec<Json>) -> Option<String> {
        Some(match self.stdin? {
            Encoding::Raw => Vec::from_iter(items.iter().map(Json::to_line)).join("\n"),
            Encoding::JsonLines => items.iter().map(|item| item.encode() + "\n").collect(),
            Encoding::Json => Json::Array(items).encode(),
        })
    }

    pub fn items(&self, stdout: &str) -> Result<Vec<Json>, String> {
        match self.gives_json {
            true if stdout.trim().is_empty() => Ok(vec![Json::Null]),
            true => Json::parse(stdout)
                .map(Json::into_items)
                .ok_or("exec --json: the output is not JSON".to_owned()),
            false => Ok(stdout
                .lines()
                .filter(|it| !it.is_empty())
                .map(|it| Json::Text(it.to_owned()))
                .collect()),
        }
    }
}
