//! The filters of a template.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::rfc2822;
use jiff::tz::TimeZone;

use super::Room;
use crate::Json;
use crate::values::conversions::width;

const NAMES: [&str; 15] = [
    "upper", "lower", "trim", "truncate", "replace", "split", "first", "last", "length", "join",
    "json", "string", "default", "round", "date",
];
const USUAL_TRUNCATION: i64 = 80;
const MAX_DECIMALS: i64 = 100;
const DATE_FIELDS: [(&str, &str); 6] =
    [("YYYY", "%Y"), ("MM", "%m"), ("DD", "%d"), ("HH", "%H"), ("mm", "%M"), ("ss", "%S")];

pub struct Filter {
    name: &'static str,
    arguments: Vec<String>,
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut words = words(text).into_iter();
        let written = words.next().unwrap_or_default();
        let name = NAMES.into_iter().find(|name| *name == written);
        let name = name.ok_or_else(|| {
            format!("{written:?} is no template filter; there are {}", NAMES.join(", "))
        })?;
        Ok(Self { name, arguments: words.collect() })
    }

    pub(super) fn apply(&self, value: &Json, room: &mut Room) -> Result<Json, String> {
        let argument = |at: usize| self.arguments.get(at).map(String::as_str);
        let text = || value.to_loose_text();
        Ok(Json::Text(match (self.name, value) {
            ("upper", _) => text().to_uppercase(),
            ("lower", _) => text().to_lowercase(),
            ("trim", _) => text().trim().to_owned(),
            ("truncate", _) => {
                truncated(text(), whole_number(argument(0)).unwrap_or(USUAL_TRUNCATION))
            }
            ("replace", _) => {
                let (text, from, to) =
                    (text(), argument(0).unwrap_or_default(), argument(1).unwrap_or_default());
                room.take(text.matches(from).count().saturating_mul(to.len()))?;
                text.replace(from, to)
            }
            ("split", _) => {
                let (text, separator) = (text(), argument(0).unwrap_or(","));
                let parts =
                    text.split(separator).filter(|part| !part.is_empty() || !separator.is_empty());
                return Ok(Json::Array(parts.map(|part| Json::Text(part.to_owned())).collect()));
            }
            ("first", Json::Array(items)) => {
                return Ok(items.first().cloned().unwrap_or(Json::Missing));
            }
            ("last", Json::Array(items)) => {
                return Ok(items.last().cloned().unwrap_or(Json::Missing));
            }
            ("length", Json::Array(_) | Json::Text(_)) => {
                return Ok(value.property("length").into_owned());
            }
            ("length", _) => return Ok(Json::of(&0)),
            ("join", Json::Array(items)) => {
                let separator = argument(0).unwrap_or(", ");
                room.take(items.len().saturating_mul(separator.len()))?;
                Vec::from_iter(items.iter().map(Json::to_loose_text)).join(separator)
            }
            ("join" | "string", _) => text(),
            ("json", Json::Missing) => return Ok(Json::Missing),
            ("json", _) => {
                let pretty = value.pretty();
                room.take(pretty.len())?;
                pretty
            }
            ("default", _) if value.is_nothing() || value.as_str() == Some("") => {
                argument(0).unwrap_or_default().to_owned()
            }
            ("round", _) if value.to_number().is_finite() => {
                let decimals = whole_number(argument(0)).unwrap_or_default();
                if !(0..=MAX_DECIMALS).contains(&decimals) {
                    return Err(format!("round takes 0 to {MAX_DECIMALS} decimals"));
                }
                let fixed = ryu_js::Buffer::new()
                    .format_to_fixed(value.to_number(), decimals as u8)
                    .parse::<f64>();
                return Ok(Json::of(&fixed.unwrap_or_default()));
            }
            ("date", _) => time_of(value).map_or_else(text, |time| formatted(time, argument(0))),
            _ => return Ok(value.clone()),
        }))
    }
}

fn words(text: &str) -> Vec<String> {
    let (mut chars, mut words) = (text.chars().peekable(), Vec::new());
    while let Some(first) = chars.find(|c| *c != ' ') {
        let (is_quoted, mut word) = ("\"'".contains(first), String::new());
        word.extend((!is_quoted).then_some(first));
        while let Some(c) = chars.next().filter(|c| *c != if is_quoted { first } else { ' ' }) {
            word.push(if is_quoted && c == '\\' { chars.next().unwrap_or(c) } else { c });
        }
        words.push(word);
    }
    words
}

/// The one that it starts with.
fn whole_number(text: Option<&str>) -> Option<i64> {
    let text = text?.trim_start();
    let end = text
        .char_indices()
        .find(|(at, c)| !(c.is_ascii_digit() || (*at == 0 && "+-".contains(*c))));
    text[..end.map_or(text.len(), |(at, _)| at)].parse().ok()
}

/// A negative length counts from the end. No character is cut in half.
fn truncated(text: String, length: i64) -> String {
    let whole = width(&text) as i64;
    let mut left = if length < 0 { whole + length } else { length };
    let fits = |c: &char| {
        left -= c.len_utf16() as i64;
        left >= 0
    };
    if whole <= length {
        text
    } else {
        text.chars().take_while(fits).chain("...".chars()).collect()
    }
}

fn time_of(value: &Json) -> Option<Timestamp> {
    let text = value.to_loose_text();
    let text = text.trim();
    if matches!(value, Json::Number(_))
        || (!text.is_empty() && text.chars().all(|c| c.is_ascii_digit()))
    {
        return Timestamp::from_millisecond(value.to_number() as i64).ok();
    }
    // A day alone is in UTC, and a time with no offset in the machine's zone.
    let zone = if text.parse::<Date>().is_ok_and(|day| day.to_string() == text) {
        TimeZone::UTC
    } else {
        TimeZone::system()
    };
    let civil = || text.parse::<DateTime>().ok()?.to_zoned_datetime(zone).ok();
    text.parse().ok().or_else(|| Some(civil().or_else(|| rfc2822::parse(text).ok())?.timestamp()))
}

fn formatted(time: Timestamp, format: Option<&str>) -> String {
    let Some(format) = format.filter(|format| !format.is_empty()) else {
        return format!("{time:.3}");
    };
    DATE_FIELDS.iter().fold(format.to_owned(), |text, (field, code)| {
        text.replacen(field, &time.strftime(code).to_string(), 1)
    })
}
