//! The steps that hold other steps: loops, branches and sub-workflows.

use headway_model::Millis;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::fields::Fields;
use super::step::{Place, Step, Steps, check_time};
use crate::references::Reference;
use crate::{Json, Values};

const MAX_ITEMS: usize = 100_000;
const MAX_BRANCHES: usize = 64;

pub struct Loop {
    /// A reference to the list.
    pub over: String,
    pub item_var: String,
    pub index_var: String,
    pub steps: Steps,
    pub(crate) batch_size: usize,
    pub(crate) pause: Millis,
}

pub struct Parallel {
    pub branches: Steps,
    /// The first branch to end decides, whether it ends well or not.
    pub is_race: bool,
    pub timeout: Option<Millis>,
}

pub struct SubWorkflow {
    pub path: String,
    args: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(expecting = "a mapping with branches")]
struct WrittenParallel {
    branches: Vec<Value>,
    wait: Option<Wait>,
    timeout_ms: Option<Millis>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Wait {
    All,
    Any,
}

impl Loop {
    pub(super) fn read(fields: &mut Fields) -> Option<Self> {
        let written: Vec<Value> = fields.take("steps").unwrap_or_default();
        let over: String = fields.take("for_each")?;
        for key in ["approval", "input"] {
            fields.refuse(
                key,
                &format!("a loop cannot have {key}; give it to a step within or after it"),
            );
        }
        fields.refuse("stdin", "a loop cannot have stdin; its input is what for_each names");
        if Reference::whole(&over).is_none() {
            fields.error(
                "for_each",
                "for_each must be one reference to a list, such as $rows.json".to_owned(),
            );
        }
        if written.is_empty() {
            fields.error("for_each", "for_each needs a list of steps".to_owned());
        }
        let pause: f64 = fields.take("pause_ms").unwrap_or_default();
        let repeat = Self {
            over,
            item_var: fields.take("item_var").unwrap_or_else(|| "item".to_owned()),
            index_var: fields.take("index_var").unwrap_or_else(|| "index".to_owned()),
            steps: Step::read_all(&written, Place::Loop, fields),
            batch_size: fields.take("batch_size").unwrap_or(1),
            pause: pause.ceil() as Millis,
        };
        if repeat.batch_size == 0 {
            fields.error("batch_size", "batch_size must be at least 1".to_owned());
        }
        if !(0.0..=i32::MAX.into()).contains(&pause) {
            fields.error("pause_ms", format!("pause_ms must be between 0 and {}", i32::MAX));
        }
        if repeat.item_var == repeat.index_var {
            fields.error("item_var", "item_var and index_var cannot be the same".to_owned());
        }
        Some(repeat)
    }

    pub fn items<'a>(&self, values: &'a Values) -> Result<&'a [Json], String> {
        match values.input(Some(&self.over.as_str().into()))? {
            Some(std::borrow::Cow::Borrowed(Json::Array(items))) if items.len() <= MAX_ITEMS => {
                Ok(items)
            }
            Some(std::borrow::Cow::Borrowed(Json::Array(items))) => Err(format!(
                "for_each takes at most {MAX_ITEMS} items, and {} has {}",
                self.over,
                items.len()
            )),
            _ => Err(format!("for_each expected an array, but {} is none", self.over)),
        }
    }

    /// The wait before the item at `index`.
    pub fn pause_before(&self, index: usize) -> Option<Millis> {
        (self.pause > 0 && index > 0 && index.is_multiple_of(self.batch_size)).then_some(self.pause)
    }
}

impl Parallel {
    pub(super) fn read(fields: &mut Fields) -> Option<Self> {
        let written: WrittenParallel = fields.take("parallel")?;
        if !(1..=MAX_BRANCHES).contains(&written.branches.len()) {
            fields.error(
                "parallel",
                format!("parallel.branches must list 1 to {MAX_BRANCHES} branches"),
            );
        }
        check_time(fields, "parallel", written.timeout_ms);
        fields.ignore("stdin", "a parallel step; give it to each branch");
        Some(Self {
            branches: Step::read_all(&written.branches, Place::Branch, fields),
            is_race: written.wait == Some(Wait::Any),
            timeout: written.timeout_ms,
        })
    }
}

impl SubWorkflow {
    pub(super) fn read(fields: &mut Fields) -> Option<Self> {
        let args = fields.take("workflow_args").unwrap_or_default();
        let path: String = fields.take("workflow")?;
        if path.trim().is_empty() {
            fields.error("workflow", "workflow must name a file".to_owned());
        }
        Some(Self { path, args })
    }

    /// Only a value that is text has its references filled in.
    pub fn args(&self, values: &Values) -> Result<Map<String, Value>, String> {
        let filled = |(name, value): (&String, &Value)| {
            Ok((
                name.clone(),
                if value.is_string() { values.fill_value(value)? } else { value.clone() },
            ))
        };
        self.args.iter().map(filled).collect()
    }
}
