//! Raw HTML in Markdown: bars and line breaks are kept, other tags go, and no word is lost.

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

/// Each tag in a block can cost a parse of the rest of it; beyond this, blocks are read as plain words.
const MAX_REPARSED_BYTES: usize = 256 << 10;

pub enum Piece {
    Text(String),
    Break,
    Bar(Bar),
}

pub struct RawHtml {
    lowercase_document: String,
}

impl RawHtml {
    pub fn of(document: &str) -> Self {
        Self { lowercase_document: document.to_ascii_lowercase() }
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
                    detach_code_body(node, &html);
                    node.data_mut().value = replace(&self.pieces(&html));
                }
                // A tag alone on a line must not switch Markdown off for the lines after it.
                NodeValue::HtmlBlock(block)
                    if !has_hidden_body(&block.literal) && reparsed_bytes < MAX_REPARSED_BYTES =>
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
                _ => waiting.extend(node.reverse_children()),
            }
        }
    }

    fn pieces(&self, mut html: &str) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let text =
            |source: &str| Piece::Text(html_escape::decode_html_entities(source).into_owned());
        while let Some(start) = html.find('<') {
            pieces.push(text(&html[..start]));
            html = &html[start..];
            if let Some((_, after)) =
                html.strip_prefix("<!--").and_then(|comment| comment.split_once("-->"))
            {
                html = after;
                continue;
            }
            let Some(tag) = HtmlTag::at_start(html).filter(|tag| self.is_element(tag)) else {
                pieces.push(text("<"));
                html = &html[1..];
                continue;
            };
            html = &html[tag.source.len()..];
            if opens_code(&tag) {
                html = &html[html.to_ascii_lowercase().find(&end_tag_of(&tag)).unwrap_or(0)..];
            }
            pieces.extend(piece_of(&tag));
        }
        pieces.push(text(html));
        pieces
    }

    /// `Vec<Table>` and `a<b and c>d` spell elements too, so anything but a bare lower-case tag needs evidence.
    fn is_element(&self, tag: &HtmlTag) -> bool {
        let is_listed = is_among(tag, INLINE_ELEMENTS) || is_among(tag, PARTING_ELEMENTS);
        let is_bare = tag.attribute_values().next().is_none()
            && !tag.name.contains(|c: char| c.is_ascii_uppercase());
        let has_value = tag.attribute_values().any(|value| !value.is_empty());
        is_listed
            && (is_bare
                || has_value
                || tag.is("br")
                || self.lowercase_document.contains(&end_tag_of(tag)))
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
fn detach_code_body(node: Node<'_>, html: &str) {
    let Some(tag) = HtmlTag::at_start(html).filter(opens_code) else { return };
    let end_tag = end_tag_of(&tag);
    let is_end = |node: Node<'_>| matches!(&node.data().value, NodeValue::HtmlInline(html) if html.to_ascii_lowercase().starts_with(&end_tag));
    let following: Vec<_> = node.following_siblings().skip(1).collect();
    let body_length = following.iter().position(|node| is_end(node)).unwrap_or(0);
    following[..body_length].iter().for_each(|node| node.detach());
}

fn opens_code(tag: &HtmlTag) -> bool {
    !tag.is_closing && (tag.is("script") || tag.is("style"))
}

fn end_tag_of(tag: &HtmlTag) -> String {
    let end = if tag.is("script") || tag.is("style") { "" } else { ">" };
    format!("</{}{end}", tag.name.to_ascii_lowercase())
}

fn is_among(tag: &HtmlTag, names: &str) -> bool {
    names.split(' ').any(|name| tag.is(name))
}
