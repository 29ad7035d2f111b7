//! The steps of a workflow, their order, and what flows between them.

use std::collections::{BTreeSet, HashMap};

use headway_model::text::{one_line, shorten};
use serde_json::{Map, Value};

use super::gist;
use crate::references::{as_text, steps_in};
use crate::{Action, Step, Values, Workflow};

const MAX_LABEL_BYTES: usize = 80;

#[derive(Clone, Copy)]
pub enum Format {
    Mermaid,
    Dot,
    Text,
}

struct Node {
    /// `outer/inner` within a loop.
    name: String,
    kind: &'static str,
    detail: String,
    waits: bool,
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    edges: Vec<(usize, usize, String)>,
}

pub fn graph(workflow: &Workflow, args: Map<String, Value>, format: Format) -> String {
    let (values, mut graph) = (Values::new(workflow.arguments(args)), Graph::default());
    let (mut known, mut before) = (HashMap::new(), Vec::new());
    for step in workflow.steps.iter() {
        let node = graph.add(step, step.id.clone(), &values, &known);
        before.drain(..).for_each(|from| graph.link(from, node, "next"));
        let (mut within, mut last) = (known.clone(), node);
        for inner in step.inner() {
            if step.branches().is_empty() {
                let next = graph.add(inner, format!("{}/{}", step.id, inner.id), &values, &within);
                graph.link(last, next, if last == node { "each item" } else { "next" });
                within.insert(&inner.id, next);
                last = next;
            } else {
                let branch = graph.add(inner, inner.id.clone(), &values, &within);
                graph.link(node, branch, "branch");
                known.insert(&inner.id, branch);
                before.push(branch);
            }
        }
        if last != node {
            graph.link(last, node, "next item");
        }
        before.extend(before.is_empty().then_some(node));
        known.insert(&step.id, node);
    }
    match format {
        Format::Mermaid => graph.mermaid(),
        Format::Dot => graph.dot(),
        Format::Text => graph.text(),
    }
    .join("\n")
}

impl Graph {
    fn add(
        &mut self,
        step: &Step,
        name: String,
        values: &Values,
        known: &HashMap<&String, usize>,
    ) -> usize {
        let (kind, detail) = gist(step, values);
        let (node, waits) = (self.nodes.len(), step.approval.is_some() || kind == "input");
        self.nodes.push(Node { name, kind, detail: shorten(&detail, MAX_LABEL_BYTES), waits });
        let list =
            if let Some(Action::Loop(repeat)) = &step.action { Some(&repeat.over) } else { None };
        let sources = [
            step.stdin.as_ref().map(|stdin| (as_text(stdin), "stdin".to_owned())),
            list.map(|over| (over.clone(), "for_each".to_owned())),
            step.condition
                .as_ref()
                .map(|(text, _)| (text.clone(), format!("when: {}", one_line(text)))),
        ];
        for (text, label) in sources.into_iter().flatten() {
            let sources: BTreeSet<_> = steps_in(&text).filter_map(|id| known.get(&id)).collect();
            sources.into_iter().for_each(|from| self.link(*from, node, &label));
        }
        node
    }

    fn link(&mut self, from: usize, to: usize, label: &str) {
        self.edges.push((from, to, shorten(label, MAX_LABEL_BYTES)));
    }

    fn mermaid(&self) -> Vec<String> {
        let escaped =
            |text: &str| -> String {
                text.chars()
                    .map(|c| {
                        if "\"#&<>|`".contains(c) {
                            format!("#{};", u32::from(c))
                        } else {
                            c.into()
                        }
                    })
                    .collect()
            };
        // A step's own id may be a keyword there, such as `end`.
        let nodes = self.nodes.iter().enumerate().map(|(number, node)| {
            let label = format!("\"{}<br>{}\"", node.name, escaped(&node.caption()));
            if node.waits {
                format!("  s{number}{{{label}}}")
            } else {
                format!("  s{number}[{label}]")
            }
        });
        let edges = self
            .edges
            .iter()
            .map(|(from, to, label)| format!("  s{from} -->|\"{}\"| s{to}", escaped(label)));
        ["flowchart TD".to_owned()].into_iter().chain(nodes).chain(edges).collect()
    }

    fn dot(&self) -> Vec<String> {
        let escaped =
            |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let nodes = self.nodes.iter().map(|node| {
            let shape = if node.waits { "diamond" } else { "box" };
            format!(
                "  \"{0}\" [shape={shape}, label=\"{0}\\n{1}\"];",
                node.name,
                escaped(&node.caption())
            )
        });
        let edges = self.edges.iter().map(|(from, to, label)| {
            format!(
                "  \"{}\" -> \"{}\" [label=\"{}\"];",
                self.nodes[*from].name,
                self.nodes[*to].name,
                escaped(label)
            )
        });
        ["digraph workflow {".to_owned()]
            .into_iter()
            .chain(nodes)
            .chain(edges)
            .chain(["}".to_owned()])
            .collect()
    }

    fn text(&self) -> Vec<String> {
        let lines = self.nodes.iter().enumerate().flat_map(|(number, node)| {
            let edges = self.edges.iter().filter(move |(from, ..)| *from == number);
            let edges =
                edges.map(|(_, to, label)| format!("  -> {} ({label})", self.nodes[*to].name));
            let gate = if node.waits && node.kind != "input" && node.kind != "approval" {
                ", then a gate"
            } else {
                ""
            };
            [format!("{} [{}{gate}] {}", node.name, node.kind, node.detail).trim_end().to_owned()]
                .into_iter()
                .chain(edges)
        });
        lines.collect()
    }
}

impl Node {
    fn caption(&self) -> String {
        if self.detail.is_empty() {
            self.kind.to_owned()
        } else {
            format!("{}: {}", self.kind, self.detail)
        }
    }
}
