//! Where an item came from and how old it is.

use headway_model::time::{duration_words, exact_duration};
use headway_model::{DAY, MINUTE, Millis};
use jiff::Timestamp;
use jiff::civil::Date;
use serde_json::{Value, json};
use url::Url;

const FIELDS: [&str; 3] = ["sourceUrl", "retrievedAt", "asOf"];
const CLOCK_TOLERANCE: Millis = 5 * MINUTE;

#[derive(Clone, Copy)]
pub struct Rule {
    pub max_age: Millis,
    pub on_stale: OnStale,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnStale {
    Reject,
    Mark,
    Drop,
}

impl OnStale {
    pub fn parse(word: &str) -> Result<Self, String> {
        match word {
            "reject" => Ok(Self::Reject),
            "mark" => Ok(Self::Mark),
            "drop" => Ok(Self::Drop),
            _ => Err(format!("{word:?} is not reject, mark or drop")),
        }
    }
}

impl Rule {
    pub fn apply(self, items: Vec<Value>, now: Millis) -> Result<Vec<Value>, String> {
        let judged = items.into_iter().enumerate().filter_map(|(index, item)| {
            match (self.judge(&item, now), self.on_stale) {
                (verdict, OnStale::Mark) => Some(Ok(marked(item, verdict.err()))),
                (Ok(()), _) => Some(Ok(item)),
                (Err(_), OnStale::Drop) => None,
                (Err(cause), OnStale::Reject) => {
                    let names: Vec<_> = ["title", "sourceUrl"]
                        .iter()
                        .filter_map(|field| item[field].as_str())
                        .collect();
                    let name = if names.is_empty() {
                        String::new()
                    } else {
                        format!(" ({})", names.join(", "))
                    };
                    Some(Err(format!("item {}{name} is stale: {cause}", index + 1)))
                }
            }
        });
        judged.collect()
    }

    fn judge(self, item: &Value, now: Millis) -> Result<(), String> {
        let field = |name: &str| {
            item.get(name)
                .filter(|value| !value.is_null())
                .map(|value| value.as_str().unwrap_or_default())
                .ok_or(format!("{name} is missing"))
        };
        let instant = |text: &str| text.parse::<Timestamp>().ok().map(|at| at.as_millisecond());
        let end_of_day = |text: &str| {
            Some(
                instant(&format!(
                    "{}T00:00:00Z",
                    text.parse::<Date>().ok().filter(|date| date.to_string() == text)?
                ))? + DAY
                    - 1,
            )
        };
        Url::parse(field("sourceUrl")?).map_err(|_| "sourceUrl is no absolute URL")?;
        let retrieved = instant(field("retrievedAt")?)
            .ok_or("retrievedAt is no RFC 3339 time with an offset")?;
        let as_of = field("asOf").and_then(|text| {
            instant(text)
                .or_else(|| end_of_day(text))
                .ok_or("asOf is neither a date nor an RFC 3339 time with an offset".to_owned())
        })?;
        let (oldest, name) = (as_of, "asOf").min((retrieved, "retrievedAt"));
        match () {
            () if retrieved > now + CLOCK_TOLERANCE => {
                Err("retrievedAt lies in the future".to_owned())
            }
            () if now - oldest > self.max_age => Err(format!(
                "{name} is {} old, more than {}",
                duration_words(now - oldest),
                exact_duration(self.max_age)
            )),
            () => Ok(()),
        }
    }
}

fn marked(item: Value, cause: Option<String>) -> Value {
    let mut item = if item.is_object() { item } else { json!({ "content": item }) };
    item["stale"] = cause.is_some().into();
    match cause {
        Some(cause) => item["staleReason"] = cause.into(),
        None => drop(item.as_object_mut().map(|fields| fields.shift_remove("staleReason"))),
    }
    item
}

/// A reply must cite at least one source, and none that its input lacks.
pub fn check_citations(reply: &Value, input: &Value) -> Result<(), String> {
    let (cited, known) = (citations(reply), citations(input));
    match cited.iter().find(|citation| !known.contains(citation)) {
        Some(citation) => Err(format!(
            "it cites {}, which no input item has as its sourceUrl, retrievedAt and asOf",
            json!(citation)
        )),
        None if cited.iter().all(|[source, ..]| source.is_null()) => {
            Err("it cites no source".to_owned())
        }
        None => Ok(()),
    }
}

fn citations(value: &Value) -> Vec<[&Value; 3]> {
    let own = value.get("sourceUrl").map(|_| FIELDS.map(|field| &value[field]));
    let inner = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|fields| fields.values()));
    own.into_iter().chain(inner.flat_map(citations)).collect()
}
