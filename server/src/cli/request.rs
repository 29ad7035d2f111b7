//! A request in a terminal: how it reads, and what a typed line means.

use std::time::Duration;

use headway_client::Client;
use headway_model::chat::{Decision, Prompt};
use headway_model::text::reveal_invisible;
use headway_model::wire::Error;
use headway_model::wire::methods::{AnswerQuestion, ResolveApproval};

/// A line that comes sooner was typed for something else than the request that has just appeared.
pub const READING_TIME: Duration = Duration::from_millis(600);

/// All of it, indented, so that its text cannot pass for another request.
pub fn describe(prompt: &Prompt, client_name: Option<&str>) -> String {
    let options = (1..).zip(prompt.ask.options()).map(|(number, it)| format!("\n{number}. {it}"));
    let detail = prompt.detail.iter().map(|detail| format!("\n\n{}", detail.trim_end()));
    let advice = prompt.advice().map(|advice| format!("\n{advice}"));
    let rest: String = options.chain(detail).chain(advice).collect();
    let text = format!("{}:\n{}{rest}", prompt.heading_with_folder(client_name), prompt.ask.text());
    let cut =
        if prompt.is_cut { "\nIt is cut short, so it can only be refused from here." } else { "" };
    reveal_invisible(&text).replace('\n', "\n  ") + cut
}

/// Only a yes allows. Numbers choose options, and a blank line skips a question.
pub async fn answer(client: &mut Client, prompt: &Prompt, line: &str) -> Result<(), Error> {
    let id = prompt.id.clone();
    if prompt.ask.is_approval() {
        let is_yes = ["y", "yes"].contains(&line.trim().to_lowercase().as_str());
        let decision = if is_yes { Decision::Allow } else { Decision::Deny };
        return client.call(ResolveApproval { id, decision, message: None }).await.map(drop);
    }
    let option = |number: &str| {
        let place = number.trim().parse::<usize>().ok()?.checked_sub(1)?;
        Some(prompt.ask.options().get(place)?.as_str())
    };
    let chosen: Option<Vec<_>> = line.split(',').map(option).collect();
    let chosen = chosen.filter(|chosen| prompt.multiple || chosen.len() == 1);
    let answer = Some(chosen.map_or(line.to_owned(), |chosen| chosen.join(", ")));
    client.call(AnswerQuestion { id, answer }).await.map(drop)
}
