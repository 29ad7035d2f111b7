//! The stages that only make items of items.

use std::cmp::Ordering;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::options::{Fault, Options};
use super::predicate::Predicate;
use super::template::Template;
use super::{Order, Room};
use crate::Json;
use crate::values::conversions::{number_in, text_order};

const USUAL_HEAD: f64 = 10.0;

/// A `key` is a path; the empty one is the whole item.
pub enum Reshape {
    Where(Predicate),
    Pick(Vec<String>),
    Head(usize),
    Unwrap(String),
    Map { wrap: Option<String>, fields: Vec<(String, Template)> },
    Sort { key: String, is_descending: bool },
    Dedupe { key: String },
    GroupBy { key: String },
    Template(Template),
}

pub(super) fn filter(options: &Options) -> Result<Order, Fault> {
    Ok(Reshape::Where(Predicate::parse(&options.first_word("an expression such as field=value")?)?)
        .into())
}

pub(super) fn pick(options: &Options) -> Result<Order, Fault> {
    let list = options.first_word("fields, with commas between them")?;
    Ok(Reshape::Pick(
        list.split(',').map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect(),
    )
    .into())
}

pub(super) fn head(options: &Options) -> Result<Order, Fault> {
    let count = options.read("n", |text| {
        Some(number_in(text))
            .filter(|it| it.is_finite() && *it >= 0.0)
            .ok_or("it must be a number that is not negative".to_owned())
    })?;
    let usual = if options.is_on("n")? { 1.0 } else { USUAL_HEAD };
    Ok(Reshape::Head(count.unwrap_or(usual).ceil() as usize).into())
}

pub(super) fn map(options: &Options) -> Result<Order, Fault> {
    let words = options.words()?;
    let fields = words.iter().filter_map(|word| word.split_once('='));
    let fields = fields.filter(|(name, _)| !name.trim().is_empty());
    let fields =
        fields.map(|(name, text)| (name.trim().to_owned(), Template::without_filters(text)));
    match (options.filled(&["wrap"])?, options.filled(&["unwrap"])?) {
        (Some(_), Some(_)) => Err("it cannot both --wrap and --unwrap".to_owned().into()),
        (None, Some(name)) => Ok(Reshape::Unwrap(name).into()),
        (wrap, None) => Ok(Reshape::Map { wrap, fields: fields.collect() }.into()),
    }
}

pub(super) fn sort(options: &Options) -> Result<Order, Fault> {
    Ok(Reshape::Sort {
        key: options.text("key")?.unwrap_or_default(),
        is_descending: options.is_on("desc")?,
    }
    .into())
}

pub(super) fn dedupe(options: &Options) -> Result<Order, Fault> {
    Ok(Reshape::Dedupe { key: options.text("key")?.unwrap_or_default() }.into())
}

pub(super) fn group_by(options: &Options) -> Result<Order, Fault> {
    let key = options.filled(&["key"])?.ok_or_else(|| Fault::lack("key"))?;
    Ok(Reshape::GroupBy { key: key.trim().to_owned() }.into())
}

pub(super) fn template(options: &Options) -> Result<Order, Fault> {
    let text = options.text("text")?.filter(|text| !text.is_empty());
    match (text, options.filled(&["file"])?) {
        (None, Some(file)) => Ok(Order::TemplateFile(file)),
        (text, _) => {
            Ok(Reshape::template(&text.map_or_else(|| options.sentence(&["text"]), Ok)?)?.into())
        }
    }
}

impl Reshape {
    pub fn template(text: &str) -> Result<Self, String> {
        Template::parse(text).map(Self::Template)
    }

