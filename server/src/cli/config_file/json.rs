//! Edits of JSON with comments. Each returns the new text, or `None` if nothing had to change.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

pub fn get(text: &str, keys: &[&str]) -> Result<Option<Value>> {
    let root = parse(text)?.to_serde_value();
    Ok(keys.iter().fold(root.as_ref(), |value, key| value?.get(key)).cloned())
}

pub fn set_table(
    text: &str,
    keys: &[&str],
    name: &str,
    fields: Option<&Value>,
) -> Result<Option<String>> {
    edit(text, |root| {
        let Some(fields) = fields.and_then(Value::as_object) else {
            remove_field(root, keys, name);
            return Ok(());
        };
        let table = keys.iter().chain([&name]).try_fold(root, |table, key| child(&table, key))?;
        // An entry for HTTP would win over ours, or contradict it.
        if table.get("command").is_none() {
            table.properties().into_iter().for_each(|field| field.remove());
        }
        for (name, value) in fields {
            let mut value = value.clone();
            match table.get(name) {
                Some(field) => {
                    // The user's own variables stay beside ours.
                    if let (Some(ours), Some(Value::Object(theirs))) =
                        (value.as_object_mut(), field.to_serde_value())
                    {
                        *ours = theirs.into_iter().chain(ours.clone()).collect();
                    }
                    if field.to_serde_value().as_ref() != Some(&value) {
                        field.set_value(input(&value));
                    }
                }
                None => drop(table.append(name, input(&value))),
            }
        }
        Ok(())
    })
}

pub fn set_hook(
    text: &str,
    event: &str,
    group: Option<&Value>,
    is_ours: impl Fn(&str) -> bool,
) -> Result<Option<String>> {
    edit(text, |root| {
        if group.is_none()
            && root.object_value("hooks").and_then(|hooks| hooks.get(event)).is_none()
        {
            return Ok(());
        }
        let events = child(&root, "hooks")?;
        let groups = events
            .array_value_or_create(event)
            .with_context(|| format!("hooks.{event} is no list"))?;
        let (mut missing, mut has_removed) = (group, false);
        for other in groups.elements() {
            if missing.take_if(|group| other.to_serde_value().as_ref() == Some(*group)).is_some() {
                continue;
            }
            let hooks = other
                .as_object()
                .and_then(|group| group.array_value("hooks"))
                // Some clients list hooks without groups.
                .map_or_else(|| vec![other.clone()], |hooks| hooks.elements());
            let (ours, theirs): (Vec<_>, Vec<_>) = hooks.into_iter().partition(|hook| {
                hook.to_serde_value()
                    .is_some_and(|hook| hook["command"].as_str().is_some_and(&is_ours))
            });
            has_removed |= !ours.is_empty();
            if theirs.is_empty() && !ours.is_empty() {
                other.remove()
            } else {
                ours.into_iter().for_each(|hook| hook.remove())
            }
        }
        missing.map(|group| groups.append(input(group)));
        if let Some(entry) =
            events.get(event).filter(|_| has_removed && groups.elements().is_empty())
        {
            entry.remove();
            remove_if_empty(events);
        }
        Ok(())
    })
}

pub fn set_item(text: &str, keys: &[&str], item: &str, is_wanted: bool) -> Result<Option<String>> {
    let (name, keys) = keys.split_last().context("no key")?;
    edit(text, |root| {
        let is_it = |node: &CstNode| node.to_serde_value().is_some_and(|value| value == item);
        if is_wanted {
            let table = keys.iter().try_fold(root, |table, key| child(&table, key))?;
            let list =
                table.array_value_or_create(name).with_context(|| format!("{name} is no list"))?;
            if !list.elements().iter().any(is_it) {
                list.append(item.into());
            }
        } else if let Some(list) = find(root.clone(), keys).and_then(|it| it.array_value(name)) {
            match list.elements().into_iter().partition::<Vec<_>, _>(is_it) {
                (ours, theirs) if theirs.is_empty() && !ours.is_empty() => {
                    remove_field(root, keys, name)
                }
                (ours, _) => ours.into_iter().for_each(CstNode::remove),
            }
        }
        Ok(())
    })
}

pub fn set_field(text: &str, keys: &[&str], value: Option<&Value>) -> Result<Option<String>> {
    let (name, keys) = keys.split_last().context("no key")?;
    edit(text, |root| {
        let Some(value) = value else {
            remove_field(root, keys, name);
            return Ok(());
        };
        let table = keys.iter().try_fold(root, |table, key| child(&table, key))?;
        match table.get(name) {
            Some(field) => field.set_value(input(value)),
            None => drop(table.append(name, input(value))),
        }
        Ok(())
    })
}

fn find(root: CstObject, keys: &[&str]) -> Option<CstObject> {
    keys.iter().try_fold(root, |table, key| table.object_value(key))
}

fn remove_field(root: CstObject, keys: &[&str], name: &str) {
    if let Some((table, field)) = find(root, keys).and_then(|it| Some((it.clone(), it.get(name)?)))
    {
        field.remove();
        remove_if_empty(table);
    }
}

fn edit(text: &str, change: impl FnOnce(CstObject) -> Result<()>) -> Result<Option<String>> {
    let document = parse(text)?;
    let root = document.object_value_or_create().context("it holds no JSON object")?;
    let before = root.to_serde_value();
    change(root.clone())?;
    Ok((root.to_serde_value() != before).then(|| document.to_string()))
}

/// Allows no more than the clients do, so that a broken file is not taken for a sound one.
fn parse(text: &str) -> Result<CstRootNode> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    Ok(CstRootNode::parse(text, &options)?)
}

fn child(table: &CstObject, key: &str) -> Result<CstObject> {
    table.object_value_or_create(key).with_context(|| format!("{key} is no object"))
}

fn remove_if_empty(table: CstObject) {
    let is_empty = table
        .children()
        .iter()
        .all(|child| child.is_token() || child.is_whitespace() || child.is_newline());
    if let Some(entry) =
        table.parent().and_then(|parent| parent.as_object_prop()).filter(|_| is_empty)
    {
        entry.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
    }
}
