//! Turns a web page into Markdown whose links can be fetched as they are.

use std::iter::successors;

use htmd::{
    Element, HtmlToMarkdown,
    element_handler::{Context, HandlerResult, Handlers},
    node::Node,
    options::{BulletListMarker, NestingDepthLimit, Options},
};
use ptc_tool::Result;
use url::Url;

/// Deeper than real pages, and shallow enough for the converter's recursion.
const DEEPEST_NESTING: usize = 256;
const NOT_CONTENT: [&str; 9] =
    ["head", "title", "script", "style", "noscript", "template", "svg", "iframe", "nav"];

/// With no mark, these would change what a number says: 10<sup>6</sup> is not 106.
const MARKED: [&str; 8] = ["sup", "sub", "del", "s", "strike", "mfrac", "msup", "msub"];

/// The title, and the text.
pub fn convert(html: &str, url: &Url) -> Result<(Option<String>, String)> {
    let tree = HtmlToMarkdown::new().html_to_tree(html)?;
    let root = tree.root();
    let first = |tag| root.find(|node| node.tag_name() == Some(tag));
    let title = first("title").and_then(|title| Some(on_one_line(&title.first_child()?.text()?)));
    let base = first("base").and_then(|base| url.join(&base.attr("href")?).ok());
    let base = base.unwrap_or_else(|| url.clone());

    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(DEEPEST_NESTING),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(NOT_CONTENT.to_vec())
        .add_handler(vec!["a", "img"], move |handlers: &dyn Handlers, element: &Element| {
            Some(link(handlers, element, &base))
        })
        .add_handler(MARKED.to_vec(), |handlers: &dyn Handlers, element: &Element| {
            Some(marked(handlers, element))
        })
        .add_handler(vec!["table"], |handlers: &dyn Handlers, element: &Element| {
            Some(crate::table::convert(handlers, element))
        });
    let text = converter.build().convert(&tree);
    Ok((title, text.map_err(|why| format!("{why}; set `raw` to read the page as it is"))?))
}

fn marked(handlers: &dyn Handlers, element: &Element) -> HandlerResult {
    let content = |node: &Node| handlers.walk_children_content(node, element.context);
    let operands = |between| {
        let children = successors(element.node.first_child(), Node::next_sibling);
        let operands = children.filter(|it| it.tag_name().is_some()).map(|it| content(&it));
        operands.map(|it| format!("({})", it.trim())).collect::<Vec<_>>().join(between).into()
    };
    let (before, after) = match element.tag {
        "mfrac" => return operands("/"),
        "msup" => return operands("^"),
        "msub" => return operands("_"),
        "sup" => ("^(", ")"),
        "sub" => ("_(", ")"),
        _ if element.context.literal => ("", ""),
        _ => ("~~", "~~"),
    };
    let text = content(element.node);
    let words = text.trim();
    // A footnote's brackets already set it apart.
    if words.trim_start_matches('\\').starts_with('[') || !words.contains(char::is_alphanumeric) {
        return text.into();
    }
    text.replacen(words, &format!("{before}{words}{after}"), 1).into()
}

fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> HandlerResult {
    let Element { node, context, .. } = *element;
    let (mark, text, target) = if element.tag == "img" {
        let alt = node.attr("alt").map(|alt| alt.replace(['[', ']'], " "));
        ("!", alt.unwrap_or_default(), node.attr("src"))
    } else {
        let inline = Context { literal: context.literal, ..Context::INLINE };
        ("", handlers.walk_children_content(node, inline), node.attr("href"))
    };
    // Scripts, inline data and jumps within the page lead nowhere that can be fetched.
    let target = target.filter(|it| !it.starts_with('#')).and_then(|it| base.join(&it).ok());
    let target = target.filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"));
    match target.filter(|_| !context.literal && !text.trim().is_empty()) {
        Some(target) => {
            let target = target.as_str().replace('(', "%28").replace(')', "%29");
            let space = |is_there| if is_there { " " } else { "" };
            let (before, after) = (space(text.starts_with(' ')), space(text.ends_with(' ')));
            format!("{before}{mark}[{}]({target}){after}", on_one_line(&text)).into()
        }
        None => text.into(),
    }
}

pub fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
