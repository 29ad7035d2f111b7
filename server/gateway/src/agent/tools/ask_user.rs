//! `ask_user`.

use headway_model::chat::{Request, Resolution};
use headway_model::text::{check_length, is_blank, short_field, strip_invisible};
use headway_model::wire::Error;
use serde::Deserialize;
use serde_json::json;

use super::{Definition, Output, define};
use crate::sessions::TurnWriter;

const MAX_QUESTION_BYTES: usize = 4096;
const MAX_OPTIONS: usize = 12;
const MAX_OPTION_BYTES: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    question: String,
    #[serde(default)]
    options: Vec<String>,
}

pub fn definition() -> Definition {
    define(
        "Ask the user one question and wait for the answer. Use it only for a decision that you cannot make yourself.",
        &["question"],
        json!({
            "question": { "type": "string" },
            "options": { "type": "array", "items": { "type": "string" }, "maxItems": MAX_OPTIONS, "description": "Short answers to choose from." },
        }),
    )
}

pub async fn ask(
    writer: &TurnWriter,
    Arguments { question, options }: Arguments,
) -> Result<Output, Error> {
    check_length("question", &question, MAX_QUESTION_BYTES)?;
    let question = strip_invisible(&question);
    if is_blank(&question) || options.len() > MAX_OPTIONS {
        return Err(Error::invalid(format!("give a question, and at most {MAX_OPTIONS} options")));
    }
    let options = options
        .iter()
        .filter_map(|option| short_field("an option", Some(option), MAX_OPTION_BYTES).transpose());
    let request = Request::question(question, options.collect::<Result<_, _>>()?, false);
    Ok(Output::from(match writer.ask(request).await? {
        Resolution::Answered(answer) => format!("The user answered: {answer}"),
        _ => "The user skipped the question. Go on with your best judgement, or say what you need."
            .to_owned(),
    }))
}
