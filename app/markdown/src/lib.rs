//! Markdown as agents write it, rendered and then sanitized in this one place.

mod raw_html;
mod task_list;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use comrak::nodes::NodeValue;
use comrak::{Arena, Node, Options};
use headway_model::card::Bar;
use headway_model::text::one_line;
use raw_html::{Piece, RawHtml};
pub use task_list::split_task_list;

const MAX_DEPTH: usize = 32;
/// So many cells are added to the short rows of tables, or else one for each byte.
const FREE_CELLS: usize = 1000;

/// Safe HTML for a note or a chat message.
pub fn to_html(markdown: &str) -> String {
    let (arena, options) = (Arena::new(), options(markdown));
    let root = parse(&arena, markdown, &options, as_html);
    let mut html = String::new();
    comrak::format_html(root, &options, &mut html).expect("writing to a String cannot fail");
    SANITIZER.clean(&html).to_string()
}

/// The words alone, on one line.
pub fn to_plain_text(markdown: &str) -> String {
    let (arena, options) = (Arena::new(), options(markdown));
    words_of(parse(&arena, markdown, &options, as_text))
}

/// The same, without the labels of bars.
pub fn to_prose(markdown: &str) -> String {
    let (arena, options) = (Arena::new(), options(markdown));
    words_of(parse(&arena, markdown, &options, as_prose))
}

fn words_of(root: Node<'_>) -> String {
    let mut text = String::new();
    for node in root.descendants() {
        match &node.data().value {
            NodeValue::Text(words) => text += words,
            NodeValue::HtmlInline(typed) => text += typed,
            NodeValue::Code(code) => text += &code.literal,
            NodeValue::CodeBlock(code) => text += &format!(" {}", code.literal),
            NodeValue::SoftBreak | NodeValue::LineBreak | NodeValue::TableCell => text.push(' '),
            value if value.block() => text.push(' '),
            _ => {}
        }
    }
    one_line(&text)
}

fn options(markdown: &str) -> Options<'static> {
    let mut options = Options::default();
    options.extension.autolink = true;
    options.extension.cjk_friendly_emphasis = true;
    options.extension.strikethrough = true;
    options.extension.table = missing_cells(markdown) <= markdown.len().max(FREE_CELLS);
    options.extension.tasklist = true;
    options
}

/// No fewer than the empty cells that would fill up the rows of its tables.
fn missing_cells(markdown: &str) -> usize {
    let (mut columns, mut missing) = (0, 0);
    for line in markdown.lines().flat_map(|line| line.split('\r')) {
        let bars = line.matches('|').count();
        if line.trim_matches([' ', '\t']).is_empty() {
            columns = 0;
        } else if line.chars().all(|c| c.is_whitespace() || "|-:>".contains(c)) {
            columns = columns.max(bars);
        }
        missing += columns.saturating_sub(bars);
    }
    missing
}

/// The document with images turned into links, and raw HTML into what `replace` makes of it.
fn parse<'a>(
    arena: &'a Arena<'a>,
    markdown: &str,
    options: &Options,
    replace: fn(&[Piece]) -> NodeValue,
) -> Node<'a> {
    let root = comrak::parse_document(arena, markdown, options);
    RawHtml::of(markdown).replace_all(arena, root, options, replace);
    flatten_depths(arena, root);
    for node in root.descendants().collect::<Vec<_>>() {
        let is_blank = |child: Node<'_>| match &child.data().value {
            NodeValue::Raw(html) => html.trim().is_empty(),
            value => *value == NodeValue::SoftBreak,
        };
        if node.data().value == NodeValue::Paragraph && node.children().all(is_blank) {
            node.detach();
        }
        let NodeValue::Image(image) = node.data().value.clone() else { continue };
        if node.first_child().is_none() {
            node.append(arena.alloc(NodeValue::Text(image.url.clone().into()).into()));
        }
        // Links do not nest, so a linked image leaves only its words.
        let is_linked =
            node.ancestors().any(|ancestor| matches!(ancestor.data().value, NodeValue::Link(_)));
        if is_linked {
            node.children()
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|child| node.insert_before(child));
            node.detach();
        } else {
            node.data_mut().value = NodeValue::Link(image);
        }
    }
    root
}