    pub fn apply(&self, mut items: Vec<Json>) -> Result<Vec<Json>, String> {
        let room = &mut Room::default();
        let identity = |key: &Json| (!matches!(key, Json::Missing)).then(|| key.encode());
        match self {
            Self::Where(predicate) => items.retain(|item| predicate.holds(item)),
            Self::Head(count) => items.truncate(*count),
            Self::Dedupe { key } => {
                let mut seen = HashSet::new();
                items.retain(|item| seen.insert(identity(&item.at(key))));
            }
            Self::Sort { key, is_descending } => {
                let keyed =
                    items.into_iter().map(|item| (SortKey::of(&item.at(key)), item)).collect();
                items = sorted(keyed, *is_descending).into_iter().map(|(_, item)| item).collect();
            }
            Self::GroupBy { key } => {
                let mut groups = IndexMap::<_, (Json, Vec<Json>)>::new();
                for item in items {
                    let key = item.at(key).into_owned();
                    groups.entry(identity(&key)).or_insert((key, Vec::new())).1.push(item);
                }
                let group = |(key, items): (Json, Vec<Json>)| {
                    let count = Json::of(&items.len());
                    Json::object([("key", key), ("items", Json::Array(items)), ("count", count)])
                };
                items = groups.into_values().map(group).collect();
            }
            Self::Pick(names) => {
                for item in items.iter_mut().filter(|item| has_fields(item)) {
                    room.take(names.iter().map(String::len).sum())?;
                    *item = Json::object(
                        names.iter().map(|it| (it.as_str(), item.property(it).into_owned())),
                    );
                }
            }
            Self::Unwrap(name) => items.iter_mut().for_each(|item| {
                *item =
                    if has_fields(item) { item.property(name).into_owned() } else { Json::Missing }
            }),
            Self::Map { wrap, fields } => {
                for item in &mut items {
                    *item = mapped(
                        std::mem::replace(item, Json::Missing),
                        wrap.as_deref(),
                        fields,
                        room,
                    )?;
                }
            }
            Self::Template(template) => {
                for item in &mut items {
                    *item = Json::Text(template.render(item, room)?);
                }
            }
        }
        Ok(items)
    }
}

impl From<Reshape> for Order {
    fn from(reshape: Reshape) -> Self {
        Self::Reshape(reshape)
    }
}

fn has_fields(item: &Json) -> bool {
    matches!(item, Json::Array(_) | Json::Object(_))
}

fn mapped(
    item: Json,
    wrap: Option<&str>,
    fields: &[(String, Template)],
    room: &mut Room,
) -> Result<Json, String> {
    let needs_object = !fields.is_empty() && !matches!(item, Json::Object(_));
    let wrap = wrap.or(needs_object.then_some("value"));
    room.take(wrap.map_or(0, str::len))?;
    // The fields of an item that is not wrapped see those that were set before them.
    let (mut result, source) = match wrap {
        Some(name) => (Json::object([(name, item.clone())]), Some(item)),
        None => (item, None),
    };
    for (name, template) in fields {
        room.take(name.len())?;
        let text = template.render(source.as_ref().unwrap_or(&result), room)?;
        if let Json::Object(own) = &mut result {
            own.insert(name.clone(), Json::Text(text));
        }
    }
    Ok(result)
}

/// `None` sorts last. Two numbers are compared as numbers, and anything else as text.
struct SortKey(Option<(Option<Json>, String)>);

impl SortKey {
    fn of(key: &Json) -> Self {
        let number = matches!(key, Json::Number(_)).then(|| key.clone());
        Self((!key.is_nothing()).then(|| (number, key.to_loose_text())))
    }

    fn order(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Some((Some(left), _)), Some((Some(right), _))) => {
                left.order(right).unwrap_or(Ordering::Equal)
            }
            (Some((_, left)), Some((_, right))) => text_order(left, right),
            (left, right) => left.is_none().cmp(&right.is_none()),
        }
    }
}

/// Numbers mixed with text have no total order (9 < 10 < "9"), at which the standard sort may panic.
fn sorted(mut items: Vec<(SortKey, Json)>, is_descending: bool) -> Vec<(SortKey, Json)> {
    if items.len() < 2 {
        return items;
    }
    let (later, first) = (
        items.split_off(items.len() / 2),
        if is_descending { Ordering::Greater } else { Ordering::Less },
    );
    let (mut later, mut merged) = (sorted(later, is_descending).into_iter().peekable(), Vec::new());
    for item in sorted(items, is_descending) {
        merged
            .extend(std::iter::from_fn(|| later.next_if(|other| other.0.order(&item.0) == first)));
        merged.push(item);
    }
    merged.extend(later);
    merged
}
