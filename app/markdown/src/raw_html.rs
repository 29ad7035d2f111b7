//! Raw HTML in Markdown: bars and line breaks are kept, other tags go, and no word is lost.

use std::collections::HashSet;

use comrak::nodes::NodeValue;
use comrak::{Arena, Node, Options};
use headway_model::card::Bar;
use headway_model::html_tag::HtmlTag;

/// Elements that sit inside a line of text.
const INLINE_ELEMENTS: &str = "a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd label mark nobr output q \
    rp rt ruby s samp small span strike strong sub sup time tt u var wbr progress";
/// Elements that part the words on either side of them.
const PARTING_ELEMENTS: &str = "address applet area article aside audio base blockquote body br button canvas caption center col \
    colgroup datalist dd details dialog dir div dl dt embed fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 \
    h6 head header hgroup hr html iframe img input legend li link main map marquee math menu meta meter nav noembed noframes \
    noscript object ol optgroup option p param picture plaintext pre script search section select slot source style summary svg \
    table tbody td template textarea tfoot th thead title tr track ul video xmp";
/// People write these with no end tag, and never as a word.
const UNCLOSED_ELEMENTS: &str = "hr li p progress td th tr wbr";
/// Their bodies are no words.
const CODE_ELEMENTS: [&str; 2] = ["script", "style"];

/// Each tag in a block can cost a parse of the rest of it; beyond either limit, blocks are read as plain words.
const MAX_REPARSED_BYTES: usize = 256 << 10;
const MAX_REPARSES: usize = 32;

pub enum Piece {
    Text(String),
    Break,
    Bar(Bar),
}

pub struct RawHtml {
    /// The names in the document's end tags, in lower case.
    closed_elements: HashSet<String>,
    reparse_budget: usize,
}

impl RawHtml {
    pub fn of(document: &str) -> Self {
        let name = |rest: &str| {
            let end = rest.find(|c: char| !c.is_ascii_alphanumeric())?;
            let name = rest[..end].to_ascii_lowercase();
            (rest[end..].starts_with('>') || CODE_ELEMENTS.contains(&name.as_str())).then_some(name)
        };
        Self {
            closed_elements: document.split("</").skip(1).filter_map(name).collect(),
            reparse_budget: MAX_REPARSED_BYTES.min(MAX_REPARSES * document.len()),
        }
    }

    pub fn replace_all<'a>(
        &self,
        arena: &'a Arena<'a>,
        root: Node<'a>,
        options: &Options,
        replace: fn(&[Piece]) -> NodeValue,
    ) {
        let (mut waiting, mut reparsed_bytes) = (vec![root], 0);
        while let Some(node) = waiting.pop() {
            let value = node.data().value.clone();
            match value {
                NodeValue::HtmlInline(html) => {
                    node.data_mut().value = replace(&self.pieces(&html));
                }
                // A tag alone on a line must not switch Markdown off for the lines after it.
                NodeValue::HtmlBlock(block)
                    if !has_hidden_body(&block.literal) && reparsed_bytes < self.reparse_budget =>
                {
                    reparsed_bytes += block.literal.len();
                    let reparsed =
                        comrak::parse_document(arena, &format!("<wbr>{}", block.literal), options);
                    for child in reparsed.reverse_children().collect::<Vec<_>>() {
                        node.insert_after(child);
                        waiting.push(child);
                    }
                    node.detach();
                }
                NodeValue::HtmlBlock(block) => {
                    node.data_mut().value = NodeValue::Paragraph;
                    node.append(arena.alloc(replace(&self.pieces(&block.literal)).into()));
                }
                _ => {
                    detach_code_bodies(node);
                    waiting.extend(node.reverse_children());
                }
            }
        }
    }

    fn pieces(&self, mut html: &str) -> Vec<Piece> {
        let (mut pieces, mut ends) = (Vec::new(), Ends::of(html));
        let text =
            |source: &str| Piece::Text(html_escape::decode_html_entities(source).into_owned());
        while let Some(start) = html.find('<') {
            pieces.push(text(&html[..start]));
            html = &html[start..];
            if let Some(end) = html.strip_prefix("<!--").and_then(|body| ends.find("-->", body)) {
                html = &end["-->".len()..];
                continue;
            }
            let Some(tag) = HtmlTag::at_start(html).filter(|tag| self.is_element(tag)) else {
                pieces.push(text("<"));
                html = &html[1..];
                continue;
            };
            html = &html[tag.source.len()..];
            html = end_of_code(&tag).and_then(|end| ends.find(end, html)).unwrap_or(html);
            pieces.extend(piece_of(&tag));
        }
        pieces.push(text(html));
        pieces
    }

    /// `Vec<Table>` and `a<b and c>d` spell elements too, and so does `copy <source>`, so a tag needs evidence.
    fn is_element(&self, tag: &HtmlTag) -> bool {
        let is_listed = is_among(tag, INLINE_ELEMENTS) || is_among(tag, PARTING_ELEMENTS);
        let is_bare = tag.attribute_values().next().is_none()
            && !tag.name.contains(|c: char| c.is_ascii_uppercase())
            && (tag.source.starts_with("</") || is_among(tag, UNCLOSED_ELEMENTS));
        let has_value = tag.attribute_values().any(|value| !value.is_empty());
        is_listed
            && (is_bare
                || has_value
                || tag.is("br")
                || self.closed_elements.contains(&tag.name.to_ascii_lowercase()))
    }
}