/// What is nested deeper than anyone can read keeps only its words, since rendering it takes quadratic time.
fn flatten_depths<'a>(arena: &'a Arena<'a>, root: Node<'a>) {
    let mut waiting = vec![(root, 0)];
    while let Some((node, depth)) = waiting.pop() {
        let holds_blocks = matches!(
            node.data().value,
            NodeValue::BlockQuote | NodeValue::Item(_) | NodeValue::TaskItem(_)
        );
        if depth < MAX_DEPTH
            || node.first_child().is_none()
            || (node.data().value.block() && !holds_blocks)
        {
            waiting.extend(node.children().map(|child| (child, depth + 1)));
            continue;
        }
        let words = arena.alloc(NodeValue::Text(words_of(node).into()).into());
        node.children().collect::<Vec<_>>().into_iter().for_each(|child| child.detach());
        node.append(words);
        if holds_blocks {
            let paragraph = arena.alloc(NodeValue::Paragraph.into());
            node.append(paragraph);
            paragraph.append(words);
        }
    }
}

fn as_html(pieces: &[Piece]) -> NodeValue {
    NodeValue::Raw(pieces.iter().map(piece_html).collect())
}

fn as_text(pieces: &[Piece]) -> NodeValue {
    NodeValue::Text(pieces.iter().map(piece_text).collect::<String>().into())
}

fn as_prose(pieces: &[Piece]) -> NodeValue {
    let words = |piece: &Piece| {
        if matches!(piece, Piece::Bar(_)) { " ".to_owned() } else { piece_text(piece) }
    };
    NodeValue::Text(pieces.iter().map(words).collect::<String>().into())
}

fn piece_html(piece: &Piece) -> String {
    match piece {
        Piece::Text(text) => html_escape::encode_text(text).into_owned(),
        Piece::Break => "<br>".to_owned(),
        Piece::Bar(bar) => bar_html(bar),
    }
}

fn piece_text(piece: &Piece) -> String {
    match piece {
        Piece::Text(text) => text.clone(),
        Piece::Break => " ".to_owned(),
        Piece::Bar(bar) => format!(" {} ", bar.caption()),
    }
}

fn bar_html(bar: &Bar) -> String {
    let caption = html_escape::encode_text(&bar.caption()).into_owned();
    format!(
        r#"<span class="bar"><span class="bar-label" aria-hidden="true">{caption}</span> {}</span>"#,
        bar.to_html()
    )
}

static SANITIZER: LazyLock<ammonia::Builder<'static>> = LazyLock::new(|| {
    const TAGS: &str = "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr input li ol p pre progress span strong table tbody td th thead tr ul";
    const ATTRIBUTES: [(&str, &[&str]); 7] = [
        ("a", &["href", "title"]),
        ("input", &["checked"]),
        ("ol", &["start"]),
        ("progress", &["aria-label", "value", "max"]),
        ("span", &["aria-hidden"]),
        ("td", &["align"]),
        ("th", &["align"]),
    ];
    let mut sanitizer = ammonia::Builder::empty();
    sanitizer
        .tags(TAGS.split(' ').collect())
        .generic_attributes(HashSet::new())
        .tag_attributes(HashMap::from(
            ATTRIBUTES.map(|(tag, names)| (tag, names.iter().copied().collect())),
        ))
        .add_allowed_classes("span", ["bar", "bar-label"])
        .url_schemes(["http", "https", "mailto"].into())
        .link_rel(Some("noopener noreferrer"));
    // Tables and code scroll sideways inside the card, which a keyboard can do only with focus.
    for (tag, name, value) in [
        ("a", "target", "_blank"),
        ("input", "type", "checkbox"),
        ("input", "disabled", ""),
        ("input", "aria-label", "Task"),
        ("table", "tabindex", "0"),
        ("pre", "tabindex", "0"),
        ("p", "dir", "auto"),
        ("li", "dir", "auto"),
    ] {
        sanitizer.set_tag_attribute_value(tag, name, value);
    }
    sanitizer
});
