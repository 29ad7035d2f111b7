//! Items as a table of plain text.

use indexmap::IndexSet;

use super::Room;
use crate::Json;
use crate::values::conversions::width;

/// The columns are the fields of so many items.
const SAMPLE: usize = 20;
const LEAST_WIDTH: usize = 3;

pub fn render(items: &[Json]) -> Result<String, String> {
    let sample = items.iter().take(SAMPLE);
    let sample: Option<Vec<_>> = sample
        .map(|item| if let Json::Object(it) = item { Some(it.keys()) } else { None })
        .collect();
    let columns: IndexSet<_> = match sample {
        _ if items.is_empty() => return Ok("(no results)\n".to_owned()),
        None => return Ok(items.iter().map(|item| item.to_text() + "\n").collect()),
        Some(sample) => sample.into_iter().flatten().collect(),
    };
    let mut room = Room::default();
    room.take(columns.len().saturating_mul(items.len()).saturating_mul(LEAST_WIDTH))?;
    let cell = |text: &str| text.replace('\n', " ");
    let mut rows = vec![Vec::from_iter(columns.iter().map(|name| cell(name)))];
    rows.extend(
        items
            .iter()
            .map(|item| columns.iter().map(|name| cell(&item.property(name).to_text())).collect()),
    );
    let widest =
        |column: usize| rows.iter().map(|row| width(&row[column])).fold(LEAST_WIDTH, usize::max);
    let widths = Vec::from_iter((0..columns.len()).map(widest));
    room.take(widths.iter().sum::<usize>().saturating_mul(rows.len()))?;
    rows.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
    let padded =
        |(text, wanted): (&String, &usize)| format!("{text}{}", " ".repeat(wanted - width(text)));
    Ok(rows
        .iter()
        .map(|row| Vec::from_iter(row.iter().zip(&widths).map(padded)).join("  ") + "\n")
        .collect())
}
