//! A Markdown file as a card: its task list is the plan.

use comrak::Arena;
use comrak::nodes::NodeValue;
use headway_model::card::{Step, StepStatus};

use super::{options, words_of};

/// The tasks in order, and the document without them. What was written under a task stays.
pub fn split_task_list(markdown: &str) -> (Vec<Step>, String) {
    let (arena, options) = (Arena::new(), options(markdown));
    let mut lines: Vec<Option<&str>> = markdown.lines().map(Some).collect();
    let mut steps = Vec::new();
    for item in comrak::parse_document(&arena, markdown, &options).descendants() {
        let (NodeValue::TaskItem(task), Some(text)) = (&item.data().value, item.first_child())
        else {
            continue;
        };
        let status =
            if task.symbol.is_some() { StepStatus::Completed } else { StepStatus::Pending };
        // A step is plain text, so a link's address is spelled out.
        for node in text.descendants().collect::<Vec<_>>() {
            if let NodeValue::Link(link) = &node.data().value
                && !link.url.ends_with(&words_of(node))
            {
                node.insert_after(
                    arena.alloc(NodeValue::Text(format!(" ({})", link.url).into()).into()),
                );
            }
        }
        steps.push(Step { step: words_of(text), status });
        let (whole, text_end) = (item.data().sourcepos, text.data().sourcepos.end.line);
        let mut item_lines = lines.iter_mut().take(whole.end.line).skip(whole.start.line - 1);
        item_lines.by_ref().take(text_end + 1 - whole.start.line).for_each(|line| *line = None);
        dedent(item_lines.flatten().collect());
    }
    (steps, join(&lines))
}

/// Without its task, indented text would read as code.
fn dedent(lines: Vec<&mut &str>) {
    let indent_of = |line: &str| line.len() - line.trim_ascii_start().len();
    let indent = lines
        .iter()
        .filter(|line| !line.trim().is_empty())
        .map(|line| indent_of(line))
        .min()
        .unwrap_or(0);
    lines.into_iter().for_each(|line| *line = &line[indent.min(indent_of(line))..]);
}

/// Leaves one blank line where lines were taken out.
fn join(lines: &[Option<&str>]) -> String {
    let kept = lines
        .split(Option::is_none)
        .map(|run| run.iter().flatten().copied().collect::<Vec<_>>().join("\n"));
    let kept: Vec<String> = kept
        .filter(|run| !run.trim().is_empty())
        .map(|run| run.trim_start_matches('\n').trim_end().to_owned())
        .collect();
    kept.join("\n\n")
}
