//! What the terminal shows. Stored text passes through `one_line`, `strip_invisible` or
//! `escape_invisible`, so it can carry no escape sequence.

use std::io::Write;

use anyhow::Result;
use clap::Args;
use console::{Alignment, Style, measure_text_width, pad_str, style};
use headway_client::Client;
use headway_model::Millis;
use headway_model::card::Bar;
use headway_model::session::ProgressState;
use headway_model::text::{escape_invisible, one_line};
use headway_model::wire::methods::Method;
use serde::Serialize;
use serde_json::Value;

const BAR_CELLS: usize = 20;

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print the gateway's answer as JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Calls a method and prints its payload, as JSON or in the words of `describe`.
    pub async fn show<M: Method>(
        self,
        client: &mut Client,
        params: M,
        describe: impl FnOnce(M::Output) -> String,
    ) -> Result<()> {
        if self.json {
            return print_json(&client.request::<Value>(M::NAME, &params).await?);
        }
        print(&describe(client.call(params).await?))
    }
}

pub fn print(text: &str) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&escape_invisible(&serde_json::to_string_pretty(value)?))
}

pub fn state_style(state: ProgressState) -> Style {
    match state {
        ProgressState::NeedsYou => Style::new().yellow().bold(),
        ProgressState::Failed => Style::new().red(),
        ProgressState::Working => Style::new().blue(),
        ProgressState::Done => Style::new().green(),
        ProgressState::Stopped | ProgressState::Paused | ProgressState::Idle => Style::new(),
    }
}

pub fn state_word(state: ProgressState) -> String {
    state_style(state).apply_to(state.label()).to_string()
}

pub fn bar(bar: &Bar) -> String {
    let cells = match bar.fraction() {
        Some(fraction) => {
            let filled = (fraction * BAR_CELLS as f64) as usize;
            "█".repeat(filled) + &"░".repeat(BAR_CELLS - filled)
        }
        None => "·".repeat(BAR_CELLS),
    };
    format!("{cells} {}", one_line(&bar.caption()))
}

pub fn local_time(at: Millis) -> String {
    let time = jiff::Timestamp::from_millisecond(at).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

pub fn table<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: Vec<[String; COLUMNS]>,
) -> String {
    let rows: Vec<_> = std::iter::once(headings.map(|heading| style(heading).dim().to_string()))
        .chain(rows)
        .collect();
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0)
    });
    let line = |row: &[String; COLUMNS]| {
        let cells: Vec<_> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| pad_str(cell, width, Alignment::Left, None))
            .collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
