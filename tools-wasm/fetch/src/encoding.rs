//! Decodes a body in the encoding that it declares.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use htmd::{HtmlToMarkdown, node::Node};
use mime::Mime;
use ptc_tool::{Result, bail};

use crate::download::{Download, Format};

/// The standard says 1024, but browsers also honour a `<meta>` that comes later.
const DECLARATION_BYTES: usize = 16 << 10;

/// As in a browser, a byte-order mark outranks the header, which outranks the document.
pub fn decode(download: &Download) -> Result<String> {
    let Download { url, body, content_type, .. } = download;
    let undeclared = || if str::from_utf8(body).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let declared = content_type.as_ref().and_then(charset).or_else(|| in_document(download));
    let (text, ..) = declared.unwrap_or_else(undeclared).decode(body);
    let kind = download.media_type();
    if kind == "application/pdf" || (text.contains('\0') && !kind.starts_with("text/")) {
        bail!("{url} is not text but {} bytes of type `{kind}`", body.len());
    }
    Ok(text.into_owned())
}

fn charset(content_type: &Mime) -> Option<&'static Encoding> {
    named(content_type.get_param(mime::CHARSET)?.as_str())
}

fn named(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

fn in_document(download: &Download) -> Option<&'static Encoding> {
    let start = &download.body[..download.body.len().min(DECLARATION_BYTES)];
    let start = String::from_utf8_lossy(start);
    let in_html = || {
        let tree = HtmlToMarkdown::new().html_to_tree(&start).ok()?;
        in_meta(&tree.root().find(|node| in_meta(node).is_some())?)
    };
    let declared = in_xml_declaration(&start)
        .or_else(|| (download.format() == Format::Html).then(in_html).flatten());
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    declared.map(Encoding::output_encoding)
}

fn in_xml_declaration(document: &str) -> Option<&'static Encoding> {
    let (declaration, _) = document.strip_prefix("<?xml")?.split_once("?>")?;
    named(declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)?)
}

fn in_meta(node: &Node<'_>) -> Option<&'static Encoding> {
    if node.tag_name() != Some("meta") {
        return None;
    }
    let from_content =
        || charset(&node.attr("http-equiv").and(node.attr("content"))?.parse().ok()?);
    node.attr("charset").and_then(|label| named(&label)).or_else(from_content)
}