/// Finds end tags in one text from left to right, and looks only once for one that is not there.
struct Ends {
    lowercase: String,
    absent: HashSet<&'static str>,
}

impl Ends {
    fn of(html: &str) -> Self {
        Self { lowercase: html.to_ascii_lowercase(), absent: HashSet::new() }
    }

    /// What is left of `rest` from `end` on.
    fn find<'a>(&mut self, end: &'static str, rest: &'a str) -> Option<&'a str> {
        if self.absent.contains(end) {
            return None;
        }
        let found = self.lowercase[self.lowercase.len() - rest.len()..].find(end);
        self.absent.extend(found.is_none().then_some(end));
        found.map(|at| &rest[at..])
    }
}

fn has_hidden_body(html: &str) -> bool {
    let html = html.to_ascii_lowercase();
    ["</script", "</style", "-->"].iter().any(|end| html.contains(end))
}

fn piece_of(tag: &HtmlTag) -> Option<Piece> {
    if tag.is("br") {
        Some(Piece::Break)
    } else if tag.is("img") {
        Some(Piece::Text(tag.attribute("alt")?.into_owned()))
    } else if is_among(tag, PARTING_ELEMENTS) {
        Some(Piece::Text(" ".to_owned()))
    } else {
        Bar::from_tag(tag).map(Piece::Bar)
    }
}

/// Inside a paragraph, the body of a script or style is the nodes up to its end tag.
fn detach_code_bodies(parent: Node<'_>) {
    let html_of = |node: Node<'_>| match &node.data().value {
        NodeValue::HtmlInline(html) => Some(html.to_ascii_lowercase()),
        _ => None,
    };
    let (mut next, mut absent) = (parent.first_child(), HashSet::new());
    while let Some(node) = next {
        let end = html_of(node).and_then(|html| end_of_code(&HtmlTag::at_start(&html)?));
        if let Some(end) = end.filter(|end| !absent.contains(end)) {
            let is_end = |node| html_of(node).is_some_and(|html| html.starts_with(end));
            match node.following_siblings().skip(1).position(is_end) {
                Some(length) => {
                    (0..length).flat_map(|_| node.next_sibling()).for_each(|it| it.detach())
                }
                None => _ = absent.insert(end),
            }
        }
        next = node.next_sibling();
    }
}

/// How the end tag starts, if this opens a script or a style.
fn end_of_code(tag: &HtmlTag) -> Option<&'static str> {
    ["</script", "</style"].into_iter().find(|end| !tag.is_closing && tag.is(&end[2..]))
}

fn is_among(tag: &HtmlTag, names: &str) -> bool {
    names.split(' ').any(|name| tag.is(name))
}
